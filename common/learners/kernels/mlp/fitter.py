"""What `mlp`'s kernel is given: its priors, and the memory for L-BFGS."""

import numpy as np

from fullrobin.common.learners.kernels.mlp.habits import OF_CLASSES, OF_NUMBERS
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
from fullrobin.common.learners.registry import AUTO, Learner

MOST_MEMORY = 32
"""Past steps that it can remember."""
FIRST_HIDDEN = 8
MOST_HIDDEN = {100: 32, 300: 16}
"""How far a network may grow, by the most inputs. Stored models depend on it."""


@structure
class MlpCall(NetworkCall):
    patience: float
    """How long to wait for small gains to add up, in steps."""
    memory: int
    first_hidden: int
    most_hidden: int
    """The network starts with the one, and is stored with the other."""
    decay: float
    priors: Float64s
    """Each input's penalty, and then the output layer's."""
    input_limits: Float64s
    """How far from zero each input's weights may start."""
    heeds: Float64s
    """For each unit, how firmly the rows fix its incoming weights."""
    doubt: float
    """1, and more as the groups' inputs lie apart."""
    misfit: float
    """The latest pass's loss, without the penalty."""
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

    # As in `Habits`.
    input_prior: float
    crowding: float
    wariness: float
    caution: float
    kinship: float
    firmness_per_row: float
    least_within: float
    most_within: float
    agreement: float
    worth: float
    boldness: float
    promise: float
    first_patience: float
    full_patience: float
    growing_patience: float
    gain_to_grow: float
    new_scale: float


class MlpFitter(NetworkFitter[MlpCall]):
    call_type = MlpCall

    @classmethod
    def _layout(cls, learner: Learner, inputs: int, classes: int) -> Layout:
        hidden = learner.settings()["hidden"]
        if hidden == AUTO:
            hidden = next((units for most, units in MOST_HIDDEN.items() if inputs <= most), FIRST_HIDDEN)
        return Layout(inputs, hidden, classes or 1, direct=True)

    def _equip(self, workspace: Workspace[MlpCall]) -> None:
        layout, vectors, call = self.layout, self.layout.size // LANES, workspace.call
        memory = min(round(1 / (1 - call.momentum)), MOST_MEMORY)
        settings = self._learner.settings()
        workspace.set(memory=memory, decay=settings["decay"])
        workspace.set(**(OF_CLASSES if call.classes else OF_NUMBERS)._asdict())
        workspace.set(
            first_hidden=FIRST_HIDDEN if settings["hidden"] == AUTO else layout.hidden,
            most_hidden=layout.hidden,
            priors=np.zeros(layout.inputs + 1),
            input_limits=np.zeros(layout.inputs),
            heeds=np.zeros(layout.hidden),
        )
        workspace.allocate("targets", len(workspace.arrays["draws"]))
        workspace.allocate("lane_gradient", layout.size)
        workspace.allocate("blame", CHUNK)
        workspace.allocate("zero", 1)
        workspace.allocate("lanes", 1)[:] = np.arange(LANES)
        workspace.allocate("linear", vectors)
        # As in `linear`, whose two classes share one set of weights.
        decays = workspace.allocate("linear_decays", vectors).ravel()
        linear_decays = decays[: (layout.inputs + 1) * layout.output_units].reshape(layout.inputs + 1, -1)
        linear_decays[:-1] = 2 if layout.outputs == 2 else 1
        group = self._dataset.own_group[self._order]
        workspace.set(
            own_group=group, group_rows=np.empty(group.max() + 1), group_gains=np.empty(group.max() + 1)
        )
        workspace.set(group_sums=np.zeros(2 * layout.outputs))
        workspace.allocate("firmness", layout.outputs)
        for name in (
            "weights",
            "gradient",
            "trial_weights",
            "trial_gradient",
            "direction",
            "scales",
            "decays",
        ):
            workspace.allocate(name, vectors)
        for name in ("past_steps", "past_turns"):
            workspace.allocate(name, memory, vectors)
        for name in ("past_curvatures", "past_shares", "past_rests"):
            workspace.set(**{name: np.zeros(memory, np.float32)})
        workspace.set(past_slots=np.zeros(memory, np.int64), past_products=np.zeros(memory**2, np.float32))
