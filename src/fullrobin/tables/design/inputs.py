"""Which columns become inputs, and their matrix. Only training rows have a say in the choice."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from fullrobin.common.arrays import Floats, Ints
from fullrobin.common.dataset import Decision
from fullrobin.common.errors import InputError
from fullrobin.common.limits import MAX_CATEGORIES, MAX_CELLS, MAX_INPUTS
from fullrobin.tables.design.naming import naming
from fullrobin.tables.design.timeline import Rows, Timing
from fullrobin.tables.names import shown
from fullrobin.tables.parse.categories import FLAGS, Categories, label_key
from fullrobin.tables.parse.dates import DAY
from fullrobin.tables.parse.table import Kind, Table, sample_of, spread

_LEFT_OUT: dict[Kind, str] = {
    "empty": "empty in the training rows",
    "date": "a date",
    "clock": "a time of day",
}
_AS_NUMBERS = {
    "flag": ("1 or 0", "yes or no"),
    "date": ("days since 1970", "dates"),
    "clock": ("hours", "times of day"),
    "duration": ("hours", "lengths of time"),
}
_LONGEST_SCALE = 100
"""A shorter count may be a quantity, such as degrees from 10 to 40, unless it starts as numbering does."""


_BLOCK_ROWS = 4096


@dataclass(frozen=True)
class Input:
    """One column as learners get it: a number, or a 0/1 input for each category."""

    column: str
    kind: Kind | Literal["flag"] = "number"
    """A flag is text that says only yes or no, and becomes 1 or 0."""
    categories: tuple[str, ...] = ()
    known: bool = False
    """Whether a forecast reads it at the target's own time, and not at its lags."""
    has_blanks: bool = False
    """Then a blank is a level of its own, whose input comes last."""

    @property
    def names(self) -> list[str]:
        levels = [*self.categories, *["(blank)"] * self.has_blanks]
        return [f"{self.column}={level}" for level in levels] or [self.column]


def choose_inputs(
    table: Table, columns: Sequence[str], rows: Ints, asked_for: bool, any_text: bool = False
) -> tuple[list[Input], dict[str, str]]:
    """The inputs, and why the other columns are left out. One that is `asked_for` is used if it can be.

    With `any_text` the learner gets text as it is, so too many categories are no reason to refuse.
    """
    check_inputs([*map(Input, columns)], Timing(), len(rows))  # Before any is unpacked, which takes seconds.
    inputs, left_out = [], {}
    for name in columns:
        kind = table.kind(name, rows)
        judged = not asked_for or kind == "empty" or (any_text and kind == "text")
        reason = _unfit(table, name, kind, rows) if judged else None
        if kind == "number" and not reason and table.is_categorical(name):
            kind, reason = "text", None if asked_for and not any_text else _unfit(table, name, "text", rows)
        if reason:
            left_out[name] = reason
            continue
        one = categorical(table, name, rows) if kind == "text" else Input(name, kind)
        is_flag = kind == "text" and all(label_key(category) in FLAGS for category in one.categories)
        has_blanks = kind == "text" and bool((table.categories(name).codes[rows] < 0).any())
        inputs.append(
            Input(name, "flag") if is_flag and not has_blanks else replace(one, has_blanks=has_blanks)
        )
    return inputs, left_out


def input_decisions(table: Table, inputs: Sequence[Input]) -> list[Decision]:
    """For those that are no plain numbers."""
    found: dict[tuple[str, str], list[str]] = {}
    for one in inputs:
        if one.kind == "text":
            reason = "declared so" if table.is_categorical(one.column) else "text"
            found.setdefault(("categories" + ", with blanks as one" * one.has_blanks, reason), []).append(
                one.column
            )
        elif one.kind != "number":
            found.setdefault(_AS_NUMBERS[one.kind], []).append(one.column)
    return [Decision("inputs", tuple(names), *how) for how, names in found.items()]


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
    if kind == "duration":
        return None
    if kind == "text":
        seen = _seen_categories(table, name, rows)
        if seen is None or _seldom_repeat(len(seen.names), (seen.codes[rows] >= 0).sum()):
            return "free text"
        return f"more than {MAX_CATEGORIES} categories" if len(seen.names) > MAX_CATEGORIES else None
    if naming(name).is_date:
        return "a date"
    if naming(name).is_identifier and not has_fractions(table, name, rows):
        return "an identifier"
    return "a row number" if _counts_rows(name, table.numbers(name), rows) else None


def _seldom_repeat(labels: int, cells: int) -> bool:
    """A small table has little room for repeats, so a few labels are forgiven more."""
    return labels > 5 and labels > cells * (0.8 if labels <= 12 else 0.5)


def has_fractions(table: Table, name: str, rows: Ints) -> bool:
    """Then it is a measurement, such as an inner diameter."""
    return bool(sample_of(table.cells(name), rows, ()).matches(r"^-?\d*[.,]\d*[1-9]0*$").any())


