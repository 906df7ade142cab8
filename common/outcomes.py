"""What trainings give back, a batch at a time."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from fullrobin.common.arrays import NO_TASKS, Bools, Floats, Ints, Tasks


@dataclass(frozen=True, eq=False)
class Outcomes:
    tasks: Tasks
    errors: Floats
    """A row per task: the training error and the test error. Both are NaN if it failed."""
    failures: dict[int, str] = field(default_factory=dict)
    """Why a task failed, by task."""
    details: dict[int, Floats] = field(default_factory=dict)
    """Flat arrays that a few tasks carry, by task: see `training.evaluate`."""

    def __len__(self) -> int:
        return len(self.tasks)

    def select(self, which: Bools | Ints | slice) -> "Outcomes":
        tasks = self.tasks[which]
        kept = set(tasks.tolist()) if self.failures or self.details else set()
        return Outcomes(
            tasks,
            self.errors[which],
            {task: reason for task, reason in self.failures.items() if task in kept},
            {task: detail for task, detail in self.details.items() if task in kept},
        )

    @staticmethod
    def failed(tasks: Tasks, reason: str) -> "Outcomes":
        return Outcomes(tasks, np.full((len(tasks), 2), np.nan), dict.fromkeys(tasks.tolist(), reason))

    @staticmethod
    def join(parts: Sequence["Outcomes"]) -> "Outcomes":
        return Outcomes(
            np.concatenate([NO_TASKS, *(part.tasks for part in parts)]),
            np.concatenate([np.empty((0, 2)), *(part.errors for part in parts)]),
            {task: reason for part in parts for task, reason in part.failures.items()},
            {task: detail for part in parts for task, detail in part.details.items()},
        )
