"""What a measure of error declares, and all that follows from that. Lower is always better.

A prediction is a row: one number, or a probability for each class. A metric is a function of sums over rows.
So learners only add up losses, and the error on any selection of groups follows from those sums. They are
kept by stratum: each class if the metric weighs the classes alike, and otherwise all rows as one.
Every sum is weighted. A metric of whole groups, such as the AUC, shares each one's error among its rows.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from fullrobin.common.arrays import Bools, Floats, Ints
from fullrobin.common.dataset import Dataset
from fullrobin.common.errors import InputError
from fullrobin.common.metrics import metric_named, metric_names
from fullrobin.common.metrics.losses import Loss
from fullrobin.common.metrics.sums import sum_in_order, tally
from fullrobin.common.metrics.truth import Truth


class MetricFailed(InputError):
    """A user's own metric raised, or gave no number."""


@dataclass(frozen=True)
class Score:
    """How errors are shown, where people know the metric by another figure: `best + sign * error`."""

    best: float
    sign: int

    def of(self, error: float) -> float:
        return self.best + self.sign * error

    def of_interval(self, interval: tuple[float, float]) -> tuple[float, float]:
        low, high = sorted(map(self.of, interval))
        return low, high


def mean(loss: Floats, rows: Floats, size: Floats) -> Floats:
    return loss / rows


@dataclass(frozen=True, kw_only=True)
class Metric:
    name: str
    """As its file is called, with hyphens for underscores."""
    title: str
    """As in "an error rate of 5%"."""
    meaning: str
    """As in "the error is the share of rows given the wrong class"."""
    needs: Literal["numbers", "classes", "probabilities", "anything"]
    """What a model must predict. With "classes", the one that it chooses counts as certain."""
    loss: Loss | None = None
    """If a row's loss follows from its own target and prediction. Then it is the quicker to score."""
    of_rows: Callable[[Truth, Floats], Floats] | None = None
    """Otherwise the rows' losses, from all that is known of them."""
    is_of_groups: bool = False
    """Whether a row's loss depends on the others of its group."""
    counted: Callable[[Truth], Bools] | None = None
    """The rows that can be scored, if not all."""
    is_of_counts: bool = False
    """Whether predictions are means of counts, and so cannot be negative."""
    constant: Literal["mean", "median", "quantile", "shares", "class", "chance"]
    """The best guess that is the same for every row. Which "quantile" or "class" is found by trying."""
    pool: Callable[[Floats, Floats, Floats], Floats] = mean
    """The error, from the sum of some rows' losses, their number, and their sum of |y|."""
    by_class: bool = False
    """Whether each class is pooled on its own, and the error is the mean over those that occur."""
    power: int = 1
    """For numbers: the loss grows as the miss to this power."""
    highest: Callable[[int], float] = lambda classes: math.inf
    """The worst possible error. The best is 0."""
    unscaled: str | None = None
    """If it is divided by the targets' size, the metric that is not."""
    objection: Callable[[Truth, Truth], str | None] = lambda whole, tested: None
    """Why it cannot be used on a table with these rows, of which those are tested."""
    shown_as: Score | None = None
    own: Any = None
    """The `OwnMetric`, if it is the user's."""

    def __reduce__(self) -> tuple[object, ...]:
        return (metric_named, (self.name,)) if self.own is None else (getattr, (self.own, "metric"))

    @property
    def root(self) -> int:
        """The error grows as this root of the mean loss: 2 for rmse."""
        doubled, once = self.pool(np.array([2.0, 1.0]), np.ones(2), np.ones(2))
        return round(1 / math.log2(doubled / once))

    def suits(self, classes: int) -> bool:
        return self.needs == "anything" or (self.needs != "numbers") == (classes > 0)

    def check(self, data: Dataset) -> None:
        """Raises InputError unless it suits the data set."""
        if not self.suits(data.classes):
            choices = ", ".join(name for name in metric_names() if metric_named(name).suits(data.classes))
            task = "classification" if data.classes else "regression"
            raise InputError(
                f"The metric {self.name!r} does not suit {task}. Choose from {choices}, or change --task."
            )
        if self.is_of_counts and data.changes:
            raise InputError(f"{self.name} is for counts, and not for their changes. Leave out --changes.")
        tested = data.truth.only(np.flatnonzero(data.is_held_back)) if data.splits.held_back else data.truth
        if why := self.objection(data.truth, tested):
            raise InputError(why)

    def strata(self, classes: int) -> int:
        return classes if self.by_class else 1

    def losses(self, truth: Truth, predictions: Floats) -> Floats:
        """Each row's, before it is weighted."""
        if self.loss is not None:
            return self.loss(truth.y, predictions)
        assert self.of_rows is not None
        return self.of_rows(truth, predictions)

    def weights(self, truth: Truth) -> Floats | None:
        """How much each row counts. None if all count once."""
        return truth.weights if self.counted is None else truth.row_weights * self.counted(truth)

    def sums(self, values: Floats | None, truth: Truth, part: Ints, parts: int) -> Floats:
        """Parts by strata, of losses or another value. `part` is each row's group, piece or the like."""
        if (weights := self.weights(truth)) is not None:
            values = weights if values is None else weights * values
        stratum = truth.y.astype(np.int64) if self.by_class else 0
        return tally(values, part, parts, stratum, self.strata(truth.classes))

    def summed_losses(self, truth: Truth, predictions: Floats, part: Ints, parts: int) -> Floats:
        sums = self.sums(self.losses(truth, predictions), truth, part, parts)
        return np.maximum(sums, 0.0) if self.is_of_groups else sums  # Its rows' shares may be negative.

    def totals(self, truth: Truth, part: Ints, parts: int) -> Floats:
        """What losses are divided by: for each part, its rows in each stratum, and then its sum of |y|."""
        sizes = np.abs(truth.y) if truth.weights is None else np.abs(truth.y) * truth.weights
        return np.hstack([self.sums(None, truth, part, parts), tally(sizes, part, parts)])

    def errors(self, losses: Floats, totals: Floats) -> Floats:
        """From summed losses (... by strata) and the `totals` of the same rows. NaN if there are none."""
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            if not self.by_class:
                return np.asarray(self.pool(losses[..., 0], totals[..., 0], totals[..., -1]))
            present = totals[..., :-1] > 0
            each = np.where(present, self.pool(losses, totals[..., :-1], totals[..., -1:]), 0.0)
            return np.asarray(sum_in_order(each, axis=-1) / present.sum(axis=-1))

    def of_losses(self, losses: Floats, truth: Truth) -> float:
        """The error of rows with these losses."""
        whole = np.zeros(len(truth), np.int64)
        sums = self.sums(losses, truth, whole, 1)
        return float(
            self.errors(sums.clip(0) if self.is_of_groups else sums, self.totals(truth, whole, 1))[0]
        )

    def score(self, truth: Truth, predictions: Floats) -> float:
        return self.of_losses(self.losses(truth, predictions), truth)
