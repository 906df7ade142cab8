"""Text to dates and times. A whole column decides the order of day and month, and the century."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

import numpy as np

from fullrobin.common.arrays import Bools, Floats, Ints
from fullrobin.tables.cells import BadCell, Text, only_rows, refuse
from fullrobin.tables.names import fold
from fullrobin.tables.parse.missing import is_missing

MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
MONTH_NUMBERS = {name[:length]: number for number, name in enumerate(MONTHS, 1) for length in (3, 4, 9)}
WEEKDAY_NUMBERS = {name[:length]: number for number, name in enumerate(WEEKDAYS, 1) for length in (3, 4, 9)}
_FILLERS = {"st", "nd", "rd", "th", "of", *WEEKDAY_NUMBERS}
_TOKEN = re.compile(r"[0-9]+|[a-z]+|[^-/., 年月日]")

CLOCK = (
    r"(\d{1,2})(?::(\d\d)(?::(\d\d(?:[.,]\d+)?))?|\.(\d\d)\.(\d\d)) ?([ap]\.?m\.?)?"
    r" ?(?:z|[a-z]{2,4}t|utc)? ?(?:([-+])(\d\d):?(\d\d)?)?"
)
_CLOCK = re.compile(CLOCK, re.IGNORECASE)

# A shape has Y for four digits, n for one or two, M for a month's name, and other letters as written.
_SHAPES = {
    **dict.fromkeys(["Ynn", "YMn"], ("day", "ymd")),
    **dict.fromkeys(["nMY", "nMn"], ("day", "dmy")),
    **dict.fromkeys(["MnY", "Mnn"], ("day", "mdy")),
    **dict.fromkeys(["Yn", "YM", "Ymn"], ("month", "ym")),
    **dict.fromkeys(["nY", "MY", "Mn"], ("month", "my")),
    "Yqn": ("quarter", "ym"),
    "qnY": ("quarter", "my"),
    "Yhn": ("half", "ym"),
    "hnY": ("half", "my"),
    "Ywn": ("week", "ym"),
    "Y": ("year", "y"),
}
MONTHS_IN = {"month": 1, "quarter": 3, "half": 6, "year": 12}


DAY = 86_400
_UNITS = ("day", "week", "month", "quarter", "half", "year")
_WITH_CLOCK = rf"(?i)^(.*\d)(?:T|,? +)({CLOCK})$"
_YEAR_MONTH_DAY = {"dmy": [2, 1, 0], "mdy": [2, 0, 1], "ymd": [0, 1, 2]}
_FIRST_YEAR_OF_1900S = 40
_YEAR_1000 = -354_285
"""In days. Earlier dates, such as 0001-01-01, are placeholders."""


class Written(NamedTuple):
    numbers: tuple[int, int, int]
    """Year, month and day; or, if `in_doubt`, the three numbers as they stand."""
    unit: str
    """The stretch of time that it names, from "day" to "year"."""
    shape: str

    @property
    def in_doubt(self) -> bool:
        return self.shape in ("nnY", "nnn")


NOT_A_DATE = Written((0, 0, 0), "day", "")


def read_date(spelling: str) -> Written:
    spelling = spelling.lower() if spelling.isascii() and "'" not in spelling else fold(spelling)
    shape, numbers = _shape(spelling)
    if shape == "nnn" and re.fullmatch(r"\d\D\d+\D\d", spelling):  # Plot 1-2-3 has no year in it.
        return NOT_A_DATE
    if shape in ("nnY", "nnn"):
        return Written((numbers[0], numbers[1], numbers[2]), "day", shape)
    if shape not in _SHAPES or (shape in ("Yn", "nY") and re.search("[.,]", spelling)):  # 2020.5 is no month.
        return NOT_A_DATE
    unit, order = _SHAPES[shape]
    parts = dict(zip(order, numbers, strict=True))
    year, within = parts["y"], parts.get("m", 1)
    if unit != "week":
        return Written((year, (within - 1) * MONTHS_IN.get(unit, 1) + 1, parts.get("d", 1)), unit, shape)
    try:
        return Written(date.fromisocalendar(year, within, 4).timetuple()[:3], unit, shape)
    except ValueError:
        return NOT_A_DATE


def _shape(spelling: str) -> tuple[str, list[int]]:
    if len(spelling) in (6, 8) and spelling.isdigit():
        spelling = f"{spelling[:4]} {spelling[4:6]} {spelling[6:]}"
    shape, numbers = "", []
    for token in _TOKEN.findall(spelling):
        if token.isascii() and token.isdigit() and (len(token) <= 2 or (len(token) == 4 and token[0] != "0")):
            shape += "Y" if len(token) == 4 else "n"
            numbers.append(int(token))
        elif token in MONTH_NUMBERS:
            shape += "M"
            numbers.append(MONTH_NUMBERS[token])
        elif token not in _FILLERS:
            shape += token if token in ("q", "h", "w", "m") else "?"
    return shape, numbers


def read_clock(spelling: str) -> float:
    """Seconds since midnight, less any offset from UTC. NaN if this is no time of day."""
    match = _CLOCK.fullmatch(spelling)
    if not match:
        return float("nan")
    hour, minute = int(match[1]), int(match[2] or match[4])
    second = float((match[3] or match[5] or "0").replace(",", "."))
    if hour > 24 or minute > 59 or second >= 61:
        return float("nan")
    if match[6]:
        hour = hour % 12 + (12 if match[6][0] in "pP" else 0)
    offset = int(f"{match[7]}1") * (int(match[8]) * 60 + int(match[9] or 0)) if match[7] else 0
    return (hour * 60 + minute - offset) * 60 + second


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
