"""What `mlp` minimises, and its gradient, over all of a training's rows at once, 16 rows to a vector."""

from fullrobin.common.training.kernels.call import Call
from fullrobin.common.training.kernels.functions import SQUASH_SLOPE, log, squash
from fullrobin.common.training.kernels.layout import CHUNK, LANES, UNITS_AT_ONCE, VALUES_AT_ONCE
from fullrobin.common.training.kernels.native import Pointer, inlined, interrupted, kernel, numbers
from fullrobin.common.training.kernels.network import softmax, weigh, weigh_layer
from fullrobin.common.training.kernels.vectors import add_totals, fma, if_equal, total, vector, wide


@kernel
def run_hidden_layer(call: Call, weights: Pointer, packed: Pointer, blocks: int) -> None:
    """Fill `call.activations` and `call.slopes` for a chunk."""
    inputs, units, input_span, hidden_span = call.inputs, call.hidden_units, call.input_span, call.hidden_span
    activations, slopes = call.activations, call.slopes
    for j in range(0, units, UNITS_AT_ONCE):
        for block in range(blocks):
            a, b, c, d = weigh(weights + j, units, packed + block * input_span, inputs)
            value, slope = activations + (block * hidden_span + j), slopes + (block * units + j)
            value[0], slope[0] = squash(a)
            value[1], slope[1] = squash(b)
            value[2], slope[2] = squash(c)
            value[3], slope[3] = squash(d)


@kernel
def add_gradient(
    gradient: Pointer, values: Pointer, span: int, errors: Pointer, units: int, blocks: int
) -> None:
    """Add to a layer's gradient each incoming value times each unit's error, summed over a chunk's rows."""
    for i in range(0, span, VALUES_AT_ONCE):
        for j in range(0, units, 2):
            a0 = a1 = b0 = b1 = c0 = c1 = vector(0.0)
            for block in range(blocks):
                value, error = values + (block * span + i), errors + (block * units + j)
                a0, a1 = fma(value[0], error[0], a0), fma(value[0], error[1], a1)
                b0, b1 = fma(value[1], error[0], b0), fma(value[1], error[1], b1)
                c0, c1 = fma(value[2], error[0], c0), fma(value[2], error[1], c1)
            add_totals(gradient + (i * units + j), a0, a1)
            add_totals(gradient + ((i + 1) * units + j), b0, b1)
            add_totals(gradient + ((i + 2) * units + j), c0, c1)


@kernel
def regress(call: Call, weights: Pointer, gradient: Pointer, first: int, blocks: int) -> float:
    """The output layer for a chunk: add its gradient, turn slopes into errors, and return the squared error."""
    units, span, signals = call.hidden_units, call.hidden_span, call.signals
    activations, slopes = call.activations, call.slopes
    squares = errors = vector(0.0)
    for block in range(blocks):
        weigh_layer(weights, 1, activations + block * span, units, signals + block)
        miss = signals[block] - call.targets[first + block]
        signals[block] = miss * call.draws[first + block]
        squares = fma(signals[block], miss, squares)
        errors += signals[block]
    gradient[units] += total(errors)
    for j in range(0, units, 2):
        a = b = vector(0.0)
        weight_a, weight_b = vector(weights[j] * SQUASH_SLOPE), vector(weights[j + 1] * SQUASH_SLOPE)
        for block in range(blocks):
            error, value, slope = (
                signals[block],
                activations + (block * span + j),
                slopes + (block * units + j),
            )
            a, b = fma(error, value[0], a), fma(error, value[1], b)
            slope[0] *= error * weight_a
            slope[1] *= error * weight_b
        add_totals(gradient + j, a, b)
    loss: float = total(squares)
    return loss


@kernel
def classify(call: Call, weights: Pointer, gradient: Pointer, first: int, blocks: int) -> float:
    """As `regress`, for classes, returning the cross-entropy."""
    units, span, classes, outputs = call.hidden_units, call.hidden_span, call.classes, call.output_units
    losses = wide(0.0)
    for block in range(blocks):
        signals, y, draws = (
            call.signals + block * outputs,
            call.targets[first + block],
            call.draws[first + block],
        )
        weigh_layer(weights, outputs, call.activations + block * span, units, signals)
        softmax(signals, classes)
        truth = vector(1.0)
        for k in range(classes):
            truth = if_equal(y, k, signals[k], truth)
            signals[k] = (signals[k] - if_equal(y, k, 1.0, 0.0)) * draws
        losses -= log(wide(truth)) * draws
        for j in range(0, units, UNITS_AT_ONCE):
            a = b = c = d = vector(0.0)
            for k in range(classes):
                weight, error = weights + (j * outputs + k), signals[k]
                a, b = fma(weight[0], error, a), fma(weight[outputs], error, b)
                c, d = fma(weight[2 * outputs], error, c), fma(weight[3 * outputs], error, d)
            slope = call.slopes + (block * units + j)
            slope[0] *= a * SQUASH_SLOPE
            slope[1] *= b * SQUASH_SLOPE
            slope[2] *= c * SQUASH_SLOPE
            slope[3] *= d * SQUASH_SLOPE
    add_gradient(gradient, call.activations, span, call.signals, outputs, blocks)
    loss: float = total(losses)
    return loss


@kernel
def objective(call: Call, weights: Pointer, gradient: Pointer, blocks: int, count: float) -> float:
    """The negative log posterior of `weights`, given `count` packed rows. Fills `gradient`."""
    size, output_layer = call.size // LANES, call.output_layer
    for k in range(size):
        gradient[k] = vector(0.0)
    loss, network, sums = 0.0, numbers(weights), numbers(gradient)
    for first in range(0, blocks, CHUNK):
        packed, length = call.blocks + first * call.input_span, min(CHUNK, blocks - first)
        if interrupted(call, length):
            break
        run_hidden_layer(call, network, packed, length)
        if call.outputs > 1:
            loss += classify(call, network + output_layer, sums + output_layer, first, length)
        else:
            loss += regress(call, network + output_layer, sums + output_layer, first, length)
        add_gradient(sums, packed, call.input_span, call.slopes, call.hidden_units, length)
    call.passes += 1

    # Regression's noise is estimated along with the weights, so the decay bites harder on noisier data.
    precision = 1.0
    if call.outputs == 1:
        noise = loss / count + call.noise_floor
        loss, precision = 0.5 * count * total(log(wide(noise))) / LANES, 1 / noise
    penalty = vector(0.0)
    for k in range(size):
        pull = call.decays[k] * weights[k]
        penalty = fma(pull, weights[k], penalty)
        gradient[k] = fma(gradient[k], precision, pull)
    loss += 0.5 * total(penalty)
    return loss
