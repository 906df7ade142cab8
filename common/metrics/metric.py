"""What a measure of error declares, and all that follows from that. Lower is always better.

A prediction is a row: one number, or a probability for each class. A metric is a function of sums over rows.
So learners only add up losses, and the error on any selection of groups follows from those sums. They are
kept by stratum: each class if the metric weighs the classes alike, and otherwise all rows as one.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from fullrobin.common.arrays import Floats, Ints
from fullrobin.common.dataset import Dataset
from fullrobin.common.errors import InputError
from fullrobin.common.metrics import metric_named, metric_names
from fullrobin.common.metrics.losses import Loss
from fullrobin.common.metrics.sums import sum_in_order, tally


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
    needs: Literal["numbers", "classes", "probabilities"]
    """What a model must predict. With "classes", the one that it chooses counts as certain."""
    loss: Loss
    constant: Literal["mean", "median", "shares", "class"]
    """The best guess that is the same for every row."""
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
    objection: Callable[[Floats, Floats], str | None] = lambda y, tested: None
    """Why it cannot be used on a table with these targets, of which those are tested."""

    def __reduce__(self) -> tuple[object, ...]:
        return metric_named, (self.name,)

    @property
    def root(self) -> int:
        """The error grows as this root of the mean loss: 2 for rmse."""
        doubled, once = self.pool(np.array([2.0, 1.0]), np.ones(2), np.ones(2))
        return round(1 / math.log2(doubled / once))

    def suits(self, classes: int) -> bool:
        return (self.needs != "numbers") == (classes > 0)

    def check(self, data: Dataset) -> None:
        """Raises InputError unless it suits the data set."""
        if not self.suits(data.classes):
            choices = ", ".join(name for name in metric_names() if metric_named(name).suits(data.classes))
            task = "classification" if data.classes else "regression"
            raise InputError(
                f"The metric {self.name!r} does not suit {task}. Choose from {choices}, or change --task."
            )
        if why := self.objection(data.y, data.y[data.is_held_back] if data.splits.held_back else data.y):
            raise InputError(why)

    def strata(self, classes: int) -> int:
        return classes if self.by_class else 1

    def sums(self, values: Floats | None, y: Floats, classes: int, part: Ints, parts: int) -> Floats:
        """Parts by strata, of losses or another value. `part` is each row's group, piece or the like."""
        return tally(values, part, parts, y.astype(np.int64) if self.by_class else 0, self.strata(classes))

    def summed_losses(self, y: Floats, predictions: Floats, part: Ints, parts: int) -> Floats:
        return self.sums(self.loss(y, predictions), y, predictions.shape[1], part, parts)

    def totals(self, y: Floats, classes: int, part: Ints, parts: int) -> Floats:
        """What losses are divided by: for each part, its rows in each stratum, and then its sum of |y|."""
        return np.hstack([self.sums(None, y, classes, part, parts), tally(np.abs(y), part, parts)])

    def errors(self, losses: Floats, totals: Floats) -> Floats:
        """From summed losses (... by strata) and the `totals` of the same rows. NaN if there are none."""
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            if not self.by_class:
                return np.asarray(self.pool(losses[..., 0], totals[..., 0], totals[..., -1]))
            present = totals[..., :-1] > 0
            each = np.where(present, self.pool(losses, totals[..., :-1], totals[..., -1:]), 0.0)
            return np.asarray(sum_in_order(each, axis=-1) / present.sum(axis=-1))

    def of_losses(self, losses: Floats, y: Floats, classes: int) -> float:
        """The error of rows with these losses."""
        whole = np.zeros(len(y), np.int64)
        return float(
            self.errors(self.sums(losses, y, classes, whole, 1), self.totals(y, classes, whole, 1))[0]
        )

    def score(self, y: Floats, predictions: Floats) -> float:
        return self.of_losses(self.loss(y, predictions), y, predictions.shape[1])
