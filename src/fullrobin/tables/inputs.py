"""Which columns become inputs, and why the others do not. Only training rows have a say in the choice."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from fullrobin.common.arrays import Floats, Ints
from fullrobin.common.errors import InputError
from fullrobin.common.limits import MAX_CATEGORIES, MAX_INPUTS
from fullrobin.tables.categories import FLAGS, Categories, label_key
from fullrobin.tables.kinds import Kind, sample_of, spread
from fullrobin.tables.names import shown
from fullrobin.tables.table import Table

_LEFT_OUT: dict[Kind, str] = {
    "empty": "empty in the training rows",
    "date": "a date",
    "clock": "a time of day",
}
_IDENTIFIER = re.compile(r"(?i:id|.*[ _.-]id|id[ _].*)|.*[a-z](Id|ID)")
_ROW_NUMBER = re.compile(r"%?[Nn][or]\.?|(?i:#|index|idx|row[ _]?(names?|number|num|no)?|unnamed: 0|\.\.\.1)")
"""In capitals, NO is a gas."""
_TIME_STAMP = re.compile(r"(?i)date|date[ _]?time|time[ _]?stamp")
_MEASURED_IN_STEPS = re.compile(r"(?i)(year|yr|age|dose|x\d*)")
_LONGEST_SCALE = 100
"""A shorter count may be a quantity, such as degrees from 10 to 40, unless it starts as numbering does."""


@dataclass(frozen=True)
class Input:
    """One column as learners get it: a number, or a 0/1 input for each category."""

    column: str
    kind: Kind | Literal["flag"] = "number"
    """A flag is text that says only yes or no, and becomes 1 or 0."""
    categories: tuple[str, ...] = ()

    @property
    def names(self) -> list[str]:
        return [f"{self.column}={category}" for category in self.categories] or [self.column]


def choose_inputs(
    table: Table, columns: Sequence[str], rows: Ints, asked_for: bool
) -> tuple[list[Input], dict[str, str]]:
    """The inputs, and why the other columns are left out. One that is `asked_for` is used if it can be."""
    if len(columns) > MAX_INPUTS:  # Refused before each is looked at, which would take seconds.
        raise InputError(
            f"{len(columns):,} columns would be inputs, and the limit is {MAX_INPUTS:,}. "
            "Choose fewer with --features."
        )
    inputs, left_out = [], {}
    for name in columns:
        kind = table.kind(name, rows)
        reason = None if asked_for and kind != "empty" else _unfit(table, name, kind, rows)
        if reason:
            left_out[name] = reason
            continue
        one = categorical(table, name, rows) if kind == "text" else Input(name, kind)
        is_flag = kind == "text" and all(label_key(category) in FLAGS for category in one.categories)
        inputs.append(Input(name, "flag") if is_flag else one)
    return inputs, left_out


def categorical(table: Table, name: str, rows: Ints) -> Input:
    seen = _seen_categories(table, name, rows)
    if seen is None or len(seen.names) > MAX_CATEGORIES:
        raise InputError(
            f"Column {shown(name)} has more than {MAX_CATEGORIES} categories, which is the limit. "
            "Merge some, or leave it out of --features."
        )
    return Input(name, "text", tuple(seen.names))


def _seen_categories(table: Table, name: str, rows: Ints) -> Categories | None:
    return None if table.has_countless_labels(name, rows) else table.categories(name).seen_in(rows)


def _unfit(table: Table, name: str, kind: Kind, rows: Ints) -> str | None:
    """Why a column makes a poor input, if it does."""
    if kind in _LEFT_OUT:
        return _LEFT_OUT[kind]
    position = table.main.position(name)
    if not table.main.header[position]:
        return "a row number" if position == 0 else "a column without a name"
    if kind == "text":
        seen = _seen_categories(table, name, rows)
        if seen is None or _seldom_repeat(len(seen.names), (seen.codes[rows] >= 0).sum()):
            return "free text"
        return f"more than {MAX_CATEGORIES} categories" if len(seen.names) > MAX_CATEGORIES else None
    if _TIME_STAMP.fullmatch(name):
        return "a date"
    if _IDENTIFIER.fullmatch(name) and not _has_fractions(table, name, rows):
        return "an identifier"
    return "a row number" if _counts_rows(name, table.numbers(name), rows) else None


def _seldom_repeat(labels: int, cells: int) -> bool:
    """A small table has little room for repeats, so a few labels are forgiven more."""
    return labels > 5 and labels > cells * (0.8 if labels <= 12 else 0.5)


def _has_fractions(table: Table, name: str, rows: Ints) -> bool:
    """Then it is a measurement, such as an inner diameter."""
    return bool(sample_of(table.cells(name), rows, ()).matches(r"^-?\d*[.,]\d*[1-9]0*$").any())


def _counts_rows(name: str, column: Floats, rows: Ints) -> bool:
    sample = column[spread(rows, 1000)]
    if (sample != np.round(sample)).any() or len(np.unique(sample)) < len(sample):
        return False
    if _ROW_NUMBER.fullmatch(name):
        return True
    if len(rows) < 8 or _MEASURED_IN_STEPS.fullmatch(name):
        return False
    if len(rows) < _LONGEST_SCALE and np.nanmin(column) % 100 > 1:
        return False
    keeps_pace = (np.abs(np.diff(column[rows])) == np.diff(rows)).all()
    steps = np.diff(np.sort(column[rows]))
    return bool(keeps_pace or (steps.all() and (steps == 1).mean() >= 0.9))  # The second is a count shuffled.
