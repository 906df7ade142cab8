"""Limited-memory BFGS with a backtracking line search, which is how `mlp` finds its weights."""

import math

from fullrobin.common.learners.kernels.call import Call, Vectors
from fullrobin.common.learners.kernels.gradient import objective
from fullrobin.common.learners.kernels.layout import LANES
from fullrobin.common.learners.kernels.native import inlined, kernel
from fullrobin.common.learners.kernels.vectors import fma, total, vector

SUFFICIENT = 1e-4
"""A step must gain this share of what its slope promised."""
MOST_RETREATS = 12
SHORTEST_FIRST_STEP = 1e-3
"""The gain from a much shorter one would be lost in rounding."""
WORTHWHILE, WORTHWHILE_PER_ROW = 6.0, 0.08
"""Training stops once, at its present pace, `call.patience` more steps would gain less than this."""
FADE = 0.7
"""How much of the running mean of the gains is left after a step."""


@inlined
def dot(a: Vectors, b: Vectors, size: int) -> float:
    sums = vector(0.0)
    for k in range(size):
        sums = fma(a[k], b[k], sums)
    return total(sums)


@inlined
def combine(result: Vectors, a: Vectors, factor: float, b: Vectors, size: int) -> None:
    """result = a + factor * b."""
    for k in range(size):
        result[k] = fma(factor, b[k], a[k])


@kernel
def choose_direction(call: Call, remembered: int, reach: float) -> None:
    """Fill `call.direction`, uphill, by the two-loop recursion from an inverse Hessian of `reach`."""
    size, direction, oldest = call.size // LANES, call.direction, max(remembered - call.memory, 0)
    steps, turns, shares, curvatures = (
        call.past_steps,
        call.past_turns,
        call.past_shares,
        call.past_curvatures,
    )
    for k in range(size):
        direction[k] = call.gradient[k]
    for age in range(remembered - 1, oldest - 1, -1):
        slot = age % call.memory
        shares[slot] = dot(steps + slot * size, direction, size) * curvatures[slot]
        combine(direction, direction, -shares[slot], turns + slot * size, size)
    for k in range(size):
        direction[k] *= reach
    for age in range(oldest, remembered):
        slot = age % call.memory
        share = shares[slot] - dot(turns + slot * size, direction, size) * curvatures[slot]
        combine(direction, direction, share, steps + slot * size, size)


@kernel
def advance(call: Call, remembered: int) -> float:
    """Move to the trial weights. If the step curved upwards, remember it and return the new reach, else 0."""
    size, slot = call.size // LANES, remembered % call.memory
    call.weights, call.trial_weights = call.trial_weights, call.weights
    call.gradient, call.trial_gradient = call.trial_gradient, call.gradient
    step, turn = call.trial_weights, call.trial_gradient
    for k in range(size):
        step[k], turn[k] = call.weights[k] - step[k], call.gradient[k] - turn[k]
    curvature, turned = dot(step, turn, size), dot(turn, turn, size)
    if not curvature > 1e-4 * math.sqrt(turned * dot(step, step, size)) or not turned:
        return 0.0
    for k in range(size):
        call.past_steps[slot * size + k], call.past_turns[slot * size + k] = step[k], turn[k]
    call.past_curvatures[slot] = 1 / curvature
    return curvature / turned


@kernel
def search_line(call: Call, height: float, blocks: int, count: float) -> float:
    """Find trial weights against `call.direction` that lie below `height`. Returns their height, or NaN."""
    size, length = call.size // LANES, 1.0
    slope = dot(call.gradient, call.direction, size)
    for _ in range(MOST_RETREATS):
        if not 0 < slope < math.inf or call.stopped:
            break
        combine(call.trial_weights, call.weights, -length, call.direction, size)
        trial_height = objective(call, call.trial_weights, call.trial_gradient, blocks, count)
        gain, promised = height - trial_height, length * slope
        if gain > SUFFICIENT * promised:
            return trial_height
        # The lowest point of the parabola through what is known.
        shrink = 0.5 * promised / (promised - gain)
        length *= shrink if shrink > 0.1 else 0.1
    return math.nan


@kernel
def minimise(call: Call, blocks: int, count: float) -> None:
    """Improve `call.weights` until the gains die away, or for `call.epochs` steps."""
    height, remembered = objective(call, call.weights, call.gradient, blocks, count), 0
    steepness = math.sqrt(dot(call.gradient, call.gradient, call.size // LANES))
    reach = max(call.rate, SHORTEST_FIRST_STEP) / steepness
    least_gain = (WORTHWHILE + WORTHWHILE_PER_ROW * count) / call.patience
    recent_gain = 10 * least_gain
    for _ in range(call.epochs):
        choose_direction(call, remembered, reach)
        lower = search_line(call, height, blocks, count)
        if math.isnan(lower):
            return
        # The cap stops the first steps' huge gains from lingering in the mean.
        recent_gain = FADE * recent_gain + (1 - FADE) * min(height - lower, 30 * least_gain)
        height, new_reach = lower, advance(call, remembered)
        if new_reach:
            reach, remembered = new_reach, remembered + 1
        else:
            reach *= 3
        if recent_gain < least_gain:
            return
