"""How a committee errs: which classes it confuses, or how its misses are spread.

Nothing here holds a single row's values, so all of it may go into a page that is passed around.
"""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from fullrobin.common.arrays import Floats, Ints
from fullrobin.common.limits import LEAST_ROWS_SHOWN
from fullrobin.coordinator.committee.estimates import Trained
from fullrobin.coordinator.committee.predictor import Residuals, refusal

LEVELS = tuple(Fraction(level, 100) for level in (50, 80, 90, 95, 99))
MOST_BINS = 10
ROWS_IN_A_BIN = 10
GROUPS_IN_A_BIN = 3
"""Both at the least, so that no mean tells of one row or subject."""


@dataclass(frozen=True)
class ConfusionRow:
    """The rows of one true class."""

    answers: list[int] | None
    """How many were given each class. None if they are too few to show."""
    recall: float | None


@dataclass(frozen=True)
class Bin:
    """Rows with like predictions."""

    rows: int
    predicted: float
    observed: float
    """Both are means."""
    rmse: float


@dataclass(frozen=True)
class Diagnostics:
    """A confusion matrix for classes, or the other two for numbers."""

    confusion: list[ConfusionRow]
    calibration: list[Bin]
    margins: dict[float, float | None]
    """By level: the size that so many misses stay within. None where there are too few rows or groups."""


def diagnose(trained: Trained) -> Diagnostics:
    data, held_out = trained.data, trained.held_out
    if held_out is None:
        return Diagnostics([], [], {})
    y = data.y[trained.tested_rows]
    if data.classes:
        counts = np.zeros((data.classes, data.classes), np.int64)
        np.add.at(counts, (y.astype(np.int64), held_out.argmax(axis=1)), 1)
        confusion = [
            ConfusionRow(row, row[k] / sum(row)) if sum(row) >= LEAST_ROWS_SHOWN else ConfusionRow(None, None)
            for k, row in enumerate(counts.tolist())
        ]
        return Diagnostics(confusion, [], {})
    residuals = Residuals(trained, held_out)
    margins = {float(level): None if refusal(trained, level) else residuals.margin(level) for level in LEVELS}
    subject = trained.tested_rows if trained.layout.stages else data.group
    return Diagnostics([], _calibration(y, held_out[:, 0], subject), margins)


def _calibration(y: Floats, predicted: Floats, subject: Ints) -> list[Bin]:
    for count in range(min(MOST_BINS, len(y) // ROWS_IN_A_BIN), 1, -1):
        bins = np.array_split(np.argsort(predicted, kind="stable"), count)
        if all(len(np.unique(subject[rows])) >= GROUPS_IN_A_BIN for rows in bins):
            return [_bin(y[rows], predicted[rows]) for rows in bins]
    return []


def _bin(y: Floats, predicted: Floats) -> Bin:
    return Bin(len(y), float(predicted.mean()), float(y.mean()), float(np.mean((y - predicted) ** 2)) ** 0.5)
