"""Keeping a forecast's held-out blocks out of the rows that are trained on.

A row near the seam between two blocks overlaps the other block: its lags are that block's targets, or its
own target was still unknown when that block's rows were foreseen. A model that leaves out a block must
leave out such rows too. Plans count whole groups, so blocks are cut into pieces by what their rows overlap.
"""

from dataclasses import dataclass, replace

import numpy as np

from fullrobin.common.arrays import Bools, Counts, Ints
from fullrobin.common.job import Workload

LEAST_KEPT = 0.2
"""The share of a training's rows that must be clear of the blocks that it leaves out."""


@dataclass(frozen=True, eq=False)
class Seams:
    piece: Ints
    """Each row's piece."""
    block: Ints
    """Each piece's block."""
    overlaps: Bools
    """Pieces by blocks."""

    @staticmethod
    def find(block: Ints, steps: Ints, lags: int, horizon: int) -> "Seams":
        """`block` and `steps` are each row's block and its place on the timeline."""
        blocks, reach = int(block.max()) + 1, lags + horizon - 1
        block_at = np.full(steps.max() + reach + horizon, blocks)  # A spare block, for places with no row.
        block_at[steps + reach] = block
        overlaps = np.zeros((len(block), blocks + 1), np.bool_)
        for offset in range(reach + horizon):
            overlaps[np.arange(len(block)), block_at[steps + offset]] = True
        keys = np.column_stack([block, np.packbits(overlaps[:, :-1], axis=1)])
        _, firsts, piece = np.unique(keys, axis=0, return_index=True, return_inverse=True)
        return Seams(piece.ravel().astype(np.int64), block[firsts], overlaps[firsts, :-1])

    def leaves_enough(self, counts: Counts) -> bool:
        """Whether a training on these counts of the blocks is still worth the name."""
        rows = np.bincount(self.piece)
        return bool(self._purged(counts) @ rows >= LEAST_KEPT * (counts[self.block] @ rows))

    def purge(self, workload: Workload) -> Workload:
        """The same tasks, each without the rows that overlap a block that it leaves out."""
        assert workload.job.plan is not None
        plan = np.array([self._purged(counts) for counts in workload.job.plan])
        return Workload(replace(workload.dataset, group=self.piece), replace(workload.job, plan=plan))

    def _purged(self, counts: Counts) -> Counts:
        purged: Counts = counts[self.block] * ~self.overlaps[:, counts == 0].any(axis=1)
        return purged
