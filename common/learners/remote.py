"""What an executor's processes run. Each keeps the workload, so that later slices travel without it."""

import multiprocessing
import os
import socket
import threading
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass

from fullrobin.common.arrays import Tasks
from fullrobin.common.errors import FullrobinError, InputError
from fullrobin.common.learners.evaluate import Evaluator, check_learner
from fullrobin.common.learners.fitted import Abandoned
from fullrobin.common.learners.pool import STOPWATCH, Trains
from fullrobin.common.learners.python.fingerprint import CodeDiffers, Fingerprint, Watch
from fullrobin.common.learners.registry import KERNEL_VERSION
from fullrobin.common.learners.trainer import Trainer
from fullrobin.common.outcomes import Outcomes
from fullrobin.common.workload import Workload

RUNS_KEPT = 4


@dataclass(frozen=True)
class Parcel:
    workload: Workload
    sender: str
    kernel_version: int
    code: Fingerprint
    timeout: float | None


@dataclass(frozen=True)
class Reply:
    process: str
    thread: int
    has_parcel: bool
    outcomes: Outcomes | None = None
    """None if the slice was abandoned."""
    seconds: float = 0.0


_parcels: dict[str, Parcel] = {}
_trainers: dict[str, Trains] = {}


def process_name() -> str:
    return f"{socket.gethostname()}/{os.getpid()}"


def keep(run: str, parcel: Parcel) -> None:
    _parcels[run] = parcel
    # An executor cannot be told that a run is over, so old runs make way for new ones.
    for old in list(_parcels)[:-RUNS_KEPT]:
        forget(old)


def forget(run: str) -> None:
    _parcels.pop(run, None)
    if trainer := _trainers.pop(run, None):
        trainer.close()


def train_slice(run: str, tasks: Tasks, parcel: Parcel | None) -> Reply:
    who = process_name(), threading.get_ident()
    if parcel is not None:
        keep(run, parcel)
    parcel = parcel or _parcels.get(run)
    if parcel is None:
        return Reply(*who, has_parcel=False)
    try:
        trainer = _trainers.get(run) or _trainers.setdefault(run, _trainer_for(parcel))
        began = STOPWATCH.read()
        return Reply(*who, True, trainer.train(tasks), STOPWATCH.read() - began)
    except Abandoned:
        return Reply(*who, has_parcel=True)
    except CodeDiffers as error:
        raise FullrobinError(
            f"The learner's code is not the same in {process_name()}: {error}. Give every machine the same "
            "files and versions. A run with an output folder resumes from what was stored."
        ) from None


def _trainer_for(parcel: Parcel) -> Trains:
    if parcel.kernel_version != KERNEL_VERSION:
        raise FullrobinError(
            f"{process_name()} has another version of fullrobin. Install the same one everywhere."
        )
    try:
        check_learner(parcel.workload.learner)
        if parcel.workload.scorer:
            parcel.workload.scorer.load()
    except InputError as error:
        raise InputError(f"In {process_name()}: {error}") from error
    # Only a child can be killed, and only a child is sure to run what is in the files now.
    watch = Watch(parcel.code)
    if _may_have_imported_before(watch.last_written) or parcel.timeout or parcel.workload.learner.is_program:
        return Trainer(parcel.workload, parcel.timeout, parcel.code)
    return _InProcess(parcel, watch)


def _may_have_imported_before(moment: float) -> bool:
    if not moment:
        return False
    import psutil

    process = psutil.Process()
    if multiprocessing.parent_process():  # A fork has its parent's modules.
        process = process.parent() or process
    return bool(process.create_time() < moment + 1)  # It is known only to the second.


class _InProcess:
    def __init__(self, parcel: Parcel, watch: Watch) -> None:
        self._watch = watch
        self._parcel, self._evaluator, self._stop = parcel, Evaluator(parcel.workload), threading.Event()

    def train(self, tasks: Tasks) -> Outcomes:
        with self._one_blas_thread():
            outcomes = self._evaluator.evaluate(tasks, self._stop)
        self._watch.check()
        return outcomes

    def close(self) -> None:
        self._stop.set()

    def _one_blas_thread(self) -> AbstractContextManager[object]:
        """As in local child processes, so that the bits agree. The caller's own process is left as it is."""
        if self._parcel.workload.runs_in_thread or self._parcel.sender == process_name():
            return nullcontext()
        from threadpoolctl import threadpool_limits

        return threadpool_limits(1)  # type: ignore[no-any-return]
