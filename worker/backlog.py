"""The tasks that a worker holds for one run: its queue, and the slices that are training."""

import math

import numpy as np

from fullrobin.common.arrays import NO_TASKS, Tasks
from fullrobin.common.learners.pool import Pace
from fullrobin.common.outcomes import check_tasks
from fullrobin.common.wire.slices import slice_size


class Backlog:
    def __init__(self, task_count: int, grain: int) -> None:
        self.queue: Tasks = NO_TASKS
        self.training: dict[int, Tasks] = {}
        """By ticket."""
        self._holds = np.zeros(task_count, np.bool_)
        self._grain = grain
        self._pace = Pace()

    @property
    def started(self) -> int:
        return sum(map(len, self.training.values()))

    def everything(self) -> Tasks:
        return np.concatenate([*self.training.values(), self.queue])

    def add(self, tasks: Tasks) -> int:
        """Queue those that are not held already, and count them. Raises Malformed."""
        check_tasks(tasks, len(self._holds))
        new = tasks[~self._holds[tasks]]
        self._holds[new] = True
        self.queue = np.concatenate([self.queue, new])
        return len(new)

    def drop(self, tasks: Tasks) -> None:
        """Those that have started go on."""
        unwanted = np.isin(self.queue, tasks)
        self._holds[self.queue[unwanted]] = False
        self.queue = self.queue[~unwanted]

    def give_away(self, kept: int) -> Tasks:
        """Take all but the first `kept` off the queue."""
        self.queue, given = self.queue[:kept], self.queue[kept:]
        self._holds[given] = False
        return given

    def start(self, ticket: int, threads: int) -> Tasks:
        """Slices shrink as the queue runs out, so that other threads and thieves can share the end."""
        half_a_share = math.ceil(len(self.queue) / (2 * threads * self._grain)) * self._grain
        size = min(slice_size(self._pace, self._grain), half_a_share)
        self.training[ticket], self.queue = self.queue[:size], self.queue[size:]
        return self.training[ticket]

    def finish(self, ticket: int, seconds: float) -> None:
        tasks = self.training.pop(ticket)
        self._holds[tasks] = False
        self._pace.record(len(tasks), seconds)
