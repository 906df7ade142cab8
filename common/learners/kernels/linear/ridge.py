"""Ridge regression: 16 trainings at once from their pieces' sums of products, or one from its rows.

A piece's sums are centred on its own means, so no other row touches their bits. In a training with the
means m, a row's imputed and centred input is z + k (c - m). There c is the piece's mean, k is 1 if the cell
is known, and z is its distance from c or else 0. So the sums of products of z and k give any training's.
"""

import math

from fullrobin.common.learners.kernels.linear.design import (
    DEPENDENT,
    clear,
    copy_runs,
    factorise,
    gram,
    pack_columns,
    solve,
)
from fullrobin.common.learners.kernels.linear.layout import MOMENTS, LinearCall
from fullrobin.common.learners.kernels.runtime.call import LANES, Float64s, UInt16s, WideVectors
from fullrobin.common.learners.kernels.runtime.functions import ROUNDING
from fullrobin.common.learners.kernels.runtime.intrinsics import (
    WideVector,
    fma,
    if_equal,
    if_less,
    interrupted,
    kernel,
    numbers,
    total,
    wide,
)


@kernel
def fit_ridge(call: LinearCall, weights: Float64s) -> None:
    """From its rows, which must be packed."""
    inputs = call.inputs
    gram(call, inputs + 1)
    for i in range(inputs):
        numbers(call.gradient)[i] = numbers(call.matrices + i * call.span)[inputs]
    factorise(call, 0, inputs)
    solve(call, 0, inputs, call.gradient, call.weights)
    for i in range(inputs):
        weights[i] = numbers(call.weights)[i]
    weights[inputs] = call.moments[MOMENTS * inputs] + call.moments[MOMENTS * inputs + 1]


@kernel
def triangle(row: int) -> int:
    """Where a row of a lower triangle starts."""
    return row * (row + 1) >> 1


@kernel
def summarise(call: LinearCall, piece: int) -> None:
    """Fill its row of `call.summaries`, from rows weighted by `call.row_weights`."""
    columns, summary = call.inputs + 1 + call.gaps, call.summaries + piece * call.summary_width
    call.runs[0], call.runs[1], call.run_count = call.piece_starts[piece], call.piece_starts[piece + 1], 1
    call.blocks = (call.runs[1] - call.runs[0] + LANES - 1) // LANES
    copy_runs(call, call.row_weights, call.draws)
    for block in range(call.blocks):
        weight = call.draws[block]
        call.draws[block] = if_equal(weight, weight, weight, 0.0)
    pack_columns(call, columns)
    gram(call, columns)
    # An overflow shows on the diagonal alone. Elsewhere it would reach trainings that multiply it by 0.
    for k in range(MOMENTS * (call.inputs + 1)):
        summary[k] = call.moments[k] if math.isfinite(call.moments[k]) else 0.0
    products = summary + MOMENTS * (call.inputs + 1)
    for i in range(columns):
        for j in range(i + 1):
            product = numbers(call.matrices + j * call.span)[i]
            products[triangle(i) + j] = product if i == j or math.isfinite(product) else 0.0


@kernel
def find_means(call: LinearCall) -> None:
    """Fill `call.lane_moments`. A training's pivot is that of the first piece where it finds a value."""
    columns, means = call.inputs + 1, call.lane_moments
    clear(means, MOMENTS * columns)
    for piece in range(call.pieces):
        times = call.lane_counts[piece]
        if total(times):
            summary = call.summaries + piece * call.summary_width
            for i in range(columns):
                own, moments = summary + MOMENTS * i, means + MOMENTS * i
                rows, known = times * own[2], moments[2]
                pivot = moments[0] = if_equal(known, 0.0, own[0], moments[0])
                moments[1] = fma(own[0] - pivot + own[1], rows, moments[1])
                moments[2] = known + rows
    for i in range(columns):
        moments = means + MOMENTS * i
        moments[0] = if_equal(moments[2], 0.0, 0.0, moments[0])
        moments[1] = if_equal(moments[2], 0.0, 0.0, moments[1] / moments[2])


@kernel
def find_offsets(call: LinearCall, summary: Float64s) -> int:
    """Fill `call.lane_offsets`, and return how many of `call.gappy` matter in this piece: all or none.

    The offsets are the means over the piece of each training's centred columns, and then c - m for `gappy`.
    """
    columns, offsets, means = call.inputs + 1, call.lane_offsets, call.lane_moments
    for i in range(columns):
        offsets[i] = (
            summary[MOMENTS * i] - means[MOMENTS * i] + (summary[MOMENTS * i + 1] - means[MOMENTS * i + 1])
        )
    rows, gaps = summary[MOMENTS * columns - 1], 0
    for gap in range(call.gaps):
        i = call.gappy[gap]
        offsets[columns + gap], known = offsets[i], summary[MOMENTS * i + 2]
        if known < rows:
            offsets[i] *= known / rows
            gaps = call.gaps
    return gaps


