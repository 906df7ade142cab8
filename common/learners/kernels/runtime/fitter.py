"""What the Python sides of all compiled learners share."""

import threading
from abc import ABC, abstractmethod
from typing import Generic, TypeVar

import numpy as np

from fullrobin.common.arrays import Floats, Ints
from fullrobin.common.errors import LONGEST_REASON, InputError
from fullrobin.common.learners.fitted import Abandoned, Fitted, losses_of
from fullrobin.common.learners.kernels.runtime.call import Call, Workspace
from fullrobin.common.metrics.losses import kernel_code
from fullrobin.common.metrics.metric import MetricFailed
from fullrobin.common.workload import Trainings, Workload

NO_ROWS = "it has no rows to train on"
OVERFLOW = "its numbers overflowed: divide the columns that hold values beyond 1e150 by a power of ten"

PREDICTIONS_AT_ONCE = 500_000

SomeCall = TypeVar("SomeCall", bound=Call)


class KernelFitter(ABC, Generic[SomeCall]):
    def __init__(self, workload: Workload) -> None:
        self._dataset, self._learner = workload.dataset, workload.learner
        self._metric = metric = workload.measure
        code = kernel_code(metric.loss)
        self._scores_predictions = code is None and not workload.keep_models
        self._loss = code or 0
        self._strata = 0 if code is None or workload.keep_models else metric.strata(workload.dataset.classes)
        self._per_thread = threading.local()

    def fit(self, trainings: Trainings, keep: bool, stop: threading.Event) -> Fitted:
        trainings.check(self._dataset.splits)
        if not self._scores_predictions:
            return self._fit(trainings, keep, stop)
        data, kept = self._dataset, []
        failures: dict[int, str] = {}
        sums = np.full((len(trainings), data.groups + 1, self._metric.strata(data.classes)), np.nan)
        step = max(PREDICTIONS_AT_ONCE // (len(data.y) * data.outputs), 1)
        for first in range(0, len(trainings), step):
            some = self._fit(trainings[first : first + step], True, stop)
            assert some.predictions is not None
            failures |= {first + place: why for place, why in some.failures.items()}
            kept += [some.predictions] * keep
            for place, predicted in enumerate(some.predictions, first):
                if stop.is_set():
                    raise Abandoned
                try:
                    if place not in failures:
                        sums[place] = losses_of(self._metric, data, trainings, place, predicted)
                except MetricFailed as error:
                    failures[place] = str(error)[:LONGEST_REASON]
        return Fitted(sums[:, :-1], sums[:, -1], np.concatenate(kept) if keep else None, None, failures)

    @abstractmethod
    def _fit(self, trainings: Trainings, keep: bool, stop: threading.Event) -> Fitted:
        """As `Fitter.fit`, with the kernel's own scoring, or with no strata none."""

    @property
    def workspace(self) -> Workspace[SomeCall]:
        """The calling thread's."""
        if not hasattr(self._per_thread, "workspace"):
            self._per_thread.workspace = self._new_workspace()
        workspace: Workspace[SomeCall] = self._per_thread.workspace
        return workspace

    @abstractmethod
    def _new_workspace(self) -> Workspace[SomeCall]: ...

    def _no_losses(self, tasks: int) -> tuple[Floats, Floats]:
        """For the kernel to add to: on each group, and on a training's own rows. A committee's are empty."""
        return np.zeros((tasks, self._dataset.groups, self._strata)), np.zeros((tasks, self._strata))


def failures_of(
    trainings: Trainings, rows: Ints | Floats, models: Floats, losses: Floats, train_losses: Floats
) -> dict[int, str]:
    """From each training's number of rows, the part of its model that can overflow, and its losses."""
    failed = rows == 0
    if not all(np.isfinite(each).all() for each in (models, losses, train_losses)):
        failed |= (~np.isfinite(losses).all(axis=2) & trainings.tested).any(axis=1)
        failed |= ~np.isfinite(np.hstack([models, train_losses])).all(axis=1)
    return {place: OVERFLOW if rows[place] else NO_ROWS for place in np.flatnonzero(failed).tolist()}


def check_stored(models: Floats, x: Floats, classes: int, latest: Floats | None) -> None:
    """What is given to `WeightsFitter.predict`, but for the models' width."""
    if x.ndim != 2 or classes < 0 or (latest is not None and latest.shape != (len(x),)):
        raise InputError("The rows to predict are malformed.")
    if not np.isfinite(models).all():
        raise InputError("The stored models are damaged: they hold values that are not finite.")
