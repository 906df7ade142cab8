"""What `backprop`'s kernel is given: the memory for 16 networks and their lessons."""

import numpy as np

from fullrobin.common.learners.kernels.network.fitter import NetworkFitter
from fullrobin.common.learners.kernels.network.layout import NetworkCall
from fullrobin.common.learners.kernels.runtime.call import (
    Int64s,
    Vectors,
    WideVectors,
    Workspace,
    structure,
)

MOST_LESSON_VECTORS = 1 << 20
"""64 MB. Longer lists of lessons are standardised anew in each epoch."""


@structure
class BackpropCall(NetworkCall):
    """A lane holds a network."""

    lesson_rows: Int64s
    """The row that each network sees at each step of an epoch."""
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

    def _decay_multiples(self) -> list[float]:
        return [1, 0, 1, 0]

    def _equip(self, workspace: Workspace[BackpropCall]) -> None:
        workspace.allocate("weights", self.layout.size)
        workspace.allocate("earlier_weights", self.layout.size)
        workspace.allocate("resting_weights", 2, self.layout.size)
        workspace.allocate("lesson_lengths", 1, kind=np.float64)
        workspace.allocate("lane_scalings", 2 * (self.layout.inputs + 1), kind=np.float64)

    def _make_room(self, workspace: Workspace[BackpropCall], longest: int) -> None:
        if longest >= len(workspace.arrays.get("lesson_rows", ())):
            width = self.layout.inputs + 2
            workspace.set(window=min(longest + 1, MOST_LESSON_VECTORS // width))
            workspace.allocate("lesson_rows", longest + 1, kind=np.int64)
            workspace.allocate("lessons", workspace.call.window + 1, width)
