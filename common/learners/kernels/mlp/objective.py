"""What `mlp` minimises, and its gradient, from all a training's rows at once, 16 to a vector.

Rows go through a chunk at a time. Each step is a short loop of its own over the chunk, because a processor
overlaps the rounds of a short loop far better than the steps of a long one.
"""

from numba import float32

from fullrobin.common.learners.kernels.mlp.fitter import MlpCall
from fullrobin.common.learners.kernels.network.kernel import (
    SQUASH_SLOPE,
    relative_mean,
    softmax,
    squash,
)
from fullrobin.common.learners.kernels.network.layout import CHUNK, UNITS_AT_ONCE, VALUES_AT_ONCE
from fullrobin.common.learners.kernels.runtime.call import LANES, Float32s, Vectors
from fullrobin.common.learners.kernels.runtime.functions import deviance, log
from fullrobin.common.learners.kernels.runtime.intrinsics import (
    Vector,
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
from fullrobin.common.learners.kernels.runtime.tiles import tile

LEAST_NOISE, NOISE_PER_INPUT = 0.002, 0.15
"""Noise however close the fit: a share of the variance, and so many rows' worth for each input."""

two_by_one, three_by_one = tile(2, 1), tile(3, 1)
two_by_four, three_by_four = tile(2, UNITS_AT_ONCE), tile(3, UNITS_AT_ONCE)


@kernel
def weigh_chunk(
    weights: Float32s, units: int, values: Vectors, span: int, count: int, sums: Vectors, blocks: int
) -> None:
    """The weighted sums of a layer that takes `count` values."""
    for j in range(0, units, UNITS_AT_ONCE):
        for block in range(0, blocks, 2):
            two_by_four(
                (sums + (block * units + j), units, 1),
                (weights + (count * units + j), 0, 1),
                (values + block * span, span, 1),
                (weights + j, units, 1),
                count,
            )


@kernel
def add_gradient(
    sums: Vectors, values: Vectors, span: int, count: int, errors: Vectors, units: int, blocks: int
) -> None:
    """Add each of a layer's `count` incoming values, and its 1, times each of its units' errors."""
    i = 0
    while i <= count:
        rows = 2 if count - i == 1 or count - i == 3 else 3
        for j in range(0, units, UNITS_AT_ONCE):
            corner = sums + (i * units + j), units, 1
            if rows == 3:
                three_by_four(corner, corner, (values + i, 1, span), (errors + j, units, 1), blocks)
            else:
                two_by_four(corner, corner, (values + i, 1, span), (errors + j, units, 1), blocks)
        i += rows


@inlined
def activate(value: Vectors, slope: Vectors) -> Vector:
    """Squash the sum that `slope` holds, and leave its derivative there, over `SQUASH_SLOPE`."""
    squashed, root = squash(slope[0])
    value[0], slope[0] = squashed, root * root
    return squashed


@kernel
def regress(call: MlpCall, weights: Float32s, sums: Vectors, first: int, blocks: int) -> float:
    """Go on from the hidden sums, add the output layer's gradient, and return the squared error.

    Leaves the hidden units' errors in `call.slopes`, short of a factor each that `finish_gradient` supplies.
    """
    units, span, activations, slopes = call.hidden_units, call.hidden_span, call.activations, call.slopes
    signals, targets, draws = call.signals, call.targets + first, call.draws + first
    for block in range(blocks):
        signals[block] = weights[units] - targets[block]
    for j in range(0, units, UNITS_AT_ONCE):
        wa, wb, wc, wd = weights[j], weights[j + 1], weights[j + 2], weights[j + 3]
        for block in range(blocks):
            value, slope = activations + (block * span + j), slopes + (block * units + j)
            a, b = activate(value, slope), activate(value + 1, slope + 1)
            c, d = activate(value + 2, slope + 2), activate(value + 3, slope + 3)
            signals[block] = fma(wd, d, fma(wc, c, fma(wb, b, fma(wa, a, signals[block]))))
    squares, errors = vector(0.0), sums[units]
    for block in range(blocks):
        error = signals[block] * draws[block]
        squares, errors, signals[block] = fma(error, signals[block], squares), errors + error, error
    sums[units] = errors
    for j in range(0, units, UNITS_AT_ONCE):
        a, b, c, d = sums[j], sums[j + 1], sums[j + 2], sums[j + 3]
        for block in range(blocks):
            error, value, slope = (
                signals[block],
                activations + (block * span + j),
                slopes + (block * units + j),
            )
            a, slope[0] = fma(error, value[0], a), slope[0] * error
            b, slope[1] = fma(error, value[1], b), slope[1] * error
            c, slope[2] = fma(error, value[2], c), slope[2] * error
            d, slope[3] = fma(error, value[3], d), slope[3] * error
        sums[j], sums[j + 1], sums[j + 2], sums[j + 3] = a, b, c, d
    return total(squares)


@kernel
def miss_classes(call: MlpCall, first: int, blocks: int) -> float:
    """Turn the chunk's signals into the errors of the classes, and return its cross-entropy."""
    classes, truths, losses = call.classes, call.blame, wide(0.0)
    for block in range(blocks):
        softmax(call.signals + block * call.output_units, classes)
    for block in range(blocks):
        signals, truth = call.signals + block * call.output_units, vector(1.0)
        y, draws = call.targets[first + block], call.draws[first + block]
        for k in range(classes):
            truth = if_equal(y, k, signals[k], truth)
            signals[k] = (signals[k] - if_equal(y, k, 1.0, 0.0)) * draws
        truths[block] = truth
    for block in range(blocks):
        losses -= log(wide(truths[block])) * call.draws[first + block]
    return total(losses)


@kernel
def classify(call: MlpCall, weights: Float32s, sums: Vectors, first: int, blocks: int) -> float:
    """As `regress`, for classes, returning the cross-entropy."""
    units, span, activations, slopes = call.hidden_units, call.hidden_span, call.activations, call.slopes
    outputs, signals, blame = call.output_units, call.signals, call.blame
    for j in range(units):
        for block in range(blocks):
            activate(activations + (block * span + j), slopes + (block * units + j))
    weigh_chunk(weights, outputs, activations, span, units, signals, blocks)
    loss = miss_classes(call, first, blocks)
    for j in range(0, units, UNITS_AT_ONCE):
        for block in range(0, blocks, 2):
            errors, back = (signals + block * outputs, outputs, 1), (weights + j * outputs, 1, outputs)
            two_by_four((blame, UNITS_AT_ONCE, 1), (call.zero, 0, 0), errors, back, call.classes)
            slope = slopes + (block * units + j)
            for k in range(UNITS_AT_ONCE):
                slope[k] *= blame[k]
                slope[units + k] *= blame[UNITS_AT_ONCE + k]
    add_gradient(sums, activations, span, units, signals, outputs, blocks)
    return loss


@kernel
def miss_counts(call: MlpCall, first: int, blocks: int) -> Vector:
    """Turn the chunk's signals from logarithms into errors, and return its deviance."""
    deviances = wide(0.0)
    for block in range(blocks):
        mean, y, draws = (
            relative_mean(call.signals[block]),
            call.targets[first + block],
            call.draws[first + block],
        )
        call.signals[block] = (mean - y) * draws
        deviances += deviance(wide(y), wide(mean)) * draws
    return vector(deviances)


@kernel
def pass_linear(call: MlpCall, weights: Float32s, first: int, blocks: int) -> float:
    """Add the linear model's gradient, and return half its squared error or deviance."""
    span, inputs, sums, signals = call.input_span, call.inputs, call.lane_gradient, call.signals
    packed, squares = call.blocks + first * span, vector(0.0)
    if call.classes:
        weigh_chunk(weights, call.output_units, packed, span, inputs, signals, blocks)
        loss = miss_classes(call, first, blocks)
        add_gradient(sums, packed, span, inputs, signals, call.output_units, blocks)
        return loss
    for block in range(0, blocks, 2):
        values = packed + block * span, span, 1
        two_by_one((signals + block, 1, 0), (weights + inputs, 0, 0), values, (weights, 1, 0), inputs)
    if call.log_link:
        squares = miss_counts(call, first, blocks)
    else:
        for block in range(blocks):
            miss = signals[block] - call.targets[first + block]
            signals[block] = miss * call.draws[first + block]
            squares = fma(miss, signals[block], squares)
    for i in range(0, span, VALUES_AT_ONCE):
        three_by_one((sums + i, 1, 0), (sums + i, 1, 0), (packed + i, 1, span), (signals, 1, 0), blocks)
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
        weigh_chunk(network, call.hidden_units, packed, call.input_span, call.inputs, call.slopes, length)
        if call.outputs == 1:
            loss += regress(call, network + output_layer, sums + output_layer, first, length)
        else:
            loss += classify(call, network + output_layer, sums + output_layer, first, length)
        add_gradient(sums, packed, call.input_span, call.inputs, call.slopes, call.hidden_units, length)
    finish_gradient(call, network, gradient)
    call.passes += call.bends

    # Regression's noise is estimated along with the weights, so the decay bites harder on noisier data.
    # One made-up row of noise stops a network from trusting an exact fit to a few rows.
    precision, penalty = 1.0, vector(0.0)
    decays = call.decays if call.bends else call.linear_decays
    strength = 1.0 if call.bends else call.alpha
    if call.outputs == 1 and call.bends:
        noise = (loss + 1 + NOISE_PER_INPUT * call.inputs) / count + LEAST_NOISE
        loss, precision = 0.5 * count * total(log(wide(noise))) / LANES, 1 / noise
        call.precision = precision
    for k in range(call.vectors):
        pull = strength * decays[k] * weights[k]
        penalty = fma(pull, weights[k], penalty)
        gradient[k] = fma(gradient[k], precision, pull)
    call.misfit = loss
    return loss + 0.5 * total(penalty)
