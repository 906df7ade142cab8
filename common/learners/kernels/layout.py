"""Where a network's weights lie in a flat array, padded so that the kernels' loops have no ragged ends.

Each layer is a matrix with a row per incoming value, then a row of biases, and a column per unit.
Padding is zero and stays zero.
"""

from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

LANES = 16
"""Numbers in a vector. Fixed on every processor, because it sets the order of sums and so the bits."""
UNITS_AT_ONCE = 4
"""Units whose weighted sums are built together."""
VALUES_AT_ONCE = 3
"""Incoming values whose gradients are built together."""
CHUNK = 16
"""Blocks of rows that go forwards and backwards together, few enough to stay in the nearest cache."""


def round_up(number: int, step: int) -> int:
    return -(-number // step) * step


@dataclass(frozen=True)
class Layout:
    inputs: int
    hidden: int
    outputs: int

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
    def size(self) -> int:
        return round_up(self.output_layer + self.hidden_span * self.output_units, LANES)

    def parts(self, flat: NDArray[Any]) -> list[NDArray[Any]]:
        """Views of the hidden weights, hidden biases, output weights and output biases, without padding."""
        end = self.output_layer + self.hidden_span * self.output_units
        first = flat[: self.output_layer].reshape(self.input_span, -1)[:, : self.hidden]
        second = flat[self.output_layer : end].reshape(self.hidden_span, -1)[:, : self.outputs]
        return [first[: self.inputs], first[self.inputs], second[: self.hidden], second[self.hidden_units]]
