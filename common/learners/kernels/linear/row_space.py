"""Fitting in the space of the rows, where they are fewer than the inputs.

The penalty treats all directions of the standardised inputs Z alike, so the best weights lie in the span of
the rows. Any square F with F Fᵀ = Z Zᵀ then gives the same model as Z does, and Cholesky's factor is one. So
F takes the design's place, the ordinary fit gives its weights b, and those of the inputs are Zᵀ F⁻ᵀ b.

Here a vector holds 16 inputs of one row.
"""

import math

from fullrobin.common.learners.kernels.linear.design import clear, copy_runs, dot, factorise, three_by_four
from fullrobin.common.learners.kernels.linear.layout import AT_ONCE, CHUNK, MOMENTS, PANEL, LinearCall
from fullrobin.common.learners.kernels.runtime.call import LANES, Float64s
from fullrobin.common.learners.kernels.runtime.functions import ROUNDING
from fullrobin.common.learners.kernels.runtime.intrinsics import (
    WideVector,
    add_totals,
    fma,
    if_equal,
    if_less,
    inlined,
    interrupted,
    kernel,
    load,
    numbers,
    prefetch,
    square_root,
    total,
    wide,
)

JITTER = 1e-10
"""Of the largest row's squared length. Centred rows always depend on one another, and this parts them."""
STRIDE = PANEL + 1
"""Odd, so that the panel's rows do not all fall in the same sets of the cache."""


@inlined
def centred(value: WideVector, centre: WideVector) -> WideVector:
    return if_equal(value, value, value - centre, 0.0)


@kernel
def standardise(call: LinearCall, first: int, width: int, count: int, weight: float) -> None:
    """Fill the panel with so many vectors of each row in hand, and note their centres and precisions."""
    listed, draws = call.listed, numbers(call.draws)
    for v in range(width):
        cells, panel = call.cells + (first + v) * call.rows, call.panel + v
        # Distances from one of the rows' own values keep their digits, however large the values are.
        pivot = wide(math.nan)
        known = sums = squares = wide(0.0)
        for place in range(count):
            value = cells[listed[place]]
            pivot = if_equal(pivot, pivot, pivot, value)
            known += if_equal(value, value, draws[place], 0.0)
            sums = if_equal(value, value, fma(value - pivot, draws[place], sums), sums)
        centre = if_equal(known, 0.0, 0.0, pivot + sums / known)
        for place in range(count):
            value = panel[place * STRIDE] = centred(cells[listed[place]], centre)
            squares = fma(value * draws[place], value, squares)
        spread = square_root(squares / weight)
        factor = if_less(abs(centre) * ROUNDING, spread, 1.0 / spread, 0.0)
        for place in range(count):
            panel[place * STRIDE] *= factor
        call.centres[first + v] = if_less(spread, math.inf, centre, math.nan)
        call.precisions[first + v] = factor * factor


@kernel
def multiply_rows(call: LinearCall, count: int, weight: float) -> None:
    """Fill the upper triangle of the first matrix with Z Zᵀ."""
    panel, sums = call.panel, call.tile
    clear(call.matrices, (count + 2) * call.span)
    clear(panel + count * STRIDE, AT_ONCE * STRIDE)
    for first in range(0, call.input_vectors, PANEL):
        width = min(PANEL, call.input_vectors - first)
        standardise(call, first, width, count, weight)
        # The next panel's cells are fetched a few at a time, while the processor is busy with this one.
        ahead, place, at_once = call.cells + (first + PANEL) * call.rows, 0, 24 * PANEL // (count + 7) + 1
        for i in range(0, count, 3):
            if interrupted(call, 6 * width * (count - i)):
                return
            for j in range(i - i % AT_ONCE, count, AT_ONCE):
                for _ in range(at_once):
                    prefetch(ahead + call.listed[place])
                    ahead, place = (ahead, place + 1) if place + 1 < count else (ahead + call.rows, 0)
                rows, others = (panel + i * STRIDE, STRIDE, 1), (panel + j * STRIDE, 1, STRIDE)
                three_by_four((sums, AT_ONCE, 1), (call.zero, 0, 0), rows, others, width)
                for row in range(3):
                    own = sums + row * AT_ONCE
                    add_totals(
                        numbers(call.matrices + (i + row) * call.span) + j, own[0], own[1], own[2], own[3]
                    )


