"""Cells that read cleanly as numbers but are none: missing-value codes, and mixed conventions."""

import re
from collections.abc import Sequence

import numpy as np

from fullrobin.common.arrays import Floats, Ints
from fullrobin.common.errors import InputError
from fullrobin.tables.cells import Text, spelled
from fullrobin.tables.names import shown
from fullrobin.tables.parse.missing import without_marked
from fullrobin.tables.parse.numbers import SAMPLE_ROWS
from fullrobin.tables.parse.table import Table, spread

_CODE = re.compile(r"9+[789]|999+0+|99925|88+|77+|666+|555+5|3276[78]|6553[56]|214748364[78]")
"""The digits of the usual codes, and of the ends of the integers that files store."""
_CURRENCIES = (r"\$|USD|CAD|AUD", "€|EUR", "£|GBP", "¥|JPY|CNY", "₹|INR", "CHF")


def check_numbers(table: Table, names: Sequence[str], rows: Ints, real: Sequence[str]) -> None:
    """Of the columns and rows that a job uses. `real` are the values that the user vouches for."""
    values = {name: table.numbers(name) for name in names}
    _check_decimal_marks(table)
    for name in names:
        if table.plain(name) is None:
            _check_currency(table, name)
            _check_choices(table, name)
        if "all" not in real:
            _check_codes(table, name, rows, without_marked(values[name][rows], real))


def _check_decimal_marks(table: Table) -> None:
    """Beside decimal points, 1,3 may well be two answers to one question."""
    for source in () if table.reading.decimal else table.sources:
        if (name := table.marks.get((source, ","))) is None:
            continue
        stored = (cells for cells in source.columns if not isinstance(cells, Text))
        if (source, ".") in table.marks or (
            source.separator != ";"
            and ("." in table.proven_in(source) or any((cells % 1 > 0).any() for cells in stored))
        ):
            raise InputError(
                f"Column {shown(name)} of {source.title} has commas in its numbers, and other columns have "
                "decimal points. If they are lists of choices, write them as 1+3 or use --drop. "
                "If they are decimal commas, write all columns alike, or give --decimal ','."
            )


def _check_choices(table: Table, name: str) -> None:
    """Even with no decimal point in sight: rising pairs such as 1,3, of digits that also stand alone."""
    cells = table.cells(name)
    if table.reading.decimal or not isinstance(cells, Text) or not cells.may_hold(","):
        return
    spellings = cells.take(spread(table.main.every_row, SAMPLE_ROWS)).trimmed().distinct()[0]
    pairs = [spelling for spelling in spellings if "," in spelling]
    last = max(filter(str.isdigit, spellings), default="")
    if len({pair[-1] for pair in pairs}) > 1 and all(
        len(pair) == 3 and pair[0] < pair[2] <= last for pair in pairs
    ):
        raise InputError(
            f"Column {shown(name)} has cells such as {shown(pairs[0])}. If they are lists of choices, "
            "write them as 1+3 or use --drop. If they are decimals, give --decimal ','."
        )


def _check_currency(table: Table, name: str) -> None:
    cells = table.cells(name)
    if (
        isinstance(cells, Text)
        and cells.take(spread(table.main.every_row, SAMPLE_ROWS)).matches("|".join(_CURRENCIES)).any()
    ):
        rows = [int(found.argmax()) for found in map(cells.matches, _CURRENCIES) if found.any()]
        if len(rows) > 1:
            first, second = (f"{shown(cells[row])} in {table.place(row)}" for row in rows[:2])
            raise InputError(f"Column {shown(name)} has {first}, but {second}. Convert them to one currency.")


def _check_codes(table: Table, name: str, rows: Ints, values: Floats) -> None:
    code = missing_code(values)
    if code is not None:
        found = rows[values == code]
        others = f" and {len(found) - 3:,} more" if len(found) > 3 else ""
        typed = f"{code:.7g}" if np.float32(code) == code and code % 1 else spelled(code)
        raise InputError(
            f"Column {shown(name)} has {typed} in {', '.join(map(table.place, found[:3]))}{others}, far from "
            f"its other values. If that stands for a missing value, add --missing {typed}. "
            f"If it is real, add --real {typed}."
        )


def missing_code(values: Floats) -> float | None:
    """A value that is spelled as codes are and stands apart. A real extreme is only the second."""
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    if not (_is_spelled_as_code(low) or _is_spelled_as_code(high) or (low < 0 and low % 1 == 0)):
        return None
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    # Several codes may lie together, as 97, 98 and 99 do.
    first = next((at for at, value in enumerate(distinct) if not _is_spelled_as_code(value)), len(distinct))
    last = next((at for at in range(len(distinct), 0, -1) if not _is_spelled_as_code(distinct[at - 1])), 0)
    rest = distinct[first:last]
    if not len(rest):
        return None
    for at in (*range(first), *range(last, len(distinct))):
        if _stands_apart(distinct[at], counts[at], rest):
            return float(distinct[at])
    return float(low) if low < 0 and low % 1 == 0 and _is_negative_code(distinct[:last], counts) else None


def _is_negative_code(distinct: Floats, counts: Ints) -> bool:
    """Any whole number below zero can be a code, as -1 and -200 often are, but it takes more evidence."""
    low, above, negatives = distinct[0], distinct[1:], int((distinct < 0).sum())
    if len(above) >= 10 and above[0] - low > np.ptp(above):
        return bool(counts[0] > 1 or (low % 100 == 0 and (above % 1 > 0).mean() > 0.5))
    rest = distinct[negatives:]
    if np.array_equal(distinct, -distinct[::-1]):  # A scale of agreement with no middle.
        return False
    if len(rest) < 2 or negatives > 5 or (distinct[:negatives] % 1).any() or counts[:negatives].max() < 2:
        return False
    gap = rest[0] - distinct[negatives - 1]
    is_scale = len(rest) > 2 and rest[0] == 1 and (np.diff(rest) == 1).all()
    is_scale = is_scale and (len(rest) <= 12 or negatives == 1)  # Not a thermometer that missed zero.
    return bool(is_scale or gap > (rest[5] - rest[0] if len(rest) >= 10 else 2 * np.ptp(rest)))


def _digits(value: float) -> str:
    return re.sub(r"\D", "", f"{value:.7g}" if value % 1 else f"{value:.0f}")


def _is_spelled_as_code(value: float) -> bool:
    """With the fill values of scientific formats, such as 1e20 and 9.97e36."""
    fill = abs(value) >= 1e20 and (abs(value) > 9e36 or f"{abs(value):.5e}".startswith("1.00000"))
    return bool(fill or abs(value) == 9 or _CODE.fullmatch(_digits(value)))


def _stands_apart(code: float, count: int, rest: Floats) -> bool:
    gap, span = max(rest[0] - code, code - rest[-1]), np.ptp(rest)
    if code % 1 and np.mean([_digits(value).endswith("9") for value in rest[:100]]) > 0.5:  # Prices.
        return False
    if code == 9:  # After a scale such as 1 to 5.
        return bool(count > 1 and 1 <= span == len(rest) - 1 and rest[0] in (0, 1) and gap >= 4)
    if 0 < code < 99:
        return bool(gap > 5 * span and (span or count > 1) and code > 10)
    if abs(code) < 10 and count == 1 and not (code == -9.99 and rest[0] >= 0):  # A share can fall so far.
        return False
    near = rest[:6] if code < rest[0] else rest[-6:]
    unusual = (code < 0 <= rest[0]) or (count > 2 and len(rest) >= 10)
    return bool(gap > span or (unusual and gap > np.ptp(near)))
