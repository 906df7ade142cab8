"""The second answer: within the tested groups, do the predictions follow the target?

"Will it work at a new site?" takes many sites, and this takes only rows. It says nothing of other groups, nor
of the predictions' level. Each group has a concordance from -1 to 1: Pearson's correlation for numbers, and
for classes Somers' D, which is twice the AUC less 1. Their mean by rows is tested against its variance under
shuffling, times Bartlett's (1935) factor for rows that are a series.
"""

import math
from dataclasses import dataclass
from statistics import NormalDist
from typing import Literal

import numpy as np

from fullrobin.common.arrays import Floats, Ints
from fullrobin.coordinator.evaluation.intervals import RISK, Interval, Z
from fullrobin.coordinator.evaluation.measures import ranked_classes
from fullrobin.coordinator.evaluation.predictions import Predictions
from fullrobin.coordinator.evaluation.serial import standardised

SHARED_TRAINING = 2
"""Each group also trains the others' models, which about doubles the variance (Nadeau and Bengio, 2003)."""
LEAST_ROWS = 10


@dataclass(frozen=True, kw_only=True)
class WithinGroups:
    answer: Literal["tracks", "mixed", "unclear"] | None = None
    """None if the target or the prediction is constant within every group, and in a forecast."""
    p_value: float | None = None
    """Two-sided."""
    groups: int = 0
    """In how many both vary."""
    correlation: float | None = None
    correlation_interval: Interval | None = None
    auc: float | None = None
    auc_interval: Interval | None = None
    """Both intervals are about these groups alone."""


def within_groups(model: Predictions) -> WithinGroups:
    rows, probabilities = model.rows, model.probabilities
    if rows.horizon is not None:  # The last value alone follows the target.
        return WithinGroups()
    group = rows.by_group.of_row
    with np.errstate(divide="ignore", invalid="ignore"):
        if probabilities is None:
            concordances, variances = _correlations(rows.y, model.values[:, 0], group)
        else:
            concordances, variances = _somers(rows.y, probabilities, group)
    asked = np.isfinite(concordances)
    if not asked.any():
        return WithinGroups()
    concordances, variances = concordances[asked], variances[asked] * model.serial_factor
    sizes = np.bincount(group)[asked]
    mean = float(sizes @ concordances / sizes.sum())
    squares = sizes**2 @ variances
    if concordances.min() < 0 < concordances.max():  # Then their mean may be a matter of which side has more.
        squares = max(squares, sizes**2 @ (concordances - mean) ** 2 * len(sizes) / (len(sizes) - 1))
    spread = math.sqrt(SHARED_TRAINING * squares) / int(sizes.sum())
    # Bonferroni's bound, since any of the groups might have stood out.
    each, bar = concordances / np.sqrt(variances), NormalDist().inv_cdf(1 - RISK / 2 / len(sizes))
    follows = mean > Z * spread and sizes.sum() >= LEAST_ROWS and not model.is_spurious
    is_mixed = each.min() < -bar and (follows or each.max() > bar)
    low, high = (_score_bound(mean, side * Z * spread) for side in (-1, 1))
    figures = {"correlation": mean, "correlation_interval": (low, high)}
    if probabilities is not None:
        figures = {"auc": (1 + mean) / 2, "auc_interval": ((1 + low) / 2, (1 + high) / 2)}
    return WithinGroups(
        answer="mixed" if is_mixed else "tracks" if follows else "unclear",
        p_value=math.erfc(abs(mean) / spread / 2**0.5),
        groups=len(sizes),
        **figures,  # type: ignore[arg-type]
    )


def _correlations(y: Floats, predicted: Floats, group: Ints) -> tuple[Floats, Floats]:
    """By group, with their variances under shuffling. NaN where either is constant."""
    sizes, (first, second) = np.bincount(group), (standardised(each, group) for each in (y, predicted))
    both_vary = (np.bincount(group, first**2) > 0) & (np.bincount(group, second**2) > 0)
    return np.where(both_vary, (np.bincount(group, first * second) / sizes).clip(-1, 1), np.nan), 1 / (
        sizes - 1
    )


def _somers(y: Floats, probabilities: Floats, group: Ints) -> tuple[Floats, Floats]:
    """Likewise, from Mann and Whitney's U: the mean over a group's classes, each against the rest."""
    sizes, found, spreads = np.bincount(group), [], []
    varies = np.zeros(len(sizes), np.bool_)
    for number in ranked_classes(y, probabilities):
        ones, scores = np.bincount(group, y == number), probabilities[:, number]
        wins = np.bincount(group, _ranks(scores, group) * (y == number)) - ones * (ones + 1) / 2
        pairs = np.where(ones % sizes > 0, ones * (sizes - ones), np.nan)
        found.append(2 * wins / pairs - 1)
        spreads.append(np.sqrt((sizes + 1) / (3 * pairs)))
        varies |= np.bincount(group, standardised(scores, group) ** 2) > 0
    classes = np.isfinite(found).sum(axis=0) * varies.any()
    # As if the classes' figures moved as one, which with two classes they do.
    return np.where(classes > 0, np.nansum(found, axis=0) / classes, np.nan), (
        np.nansum(spreads, axis=0) / classes
    ) ** 2


def _ranks(values: Floats, group: Ints) -> Floats:
    """From 1 in each group. Equal values share their mean rank."""
    order = np.lexsort((values, group))
    begins = np.append(True, (np.diff(values[order]) != 0) | (np.diff(group[order]) != 0))
    firsts, tie = np.append(np.flatnonzero(begins), len(order)), np.cumsum(begins) - 1
    ranks = np.empty(len(order))
    ranks[order] = (firsts[tie] + firsts[tie + 1] + 1) / 2 - np.searchsorted(group[order], group[order])
    return ranks


def _score_bound(mean: float, reach: float) -> float:
    """The concordance c that lies `reach` times sqrt(1 - c²) from the mean: near ±1 there is less scatter."""
    return (mean + reach * math.sqrt(max(1 + reach**2 - mean**2, 0))) / (1 + reach**2)
