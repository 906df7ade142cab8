"""Text to dates and times. A whole column decides the order of day and month, and the century."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, timedelta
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
    r" ?(?:z|[a-z]{2,4}t|utc|mes?z)? ?(?:([-+])(\d\d):?(\d\d)?)?"
)
_CLOCK = re.compile(rf"(?:(\d+) days?,? )?{CLOCK.replace('{1,2}', '{1,4}')}", re.IGNORECASE)
_ZONES = {-10: "hst", -9: "akst", -8: "pst akdt", -7: "mst pdt", -6: "cst mdt", -5: "est cdt", -4: "edt ast"}
_ZONES |= {-3: "adt", 0: "utc gmt wet z", 1: "cet mez bst west", 2: "eet cest mesz", 3: "eest", 8: "awst"}
_ZONES |= {9: "jst", 10: "aest", 11: "aedt", 12: "nzst", 13: "nzdt"}
_ZONE_HOURS = {"acst": 9.5, "acdt": 10.5} | {name: at for at in _ZONES for name in _ZONES[at].split()}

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
_AS_IN_SAS = r"^(\d\d?[A-Za-z]{3}\d{2,4}):"
"""01JAN2020:18:30:00"""
_YEAR_MONTH_DAY = {"dmy": [2, 1, 0], "mdy": [2, 0, 1], "ymd": [0, 1, 2]}
_FIRST_YEAR_OF_1900S = 40
_YEAR_1000 = -354_285
"""In days. Earlier dates, such as 0001-01-01, are placeholders."""
_HALF_CONVERTED = (
    "while its other dates are text such as 13/01/2021. A spreadsheet that converts only some dates "
    "has often swapped their day and month. Import them again as text, or write all alike."
)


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


def _read_date(spelling: str) -> Written:
    spelling = spelling.lower() if spelling.isascii() and "'" not in spelling else fold(spelling)
    shape, numbers = _shape(re.sub(r"(?<=^\d{4}-\d\d-\d\d)/.{10}$", "", spelling))  # pandas' weeks are spans.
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
    except ValueError:  # Epidemiologists have a week 53 in some years where ISO has none.
        return Written((year, 12, 31), unit, shape) if within == 53 else NOT_A_DATE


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
            shape += token[0] if token in ("q", "h", "w", "wk", "week", "m") else "?"
    return shape, numbers


def _read_clock(spelling: str, latest_hour: int) -> float:
    """Seconds since midnight, less any offset from UTC. NaN if this is no time."""
    match = _CLOCK.fullmatch(spelling)
    if not match:
        return float("nan")
    hour, minute = 24 * int(match[1] or 0) + int(match[2]), int(match[3] or match[5])
    second = float((match[4] or match[6] or "0").replace(",", "."))
    if hour > latest_hour or minute > 59 or second >= 61:
        return float("nan")
    if match[7]:
        hour = hour % 12 + (12 if match[7][0] in "pP" else 0)
    offset = int(f"{match[8]}1") * (int(match[9]) * 60 + int(match[10] or 0)) if match[8] else 0
    return (hour * 60 + minute - offset) * 60 + second


@dataclass(frozen=True)
class Dates:
    days: Floats
    """The day as written, counted from 1970. NaN where missing."""
    seconds: Floats
    """The moment, with time of day and time zone taken into account."""
    zone: Floats
    """How many seconds a zone's name, such as EST, took from the time as written."""
    local: Floats
    """The time as written, which is what people's days follow."""
    unit: str = "day"
    order: str | None = None
    """The order of day and month, where one had to be found."""


def read_dates(text: Text, markers: Sequence[str], order: str | None, usual: str | None) -> Dates:
    """`order` is the user's word. `usual` is what related rows showed, and only settles a doubt."""
    text = text.trimmed()
    rows = ~is_missing(text, markers)
    with only_rows(rows):
        dates, clock, as_written = _split(text.where(rows))
        refuse(np.isnan(np.atleast_1d(clock)), "whose time of day is impossible. Correct it.")
        present, unit, order = _read_days(dates, order, usual)
        zone = _zone_seconds(text.where(rows))
    days, seconds, zones, local = np.full((4, len(text)), np.nan)
    days[rows], seconds[rows], zones[rows] = present, present * DAY + clock - zone, zone
    local[rows] = present * DAY + as_written
    return Dates(days, seconds, zones, local, unit, order)


def with_format(text: Text, date_format: str | None) -> Text:
    """With ISO dates for those in the user's format. If some cells have it, all that hold digits must."""
    if date_format is None:
        return text
    spellings, codes = text.trimmed().distinct()
    # As a number, 01022020 loses its zero, and would be the 10th.
    width = len(f"{date(2020, 1, 1):{date_format}}") if re.fullmatch("(%[YymdjHMS])+", date_format) else 0
    fits = np.zeros(len(spellings), np.bool_)
    for position, cell in enumerate(spellings):
        with suppress(ValueError, OverflowError):
            unix = datetime(1970, 1, 1) + timedelta(seconds=float(cell)) if date_format == "%s" else None
            spellings[position], fits[position] = (
                str(unix or datetime.strptime(cell.zfill(width), date_format)),
                True,
            )
    refuse(~fits[codes] & text.matches(r"\d") & fits.any(), "which does not fit --date-format. Correct it.")
    return Text.of(spellings).take(codes)