@kernel
def pack_last_column(call: LinearCall, weight: float) -> None:
    """The centred target for ridge, and otherwise ones."""
    column, sums = call.design + call.inputs * call.design_stride, wide(0.0)
    if call.classes or call.log_link:
        for block in range(call.blocks):
            column[block] = wide(1.0)
        return
    copy_runs(call, call.columns, column)
    pivot = numbers(column)[0]
    for block in range(call.blocks):
        value = column[block] = if_equal(column[block], column[block], column[block] - pivot, 0.0)
        sums = fma(value, call.draws[block], sums)
    shift = total(sums) / weight
    for block in range(call.blocks):
        column[block] -= shift
    call.moments[MOMENTS * call.inputs], call.moments[MOMENTS * call.inputs + 1] = pivot, shift


@kernel
def pack_factor(call: LinearCall, task: int) -> bool:
    """As `pack_training`, for rows that are in hand. Until `expand`, the call has an input for each."""
    count, longest = 0, 1.0
    for run in range(call.run_count):
        for row in range(call.runs[2 * run], call.runs[2 * run + 1]):
            call.listed[count] = row
            count += 1
    call.inputs, call.span = count, count // LANES + 1
    for k in range(max(call.classes, 1) * (count + 2)):
        call.reduced[k] = 0  # A class that is absent gets no coefficients.
    multiply_rows(call, count, call.drawn[task])
    for i in range(call.span * LANES):
        call.variances[i] = i < count
    for i in range(count):
        longest = max(longest, numbers(call.matrices + i * call.span)[i])
    call.penalty = JITTER * longest
    factorise(call, 0, count)
    call.penalty = call.alpha
    for i in range(count + AT_ONCE):
        clear(call.design + i * call.design_stride, call.blocks)
    for i in range(count):
        column, root = numbers(call.design + i * call.design_stride), math.sqrt(call.inverse_pivots[i])
        column[i] = 1 / root
        for row in range(i + 1, count):
            column[row] = numbers(call.matrices + i * call.span)[row] * root
    pack_last_column(call, call.drawn[task])
    return count > 0 and not call.stopped


@kernel
def expand(call: LinearCall, model: Float64s, inputs: int) -> None:
    """Fill the model from `call.reduced`, and `call.scores` with each output's for all the table's rows."""
    count, rows, outputs, listed = call.inputs, call.rows, max(call.classes, 1), call.listed
    call.inputs = inputs
    for k in range(outputs):
        shares = call.row_shares + k * call.design_stride
        clear(shares, call.blocks)
        for i in range(count - 1, -1, -1):
            column = call.design + i * call.design_stride
            rest = call.reduced[k * (count + 1) + i] - dot(column, shares, call.blocks)
            numbers(shares)[i] = rest / numbers(column)[i]
    clear(call.lane_scores, outputs * rows)
    for v in range(call.input_vectors):
        if interrupted(call, 8 * outputs * rows):
            return
        cells, centre = call.cells + v * rows, call.centres[v]
        for k in range(outputs):
            own, scores = numbers(call.row_shares + k * call.design_stride), call.lane_scores + k * rows
            even = odd = wide(0.0)
            for place in range(0, count, 2):  # A spare share is 0.
                even = fma(centred(cells[listed[place]], centre), own[place], even)
                odd = fma(centred(cells[listed[min(place + 1, count - 1)]], centre), own[place + 1], odd)
            weights = call.tile[0] = (even + odd) * call.precisions[v]
            for row in range(rows):
                prefetch(cells + (2 * rows + row))
                scores[row] = fma(centred(cells[row], centre), weights, scores[row])
            for lane in range(min(LANES, inputs - v * LANES)):
                model[inputs + k * (inputs + 1) + v * LANES + lane] = numbers(call.tile)[lane]
    for i in range(inputs):
        model[i] = numbers(call.centres)[i]
    for k in range(outputs):
        intercept = model[inputs + k * (inputs + 1) + inputs] = call.reduced[k * (count + 1) + count]
        for row in range(rows):
            call.scores[k * call.column_stride + row] = intercept + total(call.lane_scores[k * rows + row])
    if call.log_link:
        model[call.model_width - 1] = call.reduced[count + 1]


@kernel
def take_scores(call: LinearCall, start: int, blocks: int) -> None:
    for k in range(max(call.classes, 1)):
        for block in range(blocks):
            call.signals[k * CHUNK + block] = load(
                call.scores + (k * call.column_stride + start + block * LANES)
            )
