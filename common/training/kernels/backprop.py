"""The `backprop` learner: online backpropagation with momentum, for 16 networks at once, one in each lane.

Each network has its own list of lessons, one per drawn row. Those with short lists sit out the last steps
of each epoch, unchanged, so a network's result does not depend on its neighbours.
"""

from fullrobin.common.training.kernels.call import Call
from fullrobin.common.training.kernels.functions import logistic, scramble
from fullrobin.common.training.kernels.layout import LANES
from fullrobin.common.training.kernels.native import Pointer, inlined, interrupted, kernel, numbers
from fullrobin.common.training.kernels.network import make_certain, network_of, start_network
from fullrobin.common.training.kernels.preparation import (
    OWN_ROWS,
    inverse,
    list_rows,
    measure_columns,
    only_class,
    pack_inputs,
    scaling_of,
    standardise,
)
from fullrobin.common.training.kernels.scoring import predict_all, score
from fullrobin.common.training.kernels.vectors import Vector, fma, gather, if_equal, if_less, vector

MARGIN = 0.1
"""A logistic output never reaches 0 or 1, so the target's range is mapped to 0.1..0.9."""


@kernel
def scale_target(call: Call, target: Pointer, blocks: int) -> None:
    """Replace the target's centre and spread by what outputs of 0 and 1 stand for."""
    column, least, most = call.columns + call.inputs * call.rows, target[0], target[0]
    for place in range(blocks * LANES):
        least, most = min(least, column[call.listed[place]]), max(most, column[call.listed[place]])
    target[1] = (most - least) / (1 - 2 * MARGIN)
    target[0] = least - MARGIN * target[1]


@kernel
def plan_lessons(call: Call, task: int, lane: int) -> int:
    """Give a lane its scaling and its rows, shuffled lest a sorted table teach only its end. Returns how many."""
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
        for _ in range(int(numbers(call.draws)[place])):
            other = scramble(call.seed, length) % (length + 1)
            rows[length * LANES] = rows[other * LANES]
            rows[other * LANES] = call.listed[place]
            length += 1
    numbers(call.lesson_lengths)[lane] = length
    return length


@kernel
def pack_lessons(call: Call, first: int, steps: int) -> None:
    """Each lesson is its inputs, a 1 for the bias, and its target."""
    inputs = call.inputs
    for step in range(steps):
        rows, lesson = call.lesson_rows + (first + step) * LANES, call.lessons + step * (inputs + 2)
        for i in range(inputs + 1):
            values = gather(call.columns + i * call.rows, rows)
            lesson[i] = standardise(values, call.lane_scalings[2 * i], call.lane_scalings[2 * i + 1])
        lesson[inputs + 1] = lesson[inputs]
        lesson[inputs] = vector(1.0)


@inlined
def weigh_lanes(weights: Pointer, units: int, values: Pointer, count: int) -> Vector:
    """One unit's weighted sum."""
    sums = weights[count * units]
    for i in range(count):
        sums = fma(weights[i * units], values[i], sums)
    return sums


@inlined
def adjust(
    weights: Pointer,
    velocities: Pointer,
    units: int,
    values: Pointer,
    count: int,
    push: Vector,
    keep: Vector,
    active: Vector,
) -> None:
    """The delta rule with momentum, for one unit's weights and bias."""
    for i in range(count + 1):
        velocity = fma(push, values[i], keep * velocities[i * units])
        velocities[i * units] = velocity
        weights[i * units] = fma(active, velocity, weights[i * units])


@kernel
def learn(call: Call, first: int, steps: int) -> None:
    """Present a window's lessons in turn."""
    inputs, hidden, outputs, units, output_units = (
        call.inputs,
        call.hidden,
        call.outputs,
        call.hidden_units,
        call.output_units,
    )
    weights, velocities, activations, signals, slopes = (
        call.weights,
        call.velocities,
        call.activations,
        call.signals,
        call.slopes,
    )
    output_weights, output_velocities = weights + call.output_layer, velocities + call.output_layer
    for step in range(steps):
        lesson = call.lessons + step * (inputs + 2)
        active = if_less(first + step, call.lesson_lengths[0], 1.0, 0.0)
        keep, rate = if_equal(active, 1.0, call.momentum, 1.0), active * call.rate
        for j in range(hidden):
            activations[j] = logistic(weigh_lanes(weights + j, units, lesson, inputs))
        for k in range(outputs):
            output = logistic(weigh_lanes(output_weights + k, output_units, activations, units))
            target = if_equal(lesson[inputs + 1], k, 1.0, 0.0) if call.classes else lesson[inputs + 1]
            signals[k] = (target - output) * (output * (1.0 - output) * rate)
        for j in range(hidden):
            blame = vector(0.0)
            for k in range(outputs):
                blame = fma(output_weights[j * output_units + k], signals[k], blame)
            push = blame * (activations[j] * (1.0 - activations[j]))
            adjust(weights + j, velocities + j, units, lesson, inputs, push, keep, active)
        for k in range(outputs):
            adjust(
                output_weights + k,
                output_velocities + k,
                output_units,
                activations,
                units,
                signals[k],
                keep,
                active,
            )


@kernel
def run_epochs(call: Call, longest: int) -> None:
    # With momentum, one push moves a weight this far in the end.
    reach = call.rate / (1 - call.momentum)
    for epoch in range(call.epochs):
        for window in range(-(-longest // call.window)):
            first = window * call.window
            steps = min(call.window, longest - first)
            if interrupted(call, 2 * steps):
                return
            if epoch == 0 or longest > call.window:
                pack_lessons(call, first, steps)
            learn(call, first, steps)
        for k in range(call.size):
            if numbers(call.decays)[k]:
                call.weights[k] /= 1 + reach * numbers(call.decays)[k]


@kernel
def train(call: Call, first: int, lanes: int) -> None:
    longest, weights = 0, numbers(call.weights)
    call.lesson_lengths[0] = vector(0.0)
    for lane in range(lanes):
        longest = max(longest, plan_lessons(call, first + lane, lane))
    for repeat in range(call.repeats):
        for k in range(call.size):
            call.weights[k] = call.velocities[k] = vector(0.0)
        for j in range(call.hidden_units):
            call.activations[j] = vector(0.0)
        for lane in range(lanes):
            start_network(call, first + lane, repeat)
            for k in range(call.size):
                weights[k * LANES + lane] = network_of(call, first + lane, repeat)[k]
        run_epochs(call, longest)
        for lane in range(lanes):
            for k in range(call.size):
                network_of(call, first + lane, repeat)[k] = weights[k * LANES + lane]
    for task in range(first, first + lanes):
        blocks = list_rows(call, task, OWN_ROWS)
        lone = only_class(call, blocks)
        for repeat in range(call.repeats if lone >= 0 else 0):
            make_certain(call, network_of(call, task, repeat), lone)
        pack_inputs(call, scaling_of(call, task), blocks)
        score(call, task, blocks)


def main(call: Call) -> None:
    if not call.training:
        predict_all(call)
        return
    for first in range(0, call.tasks, LANES):
        if not call.stopped:
            train(call, first, min(LANES, call.tasks - first))
