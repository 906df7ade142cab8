"""How a model's performance differs from group to group, and what to expect in one more.

Figures are pooled by random effects, as TRIPOD-Cluster (2023) asks: tau by Paule and Mandel (1982), I² by
Higgins and Thompson (2002), and the mean's interval by Hartung and Knapp (2001).
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from fullrobin.common.arrays import Floats, Ints
from fullrobin.common.metrics.metric import Metric
from fullrobin.common.metrics.ranking import ranking
from fullrobin.common.metrics.truth import Truth
from fullrobin.coordinator.evaluation.calibration import Recalibration, log_odds
from fullrobin.coordinator.evaluation.gain import LEAST_EVENTS
from fullrobin.coordinator.evaluation.intervals import Interval, t_quantile, within
from fullrobin.coordinator.evaluation.predictions import Predictions
from fullrobin.coordinator.evaluation.units import LEAST_UNITS, effective_rows

NEW_GROUP_TAIL = 0.05
"""A range holds 90% of new groups."""
ROOT = 3
"""Groups' errors are skewed, and their cube roots nearly normal (Wilson and Hilferty, 1931)."""


@dataclass(frozen=True)
class Pooled:
    estimate: float
    interval: Interval
    tau: float
    """The standard deviation of the groups' true values. For the AUC, of its logit."""
    i2: float
    """The share of their scatter that is not chance."""
    new_group_interval: Interval
    """What would be measured in 90% of new groups, of the size of these."""
    groups: int
    """How many have the figure."""


def across_groups(model: Predictions) -> dict[str, Pooled]:
    """For risks of an event: `auc`, `calibration_slope` and `calibration_intercept`, so far as they exist."""
    rows, probabilities = model.rows, model.probabilities
    if not rows.has_peer_groups or probabilities is None or probabilities.shape[1] != 2:
        return {}
    group, weights, events = rows.by_group.of_row, rows.row_weights, rows.y == 1
    with np.errstate(all="ignore"):
        auc = ranking(probabilities[:, 1], events, group, weights).auc
        found = {
            "auc": _pooled_auc(auc, *(effective_rows(weights * side, group) for side in (events, ~events)))
        }
        if (odds := log_odds(probabilities)) is not None:
            slopes = Recalibration(rows, odds, group, with_slope=True)
            found["calibration_slope"] = random_effects(slopes.estimates, slopes.variances)
            found["calibration_intercept"] = random_effects(*_intercepts(rows, odds, group))
    return {name: pooled for name, pooled in found.items() if pooled}


def new_group_interval(
    model: Predictions, metric: Metric, pooled: dict[str, Pooled], mean: Interval | None
) -> Interval | None:
    """The range of the error that would be measured in 90% of new groups, of the size of these.

    It takes in `mean`, the interval of the error over all groups, since one group is no surer than that.
    """
    rows, errors = model.rows, model.errors_by_group(metric)
    if metric.shown_as and metric.name in pooled:  # One figure has one range.
        low, high = pooled[metric.name].new_group_interval
        return metric.shown_as.best - high, metric.shown_as.best - low
    errors = errors[np.isfinite(errors)]
    if not rows.has_peer_groups or len(errors) < LEAST_UNITS:
        return None
    roots = errors ** (1 / ROOT)
    reach = t_quantile(len(roots) - 1, NEW_GROUP_TAIL) * roots.std(ddof=1) * math.sqrt(1 + 1 / len(roots))
    low, high = (max(float(roots.mean() + side * reach), 0.0) ** ROOT for side in (-1, 1))
    if metric.needs == "classes" and not metric.own:  # Counts of mistakes can agree by chance.
        step = rows.by_group.count / len(rows)
        low, high = min(low, float(errors.mean()) - step), max(high, float(errors.mean()) + step)
    low, high = min(low, *mean or [low]), max(high, *mean or [high])
    return within((low, high), 0.0, metric.highest(rows.classes)) if math.isfinite(high) else None


def random_effects(
    values: Floats, variances: Floats, shown: Callable[[float], float] = float
) -> Pooled | None:
    """`shown` turns a value back to the figure's own scale."""
    known = np.isfinite(values) & np.isfinite(variances) & (variances > 0)
    values, variances, freedom = values[known], variances[known], int(known.sum()) - 1
    if len(values) < LEAST_UNITS:
        return None

    def fit(between: float) -> tuple[float, float, Floats]:
        """The mean, Cochran's Q and the weights."""
        weights = 1 / (variances + between)
        mean = float(weights @ values / weights.sum())
        return mean, float(weights @ (values - mean) ** 2), weights

    between = 0.0
    mean, fixed_q, weights = _, q, _ = fit(between)
    # Q is convex and falls, so Newton's method climbs to the variance at which it is its expectation.
    while q > freedom * (1 + 1e-10):
        between += (q - freedom) / float(weights**2 @ (values - mean) ** 2)
        mean, q, weights = fit(between)
    doubt = 1 / float(weights.sum())
    reach = t_quantile(freedom) * math.sqrt(doubt)
    range_ = t_quantile(freedom, NEW_GROUP_TAIL) * math.sqrt(between + doubt + float(np.median(variances)))
    return Pooled(
        estimate=shown(mean),
        interval=(shown(mean - reach), shown(mean + reach)),
        tau=math.sqrt(between),
        i2=1 - freedom / max(fixed_q, freedom),
        new_group_interval=(shown(mean - range_), shown(mean + range_)),
        groups=len(values),
    )


def _intercepts(rows: Truth, odds: Floats, group: Ints) -> tuple[Floats, Floats]:
    """With their variances. Each group's own, unless some group has too few events or others.

    A group with no event has no intercept, and leaving it out would make the risks look too low. Then each
    is one step from the intercept of all rows, as in Peto's method (Yusuf and others, 1985).
    """
    if np.bincount(2 * group + rows.y.astype(np.int64), minlength=2 * group.max() + 2).min() >= LEAST_EVENTS:
        own = Recalibration(rows, odds, group, with_slope=False)
        return own.estimates, own.variances
    common, weights = Recalibration(rows, odds, 0 * group, with_slope=False).estimates[0], rows.row_weights
    risks = 1 / (1 + np.exp(-odds - common))
    firmness = weights * risks * (1 - risks)
    firm = np.bincount(group, firmness)
    steps = np.bincount(group, weights * (rows.y - risks)) / firm
    return common + steps, np.bincount(group, weights * firmness) / firm**2


def _pooled_auc(auc: Floats, ones: Floats, rest: Floats) -> Pooled | None:
    """As logits, with the variances of Hanley and McNeil (1982). A perfect ranking gets half a wrong pair."""
    pairs = ones * rest
    auc = auc.clip(least := 0.5 / (pairs + 1), 1 - least)
    variances = (1 + (ones - 1) * (1 - auc) / (2 - auc) + (rest - 1) * auc / (1 + auc)) / pairs
    found = random_effects(np.log(auc / (1 - auc)), variances / (auc * (1 - auc)), _from_logit)
    if found is None:
        return None
    # No logit reaches a perfect ranking, which is common in a small group.
    (low, high), edge = found.new_group_interval, float(np.nanmax(least))
    return replace(found, new_group_interval=(0.0 if low < edge else low, 1.0 if high > 1 - edge else high))


def _from_logit(logit: float) -> float:
    return (1 + math.tanh(logit / 2)) / 2
