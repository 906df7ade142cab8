"""How far `mlp` moves from its linear model towards its network.

A network gains on its own rows even by learning each group's level by heart, or one group's quirks, and
neither helps on a new group. So its gain must be found within the groups, and in most of them.
"""

from fullrobin.common.learners.kernels.mlp.fitter import MlpCall
from fullrobin.common.learners.kernels.network.kernel import run_layers, softmax, weigh_layer
from fullrobin.common.learners.kernels.runtime.call import LANES, Float32s
from fullrobin.common.learners.kernels.runtime.functions import log
from fullrobin.common.learners.kernels.runtime.intrinsics import (
    Vector,
    if_equal,
    if_less,
    inlined,
    kernel,
    numbers,
    total,
    vector,
    wide,
)

LEAST_PENALTY = 3.0
"""What it costs to have a network at all."""
HANDICAP = 3.5
"""The deviance that a linear model of classes gains on its own rows by chance, for each of its weights."""


@inlined
def listed_rows(call: MlpCall, blocks: int) -> int:
    length = blocks * LANES
    while length and not numbers(call.draws)[length - 1]:
        length -= 1
    return length


@inlined
def stretch(call: MlpCall, start: int, length: int) -> tuple[int, Vector, bool]:
    """Follow a group from a listed row as far as its block goes.

    Returns the end, how much each lane counts, and whether the group ends there.
    """
    group, listed, block = call.own_group, call.listed, start // LANES
    own, end = group[listed[start]], min(block * LANES + LANES, length)
    if group[listed[end - 1]] != own:
        end = start + 1
        while group[listed[end]] == own:
            end += 1
    times = if_less(call.lanes[0], end - block * LANES, call.draws[block], 0.0)
    times = if_less(call.lanes[0], start - block * LANES, 0.0, times)
    return end, times, end == length or group[listed[end]] != own


@inlined
def drawn_once(call: MlpCall, start: int, end: int) -> float:
    """The weight of those listed rows, however often the training draws them."""
    weight = 0.0 if call.weighted_rows else float(end - start)
    for place in range(start, end if call.weighted_rows else start):
        weight += call.row_weights[call.listed[place]]
    return weight


@kernel
def apartness(call: MlpCall, blocks: int, count: float) -> float:
    """The share of the inputs' variance that lies between groups, beyond what chance gives.

    Where it is large, a new group lies where the network has seen no rows.
    """
    sums, length, start, groups = call.lane_gradient, listed_rows(call, blocks), 0, 0
    between = distinct = by_chance = of_the_mean = 0.0
    while start < length:
        packed = call.blocks + start // LANES * call.input_span
        end, times, last = stretch(call, start, length)
        distinct, start = distinct + drawn_once(call, start, end), end
        for i in range(call.inputs + 1):
            sums[i] += packed[i] * times
        if last:
            rows, groups = total(sums[call.inputs]), groups + 1
            for i in range(call.inputs):
                between, sums[i] = between + total(sums[i]) ** 2 / rows, vector(0.0)
            # A group that a bootstrap draws twice lies no further apart for that.
            by_chance, of_the_mean = by_chance + rows / distinct, of_the_mean + rows * rows / distinct
            sums[call.inputs], distinct = vector(0.0), 0.0
    explained, possible = by_chance - of_the_mean / count, count - of_the_mean / count
    if length == groups or not (possible > 0 and explained < possible):
        return 0.0
    chance = explained / possible
    return max(between / call.inputs / count - chance, 0.0) / (1 - chance)


@kernel
def miss_block(call: MlpCall, block: int, bent: bool) -> None:
    """Put the errors in `call.signals`, the deviances in `call.predicted`, and fill `call.firmness`."""
    signals, firmness, y = call.signals, call.firmness, call.targets[block]
    packed = call.blocks + block * call.input_span
    if bent:
        run_layers(call, numbers(call.weights), packed)
    elif call.classes:
        weigh_layer(numbers(call.linear), call.output_units, packed, call.inputs, signals)
    if not call.classes:
        # The targets are the linear model's residuals by now.
        signals[0] = signals[0] - y if bent else -y
        firmness[0], call.predicted[0] = vector(1.0), wide(signals[0] * signals[0])
        return
    softmax(signals, call.classes)
    truth = vector(1.0)
    for k in range(call.classes):
        truth = if_equal(y, k, signals[k], truth)
        firmness[k], signals[k] = signals[k], signals[k] - if_equal(y, k, 1.0, 0.0)
    call.predicted[0] = -2.0 * log(wide(truth))


