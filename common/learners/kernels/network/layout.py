"""Where a network's weights lie in a flat array, and what its kernels are given.

Each layer is a matrix with a row per incoming value, then a row of biases, and a column per unit. It is
padded, so that loops have no ragged ends. Padding is zero and stays zero. The hidden layer comes first, then
the output layer, and in `mlp` a direct layer from the inputs to the outputs.

A block is 16 rows, held as one vector per column.
"""

from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from fullrobin.common.learners.kernels.runtime.call import (
    LANES,
    Call,
    Float32s,
    Float64s,
    Int64s,
    UInt16s,
    Vectors,
    WideVectors,
    round_up,
    structure,
)

UNITS_AT_ONCE = 4
"""Units whose weighted sums are built together."""
VALUES_AT_ONCE = 3
"""Incoming values whose gradients are built together."""
CHUNK = 16
"""Blocks of rows that go forwards and backwards together, few enough to stay in the nearest cache."""


@dataclass(frozen=True)
class Layout:
    inputs: int
    hidden: int
    outputs: int
    direct: bool = False

    @property
    def hidden_units(self) -> int:
        return round_up(self.hidden, UNITS_AT_ONCE)

    @property
    def output_units(self) -> int:
        return 1 if self.outputs == 1 else round_up(self.outputs, UNITS_AT_ONCE)

    @property
    def input_span(self) -> int:
        """The rows of the hidden layer's matrix."""
        return round_up(self.inputs + 1, VALUES_AT_ONCE)

    @property
    def hidden_span(self) -> int:
        """The rows of the output layer's matrix."""
        return round_up(self.hidden_units + 1, VALUES_AT_ONCE)

    @property
    def output_layer(self) -> int:
        """Where the output layer's matrix starts."""
        return self.input_span * self.hidden_units

    @property
    def direct_layer(self) -> int:
        return round_up(self.output_layer + self.hidden_span * self.output_units, LANES)

    @property
    def size(self) -> int:
        return self.direct_layer + round_up(self.direct * self.input_span * self.output_units, LANES)

    def parts(self, flat: NDArray[Any]) -> list[NDArray[Any]]:
        """Views of the hidden weights, hidden biases, output weights and output biases, without padding."""
        end = self.output_layer + self.hidden_span * self.output_units
        first = flat[: self.output_layer].reshape(self.input_span, -1)[:, : self.hidden]
        second = flat[self.output_layer : end].reshape(self.hidden_span, -1)[:, : self.outputs]
        return [first[: self.inputs], first[self.inputs], second[: self.hidden], second[self.hidden_units]]


@structure
class NetworkCall(Call):
    # The rows. For training, they lie group after group.
    rows: int
    columns: Float64s
    """A column per input, then one for the taught target."""
    y: Float64s
    piece: Int64s
    pieces: int
    group: Int64s
    groups: int
    classes: int
    changes: int
    latest: Float64s
    weighted_rows: int
    row_weights: Float64s

    # The network, as in `Layout`.
    inputs: int
    hidden: int
    outputs: int
    hidden_units: int
    output_units: int
    input_span: int
    hidden_span: int
    output_layer: int
    direct_layer: int
    size: int
    logistic: int
    """Whether all units are logistic, as in `backprop`. Otherwise there is a direct layer."""
    log_link: int
    """Whether the direct layer gives the logarithm of a mean, which the network then multiplies."""

    # The job.
    loss: int
    """A place in `ROW_LOSSES`."""
    strata: int
    """0 if no losses are wanted."""
    seed: int
    repeats: int
    epochs: int
    rate: float
    momentum: float
    decays: Vectors
    """Each weight's decay."""

    # The tasks. Each array has a row per task.
    tasks: int
    training: int
    """Whether to fill `scalings`, `networks` and the losses, or else `predictions` from the first two."""
    counts: UInt16s
    """Of each piece."""
    left_out: UInt16s
    """1 for each group that is."""
    starts: Int64s
    scalings: Float64s
    """A centre and a spread for each column."""
    networks: Float32s
    losses: Float64s
    train_losses: Float64s
    """These two are as in `Fitted`, and start at 0."""
    predictions: Float64s

    # Scratch space.
    listed: Int64s
    """The numbers of the rows in hand."""
    draws: Vectors
    """How much each of them counts: its weight, as often as it is drawn."""
    blocks: Vectors
    """Their standardised inputs, and a 1 for the bias."""
    activations: Vectors
    signals: Vectors
    """The output units' values, and then their errors."""
    direct_signals: Vectors
    predicted: WideVectors
    weights: Vectors
    slopes: Vectors
