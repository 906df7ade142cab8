"""The order of rows in time, series by series, and which earlier rows each one's lags come from."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np

from fullrobin.common.arrays import Bools, Floats, Ints
from fullrobin.common.errors import InputError
from fullrobin.common.splits import Windows
from fullrobin.tables.names import fold, listing, shown
from fullrobin.tables.parse.categories import period_numbers
from fullrobin.tables.parse.dates import DAY
from fullrobin.tables.parse.table import Table

_YEAR = re.compile(r"(?i)year|yr")
_TIME = re.compile(r"(?i)quarter|month|week|day|date|hour|time([ _]?stamp)?|period|step|t")


@dataclass(frozen=True)
class Timing:
    """The columns and options that place rows in time."""

    time: tuple[str, ...] = ()
    """Columns that order the rows, the most significant first. With none, the file's order stands."""
    dated: bool = False
    """Whether the first of them holds dates."""
    series: str | None = None
    every: str | None = None
    lags: int = 0
    horizon: int = 1
    changes: bool = False

    @property
    def steps_back(self) -> range:
        """How many rows before its own each of a row's inputs is read."""
        return range(self.horizon, self.horizon + self.lags) if self.lags else range(1)


@dataclass(frozen=True)
class Timeline:
    rows: Ints
    """The table's rows that take part, series after series, each in the order of time."""
    depth: Ints
    """For each of those, how many rows of its series lie unbroken before it."""
    last_known: Ints
    """For each of those, the last position up to it in that stretch whose target is known, or -1."""
    moment: Ints
    """For each row of the table, the rank of its time."""
    dropped: dict[str, Ints]
    """The rows of the table that could not take part, by reason."""


def build_timeline(table: Table, timing: Timing, known: Floats) -> Timeline:
    """`known` is the target, NaN where missing."""
    times = [_time_values(table, name, timing.dated and name == timing.time[0]) for name in timing.time]
    series = table.categories(timing.series, fold).codes if timing.series else np.zeros(len(table), np.int64)
    unplaced = reduce(np.logical_or, map(np.isnan, times), series < 0)
    moment = ranks(times) if times else _places_in(series)
    rows = np.flatnonzero(~unplaced)
    dropped = {"no time or series": np.flatnonzero(unplaced)}
    if len(table.sources) > 1 and (timing.lags or timing.every):
        copies = (
            _copies_of_test_rows(table.in_main, rows, series * len(table) + moment, known) if times else None
        )
        if copies is None:
            series = 2 * series + ~table.in_main
        else:
            rows, dropped["also in the test file"] = np.setdiff1d(rows, copies), copies
    rows = rows[np.lexsort((moment[rows], series[rows]))]
    if timing.lags or timing.every:
        _refuse_repeats(table, timing, rows, series, moment)
    if timing.every:
        period = period_numbers(table.dates(timing.time[0]).days[rows].astype(np.int64), timing.every)
        rows = _last_of_each(rows, _starts(series[rows]) | _starts(period), known)
    starts = _starts(series[rows])
    if times and timing.lags:
        starts |= _after_gaps(times[0][rows], starts, _starts(table.in_main[rows]), timing.dated)
    positions = np.arange(len(rows))
    first = np.maximum.accumulate(np.where(starts, positions, 0))
    last_known = np.maximum.accumulate(np.where(np.isnan(known[rows]), -1, positions))
    return Timeline(rows, positions - first, np.where(last_known >= first, last_known, -1), moment, dropped)


def _time_values(table: Table, name: str, dated: bool) -> Floats:
    kind = "date" if dated else table.kind(name)
    if kind == "number":
        return table.numbers(name)
    return table.clocks(name) if kind == "clock" else table.dates(name).seconds


def _starts(values: Ints | Floats | Bools) -> Bools:
    """Where a value differs from the one before."""
    starts = np.ones(len(values), np.bool_)
    starts[1:] = values[1:] != values[:-1]
    return starts


