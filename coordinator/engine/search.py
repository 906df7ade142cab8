"""The interface between the driver and whatever chooses the tasks."""

from collections.abc import Generator
from typing import TypeAlias

from fullrobin.common.arrays import NO_TASKS, Floats, Tasks

Rounds: TypeAlias = Generator[Tasks, Floats, None]
"""Yields a round of tasks, and is sent their test errors in the same order: NaN for a failed training."""


class Search:
    """Asks for tasks in rounds. It is told whole rounds only, so arrival order cannot sway it."""

    phase = "training"
    """What it is doing now, for people."""
    planned = 0
    """Its best guess at how many tasks it will have asked for in the end."""
    spare: Tasks = NO_TASKS
    """Tasks that it will ask for whatever happens, which can fill the slots that a round leaves idle."""
    probes: Tasks = NO_TASKS
    """A few unlike tasks. If the first trainings all fail and so do these, the learner is broken."""

    def __init__(self) -> None:
        self._rounds = self.rounds()
        self._current: Tasks | None = None

    def rounds(self) -> Rounds:
        raise NotImplementedError

    def ask(self) -> Tasks:
        """The round that it is waiting for. Empty once it has finished."""
        if self._current is None:
            self._current = self._advance(None)
        return self._current

    def tell(self, test_errors: Floats) -> None:
        self._current = self._advance(test_errors)

    def _advance(self, test_errors: Floats | None) -> Tasks:
        try:
            tasks = next(self._rounds) if test_errors is None else self._rounds.send(test_errors)
            while not len(tasks):
                tasks = self._rounds.send(tasks.astype(float))
        except StopIteration:
            return NO_TASKS
        return tasks


class FixedSearch(Search):
    """Asks for tasks that are known from the start, in one round."""

    def __init__(self, tasks: Tasks, phase: str) -> None:
        super().__init__()
        self.spare, self.planned, self.phase = tasks, len(tasks), phase

    def rounds(self) -> Rounds:
        yield self.spare
