"""How `mlp` trains: one network after another, each by L-BFGS on all its rows at once, 16 to a vector.

Rows go through a chunk at a time. Each step is a short loop of its own over the chunk, because a processor
overlaps the rounds of a short loop far better than the steps of a long one.
"""

import math

from numba import float32

from fullrobin.common.learners.kernels.mlp.blending import blend
from fullrobin.common.learners.kernels.mlp.fitter import MlpCall
from fullrobin.common.learners.kernels.network.kernel import (
    OWN_ROWS,
    SQUASH_SLOPE,
    count_draws,
    inverse,
    list_rows,
    measure_columns,
    pack_inputs,
    predict_all,
    scaling_of,
    score,
    softmax,
    squash,
    standardise,
    start_network,
    take,
    weigh,
    weigh_layer,
)
from fullrobin.common.learners.kernels.network.layout import CHUNK, UNITS_AT_ONCE, VALUES_AT_ONCE
from fullrobin.common.learners.kernels.runtime.call import LANES, Float32s, Vectors
from fullrobin.common.learners.kernels.runtime.functions import log
from fullrobin.common.learners.kernels.runtime.intrinsics import (
    collect,
    fma,
    if_equal,
    inlined,
    interrupted,
    kernel,
    numbers,
    total,
    vector,
    wide,
)

SUFFICIENT = 1e-4
"""A step must gain this share of what its slope promised."""
MOST_RETREATS = 12
SHORTEST_FIRST_STEP = 1e-3
"""The gain from a much shorter one would be lost in rounding."""
WORTHWHILE, WORTHWHILE_PER_ROW = 6.0, 0.08
"""Training stops once, at its present pace, `call.patience` more steps would gain less than this."""
SETTLED = 1e-5
"""The linear model is fitted until its steps gain less than this share of its loss."""
MOST_LINEAR_STEPS = 200
LEAST_SIGNAL = 0.02
"""The share of the target's variance that the linear model may always hope to explain."""
RESIDUAL_SPREADS = 2.5
"""The network learns residuals in units of so many times their spread, or of the target's if that is less."""
FADE = 0.7
"""How much of the running mean of the gains is left after a step."""


# The objective and its gradient.


@kernel
def weigh_inputs(call: MlpCall, weights: Float32s, packed: Vectors, blocks: int) -> None:
    """Put the hidden units' sums in `call.activations`."""
    inputs, units, activations = call.inputs, call.hidden_units, call.activations
    input_span, hidden_span = call.input_span, call.hidden_span
    for j in range(0, units, UNITS_AT_ONCE):
        for block in range(blocks):
            sums = activations + (block * hidden_span + j)
            sums[0], sums[1], sums[2], sums[3] = weigh(
                weights + j, units, packed + block * input_span, inputs
            )


@kernel
def add_gradient(sums: Vectors, values: Vectors, span: int, errors: Vectors, units: int, blocks: int) -> None:
    """Add each of a layer's incoming values times each of its units' errors, three by two at a time."""
    for i in range(0, span, VALUES_AT_ONCE):
        for j in range(0, units, 2):
            a = sums + (i * units + j)
            b, c = a + units, a + 2 * units
            a0, a1, b0, b1, c0, c1 = a[0], a[1], b[0], b[1], c[0], c[1]
            for block in range(blocks):
                value, error = values + (block * span + i), errors + (block * units + j)
                a0, a1 = fma(value[0], error[0], a0), fma(value[0], error[1], a1)
                b0, b1 = fma(value[1], error[0], b0), fma(value[1], error[1], b1)
                c0, c1 = fma(value[2], error[0], c0), fma(value[2], error[1], c1)
            a[0], a[1], b[0], b[1], c[0], c[1] = a0, a1, b0, b1, c0, c1


@kernel
def regress(call: MlpCall, weights: Float32s, sums: Vectors, first: int, blocks: int) -> float:
    """Go on from the hidden sums, add the output layer's gradient, and return the squared error.

    Leaves the hidden units' errors in `call.slopes`, short of a factor each that `finish_gradient` supplies.
    """
    units, span, activations, slopes = call.hidden_units, call.hidden_span, call.activations, call.slopes
    signals, targets, draws = call.signals, call.targets + first, call.draws + first
    for block in range(blocks):
        signals[block] = weights[units] - targets[block]
    for j in range(0, units, 2):
        weight_a, weight_b = weights[j], weights[j + 1]
        for block in range(blocks):
            value, slope = activations + (block * span + j), slopes + (block * units + j)
            a, slope[0] = squash(value[0])
            b, slope[1] = squash(value[1])
            value[0], value[1], signals[block] = a, b, fma(weight_b, b, fma(weight_a, a, signals[block]))
    squares, errors = vector(0.0), sums[units]
    for block in range(blocks):
        error = signals[block] * draws[block]
        squares, errors, signals[block] = fma(error, signals[block], squares), errors + error, error
    sums[units] = errors
    for j in range(0, units, 2):
        a, b = sums[j], sums[j + 1]
        for block in range(blocks):
            error, value, slope = (
                signals[block],
                activations + (block * span + j),
                slopes + (block * units + j),
            )
            a, slope[0] = fma(error, value[0], a), slope[0] * slope[0] * error
            b, slope[1] = fma(error, value[1], b), slope[1] * slope[1] * error
        sums[j], sums[j + 1] = a, b
    return total(squares)


