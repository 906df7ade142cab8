"""What `backprop`'s kernel is given: the memory for 16 networks and their lessons."""

import math

import numpy as np

from fullrobin.common.arrays import Ints
from fullrobin.common.errors import InputError
from fullrobin.common.learners.kernels.network.fitter import MAX_DRAWS, NetworkFitter
from fullrobin.common.learners.kernels.network.layout import Layout, NetworkCall
from fullrobin.common.learners.kernels.runtime.call import (
    LANES,
    Float32s,
    Float64s,
    Int64s,
    Vectors,
    WideVectors,
    Workspace,
    structure,
)
from fullrobin.common.learners.registry import Learner

MOST_LESSON_VECTORS = 1 << 20
"""64 MB. Longer lists of lessons are standardised anew in each epoch."""


@structure
class BackpropCall(NetworkCall):
    """A lane holds a network."""

    start_limits: Float32s
    """Each weight starts between plus and minus its limit."""
    lesson_rows: Int64s
    """The row that each network sees at each step of an epoch."""
    row_rates: Float64s
    """With weights: a row is taught as many times as its weight, rounded up, and this makes up for that."""
    lesson_lengths: WideVectors
    lessons: Vectors
    """The standardised columns of those rows, for a window of steps."""
    window: int
    lane_scalings: WideVectors
    earlier_weights: Vectors
    """The weights one lesson ago."""
    resting_weights: Vectors
    """Both of those for the networks that have finished the epoch."""


class BackpropFitter(NetworkFitter[BackpropCall]):
    call_type = BackpropCall
    logistic = True

    @classmethod
    def _layout(cls, learner: Learner, inputs: int, classes: int) -> Layout:
        return Layout(inputs, learner.settings()["hidden"], classes or 1)

    def _equip(self, workspace: Workspace[BackpropCall]) -> None:
        layout = self.layout
        limits = layout.parts(workspace.allocate("start_limits", layout.size // LANES).ravel())
        # A unit with very few inputs starts steep, or it would never learn to bend.
        limits[0][:], limits[1][:] = max(4 / layout.inputs, math.sqrt(5 / layout.inputs)), 1
        limits[2][:] = math.sqrt(1 / layout.hidden)
        for unbiased in layout.parts(workspace.allocate("decays", layout.size // LANES).ravel())[::2]:
            unbiased[:] = self._learner.settings()["decay"]
        if (weights := self._dataset.weights) is not None:
            workspace.set(row_rates=(workspace.call.rate * (weights / np.ceil(weights)))[self._order])
        workspace.allocate("weights", self.layout.size)
        workspace.allocate("earlier_weights", self.layout.size)
        workspace.allocate("resting_weights", 2, self.layout.size)
        workspace.allocate("lesson_lengths", 1, kind=np.float64)
        workspace.allocate("lane_scalings", 2 * (self.layout.inputs + 1), kind=np.float64)

    def _lessons_by_piece(self) -> Ints:
        data = self._dataset
        lessons = np.bincount(data.piece, np.ceil(data.truth.row_weights), len(data.splits.rows))
        if lessons.sum() > MAX_DRAWS:
            raise InputError(
                f"backprop teaches a row as often as its weight says, and those add to over {MAX_DRAWS:,}. "
                "Divide the weights by their mean."
            )
        return lessons.astype(np.int64)

    def _make_room(self, workspace: Workspace[BackpropCall], longest: int) -> None:
        if longest >= len(workspace.arrays.get("lesson_rows", ())):
            width = self.layout.inputs + 3
            workspace.set(window=min(longest + 1, MOST_LESSON_VECTORS // width))
            workspace.allocate("lesson_rows", longest + 1, kind=np.int64)
            workspace.allocate("lessons", workspace.call.window + 1, width)
