"""Poisson regression with a log link, by Newton's method. It minimises half the deviance plus the penalty."""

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
from fullrobin.common.learners.kernels.linear.layout import CHUNK, MOST_PASSES, WIDEST_LOG, LinearCall
from fullrobin.common.learners.kernels.runtime.call import LANES, Float64s, WideVectors
from fullrobin.common.learners.kernels.runtime.functions import deviance, exp, log
from fullrobin.common.learners.kernels.runtime.intrinsics import (
    WideVector,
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
from fullrobin.common.metrics.losses import LEAST_MEAN

TOLERANCE = 1e-11
"""It stops once the next step promises less than this share of the sum of the counts."""
MOST_STEPS = 200
MOST_HALVINGS = 40


@kernel
def mean_count(logarithm: WideVector) -> WideVector:
    logarithm = if_less(logarithm, WIDEST_LOG, logarithm, WIDEST_LOG)
    return exp(if_less(logarithm, -WIDEST_LOG, -WIDEST_LOG, logarithm))


@kernel
def objective(call: LinearCall, weights: WideVectors) -> float:
    """Also fills `call.gradient`, and the first matrix with the Hessian of the deviance."""
    columns, span, signals, losses = call.inputs + 1, call.span, call.signals, wide(0.0)
    clear(call.gradient, span)
    clear(call.matrices, columns * span)
    for first in range(0, call.blocks, CHUNK):
        blocks = min(CHUNK, call.blocks - first)
        if interrupted(call, blocks * (2 * columns + 50)):
            break
        weigh(call, numbers(weights), first, blocks, signals)
        for block in range(blocks):
            mean, y, draws = mean_count(signals[block]), call.labels[first + block], call.draws[first + block]
            signals[block], call.curvatures[block] = (mean - y) * draws, mean * draws
            losses = fma(deviance(y, mean), draws, losses)
        add_products(call, signals, 1, first, blocks, 0, columns, call.gradient)
        add_gram(call, call.curvatures, first, blocks, columns, call.matrices)
    for place in range(span):
        pull = load(call.variances + place * LANES) * call.penalty * weights[place]
        losses = fma(pull, weights[place], losses)
        call.gradient[place] += pull
    return 0.5 * total(losses)


@kernel
def minimise(call: LinearCall, tolerance: float) -> bool:
    """Improve `call.weights`, and return whether they settled."""
    columns, span, height = call.inputs + 1, call.span, objective(call, call.weights)
    for _ in range(MOST_STEPS):
        factorise(call, 0, columns)
        solve(call, 0, columns, call.gradient, call.direction)
        if call.stopped or not dot(call.gradient, call.direction, span) > tolerance:
            add_multiple(call.weights, -1.0, call.direction, span)
            return True
        length, lower = 1.0, height
        for _ in range(MOST_HALVINGS):
            for k in range(span):
                call.trial_weights[k] = fma(-length, call.direction[k], call.weights[k])
            lower, length = objective(call, call.trial_weights), length / 2
            if lower < height:
                break
        if not lower < height:  # Rounding hides what is left.
            return True
        call.weights, call.trial_weights, height = call.trial_weights, call.weights, lower
    return False


@kernel
def fit_poisson(call: LinearCall, task: int, weights: Float64s) -> None:
    """From its rows, which must be packed."""
    counts = wide(0.0)
    copy_runs(call, call.y, call.labels)
    for block in range(call.blocks):
        y = call.labels[block]
        y = call.labels[block] = if_equal(y, y, y, 0.0)
        counts = fma(y, call.draws[block], counts)
    largest = LEAST_MEAN
    for row in range(call.blocks * LANES):
        largest = max(largest, numbers(call.labels)[row])
    call.penalty *= min(largest, 1.0)  # Or it would swamp the deviance of rates that are all small.
    clear(call.weights, call.span)
    mean = total(counts) / call.drawn[task]
    numbers(call.weights)[call.inputs] = total(log(wide(mean if mean > LEAST_MEAN else LEAST_MEAN))) / LANES
    if mean > LEAST_MEAN and not minimise(call, TOLERANCE * total(counts)):
        call.passes[task] = MOST_PASSES
    for i in range(call.inputs + 1):
        weights[i] = numbers(call.weights)[i]
    weights[call.inputs + 1] = largest
