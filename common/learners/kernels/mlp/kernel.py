"""How `mlp` trains: a linear model, then each network, and then the blend of the two."""

import math

from fullrobin.common.learners.kernels.mlp.blending import blend
from fullrobin.common.learners.kernels.mlp.fitter import MlpCall
from fullrobin.common.learners.kernels.mlp.lbfgs import minimise
from fullrobin.common.learners.kernels.mlp.objective import objective
from fullrobin.common.learners.kernels.network.kernel import (
    OWN_ROWS,
    count_draws,
    inverse,
    list_rows,
    measure_columns,
    pack_inputs,
    predict_all,
    relative_mean,
    scaling_of,
    score,
    standardise,
    start_network,
    take,
    weigh_layer,
)
from fullrobin.common.learners.kernels.runtime.call import LANES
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
RESIDUAL_SPREADS = 2.5
"""The network learns residuals in units of so many times their spread, or of the target's if that is less."""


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
    linear = call.linear + call.direct_layer // LANES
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
        linear[k] = call.weights[k]
    call.bends, call.vectors = 1, call.direct_layer // LANES
    return variance


@kernel
def aim_at_residuals(call: MlpCall, blocks: int, count: float, variance: float) -> float:
    """Make the targets what the linear model leaves of them, and return the unit that they are then in."""
    linear, squares = numbers(call.linear) + call.direct_layer, wide(0.0)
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
def train(call: MlpCall, task: int) -> None:
    blocks = list_rows(call, task, OWN_ROWS)
    measure_columns(call, scaling_of(call, task), blocks)
    pack_inputs(call, scaling_of(call, task), blocks)
    pack_targets(call, task, blocks)
    count = count_draws(call, blocks)
    variance = fit_linear(call, blocks, count)
    unit = 1.0 if call.classes else aim_at_residuals(call, blocks, count, variance)
    for repeat in range(call.repeats):
        if call.stopped:
            return
        network = start_network(call, task, repeat)
        for k in range(call.size):
            numbers(call.weights)[k] = network[k]
        minimise(call, blocks, count)
        for k in range(call.direct_layer):
            network[k] = numbers(call.weights)[k]
        if not call.stopped:
            blend(call, network, blocks, unit)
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
