"""A learner that is added through the registry alone: the training mean, plus a shift."""

from functools import partial

import numpy as np

from fullrobin.common.learners.fitted import Fitted
from fullrobin.common.learners.registry import Setting, Traits
from fullrobin.common.metrics import metric_named
from fullrobin.common.metrics.sums import sum_over

TRAITS = Traits(
    fitter=f"{__name__}:ToyFitter",
    settings={"shift": Setting(0, -10, 10)},
    runs_in_thread=True,
    same_bits=True,
    grain=3,
)


class ToyFitter:
    def __init__(self, workload):
        self._data, self._metric = workload.dataset, metric_named(workload.metric)
        self._shift = workload.learner.settings()["shift"]

    def fit(self, trainings, keep, stop):
        data, losses, train_losses, predictions = self._data, [], [], []
        for counts, draws in zip(trainings.counts, trainings.draws, strict=True):
            guess = np.full((len(data.y), 1), np.average(data.y, weights=draws[data.piece]) + self._shift)
            sums = partial(self._metric.summed_losses, data.truth, guess)
            losses.append(sums(data.group, data.groups) * (counts == 0)[:, None])
            train_losses.append(sum_over(draws, sums(data.piece, len(draws))))
            predictions.append(guess)
        return Fitted(*map(np.array, (losses, train_losses, predictions)), np.empty((len(trainings), 0)))
