"""A committee's held-out error with its interval, against the simple guesses; and how it errs.

Nothing here holds a single row's values, so all of it may go into a page that is passed around.
"""

from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Literal, TypeAlias

import numpy as np

from fullrobin.common.arrays import Floats, Ints
from fullrobin.common.baselines import Baseline, Guess, further_rivals, simple_guesses
from fullrobin.common.dataset import Labels
from fullrobin.coordinator.committee.estimates import Trained
from fullrobin.coordinator.committee.plans import FULL
from fullrobin.coordinator.committee.predictor import Residuals, refusal
from fullrobin.coordinator.inference import Answer, Gain, Interval, Units, judge_gain

Scope: TypeAlias = Literal["new rows", "new groups", "later periods"]

LEVELS = tuple(Fraction(level, 100) for level in (50, 80, 90, 95, 99))
FEW_GROUPS = 20
MOST_BINS = 10
ROWS_IN_A_BIN = 10
GROUPS_IN_A_BIN = 3
"""Both at the least, so that no mean tells of one row or subject."""


@dataclass(frozen=True)
class Verdict:
    """Its keys mean what a round robin's do."""

    answer: Answer
    scope: Scope
    rows: int
    error: float
    error_interval: Interval | None
    baseline: str
    baseline_error: float
    gain: float
    gain_interval: Interval | None
    reason: str | None


def judge(trained: Trained, labels: Labels) -> Verdict | None:
    if trained.held_out is None:
        return None
    data, loss, rows = trained.data, trained.workload.metric, trained.tested_rows
    y, sample = data.y[rows], trained.sample
    losses = trained.tested_losses(trained.held_out)
    guessed = {one: _held_out_losses(trained, one) for one in simple_guesses(data, loss)}
    guess, rival = min(guessed.items(), key=lambda pair: pair[1].sum())
    scope: Scope
    if trained.layout.stages:
        moments = rows if sample.moments is None else sample.moments[rows]
        scope, units = "later periods", Units.stretches(moments, sample.horizon, losses, rival - losses)
    elif data.groups < len(y):
        scope, units = "new groups", Units.groups(data.group)
    else:
        scope, units = "new rows", Units.rows(len(y))
    errors = units.errors(loss, y, data.classes, losses)

    def gain_over(other: Floats) -> Gain:
        return judge_gain(units, loss, y, data.classes, errors, units.errors(loss, y, data.classes, other))

    gain = gain_over(rival)
    for further in further_rivals(data) if gain.answer == "better" else ():
        if gain_over(_held_out_losses(trained, further)).answer != "better":
            gain = replace(gain, answer="unclear", reason="the series' drift explains the gain")
    # A group also sways the members that predict the others, which among few groups doubles the variance.
    widening = 1 if trained.layout.stages else (1 + min(FEW_GROUPS / data.groups, 1)) ** 0.5
    return Verdict(
        answer=gain.answer if np.ptp(y) else "unclear",  # On a constant target, only rounding can win.
        scope=scope,
        rows=len(y),
        error=float(losses.mean()),
        error_interval=units.error_interval(errors[0] + widening * (errors - errors[0])),
        baseline=guess.describe(data, labels),
        baseline_error=float(rival.mean()),
        gain=gain.gain,
        gain_interval=gain.gain_interval,
        reason=gain.reason,
    )


def _held_out_losses(trained: Trained, guess: Guess) -> Floats:
    """By tested row. Like the committee, the guess is fitted without that row's group, or on earlier rows."""
    data, layout, loss = trained.data, trained.layout, trained.workload.metric
    if layout.stages:
        counts = np.array(
            [np.bincount(data.group[: one.first_row], minlength=data.groups) > 0 for one in layout.stages]
        )
        tested = [np.arange(one.first_row, one.end_row) for one in layout.stages]
    else:
        counts = trained.workload.decode(layout.tasks("cv")).counts > 0
        tested = [np.flatnonzero(~one[data.group]) for one in counts]
    baseline, guessed = Baseline(data, loss, guess), np.empty((len(data.y), data.outputs))
    for draws, rows in zip(data.splits.draws(counts.astype(np.uint16), ~counts), tested, strict=True):
        guessed[rows] = baseline.predict(draws, rows)
    return trained.tested_losses(guessed[trained.tested_rows])


def plain_baseline(trained: Trained, labels: Labels) -> tuple[str, float]:
    """The mean, commonest class or last value, fitted on all rows. It needs no training to be known."""
    data, loss, rows = trained.data, trained.workload.metric, trained.tested_rows
    guess = simple_guesses(data, loss if data.classes else "mse")[0]
    guessed = Baseline(data, loss, guess).predict(trained.workload.decode(np.array([FULL])).draws[0], rows)
    return guess.describe(data, labels), float(trained.tested_losses(guessed).mean())


@dataclass(frozen=True)
class ConfusionRow:
    """The rows of one true class."""

    answers: list[int]
    """How many were given each class."""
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
        rows = enumerate(counts.tolist())
        return Diagnostics(
            [ConfusionRow(row, row[k] / sum(row) if any(row) else None) for k, row in rows], [], {}
        )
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