@kernel
def blame_hidden(call: MlpCall, weights: Float32s, errors: Vectors, slopes: Vectors) -> None:
    """Turn one block's slopes into the hidden units' errors, given the errors of the classes."""
    outputs = call.output_units
    for j in range(0, call.hidden_units, UNITS_AT_ONCE):
        a = b = c = d = vector(0.0)
        for k in range(call.classes):
            weight, error = weights + (j * outputs + k), errors[k]
            a, b = fma(weight[0], error, a), fma(weight[outputs], error, b)
            c, d = fma(weight[2 * outputs], error, c), fma(weight[3 * outputs], error, d)
        slopes[j] *= slopes[j] * a
        slopes[j + 1] *= slopes[j + 1] * b
        slopes[j + 2] *= slopes[j + 2] * c
        slopes[j + 3] *= slopes[j + 3] * d


@kernel
def miss_classes(call: MlpCall, signals: Vectors, block: int) -> float:
    """Turn a block's signals into the errors of the classes, and return its cross-entropy."""
    y, draws, truth = call.targets[block], call.draws[block], vector(1.0)
    softmax(signals, call.classes)
    for k in range(call.classes):
        truth = if_equal(y, k, signals[k], truth)
        signals[k] = (signals[k] - if_equal(y, k, 1.0, 0.0)) * draws
    return -total(log(wide(truth)) * draws)


@kernel
def classify(call: MlpCall, weights: Float32s, sums: Vectors, first: int, blocks: int) -> float:
    """As `regress`, for classes, returning the cross-entropy."""
    units, span, outputs, losses = call.hidden_units, call.hidden_span, call.output_units, 0.0
    for block in range(blocks):
        values, slopes = call.activations + block * span, call.slopes + block * units
        signals = call.signals + block * outputs
        for j in range(units):
            values[j], slopes[j] = squash(values[j])
        weigh_layer(weights, outputs, values, units, signals)
        losses += miss_classes(call, signals, first + block)
        blame_hidden(call, weights, signals, slopes)
    add_gradient(sums, call.activations, span, call.signals, outputs, blocks)
    return losses


@kernel
def pass_linear(call: MlpCall, weights: Float32s, first: int, blocks: int) -> float:
    """Add the linear model's gradient, and return half its squared error or its cross-entropy."""
    span, outputs, sums, signals = call.input_span, call.output_units, call.lane_gradient, call.signals
    packed, loss, squares = call.blocks + first * span, 0.0, vector(0.0)
    for block in range(blocks):
        weigh_layer(weights, outputs, packed + block * span, call.inputs, signals + block * outputs)
    if call.classes:
        for block in range(blocks):
            loss += miss_classes(call, signals + block * outputs, first + block)
        add_gradient(sums, packed, span, signals, outputs, blocks)
        return loss
    for block in range(blocks):
        miss = signals[block] - call.targets[first + block]
        signals[block] = miss * call.draws[first + block]
        squares = fma(miss, signals[block], squares)
    for i in range(0, span, VALUES_AT_ONCE):
        a, b, c = sums[i], sums[i + 1], sums[i + 2]
        for block in range(blocks):
            value, error = packed + (block * span + i), signals[block]
            a, b, c = fma(value[0], error, a), fma(value[1], error, b), fma(value[2], error, c)
        sums[i], sums[i + 1], sums[i + 2] = a, b, c
    return 0.5 * total(squares)


@kernel
def finish_gradient(call: MlpCall, weights: Float32s, gradient: Vectors) -> None:
    """Empty `call.lane_gradient` into `gradient`, with the factors left out of the hidden errors."""
    sums, units, single = call.lane_gradient, call.hidden_units, numbers(gradient)
    for k in range(call.vectors):
        gradient[k] = collect(sums + k * LANES)
        for lane in range(LANES):
            sums[k * LANES + lane] = vector(0.0)
    for j in range(units * call.bends):
        factor = float32(SQUASH_SLOPE * (weights[call.output_layer + j] if call.outputs == 1 else 1.0))
        for i in range(call.inputs + 1):
            single[i * units + j] *= factor


