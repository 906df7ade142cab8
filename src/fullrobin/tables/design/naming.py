"""What a column's name says about it. No other module of the design reads a name."""

import math
import re
from dataclasses import dataclass
from functools import lru_cache

from fullrobin.common.limits import MAX_COLUMNS
from fullrobin.tables.names import fold
from fullrobin.tables.parse.dates import DAY
from fullrobin.tables.parse.stamps import HOUR, MONTH, WEEK, YEAR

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
_THINGS = (
    "site subject subj patient participant person animal plot centre center hospital clinic ward school "
    "station store shop firm company plant factory machine device sensor farm field herd flock pen cage tank "
    "litter household family village county district region lab laboratory room well zip postcode"
)
_SUFFIX = r"(id|identifier|uuid|no|nr|num|number|code|name|key|#)"
_SUBJECT = re.compile(
    r"(subj(ect)?|patient|participant|person|individual|respondent|volunteer|speaker|donor|proband|specimen"
    rf"|mouse|rat|customer|client|user|pid|mrn|usubjid)[ _.-]?{_SUFFIX}?"
    rf"|(animal|student|child|household|family|employee|player|sample|case)[ _.-]?{_SUFFIX}",
    re.IGNORECASE,
)
_IDENTIFIER = re.compile(r"(?i:id|uuid|identifier|.*[ _.-](id|uuid)|id[ _].*)|.*[a-z](Id|ID)")
_ROW_NUMBER = re.compile(r"%?[Nn][or]\.?|(?i:#|index|idx|row[ _]?(names?|number|num|no)?|unnamed: 0|\.\.\.1)")
"""In capitals, NO is a gas."""
_TIME_STAMP = re.compile(r"(?i)date|date[ _]?time|time[ _]?stamp")
_MEASURED_IN_STEPS = re.compile(r"(?i)(year|yr|age|dose|x\d*)")
_CLASSES = re.compile(r"(?i)(.*[ _.])?(class|label|category|type)([ _.](id|code))?")


@dataclass(frozen=True)
class Naming:
    unit: float | None
    """Of time, in seconds: `Fiscal Year`, `week_no`, `day of year`."""
    hints_at_time: bool
    is_length_of_time: bool
    is_date: bool
    is_of_things: bool
    """It tells sites or subjects apart, whatever its labels look like."""
    is_of_subjects: bool
    is_identifier: bool
    is_row_number: bool
    is_measured_in_steps: bool
    """It is a quantity, even if it counts up as the rows do."""
    is_of_classes: bool


@lru_cache(MAX_COLUMNS)
def naming(name: str) -> Naming:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|\(.*\)|\[.*\]", " ", name)
    words = re.findall(r"[^\W\d_]+", fold(spaced))
    unit, singular = _unit(words), {*words, *(word.removesuffix("s") for word in words)}
    return Naming(
        unit=unit,
        hints_at_time="per" not in words and not _HINTS.isdisjoint(singular),
        is_length_of_time="time" in words and not _LENGTHS.isdisjoint(words),
        is_date=bool(_TIME_STAMP.fullmatch(name)),
        is_of_things=unit is None
        and (_head(words) in _THINGS.split() or not {"id", "code"}.isdisjoint(words)),
        is_of_subjects=bool(_SUBJECT.fullmatch(name)),
        is_identifier=bool(_IDENTIFIER.fullmatch(name)),
        is_row_number=bool(_ROW_NUMBER.fullmatch(name)),
        is_measured_in_steps=bool(_MEASURED_IN_STEPS.fullmatch(name)),
        is_of_classes=bool(_CLASSES.fullmatch(name)),
    )


def _head(words: list[str]) -> str:
    """What the column holds: `field season` holds seasons, and `site no` and `day of year` sites and days."""
    words = words[: words.index("of")] if "of" in words else words
    return next((word for word in reversed(words) if word not in _QUALIFIERS), "")


def _unit(words: list[str]) -> float | None:
    head = _head(words)
    if {"per", "birth"} & {*words} or words[-2:] == ["of", "week"] or (head in _ALONE and head != words[0]):
        return None
    return _SECONDS.get(head)
