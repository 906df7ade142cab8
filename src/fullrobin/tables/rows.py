"""Which rows are used, in what order, and why the others are not."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fullrobin.common.arrays import Bools, Floats, Ints
from fullrobin.common.splits import Windows
from fullrobin.tables.timeline import Timeline, Timing


@dataclass(frozen=True)
class Rows:
    """Rows of the table, held as positions on its timeline, where each one's lags lie just before it."""

    timeline: Timeline
    timing: Timing
    positions: Ints

    @cached_property
    def own(self) -> Ints:
        return self.timeline.rows[self.positions]

    @property
    def latest(self) -> Ints:
        """The rows that hold the latest known targets."""
        return self.timeline.rows[self.timeline.last_known[self.positions - self.timing.horizon]]

    @property
    def windows(self) -> Windows | None:
        if not self.timing.lags:
            return None
        latest = self.timeline.last_known[self.positions - self.timing.horizon]
        earliest = np.minimum(self.positions - self.timing.steps_back[-1], latest)
        return Windows(self.positions, earliest, self.timing.horizon)

    def reads(self) -> Iterator[Ints]:
        """For each lag, the rows that the inputs are read from. Without lags, the rows themselves."""
        return (self.timeline.rows[self.positions - back] for back in self.timing.steps_back)

    def all_read(self) -> Ints:
        """Every row of the table that these take an input or a baseline from."""
        read = np.zeros(len(self.timeline.moment), np.bool_)
        for rows in self.reads():
            read[rows] = True
        if self.timing.lags:
            read[self.latest] = True
        return np.flatnonzero(read)

    def where(self, keep: Bools) -> "Rows":
        return self if keep.all() else Rows(self.timeline, self.timing, self.positions[keep])


def usable_rows(timeline: Timeline, timing: Timing, y: Floats) -> tuple[Rows, dict[str, Ints]]:
    """In the order of time if there is one, else the file's. With them, the rows dropped for each reason."""
    order = np.argsort(timeline.moment[timeline.rows], kind="stable")
    rows = Rows(timeline, timing, order)
    lacking = np.isnan(y[rows.own])
    dropped = {**timeline.dropped, "no target": rows.own[lacking]}
    rows = rows.where(~lacking)
    if timing.lags:
        ready = timeline.depth[rows.positions] >= timing.steps_back[-1]
        ready[ready] = timeline.last_known[rows.positions[ready] - timing.horizon] >= 0
        dropped["too little history for the lags"] = rows.own[~ready]
        rows = rows.where(ready)
    return rows, dropped
