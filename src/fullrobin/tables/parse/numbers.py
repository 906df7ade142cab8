"""Text to numbers: decimal marks, thousands, currency, percent, and the ways to write a negative.

Every spelling is rewritten as plain digits before one conversion, so all give the very same float.
"""

import re
from collections import Counter
from collections.abc import Callable, Sequence, Set

import numpy as np

from fullrobin.common.arrays import Bools, Floats
from fullrobin.tables.cells import BadCell, Text, only_rows
from fullrobin.tables.parse.missing import is_missing

SAMPLE_ROWS = 500

_CURRENCY = r"(?:[A-Z]{0,2}\p{Sc}|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD)"
_REWRITES = (
    ("\N{MINUS SIGN}\N{EN DASH}", "[\N{MINUS SIGN}\N{EN DASH}]", "-"),
    ("'=", r"""^'([^']*)'?$|^="(.*)"$""", r"\1\2"),
    ("(", r"^\((.*)\)$", r"-\1"),
    ("", rf"^([-+]?){_CURRENCY} *| *{_CURRENCY}$", r"\1"),
    ("(", r"^\((.*)\)$", r"-\1"),
    ("-", r"^(.*\d)-$", r"-\1"),
    (" ", r"^([-+]) +", r"\1"),
    ("%", r" *%$", "e-2"),
    # Only after a fraction: 1B and 3M are more often names.
    ("K", r"([.,]\d+)K$", r"\1e3"),
    ("M", r"([.,]\d+)M$", r"\1e6"),
    ("B", r"([.,]\d+)B$", r"\1e9"),
)
"""Characters without which a rewrite can be skipped, its pattern, and what replaces that."""

_SPACERS = " '\N{RIGHT SINGLE QUOTATION MARK}"
_WITH_UNIT = re.compile(r"[-+\N{MINUS SIGN}]?[\d.,]*\d\s*([^-+.,:/\\\d\s][^\\\d]{0,11}[23]?)")
_OTHER = {".": ",", ",": "."}


def _pattern(mark: str) -> str:
    spacer = f"[{_OTHER[mark]}{_SPACERS}]"
    whole = rf"\d+|[1-9]\d{{0,2}}({spacer}\d{{3}})+|[1-9]\d?({spacer}\d\d)+[{_OTHER[mark]}]\d{{3}}"
    return rf"^[-+]?(({whole})([{mark}]\d*)?|[{mark}]\d+)([eE][-+]?\d+)?$"


def _undecorated(text: Text) -> Text:
    if not text.matches(r"[^-+.,\deE]|-$").any():
        return text
    text = text.normalised().trimmed()
    for clue, pattern, new in _REWRITES:
        if not clue or text.may_hold(clue):
            text = text.substitute(pattern, new)
    return text


def is_number(trimmed: Text) -> Bools:
    """Which cells are numbers with one decimal mark or the other."""
    if trimmed.as_floats() is not None:
        return np.ones(len(trimmed), np.bool_)
    return _undecorated(trimmed).matches(f"{_pattern('.')}|{_pattern(',')}")


def shared_unit(sample: Text) -> str | None:
    """The unit, such as kg, that follows the number in most of the different cells."""
    spellings = sample.distinct()[0]
    others = Text.of(spellings).where(~is_number(Text.of(spellings))).tolist()
    units = Counter(match[1] for match in map(_WITH_UNIT.fullmatch, others) if match)
    return next((unit for unit, count in units.most_common(1) if count >= 0.8 * len(spellings)), None)


def without_unit(text: Text, unit: str | None) -> Text:
    return text if unit is None else text.substitute(rf"(\d)\pZ*\Q{unit}\E\s*$", r"\1")


def proven_mark(text: Text) -> str | None:
    """The decimal mark, if some cell can be read with that one alone, as 0.125 and 12,5 can."""
    if not text.may_hold(".,"):
        return None
    text = _undecorated(text)
    points, commas = (text.matches(_pattern(mark)).sum() for mark in ".,")
    return None if points == commas else "." if points > commas else ","


def decimal_mark(text: Text, elsewhere: Callable[[], Set[str]], separator: str | None) -> str | None:
    """A column's decimal mark, by its own cells or else by those seen `elsewhere`. None if it needs none."""
    mark = proven_mark(text.head(SAMPLE_ROWS)) or proven_mark(text)
    if mark or not text.may_hold(".,"):
        return mark
    text = _undecorated(text)
    doubtful = text.matches(r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$")
    if not doubtful.any():
        return None
    row = int(doubtful.argmax())
    seen = "." if "." in text[row] else ","
    padded = text.where(doubtful).matches("0$")
    # No format writes 950 without decimals and 1.200 with spare ones.
    like_thousands = padded.any() and text.matches(r"^[-+]?[1-9]\d\d?$").any()
    others = elsewhere()
    if others == {_OTHER[seen]} or (others == {seen} and not like_thousands):
        return next(iter(others))
    # Workbooks and files divided by commas nearly always have a decimal point.
    suits_a_point = like_thousands if seen == "," else not (like_thousands or padded.all())
    if not others and separator in (",", None) and suits_a_point:
        return "."
    raise BadCell(
        row,
        f"which could be a fraction or thousands. Say which: --decimal '{seen}' for a fraction, "
        f"--decimal '{_OTHER[seen]}' for thousands.",
    )


def read_numbers(text: Text, mark: str, markers: Sequence[str]) -> Floats:
    """Every cell's value, NaN where missing. Anything else is a BadCell."""
    values = None if markers else _plain(text, mark)
    if values is not None:
        return values
    text = text.trimmed()
    rows = ~is_missing(text, markers)
    text = text.where(rows)
    present = _plain(text, mark)
    values = np.full(len(rows), np.nan)
    with only_rows(rows):
        values[rows] = _formatted(text, mark) if present is None else present
    return values


def _plain(text: Text, mark: str) -> Floats | None:
    if mark == ".":
        return text.as_floats()
    return None if text.may_hold(".") else text.swap(b",", b".").as_floats()


def _formatted(text: Text, mark: str) -> Floats:
    bare = _undecorated(text)
    fits = bare.matches(_pattern(mark))
    if not fits.all():
        row = int(fits.argmin())
        if bare.matches(_pattern(_OTHER[mark]))[row]:
            raise BadCell(row, f"but its decimal mark is '{mark}'. Correct the cell, or check --decimal.")
        raise BadCell(
            row,
            "which is not a number. Correct it, or give it with --missing if it stands for a missing value. "
            "In training, an input can also be left out with --drop.",
        )
    values = _plain(bare.substitute(f"[{_OTHER[mark]}{_SPACERS}]", ""), mark)
    assert values is not None
    if text.may_hold("%"):
        percent = text.matches("%")
        unsigned = ~percent & (values != 0)
        if percent.any() and unsigned.any():
            odd = unsigned if unsigned.sum() <= percent.sum() else percent
            raise BadCell(
                int(odd.argmax()), "but only some of its cells have a percent sign. Write all alike."
            )
    return values
