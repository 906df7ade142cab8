"""What both networks' kernels do: list and standardise a training's rows, run a network, and score it."""

import math

from fullrobin.common.learners.kernels.network.layout import UNITS_AT_ONCE, NetworkCall
from fullrobin.common.learners.kernels.runtime.call import LANES, Float32s, Float64s, Int64s, Vectors
from fullrobin.common.learners.kernels.runtime.functions import (
    ROUNDING,
    clamp,
    damped,
    exp_plus,
    logistic,
    row_losses,
)
from fullrobin.common.learners.kernels.runtime.intrinsics import (
    Vector,
    WideVector,
    fma,
    gather,
    if_equal,
    if_less,
    inlined,
    interrupted,
    kernel,
    load,
    numbers,
    total,
    vector,
    wide,
)
from fullrobin.common.limits import LEAST_WEIGHT

OWN_ROWS, LEFT_OUT_ROWS, ALL_ROWS = range(3)
FARTHEST = 1e6
"""Inputs are held within this many standard deviations, so that float32 sums cannot overflow."""
CERTAIN = 100.0
"""An output bias that leaves no doubt."""
SQUASH_SLOPE = 2.25
WIDEST_RELATIVE_LOG = 15.0
"""Of a predicted count over the mean count."""


# Preparing rows.


