"""What each group is worth, from measured errors only.

A subset's worth is the baseline's error less its own, and the empty set's is 0.
"""

import math
import statistics
from typing import TypeAlias

import numpy as np

from fullrobin.common.arrays import Bools, Floats
from fullrobin.coordinator.inference import Interval, Z
from fullrobin.coordinator.roundrobin.findings.subsets import Subsets
from fullrobin.coordinator.roundrobin.findings.summary import GroupValue, SeedNoise
from fullrobin.coordinator.roundrobin.search import lattice

Estimates: TypeAlias = tuple[Floats, Floats]
"""By group: a value, and the half-width of its interval. NaN where there is none."""

LEAST_DRAWS = 30
LARGE_HARM = 0.05
"""As a share of the typical error."""
OUTLYING_DEVIATIONS = 6
"""Median absolute deviations: about four standard deviations."""
LEAST_TO_COMPARE = 6


def group_values(
    subsets: Subsets, names: tuple[str, ...], baseline_error: float, uniform: Bools | None
) -> list[GroupValue]:
    """`uniform` marks a sample's uniform draws."""
    worth = baseline_error - subsets.test_error
    nothing = np.full(len(names), np.nan)
    hurts = shapley_margin = banzhaf_margin = nothing
    if uniform is None:
        shapley, banzhaf, hurts = _exact(subsets.by_vector(worth, 0.0))
    else:
        measured = ~np.isnan(worth)
        shapley, shapley_margin = _sampled_shapley(subsets.members(measured), worth[measured])
        banzhaf, banzhaf_margin = _sampled_banzhaf(
            subsets.members(measured & uniform), worth[measured & uniform]
        )
    leave_one_out = _leave_one_out(subsets)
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


def harmful_groups(values: list[GroupValue], typical_error: float, noise: SeedNoise | None) -> list[str]:
    """Those whose harm is both marked and more than luck, the worst first.

    Among equal groups some hurt a little, so marked harm is large, or stands out from the rest.
    A group's gain is its Banzhaf value or, where too few subsets were measured, its leave-one-out value.
    """
    gains = np.array([value.banzhaf for value in values], np.float64)
    if np.isnan(gains).any():
        gains = np.array([value.leave_one_out for value in values], np.float64)
    if np.isnan(gains).any():
        return []
    border = -LARGE_HARM * typical_error
    if len(values) >= LEAST_TO_COMPARE:
        middle = statistics.median(gains)
        border = max(border, middle - OUTLYING_DEVIATIONS * statistics.median(np.abs(gains - middle)))

    def harms(group: int) -> bool:
        value, gain = values[group], float(gains[group])
        if value.hurts_share is not None:
            if gain > LARGE_HARM * typical_error:  # A few tiny subsets with huge errors can swamp a mean.
                return value.hurts_share > 0.8
            beyond_luck = value.hurts_share > 0.5
        elif value.banzhaf_interval is not None:
            # Among many groups, some 95% interval would fall below 0 by chance. This allows for that.
            beyond_luck = gain + (value.banzhaf_interval[1] - gain) * _many(len(values)) / Z < 0
        else:
            # One pair of models is noisy. Other seeds, and the other groups' gains, show how noisy.
            beyond_luck = -gain > 2 * max(noise.spread if noise else 0, *np.abs(np.delete(gains, group)))
        return gain < border and beyond_luck

    return [values[group].group for group in np.argsort(gains, kind="stable").tolist() if harms(group)]


def _many(groups: int) -> float:
    return statistics.NormalDist().inv_cdf(1 - 0.05 / groups)


def _exact(worth: Floats) -> Floats:
    """Rows of Shapley values, Banzhaf values and shares of subsets hurt. NaN unless all is measured."""
    groups = lattice.groups_of(worth)
    values = np.full((3, groups), np.nan)
    if np.isnan(worth).any():
        return values
    weights = np.array([1 / (groups * math.comb(groups - 1, size)) for size in range(groups)])[
        lattice.sizes(groups - 1)
    ]
    for group, (without, with_group) in enumerate(lattice.steps(worth)):
        gains = (with_group - without).ravel()
        values[:, group] = (gains * weights).sum(), gains.mean(), (gains < 0).mean()
    return values


def _leave_one_out(subsets: Subsets) -> Floats:
    groups = len(subsets.group_rows)
    values = np.full(groups, np.nan)
    if subsets.sizes[-1] == groups:
        lacking_one = np.flatnonzero(subsets.sizes == groups - 1)
        values[subsets.members(lacking_one).argmin(axis=1)] = (
            subsets.test_error[lacking_one] - subsets.test_error[-1]
        )
    return values


def _sampled_banzhaf(members: Bools, worth: Floats) -> Estimates:
    """Banzhaf values are the slopes of the best linear fit to worth over uniformly drawn subsets."""
    draws, groups = members.shape
    if draws < max(LEAST_DRAWS, 2 * groups):
        return np.full(groups, np.nan), np.full(groups, np.nan)
    design = np.column_stack([np.ones(draws), members])
    influence = np.linalg.pinv(design)
    slopes = influence @ worth
    # Leave-one-out residuals, each with its own size: errors of small subsets scatter far more.
    residuals = (worth - design @ slopes) / np.maximum(1 - (design * influence.T).sum(axis=1), 1e-9)
    return slopes[1:], Z * np.sqrt(influence[1:] ** 2 @ residuals**2)


def _sampled_shapley(members: Bools, worth: Floats) -> Estimates:
    """The mean, over sizes, of how much more the subsets with a group are worth than those without it."""
    groups, sizes = members.shape[1], members.sum(axis=1)
    if len(set(sizes.tolist())) < groups:
        return np.full(groups, np.nan), np.full(groups, np.nan)
    total, variance = np.full(groups, worth[sizes == groups][0]), np.zeros(groups)
    for size in range(1, groups):
        these, share, population = sizes == size, size / groups, math.comb(groups, size)
        draws = int(these.sum())
        if draws < min(5, population):
            return np.full(groups, np.nan), np.full(groups, np.nan)
        terms = (
            (worth[these] - worth[these].mean())[:, None] * (members[these] - share) / (share * (1 - share))
        )
        total += terms.sum(axis=0) / (draws - 1) * ((population - 1) / population)
        # A group that was seldom drawn at this size shows too little scatter of its own.
        scatter = np.maximum(terms.var(axis=0, ddof=1), worth[these].var(ddof=1) / (share * (1 - share)))
        variance += scatter / draws * (1 - draws / population)
    return total / groups, Z * np.sqrt(variance) / groups


def _known(value: float) -> float | None:
    return None if math.isnan(value) else float(value)


def _around(value: float, margin: float) -> Interval | None:
    return None if math.isnan(margin) else (float(value - margin), float(value + margin))
