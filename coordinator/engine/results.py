"""What a job has come to so far: its outcomes by task, and the effort that they took."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from fullrobin.common.arrays import Floats, Tasks
from fullrobin.common.outcomes import Outcomes, Schema
from fullrobin.coordinator.backends.base import COORDINATOR

NUMBERS_IN_A_BATCH = 1_000_000


class Results:
    """Every outcome of a job so far, by task."""

    def __init__(self, schema: Schema) -> None:
        self.schema = schema
        self.done = np.zeros(schema.task_count, np.bool_)
        self.failures: dict[int, str] = {}
        self.extras: dict[int, dict[str, Floats]] = {}
        self.trainers: list[str] = []
        self._trainer = np.zeros(schema.task_count, np.uint16)
        # Rows are kept in order of arrival, so that a search of few among millions touches little memory.
        # Row 0 stands for every task that has none.
        self._row, self._rows = np.zeros(schema.task_count, np.int32), 1
        self._arrays = {name: np.full((1, *shape), np.nan) for name, shape in schema.shapes.items()}

    def of(self, name: str, tasks: Tasks | slice | int = slice(None)) -> Floats:
        """That array of those tasks: NaN for one that failed or is not done."""
        return self._arrays[name][self._row[tasks]]

    def add(self, trainer: str, outcomes: Outcomes) -> None:
        if trainer not in self.trainers:
            self.trainers.append(trainer)
        tasks = outcomes.tasks
        self.done[tasks], self._trainer[tasks] = True, self.trainers.index(trainer)
        self.failures.update(outcomes.failures)
        self.extras.update(outcomes.extras)
        if outcomes.arrays:
            rows = slice(self._rows, self._rows + len(tasks))
            self._row[tasks], self._rows = np.arange(rows.start, rows.stop), rows.stop
            for name, array in outcomes.arrays.items():
                self._with_room(name, rows)[rows] = array

    def _with_room(self, name: str, rows: slice) -> Floats:
        old = self._arrays[name]
        if rows.stop > len(old):
            self._arrays[name] = np.empty(
                (max(rows.stop, min(8 * len(old), len(self.done) + 1)), *old.shape[1:])
            )
            self._arrays[name][: rows.start] = old[: rows.start]
        return self._arrays[name]

    def latest(self, count: int) -> Tasks:
        """Of the tasks that worked, those that came last, from the very last on."""
        recent = np.flatnonzero(self._row >= max(self._rows - count, 1))
        recent = recent[~np.isin(recent, list(self.failures))]
        return recent[np.argsort(-self._row[recent])]

    def forget_failures(self) -> None:
        failed = list(self.failures)
        self.done[failed], self._row[failed], self.failures = False, 0, {}

    def trained_by(self, tasks: Tasks | slice = slice(None)) -> dict[str, int]:
        """How many of those tasks each trainer did."""
        counts = np.bincount(self._trainer[tasks][self.done[tasks]], minlength=len(self.trainers))
        return dict(zip(self.trainers, counts.tolist(), strict=False))

    def batches(self) -> Iterator[tuple[str, Outcomes]]:
        width = sum(array[0].size for array in self._arrays.values())
        for number, trainer in enumerate(self.trainers):
            its = np.flatnonzero(self.done & (self._trainer == number))
            for tasks in np.array_split(its, len(its) * width // NUMBERS_IN_A_BATCH + 1):
                arrays = {name: self.of(name, tasks) for name in self._arrays}
                yield trainer, Outcomes(tasks, arrays, self.failures, self.extras).select(slice(None))


@dataclass(frozen=True)
class WorkerTally:
    address: str
    trained: int
    stolen: int
    flagged: int


@dataclass(frozen=True)
class Effort:
    """What all sittings of a job have taken together."""

    seconds: float = 0.0
    stolen: dict[str, int] = field(default_factory=dict)
    flagged: dict[str, int] = field(default_factory=dict)
    """Both by worker, and both list every worker."""

    def tallies(self, trained: dict[str, int]) -> list[WorkerTally]:
        """`trained` counts the tasks of each trainer, the coordinator too."""
        return [
            WorkerTally(address, *(counts.get(address, 0) for counts in (trained, self.stolen, self.flagged)))
            for address in {**self.stolen, **trained}
            if address != COORDINATOR
        ]
