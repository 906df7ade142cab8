"""A committee's held-out predictions against the truth: which classes it confuses, or how far it misses."""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from fullrobin.common.arrays import Bools, Floats
from fullrobin.common.dataset import Dataset
from fullrobin.coordinator.committee import intervals
from fullrobin.coordinator.committee.fusers import Fusion
from fullrobin.coordinator.committee.trained import Trained

LEVELS = tuple(Fraction(level, 100) for level in (50, 80, 90, 95, 99))
POINTS_LEVEL = Fraction(90, 100)
MOST_POINTS = 1_000
INTERVAL_METHODS = {"bootstrap": "jackknife+-after-bootstrap", "cv": "jackknife+", "group-cv": "CV+"}


@dataclass(frozen=True)
class ConfusionRow:
    """The rows of one true class."""

    answers: list[int]
    """How many were given each class."""
    recall: float | None


@dataclass(frozen=True)
class Residuals:
    interval_method: str
    median_margins: dict[float, float | None]
    """By level. None where there are too few rows or groups for it."""
    points: list[dict[str, float]]
    """Evenly spaced rows: truth, predicted and, if `has_margins`, margin and outside at `POINTS_LEVEL`."""
    has_margins: bool


@dataclass(frozen=True)
class Diagnostics:
    """One of the two, once every row has a held-out prediction."""

    confusion: list[ConfusionRow] | None = None
    residuals: Residuals | None = None


def diagnose(trained: Trained) -> Diagnostics:
    data, fusion, held_out = trained.workload.dataset, trained.fusion, trained.held_out
    if fusion is None or held_out is None:
        return Diagnostics()
    if data.classes:
        return Diagnostics(confusion=_confusion(data, held_out))
    method = trained.config.method
    in_folds = method == "cv" and trained.layout.cv < data.groups
    return Diagnostics(residuals=_residuals(fusion, INTERVAL_METHODS["group-cv" if in_folds else method]))


def _confusion(data: Dataset, held_out: Floats) -> list[ConfusionRow]:
    counts = np.zeros((data.classes, data.classes), np.int64)
    np.add.at(counts, (data.y.astype(np.int64), held_out.argmax(axis=1)), 1)
    return [
        ConfusionRow(row, row[true] / sum(row) if any(row) else None)
        for true, row in enumerate(counts.tolist())
    ]


def _residuals(fusion: Fusion, interval_method: str) -> Residuals:
    data, predicted = fusion.members.data, fusion.held_out[:, 0]
    margins = {
        level: intervals.margins(fusion, level) for level in LEVELS if not intervals.refusal(data, level)
    }
    medians = {
        float(level): float(np.median(margins[level])) if level in margins else None for level in LEVELS
    }
    columns: dict[str, Floats | Bools] = {"truth": data.y, "predicted": predicted}
    if (margin := margins.get(POINTS_LEVEL)) is not None:
        columns |= {"margin": margin, "outside": np.abs(data.y - predicted) > margin * (1 + 1e-9)}
    rows = np.linspace(0, len(data.y) - 1, min(len(data.y), MOST_POINTS)).round().astype(np.int64)
    points = [{name: column[row].item() for name, column in columns.items()} for row in rows]
    return Residuals(interval_method, medians, points, margin is not None)
