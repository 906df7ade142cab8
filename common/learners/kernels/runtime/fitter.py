"""What the Python sides of all compiled learners share."""

import threading
from abc import ABC, abstractmethod
from typing import Generic, TypeVar

import numpy as np

from fullrobin.common.arrays import Floats, Ints
from fullrobin.common.errors import InputError
from fullrobin.common.learners.fitted import Fitted, losses_of
from fullrobin.common.learners.kernels.runtime.call import Call, Workspace
from fullrobin.common.metrics import metric_named
from fullrobin.common.metrics.losses import kernel_code
from fullrobin.common.workload import Trainings, Workload

NO_ROWS = "it has no rows to train on"
OVERFLOW = "its numbers overflowed: divide the columns that hold values beyond 1e150 by a power of ten"

SomeCall = TypeVar("SomeCall", bound=Call)


class KernelFitter(ABC, Generic[SomeCall]):
    def __init__(self, workload: Workload) -> None:
        self._dataset, self._learner = workload.dataset, workload.learner
        self._metric = metric = metric_named(workload.metric)
        code = kernel_code(metric.loss)
        self._scores_predictions = code is None and not workload.keep_models
        self._loss = code or 0
        self._strata = 0 if code is None or workload.keep_models else metric.strata(workload.dataset.classes)
        self._per_thread = threading.local()

    def fit(self, trainings: Trainings, keep: bool, stop: threading.Event) -> Fitted:
        trainings.check(self._dataset.splits)
        if not self._scores_predictions:
            return self._fit(trainings, keep, stop)
        # One at a time, since each has a prediction for every row.
        data, sums, kept, failures = self._dataset, [], [], {}
        for place in range(len(trainings)):
            one = self._fit(trainings[place : place + 1], True, stop)
            assert one.predictions is not None
            sums.append(losses_of(self._metric, data, trainings, place, one.predictions[0]))
            kept += [one.predictions[0]] * keep
            if one.failures:
                failures[place] = one.failures[0]
        return Fitted(
            np.array(sums)[:, :-1], np.array(sums)[:, -1], np.array(kept) if keep else None, None, failures
        )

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
