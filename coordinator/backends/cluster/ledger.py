"""The one authority on every task: whether it is still open, and how many trainers hold it.

An open task is always in the queue, or held, or in limbo. Whatever loses a task on the way (a death, a lost
message, half a steal) ends with nobody holding it, so one rule mends them all: it is queued again.
"""

from collections import deque
from itertools import islice

import numpy as np

from fullrobin.common.arrays import NO_TASKS, Tasks
from fullrobin.common.outcomes import Outcomes

LIMBO_SECONDS = 1.0
"""How long a task may have no holder. A victim's word of a steal can come before the thief's."""


class Ledger:
    def __init__(self, task_count: int) -> None:
        self.open = np.zeros(task_count, np.bool_)
        self.holders = np.zeros(task_count, np.int16)
        self.queue: deque[Tasks] = deque()
        """It may list tasks that have since been finished or taken up. `take` skips those."""
        self.limbo: deque[tuple[float, Tasks]] = deque()
        self.referred: dict[int, None] = {}
        """In order, the tasks that wait for the coordinator itself. That counts as holding them."""
        self.reserved = np.zeros(task_count, np.bool_)
        """Whether a task has been referred. No worker is given a copy of one."""
        self._first_errors = np.zeros(task_count)
        self._marks = np.zeros(task_count, np.bool_)

    def add(self, tasks: Tasks) -> None:
        self.open[tasks] = True
        self.queue.append(tasks)

    def take(self, most: int) -> Tasks:
        """From the front of the queue. They count as held from now on."""
        taken = [NO_TASKS]
        while most > 0 and self.queue:
            piece = self.queue.popleft()
            if len(piece) > most:
                self.queue.appendleft(piece[most:])
            taken.append(self._unheld(piece[:most]))
            self.hold(taken[-1])
            most -= len(taken[-1])
        return np.concatenate(taken)

    def refer(self, tasks: Tasks) -> None:
        """Have the coordinator train these, whoever else does."""
        tasks = tasks[~self.reserved[tasks]]
        self.open[tasks] = self.reserved[tasks] = True
        self.referred |= dict.fromkeys(tasks.tolist())
        self.hold(tasks)

    def take_referred(self, most: int) -> Tasks:
        tasks = np.array(list(islice(self.referred, most)), np.int64)
        self._unlist(tasks)
        self.holders[tasks[~self.open[tasks]]] -= 1
        return self.still_open(tasks)

    def withdraw(self, tasks: list[int]) -> None:
        """Give those that are still referred back to the workers."""
        waiting = np.array([task for task in tasks if task in self.referred], np.int64)
        self._unlist(waiting)
        self.reserved[waiting] = False
        self.reassign(waiting)

    def hold(self, tasks: Tasks) -> None:
        self.holders[tasks] += 1

    def reassign(self, tasks: Tasks) -> None:
        """Their holder is gone. They go to the front, since a round may be waiting for them."""
        self.holders[tasks] -= 1
        self._queue_again(tasks)

    def exchange(self, before: Tasks, after: Tasks, now: float) -> None:
        """A trainer that held `before` now holds `after`."""
        self.holders[before] -= 1
        self.holders[after] += 1
        self.mislay(before, now)

    def mislay(self, tasks: Tasks, now: float) -> None:
        """Those that nobody holds go to limbo."""
        if len(strays := self._unheld(tasks)):
            self.limbo.append((now + LIMBO_SECONDS, strays))

    def expire(self, now: float) -> None:
        while self.limbo and self.limbo[0][0] <= now:
            self._queue_again(self.limbo.popleft()[1])

    def settle(self, outcomes: Outcomes) -> tuple[Outcomes, Tasks]:
        """The outcomes that are their tasks' first, and the tasks whose second success differs."""
        tasks = outcomes.tasks
        errors = sum((array for array in outcomes.arrays.values() if array.ndim == 1), np.zeros(len(tasks)))
        if not outcomes.arrays:
            errors += np.nan
        first = self.open[tasks]
        self.open[tasks] = False
        self._first_errors[tasks[first]] = errors[first]
        if first.all():
            return outcomes, NO_TASKS
        earlier = self._first_errors[tasks]
        return outcomes.select(first), tasks[(earlier < errors) | (earlier > errors)]

    def divide(self, tasks: Tasks, by: Tasks) -> tuple[Tasks, Tasks]:
        """The tasks that are among `by`, and the others. It is linear, where `np.isin` sorts."""
        self._marks[by] = True
        among = self._marks[tasks]
        self._marks[by] = False
        return tasks[among], tasks[~among]

    def still_open(self, tasks: Tasks) -> Tasks:
        return tasks[self.open[tasks]]

    def _unlist(self, tasks: Tasks) -> None:
        for task in tasks.tolist():
            del self.referred[task]

    def _unheld(self, tasks: Tasks) -> Tasks:
        unheld: Tasks = tasks[self.open[tasks] & (self.holders[tasks] == 0)]
        return unheld

    def _queue_again(self, tasks: Tasks) -> None:
        if len(strays := self._unheld(tasks)):
            self.queue.appendleft(strays)
