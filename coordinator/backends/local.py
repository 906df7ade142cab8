"""Training on this process's own threads, in slices. Executors share the slicing."""

import math
import time
from collections.abc import Callable
from functools import partial
from itertools import count, islice
from queue import Empty, SimpleQueue
from typing import Generic, TypeVar

import numpy as np

from fullrobin.common.arrays import NO_TASKS, Tasks
from fullrobin.common.cores import usable_cores
from fullrobin.common.errors import FullrobinError
from fullrobin.common.learners.pool import Ending, Pace, TrainingPool, Trains
from fullrobin.common.learners.python.fingerprint import CodeDiffers
from fullrobin.common.outcomes import Outcomes
from fullrobin.coordinator.backends.base import (
    COORDINATOR,
    BackendStatus,
    Delivery,
    Overdue,
    WorkerStatus,
    overdue_seconds,
)

End = TypeVar("End")


class SlicedBackend(Generic[End]):
    """A `Backend` whose subclass starts each numbered slice, calls `ended` for it, and settles that end."""

    slice_seconds: float
    """Long enough to hide the cost of handing a slice over."""
    slices_ahead: int
    """For each slot, so that trainers stay busy while the driver is storing or drawing."""
    trainer: str | None = None
    """Who trains every slice, if that is known."""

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
        self._started: dict[int, float] = {}
        self._longest = 0.0
        self._longest_wait = 0.0
        """Of a slice for its learner to load."""

    def start(self, number: int, tasks: Tasks) -> None:
        raise NotImplementedError

    def settle(self, number: int, tasks: Tasks, end: End) -> Delivery | None:
        """On the driver's thread. What `finished` gives, or None if the tasks were launched again."""
        raise NotImplementedError

    def ended(self, number: int, end: End) -> None:
        """From any thread."""
        self._ends.put((number, end))

    def launch(self, tasks: Tasks, start: Callable[[int, Tasks], None]) -> None:
        number = next(self._numbers)
        self._out[number] = tasks
        start(number, tasks)

    def launch_singly(self, tasks: Tasks) -> None:
        """For a slice that overran."""
        for task in tasks.reshape(-1, 1):
            self.launch(task, self.start)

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
                if delivery := self.settle(number, self._out.pop(number), end):
                    deliveries.append(delivery)
        except Empty:
            pass
        except FullrobinError as error:
            self._error = error
        if self._error and not deliveries:  # What has finished is handed over first.
            raise self._error
        return deliveries

    def finished(self, number: int, trainer: str, outcomes: Outcomes, seconds: float) -> Delivery:
        self._pace.record(len(outcomes), seconds)
        if started := self._started.get(number):
            self._longest_wait = max(self._longest_wait, time.monotonic() - started - seconds)
        if not outcomes.failures:
            self._longest = max(self._longest, seconds)
        self._trained[trainer] = self._trained.get(trainer, 0) + len(outcomes)
        return Delivery(trainer, outcomes)

    def status(self) -> BackendStatus:
        seconds = max(time.monotonic() - self._began, 1e-9)
        threads = max(self.slots // max(len(self._trained), 1), 1)
        workers = [
            WorkerStatus(
                trainer, "working" if self._out else "idle", threads, trained, rate=trained / seconds
            )
            for trainer, trained in self._trained.items()
        ]
        training = np.concatenate([NO_TASKS, *self._out.values()])
        return BackendStatus(tuple(workers), training, overdue=self._overdue())

    def _overdue(self) -> tuple[Overdue, ...]:
        # Slices start in order, so the oldest are training. How many, an executor does not say.
        oldest = islice(self._out, self.slots if self.trainer else 1)
        now, patience = time.monotonic(), overdue_seconds(self._longest) + 2 * self._longest_wait
        self._started = {number: self._started.get(number, now) for number in oldest}
        return tuple(
            Overdue(self._out[number], self.trainer, now - started)
            for number, started in self._started.items()
            if now - started > patience
        )


class LocalBackend(SlicedBackend[tuple[Ending, float]]):
    trainer = COORDINATOR
    slice_seconds = 0.1
    slices_ahead = 4

    def __init__(self, trainer: Trains, grain: int, threads: int | None = None) -> None:
        super().__init__(threads or usable_cores(), grain)
        self._trainer = trainer
        self._pool = TrainingPool(self.slots)

    def start(self, number: int, tasks: Tasks) -> None:
        self._pool.submit(partial(self._trainer.train, tasks), lambda *end: self.ended(number, end))

    def settle(self, number: int, tasks: Tasks, end: tuple[Ending, float]) -> Delivery | None:
        ending, seconds = end
        if isinstance(ending, CodeDiffers):
            raise FullrobinError(
                f"The learner's code changed during the run: {ending}. Put it back, and the run can resume."
            )
        if ending is None:
            self.launch_singly(tasks)
            return None
        return self.finished(number, COORDINATOR, ending, seconds)

    def close(self) -> None:
        self._trainer.close()
        self._pool.close()
