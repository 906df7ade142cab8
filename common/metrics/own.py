"""A user's own function as a metric. It is called on each group, and the error is its mean by rows.

Errors are never negative, since the verdict compares them as ratios. So a function that can be, or for which
higher is better, is measured by how far it falls short of what perfect predictions get.
"""

import inspect
import math
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from fullrobin.common.arrays import Floats, Ints, members
from fullrobin.common.errors import InputError, describe_failure
from fullrobin.common.given import as_pandas_reads
from fullrobin.common.metrics.metric import Metric, MetricFailed, Score
from fullrobin.common.metrics.truth import Truth
from fullrobin.common.scorer import Metric as Scorer

IN_MEMORY = "python"
"""Stands for the module in the name of a function that was passed as an object."""
ROUNDING = 1e-9


@dataclass(frozen=True)
class OwnMetric:
    """A `fullrobin.Metric`, settled for one table. It can be stored and sent, except for `function`."""

    name: str
    probabilities: bool
    score: Score
    classes: tuple[str, ...]
    groups: tuple[str, ...]
    """Their names, for messages."""
    function: Any = None
    """If the name does not lead to it."""

    @staticmethod
    def of(given: Any, truth: Truth, classes: Sequence[str], groups: Sequence[str]) -> "OwnMetric":
        """Raises InputError for a function that cannot score such rows."""
        scorer, is_named = Scorer.of(given), isinstance(given, str)
        word = getattr(getattr(scorer.function, "func", scorer.function), "__name__", "")
        name = given if is_named else f"{IN_MEMORY}:{word if word.isidentifier() else 'lambda'}"
        if scorer.probabilities and not truth.classes:
            raise InputError(f"The metric {title_of(name)} needs probabilities. Use --task classification.")
        if truth.weights is not None and not _takes_weights(scorer.function):
            raise InputError(f"The metric {title_of(name)} takes no sample_weight, which --weights needs.")
        sign, function = -1 if scorer.higher_is_better else 1, None if is_named else scorer.function
        own = OwnMetric(name, scorer.probabilities, Score(0.0, sign), tuple(classes), tuple(groups), function)
        best = own._best(truth, is_given=scorer.best is not None)
        return replace(own, score=Score(best if scorer.best is None else float(scorer.best), sign))

    @property
    def named(self) -> "OwnMetric":
        return replace(self, function=None)

    @cached_property
    def metric(self) -> Metric:
        return replace(
            described(self.name),
            needs="probabilities" if self.probabilities else "classes" if self.classes else "numbers",
            constant="shares" if self.probabilities else "class" if self.classes else "quantile",
            of_rows=self._losses,
            shown_as=None if self.score == Score(0.0, 1) else self.score,
            own=self,
        )

    def load(self) -> Callable[..., Any]:
        """Raises InputError if it cannot be had here."""
        return self._function

    def __getstate__(self) -> dict[str, Any]:
        """What was imported here must be imported afresh there."""
        return {name: value for name, value in vars(self).items() if name in self.__dataclass_fields__}

    def _best(self, truth: Truth, is_given: bool) -> float:
        """Raises MetricFailed if it runs the wrong way."""
        perfect = np.eye(truth.classes)[truth.y.astype(np.int64)] if truth.classes else truth.y[:, None]
        # Every class is wrong, or every number is the mean.
        useless = np.roll(perfect, 1, axis=1) if truth.classes else np.full_like(perfect, truth.y.mean())
        found, gaps, sign = [], [], self.score.sign
        for rows in members(truth.scored_with):
            with suppress(MetricFailed):  # A deviance may refuse a prediction of 0.
                found.append(self._value(truth, perfect, rows))
                gaps.append(sign * (self._value(truth, useless, rows) - found[-1]))
        if sum(gaps) < 0:
            way = "higher" if sign > 0 else "lower"
            raise MetricFailed(
                f"The metric {title_of(self.name)} is {way} for perfect predictions than for useless ones. "
                f"Give it as fullrobin.Metric(function, higher_is_better={sign > 0})."
            )
        if sign > 0 or is_given:
            return min(round(min(found, default=0.0), 12), 0.0) + 0.0
        if not found:
            self._value(
                truth,
                perfect,
                members(truth.scored_with)[0],
                " Give fullrobin.Metric its best value as best=.",
            )
        return round(max(found), 12)

    def _losses(self, truth: Truth, predictions: Floats) -> Floats:
        losses, best = np.empty(len(truth)), self.score.best
        for rows in members(truth.scored_with):
            value = self._value(truth, predictions, rows)
            if (loss := self.score.sign * (value - best)) < -ROUNDING * max(abs(best), 1):
                raise MetricFailed(
                    f"The metric {title_of(self.name)} gave {value:g}{self._where(truth, rows)}, which beats "
                    f"its best, {best:g}. If higher is better, or the best is another value, wrap it in "
                    "fullrobin.Metric and say so."
                )
            losses[rows] = max(loss, 0.0)
        return losses

    def _value(self, truth: Truth, predictions: Floats, rows: Ints, advice: str = "") -> float:
        y, predicted = truth.y[rows], predictions[rows]
        if not self.classes:
            predicted = predicted[:, 0]
        else:
            y = self._labels[y.astype(np.int64)]
            if not self.probabilities:
                predicted = self._labels[predicted.argmax(axis=1)]
            elif len(self.classes) == 2:
                predicted = predicted[:, 1]
        weights = {} if truth.weights is None else {"sample_weight": truth.weights[rows]}
        function, opening = self._function, f"The metric {title_of(self.name)}"
        try:
            with warnings.catch_warnings(action="ignore"):  # They would come by the thousand.
                value = float(function(y, predicted, **weights))
        except (Exception, SystemExit) as error:
            may_be_classes = not self.classes and np.isin(truth.y, (0, 1)).all()
            advice = " If it takes classes, add --task classification." * int(may_be_classes)
            raise MetricFailed(
                f"{opening} failed{self._where(truth, rows)}: {describe_failure(error).rstrip('.')}.{advice}"
            ) from error
        if not math.isfinite(value):
            raise MetricFailed(
                f"{opening} gave {value}{self._where(truth, rows)}. It must give a finite number for every "
                f"group, also where all predictions are the same, as a simple guess's are.{advice}"
            )
        return value

    def _where(self, truth: Truth, rows: Ints) -> str:
        return "" if truth.is_ungrouped else f" on the group {self.groups[truth.group[rows[0]]][:60]!r}"

    @cached_property
    def _function(self) -> Callable[..., Any]:
        function: Callable[..., Any] = Scorer.of(self.name) if self.function is None else self.function
        return function

    @cached_property
    def _labels(self) -> Any:
        return np.array(as_pandas_reads(self.classes))


def described(name: str) -> Metric:
    """All that a stored result needs of such a metric. It runs none of the user's code."""

    def refuse(truth: Truth, predictions: Floats) -> Floats:
        raise MetricFailed(f"The metric {name} is not at hand. Run the job again.")

    return Metric(
        name=name,
        title=title_of(name),
        meaning=f"the mean over the groups of the function {title_of(name)}",
        needs="anything",
        of_rows=refuse,
        is_of_groups=True,
        constant="mean",
    )


def title_of(name: str) -> str:
    return name.partition(":")[2]


def _takes_weights(function: Callable[..., Any]) -> bool:
    try:
        inspect.signature(function).bind_partial(sample_weight=None)
    except (TypeError, ValueError):
        return False
    return True
