"""A column of text to dates. The whole column decides the order of day and month, and the century."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fullrobin.common.arrays import Bools, Floats, Ints
from fullrobin.tables.date_spellings import CLOCK, Written, read_clock, read_date
from fullrobin.tables.missing import is_missing
from fullrobin.tables.source import BadCell, only_rows, refuse
from fullrobin.tables.text import Text

DAY = 86_400
_UNITS = ("day", "week", "month", "quarter", "half", "year")
_WITH_CLOCK = rf"(?i)^(.*\d)(?:T|,? +)({CLOCK})$"
_YEAR_MONTH_DAY = {"dmy": [2, 1, 0], "mdy": [2, 0, 1], "ymd": [0, 1, 2]}
_FIRST_YEAR_OF_1900S = 40
_YEAR_1000 = -354_285
"""In days. Earlier dates, such as 0001-01-01, are placeholders."""


@dataclass(frozen=True)
class Dates:
    days: Floats
    """The day as written, counted from 1970. NaN where missing."""
    seconds: Floats
    """The moment, with time of day and time zone taken into account."""
    unit: str = "day"
    order: str | None = None
    """The order of day and month, where one had to be found."""


def read_dates(text: Text, markers: Sequence[str], order: str | None, usual: str | None) -> Dates:
    """`order` is the user's word. `usual` is what related rows showed, and only settles a doubt."""
    text = text.trimmed()
    rows = ~is_missing(text, markers)
    with only_rows(rows):
        dates = _present_dates(text.where(rows), order, usual)
    days, seconds = np.full((2, len(text)), np.nan)
    days[rows], seconds[rows] = dates.days, dates.seconds
    return Dates(days, seconds, dates.unit, dates.order)


def read_clocks(text: Text, markers: Sequence[str]) -> Floats:
    """Seconds since midnight, NaN where missing."""
    text = text.trimmed()
    seconds = _clock_seconds(text)
    refuse(np.isnan(seconds) & ~is_missing(text, markers), "which is not a time of day. Write it as 18:30.")
    return seconds


def is_clock(trimmed: Text) -> Bools:
    return ~np.isnan(_clock_seconds(trimmed))


def is_date(trimmed: Text) -> Bools:
    """Which cells are dates in some order of day and month."""
    if trimmed.as_days() is not None:
        return np.ones(len(trimmed), np.bool_)
    spellings, codes = _split(trimmed)[0].distinct()
    written = [read_date(spelling) for spelling in spellings]
    fits: Bools = np.any([_is_valid(_fields(written, order)) for order in _YEAR_MONTH_DAY], axis=0)
    return fits[codes]


def _clock_seconds(text: Text) -> Floats:
    spellings, codes = text.distinct()
    return np.array([read_clock(spelling) for spelling in spellings], np.float64)[codes]


def _split(text: Text) -> tuple[Text, Floats | float]:
    """The dates without their times of day, and those in seconds."""
    timed = text.matches(_WITH_CLOCK) if text.may_hold(": ") else None
    if timed is None or not timed.any():
        return text, 0.0
    seconds = np.zeros(len(text))
    seconds[timed] = _clock_seconds(
        text.where(timed).substitute(r"^.*?\d(?:[Tt]|,? +)(\d{1,2}[:.]\d\d)", r"\1")
    )
    return text.substitute(r"(\d)(?:[Tt]|,? +)\d{1,2}[:.]\d\d.*", r"\1"), seconds


def _present_dates(text: Text, order: str | None, usual: str | None) -> Dates:
    text, clock = _split(text)
    refuse(np.isnan(np.atleast_1d(clock)), "whose time of day is impossible. Correct it.")
    days = text.as_days()
    if days is not None and days.min(initial=0) >= _YEAR_1000:
        return Dates(days, days * DAY + clock)
    spellings, codes = text.distinct()
    written = [read_date(spelling) for spelling in spellings]
    doubtful = np.array([date.in_doubt for date in written])
    if order is None and doubtful.any():
        order = _find_order(written, usual, int(doubtful[codes].argmax()))
    fields = _fields(written, order or "dmy")
    valid = _is_valid(fields)
    if not valid.all():
        row = int(valid[codes].argmin())
        raise BadCell(row, _complaint(spellings[codes[row]], order if doubtful[codes[row]] else None))
    new_years, new_months, _ = np.count_nonzero(np.diff(fields), axis=1)
    if written[0].shape == "Mn" and new_years > new_months:
        raise BadCell(0, "which seems to be a month and a day. Add the year.")
    days = _days(fields)[codes]
    return Dates(days, days * DAY + clock, min((date.unit for date in written), key=_UNITS.index), order)


def _complaint(spelling: str, order: str | None) -> str:
    if order:
        return f"which is not a date in the order {order}. Correct it, or check --date-order."
    if spelling.replace(".", "", 1).isdigit():
        return (
            "which is a number, not a date. In a spreadsheet, format the column as dates and save it again."
        )
    return "which is not a date. Write it as 2024-01-31, or give it with --missing if it stands for no date."


def _fields(written: list[Written], order: str) -> Ints:
    """Three rows: the years, months and days."""
    numbers = np.array([date.numbers for date in written], np.int64).reshape(-1, 3)
    doubtful = np.array([date.in_doubt for date in written], np.bool_)
    return np.where(doubtful[:, None], numbers[:, _YEAR_MONTH_DAY[order]], numbers).T


def _is_valid(fields: Ints) -> Bools:
    year, month, day = fields
    year = np.where(year < 100, year + 2000, year)
    length = _month_start(year, month + 1) - _month_start(year, month)
    valid: Bools = (year >= 1000) & (month >= 1) & (month <= 12) & (day >= 1) & (day <= length)
    return valid


def _month_start(year: Ints, month: Ints) -> Ints:
    return ((year - 1970) * 12 + month - 1).astype("datetime64[M]").astype("datetime64[D]").astype(np.int64)


def _days(fields: Ints) -> Floats:
    year, month, day = fields
    short = set(year[year < 100].tolist())
    if len(short) == 100:
        raise BadCell(0, "whose century cannot be told. Write the years with four digits.")
    # An unbroken run of years, such as 27 to 99, is never cut in two.
    first = _FIRST_YEAR_OF_1900S
    while {first % 100, (first - 1) % 100} <= short:
        first -= 1
    year = np.where(year < 100, 1900 + first + (year - first) % 100, year)
    return np.asarray(_month_start(year, month) + day - 1, np.float64)


def _find_order(written: list[Written], usual: str | None, example: int) -> str:
    fields = {order: _fields(written, order) for order in _YEAR_MONTH_DAY}
    fits = {order: int(_is_valid(fields[order]).sum()) for order in fields}
    best = [order for order in fits if fits[order] == max(fits.values())]
    if usual in best:
        return usual
    if len(best) == 1 or max(fits.values()) < len(written):  # In the second case, the bad cell is named next.
        return best[0]
    # Most dates with a short year could be year first too. That rare form counts only if it alone is sorted.
    if "ymd" in best and [order for order in best if _is_sorted(_days(fields[order]))] != ["ymd"]:
        best.remove("ymd")
    if all(np.array_equal(fields[order], fields[best[0]]) for order in best):
        return best[0]
    choices = " or ".join(f"--date-order {order}" for order in best)
    raise BadCell(example, f"and none of its dates shows which number is the day. Add {choices}.")


def _is_sorted(days: Floats) -> bool:
    steps = np.diff(days)
    return bool((steps >= 0).all() or (steps <= 0).all())
