"""The design matrix of one training, 16 rows to a vector, and the algebra that is done on it."""

import math

from fullrobin.common.learners.kernels.linear.layout import AT_ONCE, CHUNK, MOMENTS, LinearCall
from fullrobin.common.learners.kernels.runtime.call import LANES, Float64s, WideVectors
from fullrobin.common.learners.kernels.runtime.functions import ROUNDING
from fullrobin.common.learners.kernels.runtime.intrinsics import (
    add_totals,
    fma,
    if_equal,
    inlined,
    interrupted,
    kernel,
    load,
    numbers,
    store,
    total,
    wide,
)
from fullrobin.common.learners.kernels.runtime.tiles import tile

DEPENDENT = 1e-11
"""An input is dropped if those before it leave a smaller share of it unexplained, penalty included."""

four_by_two, two_by_four, three_by_four = tile(AT_ONCE, 2), tile(2, AT_ONCE), tile(3, AT_ONCE)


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
def weigh_outputs(
    call: LinearCall, weights: Float64s, width: int, outputs: int, first: int, blocks: int
) -> None:
    """As `weigh`, into `call.signals`, with a row of `width` weights for each output."""
    for block in range(0, blocks, AT_ONCE):
        values = call.design + (first + block), 1, call.design_stride
        for k in range(0, outputs - 1, 2):
            own = weights + k * width
            scores = call.signals + (k * CHUNK + block), 1, CHUNK
            four_by_two(scores, (own + call.inputs, 0, width), values, (own, 1, width), call.inputs)
        if outputs % 2:
            k = outputs - 1
            weigh(call, weights + k * width, first + block, AT_ONCE, call.signals + (k * CHUNK + block))


@kernel
def add_products(
    call: LinearCall,
    values: WideVectors,
    count: int,
    first: int,
    blocks: int,
    start: int,
    end: int,
    sums: WideVectors,
) -> None:
    """For each column in a range, and perhaps its neighbours, add the sums of its products with `values`.

    Those are `count` chunks, and each has a row of `sums`. Several share each read of a column.
    """
    stride, built, zero = call.design_stride, call.tile, (call.zero, 0, 0)
    for i in range(start - start % AT_ONCE, end, AT_ONCE):
        columns, k = call.design + (i * stride + first), 0
        if count == 1:
            a = b = c = d = wide(0.0)
            for block in range(blocks):
                column, value = columns + block, values[block]
                a, b = fma(column[0], value, a), fma(column[stride], value, b)
                c, d = fma(column[2 * stride], value, c), fma(column[3 * stride], value, d)
            add_totals(numbers(sums) + i, a, b, c, d)
            continue
        while k < count:
            rows, some = 2 if count - k == 2 or count - k == 4 else 3, (values + k * CHUNK, CHUNK, 1)
            if rows == 3:
                three_by_four((built, AT_ONCE, 1), zero, some, (columns, 1, stride), blocks)
            else:
                two_by_four((built, AT_ONCE, 1), zero, some, (columns, 1, stride), blocks)
            for row in range(rows):
                own = built + row * AT_ONCE
                add_totals(numbers(sums + (k + row) * call.span) + i, own[0], own[1], own[2], own[3])
            k += rows


@kernel
def add_gram(
    call: LinearCall, weights: WideVectors, first: int, blocks: int, columns: int, matrix: WideVectors
) -> None:
    """Add the weighted sums of products of each two columns."""
    for i in range(0, columns, AT_ONCE):
        count = min(AT_ONCE, columns - i)
        if interrupted(call, count * blocks * (columns - i)):
            return
        for k in range(count):
            column = call.design + ((i + k) * call.design_stride + first)
            for block in range(blocks):
                call.weighted[k * CHUNK + block] = column[block] * weights[block]
        add_products(call, call.weighted, count, first, blocks, i, columns, matrix + i * call.span)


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


@inlined
def add_rows(
    sums: WideVectors,
    factors: Float64s,
    rows: WideVectors,
    span: int,
    count: int,
    start: int,
    end: int,
    lower: bool,
) -> None:
    """Add multiples of so many rows to a stretch of `sums`. A `lower` triangle's end at its diagonal."""
    for top in range(0, count, LANES):  # A strip at a time, so that a large matrix is read in order.
        for place in range(start, min(end, top // LANES + 1) if lower else end):
            found = sums[place]
            for j in range(top, min(top + LANES, count)):
                found = fma(factors[j], rows[j * span + place], found)
            sums[place] = found


@kernel
def factorise(call: LinearCall, which: int, size: int) -> None:
    """Add the penalty to a matrix, and eliminate. With L⁻¹, no step of a solution waits for another."""
    span, first, factors = call.span, which * (call.inputs + 1), call.factors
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
        for j in range(i):
            factors[j] = -numbers(matrix + j * span)[i] * pivots[j]
        clear(own, span)
        add_rows(row, factors, matrix, span, i, skipped, span, False)
        add_rows(own, factors, inverse, span, i, 0, skipped + 1, True)
        numbers(own)[i] = 1.0
        is_input = i < call.inputs
        pivot = numbers(row)[i] + (call.penalty * call.variances[i] if is_input else 0.0)
        counts = pivot > DEPENDENT * whole and (not is_input or call.variances[i] > 0)
        pivots[i] = 1 / pivot if counts else 0.0


@kernel
def solve(call: LinearCall, which: int, size: int, given: WideVectors, solution: WideVectors) -> None:
    """With a matrix that is factorised."""
    span, first = call.span, which * (call.inputs + 1)
    inverse = call.inverses + first * span
    for i in range(size):
        call.factors[i] = dot(inverse + i * span, given, i // LANES + 1) * call.inverse_pivots[first + i]
    clear(solution, span)
    add_rows(solution, call.factors, inverse, span, size, 0, span, True)
