"""A learner that is added through the registry alone: the training mean, plus a shift."""

import numpy as np

from fullrobin.common.learners.fitted import Fitted
from fullrobin.common.learners.registry import Setting, Traits
from fullrobin.common.metrics import score

TRAITS = Traits(
    fitter=f"{__name__}:ToyFitter",
    settings={"shift": Setting(0, -10, 10)},
    runs_in_thread=True,
    same_bits=True,
    grain=3,
)


class ToyFitter:
    def __init__(self, workload):
        self._data, self._metric = workload.dataset, workload.metric
        self._shift = workload.learner.settings()["shift"]

    def fit(self, trainings, keep, stop):
        data, errors, predictions = self._data, [], []
        for draws, tested in zip(trainings.draws, trainings.tested, strict=True):
            own = np.repeat(np.arange(len(data.y)), draws[data.piece])
            guess = np.full((len(data.y), 1), data.y[own].mean() + self._shift)
            errors.append(
                [score(self._metric, data.y[rows], guess[rows]) for rows in (own, tested[data.group])]
            )
            predictions.append(guess)
        return Fitted(np.array(errors), np.array(predictions), np.empty((len(trainings), 0)))
