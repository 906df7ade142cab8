"""The design matrix of one training, 16 rows to a vector, and the algebra that is done on it."""

import math

from fullrobin.common.learners.kernels.linear.layout import AT_ONCE, CHUNK, MOMENTS, LinearCall
from fullrobin.common.learners.kernels.runtime.call import LANES, Float64s, WideVectors
from fullrobin.common.learners.kernels.runtime.functions import ROUNDING
from fullrobin.common.learners.kernels.runtime.intrinsics import (
    add_totals,
    fma,
    if_equal,
    interrupted,
    kernel,
    load,
    numbers,
    store,
    total,
    wide,
)

DEPENDENT = 1e-11
"""An input is dropped if those before it leave a smaller share of it unexplained, penalty included."""


# Packing rows.


@kernel
def list_runs(call: LinearCall, task: int) -> None:
    """Take a task's own rows in hand. Spare lanes count 0 times."""
    draws, runs, counts = numbers(call.draws), call.runs, call.counts + task * call.pieces
    count, length, end = 0, 0, -1
    for piece in range(call.pieces):
        if counts[piece]:
            start = call.piece_starts[piece]
            if start != end:
                runs[2 * count] = start
                count += 1
            end = runs[2 * count - 1] = call.piece_starts[piece + 1]
            for row in range(0, end - start, LANES):
                times = wide(counts[piece])
                store(
                    draws + (length + row),
                    times * load(call.row_weights + (start + row)) if call.weighted_rows else times,
                )
            length += end - start
    store(draws + length, wide(0.0))
    call.run_count, call.blocks = count, (length + LANES - 1) // LANES
    drawn = wide(0.0)
    for block in range(call.blocks):
        drawn += call.draws[block]
    call.drawn[task] = total(drawn)


@kernel
def copy_runs(call: LinearCall, column: Float64s, packed: WideVectors) -> None:
    """A column's values in the rows in hand. Spare lanes are missing."""
    place = numbers(packed)
    for run in range(call.run_count):
        start, length = call.runs[2 * run], call.runs[2 * run + 1] - call.runs[2 * run]
        for row in range(0, length, LANES):
            store(place + row, load(column + (start + row)))
        place = place + length
    store(place, wide(math.nan))


@kernel
def pack_columns(call: LinearCall, count: int) -> None:
    """Fill the design with the first so many columns, centred, and measure them. A gap becomes the mean."""
    draws, blocks, whole = call.draws, call.blocks, wide(0.0)
    for block in range(blocks):
        whole += draws[block]
    # A row that counts for next to nothing may be huge, and as the pivot it would take the others' digits.
    least = 1e-6 * total(whole) / (blocks * LANES)
    for i in range(count):
        if interrupted(call, 8 * blocks + call.run_count):
            return
        column, pivot = call.design + i * call.design_stride, 0.0
        copy_runs(call, call.columns + i * call.column_stride, column)
        for row in range(blocks * LANES):
            if not math.isnan(numbers(column)[row]) and numbers(draws)[row] >= least:
                pivot = numbers(column)[row]
                break
        known = sums = squares = wide(0.0)
        for block in range(blocks):
            value = column[block]
            known += if_equal(value, value, draws[block], 0.0)
            sums = if_equal(value, value, fma(value - pivot, draws[block], sums), sums)
        weight = total(known)
        shift = total(sums) / weight if weight else 0.0
        for block in range(blocks):
            value = column[block]
            value = column[block] = if_equal(value, value, value - pivot - shift, 0.0)
            squares = fma(value * draws[block], value, squares)
        moments = call.moments + MOMENTS * i
        moments[0], moments[1], moments[2], call.variances[i] = pivot, shift, weight, total(squares)


@kernel
def pack_training(call: LinearCall, task: int) -> bool:
    """Pack the rows in hand, and give the task's model its centres. False if there is nothing to fit."""
    model, rows = call.models + task * call.model_width, call.drawn[task]
    call.penalty = call.alpha
    pack_columns(call, call.inputs + (call.classes == 0 and not call.log_link))
    for i in range(call.inputs):
        centre, variance = call.moments[MOMENTS * i] + call.moments[MOMENTS * i + 1], call.variances[i] / rows
        if not math.isfinite(variance):
            model[i] = math.nan
            return False
        model[i], call.variances[i] = (
            centre,
            variance if math.sqrt(variance) > ROUNDING * abs(centre) else 0.0,
        )
    return not call.stopped


