"""A training's rows: listing them, measuring their columns, and standardising them into blocks."""

import math

from fullrobin.common.learners.kernels.call import Call, Float64s, Int64s
from fullrobin.common.learners.kernels.functions import clamp
from fullrobin.common.learners.kernels.layout import LANES
from fullrobin.common.learners.kernels.native import inlined, interrupted, kernel, numbers
from fullrobin.common.learners.kernels.vectors import (
    Vector,
    WideVector,
    fma,
    gather,
    if_equal,
    load,
    total,
    vector,
    wide,
)

OWN_ROWS, TEST_ROWS, ALL_ROWS = range(3)
ROUNDING = 1e-15
"""A column whose spread is a smaller share of its size differs only by rounding, and is constant."""
FARTHEST = 1e6
"""Inputs are held within this many standard deviations, so that float32 sums cannot overflow."""


@kernel
def list_rows(call: Call, task: int, which: int) -> int:
    """Fill `call.listed` and `call.draws`, and return the number of blocks. Spare lanes count 0 times."""
    listed, draws, length = call.listed, numbers(call.draws), 0
    part, counts = call.piece, call.counts + task * call.pieces
    if which == TEST_ROWS:
        part, counts = call.group, call.tested + task * call.groups
    for row in range(call.rows):
        times = 1
        if which != ALL_ROWS:
            times = counts[part[row]]
        listed[length], draws[length] = row, times
        length += times > 0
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
def scaling_of(call: Call, task: int) -> Float64s:
    return call.scalings + task * 2 * (call.inputs + 1)


@kernel
def count_draws(call: Call, blocks: int) -> float:
    draws = wide(0.0)
    for block in range(blocks):
        draws += call.draws[block]
    return total(draws)


@kernel
def measure_columns(call: Call, scaling: Float64s, blocks: int) -> None:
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
        shift = total(sums) / max(total(known), 1.0)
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
def pack_inputs(call: Call, scaling: Float64s, blocks: int) -> None:
    """Fill `call.blocks` from the listed rows."""
    listed, packed, span = call.listed, call.blocks, call.input_span
    for i in range(call.inputs):
        column, centre, factor = call.columns + i * call.rows, scaling[2 * i], inverse(scaling[2 * i + 1])
        for block in range(blocks):
            packed[block * span + i] = standardise(take(column, listed, block), centre, factor)
        if interrupted(call, blocks // call.inputs):
            return
