"""A network of one hidden layer: its starting weights, and its predictions for a block of rows."""

from fullrobin.common.learners.kernels.call import Call, Float32s, Vectors
from fullrobin.common.learners.kernels.functions import exp_plus, logistic, scramble, squash
from fullrobin.common.learners.kernels.layout import LANES, UNITS_AT_ONCE
from fullrobin.common.learners.kernels.native import inlined, kernel
from fullrobin.common.learners.kernels.preparation import scaling_of, take
from fullrobin.common.learners.kernels.vectors import Vector, fma, if_less, vector, wide

CERTAIN = 100.0
"""An output bias that leaves no doubt."""


@inlined
def network_of(call: Call, task: int, repeat: int) -> Float32s:
    return call.networks + (task * call.repeats + repeat) * call.size


@kernel
def start_network(call: Call, task: int, repeat: int) -> Float32s:
    """Draw starting weights, which do not depend on the task's rows. Constant inputs get none."""
    network, scaling = network_of(call, task, repeat), scaling_of(call, task)
    key = scramble(scramble(call.seed, call.starts[task]), repeat)
    for k in range(call.size):
        network[k] = (scramble(key, k) * 2.0**-52 - 1) * call.start_limits[k]
    for i in range(call.inputs):
        if scaling[2 * i + 1] == 0:
            for unit in range(call.hidden):
                network[i * call.hidden_units + unit] = 0
    return network


@kernel
def settle_lone_class(call: Call, task: int, blocks: int) -> None:
    """If the listed rows are all of one class, make the task's networks predict it whatever they see."""
    if not call.classes or not blocks:
        return
    lone = call.y[call.listed[0]]
    for place in range(blocks * LANES):
        if call.y[call.listed[place]] != lone:
            return
    for repeat in range(call.repeats):
        network = network_of(call, task, repeat)
        for k in range(call.size):
            network[k] = 0
        biases = network + (call.output_layer + call.hidden_units * call.output_units)
        for k in range(call.classes):
            biases[k] = CERTAIN if k == lone else -CERTAIN


@inlined
def weigh(
    weights: Float32s, units: int, values: Vectors, count: int
) -> tuple[Vector, Vector, Vector, Vector]:
    """The weighted sums of four neighbouring units, in a layer of `units` that takes `count` values."""
    biases = weights + count * units
    a, b, c, d = vector(biases[0]), vector(biases[1]), vector(biases[2]), vector(biases[3])
    for i in range(count):
        value, row = values[i], weights + i * units
        a, b, c, d = (
            fma(row[0], value, a),
            fma(row[1], value, b),
            fma(row[2], value, c),
            fma(row[3], value, d),
        )
    return a, b, c, d


@kernel
def weigh_layer(weights: Float32s, units: int, values: Vectors, count: int, sums: Vectors) -> None:
    if units == 1:
        single = vector(weights[count])
        for i in range(count):
            single = fma(weights[i], values[i], single)
        sums[0] = single
    else:
        for j in range(0, units, UNITS_AT_ONCE):
            sums[j], sums[j + 1], sums[j + 2], sums[j + 3] = weigh(weights + j, units, values, count)


@kernel
def softmax(signals: Vectors, classes: int) -> None:
    highest, whole = signals[0], vector(0.0)
    for k in range(1, classes):
        highest = if_less(highest, signals[k], signals[k], highest)
    for k in range(classes):
        signals[k] = exp_plus(signals[k] - highest, 0.0)
        whole += signals[k]
    share = 1.0 / whole
    for k in range(classes):
        signals[k] *= share


@kernel
def run_network(call: Call, network: Float32s, block: int) -> None:
    """Fill `call.signals` with one network's outputs for a packed block."""
    hidden, units, signals = call.activations, call.hidden_units, call.signals
    weigh_layer(network, units, call.blocks + block * call.input_span, call.inputs, hidden)
    for j in range(units):
        hidden[j] = logistic(hidden[j]) if call.logistic else squash(hidden[j])[0]
    weigh_layer(network + call.output_layer, call.output_units, hidden, units, signals)
    if call.logistic:
        for k in range(call.outputs):
            signals[k] = logistic(signals[k])
    elif call.classes:
        softmax(signals, call.classes)


@kernel
def predict_block(call: Call, task: int, block: int) -> None:
    """Fill `call.predicted` with the mean of a task's networks: probabilities, or the target in its units."""
    predicted, whole = call.predicted, wide(0.0)
    for k in range(call.outputs):
        predicted[k] = wide(0.0)
    for repeat in range(call.repeats):
        run_network(call, network_of(call, task, repeat), block)
        for k in range(call.outputs):
            predicted[k] += call.signals[k]
            whole += call.signals[k]
    if call.classes:
        for k in range(call.classes):
            predicted[k] /= whole
        return
    target = scaling_of(call, task) + 2 * call.inputs
    predicted[0] = fma(predicted[0], target[1] / call.repeats, target[0])
    if call.changes:
        latest = take(call.latest, call.listed, block)
        predicted[0] = fma(predicted[0], latest, latest)
