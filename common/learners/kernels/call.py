"""The one argument of a compiled kernel: a C structure of numbers and addresses.

A block is 16 rows, held as one vector per column.
"""

import ctypes
from typing import Annotated, Any, TypeAlias, get_type_hints

# Addresses, by what they point to.
Float32s: TypeAlias = Annotated[Any, "float32"]
Float64s: TypeAlias = Annotated[Any, "float64"]
Int64s: TypeAlias = Annotated[Any, "int64"]
UInt16s: TypeAlias = Annotated[Any, "uint16"]
Vectors: TypeAlias = Annotated[Any, "vector"]
WideVectors: TypeAlias = Annotated[Any, "wide vector"]


class Call(ctypes.Structure):
    """`Workspace` fills these in. The C fields are made from the annotations, below."""

    # The rows.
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

    # The network, as in `Layout`.
    inputs: int
    hidden: int
    outputs: int
    hidden_units: int
    output_units: int
    input_span: int
    hidden_span: int
    output_layer: int
    size: int
    logistic: int
    """Whether all units are logistic, as in `backprop`."""

    # The job.
    metric: int
    """A place in `METRICS`."""
    seed: int
    repeats: int
    epochs: int
    rate: float
    momentum: float
    start_limits: Float32s
    """Each weight starts between plus and minus its limit."""
    decays: Vectors
    """Each weight's decay."""

    # The tasks. Each array has a row per task.
    tasks: int
    training: int
    """Whether to fill `scalings`, `networks` and `errors`, or else `predictions` from the first two."""
    counts: UInt16s
    """Of each piece."""
    tested: UInt16s
    """1 for each group that is."""
    starts: Int64s
    scalings: Float64s
    """A centre and a spread for each column."""
    networks: Float32s
    errors: Float64s
    predictions: Float64s

    # Stopping.
    should_stop: int
    """The address of a function that says whether to."""
    stopped: int
    work: int
    """Weights times blocks since it was last asked."""

    # Scratch space for both learners.
    listed: Int64s
    """The numbers of the rows in hand."""
    draws: Vectors
    """How often each of them counts."""
    blocks: Vectors
    """Their standardised inputs, and a 1 for the bias."""
    activations: Vectors
    signals: Vectors
    """The output units' values, and then their errors."""
    predicted: WideVectors
    class_tallies: WideVectors
    weights: Vectors
    slopes: Vectors

    # For `mlp` alone.
    patience: float
    """How long to wait for small gains to add up, in steps."""
    memory: int
    noise_floor: float
    passes: int
    """How often the gradient has been computed."""
    targets: Vectors
    lane_gradient: Vectors
    """A vector per weight, summed over its lanes at the end of a pass. All zero between passes."""
    gradient: Vectors
    trial_weights: Vectors
    trial_gradient: Vectors
    direction: Vectors
    past_steps: Vectors
    past_turns: Vectors
    """How the gradient changed over each past step."""
    past_curvatures: Float64s
    past_shares: Float64s

    # For `backprop` alone, where a lane holds a network.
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


FIELDS = get_type_hints(Call, include_extras=True)
_C_TYPES: dict[type, Any] = {int: ctypes.c_int64, float: ctypes.c_double}
Call._fields_ = [(name, _C_TYPES.get(kind, ctypes.c_void_p)) for name, kind in FIELDS.items()]
