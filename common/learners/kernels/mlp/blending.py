"""How far `mlp` moves from its linear model towards its network.

A network gains on its own rows even by learning each group's level by heart, or one group's quirks, and
neither helps on a new group. So its gain must be found within the groups, and in most of them.
"""

import math

from fullrobin.common.learners.kernels.mlp.fitter import MlpCall
from fullrobin.common.learners.kernels.network.kernel import run_network
from fullrobin.common.learners.kernels.runtime.call import LANES, Float32s
from fullrobin.common.learners.kernels.runtime.functions import log
from fullrobin.common.learners.kernels.runtime.intrinsics import (
    if_equal,
    if_less,
    inlined,
    kernel,
    numbers,
    total,
    vector,
    wide,
)

# Each test gives no trust at its first number, and full trust at its second.
AGREEMENT = 1.0, 3.0
"""The t statistic of the groups' gains."""
WITHIN = 0.25, 0.85
"""The share of the whole gain that lies within groups."""
WORTH = 2.0, 7.0
"""In regression, the gain over the penalty on the network's weights."""


@kernel
def miss_block(call: MlpCall, network: Float32s, block: int, bent: bool) -> None:
    """Put the errors in `call.signals`, the deviances in `call.predicted`, and fill `call.firmness`."""
    signals, firmness, y = call.signals, call.firmness, call.targets[block]
    if bent or call.classes:
        run_network(call, network, block)
    if not call.classes:
        # The targets are the linear model's residuals by now.
        signals[0] = signals[0] - y if bent else -y
        firmness[0], call.predicted[0] = vector(1.0), wide(signals[0] * signals[0])
        return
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
def tally(call: MlpCall, network: Float32s, blocks: int, bent: bool) -> tuple[float, int]:
    """Enter the deviances within groups in `call.group_gains`: first the linear model's, less the network's.

    Returns the whole deviance, and the number of groups.
    """
    group, listed, sums = call.own_group, call.listed, call.group_sums
    whole, loss, rows, distinct, groups, length = 0.0, 0.0, 0.0, 0.0, 0, blocks * LANES
    while length and not numbers(call.draws)[length - 1]:
        length -= 1
    # A stretch is the part of a group that lies in one block.
    start = 0
    while start < length:
        block, own = start // LANES, group[listed[start]]
        if start == block * LANES:
            miss_block(call, network, block, bent)
        end = min(block * LANES + LANES, length)
        if group[listed[end - 1]] != own:
            end = start + 1
            while group[listed[end]] == own:
                end += 1
        times = if_less(call.lanes[0], end - block * LANES, call.draws[block], 0.0)
        times = if_less(call.lanes[0], start - block * LANES, 0.0, times)
        loss, rows = loss + total(call.predicted[0] * times), rows + total(times)
        for k in range(call.outputs):
            sums[2 * k] += total(call.signals[k] * times)
            sums[2 * k + 1] += total(call.firmness[k] * times)
        distinct += 0 if call.weighted_rows else end - start
        for place in range(start, end if call.weighted_rows else start):
            distinct += call.row_weights[listed[place]]
        start = end
        if end == length or group[listed[end]] != own:
            # A group's level counts as much as one of its rows.
            within = loss - (1 - 1 / max(distinct, 1.0)) * loss_of_level(call)
            call.group_gains[groups] = call.group_gains[groups] - within if bent else within
            call.group_rows[groups] = rows
            whole, loss, rows, distinct, groups = whole + loss, 0.0, 0.0, 0.0, groups + 1
    return whole, groups


@inlined
def ramp(value: float, ends: tuple[float, float]) -> float:
    return min((value - ends[0]) / (ends[1] - ends[0]), 1.0) if value > ends[0] else 0.0


@kernel
def trust_in(call: MlpCall, network: Float32s, blocks: int) -> float:
    """From 0 for the linear model to 1 for the network."""
    straight, groups = tally(call, numbers(call.linear), blocks, False)
    bent, groups = tally(call, network, blocks, True)
    gain = rows = variance = evenness = penalty = 0.0
    for group in range(groups):
        gain, rows = gain + call.group_gains[group], rows + call.group_rows[group]
    for group in range(groups):
        share = call.group_rows[group] / rows
        excess = call.group_gains[group] - share * gain
        variance, evenness = variance + excess * excess, evenness + share * (1 - share)
    # With many classes the linear model has many weights too, and each flatters it by about 1.
    handicap = max(call.classes - 2, 0) * call.inputs
    gain += handicap
    if not gain > 0:
        return 0.0
    trust = ramp(gain / max(handicap + straight - bent, gain), WITHIN)
    if groups > 1:
        trust *= ramp(gain / math.sqrt(variance / evenness), AGREEMENT)
    if not call.classes:
        for k in range(call.direct_layer):
            penalty += numbers(call.decays)[k] * network[k] * network[k]
        trust *= ramp(gain * rows / bent / penalty, WORTH)
    return trust


@kernel
def blend(call: MlpCall, network: Float32s, blocks: int, unit: float) -> None:
    """Scale a trained network's outputs by the trust in it, and give it its direct layer."""
    trust, linear = trust_in(call, network, blocks), numbers(call.linear)
    for k in range(call.output_layer, call.direct_layer):
        network[k] *= trust * unit
    for k in range(call.direct_layer, call.size):
        network[k] = linear[k] * (1 - trust if call.classes else 1.0)
