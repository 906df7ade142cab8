"""The spellings of a missing value."""

import re
from collections.abc import Sequence

import numpy as np

from fullrobin.common.arrays import Bools, Floats
from fullrobin.tables.cells import Text

_SIGNS = ("", "?", ".", "..", "...", "-", "--", "---", "\N{EN DASH}", "\N{EM DASH}", "\\N")
_WORDS = ("na", "n/a", "n.a.", "nan", "-nan", "null", "<na>", "#na", "#n/a", "#nv")
_SPREADSHEET_ERRORS = ("#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!")
# Title case is left out on purpose: Na is sodium, and Nan is a name.
_ANYWHERE = (*_SIGNS, *_WORDS, *map(str.upper, _WORDS), "NaN", "NaT", "N/a", "Null", *_SPREADSHEET_ERRORS)
_AMONG_NUMBERS = ("none", "nil", "missing")
"""Among labels these are answers in their own right."""


def _in_any_case(words: Sequence[str]) -> list[str]:
    return [form(word.strip()) for word in words for form in (str, str.lower, str.upper, str.capitalize)]


def is_missing(trimmed: Text, markers: Sequence[str]) -> Bools:
    """Which cells of a column of numbers or dates are missing. `markers` are the user's own."""
    return trimmed.among([*_ANYWHERE, *_in_any_case([*_WORDS, *_AMONG_NUMBERS, *markers])])


def missing_labels(labels: Sequence[str], markers: Sequence[str]) -> set[str]:
    """Which of a column's different labels stand for a missing one."""
    usual = set(_ANYWHERE)
    others = [label for label in labels if label not in usual]
    if "+" in others:
        usual.remove("-")
    if all(re.fullmatch("[A-Z]{2,5}", label) for label in others) and any(
        len(label) == 2 for label in others
    ):
        usual -= set() if set(others) == {"YES", "NO"} else {"NA"}  # Beside EU and APAC, it is a place.
    own = {marker.strip().casefold() for marker in markers}
    return {label for label in labels if label in usual or label.casefold() in own}


def without_marked(values: Floats, markers: Sequence[str]) -> Floats:
    """With NaN for the numbers that the user calls missing, however they were spelled."""
    for marker in markers:
        number = Text.of([marker.strip().replace(",", ".")]).as_floats()
        if number is not None:
            with np.errstate(over="ignore"):  # The column may have been stored in single precision.
                values = np.where(np.isin(values, [number[0], np.float32(number[0])]), np.nan, values)
    return values