@kernel
def add_piece(call: LinearCall, summary: Float64s, times: WideVector) -> None:
    """To `call.lane_products`."""
    columns, sums, offsets = call.inputs + 1, call.lane_products, call.lane_offsets
    gaps, products = find_offsets(call, summary), summary + MOMENTS * columns
    rows, place = times * summary[MOMENTS * columns - 1], 0
    for i in range(columns):
        pull = rows * offsets[i]
        for j in range(i):
            sums[place] = fma(pull, offsets[j], fma(times, products[place], sums[place]))
            place += 1
        sums[place] = fma(
            pull, offsets[i], if_equal(times, 0.0, sums[place], fma(times, products[place], sums[place]))
        )
        place += 1
    for gap in range(gaps):
        i, row, pull = call.gappy[gap], products + triangle(columns + gap), times * offsets[columns + gap]
        own = sums + triangle(i)
        for j in range(i + 1):
            own[j] = fma(pull, row[j], own[j])
        for j in range(i, columns):
            sums[triangle(j) + i] = fma(pull, row[j], sums[triangle(j) + i])
        for other in range(gap + 1):
            j = call.gappy[other]
            own[j] = fma(pull * row[columns + other], offsets[columns + other], own[j])


@kernel
def solve_lanes(call: LinearCall) -> None:
    """Fill `call.lane_solution` with what turns centred columns into a residual: -coefficients, and 1."""
    inputs, sums, pivots, solution = (
        call.inputs,
        call.lane_products,
        call.lane_inverse_pivots,
        call.lane_solution,
    )
    share = 1.0 / call.lane_moments[MOMENTS * inputs + 2]
    # L D Lᵀ in place. The target's row comes last, so the forward substitution is done along the way.
    for i in range(inputs + 1):
        row = sums + triangle(i)
        for j in range(i):
            earlier, left = sums + triangle(j), row[j]
            for k in range(j):
                left = fma(-row[k], earlier[k], left)
            row[j] = left
        variance, moments = row[i] * share, call.lane_moments + MOMENTS * i
        pivot, noise = fma(variance, call.alpha, row[i]), (moments[0] + moments[1]) * ROUNDING
        moments[0] = if_less(variance, math.inf, moments[0], math.nan)
        for j in range(i):
            factor = row[j] * pivots[j]
            pivot, row[j] = fma(-factor, row[j], pivot), factor
        pivots[i] = if_less(
            noise * noise, variance, if_less(row[i] * DEPENDENT, pivot, 1.0 / pivot, 0.0), 0.0
        )
    clear(solution, inputs)
    solution[inputs] = wide(1.0)
    for i in range(inputs, 0, -1):
        row, known = sums + triangle(i), -solution[i]
        for j in range(i):
            solution[j] = fma(row[j], known, solution[j])


@kernel
def squared_error(call: LinearCall, summary: Float64s) -> WideVector:
    """Each training's, on a piece."""
    columns, solution, offsets = call.inputs + 1, call.lane_solution, call.lane_offsets
    gaps, products = find_offsets(call, summary), summary + MOMENTS * columns
    bias = squares = wide(0.0)
    for i in range(columns):
        bias = fma(solution[i], offsets[i], bias)
    for gap in range(gaps):
        solution[columns + gap] = solution[call.gappy[gap]] * offsets[columns + gap]
    for i in range(columns + gaps):
        row = products + triangle(i)
        half = solution[i] * (0.5 * row[i])
        for j in range(i):
            half = fma(solution[j], row[j], half)
        squares = if_equal(solution[i], 0.0, squares, fma(half, solution[i], squares))
    # Rounding can take an exact fit below zero.
    return fma(bias * summary[MOMENTS * columns - 1], bias, if_less(squares, 0.0, 0.0, squares + squares))


@kernel
def spread(counts: UInt16s, width: int, lanes: int, vectors: WideVectors) -> None:
    """Put a row of counts in each lane."""
    clear(vectors, width)
    for lane in range(lanes):
        for k in range(width):
            numbers(vectors + k)[lane] = counts[lane * width + k]


@kernel
def score_lanes(call: LinearCall, first: int, lanes: int) -> None:
    groups, losses, drawn = call.groups, call.lane_losses, call.lane_group_counts
    spread(call.group_counts + first * groups, groups, lanes, drawn)
    clear(losses, groups + 1)
    for piece in range(call.pieces):
        loss = squared_error(call, call.scored_summaries + piece * call.summary_width)
        times, group = call.lane_counts[piece], call.piece_group[piece]
        losses[group] += if_equal(drawn[group], 0.0, loss, 0.0)
        losses[groups] += if_equal(times, 0.0, 0.0, times * loss)
    for lane in range(lanes):
        found = call.losses + (first + lane) * groups
        for group in range(groups):
            found[group] = numbers(losses + group)[lane]
        call.train_losses[first + lane] = numbers(losses + groups)[lane]


@kernel
def fit_lanes(call: LinearCall, first: int, lanes: int) -> None:
    """Fit so many tasks from the summaries."""
    inputs, pieces = call.inputs, call.pieces
    spread(call.counts + first * pieces, pieces, lanes, call.lane_counts)
    find_means(call)
    clear(call.lane_products, triangle(inputs + 1))
    for piece in range(pieces):
        if total(call.lane_counts[piece]) and not interrupted(call, 4 * call.summary_width):
            add_piece(call, call.summaries + piece * call.summary_width, call.lane_counts[piece])
    solve_lanes(call)
    for lane in range(lanes):
        model, moments = call.models + (first + lane) * call.model_width, numbers(call.lane_moments) + lane
        for i in range(inputs):
            model[i] = moments[0] + moments[LANES]
            model[inputs + i] = -numbers(call.lane_solution + i)[lane]
            moments = moments + MOMENTS * LANES
        model[2 * inputs], call.drawn[first + lane] = moments[0] + moments[LANES], moments[2 * LANES]
