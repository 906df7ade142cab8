"""`linear`: ridge regression for numbers, logistic regression for classes, and Poisson's for counts."""

from fullrobin.common.learners.registry import Setting, Traits
from fullrobin.common.limits import MAX_LINEAR_SIZE

TRAITS = Traits(
    fitter=f"{__name__}.fitter:LinearFitter",
    settings={"alpha": Setting(1.0, 0, 1_000_000_000)},
    kernel=f"{__name__}.kernel",
    runs_in_thread=True,
    same_bits=True,
    has_weights=True,
    has_log_link=True,
    largest_system=MAX_LINEAR_SIZE,
    grain=16,  # Ridge has a subset in each lane of a vector.
)
