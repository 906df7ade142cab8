"""What `linear`'s kernel is given.

A model is a row of numbers: each input's centre, and then for each output a coefficient per input and an
intercept. Inputs are centred but never scaled. Each coefficient's penalty is multiplied by its input's
variance instead, which gives the same model as standardising does. With a log link, the largest count
comes last.

A block is 16 rows, held as one vector per column.
"""

from fullrobin.common.learners.kernels.runtime.call import (
    Call,
    Float64s,
    Int64s,
    UInt16s,
    WideVectors,
    structure,
)

SUMMARISE, TRAIN, PREDICT = range(3)
AT_ONCE = 4
"""Blocks, or columns, whose sums are built together."""
CHUNK = 16
"""Blocks that are worked on together, few enough to stay in a near cache."""
PANEL = 32
"""Vectors of inputs that are standardised together, in the space of the rows."""
MEMORY = 10
"""Past steps that L-BFGS remembers."""
MOST_PASSES = 20_000
"""Over its rows, before a logistic regression gives up."""
WIDEST_LOG = 200.0
"""Of a predicted count."""
MOMENTS = 3
"""A column is described by a pivot, which is one of its values, its mean less that, and its known rows.

The mean is kept in two parts so that it loses no digits, however large the values are.
"""


@structure
class LinearCall(Call):
    action: int

    # The table, sorted by piece and then by stratum. A column is followed by at least a vector of padding.
    rows: int
    inputs: int
    classes: int
    columns: Float64s
    """The inputs, the taught target, and for each of `gappy` whether it is known."""
    column_stride: int
    y: Float64s
    changes: int
    latest: Float64s
    weighted_rows: int
    row_weights: Float64s
    log_link: int
    """Whether a model gives the logarithm of its prediction."""
    order: Int64s
    """Each row's place before sorting."""
    pieces: int
    piece_starts: Int64s
    stratum_starts: Int64s
    piece_group: Int64s
    groups: int

    # The job.
    alpha: float
    penalty: float
    """What the training in hand multiplies variances by: `alpha`, or twice that for two classes."""
    loss: int
    """A place in `ROW_LOSSES`."""
    strata: int
    """0 if no losses are wanted."""

    # The tasks. Each array has a row per task.
    tasks: int
    counts: UInt16s
    """Of each piece."""
    group_counts: UInt16s
    model_width: int
    models: Float64s
    drawn: Float64s
    """The weight of the rows that it draws."""
    passes: Int64s
    losses: Float64s
    train_losses: Float64s
    """These two are as in `Fitted`, and start at 0."""
    predictions: Float64s

    # The rows in hand.
    runs: Int64s
    """Where each unbroken run of them starts and ends in the table."""
    run_count: int
    blocks: int
    draws: WideVectors
    """How often each counts."""
    design: WideVectors
    """Their centred inputs, and then the target or, for classes, ones. Columns of zeros pad it."""
    design_stride: int
    moments: Float64s
    variances: Float64s
    """0 for a constant input."""
    signals: WideVectors
    """For a chunk: each output's scores, which become probabilities and then residuals."""
    weighted: WideVectors
    """For a chunk: a few columns times their rows' weights."""
    tile: WideVectors
    zero: WideVectors
    predicted: WideVectors
    row_losses: Float64s

    # Normal equations. A row of a matrix has `span` vectors.
    span: int
    matrices: WideVectors
    """Sums of products, in the upper triangle."""
    inverses: WideVectors
    """For each matrix, L⁻¹ of its factors L D Lᵀ."""
    inverse_pivots: Float64s
    """And D⁻¹."""
    factors: Float64s
    weights: WideVectors
    gradient: WideVectors

    # For ridge from the pieces' summaries. A vector holds a number of each of 16 trainings.
    summaries: Float64s
    """For each piece: its columns' moments, and the lower triangle of their centred sums of products."""
    scored_summaries: Float64s
    """The same, with each row weighted as its squared error is."""
    summary_width: int
    by_pieces: int
    scores_by_pieces: int
    gaps: int
    gappy: Int64s
    """The inputs that have missing cells."""
    lane_counts: WideVectors
    lane_group_counts: WideVectors
    lane_moments: WideVectors
    lane_products: WideVectors
    lane_offsets: WideVectors
    lane_inverse_pivots: WideVectors
    lane_solution: WideVectors
    lane_losses: WideVectors
    """On each group, and then on the training's own rows."""

    # For the space of the rows. `columns` then has only the target.
    in_row_space: int
    keeps: int
    """Whether each training also fills `predictions`, while its scores are at hand."""
    input_vectors: int
    cells: WideVectors
    """For each 16 inputs, a vector for each row."""
    centres: WideVectors
    precisions: WideVectors
    """One over each input's variance, or 0."""
    listed: Int64s
    """The rows in hand."""
    panel: WideVectors
    reduced: Float64s
    """The model's coefficients and intercepts, for an input for each row in hand."""
    row_shares: WideVectors
    """For each output, how much of each of those rows goes into its coefficients."""
    lane_scores: WideVectors
    scores: Float64s
    """For each output, a column of all the rows' scores."""

    # For logistic and Poisson regression. Weights have a row for each class that is present.
    labels: WideVectors
    present: Int64s
    present_count: int
    most_matrices: int
    matrix_count: int
    """One for each class, or one that they share."""
    curvatures: WideVectors
    trial_weights: WideVectors
    trial_gradient: WideVectors
    direction: WideVectors
    scratch: WideVectors
    past_steps: WideVectors
    past_turns: WideVectors
    """How the gradient changed over each past step."""
    past_curvatures: Float64s
    past_shares: Float64s
