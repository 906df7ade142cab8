"""Labels and calendar periods as numbered categories, with spellings merged and names in order."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np

from fullrobin.common.arrays import Bools, Floats, Ints
from fullrobin.tables.names import fold, natural_key, tidy
from fullrobin.tables.parse.dates import MONTH_NUMBERS, MONTHS_IN, WEEKDAY_NUMBERS
from fullrobin.tables.parse.missing import missing_labels

FLAGS = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0}
_DECIMAL = re.compile(r"[-+]?\d+\.?\d*(e[-+]?\d+)?")


_EPOCH = date(1970, 1, 1)


@dataclass(frozen=True)
class Categories:
    names: list[str]
    codes: Ints
    """Each row's position in `names`, or -1 where it has none."""

    def seen_in(self, rows: Ints | Bools) -> "Categories":
        """With only the categories that these rows have. Any other becomes -1."""
        seen = np.bincount(self.codes[rows] + 1, minlength=len(self.names) + 1)[1:] > 0
        positions = np.append(np.where(seen, np.cumsum(seen) - 1, -1), -1)
        return Categories([self.names[code] for code in np.flatnonzero(seen)], positions[self.codes])

    def in_order_of(self, labels: Sequence[str], key: Callable[[str], str]) -> "Categories":
        """Any that are not among the labels come last."""
        if not labels:
            return self
        places = {key(label): place for place, label in enumerate(labels)}
        order = np.argsort([places.get(key(name), len(labels)) for name in self.names], kind="stable")
        return Categories([self.names[code] for code in order], np.append(np.argsort(order), -1)[self.codes])


def label_key(label: str) -> str:
    """The same for two spellings of one category. Case counts in the shortest, like genotypes Aa and aa."""
    folded = fold(label)
    if len(folded) <= 2 and folded.isalpha() and folded not in FLAGS:
        return tidy(label)
    return folded.removesuffix(".")


def categorise(
    spellings: Sequence[str], codes: Ints, markers: Sequence[str], key: Callable[[str], str]
) -> Categories:
    """`codes` point into `spellings`. Each category is named by its commonest spelling."""
    labels = [tidy(spelling) for spelling in spellings]
    missing = missing_labels(labels, markers)
    keys = [None if label in missing else key(label) for label in labels]
    counts = np.bincount(codes, minlength=len(labels)).tolist()
    names: dict[str | None, str] = {}
    for position in sorted(range(len(labels)), key=lambda position: (-counts[position], labels[position])):
        if keys[position] is not None:
            names.setdefault(keys[position], labels[position])
    ordered = _in_order(list(names.values()))
    positions = {name: position for position, name in enumerate(ordered)}
    return Categories(
        ordered, np.array([-1 if k is None else positions[names[k]] for k in keys], np.int64)[codes]
    )


def _in_order(names: list[str]) -> list[str]:
    for calendar in (MONTH_NUMBERS, WEEKDAY_NUMBERS):
        if all(fold(name) in calendar for name in names):
            return sorted(names, key=lambda name: calendar[fold(name)])
    if all(_DECIMAL.fullmatch(name) for name in names):
        return sorted(names, key=lambda name: (float(name), name))
    return sorted(names, key=natural_key)


def periods(days: Floats, unit: str) -> Categories:
    """Each day's year, half, quarter, month, week or day, in the order of time.

    A "written week" is one that was read as such, and so has a day of its own even if ISO lacks it.
    """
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
        case "written week":
            return f"{day.year}-W{(day.timetuple().tm_yday + 6) // 7:02}"
    return day.isoformat()
