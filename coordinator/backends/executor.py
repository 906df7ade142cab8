"""Training through any `concurrent.futures.Executor`, which stays the caller's to shut down."""

import uuid
from concurrent.futures import Executor, Future
from functools import partial

import numpy as np

from fullrobin.common.arrays import Tasks
from fullrobin.common.cores import usable_cores
from fullrobin.common.errors import FullrobinError, describe_failure
from fullrobin.common.learners.python.fingerprint import Fingerprint
from fullrobin.common.learners.registry import KERNEL_VERSION
from fullrobin.common.learners.remote import Parcel, Reply, forget, process_name, train_slice
from fullrobin.common.outcomes import Outcomes
from fullrobin.common.workload import Workload
from fullrobin.coordinator.backends.base import COORDINATOR, Delivery
from fullrobin.coordinator.backends.local import SlicedBackend


class ExecutorBackend(SlicedBackend[Future[Reply]]):
    slice_seconds = 0.15
    slices_ahead = 3

    def __init__(
        self, workload: Workload, executor: Executor, slots: int | None = None, timeout: float | None = None
    ) -> None:
        super().__init__(slots or usable_cores(), workload.grain)
        self.run = uuid.uuid4().hex
        self.parcel = Parcel(
            workload,
            process_name(),
            KERNEL_VERSION,
            Fingerprint.of(workload.learner, workload.scorer),
            timeout,
        )
        self._executor = executor
        self._futures: dict[int, Future[Reply]] = {}
        self._threads_seen: set[tuple[str, int]] = set()
        self._carrying: set[int] = set()
        self._suspects: list[Tasks] = []
        self._on_trial = False

    def start(self, number: int, tasks: Tasks, parcel: Parcel | None = None) -> None:
        try:
            future = self._futures[number] = self._executor.submit(train_slice, self.run, tasks, parcel)
        except RuntimeError as error:
            raise _gave_up(error) from error
        if parcel is not None:
            self._carrying.add(number)
        future.add_done_callback(partial(self.ended, number))

    def room(self) -> int:
        return 0 if self._suspects or self._on_trial else super().room()

    def collect(self, timeout: float) -> list[Delivery]:
        if self._suspects and not self._futures:
            self._on_trial = True
            self.launch(self._suspects.pop(), self.start)
        return super().collect(timeout)

    def settle(self, number: int, tasks: Tasks, end: Future[Reply]) -> Delivery | None:
        del self._futures[number]
        self._carrying.discard(number)
        try:
            reply = end.result()
        except FullrobinError:
            raise
        except Exception as error:
            # Dask's word for a task whose workers kept dying. By name, since Dask is optional.
            if type(error).__name__ != "KilledWorker":
                raise _gave_up(error) from error
            return self._suspect(number, tasks)
        # An executor does not say how many threads it has, so they are counted as they answer.
        self._threads_seen.add((reply.process, reply.thread))
        self.slots = max(self.slots, len(self._threads_seen))
        if not reply.has_parcel:
            # No call can be aimed at one process, so up to a parcel a slot goes out to find those without.
            parcel = self.parcel if len(self._carrying) < self.slots else None
            self.launch(tasks, partial(self.start, parcel=parcel))
            return None
        self._on_trial = False
        if reply.outcomes is None:
            self.launch_singly(tasks)
            return None
        return self.finished(number, reply.process, reply.outcomes, reply.seconds)

    def _suspect(self, number: int, tasks: Tasks) -> Delivery | None:
        """Dask blames all that was queued on a dying worker. We blame only a task that kills when alone."""
        was_alone, self._on_trial = self._on_trial, False
        if was_alone and len(tasks) == 1:
            failed = Outcomes.failed(tasks, "it crashed every worker that tried it")
            return self.finished(number, COORDINATOR, failed, 0.0)
        self._suspects += np.array_split(tasks, min(len(tasks), 2))
        return None

    def close(self) -> None:
        for future in self._futures.values():
            future.cancel()
        forget(self.run)


def _gave_up(error: BaseException) -> FullrobinError:
    return FullrobinError(
        f"The executor stopped working ({describe_failure(error)}). Its processes need fullrobin and the "
        "learner installed. A run with an output folder resumes from what was stored."
    )
