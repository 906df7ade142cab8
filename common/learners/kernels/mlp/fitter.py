"""What `mlp`'s kernel is given: its priors, and the memory for L-BFGS."""

import numpy as np

from fullrobin.common.learners.kernels.network.fitter import NetworkFitter
from fullrobin.common.learners.kernels.network.layout import CHUNK, Layout, NetworkCall
from fullrobin.common.learners.kernels.runtime.call import (
    LANES,
    Float32s,
    Float64s,
    Int64s,
    Vectors,
    Workspace,
    structure,
)

MOST_MEMORY = 32
"""Past steps that it can remember."""


@structure
class MlpCall(NetworkCall):
    patience: float
    """How long to wait for small gains to add up, in steps."""
    memory: int
    noise_floor: float
    passes: int
    """How often the gradient has been computed."""
    bends: int
    """Whether the network is being trained. Before that, the weights are the linear model's."""
    vectors: int
    """How many the weights in training fill."""
    linear: Vectors
    """The linear model, as a network that has only a direct layer."""
    linear_decays: Vectors
    alpha: float
    """What those are multiplied by."""
    firmness: Vectors
    """For each output, how firmly each row of a block fixes its intercept."""
    own_group: Int64s
    """Each row's, even where the groups were dealt into folds."""
    group_rows: Float64s
    group_gains: Float64s
    """These two have a place for each of a training's groups."""
    group_sums: Float64s
    """For each output, one group's sums of errors and of firmness."""
    targets: Vectors
    blame: Vectors
    """Scratch space for the classes' errors."""
    zero: Vectors
    lanes: Vectors
    """These two are constants: 0, and each lane's number."""
    lane_gradient: Vectors
    """A vector per weight, summed over its lanes at the end of a pass. All zero between passes."""
    gradient: Vectors
    trial_weights: Vectors
    trial_gradient: Vectors
    direction: Vectors
    past_steps: Vectors
    past_turns: Vectors
    """How the gradient changed over each past step."""
    past_slots: Int64s
    """Where each lies, from the newest to the oldest."""
    past_products: Float32s
    """Of each turn with each step."""
    past_curvatures: Float32s
    past_shares: Float32s
    past_rests: Float32s
    scales: Vectors
    """Each weight's inverse curvature, up to a common factor."""
    precision: float
    """One over the noise, in the latest pass of a regression."""


def noise_floor(layout: Layout) -> float:
    """The share of the target's variance that `mlp` counts as noise however closely it fits."""
    # With many inputs a close fit comes cheaply, and proves little.
    return min(max(layout.inputs**2 / 16_000, 0.001), 0.05)


class MlpFitter(NetworkFitter[MlpCall]):
    call_type = MlpCall

    def _decay_multiples(self) -> list[float]:
        inputs = self.layout.inputs
        # More inputs offer more ways to fit noise. Log odds need a wider range than a standardised target.
        if self.layout.outputs > 1:
            caution = min(max(inputs / 8, 1), 3)
            return [caution * inputs / 3, 0.1, caution * 3, 0]
        return [inputs * min(max(inputs / 10, 0.3), 3), 0.1, 10, 0]

    def _equip(self, workspace: Workspace[MlpCall]) -> None:
        layout, vectors, call = self.layout, self.layout.size // LANES, workspace.call
        memory = min(round(1 / (1 - call.momentum)), MOST_MEMORY)
        patience = call.epochs if call.classes else call.epochs / 2
        workspace.set(memory=memory, patience=patience, noise_floor=noise_floor(layout))
        workspace.allocate("targets", len(workspace.arrays["draws"]))
        workspace.allocate("lane_gradient", layout.size)
        workspace.allocate("blame", CHUNK)
        workspace.allocate("zero", 1)
        workspace.allocate("lanes", 1)[:] = np.arange(LANES)
        workspace.allocate("linear", vectors)
        # As in `linear`, whose two classes share one set of weights.
        linear_decays = layout.direct_weights(workspace.allocate("linear_decays", vectors).ravel())
        linear_decays[:-1] = 2 if layout.outputs == 2 else 1
        group = self._dataset.own_group[self._order]
        workspace.set(
            own_group=group, group_rows=np.empty(group.max() + 1), group_gains=np.empty(group.max() + 1)
        )
        workspace.set(group_sums=np.zeros(2 * layout.outputs))
        workspace.allocate("firmness", layout.outputs)
        for name in ("weights", "gradient", "trial_weights", "trial_gradient", "direction", "scales"):
            workspace.allocate(name, vectors)
        for name in ("past_steps", "past_turns"):
            workspace.allocate(name, memory, vectors)
        for name in ("past_curvatures", "past_shares", "past_rests"):
            workspace.set(**{name: np.zeros(memory, np.float32)})
        workspace.set(past_slots=np.zeros(memory, np.int64), past_products=np.zeros(memory**2, np.float32))