@kernel
def loss_of_level(call: MlpCall) -> float:
    """About how much deviance a group would lose if it had intercepts of its own. Empties its sums."""
    sums, loss, least_firmness = call.group_sums, 0.0, 1.0 if call.classes else 0.0
    for k in range(call.outputs):
        loss += sums[2 * k] * sums[2 * k] / (sums[2 * k + 1] + least_firmness)
        sums[2 * k] = sums[2 * k + 1] = 0
    return loss


@kernel
def tally(call: MlpCall, blocks: int, bent: bool) -> tuple[float, int]:
    """Enter the deviances within groups in `call.group_gains`: first the linear model's, less the network's.

    Returns the whole deviance, and the number of groups.
    """
    sums, length, start = call.group_sums, listed_rows(call, blocks), 0
    whole, loss, rows, distinct, groups = 0.0, 0.0, 0.0, 0.0, 0
    while start < length:
        if start % LANES == 0:
            miss_block(call, start // LANES, bent)
        end, times, last = stretch(call, start, length)
        loss, rows = loss + total(call.predicted[0] * times), rows + total(times)
        for k in range(call.outputs):
            sums[2 * k] += total(call.signals[k] * times)
            sums[2 * k + 1] += total(call.firmness[k] * times)
        distinct, start = distinct + drawn_once(call, start, end), end
        if last:
            # A group's level counts as much as one of its rows.
            within = loss - (1 - 1 / max(distinct, 1.0)) * loss_of_level(call)
            call.group_gains[groups] = call.group_gains[groups] - within if bent else within
            call.group_rows[groups] = rows
            whole, loss, rows, distinct, groups = whole + loss, 0.0, 0.0, 0.0, groups + 1
    return whole, groups


@kernel
def trust_in(call: MlpCall, blocks: int) -> tuple[float, float]:
    """From 0 for the linear model to 1 for the network, and the deviance that it saves within groups.

    Its last two factors shrink as James and Stein's does: by the share of the gain that chance would give.
    """
    straight, groups = tally(call, blocks, False)
    bent, groups = tally(call, blocks, True)
    gain = rows = variance = evenness = 0.0
    for group in range(groups):
        gain, rows = gain + call.group_gains[group], rows + call.group_rows[group]
    for group in range(groups):
        share = call.group_rows[group] / rows
        excess = call.group_gains[group] - share * gain
        variance, evenness = variance + excess * excess, evenness + share * (1 - share)
    handicap = HANDICAP * max(call.classes - 1, 0) * call.inputs
    gain += handicap
    if not gain > 0:
        return 0.0, 0.0
    within = gain / max(handicap + straight - bent, gain)
    trust = min(max(within - call.least_within, 0.0) / (call.most_within - call.least_within), 1.0)
    if groups > 1:
        trust *= max(1 - call.agreement * call.doubt * variance / evenness / (gain * gain), 0.0)
    penalty, saved = LEAST_PENALTY, gain if call.classes else gain * rows / bent
    for k in range(call.vectors * LANES):
        penalty += numbers(call.decays)[k] * numbers(call.weights)[k] ** 2
    return trust * max(1 - call.worth * call.doubt * penalty / saved, 0.0), saved


@kernel
def blend(call: MlpCall, network: Float32s, trust: float, unit: float) -> None:
    """Scale a trained network's outputs by the trust in it, and give it its direct layer."""
    for k in range(call.output_layer, call.direct_layer):
        network[k] *= trust * unit
    for k in range(call.direct_layer, call.size):
        network[k] = numbers(call.linear)[k - call.direct_layer] * (1 - trust if call.classes else 1.0)