@kernel
def objective(call: MlpCall, weights: Vectors, gradient: Vectors, blocks: int, count: float) -> float:
    """The negative log posterior of `weights`, given `count` packed rows. Fills `gradient`."""
    loss, network, sums, output_layer = 0.0, numbers(weights), call.lane_gradient, call.output_layer
    for first in range(0, blocks, CHUNK):
        packed, length = call.blocks + first * call.input_span, min(CHUNK, blocks - first)
        if interrupted(call, length):
            break
        if not call.bends:
            loss += pass_linear(call, network, first, length)
            continue
        weigh_inputs(call, network, packed, length)
        if call.outputs == 1:
            loss += regress(call, network + output_layer, sums + output_layer, first, length)
        else:
            loss += classify(call, network + output_layer, sums + output_layer, first, length)
        add_gradient(sums, packed, call.input_span, call.slopes, call.hidden_units, length)
    finish_gradient(call, network, gradient)
    call.passes += call.bends

    # Regression's noise is estimated along with the weights, so the decay bites harder on noisier data.
    # One made-up row of noise stops a network from trusting an exact fit to a few rows.
    precision, penalty = 1.0, vector(0.0)
    decays = call.decays if call.bends else call.linear_decays + call.direct_layer // LANES
    strength = 1.0 if call.bends else call.alpha
    if call.outputs == 1 and call.bends:
        noise = (loss + 1) / count + call.noise_floor
        loss, precision = 0.5 * count * total(log(wide(noise))) / LANES, 1 / noise
    for k in range(call.vectors):
        pull = strength * decays[k] * weights[k]
        penalty = fma(pull, weights[k], penalty)
        gradient[k] = fma(gradient[k], precision, pull)
    return loss + 0.5 * total(penalty)


# Limited-memory BFGS, with a backtracking line search.


@inlined
def dot(a: Vectors, b: Vectors, size: int) -> float:
    sums = vector(0.0)
    for k in range(size):
        sums = fma(a[k], b[k], sums)
    return total(sums)


@inlined
def combine(result: Vectors, a: Vectors, factor: float, b: Vectors, size: int) -> None:
    """result = a + factor * b."""
    for k in range(size):
        result[k] = fma(factor, b[k], a[k])


@kernel
def choose_direction(call: MlpCall, remembered: int, reach: float) -> None:
    """Fill `call.direction`, uphill, by the two-loop recursion from an inverse Hessian of `reach`."""
    size, direction, oldest = call.vectors, call.direction, max(remembered - call.memory, 0)
    steps, turns, shares, curvatures = (
        call.past_steps,
        call.past_turns,
        call.past_shares,
        call.past_curvatures,
    )
    for k in range(size):
        direction[k] = call.gradient[k]
    for age in range(remembered - 1, oldest - 1, -1):
        slot = age % call.memory
        shares[slot] = dot(steps + slot * size, direction, size) * curvatures[slot]
        combine(direction, direction, -shares[slot], turns + slot * size, size)
    for k in range(size):
        direction[k] *= reach
    for age in range(oldest, remembered):
        slot = age % call.memory
        share = shares[slot] - dot(turns + slot * size, direction, size) * curvatures[slot]
        combine(direction, direction, share, steps + slot * size, size)


@kernel
def advance(call: MlpCall, remembered: int) -> float:
    """Move to the trial weights. If the step curved upwards, remember it and return the new reach, else 0."""
    size, slot = call.vectors, remembered % call.memory
    call.weights, call.trial_weights = call.trial_weights, call.weights
    call.gradient, call.trial_gradient = call.trial_gradient, call.gradient
    step, turn = call.trial_weights, call.trial_gradient
    for k in range(size):
        step[k], turn[k] = call.weights[k] - step[k], call.gradient[k] - turn[k]
    curvature, turned = dot(step, turn, size), dot(turn, turn, size)
    if not curvature > 1e-4 * math.sqrt(turned * dot(step, step, size)) or not turned:
        return 0.0
    for k in range(size):
        call.past_steps[slot * size + k], call.past_turns[slot * size + k] = step[k], turn[k]
    call.past_curvatures[slot] = 1 / curvature
    return curvature / turned


