"""Limited-memory BFGS, with a backtracking line search."""

import math

from fullrobin.common.learners.kernels.mlp.fitter import MlpCall
from fullrobin.common.learners.kernels.mlp.objective import objective
from fullrobin.common.learners.kernels.runtime.call import Float32s, Vectors
from fullrobin.common.learners.kernels.runtime.intrinsics import (
    fma,
    inlined,
    kernel,
    numbers,
    total,
    vector,
)

SUFFICIENT = 1e-4
"""A step must gain this share of what its slope promised."""
MOST_RETREATS = 12
SHORTEST_FIRST_STEP = 1e-3
"""The gain from a much shorter one would be lost in rounding."""
WORTHWHILE, WORTHWHILE_PER_ROW = 6.0, 0.08
"""Training stops once, at its present pace, `call.patience` more steps would gain less than this."""
SETTLED = 1e-5
"""The linear model is fitted until its steps gain less than this share of its loss."""
MOST_LINEAR_STEPS = 200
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
def add_multiples(
    result: Vectors, start: Vectors, factors: Float32s, others: Vectors, count: int, size: int
) -> None:
    for k in range(size):
        sums = start[k]
        for slot in range(count):
            sums = fma(factors[slot], others[slot * size + k], sums)
        result[k] = sums


@kernel
def dots(result: Float32s, one: Vectors, others: Vectors, count: int, size: int) -> None:
    for slot in range(count):
        result[slot] = dot(one, others + slot * size, size)


@kernel
def choose_direction(call: MlpCall, remembered: int, reach: float) -> None:
    """Fill `call.direction`, uphill, by the two-loop recursion from an inverse Hessian of `reach` * scales.

    It works from the products of past steps and turns, so that no sum over the weights waits for another.
    """
    size, memory, direction, products = call.vectors, call.memory, call.direction, call.past_products
    count, slots, shares, rests = min(remembered, memory), call.past_slots, call.past_shares, call.past_rests
    dots(shares, call.gradient, call.past_steps, count, size)
    for age in range(count):
        slot = slots[age]
        shares[slot] *= -call.past_curvatures[slot]
        for older in range(age + 1, count):
            shares[slots[older]] += shares[slot] * products[slot * memory + slots[older]]
    add_multiples(direction, call.gradient, shares, call.past_turns, count, size)
    for k in range(size):
        direction[k] *= call.scales[k] * reach
    dots(rests, direction, call.past_turns, count, size)
    for age in range(count - 1, -1, -1):
        slot = slots[age]
        shares[slot] = -shares[slot] - rests[slot] * call.past_curvatures[slot]
        for newer in range(age):
            rests[slots[newer]] += shares[slot] * products[slots[newer] * memory + slot]
    add_multiples(direction, direction, shares, call.past_steps, count, size)


@kernel
def advance(call: MlpCall, remembered: int) -> float:
    """Move to the trial weights. If the step curved upwards, remember it and return the new reach, else 0."""
    size, memory, slot = call.vectors, call.memory, remembered % call.memory
    call.weights, call.trial_weights = call.trial_weights, call.weights
    call.gradient, call.trial_gradient = call.trial_gradient, call.gradient
    step, turn, scaled = call.trial_weights, call.trial_gradient, vector(0.0)
    for k in range(size):
        step[k], turn[k] = call.weights[k] - step[k], call.gradient[k] - turn[k]
        scaled = fma(turn[k] * call.scales[k], turn[k], scaled)
    curvature, turned = dot(step, turn, size), dot(turn, turn, size)
    if not curvature > 1e-4 * math.sqrt(turned * dot(step, step, size)) or not total(scaled):
        return 0.0
    for k in range(size):
        call.past_steps[slot * size + k], call.past_turns[slot * size + k] = step[k], turn[k]
    dots(call.past_products + slot * memory, turn, call.past_steps, min(remembered + 1, memory), size)
    for age in range(memory):
        call.past_slots[age] = slot - age + (memory if age > slot else 0)
    call.past_curvatures[slot] = 1 / curvature
    return curvature / total(scaled)


@kernel
def rescale(call: MlpCall, count: float) -> None:
    """Fill `call.scales` with a guess at each weight's inverse curvature, which saves a quarter of the steps.

    A hidden unit's weights matter as much as the output heeds that unit. With classes it saves nothing.
    """
    scales, units, firmness = numbers(call.scales), call.hidden_units, count * call.precision
    for k in range(call.vectors):
        call.scales[k] = vector(2 * firmness)
    for j in range(units):
        heed = numbers(call.weights)[call.output_layer + j]
        for i in range(call.inputs + 1):
            scales[i * units + j] = firmness * (0.02 + 0.4 * heed * heed)
    for k in range(call.vectors):
        call.scales[k] = 1.0 / (call.scales[k] + call.decays[k])


@kernel
def search_line(call: MlpCall, height: float, blocks: int, count: float) -> float:
    """Find trial weights against `call.direction` that lie below `height`. Returns their height, or NaN."""
    size, length = call.vectors, 1.0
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
def minimise(call: MlpCall, blocks: int, count: float) -> float:
    """Improve `call.weights` until the gains die away, or for the most steps. Returns their height."""
    height, remembered = objective(call, call.weights, call.gradient, blocks, count), 0
    scaled = call.bends and not call.classes
    for k in range(call.vectors):
        call.scales[k] = vector(1.0)
    if scaled:
        rescale(call, count)
    choose_direction(call, 0, 1.0)
    steepness = math.sqrt(dot(call.direction, call.direction, call.vectors))
    reach = max(call.rate, SHORTEST_FIRST_STEP) / steepness
    # Gains are counted in what is just worth a step. A network's can stall and pick up again.
    worthwhile = (WORTHWHILE + WORTHWHILE_PER_ROW * count) / call.patience
    steps, recent_gain, most_gain = (call.epochs, 10.0, 30.0) if call.bends else (MOST_LINEAR_STEPS, 3.0, 3.0)
    for step in range(steps):
        choose_direction(call, remembered, reach)
        lower = search_line(call, height, blocks, count)
        if math.isnan(lower):
            break
        gain = (height - lower) / (worthwhile if call.bends else SETTLED * height)
        # The cap stops the first steps' huge gains from lingering in the mean.
        recent_gain = FADE * recent_gain + (1 - FADE) * min(gain, most_gain)
        if scaled and step % 4 == 3:
            rescale(call, count)
        height, new_reach = lower, advance(call, remembered)
        if new_reach:
            reach, remembered = new_reach, remembered + 1
        else:
            reach *= 3
        if recent_gain < 1:
            break
    return height
