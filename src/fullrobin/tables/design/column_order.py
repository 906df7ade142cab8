"""Whether a column's labels follow one another in time, by its own name, type and cells alone."""

import re
from dataclasses import dataclass

import numpy as np

from fullrobin.common.arrays import Floats, Ints
from fullrobin.common.errors import InputError
from fullrobin.tables.cells import Text
from fullrobin.tables.design.naming import WHOLE, naming
from fullrobin.tables.names import fold
from fullrobin.tables.parse.categories import Categories, periods
from fullrobin.tables.parse.dates import DAY, MONTH_NUMBERS, WEEKDAY_NUMBERS, is_date, with_format
from fullrobin.tables.parse.stamps import HOUR, MONTH, WEEK, YEAR, are_years, ends_in_years, year_and_part
from fullrobin.tables.parse.table import Table, sample_of

_YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d(?:[-/]\d\d(?:\d\d)?)?(?!\d)")
_SEASON = re.compile(r"(?i)(spring|summer|fall|autumn|winter)\W*\d\d")
_CYCLES = {
    YEAR / 2: [(1, 2)],
    YEAR / 4: [(1, 4)],
    MONTH: [(1, 12)],
    WEEK: [(1, 52), (1, 53), (0, 52), (0, 53)],
    DAY: [(1, 365), (1, 366)],
    HOUR: [(0, 23), (1, 24)],
}
"""The first and last numbers of the calendar's rounds."""


@dataclass(frozen=True)
class Grouping:
    groups: Categories
    reason: str
    """Why they are times, or are not."""
    moment: Ints | None = None
    """If they are times, and so numbered in that order: each row's rank in time."""
    unit: float = 0
    """Of periods, even those that recur. 0 for other groups."""
    is_round: bool = False
    """Whether they reach both ends of a round of the calendar, such as January and December."""
    is_in_doubt: bool = False
    """Whether they may be times in some unknown order: Spring 2012, or a visit's baseline."""


def order_of(table: Table, name: str, period: str | None = None) -> Grouping:
    if period or holds_dates(table, name):
        try:
            dates = table.dates(name)
        except InputError:  # Labels such as MAR1 or 01-02-03 need not be dates, unless more says so.
            said = period or naming(name).unit or table.reading.date_order or table.reading.date_format
            if said or any(re.search(r"/|\d{4}", label) for label in table.categories(name, fold).names):
                raise
        else:
            as_written = dates.unit == "week" and period in (None, "week")
            unit = "written week" if as_written else period or dates.unit
            return Grouping(
                periods(dates.days, unit), "dates", np.unique(dates.seconds, return_inverse=True)[1], WHOLE
            )
    return order_of_labels(table, name)


def order_of_labels(table: Table, name: str) -> Grouping:
    labels, named = table.categories(name, fold), naming(name)
    may_be_times = not named.is_of_things and _may_be_times(
        labels.names, bool(named.unit) and named.hints_at_time
    )
    months = [MONTH_NUMBERS.get(fold(label)) for label in labels.names]
    if (may_be_times or all(months)) and (declared := _as_declared(labels, table.declared_order(name))):
        return Grouping(declared, "declared in that order", declared.codes, WHOLE)
    if all(months):
        return Grouping(labels, "months", labels.codes, MONTH, {1, 12} <= {*months})
    if named.is_of_things:
        return Grouping(labels, "named as sites or subjects are")
    if _are_in_years(labels.names):
        return Grouping(labels, "years, or numbered within years", labels.codes, YEAR)
    if named.unit and _are_numbered(labels.names):
        numbers = (re.findall(r"-?\d+", labels.names[place]) for place in (0, -1))
        ends = tuple(int(number) for found in numbers for number in found[:1])
        return Grouping(
            labels,
            "numbered, and named as a time",
            labels.codes,
            named.unit,
            ends in _CYCLES.get(named.unit, ()),
        )
    return Grouping(labels, "no sign of an order in time", is_in_doubt=may_be_times)


def _as_numbers(labels: list[str]) -> Floats | None:
    return (
        np.array(labels, np.float64) if all(re.fullmatch(r"-?\d+\.?\d*", each) for each in labels) else None
    )


def _are_in_years(labels: list[str]) -> bool:
    if (values := _as_numbers(labels)) is not None:
        return are_years(values) or year_and_part(values) is not None
    return all(re.fullmatch(r"(?i)(FY ?)?(19|20)\d\d([-/](19|20)?\d\d)?", label) for label in labels)


def _are_numbered(labels: list[str]) -> bool:
    """As 1 and 2 are, or Wave 1 and Wave 2."""
    if (values := _as_numbers(labels)) is not None:
        return not ends_in_years(values)
    return len({re.sub(r"\d+", "0", fold(label), count=1) for label in labels}) == 1


def _may_be_times(labels: list[str], is_named_so: bool) -> bool:
    """Terms such as Spring 2012 fill a grid of words and years, as sources such as Smith 2004 do not."""
    if is_named_so:
        return not all(fold(label) in WEEKDAY_NUMBERS for label in labels)
    if all(map(_SEASON.fullmatch, labels)):
        return True
    if not all(map(_YEAR.search, labels)):
        return False
    words, years = (
        {_YEAR.sub("", fold(label)) for label in labels},
        {_YEAR.findall(label)[0] for label in labels},
    )
    is_serial = len(words) == 1 and "".join(words).isalpha()  # As P2001 and P2002 are.
    has_words = all(re.search(r"[^\W\d]", word) for word in words)
    return has_words and not is_serial and len(words) * len(years) <= 2 * len(labels)


def _as_declared(labels: Categories, order: tuple[str, ...]) -> Categories | None:
    """Unless that order is merely alphabetical, as programs make it, or runs against the labels' numbers."""
    names = (declared := labels.in_order_of(order, fold)).names
    if not order or names in (sorted(names), sorted(names, key=fold)):
        return None
    years = [year for label in names for year in _YEAR.findall(label)[:1]]
    return None if years != sorted(years) or (_are_numbered(names) and names != labels.names) else declared


def has_date_format(table: Table, name: str) -> bool:
    """Whether a column is written in the user's --date-format, which may be all digits."""
    first = sample_of(table.cells(name), table.main.every_row, table.reading.missing).head(1)
    return with_format(first, table.reading.date_format).tolist() != first.tolist()


def holds_dates(table: Table, name: str) -> bool:
    """Labels such as subject 1001-01 only look like dates."""
    if table.kind(name) != "date" or naming(name).unit:
        return table.kind(name) == "date" or bool(naming(name).unit == WHOLE and has_date_format(table, name))
    labels = Text.of(sample_of(table.cells(name), table.main.every_row, table.reading.missing).distinct()[0])
    days = (
        labels.matches(r"^\S*\d\D+\d+\D+\d|[a-zA-Z]{3}|^\d{8}").all() or table.reading.date_format is not None
    )
    plausible = is_date(labels) & ~labels.matches(r"^(1[0-6]|2[2-9]|[3-9]\d)\d\d\D")
    return not naming(name).is_of_things and bool(days or plausible.all())


def label_values(table: Table, name: str) -> Floats | None:
    """Numbers for labels that are times, such as month names or Wave 1 and Wave 2."""
    if table.has_countless_labels(name) or (order := order_of_labels(table, name)).moment is None:
        return None
    months = MONTH_NUMBERS if order.unit == MONTH else {}
    numbers = [months.get(fold(label), code) for code, label in enumerate(order.groups.names)]
    return np.array([*numbers, np.nan])[order.groups.codes]