@kernel
def search_line(call: MlpCall, height: float, blocks: int, count: float) -> float:
    """Find trial weights against `call.direction` that lie below `height`. Returns their height, or NaN."""
    size, length = call.vectors, 1.0
    slope = dot(call.gradient, call.direction, size)
    for _ in range(MOST_RETREATS):
        if not 0 < slope < math.inf or call.stopped:
            break
        combine(call.trial_weights, call.weights, -length, call.direction, size)
        trial_height = objective(call, call.trial_weights, call.trial_gradient, blocks, count)
        gain, promised = height - trial_height, length * slope
        if gain > SUFFICIENT * promised:
            return trial_height
        # The lowest point of the parabola through what is known.
        shrink = 0.5 * promised / (promised - gain)
        length *= shrink if shrink > 0.1 else 0.1
    return math.nan


@kernel
def minimise(call: MlpCall, blocks: int, count: float) -> float:
    """Improve `call.weights` until the gains die away, or for `call.epochs` steps. Returns their height."""
    height, remembered = objective(call, call.weights, call.gradient, blocks, count), 0
    steepness = math.sqrt(dot(call.gradient, call.gradient, call.vectors))
    reach = max(call.rate, SHORTEST_FIRST_STEP) / steepness
    least_gain = (WORTHWHILE + WORTHWHILE_PER_ROW * count) / call.patience
    recent_gain = 10 * least_gain
    for _ in range(call.epochs if call.bends else MOST_LINEAR_STEPS):
        choose_direction(call, remembered, reach)
        lower = search_line(call, height, blocks, count)
        if math.isnan(lower):
            break
        if not call.bends:
            least_gain = SETTLED * lower
        # The cap stops the first steps' huge gains from lingering in the mean.
        recent_gain = FADE * recent_gain + (1 - FADE) * min(height - lower, 30 * least_gain)
        height, new_reach = lower, advance(call, remembered)
        if new_reach:
            reach, remembered = new_reach, remembered + 1
        else:
            reach *= 3
        if recent_gain < least_gain:
            break
    return height


# A training.


@kernel
def pack_targets(call: MlpCall, task: int, blocks: int) -> None:
    column, target = call.columns + call.inputs * call.rows, scaling_of(call, task) + 2 * call.inputs
    centre, factor = (0.0, 1.0) if call.classes else (target[0], inverse(target[1]))
    for block in range(blocks):
        call.targets[block] = standardise(take(column, call.listed, block), centre, factor)


@kernel
def fit_linear(call: MlpCall, blocks: int, count: float) -> None:
    """Fill the direct layer of `call.linear`."""
    linear = call.linear + call.direct_layer // LANES
    call.bends, call.vectors = 0, (call.size - call.direct_layer) // LANES
    for k in range(call.vectors):
        call.weights[k] = vector(0.0)
    call.alpha = 1.0
    height = minimise(call, blocks, count)
    if not call.classes:
        # Where the inputs explain little, the penalty rises to the ratio of the noise to each one's share.
        noise = min((2 * height + 1) / max(count - call.inputs - 1, 1.0), 1 - LEAST_SIGNAL)
        call.alpha = call.inputs * noise / (1 - noise)
        if call.alpha > 1:
            minimise(call, blocks, count)
    for k in range(call.vectors):
        linear[k] = call.weights[k]
    call.bends, call.vectors = 1, call.direct_layer // LANES


@kernel
def aim_at_residuals(call: MlpCall, blocks: int, count: float) -> float:
    """Make the targets what the linear model leaves of them, and return the unit that they are then in."""
    linear, squares = numbers(call.linear) + call.direct_layer, wide(0.0)
    for block in range(blocks):
        weigh_layer(linear, 1, call.blocks + block * call.input_span, call.inputs, call.signals)
        residual = call.targets[block] - call.signals[0]
        call.targets[block], squares = residual, squares + residual * residual * call.draws[block]
    unit = min(RESIDUAL_SPREADS * math.sqrt(total(squares) / count), 1.0)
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
    fit_linear(call, blocks, count)
    unit = 1.0 if call.classes else aim_at_residuals(call, blocks, count)
    for repeat in range(call.repeats):
        if call.stopped:
            return
        network = start_network(call, task, repeat)
        for k in range(call.size):
            numbers(call.weights)[k] = network[k]
        minimise(call, blocks, count)
        for k in range(call.direct_layer):
            network[k] = numbers(call.weights)[k]
        blend(call, network, blocks, unit)
    score(call, task, blocks)


def main(call: MlpCall) -> None:
    if not call.training:
        predict_all(call)
        return
    for task in range(call.tasks):
        if not call.stopped:
            train(call, task)
