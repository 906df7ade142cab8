"""How `mlp` trains: a linear model, then each network, and then the blend of the two."""

import math

from fullrobin.common.learners.kernels.mlp.blending import apartness, blend, listed_rows, trust_in
from fullrobin.common.learners.kernels.mlp.fitter import MlpCall
from fullrobin.common.learners.kernels.mlp.lbfgs import minimise
from fullrobin.common.learners.kernels.mlp.objective import objective
from fullrobin.common.learners.kernels.mlp.priors import learn_priors, spread_priors, start_priors
from fullrobin.common.learners.kernels.mlp.shape import start_units, take_shape, widen
from fullrobin.common.learners.kernels.network.kernel import (
    OWN_ROWS,
    count_draws,
    inverse,
    list_rows,
    measure_columns,
    network_of,
    pack_inputs,
    predict_all,
    relative_mean,
    scaling_of,
    score,
    standardise,
    take,
    weigh_layer,
)
from fullrobin.common.learners.kernels.runtime.call import LANES
from fullrobin.common.learners.kernels.runtime.functions import scramble
from fullrobin.common.learners.kernels.runtime.intrinsics import (
    kernel,
    numbers,
    total,
    vector,
    wide,
)
from fullrobin.common.metrics.losses import LEAST_MEAN

UNROLL = False
"""Its inner loops are unrolled by hand."""
LEAST_SIGNAL = 0.02
"""The share of the target's variance that the linear model may always hope to explain."""
RESIDUAL_SPREADS = 2.1
"""The network learns residuals in units of so many times their spread, or of the target's if that is less."""
LATER_GAINS = 4.0
"""What added units save counts so many times, since the first units had the easy pickings."""


@kernel
def pack_targets(call: MlpCall, task: int, blocks: int) -> None:
    column, target = call.columns + call.inputs * call.rows, scaling_of(call, task) + 2 * call.inputs
    centre, factor = (0.0, 1.0) if call.classes else (target[0], inverse(target[1]))
    if call.log_link:  # Counts are learnt as multiples of their mean. The largest takes the centre's place.
        target[0] = target[1] = max(target[0], LEAST_MEAN)
        for place in range(blocks * LANES):
            target[0] = max(target[0], column[call.listed[place]])
        centre, factor = 0.0, 1 / target[1]
    for block in range(blocks):
        call.targets[block] = standardise(take(column, call.listed, block), centre, factor)


@kernel
def fit_linear(call: MlpCall, blocks: int, count: float) -> float:
    """Fill the direct layer of `call.linear`. Returns the targets' variance, or their mean deviance."""
    call.bends, call.vectors = 0, (call.size - call.direct_layer) // LANES
    for k in range(call.vectors):
        call.weights[k] = vector(0.0)
    call.alpha, variance = 1.0, 1.0
    if call.log_link:
        variance = max(2 * objective(call, call.weights, call.gradient, blocks, count) / count, 1e-12)
    height = minimise(call, blocks, count)
    if not call.classes:
        # Where the inputs explain little, the penalty rises to the ratio of the noise to each one's share.
        noise = min(2 * height / variance / max(count - call.inputs - 1, math.sqrt(count)), 1 - LEAST_SIGNAL)
        call.alpha = min(call.inputs * noise / (1 - noise), 4 * count)
        if call.alpha > 1:
            minimise(call, blocks, count)
    for k in range(call.vectors):
        call.linear[k] = call.weights[k]
    call.bends = 1
    return variance


@kernel
def aim_at_residuals(call: MlpCall, blocks: int, count: float, variance: float) -> float:
    """Make the targets what the linear model leaves of them, and return the unit that they are then in."""
    linear, squares = numbers(call.linear), wide(0.0)
    for block in range(blocks):
        weigh_layer(linear, 1, call.blocks + block * call.input_span, call.inputs, call.signals)
        residual = call.targets[block] - call.signals[0]
        if call.log_link:  # As in a step of Fisher's scoring: shares of the mean, weighted by it.
            mean = relative_mean(call.signals[0])
            residual, call.draws[block] = call.targets[block] / mean - 1.0, call.draws[block] * mean
        call.targets[block], squares = residual, squares + residual * residual * call.draws[block]
    unit = min(RESIDUAL_SPREADS * math.sqrt(total(squares) / count), math.sqrt(variance))
    for block in range(blocks):
        call.targets[block] *= inverse(unit)
    return unit


@kernel
def descend(call: MlpCall, blocks: int, count: float, patience: float) -> None:
    spread_priors(call)
    call.patience = patience * call.epochs
    minimise(call, blocks, count)


@kernel
def grow(call: MlpCall, task: int, key: int, blocks: int, count: float, saved: float) -> None:
    """Double the network for as long as its weights earn their keep."""
    while (
        call.hidden < call.most_hidden
        and saved > call.gain_to_grow * call.hidden * (call.inputs + call.outputs + 1)
        and not call.stopped
    ):
        learn_priors(call, count)
        before, misfit = call.hidden, call.misfit
        widen(call, min(2 * before, call.most_hidden), numbers(call.trial_weights))
        call.weights, call.trial_weights = call.trial_weights, call.weights
        start_units(call, task, key, before, call.new_scale)
        descend(call, blocks, count, call.growing_patience)
        saved = LATER_GAINS * 2 * (misfit - call.misfit)


@kernel
def fit_network(call: MlpCall, task: int, repeat: int, blocks: int, count: float) -> float:
    """Train `call.weights`, briefly unless that shows promise. Returns how far to trust them."""
    take_shape(call, call.first_hidden)
    for k in range(call.vectors):
        call.weights[k] = vector(0.0)
    # The linear model can then fit every row, so none could speak for a network.
    if max(count, listed_rows(call, blocks)) <= call.inputs:
        return 0.0
    key = scramble(scramble(call.seed, call.starts[task]), repeat)
    start_priors(call, count)
    start_units(call, task, key, 0, math.sqrt(1 / call.hidden))
    descend(call, blocks, count, call.first_patience)
    trust, saved = trust_in(call, blocks)
    if trust > call.promise:
        learn_priors(call, count)
        descend(call, blocks, count, call.full_patience)
        grow(call, task, key, blocks, count, saved)
        trust = trust_in(call, blocks)[0]
    return min(call.boldness * trust, 1.0)


@kernel
def train(call: MlpCall, task: int) -> None:
    blocks = list_rows(call, task, OWN_ROWS)
    measure_columns(call, scaling_of(call, task), blocks)
    pack_inputs(call, scaling_of(call, task), blocks)
    pack_targets(call, task, blocks)
    count = count_draws(call, blocks)
    call.doubt = 1 + call.wariness * apartness(call, blocks, count)
    variance = fit_linear(call, blocks, count)
    unit = 1.0 if call.classes else aim_at_residuals(call, blocks, count, variance)
    for repeat in range(call.repeats):
        if not call.stopped:
            trust, network = fit_network(call, task, repeat, blocks, count), network_of(call, task, repeat)
            widen(call, call.most_hidden, network)
            blend(call, network, trust, unit)
    if call.log_link:
        list_rows(call, task, OWN_ROWS)  # For their weights as they were.
    score(call, task, blocks)


def main(call: MlpCall) -> None:
    if not call.training:
        predict_all(call)
        return
    for task in range(call.tasks):
        if not call.stopped:
            train(call, task)
