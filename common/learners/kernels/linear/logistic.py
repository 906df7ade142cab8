"""Logistic regression, by L-BFGS from the inverse of each class's own block of the Hessian.

The blocks are computed afresh now and then. Moving all classes' weights alike changes no probability, and the
penalty is least where they sum to 0. So they are kept that way, and the last class follows from the others.
Two classes have opposite weights, each half of binary logistic regression's, and one block is their Hessian.
"""

from fullrobin.common.learners.kernels.linear.design import (
    add_gram,
    add_multiple,
    add_products,
    clear,
    copy_runs,
    dot,
    factorise,
    gram,
    solve,
    weigh_outputs,
)
from fullrobin.common.learners.kernels.linear.layout import CHUNK, MEMORY, MOST_PASSES, LinearCall
from fullrobin.common.learners.kernels.runtime.call import LANES, Float64s, WideVectors
from fullrobin.common.learners.kernels.runtime.functions import exp, log
from fullrobin.common.learners.kernels.runtime.intrinsics import (
    fma,
    if_equal,
    if_less,
    interrupted,
    kernel,
    load,
    numbers,
    total,
    wide,
)

ABSENT = -1000.0
"""The intercept of a class that no row has. Some other class always scores 0 or more, so it gets nothing."""
TOLERANCE = 1e-7
"""It stops once the next step promises less than this, times any `alpha` below 1."""
LEAST_TOLERANCE = 1e-13
SUFFICIENT = 1e-4
"""A step must gain this share of what its slope promised."""
LEAST_CURVATURE = 1e-12
"""Keeps a block invertible when every row's class is certain."""


@kernel
def softmax(call: LinearCall, classes: int, blocks: int) -> None:
    """Turn `call.signals` from scores into probabilities."""
    end = classes * CHUNK
    for block in range(blocks):
        signals = call.signals + block
        if classes == 2:
            lead = signals[CHUNK] - signals[0]
            odds = exp(-abs(lead))
            likelier = 1.0 / (1.0 + odds)
            other = odds * likelier
            signals[0], signals[CHUNK] = (
                if_less(lead, 0.0, likelier, other),
                if_less(lead, 0.0, other, likelier),
            )
            continue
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
def complete(rows: WideVectors, width: int, classes: int, size: int) -> None:
    """Make the last class's row minus the sum of the others."""
    for place in range(size):
        rest = wide(0.0)
        for k in range(classes - 1):
            rest -= rows[k * width + place]
        rows[(classes - 1) * width + place] = rest


@kernel
def coupling(call: LinearCall) -> float:
    """What a class's curvature counts for in its matrix.

    What one class gains the others lose, which a block does not see. Those that share one are averaged.
    """
    return call.matrix_count / (call.present_count - 1)


@kernel
def add_hessian(call: LinearCall, first: int, blocks: int) -> None:
    """From a chunk's probabilities."""
    columns, classes = call.inputs + 1, call.present_count
    sharing = classes // call.matrix_count
    factor = coupling(call)
    for which in range(call.matrix_count):
        for block in range(blocks):
            curvature = wide(LEAST_CURVATURE)
            for k in range(which, which + sharing):
                probability = call.signals[k * CHUNK + block]
                curvature = fma(probability, 1.0 - probability, curvature)
            call.curvatures[block] = curvature * call.draws[first + block] * factor
        add_gram(call, call.curvatures, first, blocks, columns, call.matrices + which * columns * call.span)


@kernel
def objective(call: LinearCall, weights: WideVectors, gradient: WideVectors, refresh: bool) -> float:
    """The cross-entropy plus the penalty. Fills `gradient` and, to `refresh`, the Hessian's blocks."""
    inputs, span, classes, signals = call.inputs, call.span, call.present_count, call.signals
    losses, penalties = wide(0.0), wide(0.0)
    clear(gradient, classes * span)
    clear(call.matrices, refresh * call.matrix_count * (inputs + 1) * span)
    for first in range(0, call.blocks, CHUNK):
        blocks = min(CHUNK, call.blocks - first)
        if interrupted(call, blocks * classes * (2 * inputs + 50)):
            break
        weigh_outputs(call, numbers(weights), span * LANES, classes - 1, first, blocks)
        complete(signals, CHUNK, classes, blocks)
        softmax(call, classes, blocks)
        if refresh:
            add_hessian(call, first, blocks)
        for block in range(blocks):
            truth, label, draws = wide(1.0), call.labels[first + block], call.draws[first + block]
            for k in range(classes):
                probability, own = signals[k * CHUNK + block], call.present[k]
                truth = if_equal(label, own, probability, truth)
                signals[k * CHUNK + block] = if_equal(label, own, probability - 1.0, probability) * draws
            losses = fma(log(truth), draws, losses)
        add_products(call, signals, classes - 1, first, blocks, 0, inputs + 1, gradient)
    complete(gradient, span, classes, span)
    for k in range(classes):
        for place in range(span):
            weight = weights[k * span + place]
            pull = load(call.variances + place * LANES) * call.penalty * weight
            penalties = fma(pull, weight, penalties)
            gradient[k * span + place] += pull
    for which in range(refresh * call.matrix_count):
        factorise(call, which, inputs + 1)
    return 0.5 * total(penalties) - total(losses)


