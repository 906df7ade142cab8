"""The simple guesses as predictions: each is fitted and tested on the very rows that the model was."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fullrobin.common.arrays import Counts, Floats, Ints
from fullrobin.common.baselines import Baseline, describe, further_rivals, simple_guesses
from fullrobin.common.dataset import Problem
from fullrobin.common.errors import InputError
from fullrobin.common.guess import Guess
from fullrobin.common.metrics.metric import Metric
from fullrobin.coordinator.evaluation.intervals import TIE
from fullrobin.coordinator.evaluation.predictions import Predictions, TestedRows
from fullrobin.coordinator.evaluation.refits import Pairs
from fullrobin.coordinator.evaluation.verdict import Verdict, judge


@dataclass(frozen=True, eq=False)
class CrossValidation:
    """How the tested rows of a table are predicted, each by one training."""

    problem: Problem
    metric: Metric
    rows: Ints
    """Of the data set."""
    tested: TestedRows
    """The same rows."""
    draws: Counts
    """Trainings by pieces."""
    places: Sequence[Ints]
    """For each training, where its rows are among the tested ones."""
    pairs: Pairs | None = None
    """If the model has refits."""
    scale: Floats | float = 1.0
    """A column of factors, if `tested` has the targets on another scale."""

    def judge(self, model: Predictions | None, trainings: int | None) -> Verdict:
        leaks = self.problem.labels.all_leaks
        verdict = judge(model, self.rivals, self.metric, self._by_category, leaks, self._unseen_classes)
        return replace(verdict, trainings=trainings)

    def with_baseline(self, model: Predictions) -> Predictions:
        """For predictions.csv: a forecast's rivals and the user's own cannot be made again from that file."""
        if not (self.guesses[0].is_users or self.tested.horizon):
            return model
        return replace(model, beside=self.rivals[0].values / self.scale)

    @cached_property
    def guesses(self) -> list[Guess]:
        """Those that a model must beat, from the baseline: the user's own, or else the best on these rows."""
        data = self.problem.dataset
        guesses = [*self._contenders(simple_guesses(data, self.metric)), *self.problem.guesses]
        check_baseline(self.problem, self.metric, self.rows)
        ranked = sorted(
            guesses, key=lambda guess: (not guess.is_users, self._guessed(guess).error(self.metric))
        )
        # Whatever beats the best of the classes beats the others, and so with the quantiles.
        spare = [guess for guess in ranked if guess.rule in ("class", "median")][1:]
        return [guess for guess in ranked if guess not in spare] + further_rivals(data)

    def _contenders(self, guesses: list[Guess]) -> list[Guess]:
        """Counting finds the best class to guess. Trying each would take rows times classes²."""
        if self.metric.own or self.metric.constant != "class":
            return guesses
        counts = np.bincount(self.tested.y.astype(np.int64), self.tested.row_weights, self.tested.classes)
        is_best = counts > 0 if self.metric.by_class else counts >= counts.max() * (1 - TIE)
        best = next(guess for guess in guesses if guess.rule == "class" and is_best[guess.class_number])
        return [guess for guess in guesses if guess.rule != "class" or guess is best]

    @cached_property
    def rivals(self) -> list[Predictions]:
        """Their predictions."""
        return [self._guessed(guess, self.pairs) for guess in self.guesses]

    @cached_property
    def _by_category(self) -> list[Predictions]:
        return [self._guessed(guess) for guess in self.problem.category_means]

    @cached_property
    def _unseen_classes(self) -> dict[str, int]:
        """How many rows of each class were tested on a training that had none of it."""
        data, names = self.problem.dataset, self.problem.labels.classes
        if not data.classes:
            return {}
        shares = self._guessed(Guess("shares")).values[
            np.arange(len(self.rows)), self.tested.y.astype(np.int64)
        ]
        counts = np.bincount(self.tested.y[shares == 0].astype(np.int64), minlength=data.classes).tolist()
        return {name: count for name, count in zip(names, counts, strict=True) if count}

    def _guessed(self, guess: Guess, pairs: Pairs | None = None) -> Predictions:
        data = self.problem.dataset
        baseline, values = Baseline(data, self.metric, guess), np.empty((len(self.rows), data.outputs))
        for draws, places in zip(self.draws, self.places, strict=True):
            values[places] = baseline.predict(draws, self.rows[places])
        refits = None
        if pairs is not None:
            refits = pairs.refits(
                baseline.group_losses(data.splits.draws(pairs.counts, pairs.tested), pairs.tested)
            )
        name = describe(guess, data, self.problem.labels)
        return Predictions(self.tested, values * self.scale, None, refits, name, guess.is_users)


def check_baseline(problem: Problem, metric: Metric, tested: Ints) -> None:
    """Raises InputError unless the user's own, if there is one, can be scored on those rows."""
    for guess in problem.guesses:
        if guess.is_users and guess.values is not None:
            values, column = guess.values[tested], f"The baseline {str(problem.labels.baseline)[:60]!r}"
            if (blank := np.isnan(values)).any():
                first = (tested if problem.row_numbers is None else problem.row_numbers[tested])[blank].min()
                raise InputError(
                    f"{column} is blank in {blank.sum():,} of the tested rows, such as row {first}. "
                    "Fill those in or remove them: the model and the baseline must meet the same rows."
                )
            check_scorable(column, values, guess.rule == "risks", metric)


def check_scorable(what: str, values: Floats, are_risks: bool, metric: Metric) -> None:
    least, most = values.min(), values.max()
    if are_risks and metric.constant != "chance" and not 0 <= least <= most <= 1:
        raise InputError(
            f"{what} runs from {least:g} to {most:g}, so it is no probability. To judge it as a score that "
            "rises with the event, use --metric auc."
        )
    if metric.is_of_counts and least < 0:
        raise InputError(f"{what} is as low as {least:g}, and {metric.title} takes no negative prediction.")
