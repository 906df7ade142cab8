"""The simple guesses as predictions: each is fitted and tested on the very rows that the model was."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fullrobin.common.arrays import Counts, Floats, Ints
from fullrobin.common.baselines import Baseline, Guess, further_rivals, simple_guesses
from fullrobin.common.dataset import Dataset, Labels
from fullrobin.common.metrics.metric import Metric
from fullrobin.coordinator.evaluation.predictions import Predictions, TestedRows


@dataclass(frozen=True, eq=False)
class CrossValidation:
    """How the tested rows of a data set are predicted, each by one training."""

    data: Dataset
    labels: Labels
    rows: Ints
    """Of the data set."""
    tested: TestedRows
    """The same rows."""
    draws: Counts
    """Trainings by pieces."""
    places: Sequence[Ints]
    """For each training, where its rows are among the tested ones."""
    scale: Floats | float = 1.0
    """A column of factors, if `tested` has the targets on another scale."""

    def guessed(self, guess: Guess, metric: Metric) -> Predictions:
        baseline, values = Baseline(self.data, metric, guess), np.empty((len(self.rows), self.data.outputs))
        for draws, places in zip(self.draws, self.places, strict=True):
            values[places] = baseline.predict(draws, self.rows[places])
        return Predictions(self.tested, values * self.scale, name=guess.describe(self.data, self.labels))

    def guesses(self, metric: Metric) -> list[Guess]:
        """Those that a model must beat. First comes the baseline: the best on the tested rows."""
        guesses = simple_guesses(self.data, metric)
        best = min(guesses, key=lambda guess: self.guessed(guess, metric).error(metric))
        return [best, *further_rivals(self.data)]
