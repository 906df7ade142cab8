"""What held-out predictions show besides their error: R² and bias, or AUC, Brier score and calibration."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from fullrobin.common.arrays import Floats
from fullrobin.common.metrics.losses import squared_probability_miss
from fullrobin.common.metrics.ranking import ranked_classes, ranking
from fullrobin.common.metrics.truth import Truth
from fullrobin.coordinator.evaluation.calibration import Recalibration, log_odds, risks_and_events
from fullrobin.coordinator.evaluation.intervals import Interval, Z, within
from fullrobin.coordinator.evaluation.predictions import Predictions
from fullrobin.coordinator.evaluation.units import Units


@dataclass(frozen=True, kw_only=True)
class Measures:
    """Each is None where it does not apply or cannot be had."""

    r2: float | None = None
    r2_interval: Interval | None = None
    bias: float | None = None
    """The mean of the prediction less the target."""
    bias_interval: Interval | None = None
    auc: float | None = None
    """With more than two classes, the mean over each class against the rest."""
    auc_interval: Interval | None = None
    brier: float | None = None
    brier_interval: Interval | None = None
    calibration: float | None = None
    """The mean predicted risk less the share of events. With more classes, confidence less accuracy."""
    calibration_interval: Interval | None = None
    calibration_slope: float | None = None
    """Below 1 where the risks are too extreme."""
    calibration_slope_interval: Interval | None = None
    calibration_intercept: float | None = None
    """In log odds. Above 0 where the risks are too low."""
    calibration_intercept_interval: Interval | None = None


@dataclass(frozen=True)
class Measure:
    title: str
    meaning: str
    of_probabilities: bool
    """Otherwise it is of predicted numbers."""
    replicates: Callable[[Truth, Floats, Units], Floats]
    """From the targets and the predictions."""
    interval: Callable[[Units, Floats], Interval | None] = Units.interval
    range: Interval = (-math.inf, math.inf)
    alone: Callable[[Truth, Floats], tuple[float, float]] | None = None
    """The figure and its usual variance, for the rows of a single group that have no order in time."""


def measure(model: Predictions, units: Units) -> dict[str, Any]:
    """The fields of `Measures`."""
    found: dict[str, Any] = {}
    numbers = None if model.rows.classes else model.values[:, 0]
    for name, each in MEASURES.items():
        predicted = model.probabilities if each.of_probabilities else numbers
        if predicted is None or model.are_classes or (model.are_scores and name != "auc"):
            continue
        with np.errstate(all="ignore"):
            if each.alone and model.rows.by_group.count == 1 and model.rows.time is None:
                figure, variance = each.alone(model.rows, predicted)
                interval: Interval | None = figure - Z * variance**0.5, figure + Z * variance**0.5
            else:
                replicates = each.replicates(model.rows, predicted, units)
                figure = float(replicates[0])
                interval = each.interval(units, replicates) if math.isfinite(figure) else None
        if math.isfinite(figure):
            found |= {name: figure, f"{name}_interval": within(interval, *each.range)}
    return found


def _r2(truth: Truth, predicted: Floats, units: Units) -> Floats:
    y, mean = truth.y, partial(units.means, weights=truth.row_weights)
    centred = y - y.mean()
    return 1 - mean((predicted - y) ** 2) / (mean(centred**2) - mean(centred) ** 2 if np.ptp(y) else 0.0)


def _auc(truth: Truth, probabilities: Floats, units: Units) -> Floats:
    """Its replicates, to first order: from each row's place among the rows of the other side, as DeLong's."""
    y, weights, replicates = truth.y, truth.row_weights, []
    for number in ranked_classes(y, probabilities.shape[1]):
        is_one = y == number
        found = ranking(probabilities[:, number], is_one, np.zeros(len(y), np.int64), weights)
        shifts = (
            units.means(found.influence, weights * side) * (weights @ side / weights.sum())
            for side in (is_one, ~is_one)
        )
        replicates.append(found.auc[0] + sum(shift - shift[0] for shift in shifts))
    return np.asarray(np.mean(replicates, axis=0))


def _recalibrated(truth: Truth, probabilities: Floats, units: Units, with_slope: bool) -> Floats:
    fit = _recalibration(truth, probabilities, with_slope)
    return np.full(1, np.nan) if fit is None else fit.replicates(units)


def _walds(truth: Truth, probabilities: Floats, with_slope: bool) -> tuple[float, float]:
    fit = _recalibration(truth, probabilities, with_slope)
    return (math.nan, math.nan) if fit is None else (float(fit.estimates[0]), float(fit.variances[0]))


def _recalibration(truth: Truth, probabilities: Floats, with_slope: bool) -> Recalibration | None:
    odds = log_odds(probabilities)
    return None if odds is None else Recalibration(truth, odds, np.zeros(len(truth), np.int64), with_slope)


def _mean_of(value: Callable[[Floats, Floats], Floats]) -> Callable[[Truth, Floats, Units], Floats]:
    return lambda truth, predicted, units: units.means(value(truth.y, predicted), truth.row_weights)


def _unless_perfect(units: Units, replicates: Floats) -> Interval | None:
    """A perfect ranking of a few rows has no scatter, and proves little."""
    return units.interval(replicates) if np.ptp(replicates) > 1e-9 else None


MEASURES = {
    "r2": Measure(
        "R squared",
        "the share of the target's variance that the predictions explain",
        False,
        _r2,
        range=(-math.inf, 1.0),
    ),
    "bias": Measure(
        "Bias",
        "the mean of the prediction less the true value",
        False,
        _mean_of(lambda y, predicted: predicted - y),
    ),
    "auc": Measure(
        "AUC",
        "how often a row of a class is ranked above a row of another",
        True,
        _auc,
        _unless_perfect,
        (0.0, 1.0),
    ),
    "brier": Measure(
        "Brier score",
        "the mean squared error of the probabilities",
        True,
        _mean_of(lambda y, risks: squared_probability_miss(y, risks.clip(0, 1))),
        Units.error_interval,
        (0.0, 2.0),
    ),
    "calibration": Measure(
        "Calibration",
        "the mean predicted risk less the share of events",
        True,
        _mean_of(lambda y, risks: np.subtract(*risks_and_events(y, risks))),
        range=(-1.0, 1.0),
    ),
    "calibration_slope": Measure(
        "Calibration slope",
        "1 if the risks are as extreme as they should be, and below 1 if they are too extreme",
        True,
        partial(_recalibrated, with_slope=True),
        alone=partial(_walds, with_slope=True),
    ),
    "calibration_intercept": Measure(
        "Calibration intercept",
        "0 if the risks are right on average, and above 0 if they are too low",
        True,
        partial(_recalibrated, with_slope=False),
        alone=partial(_walds, with_slope=False),
    ),
}
"""By their fields in `Measures`."""
