"""Trained models as the formulas see them: what each was trained on, and what it predicts for every row."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fullrobin.common.arrays import Bools, Counts, Floats
from fullrobin.common.dataset import Dataset
from fullrobin.common.metrics import row_losses


@dataclass(frozen=True, eq=False)
class Resamples:
    data: Dataset
    counts: Counts
    """Models by groups."""
    predictions: Floats
    """Models by rows by outputs."""
    kept: Bools | bool = True
    """Models by rows: False where a forecast left out a row of a drawn block."""

    def __len__(self) -> int:
        return len(self.counts)

    @cached_property
    def blind(self) -> Bools:
        """Groups by models: whether that model never saw that group."""
        blind: Bools = self.counts.T == 0
        return blind

    @property
    def leave_out_every_group(self) -> bool:
        return bool(self.blind.any(axis=1).all())

    def losses(self, loss: str) -> Floats:
        """Models by rows."""
        return np.array([row_losses(loss, self.data.y, predicted) for predicted in self.predictions])
