"""Which columns put the rows in the order of time, where the user has named none."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fullrobin.common.arrays import Floats, Ints
from fullrobin.common.dataset import Decision
from fullrobin.common.errors import InputError
from fullrobin.tables.design.column_order import has_date_format, holds_dates, label_values
from fullrobin.tables.design.naming import WHOLE, naming
from fullrobin.tables.design.timeline import Timing, ranks, series_of
from fullrobin.tables.names import fold, listing, shown
from fullrobin.tables.options import Roles
from fullrobin.tables.parse.stamps import YEAR, are_years, stamp_seconds
from fullrobin.tables.parse.table import Table, sample_of

_WITH_YEAR = r"(^|\D)(19|20)\d\d(\D|$)|^([1-4]Q|Q[1-4]\W?|(0\d|1[0-2])/)\d\d$"


def decide_timing(
    table: Table, roles: Roles, target: str, groups: list[str], period_column: str | None, dropped: list[str]
) -> tuple[Timing, Decision | None]:
    series = None if roles.series is None else table.find(roles.series)
    as_in_file = roles.time == "file" and not table.main.has("file")
    time = [] if as_in_file else table.find_all(roles.time or ())
    guessed = False
    if not (time or as_in_file) and (roles.lags or roles.every):
        labels = [name for name in groups if not holds_dates(table, name)]
        time = [period_column] if period_column else _date_column(table, [target, series, *labels], dropped)
        guessed = not time
    if roles.every and not time:
        raise InputError("--every needs dates. Name their column with --time.")
    dated = any(
        roles.every or name == period_column or table.kind(name) == "date" or has_date_format(table, name)
        for name in time[:1]
    )
    time = _guess_time(table, series, groups, target) if guessed else time
    reason = "--time says so" if roles.time else "dates" if dated else "named and numbered as a time"
    decision = Decision("time", tuple(time), "the order of the rows", reason, "--time")
    if not time:
        decision = replace(
            decision,
            choice="the table's own order",
            reason=reason if roles.time else "no column tells the time",
        )
    timing = Timing(
        tuple(time), dated, series, roles.every, roles.lags or 0, roles.horizon or 1, roles.changes, guessed
    )
    return timing, decision if time or roles.lags else None


def _date_column(table: Table, excluded: list[str | None], dropped: list[str]) -> list[str]:
    """The table's own dates, if it has any. By its order alone, a newest-first file would run backwards."""
    dates = [
        name
        for name in table.main.names
        if name not in excluded and (table.kind(name) == "date" or holds_dates(table, name))
    ]
    dates = [name for name in dates if name not in dropped] or dates
    if len(dates) > 1:
        raise InputError(
            f"The columns {listing(dates)} all hold dates. Say which orders the rows with --time."
        )
    return dates


def _guess_time(table: Table, series_name: str | None, groups: list[str], target: str) -> list[str]:
    """The columns that order a table without dates. With none, its own order stands, if none denies it."""
    main = Table([table.main], table.reading)
    series = series_of(main, series_name)
    names = [name for name in main.main.names if name not in (target, series_name)]
    found = _time_like_columns(main, names, series.max() + 1)
    usable = [
        column
        for column in found
        if not np.isnan(column.values).any() and all(source.has(column.name) for source in table.sources)
    ]
    for column in usable:
        if column.is_stamp and ranks([series, column.values]).max() == len(main) - 1:
            return [column.name]
    order = np.argsort(series, kind="stable")
    following = np.flatnonzero(np.diff(series[order], prepend=-2) == 0)
    before, after = order[following - 1], order[following]
    back = _first_step_back(found, before, after)
    for name in groups:  # Subjects come in any order, but groups that only ever fall are likely times.
        if back is None and main.kind(name) == "number":
            steps = np.diff(main.categories(name, fold).codes[[before, after]], axis=0)[0]
            back = (name, after[steps.argmin()]) if steps.any() and (steps <= 0).all() else None
    if back is not None:
        raise InputError(
            f"Column {shown(back[0])} runs backwards in {table.place(back[1])}, so the rows may be newest "
            "first, shuffled, or of several series. Give --time, and for a panel --series. "
            "If the rows are in order as they are, give --time file."
        )
    for count in range(1, len(usable) + 1):
        moment = ranks([column.values for column in usable[:count]])
        if (moment[after] > moment[before]).all():
            return [column.name for column in usable[:count]]
    return []


