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
from fullrobin.common.limits import LEAST_ROWS_SHOWN
from fullrobin.common.metrics.ranking import ranked_classes, ranking
from fullrobin.coordinator.evaluation.intervals import RISK, Interval, Z
from fullrobin.coordinator.evaluation.predictions import Predictions
from fullrobin.coordinator.evaluation.serial import standardised
from fullrobin.coordinator.evaluation.units import effective_rows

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
    group, weights = rows.by_group.of_row, rows.row_weights
    with np.errstate(divide="ignore", invalid="ignore"):
        if probabilities is None:
            concordances, variances = _correlations(rows.y, model.values[:, 0], group, weights)
        else:
            concordances, variances = _somers(rows.y, probabilities, group, weights)
    asked = np.isfinite(concordances)
    if asked[group].sum() < LEAST_ROWS_SHOWN:
        return WithinGroups()
    concordances, variances = concordances[asked], variances[asked] * model.serial_factor
    sizes = np.bincount(group, weights)[asked]
    mean = float(sizes @ concordances / sizes.sum())
    squares = sizes**2 @ variances
    if concordances.min() < 0 < concordances.max():  # Then their mean may be a matter of which side has more.
        squares = max(squares, sizes**2 @ (concordances - mean) ** 2 * len(sizes) / (len(sizes) - 1))
    spread = math.sqrt(SHARED_TRAINING * squares) / float(sizes.sum())
    # Bonferroni's bound, since any of the groups might have stood out.
    each, bar = concordances / np.sqrt(variances), NormalDist().inv_cdf(1 - RISK / 2 / len(sizes))
    follows = mean > Z * spread and asked[group].sum() >= LEAST_ROWS and not model.is_spurious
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


def _correlations(y: Floats, predicted: Floats, group: Ints, weights: Floats) -> tuple[Floats, Floats]:
    """By group, with their variances under shuffling. NaN where either is constant."""
    first, second = (standardised(each, group, weights) for each in (y, predicted))
    both_vary = (np.bincount(group, first**2) > 0) & (np.bincount(group, second**2) > 0)
    correlations = (np.bincount(group, weights * first * second) / np.bincount(group, weights)).clip(-1, 1)
    return np.where(both_vary, correlations, np.nan), 1 / (effective_rows(weights, group) - 1)


def _somers(y: Floats, probabilities: Floats, group: Ints, weights: Floats) -> tuple[Floats, Floats]:
    """Likewise, from Mann and Whitney's U: the mean over a group's classes, each against the rest."""
    found, spreads, varies = [], [], False
    for number in ranked_classes(y, probabilities.shape[1]):
        scores, is_one = probabilities[:, number], y == number
        ones, rest = (effective_rows(weights * side, group) for side in (is_one, ~is_one))
        found.append(2 * ranking(scores, is_one, group, weights).auc - 1)
        spreads.append(np.sqrt((ones + rest + 1) / (3 * ones * rest)))
        varies |= bool(standardised(scores, group).any())
    classes = np.isfinite(found).sum(axis=0) * varies
    # As if the classes' figures moved as one, which with two classes they do.
    mean_spreads = np.nansum(spreads, axis=0) / classes
    return np.where(classes > 0, np.nansum(found, axis=0) / classes, np.nan), mean_spreads**2


def _score_bound(mean: float, reach: float) -> float:
    """The concordance c that lies `reach` times sqrt(1 - c²) from the mean: near ±1 there is less scatter."""
    return (mean + reach * math.sqrt(max(1 + reach**2 - mean**2, 0))) / (1 + reach**2)
