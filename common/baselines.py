"""The simple guesses that a model has to beat. Each is fitted on the very rows that the model trains on.

Sums are taken without BLAS, and logarithms without the system's library, so that every machine gets the
same bits: a subset's baseline is part of its outcome.
"""

from functools import cached_property

import numpy as np

from fullrobin.common.arrays import Bools, Counts, Floats, Ints
from fullrobin.common.dataset import Dataset, Labels
from fullrobin.common.guess import Guess
from fullrobin.common.limits import MAX_ROWS
from fullrobin.common.metrics.losses import (
    LEAST_MEAN,
    LEAST_PROBABILITY,
    poisson_deviance,
    squared_miss,
    squared_probability_miss,
    surprise,
)
from fullrobin.common.metrics.metric import Metric
from fullrobin.common.metrics.sums import portable_log, sum_in_order, sum_over, tally

NUMBERS_AT_ONCE = 2_000_000
ABSURD = 1e6
"""Times the usual distance from the median."""
QUANTILES = (1, 5, 10, 20, 30, 40, 60, 70, 80, 90, 95, 99)
"""Percentiles that are tried under a metric whose best constant is unknown."""
CHANCE = "a ranking by chance"


def describe(guess: Guess, data: Dataset, labels: Labels) -> str:
    if guess.name or guess.rule != "class":
        return guess.name or _WORDS[guess.rule]
    sizes = np.bincount(data.y[~data.is_held_back].astype(np.int64), minlength=data.classes)
    if np.count_nonzero(sizes >= sizes[guess.class_number]) == 1:
        return "the commonest class"
    return f"always guessing {labels.classes[guess.class_number]!r}"


DRIFT_GUESS = "the last value plus the average step"
_UNFITTED = ("last value", "given", "risks")
_WORDS = {
    "mean": "the training mean",
    "median": "the training median",
    "shares": "the class shares",
    "last value": "the last value",
    "mean change": "the mean change",
    "drift": DRIFT_GUESS,
}


def simple_guesses(data: Dataset, metric: Metric) -> list[Guess]:
    """Those that need nothing but the targets. `Problem.guesses` has the rest."""
    guesses = [Guess("last value")] if data.latest is not None else []
    if data.changes:
        guesses.append(Guess("mean change"))
    if metric.constant == "chance":  # Any guess that never changes.
        return [*guesses, Guess("class", name=CHANCE)]
    if metric.constant == "quantile":
        others = (Guess("median", name=f"the training {at}% quantile", share=at / 100) for at in QUANTILES)
        return [*guesses, Guess("mean"), Guess("median"), *others]
    if metric.constant != "class":
        return [*guesses, Guess(metric.constant)]
    commonest_first = np.argsort(-np.bincount(data.y.astype(np.int64), minlength=data.classes), kind="stable")
    return [*guesses, *(Guess("class", number) for number in commonest_first.tolist())]


def further_rivals(data: Dataset) -> list[Guess]:
    """Never the baseline, but to be beaten too: any model learns a random walk's drift, which is easy."""
    return [Guess("drift")] if data.latest is not None and not data.classes else []


def can_be_baseline(guess: Guess, data: Dataset, metric: Metric) -> bool:
    """It may have come off the wire."""
    if guess.rule in ("given", "risks"):
        values = guess.values
        if values is None or values.shape != data.y.shape:
            return False
        if guess.rule == "risks":
            return data.classes == 2 and bool(np.isfinite(values).all())
        return bool((np.isin(values, np.arange(data.classes)) if data.classes else np.isfinite(values)).all())
    if guess.rule == "by cell":
        cell = guess.cell
        return cell is not None and cell.shape == data.y.shape and 0 <= cell.min() <= cell.max() < MAX_ROWS
    return any(
        (guess.rule, guess.class_number, guess.share) == (one.rule, one.class_number, one.share)
        for one in simple_guesses(data, metric)
    )


