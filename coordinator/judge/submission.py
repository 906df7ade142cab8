"""What a user hands in to be judged."""

from dataclasses import dataclass
from typing import Any

from fullrobin.common.arrays import Floats, Ints
from fullrobin.common.dataset import Problem


@dataclass(frozen=True, eq=False)
class Submitted:
    """One model's predictions."""

    values: Floats
    """Rows by outputs."""
    chosen: Ints | None = None
    """Each row's class, if classes were given and not only probabilities."""

    def only(self, rows: Ints) -> "Submitted":
        return Submitted(self.values[rows], None if self.chosen is None else self.chosen[rows])


@dataclass(frozen=True, eq=False)
class Submission:
    problem: Problem
    """It has no inputs, and all its rows are tested."""
    models: dict[str, Submitted]
    metric: Any = None
    """As the user gave it."""
    unbeaten: tuple[str, ...] = ()
    """Rivals that the run which made these predictions did not beat."""
