"""The largest inputs that fullrobin takes. Past them it refuses at once, and does not run out of memory."""

MAX_FILE_BYTES = 2_000_000_000
"""After decompressing."""
MAX_ROWS = 10_000_000
MAX_COLUMNS = 60_000
MAX_INPUTS = 50_000
"""After lags are built and categories encoded."""
MAX_LAGS = 2_000
MAX_LINEAR_SIZE = 5_000
"""Of the rows or the inputs, whichever are fewer. `linear` solves a system of that size."""
MAX_CELLS = 200_000_000
"""Rows times inputs."""
MAX_CATEGORIES = 200
MAX_CLASSES = 100
LEAST_WEIGHT, MAX_WEIGHT = 1e-12, 1e12
"""Of a row. The networks add them up in single precision."""
LEAST_MEAN_WEIGHT = 0.1
"""Smaller ones are shares, not numbers of rows. A learner would take them for next to no data."""
MAX_LATTICE_GROUPS = 24
"""For the searches that keep a verdict for every subset."""
MAX_SAMPLED_GROUPS = 256
"""More are dealt into folds."""
MAX_GROUPS = 100_000
MAX_REPEATS = 1_000
MAX_SEED = 2**32 - 1
MAX_THREADS = 1024
MAX_TIMEOUT = 10**9
MAX_BUDGET = 100_000
MAX_MODELS = 100
MAX_COMPARED_CELLS = 1_000_000_000
"""Both in a comparison, which has a copy of the inputs for each set of them."""

MAX_COMMITTEE_ROWS = 100_000
MAX_MEMBERS = 2_000
MAX_OLC_MEMBERS = 500
"""The optimal combination solves a system of this size, and a smaller one for every row."""
MAX_FOLDS = 200
MAX_NUMBERS_EACH = 2_000_000
"""A member's predictions and weights travel in one message."""
MAX_NUMBERS = 100_000_000
"""Those of all members are held in memory."""

LEAST_ROWS_SHOWN = 5
"""A page is passed on, and a figure on fewer rows could give their targets away."""
