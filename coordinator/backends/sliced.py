"""What local threads and executors share: cutting tasks into slices, and counting them back in."""

import math
import time
from dataclasses import dataclass
from queue import Empty, SimpleQueue

import numpy as np

from fullrobin.common.arrays import NO_TASKS, Tasks
from fullrobin.common.outcomes import Outcomes
from fullrobin.common.training.pace import Pace
from fullrobin.coordinator.backends.base import BackendStatus, Delivery, WorkerStatus


@dataclass(frozen=True)
class Finished:
    number: int
    trainer: str
    outcomes: Outcomes
    seconds: float


class SlicedBackend:
    """A `Backend` whose subclass starts each slice, and puts its end on `finished` from any thread."""

    slice_seconds: float
    """Long enough to hide the cost of handing a slice over."""
    slices_ahead: int
    """For each slot, so that trainers stay busy while the driver is storing or drawing."""

    def __init__(self, slots: int, grain: int) -> None:
        self.slots = slots
        self.finished: SimpleQueue[Finished | Exception] = SimpleQueue()
        self._grain = grain
        self._pace = Pace()
        self._out: dict[int, Tasks] = {}
        self._started = 0
        self._trained: dict[str, int] = {}
        self._began = time.monotonic()

    def start(self, number: int, tasks: Tasks) -> None:
        raise NotImplementedError

    def room(self) -> int:
        size = self._pace.tasks_in(self.slice_seconds, self._grain)
        # A slow learner gets only one slice in reserve, so that a new round does not wait long for a slot.
        ahead = 2 if size == self._grain else self.slices_ahead
        missing = self.slots * ahead * size - sum(map(len, self._out.values()))
        return max(missing // size, 0) * size

    def submit(self, tasks: Tasks) -> None:
        fair_share = math.ceil(len(tasks) / self.slots / self._grain) * self._grain
        size = max(min(self._pace.tasks_in(self.slice_seconds, self._grain), fair_share), 1)
        for first in range(0, len(tasks), size):
            self._started += 1
            self._out[self._started] = tasks[first : first + size]
            self.start(self._started, self._out[self._started])

    def collect(self, timeout: float) -> list[Delivery]:
        deliveries: list[Delivery] = []
        while True:
            try:
                end = self.finished.get(block=not deliveries, timeout=timeout)
            except Empty:
                return deliveries
            if isinstance(end, Exception):
                if not deliveries:
                    raise end
                self.finished.put(end)  # What has finished is stored first.
                return deliveries
            del self._out[end.number]
            self._pace.record(len(end.outcomes), end.seconds)
            self._trained[end.trainer] = self._trained.get(end.trainer, 0) + len(end.outcomes)
            deliveries.append(Delivery(end.trainer, end.outcomes))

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
