"""Training one workload from many threads, whatever its learner does."""

import threading
from typing import TYPE_CHECKING

from fullrobin.common.arrays import NO_TASKS, Tasks
from fullrobin.common.errors import InputError
from fullrobin.common.learners.evaluate import Evaluator
from fullrobin.common.learners.fitted import Abandoned
from fullrobin.common.learners.python_learner import describe_failure
from fullrobin.common.outcomes import Outcomes
from fullrobin.common.workload import Workload

if TYPE_CHECKING:
    from fullrobin.common.learners.child import Child

TRIES = 3


class Trainer:
    """Cheap to make: kernels load and child processes start on the threads that first need them."""

    def __init__(self, workload: Workload) -> None:
        self.workload = workload
        self._stop = threading.Event()
        self._lock = threading.Lock()
        self._evaluator: Evaluator | None = None
        self._idle_children: list[Child] = []

    def warm(self) -> None:
        """Get ready for one more thread. Raises InputError if the learner cannot be had."""
        if self.workload.learner.traits.runs_in_thread:
            self._shared_evaluator()
        elif self._train_in_child(NO_TASKS, None) is None:
            raise InputError(f"Importing {self.workload.learner.name} crashed its process.")

    def train(self, tasks: Tasks) -> Outcomes:
        """An outcome for every task, failed if need be. Raises only `Abandoned`, after `close`."""
        if self._stop.is_set():
            raise Abandoned
        try:
            if self.workload.learner.traits.runs_in_thread:
                return self._shared_evaluator().evaluate(tasks, self._stop)
            return self._train_apart(tasks, TRIES)
        except Abandoned:
            raise
        except BaseException as error:  # Or the thread would die, and its tasks never come back.
            if isinstance(error, KeyboardInterrupt) and threading.current_thread() is threading.main_thread():
                raise
            return Outcomes.failed(tasks, describe_failure(error))

    def close(self) -> None:
        """Stop what is training, without waiting for it, and end the idle child processes."""
        self._stop.set()
        while child := self._take_idle_child():
            child.close()

    def _shared_evaluator(self) -> Evaluator:
        with self._lock:
            self._evaluator = self._evaluator or Evaluator(self.workload)
            return self._evaluator

    def _take_idle_child(self) -> "Child | None":
        try:
            return self._idle_children.pop()
        except IndexError:
            return None

    def _train_apart(self, tasks: Tasks, tries: int) -> Outcomes:
        outcomes = self._train_in_child(tasks, self._take_idle_child())
        if outcomes is not None:
            return outcomes
        if len(tasks) == 1 and tries == 1:
            return Outcomes.failed(tasks, f"it crashed the learner's process {TRIES} times")
        # One at a time from here, so that only the task that kills is blamed.
        return Outcomes.join([self._train_apart(task, tries - 1) for task in tasks.reshape(-1, 1)])

    def _train_in_child(self, tasks: Tasks, child: "Child | None") -> Outcomes | None:
        """In that child or a new one. None if it dies."""
        # The process pool is slow to import, and learners that run in a thread never need it.
        from fullrobin.common.learners.child import Child, ChildDied

        child = child or Child(self.workload)
        try:
            outcomes = child.evaluate(tasks, self._stop)
        except ChildDied:
            child.close()
            return None
        except BaseException:
            child.close()
            raise
        self._idle_children.append(child)
        if self._stop.is_set():
            self.close()  # It may have run while this child was busy, and missed it.
        return outcomes