@kernel
def list_rows(call: NetworkCall, task: int, which: int) -> int:
    """Fill `call.listed` and `call.draws`, and return the number of blocks. Spare lanes count 0 times."""
    listed, draws, length = call.listed, numbers(call.draws), 0
    part, counts = call.piece, call.counts + task * call.pieces
    if which == LEFT_OUT_ROWS:
        part, counts = call.group, call.left_out + task * call.groups
    for row in range(call.rows):
        times = 1
        if which != ALL_ROWS:
            times = counts[part[row]]
        listed[length], draws[length] = row, times
        length += times > 0
    for place in range(length if call.weighted_rows else 0):
        draws[place] *= call.row_weights[listed[place]]
    while length % LANES:
        listed[length], draws[length] = listed[0], 0
        length += 1
    interrupted(call, call.rows // call.size)
    return length // LANES


@inlined
def take(column: Float64s, listed: Int64s, block: int) -> WideVector:
    """A block's values from a column."""
    rows = listed + block * LANES
    if rows[LANES - 1] - rows[0] == LANES - 1:
        return load(column + rows[0])
    return gather(column, rows)


@inlined
def scaling_of(call: NetworkCall, task: int) -> Float64s:
    return call.scalings + task * 2 * (call.inputs + 1)


@kernel
def count_draws(call: NetworkCall, blocks: int) -> float:
    draws = wide(0.0)
    for block in range(blocks):
        draws += call.draws[block]
    return total(draws)


@kernel
def measure_columns(call: NetworkCall, scaling: Float64s, blocks: int) -> None:
    """Each column's mean and standard deviation over the listed rows, with gaps counted as the mean."""
    listed, draws, count = call.listed, call.draws, count_draws(call, blocks)
    for i in range(call.inputs + 1):
        column = call.columns + i * call.rows
        # Distances from one of the rows' own values keep their digits, however large the values are.
        pivot = 0.0
        for place in range(blocks * LANES):
            if not math.isnan(column[listed[place]]):
                pivot = column[listed[place]]
                break
        known = sums = squares = wide(0.0)
        for block in range(blocks):
            distance = take(column, listed, block) - pivot
            times = if_equal(distance, distance, draws[block], 0.0)
            distance = if_equal(distance, distance, distance, 0.0)
            known += times
            sums += times * distance
            squares = fma(times * distance, distance, squares)
        shift = total(sums) / max(total(known), LEAST_WEIGHT / 2)
        spread = math.sqrt(abs(total(squares) - shift * total(sums)) / count)
        scaling[2 * i] = pivot + shift
        scaling[2 * i + 1] = 0.0 if spread <= ROUNDING * abs(pivot) else spread
        if interrupted(call, blocks // call.inputs):
            return


@inlined
def standardise(values: WideVector, centre: WideVector, factor: WideVector) -> Vector:
    scaled = vector((values - centre) * factor)
    return clamp(if_equal(scaled, scaled, scaled, 0.0), FARTHEST)


@inlined
def inverse(spread: float) -> float:
    return 1 / spread if spread > 0 else 0.0


@kernel
def pack_inputs(call: NetworkCall, scaling: Float64s, blocks: int) -> None:
    """Fill `call.blocks` from the listed rows."""
    listed, packed, span = call.listed, call.blocks, call.input_span
    for i in range(call.inputs):
        column, centre, factor = call.columns + i * call.rows, scaling[2 * i], inverse(scaling[2 * i + 1])
        for block in range(blocks):
            packed[block * span + i] = standardise(take(column, listed, block), centre, factor)
        if interrupted(call, blocks // call.inputs):
            return


# The network.


@inlined
def squash(z: Vector) -> tuple[Vector, Vector]:
    """`mlp`'s activation, and the square root of its derivative over `SQUASH_SLOPE`.

    z (27 + z²) / (27 + 9 z²) is within 0.025 of tanh, and levels off smoothly to 1 at z = 3.
    """
    z = clamp(z, 3.0)
    bump = (8 / 3) / fma(z, z, 3.0)
    return z * (bump + 1 / 9), bump - 2 / 9


@inlined
def relative_mean(logarithm: Vector) -> Vector:
    return exp_plus(clamp(logarithm, WIDEST_RELATIVE_LOG), 0.0)


@inlined
def network_of(call: NetworkCall, task: int, repeat: int) -> Float32s:
    return call.networks + (task * call.repeats + repeat) * call.size


@kernel
def settle_lone_class(call: NetworkCall, task: int, blocks: int) -> None:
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
def add_direct(call: NetworkCall, weights: Float32s, packed: Vectors, signals: Vectors) -> None:
    weigh_layer(weights, call.output_units, packed, call.inputs, call.direct_signals)
    for k in range(call.outputs):
        signals[k] += call.direct_signals[k]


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
def run_layers(call: NetworkCall, network: Float32s, packed: Vectors) -> None:
    """Fill `call.signals` with the output layer's sums. Unheeded units at the end are skipped."""
    hidden, units, outputs, second = (
        call.activations,
        call.hidden_units,
        call.output_units,
        network + call.output_layer,
    )
    heeded = units * outputs
    while heeded and not second[heeded - 1]:
        heeded -= 1
    used = (heeded + outputs - 1) // outputs
    for j in range(0, used, UNITS_AT_ONCE):
        hidden[j], hidden[j + 1], hidden[j + 2], hidden[j + 3] = weigh(
            network + j, units, packed, call.inputs
        )
    for j in range(used):
        hidden[j] = logistic(hidden[j]) if call.logistic else squash(hidden[j])[0]
    for k in range(call.outputs):
        sums = vector(second[units * outputs + k])
        for j in range(used):
            sums = fma(second[j * outputs + k], hidden[j], sums)
        call.signals[k] = sums


@kernel
def run_network(call: NetworkCall, network: Float32s, block: int) -> None:
    """Fill `call.signals` with one network's outputs for a packed block."""
    signals, packed = call.signals, call.blocks + block * call.input_span
    run_layers(call, network, packed)
    if call.logistic:
        for k in range(call.outputs):
            signals[k] = logistic(signals[k])
        return
    add_direct(call, network + call.direct_layer, packed, signals)
    if call.classes:
        softmax(signals, call.classes)


@kernel
def predict_block(call: NetworkCall, task: int, block: int) -> None:
    """Fill `call.predicted` with the mean of a task's networks: probabilities, or the target in its units."""
    predicted, whole = call.predicted, wide(0.0)
    for k in range(call.outputs):
        predicted[k] = wide(0.0)
    for repeat in range(call.repeats):
        run_network(call, network_of(call, task, repeat), block)
        if call.log_link:
            # The network learnt a share of the mean. Below 0 that must never reach -1.
            share = call.signals[0] - call.direct_signals[0]
            factor = if_less(share, 0.0, relative_mean(share), share + 1.0)
            call.signals[0] = factor * relative_mean(call.direct_signals[0])
        for k in range(call.outputs):
            predicted[k] += call.signals[k]
            whole += call.signals[k]
    if call.classes:
        for k in range(call.classes):
            predicted[k] /= whole
        return
    target = scaling_of(call, task) + 2 * call.inputs
    predicted[0] = fma(predicted[0], target[1] / call.repeats, 0.0 if call.log_link else target[0])
    if call.log_link:
        predicted[0] = damped(predicted[0], target[0])
    if call.changes:
        latest = take(call.latest, call.listed, block)
        predicted[0] = fma(predicted[0], latest, latest)


# Scoring, as `common.metrics` defines it.


@kernel
def is_one_group(group: Int64s, rows: Int64s) -> bool:
    """Every lane is asked. The ends do not tell, since spare lanes repeat the first row that was listed."""
    strangers = 0
    for lane in range(1, LANES):
        strangers += group[rows[lane]] != group[rows[0]]
    return strangers == 0


@kernel
def add_losses(call: NetworkCall, task: int, blocks: int, sums: Float64s, stride: int) -> None:
    """Add the loss of each listed and packed row to its stratum. Groups' sums lie `stride` apart."""
    losses, group, y, by_class = numbers(call.predicted), call.group, call.y, call.strata > 1
    for block in range(blocks):
        if interrupted(call, call.repeats):
            return
        predict_block(call, task, block)
        loss, draws = (
            row_losses(call.loss, call.predicted, call.classes, take(y, call.listed, block)),
            call.draws[block],
        )
        call.predicted[0] = if_equal(draws, 0.0, 0.0, loss * draws)
        rows = call.listed + block * LANES
        if not by_class and (not stride or is_one_group(group, rows)):
            sums[group[rows[0]] * stride] += total(call.predicted[0])
            continue
        for lane in range(LANES):
            row = rows[lane]
            sums[group[row] * stride + (int(y[row]) if by_class else 0)] += losses[lane]


@kernel
def score(call: NetworkCall, task: int, blocks: int) -> None:
    """Record a task's losses. Its own rows must be listed and packed."""
    settle_lone_class(call, task, blocks)
    if call.strata:
        add_losses(call, task, blocks, call.train_losses + task * call.strata, 0)
        blocks = list_rows(call, task, LEFT_OUT_ROWS)
        pack_inputs(call, scaling_of(call, task), blocks)
        add_losses(call, task, blocks, call.losses + task * call.groups * call.strata, call.strata)


@kernel
def predict_all(call: NetworkCall) -> None:
    rows, outputs, predicted = call.rows, call.outputs, numbers(call.predicted)
    blocks = list_rows(call, 0, ALL_ROWS)
    for task in range(call.tasks):
        pack_inputs(call, scaling_of(call, task), blocks)
        for block in range(blocks):
            if interrupted(call, call.repeats):
                return
            predict_block(call, task, block)
            predictions = call.predictions + (task * rows + block * LANES) * outputs
            for lane in range(min(LANES, rows - block * LANES)):
                for k in range(outputs):
                    predictions[lane * outputs + k] = predicted[k * LANES + lane]
