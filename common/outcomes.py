"""What trainings give back: named, shaped arrays, a batch at a time."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np

from fullrobin.common.arrays import NO_TASKS, Bools, Floats, Ints, Tasks
from fullrobin.common.errors import Malformed

Shapes: TypeAlias = dict[str, tuple[int, ...]]


@dataclass(frozen=True)
class Schema:
    """The arrays that a job's tasks yield, unless they fail."""

    task_count: int
    shapes: Shapes
    """Of those that every task yields."""
    extras: dict[int, Shapes] = field(default_factory=dict)
    """Of those that a few tasks yield besides, by task."""


@dataclass(frozen=True, eq=False)
class Outcomes:
    tasks: Tasks
    arrays: dict[str, Floats]
    """Each has a row per task, of NaN if it failed. A batch of nothing but failures needs none."""
    failures: dict[int, str] = field(default_factory=dict)
    """Why a task failed, by task."""
    extras: dict[int, dict[str, Floats]] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.tasks)

    def select(self, which: Bools | Ints | slice) -> "Outcomes":
        tasks = self.tasks[which]
        kept = set(tasks.tolist()) if self.failures or self.extras else set()
        return Outcomes(
            tasks,
            {name: array[which] for name, array in self.arrays.items()},
            {task: reason for task, reason in self.failures.items() if task in kept},
            {task: extra for task, extra in self.extras.items() if task in kept},
        )

    @staticmethod
    def failed(tasks: Tasks, reason: str) -> "Outcomes":
        return Outcomes(tasks, {}, dict.fromkeys(tasks.tolist(), reason))

    @staticmethod
    def join(parts: Sequence["Outcomes"]) -> "Outcomes":
        shapes = {name: array.shape[1:] for part in parts for name, array in part.arrays.items()}

        def rows(part: Outcomes, name: str) -> Floats:
            return part.arrays[name] if part.arrays else np.full((len(part), *shapes[name]), np.nan)

        return Outcomes(
            np.concatenate([NO_TASKS, *(part.tasks for part in parts)]),
            {name: np.concatenate([rows(part, name) for part in parts]) for name in shapes},
            {task: reason for part in parts for task, reason in part.failures.items()},
            {task: extra for part in parts for task, extra in part.extras.items()},
        )

    def to_bytes(self) -> bytes:
        """The numbers alone, in order of name and then of task. The schema gives them back their shapes."""
        named = [self.arrays, *(self.extras[task] for task in sorted(self.extras))]
        return b"".join(
            some[name].astype("<f8", copy=False).tobytes() for some in named for name in sorted(some)
        )

    @staticmethod
    def from_bytes(tasks: Tasks, failures: dict[int, str], raw: bytes, schema: Schema) -> "Outcomes":
        """Raises Malformed, with a reason, unless these are outcomes of that schema."""
        check_tasks(tasks, schema.task_count)
        if failures and not failures.keys() <= set(tasks.tolist()):
            raise Malformed("it describes a task that it does not list")
        if not raw and len(failures) == len(tasks):
            return Outcomes(tasks, {}, failures)
        extra = sorted((schema.extras.keys() & tasks.tolist()) - failures.keys()) if schema.extras else []
        expected = [
            {name: (len(tasks), *shape) for name, shape in schema.shapes.items()},
            *(schema.extras[task] for task in extra),
        ]
        if len(raw) != 8 * sum(math.prod(shape) for shapes in expected for shape in shapes.values()):
            raise Malformed("its numbers do not match its tasks")
        numbers = np.frombuffer(raw, "<f8")
        named: list[dict[str, Floats]] = [{} for _ in expected]
        for arrays, shapes in zip(named, expected, strict=True):
            for name in sorted(shapes):
                size = math.prod(shapes[name])
                arrays[name], numbers = numbers[:size].reshape(shapes[name]), numbers[size:]
        return Outcomes(tasks, named[0], failures, dict(zip(extra, named[1:], strict=True)))


def check_tasks(tasks: Tasks, task_count: int) -> None:
    """Raises Malformed. Kernels read out of range without complaint."""
    ordered = np.sort(tasks)
    if len(tasks) and (ordered[0] < 0 or ordered[-1] >= task_count):
        raise Malformed("a task is out of range")
    if np.count_nonzero(ordered[1:] == ordered[:-1]):
        raise Malformed("a task is listed twice")
