"""`fullrobin.Metric`: what a user says of their own scoring function."""

import inspect
import math
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from numbers import Real
from typing import Any

from fullrobin.common.errors import InputError
from fullrobin.common.loading import load_callable, names_code


@dataclass(frozen=True)
class Metric:
    """Your own metric, where it needs probabilities or where higher is better.

    >>> import fullrobin
    >>> from sklearn.metrics import average_precision_score
    >>> metric = fullrobin.Metric(average_precision_score, probabilities=True, higher_is_better=True)

    function: takes a group's targets and predictions, as arrays, and gives a number. With weights it must
        take `sample_weight` too.
    probabilities: whether it gets those, and not classes: the event's with two classes, or else a column for
        each class.
    higher_is_better: whether it is a score, such as R², and not an error.
    best: the best value that it can give. Default: what it gives for perfect predictions.
    """

    function: Callable[..., Any]
    _: KW_ONLY
    probabilities: bool = False
    higher_is_better: bool = False
    best: float | None = None

    def __post_init__(self) -> None:
        if not callable(self.function):
            raise InputError(f"A metric is a name or a function of (y, prediction), not {self.function!r}.")
        if self.best is not None and not (isinstance(self.best, Real) and math.isfinite(self.best)):
            raise InputError(f"A metric's best must be a finite number, not {self.best!r}.")

    def __call__(self, y: Any, prediction: Any, **weights: Any) -> Any:
        return self.function(y, prediction, **weights)

    @staticmethod
    def of(given: Any) -> "Metric":
        """From a function, or the `module:callable` of one."""
        if isinstance(given, str):
            if not names_code(given):
                raise InputError(f"The metric {given!r} is not module:callable, such as scores:pinball.")
            given = load_callable(given, "the metric's")
        return given if isinstance(given, Metric) else Metric(given, probabilities=_asks_for_risks(given))


def _asks_for_risks(function: Any) -> bool:
    """By scikit-learn's names for its second argument. Such a function would score classes without a word."""
    try:
        return [*inspect.signature(function).parameters, "", ""][1] in ("y_proba", "y_prob", "y_score")
    except (TypeError, ValueError):
        return False
