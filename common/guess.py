"""A way to predict that needs no model. `baselines` fits and scores them."""

from dataclasses import dataclass
from typing import Literal

from fullrobin.common.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Guess:
    rule: Literal[
        "mean", "median", "shares", "class", "last value", "mean change", "drift", "given", "risks", "by cell"
    ]
    """"mean change" multiplies the last value by the mean ratio, and "drift" adds the mean difference."""
    class_number: int = 0
    name: str = ""
    """In words, if the rule does not say it."""
    values: Floats | None = None
    """For "given": each row's guess, such as the value a year before. For "risks": the event's score."""
    is_users: bool = False
    """Then it is the baseline, whether or not it is the best guess. It is NaN where it was not given."""
    share: float = 0.5
    """For "median": the share of the rows that lie below it, so that it can be any quantile."""
    cell: Ints | None = None
    """For "by cell": each row's month, series or the like. It gets the mean of that cell's training rows."""
