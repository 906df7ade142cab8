"""What one written date or time of day says, before the rest of its column settles any doubt."""

import re
from datetime import date
from typing import NamedTuple

from fullrobin.tables.names import fold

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
