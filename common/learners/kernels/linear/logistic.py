"""Logistic regression, by L-BFGS from the inverse of each class's own block of the Hessian.

The blocks are computed afresh now and then. For two classes, one block is the whole Hessian.
"""

from fullrobin.common.learners.kernels.linear.design import (
    add_gram,
    add_multiple,
    add_products,
    clear,
    copy_runs,
    dot,
    factorise,
    solve,
    weigh,
)
from fullrobin.common.learners.kernels.linear.layout import CHUNK, MEMORY, MOST_PASSES, LinearCall
from fullrobin.common.learners.kernels.runtime.call import LANES, WideVectors
from fullrobin.common.learners.kernels.runtime.functions import exp, log
from fullrobin.common.learners.kernels.runtime.intrinsics import (
    fma,
    if_equal,
    if_less,
    interrupted,
    kernel,
    numbers,
    total,
    wide,
)

ABSENT = -1000.0
"""The intercept of a class that no row has. Some other class always scores 0 or more, so it gets nothing."""
TOLERANCE = 1e-8
"""It stops once the next step promises less than this, times any `alpha` below 1."""
LEAST_TOLERANCE = 1e-13
SUFFICIENT = 1e-4
"""A step must gain this share of what its slope promised."""
LEAST_CURVATURE = 1e-12
"""Keeps a block invertible when every row's class is certain."""


@kernel
def softmax(call: LinearCall, blocks: int) -> None:
    """Turn `call.signals` from scores into probabilities."""
    end = call.classes * CHUNK
    for block in range(blocks):
        signals = call.signals + block
        highest, whole = signals[0], wide(0.0)
        for k in range(CHUNK, end, CHUNK):
            highest = if_less(highest, signals[k], signals[k], highest)
        for k in range(0, end, CHUNK):
            signals[k] = exp(signals[k] - highest)
            whole += signals[k]
        share = 1.0 / whole
        for k in range(0, end, CHUNK):
            signals[k] *= share


@kernel
def matrix_count(call: LinearCall) -> int:
    return call.free_count if call.class_matrices else 1


@kernel
def add_hessian(call: LinearCall, first: int, blocks: int) -> None:
    """From a chunk's probabilities. Classes that share a matrix give it the mean of their curvatures."""
    columns, sharing = call.inputs + 1, call.free_count // matrix_count(call)
    for which in range(matrix_count(call)):
        for block in range(blocks):
            curvature = wide(LEAST_CURVATURE)
            for place in range(which, which + sharing):
                probability = call.signals[call.free[place] * CHUNK + block]
                curvature = fma(probability, 1.0 - probability, curvature)
            call.curvatures[block] = curvature * call.draws[first + block] * (1 / sharing)
        add_gram(call, call.curvatures, first, blocks, columns, call.matrices + which * columns * call.span)


@kernel
def objective(call: LinearCall, weights: WideVectors, gradient: WideVectors, refresh: bool) -> float:
    """The cross-entropy plus the penalty. Fills `gradient` and, to `refresh`, the Hessian's blocks."""
    inputs, span, losses, penalty = call.inputs, call.span, wide(0.0), 0.0
    clear(gradient, call.classes * span)
    clear(call.matrices, refresh * matrix_count(call) * (inputs + 1) * span)
    for first in range(0, call.blocks, CHUNK):
        blocks, labels, draws = min(CHUNK, call.blocks - first), call.labels + first, call.draws + first
        if interrupted(call, blocks * call.classes * (2 * inputs + 50)):
            break
        for k in range(call.classes):
            for block in range(blocks):
                call.signals[k * CHUNK + block] = wide(numbers(weights + k * span)[inputs])
        for place in range(call.free_count):
            k = call.free[place]
            weigh(call, numbers(weights + k * span), first, blocks, call.signals + k * CHUNK)
        softmax(call, blocks)
        if refresh:
            add_hessian(call, first, blocks)
        for block in range(blocks):
            truth, label = wide(1.0), labels[block]
            for k in range(call.classes):
                signal = call.signals + (k * CHUNK + block)
                truth = if_equal(label, k, signal[0], truth)
                signal[0] = if_equal(label, k, signal[0] - 1.0, signal[0]) * draws[block]
            losses = fma(log(truth), draws[block], losses)
        for place in range(call.free_count):
            k = call.free[place]
            add_products(
                call, call.signals + k * CHUNK, first, blocks, 0, inputs + 1, numbers(gradient + k * span)
            )
    for place in range(call.free_count):
        own, slopes = numbers(weights + call.free[place] * span), numbers(gradient + call.free[place] * span)
        for i in range(inputs):
            pull = call.alpha * call.variances[i] * own[i]
            penalty, slopes[i] = penalty + pull * own[i], slopes[i] + pull
    for which in range(refresh * matrix_count(call)):
        factorise(call, which, inputs + 1)
    return 0.5 * penalty - total(losses)


