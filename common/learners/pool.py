"""The training threads. Local runs, leftovers and worker servers all use this pool."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from queue import SimpleQueue
from typing import Protocol, TypeAlias

from fullrobin.common.arrays import Tasks
from fullrobin.common.learners.fitted import Abandoned
from fullrobin.common.learners.python.fingerprint import CodeDiffers
from fullrobin.common.outcomes import Outcomes

Ending: TypeAlias = Outcomes | CodeDiffers | None
"""What came of a slice. None if it was abandoned."""
OnDone: TypeAlias = Callable[[Ending, float], None]
"""Called on the training thread, with the seconds taken."""


class _Stopwatch(threading.local):
    """Each thread's clock for timing trainings. It stands still while a learner loads."""

    _paused = 0.0

    def read(self) -> float:
        return time.perf_counter() - self._paused

    @contextmanager
    def paused(self) -> Iterator[None]:
        began = time.perf_counter()
        try:
            yield
        finally:
            self._paused += time.perf_counter() - began


STOPWATCH = _Stopwatch()


class Trains(Protocol):
    """What a local back end needs of a `Trainer`."""

    def train(self, tasks: Tasks) -> Outcomes: ...
    def close(self) -> None: ...


class TrainingPool:
    """Trains slices of tasks in the order given, each slice on one thread."""

    def __init__(self, threads: int) -> None:
        self._slices: SimpleQueue[tuple[Callable[[], Outcomes], OnDone] | None] = SimpleQueue()
        # Daemons, because Ctrl-C must not wait for a kernel to compile.
        self._threads = [
            threading.Thread(target=self._serve, name="training", daemon=True) for _ in range(threads)
        ]
        for thread in self._threads:
            thread.start()

    def submit(self, train: Callable[[], Outcomes], on_done: OnDone) -> None:
        self._slices.put((train, on_done))

    def close(self, patience: float = 2.0) -> None:
        """End the threads. Close the trainers first, so that their slices are abandoned."""
        for _ in self._threads:
            self._slices.put(None)
        deadline = time.monotonic() + patience
        for thread in self._threads:
            thread.join(max(deadline - time.monotonic(), 0))

    def _serve(self) -> None:
        while self._train_next():
            pass

    def _train_next(self) -> bool:
        """A function of its own, so that an idle thread holds on to no data set."""
        piece = self._slices.get()
        if piece is None:
            return False
        train, on_done = piece
        began = STOPWATCH.read()
        ending: Ending
        try:
            ending = train()
        except Abandoned:
            ending = None
        except CodeDiffers as error:
            ending = error
        on_done(ending, STOPWATCH.read() - began)
        return True


MOST_AT_ONCE = 8192


@dataclass
class Pace:
    """A running mean of one thread's seconds per task, which forgets old measurements."""

    seconds: float = 0.0
    tasks: float = 0.0

    def record(self, tasks: int, seconds: float) -> None:
        self.seconds = 0.8 * self.seconds + seconds
        self.tasks = 0.8 * self.tasks + tasks

    @property
    def per_task(self) -> float | None:
        return self.seconds / self.tasks if self.tasks else None

    def tasks_in(self, seconds: float, grain: int = 1) -> int:
        """How many tasks fill about that long: a whole number of grains, and at least one."""
        fitting = seconds * self.tasks / max(self.seconds, 1e-9)
        # A few quick tasks say little about the rest, so sizes grow by steps.
        return max(int(min(fitting, 8 * self.tasks, MOST_AT_ONCE)) // grain, 1) * grain
