"""Every outcome of a job so far, in arrays indexed by task."""

import numpy as np

from fullrobin.common.arrays import Floats
from fullrobin.common.outcomes import Outcomes


class Results:
    def __init__(self, task_count: int) -> None:
        self.done = np.zeros(task_count, np.bool_)
        self.train_error = np.full(task_count, np.nan)
        self.test_error = np.full(task_count, np.nan)
        self.failures: dict[int, str] = {}
        self.details: dict[int, Floats] = {}
        self.trainers: list[str] = []
        self.trainer = np.zeros(task_count, np.uint16)
        """Who trained each done task, as a position in `trainers`."""

    def add(self, trainer: str, outcomes: Outcomes) -> None:
        if trainer not in self.trainers:
            self.trainers.append(trainer)
        tasks = outcomes.tasks
        self.done[tasks] = True
        self.train_error[tasks], self.test_error[tasks] = outcomes.errors.T
        self.trainer[tasks] = self.trainers.index(trainer)
        self.failures.update(outcomes.failures)
        self.details.update(outcomes.details)

    def trained_by(self, below: int) -> dict[str, int]:
        """How many of the tasks numbered below that each trainer did."""
        counts = np.bincount(self.trainer[:below][self.done[:below]], minlength=len(self.trainers))
        return dict(zip(self.trainers, counts.tolist(), strict=False))
