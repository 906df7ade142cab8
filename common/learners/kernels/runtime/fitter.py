"""What the Python sides of all compiled learners share."""

import threading
from abc import ABC, abstractmethod
from typing import Generic, TypeVar

import numpy as np

from fullrobin.common.arrays import Floats, Ints
from fullrobin.common.errors import InputError
from fullrobin.common.learners.kernels.runtime.call import Call, Workspace
from fullrobin.common.metrics import ROW_LOSSES, row_loss_of, strata_of
from fullrobin.common.workload import Trainings, Workload

NO_ROWS = "it has no rows to train on"
OVERFLOW = "its numbers overflowed: divide the columns that hold values beyond 1e150 by a power of ten"

SomeCall = TypeVar("SomeCall", bound=Call)


class KernelFitter(ABC, Generic[SomeCall]):
    def __init__(self, workload: Workload) -> None:
        self._dataset, self._learner = workload.dataset, workload.learner
        self._loss = ROW_LOSSES.index(row_loss_of(workload.metric))
        self._strata = 0 if workload.keep_models else strata_of(workload.metric, workload.dataset.classes)
        self._per_thread = threading.local()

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
