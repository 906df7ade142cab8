"""The calendar periods that days fall in, and their names."""

from datetime import date, timedelta

import numpy as np

from fullrobin.common.arrays import Floats, Ints
from fullrobin.tables.categories import Categories
from fullrobin.tables.date_spellings import MONTHS_IN

_EPOCH = date(1970, 1, 1)


def periods(days: Floats, unit: str) -> Categories:
    """Each day's year, half, quarter, month, week or day, in the order of time."""
    present = ~np.isnan(days)
    whole = days[present].astype(np.int64)
    _, first, positions = np.unique(period_numbers(whole, unit), return_index=True, return_inverse=True)
    codes = np.full(len(days), -1)
    codes[present] = positions
    return Categories([_name(_EPOCH + timedelta(day), unit) for day in whole[first].tolist()], codes)


def period_numbers(days: Ints, unit: str) -> Ints:
    """The same number for days in the same period, and a larger one for a later period."""
    if unit in MONTHS_IN:
        return days.astype("datetime64[D]").astype("datetime64[M]").astype(np.int64) // MONTHS_IN[unit]
    return (days + _EPOCH.weekday()) // 7 if unit == "week" else days


def _name(day: date, unit: str) -> str:
    match unit:
        case "year":
            return str(day.year)
        case "half" | "quarter":
            return f"{day.year}{unit[0].upper()}{(day.month - 1) // MONTHS_IN[unit] + 1}"
        case "month":
            return f"{day.year}-{day.month:02}"
        case "week":
            year, week, _ = day.isocalendar()
            return f"{year}-W{week:02}"
    return day.isoformat()