class Baseline:
    """One guess on one data set. Its methods take `draws`: trainings by pieces."""

    def __init__(self, data: Dataset, metric: Metric, guess: Guess) -> None:
        self._data, self._metric, self._guess = data, metric, guess
        # A guess of numbers is offset + scale * c, where only c is fitted.
        ones, latest = np.ones(len(data.y)), data.y * 0 if data.latest is None else data.latest
        self._offset = latest if guess.rule in ("last value", "mean change", "drift") else 0 * ones
        self._offset = self._offset if guess.values is None else guess.values
        self._scale = latest if guess.rule == "mean change" else ones

    def predict(self, draws: Counts, rows: Ints) -> Floats:
        """Those rows by outputs, from a single training."""
        if self._guess.cell is not None:
            return np.asarray(self._cell_means(draws, self._guess.cell)[self._guess.cell[rows]])
        data, fitted = self._data, self._fit(draws[None])[0]
        if not data.classes:
            return np.asarray(self._offset[rows] + self._scale[rows] * fitted)[:, None]
        if self._guess.rule == "risks":
            return np.column_stack([1 - self._offset[rows], self._offset[rows]])
        if self._guess.rule in _UNFITTED:
            return np.eye(data.classes)[self._offset[rows].astype(np.int64)]
        return np.broadcast_to(fitted, (len(rows), data.classes))

    def group_losses(self, draws: Counts, tested: Bools) -> Floats:
        """Trainings by groups by strata: the sum of its losses on each group's rows, if that is `tested`."""
        data, loss = self._data, self._metric.loss
        if self._guess.rule in (*_UNFITTED, "class"):
            return np.broadcast_to(self._unfitted_losses, (len(draws), *self._unfitted_losses.shape))
        if self._guess.rule == "by cell" or loss is None:
            return np.array([self._losses_of(*one) for one in zip(draws, tested, strict=True)])
        losses, width = self._by_classes, len(data.splits.rows) * data.outputs
        if loss is squared_miss:
            losses = self._by_moments
        elif loss is poisson_deviance and self._guess.rule == "mean":
            losses = self._by_counts
        elif not data.classes:
            losses, width = self._by_rows, len(data.y)
        parts = np.array_split(draws, min(len(draws) * width // NUMBERS_AT_ONCE + 1, len(draws) or 1))
        return np.concatenate([losses(self._fit(some)) for some in parts])

    def _fit(self, draws: Counts) -> Floats:
        """Trainings by outputs."""
        data, rule = self._data, self._guess.rule
        if rule in _UNFITTED:
            return np.zeros((len(draws), 1))
        if rule == "class":
            return np.tile(np.eye(data.classes)[self._guess.class_number], (len(draws), 1))
        if rule == "median":
            times = draws[:, data.piece[self._by_target]]
            if data.weights is None:
                ranks = np.cumsum(times, axis=1, dtype=np.int64)
            else:
                ranks = np.cumsum(times * data.weights[self._by_target], axis=1)
            mark = self._guess.share * ranks[:, -1:]
            middles = [(ranks < mark).sum(axis=1), (ranks <= mark).sum(axis=1)]
            return np.asarray(data.y[self._by_target].take(middles, mode="clip").mean(axis=0)[:, None])
        sums = sum_over(draws, self._piece_sums)
        means = sums[:, 1:] / np.where(sums[:, :1] > 0, sums[:, :1], 1)
        return means if rule == "shares" else self._centre + means

    def _by_moments(self, fitted: Floats) -> Floats:
        weight, mean, scatter = self._group_moments
        # Worked out groups by trainings, so that numpy's loops are long.
        misses = (fitted - self._centre).T - mean[:, None]
        return np.asarray((scatter[:, None] + weight[:, None] * misses**2).T[:, :, None])

    def _by_counts(self, fitted: Floats) -> Floats:
        """A group's deviance is that from its own mean, plus that of its mean."""
        (weight, mean, _), guessed = self._group_moments, np.maximum(fitted, LEAST_MEAN)
        mean = np.maximum(mean + self._centre, 0)
        logs = portable_log(np.where(mean > 0, mean, 1.0)) - portable_log(guessed)
        return np.asarray(self._deviances + 2 * weight * (mean * logs - mean + guessed).clip(0))[:, :, None]

    def _by_rows(self, fitted: Floats) -> Floats:
        data, rows = self._data, self._by_group
        guessed = self._offset[rows] + self._scale[rows] * fitted
        assert self._metric.loss
        losses = self._metric.loss(np.tile(data.y[rows], len(fitted)), guessed.reshape(-1, 1))
        if data.weights is not None:
            losses = losses.reshape(guessed.shape) * data.weights[rows]
        firsts = np.cumsum(data.splits.group_rows) - data.splits.group_rows
        return np.add.reduceat(losses.reshape(guessed.shape), firsts, axis=1)[:, :, None]

    def _by_classes(self, fitted: Floats) -> Floats:
        """Its sums are running ones: `sum` takes another order for a training that is alone."""
        data, loss, shares = self._data, self._metric.loss, fitted
        assert loss
        if loss is surprise:
            each = -portable_log(np.maximum(shares, LEAST_PROBABILITY))
        elif loss is squared_probability_miss:
            each = (np.cumsum(shares**2, axis=1)[:, -1:] - 2 * shares + 1) / (2 if data.classes == 2 else 1)
        else:
            each = np.column_stack([loss(np.full(len(shares), k * 1.0), shares) for k in range(data.classes)])
        losses = each[:, None, :] * self._group_classes
        return np.asarray(losses if self._metric.by_class else np.cumsum(losses, axis=2)[:, :, -1:])

    def _class_rows(self, part: Ints, parts: int) -> Floats:
        return tally(self._data.weights, part, parts, self._data.y.astype(np.int64), self._data.classes)

    @cached_property
    def _group_classes(self) -> Floats:
        return self._class_rows(self._data.group, self._data.groups)

    @cached_property
    def _unfitted_losses(self) -> Floats:
        return self._losses_of(
            np.zeros(len(self._data.splits.rows), np.uint16), np.ones(self._data.groups, np.bool_)
        )

    def _losses_of(self, draws: Counts, tested: Bools) -> Floats:
        data, rows = self._data, np.flatnonzero(tested[self._data.group])
        truth = data.truth.only(rows)
        return self._metric.summed_losses(truth, self.predict(draws, rows), data.group[rows], data.groups)

    def _cell_means(self, draws: Counts, cell: Ints) -> Floats:
        """Cells by outputs. One with no training row gets the mean of them all."""
        data, times, cells = self._data, draws[self._data.piece] * self._weights, int(cell.max()) + 1
        if data.classes:
            sums = tally(times, cell, cells, data.y.astype(np.int64), data.classes)
        else:
            sums = tally(times * data.y, cell, cells)
        rows = tally(times, cell, cells)
        whole = float(sum_in_order(rows, 0)[0])
        return np.where(rows > 0, sums / np.where(rows > 0, rows, 1), sum_in_order(sums, 0) / (whole or 1))

    @property
    def _weights(self) -> Floats:
        return self._data.truth.row_weights

    @cached_property
    def _deviances(self) -> Floats:
        """Each group's, from its own mean."""
        data, means = self._data, self._group_moments[1] + self._centre
        return self._metric.summed_losses(data.truth, means[data.group, None], data.group, data.groups)[:, 0]

    @cached_property
    def _fitting(self) -> Floats:
        """The c that would suit each row."""
        return (self._data.y - self._offset) / self._scale

    @cached_property
    def _centre(self) -> float:
        """Distances from it keep their digits, however large the values are.

        It is a winsorised mean, since one absurd row would cost the trainings that never see it theirs.
        """
        middle = np.median(self._fitting)
        apart = np.abs(self._fitting - middle)
        reach = ABSURD * np.median(apart[apart > 0]) if apart.any() else 0.0
        return float(self._fitting.clip(middle - reach, middle + reach).mean())

    @cached_property
    def _piece_sums(self) -> Floats:
        """Each piece's rows, and then those of each class or their distances from the centre."""
        data = self._data
        rows = tally(data.weights, data.piece, len(data.splits.rows))
        if data.classes:
            return np.column_stack([rows, self._class_rows(data.piece, len(rows))])
        return np.column_stack(
            [rows, tally((self._fitting - self._centre) * self._weights, data.piece, len(rows))]
        )

    @cached_property
    def _group_moments(self) -> tuple[Floats, Floats, Floats]:
        group, weights, values = (
            self._data.group,
            self._scale**2 * self._weights,
            self._fitting - self._centre,
        )
        weight = tally(weights, group, self._data.groups)[:, 0]
        mean = np.bincount(group, weights * values) / weight
        return weight, mean, tally(weights * (values - mean[group]) ** 2, group, len(mean))[:, 0]

    @cached_property
    def _by_target(self) -> Ints:
        return np.argsort(self._data.y, kind="stable")

    @cached_property
    def _by_group(self) -> Ints:
        return np.argsort(self._data.group, kind="stable")