@kernel
def precondition(call: LinearCall, given: WideVectors, result: WideVectors) -> None:
    """Multiply by the blocks' inverses."""
    span, free, count = call.span, call.free, call.free_count
    clear(result, call.classes * span)
    for place in range(count):
        start = free[place] * span
        solve(call, place * call.class_matrices, call.inputs + 1, given + start, result + start)
    # Moving all classes alike changes no probability, and the penalty is least where they sum to 0.
    for k in range(span if count > 1 else 0):
        sums = wide(0.0)
        for place in range(count):
            sums += result[free[place] * span + k]
        for place in range(count):
            result[free[place] * span + k] -= sums * (1 / count)


@kernel
def choose_direction(call: LinearCall, remembered: int) -> None:
    """Fill `call.direction`, uphill, by the two-loop recursion."""
    size, oldest, rest = call.classes * call.span, max(remembered - MEMORY, 0), call.scratch
    steps, turns, shares, curvatures = (
        call.past_steps,
        call.past_turns,
        call.past_shares,
        call.past_curvatures,
    )
    for k in range(size):
        rest[k] = call.gradient[k]
    for age in range(remembered - 1, oldest - 1, -1):
        slot = age % MEMORY
        shares[slot] = dot(steps + slot * size, rest, size) / curvatures[slot]
        add_multiple(rest, -shares[slot], turns + slot * size, size)
    precondition(call, rest, call.direction)
    for age in range(oldest, remembered):
        slot = age % MEMORY
        share = shares[slot] - dot(turns + slot * size, call.direction, size) / curvatures[slot]
        add_multiple(call.direction, share, steps + slot * size, size)


@kernel
def advance(call: LinearCall, remembered: int) -> int:
    """Move to the trial weights, and return how many steps are remembered then."""
    size, slot = call.classes * call.span, remembered % MEMORY
    call.weights, call.trial_weights = call.trial_weights, call.weights
    call.gradient, call.trial_gradient = call.trial_gradient, call.gradient
    step, turn = call.past_steps + slot * size, call.past_turns + slot * size
    for k in range(size):
        step[k], turn[k] = call.weights[k] - call.trial_weights[k], call.gradient[k] - call.trial_gradient[k]
    call.past_curvatures[slot] = dot(step, turn, size)
    return remembered + 1 if call.past_curvatures[slot] > 0 else 0


@kernel
def minimise(call: LinearCall) -> int:
    """Improve `call.weights`, and return how many passes over the rows that took."""
    size, tolerance = call.classes * call.span, max(TOLERANCE * min(call.alpha, 1.0), LEAST_TOLERANCE)
    # The blocks cost several passes, and change less and less, so they are refreshed ever more rarely.
    interval = 2 + call.inputs * matrix_count(call) // (8 * call.free_count)
    height, passes, steps, remembered, due = (
        objective(call, call.weights, call.gradient, True),
        1,
        0,
        0,
        interval,
    )
    while passes < MOST_PASSES and not call.stopped:
        choose_direction(call, remembered)
        slope, length = dot(call.gradient, call.direction, size), 1.0
        if not slope > tolerance:
            add_multiple(call.weights, -1.0, call.direction, size)
            break
        steps += 1
        refresh = steps == due
        while passes < MOST_PASSES and not call.stopped:
            for k in range(size):
                call.trial_weights[k] = fma(-length, call.direction[k], call.weights[k])
            lower, passes = objective(call, call.trial_weights, call.trial_gradient, refresh), passes + 1
            gain, promised = height - lower, length * slope
            # The objective is convex, so a slope that is still downhill proves a gain that rounding may hide.
            if gain > SUFFICIENT * promised or dot(call.trial_gradient, call.direction, size) >= 0:
                height, remembered = lower, advance(call, remembered)
                break
            shrink = 0.5 * promised / (promised - gain)
            length *= shrink if shrink > 0.1 else 0.1
        if refresh:
            due, remembered = 2 * due + interval, 0
    return passes


@kernel
def start_weights(call: LinearCall) -> None:
    """Choose the free classes, and start from their shares. Of only one or two, the first is held at 0."""
    span, count, logs = call.span, 0, 0.0
    intercepts = numbers(call.weights) + call.inputs
    clear(call.weights, call.classes * span)
    for k in range(call.classes):
        rows = wide(0.0)
        for block in range(call.blocks):
            rows += if_equal(call.labels[block], k, call.draws[block], 0.0)
        intercepts[k * span * LANES] = ABSENT
        if total(rows):
            intercepts[k * span * LANES] = total(log(wide(total(rows)))) / LANES
            call.free[count], count, logs = k, count + 1, logs + intercepts[k * span * LANES]
    level = logs / count if count > 2 else intercepts[call.free[0] * span * LANES]
    for place in range(count):
        intercepts[call.free[place] * span * LANES] -= level
    if count <= 2:
        call.free[0], count = call.free[1], count - 1
    call.free_count = count


@kernel
def fit_logistic(call: LinearCall, task: int) -> None:
    """From its rows, which must be packed."""
    copy_runs(call, call.y, call.labels)
    start_weights(call)
    if call.free_count:
        call.passes[task] = minimise(call)
    columns = call.inputs + 1
    weights = call.models + (task * call.model_width + call.inputs)
    for k in range(call.classes):
        for i in range(columns):
            weights[k * columns + i] = numbers(call.weights + k * call.span)[i]
