"""The penalties on a network's weights: one for each input, and one for the output layer.

They are learnt from a trained network as in MacKay's automatic relevance determination. A penalty is the
number of weights that the data have settled, over the sum of their squares, so an idle input is silenced.
"""

import math

from fullrobin.common.learners.kernels.mlp.fitter import MlpCall
from fullrobin.common.learners.kernels.runtime.call import LANES
from fullrobin.common.learners.kernels.runtime.intrinsics import inlined, kernel, numbers

BIAS_PRIOR, OUTPUT_PRIOR = 0.1, 4.0
OUTPUT_CAUTION = 0.6
"""As `Habits.caution`, for the output layer."""
INPUT_INERTIA, OUTPUT_INERTIA = 15.0, 3.0
"""A layer's learnt penalty is drawn to its first as if by so many weights."""
LEAST_SHARE = 0.04
"""Of an input's first penalty."""
NEW_REACH = 2.4
"""Added units' weights start within so many times the size of those that an input already has."""


@inlined
def first_prior(call: MlpCall, count: float) -> float:
    # More inputs offer more ways to fit noise.
    tens = call.inputs / 10
    return call.input_prior * tens * min(tens, 1.0) * (1 + call.crowding * call.inputs / count)


@kernel
def spread_priors(call: MlpCall) -> None:
    """Fill `call.decays` for the network's present shape."""
    decays, units = numbers(call.decays), call.hidden_units
    for k in range(call.vectors * LANES):
        decays[k] = 0
    for i in range(call.inputs + 1):
        for j in range(call.hidden):
            decays[i * units + j] = call.decay * (call.priors[i] if i < call.inputs else BIAS_PRIOR)
    for k in range(units * call.output_units):
        decays[call.output_layer + k] = call.decay * call.priors[call.inputs]


@kernel
def start_priors(call: MlpCall, count: float) -> None:
    # A unit with very few inputs starts steep, or it would never learn to bend.
    limit = 0.6 * max(4 / call.inputs, math.sqrt(5 / call.inputs))
    for i in range(call.inputs):
        call.priors[i], call.input_limits[i] = first_prior(call, count) * call.doubt, limit
    call.priors[call.inputs] = OUTPUT_PRIOR


@kernel
def weigh_input(call: MlpCall, i: int) -> tuple[float, float]:
    """How many of an input's weights the data have settled, and the sum of the squares of them all."""
    settled = squares = 0.0
    for j in range(call.hidden):
        settled += call.heeds[j] / (call.heeds[j] + call.priors[i])
        squares += numbers(call.weights)[i * call.hidden_units + j] ** 2
    return settled, squares


@kernel
def learn_priors(call: MlpCall, count: float) -> None:
    second, first = numbers(call.weights) + call.output_layer, first_prior(call, count)
    firmness = call.firmness_per_row * count * (1.0 if call.classes else call.precision)
    alive = output_squares = all_settled = all_squares = 0.0
    for j in range(call.hidden):
        heed = 0.0
        for k in range(call.outputs):
            heed += second[j * call.output_units + k] ** 2
        call.heeds[j], output_squares = firmness * heed, output_squares + heed
        alive += call.heeds[j] / (call.heeds[j] + first)
    for i in range(call.inputs):
        settled, squares = weigh_input(call, i)
        all_settled, all_squares = all_settled + settled, all_squares + squares
    caution = call.caution * call.doubt
    common = (caution * all_settled + INPUT_INERTIA) / (all_squares + INPUT_INERTIA / first)
    for i in range(call.inputs):
        settled, squares = weigh_input(call, i)
        own = (caution * settled + call.kinship) / (squares + call.kinship / common)
        call.priors[i] = max(own, LEAST_SHARE * first)
        call.input_limits[i] = NEW_REACH * call.new_scale * math.sqrt((squares + 1e-3) / (alive + 0.5))
    settled = OUTPUT_CAUTION * alive * call.outputs
    call.priors[call.inputs] = (settled + OUTPUT_INERTIA) / (output_squares + OUTPUT_INERTIA / OUTPUT_PRIOR)
