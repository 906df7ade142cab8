"""What held-out predictions show besides their error: R² and bias, or AUC, Brier score and calibration."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from fullrobin.common.arrays import Bools, Floats
from fullrobin.common.metrics.losses import squared_probability_miss
from fullrobin.coordinator.evaluation.intervals import Interval, share_interval, within
from fullrobin.coordinator.evaluation.predictions import Predictions
from fullrobin.coordinator.evaluation.units import Units

CALIBRATION_BINS = 10
LEAST_IN_A_BIN = 10
"""So that a bin is a finding, and shows no single row's target."""
_COUNTLESS = 10**15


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


@dataclass(frozen=True)
class CalibrationBin:
    rows: int
    predicted: float
    observed: float
    observed_interval: Interval


@dataclass(frozen=True)
class Measure:
    title: str
    meaning: str
    of_probabilities: bool
    """Otherwise it is of predicted numbers."""
    replicates: Callable[[Floats, Floats, Units], Floats]
    """From the targets and the predictions."""
    interval: Callable[[Units, Floats], Interval | None] = Units.interval
    range: Interval = (-math.inf, math.inf)


def measure(model: Predictions, units: Units) -> dict[str, Any]:
    """The fields of `Measures`."""
    found: dict[str, Any] = {}
    numbers = None if model.rows.classes else model.values[:, 0]
    for name, each in MEASURES.items():
        if (predicted := model.probabilities if each.of_probabilities else numbers) is not None:
            with np.errstate(divide="ignore", invalid="ignore"):
                replicates = each.replicates(model.rows.y, predicted, units)
            if np.isfinite(replicates[0]):
                found[name] = float(replicates[0])
                found[f"{name}_interval"] = within(each.interval(units, replicates), *each.range)
    return found


def calibration_curve(y: Floats, probabilities: Floats) -> list[CalibrationBin]:
    """In bins of about equal size, from the lowest risk up. The intervals treat rows as independent."""
    risks, events = _risks(y, probabilities)
    count = min(CALIBRATION_BINS, len(y) // LEAST_IN_A_BIN)
    if not count:
        return []
    ordered, edges, last = np.sort(risks), [], 0
    for end in np.searchsorted(ordered, ordered[len(y) * np.arange(1, count) // count - 1], "right").tolist():
        if min(end - last, len(y) - end) >= LEAST_IN_A_BIN:  # Equal risks stay together.
            edges.append(ordered[end - 1])
            last = end
    bins = np.searchsorted(edges, risks)
    totals = zip(*(np.bincount(bins, each).tolist() for each in (None, risks, events)), strict=True)
    return [
        CalibrationBin(rows, risk / rows, hits / rows, share_interval(round(hits), rows, _COUNTLESS))
        for rows, risk, hits in totals
    ]


def _risks(y: Floats, probabilities: Floats) -> tuple[Floats, Bools]:
    """A probability for each row, and whether what it is of came about."""
    if probabilities.shape[1] == 2:
        return probabilities[:, 1].clip(0, 1), y == 1
    return probabilities.max(axis=1), probabilities.argmax(axis=1) == y


def ranked_classes(y: Floats, probabilities: Floats) -> list[int]:
    """Those that are each ranked against the rest."""
    return [1] if probabilities.shape[1] == 2 else list(np.unique(y).astype(np.int64))


def _r2(y: Floats, predicted: Floats, units: Units) -> Floats:
    centred = y - y.mean()
    variance = units.means(centred**2) - units.means(centred) ** 2
    return 1 - units.means((predicted - y) ** 2) / (variance if np.ptp(y) else 0.0)


def _auc(y: Floats, probabilities: Floats, units: Units) -> Floats:
    """Its replicates, to first order: from each row's place among the rows of the other side, as DeLong's."""
    if not np.ptp(y):
        return np.full(1, np.nan)
    replicates = []
    for number in ranked_classes(y, probabilities):
        scores, is_one = probabilities[:, number], y == number
        places = np.empty(len(y))
        for side in (is_one, ~is_one):
            others = np.sort(scores[~side])
            ranks = others.searchsorted(scores[side], "left") + others.searchsorted(scores[side], "right")
            places[side] = ranks / (2 * len(others))
        places[~is_one] = 1 - places[~is_one]
        ones, rest = (units.sums(places * side) / units.sums(side * 1.0) for side in (is_one, ~is_one))
        replicates.append(ones + rest - rest[0])
    return np.asarray(np.mean(replicates, axis=0))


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
        lambda y, predicted, units: units.means(predicted - y),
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
        lambda y, risks, units: units.means(squared_probability_miss(y, risks.clip(0, 1))),
        Units.error_interval,
        (0.0, 2.0),
    ),
    "calibration": Measure(
        "Calibration",
        "the mean predicted risk less the share of events",
        True,
        lambda y, risks, units: units.means(np.subtract(*_risks(y, risks))),
        range=(-1.0, 1.0),
    ),
}
"""By their fields in `Measures`."""