@kernel
def precondition(call: LinearCall, given: WideVectors, result: WideVectors) -> None:
    """Multiply by the blocks' inverses, and make the classes sum to 0 again."""
    span, classes = call.span, call.present_count
    for k in range(classes):
        solve(call, min(k, call.matrix_count - 1), call.inputs + 1, given + k * span, result + k * span)
    for place in range(span):
        sums = wide(0.0)
        for k in range(classes):
            sums += result[k * span + place]
        for k in range(classes):
            result[k * span + place] -= sums * (1 / classes)


@kernel
def choose_direction(call: LinearCall, remembered: int) -> None:
    """Fill `call.direction`, uphill, by the two-loop recursion."""
    size, oldest, rest = call.present_count * call.span, max(remembered - MEMORY, 0), call.scratch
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
    size, slot = call.present_count * call.span, remembered % MEMORY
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
    size, tolerance = call.present_count * call.span, max(TOLERANCE * min(call.alpha, 1.0), LEAST_TOLERANCE)
    # The blocks cost several passes, and change less and less, so they are refreshed ever more rarely.
    interval = 2 + call.inputs * call.matrix_count // (8 * (call.present_count - 1))
    height, passes, steps, remembered, due = (
        objective(call, call.weights, call.gradient, False),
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
def start_weights(call: LinearCall, rows: float) -> None:
    """Find the classes that are present, and start from their shares, which are left in `call.scratch`."""
    width, classes, logs = call.span * LANES, 0, 0.0
    intercepts, shares = numbers(call.weights) + call.inputs, numbers(call.scratch)
    clear(call.weights, call.classes * call.span)
    for k in range(call.classes):
        own = wide(0.0)
        for block in range(call.blocks):
            own += if_equal(call.labels[block], k, call.draws[block], 0.0)
        if total(own):
            call.present[classes], shares[classes] = k, total(own) / rows
            intercepts[classes * width] = total(log(wide(shares[classes]))) / LANES
            classes, logs = classes + 1, logs + intercepts[classes * width]
    for k in range(classes):
        intercepts[k * width] -= logs / classes
    call.present_count, call.matrix_count = classes, min(classes, call.most_matrices) if classes > 2 else 1
    call.penalty *= 2 if classes == 2 else 1


@kernel
def start_hessian(call: LinearCall) -> None:
    """All rows start with the same probabilities, so the blocks are multiples of one matrix."""
    columns, classes, shares = call.inputs + 1, call.present_count, numbers(call.scratch)
    sharing, size = classes // call.matrix_count, columns * call.span
    gram(call, columns)
    for which in range(call.matrix_count - 1, -1, -1):
        curvature = 0.0
        for k in range(which, which + sharing):
            curvature += shares[k] * (1 - shares[k]) * coupling(call)
        for place in range(size):
            call.matrices[which * size + place] = call.matrices[place] * curvature
        factorise(call, which, columns)


@kernel
def fit_logistic(call: LinearCall, task: int, weights: Float64s) -> None:
    """From its rows, which must be packed."""
    copy_runs(call, call.y, call.labels)
    start_weights(call, call.drawn[task])
    if call.present_count > 1:
        start_hessian(call)
        call.passes[task] = minimise(call)
    columns = call.inputs + 1
    for k in range(call.classes):
        weights[k * columns + call.inputs] = ABSENT
    for k in range(call.present_count):
        for i in range(columns):
            weights[call.present[k] * columns + i] = numbers(call.weights + k * call.span)[i]