class _TimeColumn(NamedTuple):
    name: str
    values: Floats
    unit: float
    is_stamp: bool = False
    """Whether its name and its values both say that it is a time in the calendar."""


def _time_like_columns(table: Table, names: list[str], series: int) -> list[_TimeColumn]:
    """Those of these columns that look like time, the most significant first."""
    found = filter(None, (_time_like(table, name, series) for name in names))
    return sorted(found, key=lambda column: 0 if column.unit == WHOLE else -column.unit)


def _time_like(table: Table, name: str, series: int) -> _TimeColumn | None:
    kind, named = table.kind(name), naming(name)
    unit = named.unit
    if kind in ("clock", "duration") and (unit or kind == "clock"):
        return _TimeColumn(name, table.clocks(name), 1 if kind == "clock" else WHOLE)
    if kind == "text":
        if (values := label_values(table, name)) is not None:
            return _TimeColumn(name, values, unit or WHOLE)
        sample = sample_of(table.cells(name), table.main.every_row, table.reading.missing)
        has_years = sample.matches(_WITH_YEAR).all() and not named.is_of_things
        if len(sample.distinct()[0]) > 1 and (has_years or (unit and sample.matches(r"\d").all())):
            raise InputError(
                f"Column {shown(name)} looks like time, but {shown(sample[0])} cannot be read as a date. "
                "Give --date-format, or --time file if the rows are in order, oldest first."
            )
    if kind != "number":
        return None
    try:
        values = table.numbers(name)
    except InputError:
        if unit:
            raise
        return None  # The job does not need this column to be numbers.
    distinct = np.unique(values[~np.isnan(values)])
    if not len(distinct):
        return None
    is_stamp = stamp_seconds(distinct) is not None
    is_year = are_years(distinct)
    is_temperature = name == "T" and (distinct % 1).any()
    is_length = not is_stamp and named.is_length_of_time
    if unit and not (is_temperature or is_length):
        return _TimeColumn(name, values, YEAR if is_year else WHOLE if is_stamp else unit, is_stamp)
    unique = len(distinct) > 3 and len(distinct) * series >= len(values)
    are_days = unique and 20_000 < distinct[0] <= distinct[-1] < 60_000  # As a spreadsheet counts them.
    # A panel's series share their steps, as they do not share the hours that each has worked.
    shared = unique and (is_stamp or len(distinct) * series <= 1.2 * len(values))
    hinted = shared and named.hints_at_time
    falls = unique and (np.diff(values) < 0).all()
    steps = np.unique(np.diff(distinct).astype(np.float32), return_counts=True)[1]
    regular = len(distinct) > 3 and 2 * steps.max() >= len(distinct)
    # Sums of money can lie where stamps do, so one sign alone is not enough.
    signs = sum(map(bool, (is_stamp or (are_days and regular), hinted, falls, regular)))
    if signs >= 2 and not named.is_of_things:
        return _TimeColumn(name, values, YEAR if is_year else WHOLE)
    return None


def _first_step_back(columns: list[_TimeColumn], before: Ints, after: Ints) -> tuple[str, int] | None:
    """A column that goes back in time between neighbouring rows, and the later of those rows."""
    same = np.ones(len(after), np.bool_)
    for name, values, unit, _ in columns:
        steps = values[after] - values[before]
        back = same & (steps < 0)
        if unit < YEAR and (steps > 0).any():  # Months and hours start again, with a long step back.
            back &= steps > (np.nanmin(values) - np.nanmax(values)) / 2
        if back.any():
            return name, int(after[back.argmax()])
        same &= ~(np.abs(steps) > 0)
    return None
