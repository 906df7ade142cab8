"""What held-out predictions show besides their error: R² and bias, or AUC, Brier score and calibration."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fullrobin.common.arrays import Bools, Floats
from fullrobin.common.metrics import row_losses
from fullrobin.coordinator.inference import Interval, Units, is_binary, share_interval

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


def as_probabilities(y: Floats, predictions: Floats) -> Floats | None:
    """Rows by classes. Numbers predicted for a target of 0s and 1s count as risks."""
    if predictions.shape[1] > 1:
        return predictions
    return np.column_stack([1 - predictions, predictions]) if is_binary(y) else None


def measure(y: Floats, predictions: Floats, probabilities: Floats | None, units: Units) -> dict[str, Any]:
    """The fields of `Measures`."""
    rows, replicates = units.sums(np.ones(len(y))), {}
    with np.errstate(divide="ignore", invalid="ignore"):
        if predictions.shape[1] == 1:
            misses, centred = predictions[:, 0] - y, y - y.mean()
            scatter = units.sums(centred**2) - units.sums(centred) ** 2 / rows
            replicates["r2"] = 1 - units.sums(misses**2) / (scatter if np.ptp(y) else 0.0)
            replicates["bias"] = units.sums(misses) / rows
        if probabilities is not None:
            risks, events = _risks(y, probabilities)
            replicates["auc"] = _auc(y, probabilities, units)
            replicates["brier"] = units.sums(row_losses("brier", y, probabilities.clip(0, 1))) / rows
            replicates["calibration"] = units.sums(risks - events) / rows
    found: dict[str, Any] = {}
    for name, values in replicates.items():
        if np.isfinite(values[0]):
            interval = units.error_interval(values) if name == "brier" else units.interval(values)
            least, most = _BOUNDS.get(name, (-np.inf, np.inf))
            found[name] = float(values[0])
            # A perfect ranking of a few rows has no scatter, and proves little.
            if interval and (name != "auc" or interval[1] - interval[0] > 1e-9):
                found[f"{name}_interval"] = (max(interval[0], least), min(interval[1], most))
    return found


_BOUNDS = {"r2": (-np.inf, 1.0), "auc": (0.0, 1.0), "brier": (0.0, 2.0), "calibration": (-1.0, 1.0)}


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


def _auc(y: Floats, probabilities: Floats, units: Units) -> Floats:
    """Its replicates, to first order: from each row's place among the rows of the other side, as DeLong's."""
    present = np.unique(y).astype(np.int64).tolist()
    if len(present) < 2:
        return np.full(1, np.nan)
    replicates = []
    for number in [1] if probabilities.shape[1] == 2 else present:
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
