"""How `backprop` trains: online backpropagation with momentum, for 16 networks at once, one in each lane.

A lesson is one row for each network, standardised as that network needs it. A network with few rows is set
aside until the others have finished the epoch, so its result does not depend on its neighbours.
"""

import math

from fullrobin.common.learners.kernels.backprop.fitter import BackpropCall
from fullrobin.common.learners.kernels.network.kernel import (
    OWN_ROWS,
    inverse,
    list_rows,
    measure_columns,
    network_of,
    pack_inputs,
    predict_all,
    scaling_of,
    score,
    standardise,
)
from fullrobin.common.learners.kernels.runtime.call import LANES, Float32s, Float64s, Vectors
from fullrobin.common.learners.kernels.runtime.functions import logistic, scramble, uniform
from fullrobin.common.learners.kernels.runtime.intrinsics import (
    WORK_BETWEEN_ASKING,
    Vector,
    fma,
    gather,
    if_equal,
    inlined,
    interrupted,
    kernel,
    numbers,
    vector,
    wide,
)

MARGIN = 0.1
"""A logistic output never reaches 0 or 1, so the target's range is mapped to 0.1..0.9."""


# Lessons.


@kernel
def scale_target(call: BackpropCall, target: Float64s, blocks: int) -> None:
    """Replace the target's centre and spread by what outputs of 0 and 1 stand for."""
    column, least, most = call.columns + call.inputs * call.rows, target[0], target[0]
    for place in range(blocks * LANES):
        least, most = min(least, column[call.listed[place]]), max(most, column[call.listed[place]])
    target[1] = (most - least) / (1 - 2 * MARGIN)
    target[0] = least - MARGIN * target[1]


@kernel
def plan_lessons(call: BackpropCall, task: int, lane: int) -> None:
    """Give a lane its scaling and its rows, shuffled lest a sorted table teach only its end."""
    blocks, scaling = list_rows(call, task, OWN_ROWS), scaling_of(call, task)
    measure_columns(call, scaling, blocks)
    if call.classes:
        scaling[2 * call.inputs], scaling[2 * call.inputs + 1] = 0.0, 1.0
    else:
        scale_target(call, scaling + 2 * call.inputs, blocks)
    for i in range(call.inputs + 1):
        numbers(call.lane_scalings + 2 * i)[lane] = scaling[2 * i]
        numbers(call.lane_scalings + (2 * i + 1))[lane] = inverse(scaling[2 * i + 1])
    rows, length = call.lesson_rows + lane, 0
    for place in range(blocks * LANES):
        row, times = call.listed[place], int(numbers(call.draws)[place])
        if call.weighted_rows and numbers(call.draws)[place]:
            times = call.counts[task * call.pieces + call.piece[row]] * math.ceil(call.row_weights[row])
        for _ in range(times):
            other = scramble(call.seed, length) % (length + 1)
            rows[length * LANES] = rows[other * LANES]
            rows[other * LANES] = row
            length += 1
    numbers(call.lesson_lengths)[lane] = length


@kernel
def pack_lessons(call: BackpropCall, first: int, steps: int) -> None:
    """Each lesson is its inputs, a 1 for the bias, its target and its rate."""
    inputs = call.inputs
    for step in range(steps):
        rows, lesson = call.lesson_rows + (first + step) * LANES, call.lessons + step * (inputs + 3)
        for i in range(inputs + 1):
            values = gather(call.columns + i * call.rows, rows)
            lesson[i] = standardise(values, call.lane_scalings[2 * i], call.lane_scalings[2 * i + 1])
        lesson[inputs + 1] = lesson[inputs]
        lesson[inputs] = vector(1.0)
        lesson[inputs + 2] = vector(gather(call.row_rates, rows)) if call.weighted_rows else vector(call.rate)


# The delta rule. A vector holds one weight of each network.


@inlined
def adjust(now: Vectors, earlier: Vectors, k: int, push: Vector, value: Vector, momentum: Vector) -> Vector:
    """The delta rule with momentum, for one weight. Its next value takes the place of its earlier one."""
    weight = now[k]
    adjusted = fma(push, value, fma(weight - earlier[k], momentum, weight))
    earlier[k] = adjusted
    return adjusted


@inlined
def teach_outputs(call: BackpropCall, now: Vectors, earlier: Vectors, target: Vector, rate: Vector) -> None:
    """From the hidden units' sums, adjust the output layer and leave their pushes in `call.slopes`."""
    hidden, units, outputs, activations, pushes = (
        call.hidden,
        call.hidden_units,
        call.output_units,
        call.activations,
        call.slopes,
    )
    momentum = vector(call.momentum)
    for j in range(hidden):
        activations[j], pushes[j] = logistic(activations[j]), vector(0.0)
    for k in range(call.outputs):
        sums = now[units * outputs + k]
        for j in range(hidden):
            sums = fma(now[j * outputs + k], activations[j], sums)
        output, wanted = logistic(sums), if_equal(target, k, 1.0, 0.0) if call.classes else target
        push = (wanted - output) * rate * fma(-output, output, output)
        for j in range(hidden):
            value = activations[j]
            pushes[j] = fma(now[j * outputs + k] * fma(-value, value, value), push, pushes[j])
            adjust(now, earlier, j * outputs + k, push, value, momentum)
        adjust(now, earlier, units * outputs + k, push, vector(1.0), momentum)


