"""The Hansel pass: settling every subset by monotonicity, with as few trainings as it can."""

import numpy as np
from numpy.typing import NDArray

from fullrobin.common.arrays import Bools, Floats, Tasks
from fullrobin.coordinator.engine.results import Results
from fullrobin.coordinator.engine.search import Rounds, Search, replay
from fullrobin.coordinator.roundrobin.search.lattice import (
    at_or_above,
    at_or_below,
    chains_by_length,
    groups_of,
)
from fullrobin.coordinator.roundrobin.search.status import FAIL, PASS, UNKNOWN, Guesses, PassMark


class HanselPass(Search):
    phase = "Hansel pass"

    def __init__(self, trainable: Bools, mark: PassMark) -> None:
        super().__init__()
        self.guesses: Guesses = np.full(len(trainable), UNKNOWN, np.int8)
        self.trainings = 0
        self._unknown = trainable.copy()
        self._mark = mark
        self._chains = chains_by_length(groups_of(trainable))
        self._planned: int | None = None

    def rounds(self) -> Rounds:
        """Short chains go first: what they settle leaves at most two unknown vectors in each longer one."""
        for chains in self._chains:
            while len(vectors := self._middles(chains)):
                self._settle(vectors, self._mark.margins((yield vectors), vectors))

    @property
    def planned(self) -> int:  # type: ignore[override]
        """The trainings so far, and one for each chain that is not settled."""
        if self._planned is None:
            unsettled = sum(np.count_nonzero(self._unknown[chains].any(axis=1)) for chains in self._chains)
            self._planned = self.trainings + int(unsettled)
        return self._planned

    def _middles(self, chains: NDArray[np.int32]) -> Tasks:
        """The middle unknown vector of each chain that has one."""
        seen = np.cumsum(self._unknown[chains], axis=1)
        unsettled = np.flatnonzero(seen[:, -1])
        middle = (2 * seen[unsettled] >= seen[unsettled, -1:]).argmax(axis=1)
        return np.array(chains[unsettled, middle], np.int64)

    def _settle(self, vectors: Tasks, margins: Floats) -> None:
        self.trainings += len(vectors)
        self._planned = None
        self._unknown[vectors] = False
        above_a_pass, below_a_fail = implied(len(self._unknown), vectors, margins)
        # Where one round implies both verdicts the pass stands. Any fixed order would do.
        for verdict, reached in ((PASS, above_a_pass), (FAIL, below_a_fail)):
            self.guesses[reached & self._unknown] = verdict
            self._unknown &= ~reached


def implied(vector_count: int, vectors: Tasks, margins: Floats) -> tuple[Bools, Bools]:
    """What would pass, and what would fail, under monotonicity. A failed training implies nothing."""
    passes, fails = np.zeros((2, vector_count), np.bool_)
    passes[vectors], fails[vectors] = margins <= 0, margins > 0
    return at_or_above(passes), at_or_below(fails)


def still_settled(margins: Floats) -> Guesses:
    """What measurements, by vector and NaN where there is none, imply without contradicting one another."""
    passes, fails = implied(len(margins), np.arange(len(margins)), margins)
    return np.where(passes == fails, np.int8(UNKNOWN), passes.view(np.int8))


def replayed(results: Results, trainable: Bools, mark: PassMark) -> HanselPass | None:
    """The pass as it would go on errors that are already measured. None if it needs one that is not."""
    hansel = HanselPass(trainable, mark)
    return hansel if replay(hansel, results) is None else None
