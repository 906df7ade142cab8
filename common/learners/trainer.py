"""Training one workload from many threads, whatever its learner does: raise, crash or hang."""

import math
import threading
import time
from typing import TYPE_CHECKING

from fullrobin.common.arrays import Tasks
from fullrobin.common.errors import FullrobinError, InputError, describe_failure
from fullrobin.common.learners.evaluate import Evaluator
from fullrobin.common.learners.fitted import Abandoned
from fullrobin.common.learners.pool import STOPWATCH
from fullrobin.common.learners.python.fingerprint import CodeDiffers, Fingerprint
from fullrobin.common.outcomes import Outcomes
from fullrobin.common.workload import Workload

if TYPE_CHECKING:
    from fullrobin.common.learners.python.child import Child, Reaper

TRIES = 3
OVERRUN_SECONDS = 4.0
"""A slice of several tasks is cut to take under half a second. One that takes this long may hide a hang."""
LONGEST_WAKING_SECONDS = 1.0
"""Whoever trains asks many times a second whether to stop. After a longer gap, this process was suspended."""


class _Stop(threading.Event):
    """Also set once any of some other events is, or its time is up. Time under Ctrl-Z does not count."""

    def __init__(self, *events: threading.Event, seconds: float = math.inf) -> None:
        super().__init__()
        self._events, self._left, self._asked = events, seconds, time.monotonic()

    def is_set(self) -> bool:
        before, self._asked = self._asked, time.monotonic()
        if self._asked - before < LONGEST_WAKING_SECONDS:
            self._left -= self._asked - before
        return self._left < 0 or any(event.is_set() for event in self._events)


class Trainer:
    """Cheap to make: kernels load and child processes start on the threads that first need them."""

    def __init__(
        self, workload: Workload, timeout: float | None = None, code: Fingerprint | None = None
    ) -> None:
        """`code` is what every child must find. Default: what is on this machine now."""
        self.workload = workload
        self._timeout = timeout or math.inf
        self._code = code or Fingerprint.of(workload.learner, workload.scorer)
        self._in_thread = workload.runs_in_thread
        self._closed = threading.Event()
        self._evaluator: Evaluator | None = None
        self._compiling = threading.Lock()
        self._reaper: Reaper | None = None
        self._idle_children: list[Child] = []
        self._lock = threading.Lock()
        """Over the two above."""

    def warm(self) -> None:
        """Get ready for one more thread. Raises FullrobinError if the learner cannot be had."""
        if self._in_thread:
            self._shared_evaluator()
        elif child := self._new_child(self._closed):
            self._give_back(child)
        else:
            raise InputError(f"Importing {self.workload.learner.name} crashed its process.")

    def train(self, tasks: Tasks, cancelled: threading.Event | None = None) -> Outcomes:
        """An outcome for every task, failed if need be.

        Raises `Abandoned` once closed or cancelled, and also if several tasks overran together. Whoever still
        wants those asks for each alone, so that one that hangs is known and holds up no other.
        Raises `CodeDiffers` if the learner's files have changed.
        """
        stop = _Stop(self._closed, *([cancelled] if cancelled else []))
        if stop.is_set():
            raise Abandoned
        try:
            return self._train(tasks, stop, TRIES)
        except (Abandoned, CodeDiffers):
            raise
        except BaseException as error:  # Or the thread would die, and its tasks never come back.
            if isinstance(error, KeyboardInterrupt) and threading.current_thread() is threading.main_thread():
                raise
            is_ours = isinstance(error, FullrobinError)
            return Outcomes.failed(tasks, str(error) if is_ours else describe_failure(error))

    def close(self) -> None:
        """Stop what is training, without waiting for it, and end the child processes."""
        with self._lock:
            self._closed.set()
            ends: list[Child | Reaper | None] = [*self._idle_children, self._reaper]
            self._idle_children, self._reaper = [], None
        for each in ends:
            if each:
                each.close()

    def _train(self, tasks: Tasks, stop: _Stop, tries: int) -> Outcomes:
        def singly(tries: int) -> Outcomes:
            return Outcomes.join([self._train(task, stop, tries) for task in tasks.reshape(-1, 1)])

        seconds = self._timeout
        if len(tasks) > 1 and not self._in_thread:
            if seconds <= OVERRUN_SECONDS:
                return singly(tries)  # An honest slice might outlast it, and a new child is slow to start.
            seconds = OVERRUN_SECONDS
        try:
            outcomes = self._attempt(tasks, stop, seconds)
        except Abandoned:
            if stop.is_set() or seconds < self._timeout:
                raise
            if len(tasks) > 1:
                return singly(tries)
            return Outcomes.failed(tasks, f"it took longer than the --timeout of {seconds:g} s")
        if outcomes is not None:
            return outcomes
        if stop.is_set():
            raise Abandoned
        if len(tasks) == 1 and tries == 1:
            return Outcomes.failed(tasks, f"it crashed the learner's process {TRIES} times")
        return singly(max(tries - 1, 1))  # So that only the task that kills is blamed.

    def _attempt(self, tasks: Tasks, stop: _Stop, seconds: float) -> Outcomes | None:
        """None if a child died. The seconds count from when the learner is loaded."""
        if self._in_thread:
            return self._shared_evaluator().evaluate(tasks, _Stop(stop, seconds=seconds))
        from fullrobin.common.learners.python.child import ChildDied

        with self._lock:
            child = self._idle_children.pop() if self._idle_children else None
        if not (child := child or self._new_child(stop)):
            return None
        try:
            outcomes = child.evaluate(tasks, _Stop(stop, seconds=seconds))
        except BaseException as error:
            child.close()
            if isinstance(error, ChildDied):
                return None
            raise
        self._give_back(child)
        return outcomes

    def _shared_evaluator(self) -> Evaluator:
        with STOPWATCH.paused(), self._compiling:
            self._evaluator = self._evaluator or Evaluator(self.workload)
            return self._evaluator

    def _new_child(self, stop: threading.Event) -> "Child | None":
        """None if it dies while loading."""
        from fullrobin.common.learners.python.child import Child, ChildDied, Reaper

        with self._lock:
            if self._closed.is_set():
                raise Abandoned
            self._reaper = self._reaper or Reaper(with_folder=self.workload.learner.is_program)
            child = Child(self._reaper)
        try:
            with STOPWATCH.paused():
                child.load(self.workload, self._code, stop)
        except BaseException as error:
            child.close()
            if isinstance(error, ChildDied):
                return None
            raise
        return child

    def _give_back(self, child: "Child") -> None:
        with self._lock:
            if not self._closed.is_set():
                self._idle_children.append(child)
                return
        child.close()
