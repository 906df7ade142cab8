"""Training on this process's own threads, in slices. Executors share the slicing."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count
from queue import Empty, SimpleQueue
from typing import Generic, TypeVar

import numpy as np

from fullrobin.common.arrays import NO_TASKS, Tasks
from fullrobin.common.cores import usable_cores
from fullrobin.common.errors import FullrobinError
from fullrobin.common.learners.pool import Pace, TrainingPool, Trains
from fullrobin.common.outcomes import Outcomes
from fullrobin.coordinator.backends.base import COORDINATOR, BackendStatus, Delivery, WorkerStatus

End = TypeVar("End")


@dataclass(frozen=True)
class Finished:
    delivery: Delivery
    seconds: float


class SlicedBackend(Generic[End]):
    """A `Backend` whose subclass starts each numbered slice, calls `ended` for it, and settles that end."""

    slice_seconds: float
    """Long enough to hide the cost of handing a slice over."""
    slices_ahead: int
    """For each slot, so that trainers stay busy while the driver is storing or drawing."""

    def __init__(self, slots: int, grain: int) -> None:
        self.slots = slots
        self._grain = grain
        self._pace = Pace()
        self._numbers = count()
        self._out: dict[int, Tasks] = {}
        self._ends: SimpleQueue[tuple[int, End]] = SimpleQueue()
        self._error: FullrobinError | None = None
        self._trained: dict[str, int] = {}
        self._began = time.monotonic()

    def start(self, number: int, tasks: Tasks) -> None:
        raise NotImplementedError

    def settle(self, number: int, tasks: Tasks, end: End) -> Finished | None:
        """On the driver's thread. None if the tasks were launched again."""
        raise NotImplementedError

    def ended(self, number: int, end: End) -> None:
        """From any thread."""
        self._ends.put((number, end))

    def launch(self, tasks: Tasks, start: Callable[[int, Tasks], None]) -> None:
        number = next(self._numbers)
        self._out[number] = tasks
        start(number, tasks)

    def room(self) -> int:
        size = self._pace.tasks_in(self.slice_seconds, self._grain)
        # A slow learner gets only one slice in reserve, so that a new round does not wait long for a slot.
        ahead = 2 if size == self._grain else self.slices_ahead
        return max((self.slots * ahead * size - self._outstanding) // size, 0) * size

    def submit(self, tasks: Tasks) -> None:
        # With little in hand, slices shrink so that each slot gets several and all finish together.
        even = math.ceil(
            (self._outstanding + len(tasks)) / (self.slots * (self.slices_ahead - 1)) / self._grain
        )
        size = min(self._pace.tasks_in(self.slice_seconds, self._grain), max(even, 1) * self._grain)
        for first in range(0, len(tasks), size):
            self.launch(tasks[first : first + size], self.start)

    @property
    def _outstanding(self) -> int:
        return sum(map(len, self._out.values()))

    def collect(self, timeout: float) -> list[Delivery]:
        deliveries: list[Delivery] = []
        try:
            while self._error is None:
                number, end = self._ends.get(block=not deliveries, timeout=timeout)
                if finished := self.settle(number, self._out.pop(number), end):
                    self._count(finished)
                    deliveries.append(finished.delivery)
        except Empty:
            pass
        except FullrobinError as error:
            self._error = error
        if self._error and not deliveries:  # What has finished is handed over first.
            raise self._error
        return deliveries

    def _count(self, finished: Finished) -> None:
        trainer, tasks = finished.delivery.trainer, len(finished.delivery.outcomes)
        self._pace.record(tasks, finished.seconds)
        self._trained[trainer] = self._trained.get(trainer, 0) + tasks

    def status(self) -> BackendStatus:
        seconds = max(time.monotonic() - self._began, 1e-9)
        threads = max(self.slots // max(len(self._trained), 1), 1)
        workers = [
            WorkerStatus(
                trainer, "working" if self._out else "idle", threads, trained, rate=trained / seconds
            )
            for trainer, trained in self._trained.items()
        ]
        return BackendStatus(tuple(workers), np.concatenate([NO_TASKS, *self._out.values()]))


class LocalBackend(SlicedBackend[Finished]):
    slice_seconds = 0.1
    slices_ahead = 4

    def __init__(self, trainer: Trains, grain: int, threads: int | None = None) -> None:
        super().__init__(threads or usable_cores(), grain)
        self._trainer = trainer
        self._pool = TrainingPool(self.slots)

    def start(self, number: int, tasks: Tasks) -> None:
        def on_done(outcomes: Outcomes | None, seconds: float) -> None:
            if outcomes is not None:
                self.ended(number, Finished(Delivery(COORDINATOR, outcomes), seconds))

        self._pool.submit(self._trainer, tasks, on_done)

    def settle(self, number: int, tasks: Tasks, end: Finished) -> Finished:
        return end

    def close(self) -> None:
        self._trainer.close()
        self._pool.close()
