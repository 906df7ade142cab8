"""Which columns tell the time though they hold no dates: years, months, waves, steps and stamps."""

import math
import re

import numpy as np

from fullrobin.common.arrays import Floats
from fullrobin.tables.names import fold
from fullrobin.tables.parse.dates import DAY, MONTH_NUMBERS

YEAR = 365.25 * DAY
WHOLE = math.inf
"""Stands for the unit of a column that tells the whole time, and so never starts again."""
_WORDS = {
    WHOLE: "date datum fecha time zeit datetime timestamp ts epoch unix unixtime period wave visit step "
    "timestep timepoint t yearmonth yearmon ym yyyymm yyyymmdd yearweek",
    YEAR: "year yr yyyy yy fy jahr année annee año ano anno",
    YEAR / 2: "semester",
    YEAR / 4: "quarter qtr quartal",
    YEAR / 12: "month mon mnth mo mm monat mois mes",
    7 * DAY: "week wk epiweek woche semaine semana",
    DAY: "day dy dd doy dayofyear tag jour día dia",
    3600: "hour hr hh stunde heure hora",
    60: "minute",
    1: "second",
}
_SECONDS = {word: seconds for seconds, words in _WORDS.items() for word in words.split()}
_QUALIFIERS = {"no", "nr", "num", "number", "id", "index", "idx", "key", "code", "name", "point", "stamp"}
_QUALIFIERS |= {"start", "end", "ending", "utc", "s", "ms", "ns", "sec"}
_ALONE = {"t", "mm", "mo", "hr", "dy", "tag"}
"""After another word these are more often something else, as in rain_mm and max_hr."""
_THINGS = {"id", "code", "site", "subject", "subj", "patient", "participant", "person", "animal", "plot"}
_THINGS |= {"centre", "center", "hospital", "clinic", "school", "station", "store", "firm", "zip", "postcode"}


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


def names_things(name: str) -> bool:
    """Whether a column's name says that it tells sites or subjects apart, whatever its labels look like."""
    return unit_of(name) is None and not _THINGS.isdisjoint(_words(name))


def are_years(values: Floats) -> bool:
    return bool(((values >= 1700) & (values <= 2100) & (values % 1 == 0)).all())


def are_year_months(values: Floats) -> bool:
    """Such as 202012."""
    return are_years(values // 100) and bool(np.isin(values % 100, range(1, 13)).all())


def are_times(name: str, labels: list[str]) -> bool:
    """Whether a column's different labels, in their natural order, follow one another in time."""
    named = unit_of(name) is not None
    if all(fold(label) in MONTH_NUMBERS for label in labels):
        return True
    if names_things(name):
        return False
    if all(re.fullmatch(r"(?i)(FY ?)?(19|20)\d\d([-/](19|20)?\d\d)?", label) for label in labels):
        return True
    if all(re.fullmatch(r"-?\d+\.?\d*", label) for label in labels):
        values = np.array(labels, np.float64)
        return named or are_years(values) or are_year_months(values)
    return (
        named and len({re.sub(r"\d+", "0", fold(label), count=1) for label in labels}) == 1
    )  # Wave 1, Wave 2.