def _counts_rows(name: str, column: Floats, rows: Ints) -> bool:
    sample = column[spread(rows, 1000)]
    if (sample != np.round(sample)).any() or len(np.unique(sample)) < len(sample):
        return False
    if naming(name).is_row_number:
        return True
    if len(rows) < 8 or naming(name).is_measured_in_steps:
        return False
    if len(rows) < _LONGEST_SCALE and np.nanmin(column) % 100 > 1:
        return False
    keeps_pace = (np.abs(np.diff(column[rows])) == np.diff(rows)).all()
    steps = np.diff(np.sort(column[rows]))
    return bool(keeps_pace or (steps.all() and (steps == 1).mean() >= 0.9))  # The second is a count shuffled.


def input_names(inputs: Sequence[Input], timing: Timing) -> list[str]:
    lags = [f"[t-{back}]" for back in timing.steps_back] if timing.lags else [""]
    return [name + lag for one in inputs for name in one.names for lag in ([""] if one.known else lags)]


def input_widths(inputs: Sequence[Input], lags: int) -> list[int]:
    return [len(one.names) * (1 if one.known else max(lags, 1)) for one in inputs]


def check_inputs(inputs: Sequence[Input], timing: Timing, rows: int) -> None:
    count = sum(input_widths(inputs, timing.lags))
    advice = "Choose fewer with --features" + (" or --lags" if timing.lags else "")
    if count > MAX_INPUTS:
        raise InputError(f"That makes {count:,} inputs, and the limit is {MAX_INPUTS:,}. {advice}.")
    if count * rows > MAX_CELLS:
        raise InputError(
            f"{rows:,} rows of {count:,} inputs pass the limit of {MAX_CELLS:,} cells. {advice}."
        )


def encode(table: Table, inputs: Sequence[Input], reads: Sequence[Ints], now: Ints | None = None) -> Floats:
    """The matrix of inputs. `reads` has, for each lag, the row of the table that each of its rows reads.

    Known inputs read the rows `now`, where -1 stands for one beyond the table's end.
    """
    plan: list[tuple[Floats, int | None, Ints]] = []
    for one in inputs:
        column = _values(table, one)
        codes: Sequence[int | None] = range(len(one.categories)) or [None]
        blank = 1.0 * np.isnan(column) if one.has_blanks else column
        if one.known and now is not None:
            column, blank = np.append(column, np.nan), np.append(blank, np.nan)
        its_reads = [now] if one.known and now is not None else reads
        plan += [(column, code, rows) for code in codes for rows in its_reads]
        plan += [(blank, None, rows) for rows in its_reads if one.has_blanks]
    x = np.empty((len(reads[0]), len(plan)))
    # Whole columns at a time would miss the cache on every write.
    for start in range(0, len(x), _BLOCK_ROWS):
        block = slice(start, start + _BLOCK_ROWS)
        for position, (column, code, rows) in enumerate(plan):
            values = column[rows[block]]
            x[block, position] = (
                values if code is None else np.where(np.isnan(values), np.nan, values == code)
            )
    return x


def category_numbers(table: Table, name: str, categories: Sequence[str]) -> Floats:
    """Each row's position among `categories`: -1 for a label that is not one of them, NaN for none."""
    return _mapped(table, name, {label_key(category): code for code, category in enumerate(categories)}, -1)


def _mapped(table: Table, name: str, values: Mapping[str, float], unknown: float) -> Floats:
    found = table.categories(name)
    return np.array([*(values.get(label_key(label), unknown) for label in found.names), np.nan])[found.codes]


def _values(table: Table, one: Input) -> Floats:
    match one.kind:
        case "text":
            return category_numbers(table, one.column, one.categories)
        case "flag":
            return _mapped(table, one.column, {**FLAGS, "1": 1, "0": 0}, np.nan)
        case "date":
            dates = table.dates(one.column)
            return (dates.seconds + dates.zone) / DAY
        case "clock" | "duration":
            return table.clocks(one.column) / 3600
    return table.numbers(one.column)


def input_matrix(
    table: Table, inputs: Sequence[Input], rows: Rows, y: Floats
) -> tuple[Floats, Floats | None]:
    """The inputs of these rows and, in a forecast, their latest known targets."""
    timing = rows.timing
    check_inputs(inputs, timing, len(rows.positions))
    x = encode(table, inputs, list(rows.reads()), rows.now)
    if not timing.lags:
        return x, None
    latest = y[rows.latest]
    if timing.changes:
        if not latest.all():
            place = table.place(rows.latest[(latest == 0).argmax()])
            raise InputError(
                f"The target is 0 in {place}, so it has no relative change. Leave out --changes."
            )
        x[:, : timing.lags] = x[:, : timing.lags] / latest[:, None] - 1
    first = 0
    for one in inputs:
        if one.column in timing.differenced and not one.known:
            x[:, first : first + timing.lags] -= x[:, [first]] if first else latest[:, None]
        first += len(one.names) * timing.lags
    return x, latest
