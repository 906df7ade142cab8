"""Numbers that tell a time in the calendar: 2020, 202012, 2020.25, 20201231 and seconds since 1970."""

import math
from collections.abc import Mapping

import numpy as np

from fullrobin.common.arrays import Floats
from fullrobin.tables.cells import Text
from fullrobin.tables.parse.dates import DAY

YEAR, MONTH, WEEK, HOUR = 365.25 * DAY, 365.25 * DAY / 12, 7 * DAY, 3600
_CODES = [
    (1, 100, MONTH),
    (1, 100, WEEK),
    (1, 1000, DAY),
    (1, 10, YEAR / 4),
    (100, 100, MONTH),
    (10, 10, YEAR / 4),
]
"""What a code is multiplied by to be whole, what then parts its year from the rest, and the rest's unit."""
_ROUNDED = 0.061
"""How far from a month's start two decimals of a year can lie, in months."""


def are_years(values: Floats) -> bool:
    return bool(((values >= 1700) & (values <= 2100) & (values % 1 == 0)).all())


def ends_in_years(values: Floats) -> bool:
    """As 31012020 and 1.2020 do, whose order as numbers is not that of time."""
    digits = np.round(values * (1e4 if (values % 1).any() else 1), 4)
    years = digits % 1e4
    return bool(
        ((digits > 1e4) & (digits < 3113e4) & (years >= 1900) & (years <= 2100) & (years % 1 == 0)).all()
    )


def year_and_part(values: Floats) -> dict[float, Floats] | None:
    """Of codes such as 202012, 202053, 2020366, 20204 and 2020.12."""
    for scale, base, unit in _CODES:
        year, part = np.divmod(np.round(values * scale, 4), base)
        if are_years(year) and np.isin(part, range(1, math.ceil(YEAR / unit) + 1)).all():
            return {YEAR: year, unit: part}
    return None


def stamp_seconds(values: Floats) -> Floats | None:
    """Seconds since 1970, if these numbers, none missing, can all be read as times in one way."""
    if parts := year_and_part(values):
        return calendar_seconds(parts)
    if are_years(np.floor(values)):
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


def with_whole_years(text: Text) -> Text:
    """With ISO dates for years that have a fraction: 2020.25, as R writes April, or 2020.04."""
    if not text.may_hold(".,") or not (is_year := text.matches(r"^\s*(1[7-9]|20)\d\d([.,]\d+)?\s*$")).any():
        return text
    spellings, codes = text.distinct()
    places = np.unique(codes[is_year]).tolist()
    values = np.array([spellings[place].replace(",", ".") for place in places], np.float64)
    (year, share), parts = np.divmod(values, 1), year_and_part(values)
    if not share.any() or (parts and MONTH not in parts):  # 2020.1 and 2020.2 may be months or quarters.
        return text
    if parts:
        seconds = calendar_seconds(parts)
    elif (np.abs(12 * share - np.round(12 * share)) < _ROUNDED).all():
        seconds = calendar_seconds({YEAR: year, MONTH: np.round(12 * share) + 1})
    else:
        start, end = (calendar_seconds({YEAR: year + later}) for later in (0, 1))
        seconds = start + share * (end - start)
    for place, moment in zip(places, np.round(seconds).astype("datetime64[s]"), strict=True):
        spellings[place] = str(moment)
    return Text.of(spellings).take(codes)
