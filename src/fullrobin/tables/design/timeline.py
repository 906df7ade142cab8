"""The order of rows in time, series by series, and which earlier rows each one's lags come from."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np

from fullrobin.common.arrays import Bools, Floats, Ints
from fullrobin.common.errors import InputError
from fullrobin.common.splits import Windows
from fullrobin.tables.design.column_order import label_values
from fullrobin.tables.design.naming import WHOLE, naming
from fullrobin.tables.names import fold, listing, shown
from fullrobin.tables.parse.categories import period_numbers
from fullrobin.tables.parse.dates import DAY
from fullrobin.tables.parse.stamps import WEEK, YEAR, calendar_seconds, ends_in_years, stamp_seconds
from fullrobin.tables.parse.table import Table

SMOOTHER = 0.9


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
    guessed: bool = False
    """Whether `time` is a guess from columns that hold no dates. New rows may then lack them."""
    longest_step: float | None = None
    """What lags may cross, as learnt from the training table. Format 1 has none."""
    differenced: tuple[str, ...] = ()
    """Inputs whose lags are given as differences from their latest value."""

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
    longest_step: float | None
    series: Ints
    """For each of `rows`."""
    seconds: Floats | None
    """Likewise, by the local clock, in a forecast whose time has a calendar."""


def build_timeline(table: Table, timing: Timing, known: Floats, *, training: bool = False) -> Timeline:
    """`known` is the target, NaN where missing."""
    times = [_time_values(table, name, timing.dated and name == timing.time[0]) for name in timing.time]
    series = series_of(table, timing.series)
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
    longest, seconds = timing.longest_step, None
    if times and timing.lags and len(rows):
        elapsed, in_seconds = _elapsed(table, timing, [values[rows] for values in times])
        seconds = elapsed if in_seconds else None
        if timing.dated:
            dates = table.dates(timing.time[0])
            seconds = elapsed + (dates.local - dates.seconds)[rows]
        steps, new_file = np.diff(elapsed, prepend=elapsed[0]), _starts(table.in_main[rows])
        inside = steps[~starts & ~new_file]
        if len(inside) and training:
            longest = _longest_step(inside, in_seconds)
        elif len(inside) and longest is None and timing.dated:  # The rule that format 1 was trained with.
            longest = max(10 * np.sort(inside)[len(inside) // 2], 366 * DAY)
        holes = steps > (longest or np.inf)
        adjoining = 1.5 * steps[~starts & ~new_file & ~holes].max(initial=0)
        starts |= holes | (new_file & (steps > adjoining))
    positions = np.arange(len(rows))
    first = np.maximum.accumulate(np.where(starts, positions, 0))
    last_known = np.maximum.accumulate(np.where(np.isnan(known[rows]), -1, positions))
    return Timeline(
        rows,
        positions - first,
        np.where(last_known >= first, last_known, -1),
        moment,
        dropped,
        longest,
        series[rows],
        seconds,
    )


def smoothest_order(table: Table, names: Sequence[str], rows: Ints, y: Floats, group: Ints) -> Ints | None:
    """Each row's place, if the target runs more smoothly by one of these columns of time than as listed.

    A series is one however its file was sorted.
    """
    best, group = None, group * (group.max() + 1 < len(group))

    def roughness(places: Floats | Ints) -> float:
        order = np.lexsort((places, group))
        return float(np.abs(np.diff(y[order])) @ (np.diff(group[order]) == 0))

    least = SMOOTHER * roughness(rows) if names else 0.0
    for name in names:
        with suppress(InputError):
            times = _time_values(table, name, dated=False)[rows]
            if (found := roughness(times)) < least:
                best, least = ranks([times, rows]), found
    return best


def series_of(table: Table, name: str | None) -> Ints:
    return table.categories(name, fold).codes if name else np.zeros(len(table), np.int64)


def _time_values(table: Table, name: str, dated: bool) -> Floats:
    kind = "date" if dated else table.kind(name)
    if kind == "number":
        values = table.numbers(name)
        present = values[~np.isnan(values)]
        if ends_in_years(present) and stamp_seconds(present) is None:
            raise InputError(
                f"Column {shown(name)} seems to hold dates with the year last. "
                "Give --date-format, such as %d%m%Y."
            )
        return values
    if kind in ("clock", "duration"):
        return table.clocks(name)
    labels = label_values(table, name) if kind == "text" else None
    return table.dates(name).seconds if labels is None else labels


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


def _elapsed(table: Table, timing: Timing, times: list[Floats]) -> tuple[Floats, bool]:
    """One number for the time in all its columns, and whether that counts seconds."""
    units = [1 if table.kind(name) in ("clock", "duration") else naming(name).unit for name in timing.time]
    parts = {unit: values for unit, values in zip(units, times, strict=True) if unit and unit != WHOLE}
    stamps = times[0] if timing.dated else stamp_seconds(times[0])
    if stamps is not None and not (len(times) > 1 and not timing.dated and times[0].max() < 3000):
        finer = (values * unit for unit, values in parts.items() if unit < DAY and values is not times[0])
        return stamps + sum(finer), True
    if stamps is not None:
        parts[YEAR] = times[0]
    elif units[0] not in parts:
        return times[0], False
    return calendar_seconds(parts), True


def _longest_step(steps: Floats, in_seconds: bool) -> float | None:
    """Any longer step is a hole: far beyond the usual one, and beyond nights, weekends and holidays."""
    steps = np.sort(steps[steps > 0])
    if not len(steps):
        return None
    usual = steps[len(steps) // 2]
    if not in_seconds:
        return float(10 * usual)
    # A break that comes about every week is routine, and a holiday is at most five times as long.
    weeks = np.minimum(steps, WEEK).sum() / WEEK
    routine = 3 * DAY
    if usual <= 0.9 * DAY:
        routine = min(steps[steps <= WEEK][-max(2, int(weeks / 2)) :][0], routine)
    return float(max(min(10 * usual, 6 * steps[3 * len(steps) // 4]), 5 * routine))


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
    def now(self) -> Ints:
        """As `own`, but -1 for a forecast that lies beyond the end of its series."""
        places = np.minimum(self.positions, len(self.timeline.rows) - 1)
        exists = (places == self.positions) & (self.timeline.depth[places] >= self.timing.horizon)
        return np.where(exists | (not self.timing.lags), self.timeline.rows[places], -1)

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
