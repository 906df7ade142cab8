"""What `mlp` minimises, and its gradient, over all of a training's rows at once, 16 rows to a vector.

Rows go through a chunk at a time. Each step is a short loop of its own over the chunk, because a processor
overlaps the rounds of a short loop far better than the steps of a long one.
"""

from numba import float32

from fullrobin.common.learners.kernels.call import Call, Float32s, Vectors
from fullrobin.common.learners.kernels.functions import SQUASH_SLOPE, log, squash
from fullrobin.common.learners.kernels.layout import CHUNK, LANES, UNITS_AT_ONCE, VALUES_AT_ONCE
from fullrobin.common.learners.kernels.native import interrupted, kernel, numbers
from fullrobin.common.learners.kernels.network import softmax, weigh, weigh_layer
from fullrobin.common.learners.kernels.vectors import collect, fma, if_equal, total, vector, wide


@kernel
def weigh_inputs(call: Call, weights: Float32s, packed: Vectors, blocks: int) -> None:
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
def regress(call: Call, weights: Float32s, sums: Vectors, first: int, blocks: int) -> float:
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
def blame_hidden(call: Call, weights: Float32s, errors: Vectors, slopes: Vectors) -> None:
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
def classify(call: Call, weights: Float32s, sums: Vectors, first: int, blocks: int) -> float:
    """As `regress`, for classes, returning the cross-entropy."""
    units, span, outputs, losses = call.hidden_units, call.hidden_span, call.output_units, wide(0.0)
    for block in range(blocks):
        values, slopes = call.activations + block * span, call.slopes + block * units
        signals, y, draws = (
            call.signals + block * outputs,
            call.targets[first + block],
            call.draws[first + block],
        )
        for j in range(units):
            values[j], slopes[j] = squash(values[j])
        weigh_layer(weights, outputs, values, units, signals)
        softmax(signals, call.classes)
        truth = vector(1.0)
        for k in range(call.classes):
            truth = if_equal(y, k, signals[k], truth)
            signals[k] = (signals[k] - if_equal(y, k, 1.0, 0.0)) * draws
        blame_hidden(call, weights, signals, slopes)
        losses -= log(wide(truth)) * draws
    add_gradient(sums, call.activations, span, call.signals, outputs, blocks)
    return total(losses)


@kernel
def finish_gradient(call: Call, weights: Float32s, gradient: Vectors) -> None:
    """Empty `call.lane_gradient` into `gradient`, with the factors left out of the hidden errors."""
    sums, units, single = call.lane_gradient, call.hidden_units, numbers(gradient)
    for k in range(call.size // LANES):
        gradient[k] = collect(sums + k * LANES)
        for lane in range(LANES):
            sums[k * LANES + lane] = vector(0.0)
    for j in range(units):
        factor = float32(SQUASH_SLOPE * (weights[call.output_layer + j] if call.outputs == 1 else 1.0))
        for i in range(call.inputs + 1):
            single[i * units + j] *= factor


@kernel
def objective(call: Call, weights: Vectors, gradient: Vectors, blocks: int, count: float) -> float:
    """The negative log posterior of `weights`, given `count` packed rows. Fills `gradient`."""
    loss, network, sums, output_layer = 0.0, numbers(weights), call.lane_gradient, call.output_layer
    for first in range(0, blocks, CHUNK):
        packed, length = call.blocks + first * call.input_span, min(CHUNK, blocks - first)
        if interrupted(call, length):
            break
        weigh_inputs(call, network, packed, length)
        if call.outputs == 1:
            loss += regress(call, network + output_layer, sums + output_layer, first, length)
        else:
            loss += classify(call, network + output_layer, sums + output_layer, first, length)
        add_gradient(sums, packed, call.input_span, call.slopes, call.hidden_units, length)
    finish_gradient(call, network, gradient)
    call.passes += 1

    # Regression's noise is estimated along with the weights, so the decay bites harder on noisier data.
    # One made-up row of noise stops a network from trusting an exact fit to a few rows.
    precision, penalty = 1.0, vector(0.0)
    if call.outputs == 1:
        noise = (loss + 1) / count + call.noise_floor
        loss, precision = 0.5 * count * total(log(wide(noise))) / LANES, 1 / noise
    for k in range(call.size // LANES):
        pull = call.decays[k] * weights[k]
        penalty = fma(pull, weights[k], penalty)
        gradient[k] = fma(gradient[k], precision, pull)
    return loss + 0.5 * total(penalty)
