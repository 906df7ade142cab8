"""`backprop`'s rows. A lesson is one row for each of 16 networks, standardised as that network needs it."""

from fullrobin.common.learners.kernels.call import Call, Float64s
from fullrobin.common.learners.kernels.functions import scramble
from fullrobin.common.learners.kernels.layout import LANES
from fullrobin.common.learners.kernels.native import kernel, numbers
from fullrobin.common.learners.kernels.preparation import (
    OWN_ROWS,
    inverse,
    list_rows,
    measure_columns,
    scaling_of,
    standardise,
)
from fullrobin.common.learners.kernels.vectors import gather, vector

MARGIN = 0.1
"""A logistic output never reaches 0 or 1, so the target's range is mapped to 0.1..0.9."""


@kernel
def scale_target(call: Call, target: Float64s, blocks: int) -> None:
    """Replace the target's centre and spread by what outputs of 0 and 1 stand for."""
    column, least, most = call.columns + call.inputs * call.rows, target[0], target[0]
    for place in range(blocks * LANES):
        least, most = min(least, column[call.listed[place]]), max(most, column[call.listed[place]])
    target[1] = (most - least) / (1 - 2 * MARGIN)
    target[0] = least - MARGIN * target[1]


@kernel
def plan_lessons(call: Call, task: int, lane: int) -> None:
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
        for _ in range(int(numbers(call.draws)[place])):
            other = scramble(call.seed, length) % (length + 1)
            rows[length * LANES] = rows[other * LANES]
            rows[other * LANES] = call.listed[place]
            length += 1
    numbers(call.lesson_lengths)[lane] = length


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
