"""The simple guesses as predictions: each is fitted and tested on the very rows that the model was."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fullrobin.common.arrays import Counts, Floats, Ints
from fullrobin.common.baselines import Baseline, describe, further_rivals, simple_guesses
from fullrobin.common.dataset import Problem
from fullrobin.common.guess import Guess
from fullrobin.common.metrics.metric import Metric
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

    def judge(self, model: Predictions | None, trainings: int) -> Verdict:
        leaks = self.problem.labels.all_leaks
        verdict = judge(model, self.rivals, self.metric, self._by_category, leaks, self._unseen_classes)
        return replace(verdict, trainings=trainings)

    @cached_property
    def guesses(self) -> list[Guess]:
        """Those that a model must beat, from the best on the tested rows, which is the baseline."""
        data = self.problem.dataset
        ranked = sorted(
            [*simple_guesses(data, self.metric), *self.problem.guesses],
            key=lambda guess: self._guessed(guess).error(self.metric),
        )
        # Whatever beats the best of the classes beats the others.
        spare = [guess for guess in ranked if guess.rule == "class"][1:]
        return [guess for guess in ranked if guess not in spare] + further_rivals(data)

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
            refits = pairs.refits(baseline.group_losses(data.splits.draws(pairs.counts, pairs.tested)))
        return Predictions(
            self.tested, values * self.scale, None, refits, describe(guess, data, self.problem.labels)
        )
