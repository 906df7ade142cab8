"""Which columns tell the time, by their names and their values: dates, years, waves, steps and stamps."""

import math
import re
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from fullrobin.common.arrays import Floats, Ints
from fullrobin.common.errors import InputError
from fullrobin.tables.cells import Text
from fullrobin.tables.names import fold, shown
from fullrobin.tables.parse.categories import Categories
from fullrobin.tables.parse.dates import DAY, MONTH_NUMBERS, WEEKDAY_NUMBERS, is_date, with_format
from fullrobin.tables.parse.table import Table, sample_of

YEAR, MONTH, WEEK, HOUR = 365.25 * DAY, 365.25 * DAY / 12, 7 * DAY, 3600
WHOLE = math.inf
"""Stands for the unit of a column that tells the whole time, and so never starts again."""
_WORDS = {
    WHOLE: "date datum fecha time zeit datetime timestamp ts epoch unix unixtime period wave visit step "
    "timestep timepoint t yearmonth yearmon ym yyyymm yyyymmdd yearweek",
    YEAR: "year yr yyyy yy fy jahr année annee año ano anno",
    YEAR / 2: "semester",
    YEAR / 4: "quarter qtr quartal",
    MONTH: "month mon mnth mo mm monat mois mes",
    WEEK: "week wk epiweek woche semaine semana",
    DAY: "day dy dd doy dayofyear tag jour día dia",
    HOUR: "hour hr hh stunde heure hora",
    60: "minute",
    1: "second",
}
_SECONDS = {word: seconds for seconds, words in _WORDS.items() for word in words.split()}
_QUALIFIERS = {"no", "nr", "num", "number", "id", "index", "idx", "key", "code", "name", "point", "stamp"}
_QUALIFIERS |= {"start", "end", "ending", "utc", "s", "ms", "ns", "sec"}
_ALONE = {"t", "mm", "mo", "hr", "dy", "tag"}
"""After another word these are more often something else, as in rain_mm and max_hr."""
_HINTS = {*_SECONDS, "at", "created", "updated", "recorded", "dt", "elapsed", "jd", "julian", "when"} - _ALONE
"""Anywhere in a name, or in the plural, these mark a time only if the values agree."""
_LENGTHS = {"wait", "waiting", "reaction", "response", "travel", "lead", "sleep", "processing", "delivery"}
"""Before `time`, these say how long something took."""
_CODES = [
    (1, 100, MONTH),
    (1, 100, WEEK),
    (1, 1000, DAY),
    (1, 10, YEAR / 4),
    (100, 100, MONTH),
    (10, 10, YEAR / 4),
]
_WITH_YEAR = r"(^|\D)(19|20)\d\d(\D|$)|^([1-4]Q|Q[1-4]\W?|(0\d|1[0-2])/)\d\d$"
_WORD_AND_YEAR = r"^\pL{2,}\W+(19|20)\d\d$|^(19|20)\d\d\W+\pL{2,}$"
_SOURCES = {"study", "author", "authors", "trial", "paper", "reference"}
"""Their labels, such as Smith 2004, have years and are no times."""
_THINGS = {"id", "code", "site", "subject", "subj", "patient", "participant", "person", "animal", "plot"}
_THINGS |= {"centre", "center", "hospital", "clinic", "school", "station", "store", "firm", "zip", "postcode"}
_THINGS |= {"farm", "herd", "household", "village"}


