"""What an executor's processes run. Each keeps the workload, so that later slices travel without it."""

import os
import socket
import threading
import time
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass

from fullrobin.common.arrays import Tasks
from fullrobin.common.errors import FullrobinError
from fullrobin.common.learners.evaluate import Evaluator
from fullrobin.common.learners.registry import KERNEL_VERSION
from fullrobin.common.outcomes import Outcomes
from fullrobin.common.workload import Workload

RUNS_KEPT = 4


@dataclass(frozen=True)
class Parcel:
    workload: Workload
    sender: str
    kernel_version: int


@dataclass(frozen=True)
class Reply:
    process: str
    thread: int
    outcomes: Outcomes | None = None
    """None if this process lacks the parcel."""
    seconds: float = 0.0


_parcels: dict[str, Parcel] = {}
_evaluators: dict[str, Evaluator] = {}


def process_name() -> str:
    return f"{socket.gethostname()}/{os.getpid()}"


def keep(run: str, parcel: Parcel) -> None:
    _parcels[run] = parcel
    # An executor cannot be told that a run is over, so old runs make way for new ones.
    for old in list(_parcels)[:-RUNS_KEPT]:
        forget(old)


def forget(run: str) -> None:
    _parcels.pop(run, None)
    _evaluators.pop(run, None)


def train_slice(run: str, tasks: Tasks, parcel: Parcel | None) -> Reply:
    if parcel is not None:
        keep(run, parcel)
    parcel = parcel or _parcels.get(run)
    if parcel is None:
        return Reply(process_name(), threading.get_ident())
    if parcel.kernel_version != KERNEL_VERSION:
        raise FullrobinError(
            f"{process_name()} has another version of fullrobin. Install the same one everywhere."
        )
    evaluator = _evaluators.get(run) or _evaluators.setdefault(run, Evaluator(parcel.workload))
    began = time.perf_counter()
    with _one_blas_thread(parcel):
        outcomes = evaluator.evaluate(tasks, threading.Event())
    return Reply(process_name(), threading.get_ident(), outcomes, time.perf_counter() - began)


def _one_blas_thread(parcel: Parcel) -> AbstractContextManager[object]:
    """As in local child processes, so that the bits agree. The caller's own process is left as it is."""
    if parcel.workload.learner.traits.runs_in_thread or parcel.sender == process_name():
        return nullcontext()
    from threadpoolctl import threadpool_limits

    return threadpool_limits(1)  # type: ignore[no-any-return]
