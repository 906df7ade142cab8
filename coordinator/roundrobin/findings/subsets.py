"""The rows of subsets.csv as arrays, and the cube of their errors by group."""

from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fullrobin.common.arrays import Bools, Floats, Ints, Tasks
from fullrobin.common.limits import LEAST_ROWS_SHOWN
from fullrobin.common.metrics import metric_named
from fullrobin.common.metrics.metric import Metric
from fullrobin.common.splits import Splits
from fullrobin.coordinator.engine.results import Results
from fullrobin.coordinator.engine.store import Store
from fullrobin.coordinator.roundrobin.record import Record
from fullrobin.coordinator.roundrobin.search.status import Status

CELLS_AT_ONCE = 100_000


@dataclass(frozen=True, eq=False)
class Subsets:
    """Ordered by vector. Unless `sampled`, row i is the vector i + 1."""

    splits: Splits
    group_rows: Ints
    sampled: bool
    packed: NDArray[np.uint8]
    """The vectors, as `numpy.packbits` gives them."""
    status: NDArray[np.uint8]
    """A `Status` each."""
    passed: NDArray[np.int8]
    """`PASS`, `FAIL` or `UNKNOWN`."""
    train_error: Floats
    test_error: Floats
    """NaN unless measured."""
    baseline_error: Floats
    """On the subset's test rows. NaN where those are its own, and it was not measured."""
    limit: Floats
    """The highest error that would pass."""
    tasks: Tasks

    def __len__(self) -> int:
        return len(self.status)

    def members(self, which: slice | Ints | Bools = slice(None)) -> Bools:
        """Those rows by groups: whether the group is in the subset."""
        return np.unpackbits(self.packed[which], axis=1, count=len(self.group_rows)).view(np.bool_)

    def by_vector(self, values: NDArray[Any], absent: Any) -> NDArray[Any]:
        """A value per row, laid out over the whole lattice. Not for samples."""
        spread = np.full(1 << len(self.group_rows), absent, values.dtype)
        spread[1 : len(self) + 1] = values
        return spread

    @cached_property
    def sizes(self) -> NDArray[np.int16]:
        sizes: NDArray[np.int16] = np.bitwise_count(self.packed).sum(axis=1, dtype=np.int16)
        return sizes

    @property
    def largest(self) -> int:
        """The size of the largest subsets that have a test."""
        return len(self.group_rows) - (not self.splits.held_back)

    @cached_property
    def measured(self) -> Bools:
        return np.asarray(self.status == int(Status.MEASURED))

    @cached_property
    def all_trained(self) -> bool:
        """Whether no search chose among them, though some trainings may have failed."""
        return (
            int(np.count_nonzero(self.measured | (self.status == int(Status.FAILED)))) == self.splits.subsets
        )

    def of_size(self, size: int) -> Ints:
        """The measured rows with so many groups."""
        return np.flatnonzero((self.sizes == size) & self.measured)

    @cached_property
    def has_small_groups(self) -> bool:
        return bool(self.splits.group_rows.min() < LEAST_ROWS_SHOWN)

    def may_show(self, members: Bools) -> Bools:
        """Which of these subsets are trained and tested on enough rows to keep each target hidden."""
        tested = self.splits.of_subsets(members)[1] @ self.splits.group_rows
        # The largest are the verdict's own models, and its errors less theirs could be a small group's.
        shares_a_model = self.has_small_groups & (members.sum(axis=1) == self.largest)
        return np.asarray(
            (np.minimum(members @ self.group_rows, tested) >= LEAST_ROWS_SHOWN) & ~shares_a_model
        )

    def may_show_all(self, size: int) -> bool:
        places = np.argsort(np.argsort(self.group_rows, kind="stable"))
        return bool(self.may_show(np.array([places < size, places >= len(places) - size])).all())

    def in_chunks(self, rows: Ints) -> list[Ints]:
        """Few enough rows that arrays of them by groups stay in the processor's cache."""
        step = CELLS_AT_ONCE // self.splits.groups
        return [rows[start : start + step] for start in range(0, len(rows), step)]

    def named(self, rows: Ints, names: tuple[str, ...]) -> list[list[str]]:
        return [list(compress(names, members.tolist())) for members in self.members(rows)]


@dataclass(frozen=True, eq=False)
class Cube:
    """Every training's losses on each group that it did not train on, the held-back ones too."""

    results: Results
    metric: Metric
    names: tuple[str, ...]
    totals: Floats
    """Each group's `Metric.totals`."""
    is_whole: bool
    """If not, the cells that are withheld are NaN."""

    @staticmethod
    def of(store: Store) -> "Cube | None":
        """None if the store kept no such losses."""
        record = store.get("record", Record)
        if record.totals is None:
            return None
        names = record.labels.all_groups[: record.splits.groups]
        return Cube(store.results, metric_named(record.metric), names, record.totals, not record.withheld)

    def losses(self, subsets: Subsets, rows: Ints) -> Floats:
        """Those rows by groups by strata."""
        return self.results.of("group_losses", subsets.tasks[rows])

    def errors(self, subsets: Subsets, rows: Ints) -> Floats:
        """Those rows by groups. NaN where the subset has the group, or was not measured."""
        errors = self.metric.errors(self.losses(subsets, rows), self.totals)
        errors[:, : len(subsets.group_rows)][subsets.members(rows)] = np.nan
        return errors

    def left_out_alone(self, subsets: Subsets) -> Floats:
        """Training groups by strata: each one's losses when predicted from all the others, or NaN."""
        groups = len(subsets.group_rows)
        rows = subsets.of_size(groups - 1)
        lacking, losses = (
            subsets.members(rows).argmin(axis=1),
            np.full((groups, self.totals.shape[1] - 1), np.nan),
        )
        losses[lacking] = self.losses(subsets, rows)[np.arange(len(rows)), lacking]
        return losses