@kernel
def learn(call: BackpropCall, lessons: Vectors, steps: int) -> None:
    """Present some lessons in turn."""
    inputs, units, now, earlier = call.inputs, call.hidden_units, call.weights, call.earlier_weights
    sums, pushes, momentum = call.activations, call.slopes, vector(call.momentum)
    for j in range(call.hidden):
        sums[j] = vector(0.0)
        for i in range(inputs + 1):
            sums[j] = fma(now[i * units + j], lessons[i], sums[j])
    for step in range(steps):
        lesson, following = lessons + step * (inputs + 3), lessons + (step + 1) * (inputs + 3)
        teach_outputs(
            call, now + call.output_layer, earlier + call.output_layer, lesson[inputs + 1], lesson[inputs + 2]
        )
        # Each new weight is used on the following lesson while it is still in a register.
        for j in range(0, call.hidden, 2):
            a = b = vector(0.0)
            push_a, push_b = pushes[j], pushes[j + 1]
            for i in range(inputs + 1):
                k, value, coming = i * units + j, lesson[i], following[i]
                a = fma(adjust(now, earlier, k, push_a, value, momentum), coming, a)
                b = fma(adjust(now, earlier, k + 1, push_b, value, momentum), coming, b)
            sums[j], sums[j + 1] = a, b
        now, earlier = earlier, now
    call.weights, call.earlier_weights = now, earlier


# A training.


@kernel
def set_aside(call: BackpropCall, length: int) -> None:
    """Keep the weights of the networks with this many lessons. What their lanes learn next is dropped."""
    surplus, resting = vector(call.lesson_lengths[0] - length), call.resting_weights
    for k in range(call.size):
        resting[2 * k] = if_equal(surplus, 0.0, call.weights[k], resting[2 * k])
        resting[2 * k + 1] = if_equal(surplus, 0.0, call.earlier_weights[k], resting[2 * k + 1])


@kernel
def run_epoch(call: BackpropCall, lanes: int, packed: bool) -> None:
    """Teach each network its lessons once, then decay its weights. The lanes' lists must rise in length."""
    lengths, step = numbers(call.lesson_lengths), 0
    for lane in range(lanes):
        end = int(lengths[lane])
        while step < end:
            place = step % call.window
            if place == 0 and not packed:
                pack_lessons(call, step, min(call.window, int(lengths[lanes - 1]) - step))
            steps = min(end - step, call.window - place, 1 + WORK_BETWEEN_ASKING // (16 * call.size))
            if interrupted(call, 2 * steps):
                return
            learn(call, call.lessons + place * (call.inputs + 3), steps)
            step += steps
        if lane == 0 or lengths[lane - 1] < end:
            set_aside(call, end)
    # With momentum, a push moves a weight this far in the end.
    reach, resting = call.rate / (1 - call.momentum), call.resting_weights
    for k in range(call.size):
        shrink = 1 / (1 + reach * numbers(call.decays)[k])
        call.weights[k], call.earlier_weights[k] = resting[2 * k] * shrink, resting[2 * k + 1] * shrink


@kernel
def start_network(call: BackpropCall, task: int, repeat: int) -> Float32s:
    """Draw starting weights, which do not depend on the task's rows. Constant inputs get none."""
    network, scaling = network_of(call, task, repeat), scaling_of(call, task)
    key = scramble(scramble(call.seed, call.starts[task]), repeat)
    for k in range(call.size):
        network[k] = uniform(key, k) * call.start_limits[k]
    for i in range(call.inputs):
        if scaling[2 * i + 1] == 0:
            for unit in range(call.hidden):
                network[i * call.hidden_units + unit] = 0
    return network


@kernel
def fit_networks(call: BackpropCall, first: int, lanes: int, repeat: int) -> None:
    for k in range(call.size):
        call.weights[k] = call.earlier_weights[k] = vector(0.0)
    for j in range(call.hidden_units):
        call.activations[j] = vector(0.0)
    for lane in range(lanes):
        network = start_network(call, first + lane, repeat)
        for k in range(call.size):
            numbers(call.weights + k)[lane] = numbers(call.earlier_weights + k)[lane] = network[k]
    one_window = numbers(call.lesson_lengths)[lanes - 1] <= call.window
    for epoch in range(call.epochs):
        if call.stopped:
            return
        run_epoch(call, lanes, one_window and epoch + repeat > 0)
    for lane in range(lanes):
        network = network_of(call, first + lane, repeat)
        for k in range(call.size):
            network[k] = numbers(call.weights + k)[lane]


@kernel
def train(call: BackpropCall, first: int, lanes: int) -> None:
    call.lesson_lengths[0] = wide(0.0)
    for lane in range(lanes):
        plan_lessons(call, first + lane, lane)
    for repeat in range(call.repeats):
        fit_networks(call, first, lanes, repeat)
    for task in range(first, first + lanes):
        blocks = list_rows(call, task, OWN_ROWS)
        pack_inputs(call, scaling_of(call, task), blocks)
        score(call, task, blocks)


def main(call: BackpropCall) -> None:
    if not call.training:
        predict_all(call)
        return
    for first in range(0, call.tasks, LANES):
        if not call.stopped:
            train(call, first, min(LANES, call.tasks - first))
