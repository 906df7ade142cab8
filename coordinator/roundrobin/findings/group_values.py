"""What each group is worth: by how much the error falls when it joins a subset. See `steps`.

Only measured errors count, and only all of them or a random sample.
"""

import math
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from fullrobin.common.arrays import Bools, Floats, Ints
from fullrobin.common.metrics.sums import sum_over
from fullrobin.coordinator.evaluation.intervals import Interval, Z
from fullrobin.coordinator.roundrobin.findings.steps import Steps, errors_before, errors_on_the_rest
from fullrobin.coordinator.roundrobin.findings.subsets import Cube, Subsets
from fullrobin.coordinator.roundrobin.findings.summary import GroupValue

Estimates: TypeAlias = tuple[Floats, Floats]
"""By group: a value, and the half-width of its interval. NaN where there is none."""

LEAST_DRAWS = 30
LEAST_DRAWS_OF_A_SIZE = 5


def group_values(
    subsets: Subsets, cube: Cube | None, steps: Steps, names: tuple[str, ...], uniform: Bools | None
) -> list[GroupValue]:
    """`uniform` marks a sample's uniform draws."""
    shapley = banzhaf = hurts = leave_one_out = shapley_margin = banzhaf_margin = np.full(len(names), np.nan)
    if subsets.splits.held_back or cube is not None:
        leave_one_out = _leave_one_out(subsets, cube)
    if subsets.splits.held_back or (cube is not None and cube.is_whole):
        if uniform is not None:
            sample = _Sample(subsets, cube)
            shapley, shapley_margin = sample.shapley()
            banzhaf, banzhaf_margin = sample.banzhaf(np.flatnonzero(uniform & subsets.measured))
        # Besides failures, only a subset whose test the metric cannot score is not measured.
        elif subsets.measured.all() or (subsets.all_trained and cube and not cube.results.failures):
            gains, counts = steps.gains, steps.counts
            with np.errstate(invalid="ignore", divide="ignore"):
                shapley = np.nansum(gains / counts, axis=0) / np.count_nonzero(counts, axis=0)
                banzhaf, hurts = gains.sum(axis=0) / counts.sum(axis=0), steps.rises / counts.sum(axis=0)
    return [
        GroupValue(
            group=name,
            rows=int(subsets.group_rows[group]),
            shapley=_known(shapley[group]),
            banzhaf=_known(banzhaf[group]),
            leave_one_out=_known(leave_one_out[group]),
            hurts_share=_known(hurts[group]),
            shapley_interval=_around(shapley[group], shapley_margin[group]),
            banzhaf_interval=_around(banzhaf[group], banzhaf_margin[group]),
        )
        for group, name in enumerate(names)
    ]


def _leave_one_out(subsets: Subsets, cube: Cube | None) -> Floats:
    groups = len(subsets.group_rows)
    values = np.full(groups, np.nan)
    if cube is None or subsets.splits.held_back:
        if subsets.sizes[-1] == groups:
            rows = subsets.of_size(groups - 1)
            values[subsets.members(rows).argmin(axis=1)] = subsets.test_error[rows] - subsets.test_error[-1]
        return values
    # Each other group is predicted from all the rest, without this one and with it, and the rows are pooled.
    rows = subsets.of_size(groups - 2)
    if len(rows) == math.comb(groups, 2):
        first, second = np.nonzero(~subsets.members(rows))[1].reshape(-1, 2).T
        losses, each, others = (
            cube.losses(subsets, rows),
            np.arange(len(rows)),
            ~np.eye(groups, dtype=np.bool_),
        )
        without = np.zeros((groups, *losses.shape[1:]))
        without[first, second], without[second, first] = losses[each, second], losses[each, first]
        totals = sum_over(others, cube.totals)
        values = cube.metric.errors(sum_over(others, without), totals)
        values -= cube.metric.errors(sum_over(others, cube.left_out_alone(subsets)), totals)
    return values


class _Sample:
    """A sample seldom holds both ends of a step, so subsets with a group are set against those without it."""

    def __init__(self, subsets: Subsets, cube: Cube | None) -> None:
        self._subsets, self._cube = subsets, cube
        self._nothing = np.full(len(subsets.group_rows), np.nan), np.full(len(subsets.group_rows), np.nan)
        self._difficulty: Callable[[Ints], Floats | float] = lambda _: 0.0
        if cube is not None and not subsets.splits.held_back:
            # How hard its test is cancels in every step, but would swamp a comparison of unrelated subsets.
            alone = np.nan_to_num(cube.left_out_alone(subsets))
            self._difficulty = lambda rows: errors_on_the_rest(subsets, cube, rows, alone)

    def _worth(self, rows: Ints) -> Floats:
        """Those rows by groups. A group's value depends only on its own column."""
        return self._difficulty(rows) - errors_before(self._subsets, self._cube, rows)

    def banzhaf(self, rows: Ints) -> Estimates:
        """Banzhaf values are the slopes of the best linear fit to worth over uniformly drawn subsets."""
        if len(rows) < max(LEAST_DRAWS, 2 * len(self._subsets.group_rows)):
            return self._nothing
        # A subset that lacks one group has no test left for that group's step. It is 1 draw in 2 ** n / n.
        worth = self._worth(rows)
        worth = np.where(np.isnan(worth), np.nanmean(worth, axis=0), worth)
        design = np.column_stack([np.ones(len(rows)), self._subsets.members(rows)])
        influence = np.linalg.pinv(design)
        slopes = influence @ worth
        # Leave-one-out residuals, each with its own size: errors of small subsets scatter far more.
        residuals = (worth - design @ slopes) / np.maximum(1 - (design * influence.T).sum(axis=1), 1e-9)[
            :, None
        ]
        return slopes[1:].diagonal(), Z * np.sqrt(((influence[1:].T * residuals) ** 2).sum(axis=0))

    def shapley(self) -> Estimates:
        """The mean, over sizes, of how much more the subsets with a group are worth than those without it."""
        subsets, groups = self._subsets, len(self._subsets.group_rows)
        largest, singles = subsets.of_size(subsets.largest), subsets.of_size(1)
        if len(largest) < math.comb(groups, subsets.largest):
            return self._nothing
        # The two ends are known exactly: the largest subsets with the group, and the empty set.
        total = self._worth(largest).mean(axis=0, where=subsets.members(largest))
        if subsets.splits.held_back:
            total += subsets.baseline_error[0]
        elif len(singles) == groups:
            empty = subsets.baseline_error[singles, None] - self._difficulty(singles)
            total += empty.sum(axis=0, where=subsets.members(singles))
        else:
            return self._nothing
        variance = np.zeros(groups)
        for size in range(1, subsets.largest):
            rows, share, population = subsets.of_size(size), size / groups, math.comb(groups, size)
            draws = len(rows)
            if draws < min(LEAST_DRAWS_OF_A_SIZE, population):
                return self._nothing
            worth = self._worth(rows)
            terms = (worth - worth.mean(axis=0)) * (subsets.members(rows) - share) / (share * (1 - share))
            total += terms.sum(axis=0) / (draws - 1) * ((population - 1) / population)
            # A group that was seldom drawn at this size shows too little scatter of its own.
            scatter = np.maximum(terms.var(axis=0, ddof=1), worth.var(axis=0, ddof=1) / (share * (1 - share)))
            variance += scatter / draws * (1 - draws / population)
        return total / subsets.largest, Z * np.sqrt(variance) / subsets.largest


def _known(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None


def _around(value: float, margin: float) -> Interval | None:
    return (float(value - margin), float(value + margin)) if math.isfinite(value + margin) else None
