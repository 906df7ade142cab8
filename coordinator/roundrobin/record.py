"""What a round robin's store says of its job, so that findings need neither the table nor a search."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from fullrobin.common.arrays import Floats, Ints, Tasks
from fullrobin.common.config import RoundRobinConfig, parse_tolerance
from fullrobin.common.dataset import Labels
from fullrobin.common.metrics.metric import Score
from fullrobin.common.splits import Splits
from fullrobin.coordinator.roundrobin.search.sample import Sample
from fullrobin.coordinator.roundrobin.search.status import Guesses, PassMark


@dataclass(frozen=True, eq=False)
class Record:
    version: str
    command: str | None
    labels: Labels
    splits: Splits
    config: RoundRobinConfig
    """Settled."""
    retrains: tuple[int, ...]
    baseline: str
    baseline_error: float
    """On the held-back rows, or with none, on each group in turn."""
    sample: Sample | None = None
    totals: Floats | None = None
    """By group, what turns its summed losses into errors. None if the losses were not kept."""
    horizon: int | None = None
    """Of a forecast."""
    score: Score | None = None
    withheld: str | None = None
    """See `About`."""
    beats_baseline: bool = False
    """In a run that was stored with no verdict, whether its full model clearly did."""
    model: str | None = None
    """Its name in the comparison that it is part of."""

    @property
    def groups(self) -> int:
        return self.splits.training_groups

    @property
    def subsets(self) -> int:
        return self.splits.subsets

    @property
    def subset_tasks(self) -> slice:
        """Those that stand for subsets: vectors, or the sample's numbers."""
        return slice(1 << self.groups if self.sample is None else len(self.sample.members))

    @cached_property
    def group_rows(self) -> Ints:
        """Of each training group, less those that overlap the held-back groups."""
        if not self.splits.held_back:
            return self.splits.group_rows
        return self.splits.training_rows(np.eye(self.groups, dtype=np.bool_))

    @property
    def test_rows(self) -> int:
        return int(self.splits.group_rows[self.groups :].sum())

    @property
    def testing(self) -> Literal["groups", "file", "complement"]:
        return "complement" if not self.splits.held_back else "groups" if self.labels.test_groups else "file"

    @property
    def metric(self) -> str:
        return str(self.config.metric)

    @property
    def weights(self) -> str | None:
        return self.labels.weights

    @property
    def baseline_column(self) -> str | None:
        return self.labels.baseline

    def pass_mark(self, tolerance: float | str | None = None) -> PassMark:
        """The run's own, unless another tolerance is given."""
        number = parse_tolerance(self.config.tolerance if tolerance is None else tolerance)
        if isinstance(number, str):
            return PassMark((multiple := float(number[:-1])) * self.baseline_error, False, multiple)
        return PassMark(self.baseline_error if number is None else number, number is None)


@dataclass(frozen=True, eq=False)
class Conclusion:
    """Where a search that guesses ended."""

    guesses: Guesses
    audited: Tasks
