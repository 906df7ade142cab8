"""Which rows a training learns from and is tested on, given the groups that it names.

In a forecast, a row near the end of its group overlaps the next: its target was still unknown when that
group's first forecasts were made. A row near the start overlaps the one before, whose targets are its lags.
A training is purged of the rows that overlap a group that it is tested on. So that it can still be told by
counts, each group is cut into pieces by what its rows overlap. Without lags, a group is one piece.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fullrobin.common.arrays import Bools, Counts, Ints
from fullrobin.common.errors import InputError


@dataclass(frozen=True, eq=False)
class Splits:
    """It holds nothing of any single row, so a round robin's store can keep it."""

    group: Ints
    """Each piece's group."""
    rows: Ints
    """How many rows each piece has."""
    overlaps: Bools | None = None
    """In a forecast, pieces by groups."""
    held_back: int = 0
    """The last so many groups test every subset. With none, a subset is tested on all that it leaves out."""

    def __post_init__(self) -> None:
        # Kernels read out of range without complaint, and Splits may come off the wire.
        if (
            self.group.shape != self.rows.shape
            or not len(self.group)
            or not 0 <= self.group.min() <= self.group.max() < len(self.group)
            or not self.group_rows.all()
            or not 0 <= self.held_back < self.groups
            or (self.overlaps is not None and self.overlaps.shape != (len(self.group), self.groups))
        ):
            raise InputError("The data set is malformed: its splits do not fit its groups.")

    @cached_property
    def groups(self) -> int:
        return int(self.group.max()) + 1

    @property
    def training_groups(self) -> int:
        """The first so many groups are those that subsets are made of."""
        return self.groups - self.held_back

    @property
    def subsets(self) -> int:
        """All but the empty one, and the full one if it would leave nothing to test on."""
        return (1 << self.training_groups) - (1 if self.held_back else 2)

    @cached_property
    def group_rows(self) -> Ints:
        return np.bincount(self.group, self.rows).astype(np.int64)

    def holding_back(self, groups: int) -> "Splits":
        return replace(self, held_back=groups)

    def of_subsets(self, members: Counts | Bools) -> tuple[Counts, Bools]:
        """From counts of the training groups: counts of all groups, and which groups are tested."""
        counts = np.zeros((len(members), self.groups), np.uint16)
        counts[:, : self.training_groups] = members
        tested = counts == 0
        if self.held_back:
            tested[:, : self.training_groups] = False
        return counts, tested

    def draws(self, counts: Counts, tested: Bools) -> Counts:
        """Trainings by pieces: how often each of the piece's rows is trained on."""
        if self.overlaps is None:
            return counts[:, self.group]
        # As bits, since a product of matrices would wake BLAS's threads to spin beside the training ones.
        purged = np.zeros((len(counts), len(self.group)), np.bool_)
        for tests, overlaps in zip(_words(tested), self._overlaps, strict=True):
            purged |= (tests[:, None] & overlaps) != 0
        draws: Counts = counts[:, self.group] * ~purged
        return draws

    def training_rows(self, members: Counts | Bools) -> Ints:
        """How many rows each subset trains on."""
        rows: Ints = self.draws(*self.of_subsets(members)) @ self.rows
        return rows

    @cached_property
    def _overlaps(self) -> np.typing.NDArray[np.uint64]:
        return _words(np.asarray(self.overlaps))


def _words(by_group: Bools) -> np.typing.NDArray[np.uint64]:
    """A row for every 64 groups, and a column for each row of `by_group`."""
    words = np.zeros((len(by_group), -(-by_group.shape[1] // 64)), np.uint64)
    words.view(np.uint8)[:, : -(-by_group.shape[1] // 8)] = np.packbits(by_group, axis=1)
    return words.T


@dataclass(frozen=True, eq=False)
class Windows:
    """Where a forecast's rows lie on their timeline, on which each series follows the last."""

    step: Ints
    """Each row's place."""
    earliest: Ints
    """The earliest place that it reads."""
    horizon: int
    moments: tuple[Ints, Ints] | None = None
    """In a panel: the rank in time of each row's forecast, and of its target."""


def cut_into_pieces(group: Ints, windows: Windows | None = None) -> tuple[Ints, Splits]:
    """Each row's piece, and the splits of those pieces."""
    groups = int(group.max()) + 1
    if windows is None:
        return group, Splits(np.arange(groups), np.bincount(group))
    near, overlapped = _overlapping(group, windows)
    keys, kind = np.unique(np.column_stack([group[near], overlapped]), axis=0, return_inverse=True)
    piece = group.copy()
    piece[near] = groups + kind.ravel()
    overlaps = np.unpackbits(keys[:, 1:].astype(np.uint8), axis=1, count=groups).view(np.bool_)
    return piece, Splits(
        np.append(np.arange(groups), keys[:, 0]),
        np.bincount(piece, minlength=groups),
        np.concatenate([np.zeros((groups, groups), np.bool_), overlaps]),
    )


def _overlapping(group: Ints, windows: Windows) -> tuple[Ints, np.typing.NDArray[np.uint8]]:
    """The rows that overlap another group, and for each those groups as packed bits."""
    order = np.argsort(windows.step)
    steps, groups = windows.step[order], group[order]
    # A run is a stretch of the timeline whose rows are all of one group.
    begins = np.append(True, groups[1:] != groups[:-1])
    run, run_group = np.cumsum(begins) - 1, groups[begins]
    first = run[np.searchsorted(steps, windows.earliest)]
    last = run[np.searchsorted(steps, windows.step + windows.horizon) - 1]
    unknown = _unknown_to_later_groups(group, windows)
    is_near = first < last
    for rows in unknown.values():
        is_near[rows] = True
    near = np.flatnonzero(is_near)
    bits = np.zeros((len(near), int(group.max()) // 8 + 1), np.uint8)
    for offset in range(int((last - first).max()) + 1):
        other = run_group[np.minimum(first[near] + offset, last[near])]
        bits[np.arange(len(near)), other >> 3] |= (128 >> (other & 7)).astype(np.uint8)
    for later, rows in unknown.items():
        bits[near.searchsorted(rows), later >> 3] |= 128 >> (later & 7)
    return near, bits


def _unknown_to_later_groups(group: Ints, windows: Windows) -> dict[int, Ints]:
    """By group, the rows of earlier groups, in any series, whose targets came after its first forecast."""
    if windows.moments is None:
        return {}
    made, due = windows.moments
    first_made, first_due = np.full((2, int(group.max()) + 1), due.max())
    last_due = np.zeros_like(first_due)
    np.minimum.at(first_made, group, made)
    np.minimum.at(first_due, group, due)
    np.maximum.at(last_due, group, due)
    order = np.argsort(due, kind="stable")
    ordered = due[order]
    between = [
        order[ordered.searchsorted(start, "right") : ordered.searchsorted(stop)]
        for start, stop in zip(first_made, first_due, strict=True)
    ]
    return {later: rows[last_due[group[rows]] < first_due[later]] for later, rows in enumerate(between)}