def _zone_seconds(text: Text) -> Floats | float:
    if not text.may_hold("TtZz") or not text.matches("[CTZctz]$").any():
        return 0.0
    names, codes = text.substitute(r"(?i)^.*[:.,]\d+ ?(?:[ap]\.?m\.?)? ?([a-z]*)$|^.*$", r"\1").distinct()
    hours = np.array(
        [_ZONE_HOURS.get(name.lower(), np.nan if name and len(names) > 1 else 0) for name in names]
    )
    refuse(np.isnan(hours)[codes], "whose time zone is not known. Write its offset, as in 18:30+02:00.")
    return np.asarray(hours[codes] * 3600.0)


def read_clocks(text: Text, markers: Sequence[str]) -> Floats:
    """Seconds since midnight, NaN where missing."""
    text = text.trimmed()
    seconds = clock_seconds(text)
    refuse(np.isnan(seconds) & ~is_missing(text, markers), "which is not a time of day. Write it as 18:30.")
    return seconds


def is_date(trimmed: Text) -> Bools:
    """Which cells are dates in some order of day and month."""
    if trimmed.as_days() is not None:
        return np.ones(len(trimmed), np.bool_)
    spellings, codes = _split(trimmed)[0].distinct()
    written = [_read_date(spelling) for spelling in spellings]
    fits: Bools = np.any([_is_valid(_fields(written, order)) for order in _YEAR_MONTH_DAY], axis=0)
    return fits[codes]


def clock_seconds(text: Text, latest_hour: int = 1_000_000) -> Floats:
    """Times of day, or durations such as 32:15:00. NaN for anything else."""
    spellings, codes = text.distinct()
    return np.array([_read_clock(spelling, latest_hour) for spelling in spellings], np.float64)[codes]


def _split(text: Text) -> tuple[Text, Floats | float, Floats | float]:
    """The dates without their times of day, and those in seconds: less their offsets, and as written."""
    if text.head(1).matches(_AS_IN_SAS).any():
        text = text.substitute(_AS_IN_SAS, r"\1 ")
    timed = text.matches(_WITH_CLOCK) if text.may_hold(": ") else None
    if timed is None or not timed.any():
        return text, 0.0, 0.0
    seconds, as_written = np.zeros((2, len(text)))
    clocks = text.where(timed).substitute(r"^.*?\d(?:[Tt]|,? +)(\d{1,2}[:.]\d\d)", r"\1")
    seconds[timed] = as_written[timed] = clock_seconds(clocks, 24)
    if clocks.may_hold("+-"):
        as_written[timed] = clock_seconds(clocks.substitute(r" ?[-+].*", ""), 24)
    return text.substitute(r"(\d)(?:[Tt]|,? +)\d{1,2}[:.]\d\d.*", r"\1"), seconds, as_written


def _read_days(text: Text, order: str | None, usual: str | None) -> tuple[Floats, str, str | None]:
    """With their unit, and the order of day and month."""
    days = text.as_days()
    if days is not None and days.min(initial=0) >= _YEAR_1000:
        return days, "day", None
    spellings, codes = text.distinct()
    written = [_read_date(spelling) for spelling in spellings]
    doubtful = np.array([date.in_doubt for date in written])
    if order is None and doubtful.any():
        order = _find_order(written, usual, int(doubtful[codes].argmax()))
    fields = _fields(written, order or "dmy")
    valid = _is_valid(fields)
    if not valid.all():
        row = int(valid[codes].argmin())
        raise BadCell(row, _complaint(spellings[codes[row]], order if doubtful[codes[row]] else None))
    _, month, day = fields
    if doubtful.any() and (day[~doubtful] <= 12).all() and (swapped := ~doubtful & (day != month)).any():
        raise BadCell(int(swapped[codes].argmax()), _HALF_CONVERTED)
    new_years, new_months, _ = np.count_nonzero(np.diff(fields), axis=1)
    if written[0].shape == "Mn" and new_years > new_months:
        raise BadCell(0, "which seems to be a month and a day. Add the year.")
    return _days(fields)[codes], min((date.unit for date in written), key=_UNITS.index), order


def _complaint(spelling: str, order: str | None) -> str:
    if order:
        return f"which is not a date in the order {order}. Correct it, or check --date-order."
    if spelling.replace(".", "", 1).isdigit():
        return "which is a number, not a date. Format the column as dates, or give --date-format."
    return "which is not a date. Write it as 2024-01-31, or give --date-format, or --missing for no date."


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
