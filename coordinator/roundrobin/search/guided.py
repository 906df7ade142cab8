"""The guided search: train where a model of the error is least sure of the verdict, and predict the rest."""

import numpy as np

from fullrobin.common.arrays import Bools, Floats, Ints, Tasks
from fullrobin.coordinator.engine.search import Rounds
from fullrobin.coordinator.rng import rng
from fullrobin.coordinator.roundrobin.search.status import UNKNOWN, Guesses, PassMark
from fullrobin.coordinator.roundrobin.search.surrogate import Surrogate, compressed

LEAST_ROUND = 16
GROWTH = 0.06
"""A round's size as a share of all trainings before it, so that large budgets need few fits."""
LEAST_CANDIDATES = 4096
FIRST_ROUND = 0.1
"""The share of the budget that is drawn at random, to start the model."""


class Guide:
    phase = "guided search"

    def __init__(self, trainable: Bools, group_rows: Ints, mark: PassMark, budget: int, seed: int) -> None:
        self.guesses: Guesses = np.full(1 << len(group_rows), UNKNOWN, np.int8)
        self.planned = budget
        self._mark = mark
        self._random = rng(seed, "guided")
        self._surrogate = Surrogate(group_rows)
        self._untrained = trainable.copy()
        self._vectors: Tasks = np.empty(0, np.int64)
        self._margins: Floats = np.empty(0)

    def rounds(self) -> Rounds:
        from threadpoolctl import ThreadpoolController

        blas = ThreadpoolController()
        vectors = self._at_random(min(max(int(FIRST_ROUND * self.planned), LEAST_ROUND), self.planned))
        # The verdict trains the full set anyway, if that can be tested, so it is one of the budget.
        if self._untrained[-1] and len(self._untrained) - 1 not in vectors:
            vectors[0] = len(self._untrained) - 1
        while len(vectors):
            margins = self._mark.margins((yield vectors), vectors)
            # More BLAS threads only get in one another's way on matrices this small, and change the bits.
            with blas.limit(limits=1, user_api="blas"):
                self._learn(vectors, margins)
                spent = len(self._vectors)
                vectors = self._least_sure(min(max(int(GROWTH * spent), LEAST_ROUND), self.planned - spent))
                if self._fitted and not len(vectors):
                    rest = np.flatnonzero(self._untrained)
                    self.guesses[rest] = self._surrogate.predict(rest) <= 0

    @property
    def _fitted(self) -> bool:
        return not np.isnan(self._margins).all()

    def _learn(self, vectors: Tasks, margins: Floats) -> None:
        self._untrained[vectors] = False
        self._vectors, self._margins = np.append(self._vectors, vectors), np.append(self._margins, margins)
        if self._fitted:
            measured = ~np.isnan(self._margins)
            self._surrogate.fit(self._vectors[measured], compressed(self._margins[measured]))

    def _at_random(self, count: int) -> Tasks:
        return self._random.permutation(np.flatnonzero(self._untrained))[:count].copy()

    def _least_sure(self, count: int) -> Tasks:
        if not count or not self._fitted:
            return self._at_random(count)
        candidates = self._at_random(max(LEAST_CANDIDATES, 16 * count))
        return candidates[np.argsort(self._surrogate.sureness(candidates), kind="stable")[:count]]
