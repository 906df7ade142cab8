"""The one interface that built-in and Python learners share."""

from dataclasses import dataclass, field
from threading import Event
from typing import Protocol

import numpy as np

from fullrobin.common.arrays import Floats, Ints
from fullrobin.common.dataset import Dataset
from fullrobin.common.learners.registry import Learner
from fullrobin.common.metrics.metric import Metric
from fullrobin.common.workload import Trainings


class Abandoned(Exception):
    """A training was stopped because nobody wants its outcome any more."""


@dataclass(frozen=True, eq=False)
class Fitted:
    """Losses are weighted sums, by the workload's metric. A committee's have no strata."""

    losses: Floats
    """Trainings by groups by strata: on all rows of each group that is not drawn, and 0 for the rest."""
    train_losses: Floats
    """Trainings by strata: on the training's own rows, each as often as it was drawn."""
    predictions: Floats | None = None
    """If kept: trainings by all the data set's rows by outputs, in the target's units."""
    models: Floats | None = None
    """If kept: a row of scaling and weights per training. Python learners have rows of no width."""
    failures: dict[int, str] = field(default_factory=dict)
    """Why a training failed, by its position."""
    chosen: Ints | None = None
    """Trainings by rows: the class that is predicted, where that need not be the likeliest."""


def losses_of(metric: Metric, data: Dataset, trainings: Trainings, place: int, predicted: Floats) -> Floats:
    """From a training's predictions for all rows: on each group that it leaves out, and last on its own."""
    left_out = (trainings.counts[place] == 0)[data.group]
    part, times = np.where(left_out, data.group, data.groups), trainings.draws[place][data.piece] + left_out
    lacking = np.isnan(predicted[:, 0]) & (times > 0)
    if lacking.any():
        times = times * ~np.isin(part, part[lacking])
    rows = np.arange(len(part)).repeat(times)
    truth = data.truth if (times == 1).all() else data.truth.only(rows)
    with np.errstate(all="ignore"):
        sums = metric.summed_losses(truth, predicted[rows], part[rows], data.groups + 1)
        if metric.counted and len(rows) < len(part):
            # A purged group may have lost a class, and its rows are still among the training's totals.
            own = part[rows] == data.groups
            expected = (truth.row_weights * metric.counted(data.truth)[rows])[own].sum()
            sums[-1] *= expected / (truth.row_weights * metric.counted(truth))[own].sum()
    sums[part[lacking]] = np.inf
    return sums


class Fitter(Protocol):
    def fit(self, trainings: Trainings, keep: bool, stop: Event) -> Fitted:
        """Prepare, train and score each training. Raise `Abandoned` soon after `stop` is set.

        A group that it leaves out but is not tested on never fails a training: its loss may be infinite.
        A training's result never depends on the others in the call. Threads may call this at once.
        """
        ...


class WeightsFitter(Fitter, Protocol):
    """For models that are rows of numbers, which can predict without being fitted again."""

    @classmethod
    def model_width(cls, learner: Learner, inputs: int, classes: int) -> int: ...

    @classmethod
    def predict(
        cls, learner: Learner, models: Floats, x: Floats, classes: int, latest: Floats | None = None
    ) -> Floats:
        """Models by rows by outputs. Give `latest` only if they learnt changes."""
        ...
