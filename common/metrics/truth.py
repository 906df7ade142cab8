"""What predictions are scored against."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fullrobin.common.arrays import Floats, Ints


@dataclass(frozen=True, eq=False, kw_only=True)
class Truth:
    y: Floats
    classes: int = 0
    """How many there are, or 0 for numbers."""
    group: Ints
    weights: Floats | None = None
    """All above 0."""
    naive: Floats | None = None
    """In a forecast, the mean absolute step of each row's series."""
    is_ungrouped: bool = False
    """Whether the rows belong to no groups, so that a metric of groups takes them all as one."""

    def __len__(self) -> int:
        return len(self.y)

    def only(self, places: Ints) -> "Truth":
        weights, naive = (None if each is None else each[places] for each in (self.weights, self.naive))
        return Truth(
            y=self.y[places],
            classes=self.classes,
            group=self.group[places],
            weights=weights,
            naive=naive,
            is_ungrouped=self.is_ungrouped,
        )

    @cached_property
    def scored_with(self) -> Ints:
        """For a metric of groups: each row's, numbered from 0 without gaps."""
        if self.is_ungrouped:
            return np.zeros(len(self), np.int64)
        return (np.cumsum(np.bincount(self.group) > 0) - 1)[self.group]

    @cached_property
    def row_weights(self) -> Floats:
        return np.ones(len(self)) if self.weights is None else self.weights
