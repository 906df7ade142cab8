"""Training through any `concurrent.futures.Executor`, which stays the caller's to shut down."""

import uuid
from concurrent.futures import Executor, Future
from functools import partial

from fullrobin.common.arrays import Tasks
from fullrobin.common.errors import FullrobinError
from fullrobin.common.job import Workload
from fullrobin.common.outcomes import Outcomes
from fullrobin.common.training.pool import usable_cores
from fullrobin.common.training.python_learner import describe_failure
from fullrobin.common.training.remote import Parcel, Reply, forget, process_name, train_slice
from fullrobin.common.training.settings import KERNEL_VERSION
from fullrobin.coordinator.backends.base import COORDINATOR, Delivery
from fullrobin.coordinator.backends.sliced import Finished, SlicedBackend


class ExecutorBackend(SlicedBackend[Future[Reply]]):
    slice_seconds = 0.15
    slices_ahead = 3

    def __init__(self, workload: Workload, executor: Executor, slots: int | None = None) -> None:
        super().__init__(slots or usable_cores(), workload.grain)
        self.run = uuid.uuid4().hex
        self.parcel = Parcel(workload, process_name(), KERNEL_VERSION)
        self._executor = executor
        self._futures: dict[int, Future[Reply]] = {}
        self._threads_seen: set[tuple[str, int]] = set()

    def start(self, number: int, tasks: Tasks, parcel: Parcel | None = None) -> None:
        try:
            future = self._futures[number] = self._executor.submit(train_slice, self.run, tasks, parcel)
        except RuntimeError as error:
            raise _gave_up(error) from error
        future.add_done_callback(partial(self.ended, number))

    def settle(self, number: int, tasks: Tasks, end: Future[Reply]) -> Finished | None:
        del self._futures[number]
        try:
            reply = end.result()
        except FullrobinError:
            raise
        except Exception as error:
            # Dask's word for a task that killed one worker after another. By name, since Dask is optional.
            if type(error).__name__ != "KilledWorker":
                raise _gave_up(error) from error
            return self._isolate_killer(tasks)
        # An executor does not say how many threads it has, so they are counted as they answer.
        self._threads_seen.add((reply.process, reply.thread))
        self.slots = max(self.slots, len(self._threads_seen))
        if reply.outcomes is None:
            self.launch(tasks, partial(self.start, parcel=self.parcel))
            return None
        return Finished(Delivery(reply.process, reply.outcomes), reply.seconds)

    def _isolate_killer(self, tasks: Tasks) -> Finished | None:
        if len(tasks) == 1:
            return Finished(
                Delivery(COORDINATOR, Outcomes.failed(tasks, "it crashed the workers that tried it")), 0.0
            )
        for task in tasks.reshape(-1, 1):
            self.launch(task, self.start)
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
