"""The searches that settle every subset: complete, and those that guess and then audit."""

from typing import Protocol

import numpy as np

from fullrobin.common.arrays import NO_TASKS, Bools, Tasks
from fullrobin.common.splits import Splits
from fullrobin.coordinator.engine.search import Rounds, Search
from fullrobin.coordinator.rng import rng
from fullrobin.coordinator.roundrobin.search.hansel import HanselPass
from fullrobin.coordinator.roundrobin.search.lattice import groups_of
from fullrobin.coordinator.roundrobin.search.status import UNKNOWN, Guesses, PassMark


def trainable_vectors(splits: Splits) -> Bools:
    """All but the empty set and, when subsets are tested on their complements, the full one."""
    trainable = np.ones(1 << splits.training_groups, np.bool_)
    trainable[0], trainable[-1] = False, splits.held_back > 0
    return trainable


def _probes(trainable: Bools) -> Tasks:
    """The largest subset, and the first and the last group alone."""
    return np.array(sorted({len(trainable) - (1 if trainable[-1] else 2), len(trainable) // 2, 1}))


class CompleteSearch(Search):
    """The Hansel pass for a provisional answer, and then everything else."""

    def __init__(self, trainable: Bools, mark: PassMark, seed: int) -> None:
        super().__init__()
        self._hansel = HanselPass(trainable, mark)
        self.guesses = self._hansel.guesses
        self.spare = rng(seed, "complete").permutation(np.flatnonzero(trainable))
        self.planned = len(self.spare)
        self.probes = _probes(trainable)

    def rounds(self) -> Rounds:
        self.phase = self._hansel.phase
        yield from self._hansel.rounds()
        self.phase = "measuring the rest"
        yield self.spare[self.guesses[self.spare] != UNKNOWN]


class Guesser(Protocol):
    """Trains some subsets in rounds, and by their end has a guess for every other."""

    guesses: Guesses
    phase: str

    def rounds(self) -> Rounds: ...

    @property
    def planned(self) -> int: ...


class AuditedSearch(Search):
    """A guesser, and then spot checks of its guesses."""

    def __init__(
        self, guesser: Guesser, trainable: Bools, audit: int, seed: int, known: Tasks = NO_TASKS
    ) -> None:
        """`known` are the subsets that are trained whatever it does, and so are not worth a check."""
        super().__init__()
        self._guesser, self._audit, self._seed = guesser, audit, seed
        self._known = known
        self._subsets = int(trainable.sum())
        self._planned_in_all: int | None = None
        self.guesses = guesser.guesses
        self.probes = _probes(trainable)
        self.audited: Tasks = NO_TASKS
        """The uniform sample among the spot checks: the only part that may stand for the unchecked."""

    @property
    def planned(self) -> int:  # type: ignore[override]
        return self._planned_in_all or min(self._guesser.planned + self._audit, self._subsets)

    def rounds(self) -> Rounds:
        self.phase = self._guesser.phase
        yield from self._guesser.rounds()
        if not self._audit:
            return
        self.phase = "audit"
        guessed = self.guesses != UNKNOWN
        # These give the model on all groups and each group's leave-one-out value.
        full = len(guessed) - 1
        largest = np.array([full, *(full ^ 1 << bit for bit in range(groups_of(guessed)))])
        largest = largest[guessed[largest]]
        guessed[largest] = guessed[self._known] = False
        self.audited = rng(self._seed, "audit").permutation(np.flatnonzero(guessed))[: self._audit].copy()
        self._planned_in_all = self._guesser.planned + len(largest) + len(self.audited)
        yield np.concatenate([largest, self.audited])
