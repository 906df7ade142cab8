"""Repeating a cross-validation without each fold. It takes only the trainings that leave out two folds."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np

from fullrobin.common.arrays import Bools, Counts, Floats, Ints
from fullrobin.common.dataset import Dataset

MOST_FOLDS = 20
"""They take 190 pairs."""


@dataclass(frozen=True, eq=False)
class Pairs:
    fold: Ints
    """Each group's."""

    @cached_property
    def folds(self) -> list[tuple[int, int]]:
        return list(combinations(range(int(self.fold.max()) + 1), 2))

    @cached_property
    def tested(self) -> Bools:
        """Pairs by groups."""
        return np.array([np.isin(self.fold, pair) for pair in self.folds])

    @property
    def counts(self) -> Counts:
        return (~self.tested).astype(np.uint16)

    def refits(self, cube: Floats) -> Floats:
        """`Predictions.refits`, from each pair's losses by group and stratum."""
        # A training that lacks folds a and b scores b for the study without a, and the reverse.
        refits = np.zeros((int(self.fold.max()) + 1, cube.shape[2]))
        for cells, pair in zip(cube, self.folds, strict=True):
            for deleted, scored in (pair, pair[::-1]):
                refits[deleted] += cells[self.fold == scored].sum(axis=0)
        return refits


def content_order(data: Dataset) -> Ints:
    """The groups in an order that neither their names nor the order of the rows can change."""
    # Sums of whole numbers are exact in any order, and these wrap around harmlessly.
    bits = np.nan_to_num(data.x[:, :8]).view(np.uint64).sum(axis=1) ^ data.y.view(np.uint64)
    marks = np.zeros(data.groups, np.uint64)
    np.add.at(marks, data.group, bits)
    return np.lexsort((marks, data.splits.group_rows))
