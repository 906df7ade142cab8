"""Would more groups help? The learning curve, carried forward to twice the groups.

Each group is predicted from all the others, and from about half of them. Errors fall as a power of the
number of groups, so the fall over that last doubling bounds the fall over the next.
"""

import math

import numpy as np

from fullrobin.common.metrics.sums import sum_over
from fullrobin.coordinator.evaluation.units import Units
from fullrobin.coordinator.evaluation.verdict import Verdict
from fullrobin.coordinator.roundrobin.findings.subsets import Cube, Subsets
from fullrobin.coordinator.roundrobin.findings.summary import MoreGroups, Outlook

LEAST_GROUPS = 6
LEAST_DRAWS = 10
"""Of half-sized subsets that leave out any one group."""
STEEPEST, USUAL, FLATTEST = 1.5, 1.0, 0.5
"""Powers. A model with a fixed number of weights tends to 1."""
LITTLE = 0.05
NOTICEABLE = 0.005
"""Both are shares of the error."""


def more_groups(subsets: Subsets, cube: Cube | None, verdict: Verdict | None) -> MoreGroups | None:
    """None where the run has no verdict."""
    if cube is None or verdict is None:
        return None
    groups = len(subsets.group_rows)

    def cannot_tell(reason: str) -> MoreGroups:
        return MoreGroups("cannot tell", 2 * groups, reason=reason)

    if verdict.scope == "later periods" or (verdict.scope == "new groups" and verdict.unit == "stretch"):
        return cannot_tell("further periods need not be like these")
    if not cube.is_whole:
        return cannot_tell("some of its errors by group are withheld")
    if groups < LEAST_GROUPS:
        return cannot_tell(f"a learning curve takes {LEAST_GROUPS} groups")
    half = (groups - 1) / 2
    sizes = [size for size in range(1, groups) if abs(size - half) <= max(0.5, 0.2 * half)]
    rows = np.concatenate([subsets.of_size(size) for size in sizes])
    draws, from_all = np.zeros(groups), cube.left_out_alone(subsets)
    from_half = np.zeros_like(from_all)
    for some in subsets.in_chunks(rows) if subsets.sampled or subsets.all_trained else ():
        left_out = ~subsets.members(some)
        from_half += cube.losses(subsets, some)[:, :groups].sum(axis=0, where=left_out[:, :, None])
        draws += left_out.sum(axis=0)
    if draws.min() < LEAST_DRAWS or np.isnan(from_all).any():
        return cannot_tell("it takes the measured learning curve of a complete search or a sample")
    kept = np.arange(groups) != np.arange(-1, groups)[:, None]
    totals = sum_over(kept, cube.totals[:groups])
    with np.errstate(all="ignore"):
        before, now = (
            np.log(cube.metric.errors(sum_over(kept, losses), totals))
            for losses in (from_half / draws[:, None], from_all)
        )
        last = Units.rows(groups).interval(before - now)
    if last is None:
        return cannot_tell("an error is zero or has no bound")
    smaller = 1 / float((1 / subsets.sizes[rows]).mean())

    def next_fall(last_fall: float, power: float) -> float:
        heights = [size**-power for size in (smaller, groups - 1, 2 * groups)]
        return -math.expm1(-last_fall * (heights[1] - heights[2]) / (heights[0] - heights[1]))

    fall = next_fall(max(float(before[0] - now[0]), 0.0), USUAL)
    low, high = next_fall(last[0], STEEPEST), next_fall(max(last[1], 0.0), FLATTEST)
    answer: Outlook = "little" if high < LITTLE else "yes" if low > NOTICEABLE else "cannot tell"
    error = interval = None
    if verdict.scope == "new groups" and verdict.error is not None and verdict.error_interval:
        error = verdict.error * (1 - fall)
        interval = verdict.error_interval[0] * (1 - high), verdict.error_interval[1] * (1 - low)
    reason = "the groups differ too much in what they gain" if answer == "cannot tell" else None
    return MoreGroups(answer, 2 * groups, fall, (low, high), error, interval, reason)
