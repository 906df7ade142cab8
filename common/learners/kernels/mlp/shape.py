"""The network in training. It has only the units in use, so that a small one is quick."""

from fullrobin.common.learners.kernels.mlp.fitter import MlpCall
from fullrobin.common.learners.kernels.network.kernel import scaling_of
from fullrobin.common.learners.kernels.network.layout import CHUNK, UNITS_AT_ONCE, VALUES_AT_ONCE
from fullrobin.common.learners.kernels.runtime.call import LANES, Float32s
from fullrobin.common.learners.kernels.runtime.functions import scramble, uniform
from fullrobin.common.learners.kernels.runtime.intrinsics import inlined, kernel, numbers, vector


@inlined
def round_up(number: int, step: int) -> int:
    return (number + step - 1) // step * step


@kernel
def take_shape(call: MlpCall, hidden: int) -> None:
    """Lay the call out for so many hidden units, as `Layout` does."""
    units = round_up(hidden, UNITS_AT_ONCE)
    call.hidden, call.hidden_units, call.hidden_span = hidden, units, round_up(units + 1, VALUES_AT_ONCE)
    call.output_layer = call.input_span * units
    call.vectors = round_up(call.output_layer + call.hidden_span * call.output_units, LANES) // LANES
    for block in range(CHUNK):
        for j in range(units, call.hidden_span):
            call.activations[block * call.hidden_span + j] = vector(1.0 if j == units else 0.0)


@kernel
def widen(call: MlpCall, hidden: int, wide: Float32s) -> None:
    """Copy the network in hand to the layout for so many units, and take that shape. The rest are zero."""
    units, output_layer, outputs = call.hidden_units, call.output_layer, call.output_units
    narrow = numbers(call.weights)
    take_shape(call, hidden)
    for k in range(call.vectors * LANES):
        wide[k] = 0
    for i in range(call.inputs + 1):
        for j in range(units):
            wide[i * call.hidden_units + j] = narrow[i * units + j]
    for k in range(units * outputs):
        wide[call.output_layer + k] = narrow[output_layer + k]
    for k in range(outputs):
        wide[call.output_layer + call.hidden_units * outputs + k] = narrow[output_layer + units * outputs + k]


@kernel
def start_units(call: MlpCall, task: int, key: int, first: int, heed: float) -> None:
    """Draw the weights of the units from `first` on. Constant inputs get none."""
    weights, scaling, units = numbers(call.weights), scaling_of(call, task), call.hidden_units
    for j in range(first, call.hidden):
        own = scramble(key, j)
        for i in range(call.inputs):
            weights[i * units + j] = uniform(own, i) * call.input_limits[i] * (scaling[2 * i + 1] != 0)
        weights[call.inputs * units + j] = uniform(own, call.inputs)
        for k in range(call.outputs):
            weights[call.output_layer + j * call.output_units + k] = heed * uniform(own, call.inputs + 1 + k)
