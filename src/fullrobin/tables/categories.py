"""Labels to numbered categories: spellings of one label are merged, and the labels are put in order."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from fullrobin.common.arrays import Bools, Ints
from fullrobin.tables.date_spellings import MONTH_NUMBERS, WEEKDAY_NUMBERS
from fullrobin.tables.missing import missing_labels
from fullrobin.tables.names import fold, natural_key, tidy

FLAGS = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0}
_DECIMAL = re.compile(r"[-+]?\d+\.?\d*(e[-+]?\d+)?")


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
