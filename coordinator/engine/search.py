"""The interface between the driver and whatever chooses the tasks."""

from collections.abc import Generator
from typing import TypeAlias

from fullrobin.common.arrays import NO_TASKS, Tasks
from fullrobin.coordinator.engine.results import Results

Rounds: TypeAlias = Generator[Tasks, Results, None]
"""Yields a round of tasks, and is sent the results once those are done. It reads only what it asked for."""


class Search:
    """Asks for tasks in rounds. It is told whole rounds only, so arrival order cannot sway it."""

    phase = "training"
    """What it is doing now, for people."""
    planned = 0
    """Its best guess at how many tasks it will have asked for in the end."""
    counted: int | None = None
    """If set, tasks from this number on are checks on the others, and are left out of the progress."""
    spare: Tasks = NO_TASKS
    """Tasks that it will ask for whatever happens, which can fill the slots that a round leaves idle."""
    probes: Tasks = NO_TASKS
    """A few unlike tasks. If the first trainings all fail and so do these, the learner is broken."""

    def __init__(self) -> None:
        self._rounds = self.rounds()
        self._begun = False
        self._current: Tasks | None = None

    def rounds(self) -> Rounds:
        raise NotImplementedError

    def ask(self) -> Tasks | None:
        """The round that it is waiting for. None once it has finished."""
        if not self._begun:
            self._begun, self._current = True, next(self._rounds, None)
        return self._current

    def tell(self, results: Results) -> None:
        try:
            self._current = self._rounds.send(results)
        except StopIteration:
            self._current = None


class FixedSearch(Search):
    """Asks for tasks that are known from the start, in one round."""

    def __init__(self, tasks: Tasks, phase: str) -> None:
        super().__init__()
        self.spare, self.planned, self.phase = tasks, len(tasks), phase

    def rounds(self) -> Rounds:
        yield self.spare


def replay(search: Search, results: Results) -> Tasks | None:
    """Tell a search the rounds that are already whole. The first that is not, or None if it has finished."""
    while (tasks := search.ask()) is not None and results.done[tasks].all():
        search.tell(results)
    return tasks
