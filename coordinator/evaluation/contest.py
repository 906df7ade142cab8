"""Several models' predictions of the same rows: which is best, which are tied with it, and choosing one."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import Any, TypeVar

import numpy as np

from fullrobin.common.arrays import Floats, Ints
from fullrobin.common.metrics.metric import Metric
from fullrobin.coordinator.evaluation.gain import Answer, Gain, gain_over
from fullrobin.coordinator.evaluation.intervals import RISK, TIE, Interval
from fullrobin.coordinator.evaluation.predictions import Predictions
from fullrobin.coordinator.evaluation.verdict import Verdict

MANY_TRIED = "one of so many models could do as well by luck"
NO_CHOICE = "too few groups to choose a model by"

SomeVerdict = TypeVar("SomeVerdict", bound=Verdict)


@dataclass(frozen=True, kw_only=True)
class Standing:
    """A model's own verdict, as if it were the only one tried. Its figures are None until it has one."""

    name: str
    answer: Answer | None = None
    error: float | None = None
    error_interval: Interval | None = None
    gain: float | None = None
    """Over the baseline."""
    gain_interval: Interval | None = None
    reason: str | None = None
    errors_by_group: list[float | None] = field(default_factory=list)
    """On each of the tested groups."""

    @staticmethod
    def figures(verdict: Verdict) -> dict[str, Any]:
        shared = ("answer", "error", "error_interval", "gain", "gain_interval", "reason")
        return {name: getattr(verdict, name) for name in shared}


@dataclass(frozen=True)
class Pair:
    """Taken alone, with no allowance for the other pairs."""

    a: str
    b: str
    answer: Answer
    """Of a against b."""
    gain: float
    """The error of b less that of a."""
    gain_interval: Interval | None
    share: float | None
    """Of the subsets, those in which a has the lower error."""
    share_interval: Interval | None
    """None where every subset was measured."""
    groups_won: int | None = None
    groups_lost: int | None = None
    """In how many of the tested groups a has the lower error, and the higher."""


@dataclass(frozen=True, kw_only=True)
class Selection(Verdict):
    """The verdict on choosing a model by cross-validation and then using it."""

    chosen: list[str] = field(default_factory=list)
    """The model for each of the tested groups."""
    overfit_probability: float | None = None
    overfit_interval: Interval | None = None
    """Set when the half-size subsets are a sample."""
    halves: int = 0


class Contest:
    """Every model against every other. They are numbered in the order given."""

    def __init__(self, models: Mapping[str, Predictions], metric: Metric) -> None:
        self.names, self._models, self._metric = list(models), list(models.values()), metric
        errors = np.array([model.error(metric) for model in self._models])
        self._best, self._ranking = int(first_lowest(errors)), np.argsort(errors, kind="stable").tolist()
        self._duels = {pair: self.duel(*pair) for pair in combinations(range(len(models)), 2)}

    @property
    def best(self) -> str:
        return self.names[self._best]

    def tied_with_best(self) -> list[str]:
        """Bonferroni's bound over all pairs of the models that are still in, since any might have led."""
        rivals = [model for model in self._ranking if model != self._best]
        while rivals:
            bar = RISK / (len(rivals) * (len(rivals) + 1) / 2)
            tied = [
                model
                for model in rivals
                if p_value(self._duels[min(self._best, model), max(self._best, model)]) > bar
            ]
            if tied == rivals:
                break
            rivals = tied
        return [self.names[model] for model in rivals]

    def behind_in_every_group(self) -> list[str]:
        groups = self._models[0].rows.by_group.count
        return [
            self.names[model]
            for model in self._ranking
            if groups > 1 and model != self._best and self.duel(self._best, model).groups_won == groups
        ]

    def pairs(self) -> dict[tuple[int, int], Pair]:
        """With no shares of subsets."""
        return {
            (a, b): Pair(
                self.names[a],
                self.names[b],
                gain.answer,
                gain.gain or 0.0,
                gain.gain_interval,
                None,
                None,
                gain.groups_won,
                gain.groups_lost,
            )
            for (a, b), gain in self._duels.items()
        }

    def duel(self, a: int, b: int) -> Gain:
        return gain_over(self._models[a], self._models[b], self._metric)


def as_chosen(models: Sequence[Predictions], of_row: Ints) -> Predictions:
    """Each row's prediction by the model with that number."""
    values, classes = models[0].values.copy(), models[0].classes.copy()
    for number in np.unique(of_row):
        rows = of_row == number
        values[rows], classes[rows] = models[number].values[rows], models[number].classes[rows]
    return Predictions(models[0].rows, values, classes)


def unless_lucky(selection: SomeVerdict, each: Iterable[Verdict], models: int) -> SomeVerdict:
    """A model that is lucky by a wide margin is chosen for every group, so nesting does not expose it.

    Some model must also pass Simes's test, as one very clear gain does, and many that are barely clear.
    """
    if selection.answer != "better":
        return selection
    chances = sorted(p_value(verdict) for verdict in each if verdict.answer == "better")
    if any(chance <= RISK * rank / models for rank, chance in enumerate(chances, 1)):
        return selection
    return replace(selection, answer="unclear", reason=MANY_TRIED)


def p_value(gain: Gain) -> float:
    return 1.0 if gain.p_value is None else gain.p_value


def first_lowest(errors: Floats) -> Ints:
    """Along the first axis. Of equals, the one that was given first."""
    return np.asarray((errors <= errors.min(axis=0) * (1 + TIE)).argmax(axis=0))