def _words(name: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|\(.*\)|\[.*\]", " ", name)
    return re.findall(r"[^\W\d_]+", fold(spaced))


def unit_of(name: str) -> float | None:
    """In seconds, the unit of time that a column's name gives: `Fiscal Year`, `week_no`, `day of year`."""
    words = _words(name)
    if "per" in words or words[-2:] == ["of", "week"]:
        return None
    words = words[: words.index("of")] if "of" in words else words
    while words and words[-1] in _QUALIFIERS:
        words.pop()
    return None if not words or (len(words) > 1 and words[-1] in _ALONE) else _SECONDS.get(words[-1])


def _names_things(name: str) -> bool:
    """Whether a column's name says that it tells sites or subjects apart, whatever its labels look like."""
    return unit_of(name) is None and not _THINGS.isdisjoint(_words(name))


def _are_years(values: Floats) -> bool:
    return bool(((values >= 1700) & (values <= 2100) & (values % 1 == 0)).all())


def ends_in_years(values: Floats) -> bool:
    """As 31012020 and 1.2020 do, whose order as numbers is not that of time."""
    digits = np.round(values * (1e4 if (values % 1).any() else 1), 4)
    years = digits % 1e4
    return bool(
        ((digits > 1e4) & (digits < 3113e4) & (years >= 1900) & (years <= 2100) & (years % 1 == 0)).all()
    )


def _year_and_part(values: Floats) -> dict[float, Floats] | None:
    """Of codes such as 202012, 202053, 2020366, 20204 and 2020.12."""
    for scale, base, unit in _CODES:
        year, part = np.divmod(np.round(values * scale, 4), base)
        if _are_years(year) and np.isin(part, range(1, math.ceil(YEAR / unit) + 1)).all():
            return {YEAR: year, unit: part}
    return None


def stamp_seconds(values: Floats) -> Floats | None:
    """Seconds since 1970, if these numbers, none missing, can all be read as times in one way."""
    if parts := _year_and_part(values):
        return calendar_seconds(parts)
    if _are_years(np.floor(values)):
        return (values - 1970) * YEAR
    for digits in (14, 12, 10, 8):  # 20201231235959, and its shorter forms.
        padded = values * 10 ** (14 - digits)
        if ((padded >= 19e12) & (padded < 21e12)).all():
            parts = {unit: padded // 100**place % 100 for place, unit in enumerate([1, 60, HOUR, DAY, MONTH])}
            if np.isin(parts[MONTH], range(1, 13)).all() and (parts[DAY] <= 31).all():
                return calendar_seconds(parts | {YEAR: padded // 1e10})
    unix = (values / scale for scale in (1, 1e3, 1e6, 1e9))
    return next((seconds for seconds in unix if ((seconds > 1e8) & (seconds < 4.2e9)).all()), None)


def calendar_seconds(parts: Mapping[float, Floats]) -> Floats:
    """Seconds from some fixed day, of a time that is given in several units."""
    parts = dict(parts)
    if MONTH in parts and DAY in parts and parts[DAY].max() <= 31:
        parts.pop(WEEK, None)
    elif WEEK in parts or DAY in parts:  # Then they count from the new year.
        parts.pop(MONTH, None)
    months = next(
        (parts[unit] * round(unit / MONTH) for unit in (MONTH, YEAR / 4, YEAR / 2) if unit in parts), 1
    )
    months = np.clip(12 * (parts.get(YEAR, 1970) - 1970) + months - 1, -1e9, 1e9)
    seconds = np.asarray(months, np.int64).astype("datetime64[M]").astype("datetime64[s]").astype(np.float64)
    return np.asarray(seconds + sum(values * unit for unit, values in parts.items() if unit < MONTH))


def has_date_format(table: Table, name: str) -> bool:
    """Whether a column is written in the user's --date-format, which may be all digits."""
    first = sample_of(table.cells(name), table.main.every_row, table.reading.missing).head(1)
    return with_format(first, table.reading.date_format).tolist() != first.tolist()


def holds_dates(table: Table, name: str) -> bool:
    """Labels such as subject 1001-01 only look like dates."""
    if table.kind(name) != "date" or unit_of(name):
        return table.kind(name) == "date" or bool(unit_of(name) == WHOLE and has_date_format(table, name))
    labels = Text.of(sample_of(table.cells(name), table.main.every_row, table.reading.missing).distinct()[0])
    days = (
        labels.matches(r"^\S*\d\D+\d+\D+\d|[a-zA-Z]{3}|^\d{8}").all() or table.reading.date_format is not None
    )
    plausible = is_date(labels) & ~labels.matches(r"^(1[0-6]|2[2-9]|[3-9]\d)\d\d\D")
    return not _names_things(name) and bool(days or plausible.all())


def are_times(name: str, labels: list[str]) -> bool:
    """Whether a column's different labels, in their natural order, follow one another in time."""
    named = unit_of(name) is not None
    if all(fold(label) in MONTH_NUMBERS for label in labels):
        return True
    if _names_things(name):
        return False
    if all(re.fullmatch(r"(?i)(FY ?)?(19|20)\d\d([-/](19|20)?\d\d)?", label) for label in labels):
        return True
    if all(re.fullmatch(r"-?\d+\.?\d*", label) for label in labels):
        values = np.array(labels, np.float64)
        return (
            (named and not ends_in_years(values)) or _year_and_part(values) is not None or _are_years(values)
        )
    return (
        named and len({re.sub(r"\d+", "0", fold(label), count=1) for label in labels}) == 1
    )  # Wave 1, Wave 2.


def declared_times(table: Table, name: str) -> Categories | None:
    """Its labels in the order that their source gives, if they may be times and that order may be time's.

    Programs number labels alphabetically unless they are told otherwise, so such an order says nothing.
    """
    if not (order := table.declared_order(name)):
        return None
    labels = table.categories(name, fold).in_order_of(order, fold)
    names = labels.names
    numbers = [int(max(digits, key=len)) for label in names if (digits := re.findall(r"\d+", label))]
    is_told = names not in (sorted(names), sorted(names, key=fold)) and numbers == sorted(numbers)
    return labels if is_told and may_be_times(name, names) else None


def may_be_times(name: str, labels: list[str]) -> bool:
    """Whether labels could be times, though their order is unknown: Spring 2012, or a visit's baseline."""
    if _names_things(name) or fold(name) in _ALONE | _SOURCES:
        return False
    if all(fold(label) in WEEKDAY_NUMBERS for label in labels):
        return False
    return unit_of(name) is not None or bool(Text.of(labels).matches(_WORD_AND_YEAR).all())


def label_values(table: Table, name: str) -> Floats | None:
    """Numbers for labels that are times, such as month names or Wave 1 and Wave 2."""
    if table.has_countless_labels(name):
        return None
    if told := declared_times(table, name):
        return np.where(told.codes < 0, np.nan, told.codes)
    labels = table.categories(name, fold)
    if not are_times(name, labels.names):
        return None
    numbers = [MONTH_NUMBERS.get(fold(label), code) for code, label in enumerate(labels.names)]
    return np.array([*numbers, np.nan])[labels.codes]


class TimeColumn(NamedTuple):
    name: str
    values: Floats
    unit: float
    is_stamp: bool = False
    """Whether its name and its values both say that it is a time in the calendar."""


def time_like_columns(table: Table, names: list[str], series: int) -> list[TimeColumn]:
    """Those of these columns that look like time, the most significant first."""
    found = filter(None, (_time_like(table, name, series) for name in names))
    return sorted(found, key=lambda column: 0 if column.unit == WHOLE else -column.unit)


def _time_like(table: Table, name: str, series: int) -> TimeColumn | None:
    kind, unit, words = table.kind(name), unit_of(name), _words(name)
    if kind in ("clock", "duration") and (unit or kind == "clock"):
        return TimeColumn(name, table.clocks(name), 1 if kind == "clock" else WHOLE)
    if kind == "text":
        if (values := label_values(table, name)) is not None:
            return TimeColumn(name, values, unit or WHOLE)
        sample = sample_of(table.cells(name), table.main.every_row, table.reading.missing)
        has_years = sample.matches(_WITH_YEAR).all() and not _names_things(name)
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
    is_year = _are_years(distinct)
    is_temperature = name == "T" and (distinct % 1).any()
    is_length = not is_stamp and "time" in words and not _LENGTHS.isdisjoint(words)
    if unit and not (is_temperature or is_length):
        return TimeColumn(name, values, YEAR if is_year else WHOLE if is_stamp else unit, is_stamp)
    unique = len(distinct) > 3 and len(distinct) * series >= len(values)
    are_days = unique and 20_000 < distinct[0] <= distinct[-1] < 60_000  # As a spreadsheet counts them.
    # A panel's series share their steps, as they do not share the hours that each has worked.
    shared = unique and (is_stamp or len(distinct) * series <= 1.2 * len(values))
    hinted = shared and "per" not in words and any({word, word.removesuffix("s")} & _HINTS for word in words)
    falls = unique and (np.diff(values) < 0).all()
    steps = np.unique(np.diff(distinct).astype(np.float32), return_counts=True)[1]
    regular = len(distinct) > 3 and 2 * steps.max() >= len(distinct)
    # Sums of money can lie where stamps do, so one sign alone is not enough.
    signs = sum(map(bool, (is_stamp or (are_days and regular), hinted, falls, regular)))
    if signs >= 2 and not _names_things(name):
        return TimeColumn(name, values, YEAR if is_year else WHOLE)
    return None


def first_step_back(columns: list[TimeColumn], before: Ints, after: Ints) -> tuple[str, int] | None:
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