# Products with the design, a chunk at a time.


@kernel
def weigh(call: LinearCall, weights: Float64s, first: int, blocks: int, scores: WideVectors) -> None:
    """Each row's intercept, plus its inputs times their coefficients."""
    inputs, stride = call.inputs, call.design_stride
    for block in range(0, blocks, AT_ONCE):
        a = b = c = d = wide(weights[inputs])
        for i in range(inputs):
            values, weight = call.design + (i * stride + first + block), weights[i]
            a, b = fma(values[0], weight, a), fma(values[1], weight, b)
            c, d = fma(values[2], weight, c), fma(values[3], weight, d)
        scores[block], scores[block + 1], scores[block + 2], scores[block + 3] = a, b, c, d


@kernel
def add_products(
    call: LinearCall, values: WideVectors, first: int, blocks: int, start: int, end: int, sums: Float64s
) -> None:
    """For each column in a range, and perhaps its neighbours, add the sum of its products with `values`."""
    stride = call.design_stride
    for i in range(start - start % AT_ONCE, end, AT_ONCE):
        a = b = c = d = wide(0.0)
        for block in range(blocks):
            column, value = call.design + (i * stride + first + block), values[block]
            a, b = fma(column[0], value, a), fma(column[stride], value, b)
            c, d = fma(column[2 * stride], value, c), fma(column[3 * stride], value, d)
        add_totals(sums + i, a, b, c, d)


@kernel
def add_gram(
    call: LinearCall, weights: WideVectors, first: int, blocks: int, columns: int, matrix: WideVectors
) -> None:
    """Add the weighted sums of products of each two columns."""
    for i in range(columns):
        if interrupted(call, blocks * (columns - i)):
            return
        column = call.design + (i * call.design_stride + first)
        for block in range(blocks):
            call.weighted[block] = column[block] * weights[block]
        add_products(call, call.weighted, first, blocks, i, columns, numbers(matrix + i * call.span))


@kernel
def clear(vectors: WideVectors, size: int) -> None:
    for k in range(size):
        vectors[k] = wide(0.0)


@kernel
def gram(call: LinearCall, columns: int) -> None:
    """Fill the first matrix from all the rows in hand."""
    clear(call.matrices, columns * call.span)
    for first in range(0, call.blocks, CHUNK):
        add_gram(call, call.draws + first, first, min(CHUNK, call.blocks - first), columns, call.matrices)


# Solving.


@kernel
def dot(a: WideVectors, b: WideVectors, size: int) -> float:
    sums = wide(0.0)
    for k in range(size):
        sums = fma(a[k], b[k], sums)
    return total(sums)


@kernel
def add_multiple(sums: WideVectors, factor: float, vectors: WideVectors, size: int) -> None:
    for k in range(size):
        sums[k] = fma(factor, vectors[k], sums[k])


@kernel
def factorise(call: LinearCall, which: int, size: int) -> None:
    """Add the penalty to a matrix, and eliminate. With L⁻¹, no step of a solution waits for another."""
    span, first = call.span, which * (call.inputs + 1)
    matrix, inverse, pivots = (
        call.matrices + first * span,
        call.inverses + first * span,
        call.inverse_pivots + first,
    )
    for i in range(size):
        if interrupted(call, i * span):
            return
        row, own, skipped = matrix + i * span, inverse + i * span, i // LANES
        whole = numbers(row)[i]
        clear(own, span)
        for j in range(i):
            factor = -numbers(matrix + j * span)[i] * pivots[j]
            add_multiple(row + skipped, factor, matrix + (j * span + skipped), span - skipped)
            add_multiple(own, factor, inverse + j * span, j // LANES + 1)
        numbers(own)[i] = 1.0
        is_input = i < call.inputs
        pivot = numbers(row)[i] + (call.penalty * call.variances[i] if is_input else 0.0)
        counts = pivot > DEPENDENT * whole and (not is_input or call.variances[i] > 0)
        pivots[i] = 1 / pivot if counts else 0.0


@kernel
def solve(call: LinearCall, which: int, size: int, given: WideVectors, solution: WideVectors) -> None:
    """With a matrix that is factorised."""
    span, first = call.span, which * (call.inputs + 1)
    clear(solution, span)
    for i in range(size):
        row, length = call.inverses + (first + i) * span, i // LANES + 1
        add_multiple(solution, dot(row, given, length) * call.inverse_pivots[first + i], row, length)