def _places_in(series: Ints) -> Ints:
    """How many rows of its own series come before each row."""
    order = np.argsort(series, kind="stable")
    places = np.empty(len(order), np.int64)
    places[order] = np.arange(len(order)) - np.searchsorted(series[order], series[order])
    return places


def ranks(keys: Sequence[Floats | Ints]) -> Ints:
    """Each row's rank among the different rows of these columns, the most significant first."""
    order = np.lexsort(keys[::-1])
    found = np.empty(len(order), np.int64)
    found[order] = np.cumsum(np.any([_starts(key[order]) for key in keys], axis=0)) - 1
    return found


def _copies_of_test_rows(in_main: Bools, rows: Ints, slots: Ints, known: Floats) -> Ints | None:
    """The training file's rows at the same series and time as a test row. None if their targets differ.

    Then the test file is a series of its own. Otherwise it is a part of the training file's series.
    """
    main, test = rows[in_main[rows]], rows[~in_main[rows]]
    _, ours, theirs = np.intersect1d(slots[main], slots[test], return_indices=True)
    copies: Ints = main[ours]
    return None if (np.abs(known[copies] - known[test[theirs]]) > 0).any() else copies


def _refuse_repeats(table: Table, timing: Timing, rows: Ints, series: Ints, moment: Ints) -> None:
    repeats = np.flatnonzero(~(_starts(series[rows]) | _starts(moment[rows])))
    if len(repeats):
        first, second = rows[repeats[0] - 1 : repeats[0] + 1]
        raise InputError(
            f"The time in {listing(timing.time)} is the same in {table.place(first)} and "
            f"{table.place(second)}. Name the column that tells series apart with --series, "
            "or a finer time, as in --time Date,Hour."
        )


def _last_of_each(rows: Ints, starts: Bools, known: Floats) -> Ints:
    """Each period's last row with a target. One that has none still keeps a row, and so its place in time."""
    if not len(rows):
        return rows
    firsts = np.flatnonzero(starts)
    last_known = np.maximum.reduceat(np.where(np.isnan(known[rows]), -1, np.arange(len(rows))), firsts)
    return rows[np.where(last_known < 0, np.append(firsts[1:], len(rows)) - 1, last_known)]


def _after_gaps(times: Floats, starts: Bools, seams: Bools, dated: bool) -> Bools:
    """Where lags must not reach back: over missing years, or to the other file if it does not adjoin."""
    steps = np.diff(times, prepend=times[:1])
    inside = steps[~starts & ~seams]
    if not len(inside):
        return starts
    longest = max(10 * np.sort(inside)[len(inside) // 2], 366 * DAY) if dated else np.inf
    after: Bools = (steps > longest) | (seams & (steps > 1.5 * inside[inside <= longest].max()))
    return after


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
        moments = self.timeline.moment[next(self.reads())], self.timeline.moment[self.own]
        is_panel = bool(self.timing.series and self.timing.time)
        return Windows(self.positions, earliest, self.timing.horizon, moments if is_panel else None)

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


def check_file_order(table: Table, timeline: Timeline, groups: list[str], target: str) -> None:
    """With no time given, lags follow the file's order. This refuses a file that shows it to be another."""
    main = table.main_only()
    following = np.flatnonzero((timeline.depth > 0) & table.in_main[timeline.rows])
    rows, before = timeline.rows[following], timeline.rows[following - 1]
    for name in main.main.names:
        telling = name in groups or _YEAR.fullmatch(name) or _TIME.fullmatch(name)
        if not telling or name == target or main.kind(name) != "number":
            continue
        try:
            values = main.numbers(name)
        except InputError:  # The job does not need this column to be numbers.
            continue
        steps = values[rows] - values[before]
        # Months and days start again, and subjects come in any order. Years only go forwards.
        if (steps < 0).any() and (_YEAR.fullmatch(name) or not (steps > 0).any()):
            raise InputError(
                f"Column {shown(name)} runs backwards in {table.place(rows[(steps < 0).argmax()])}, so the "
                "rows may be newest first, or of several series. Give --time, and for a panel --series."
            )
