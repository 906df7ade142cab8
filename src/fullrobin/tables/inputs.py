"""Which columns become inputs, and the matrix made of them. Only training rows have a say in the choice."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from fullrobin.common.arrays import Floats, Ints
from fullrobin.common.errors import InputError
from fullrobin.common.limits import MAX_CATEGORIES, MAX_CELLS, MAX_INPUTS
from fullrobin.tables.categories import FLAGS, label_key
from fullrobin.tables.dates import DAY
from fullrobin.tables.kinds import Kind, spread
from fullrobin.tables.names import shown
from fullrobin.tables.source import as_text
from fullrobin.tables.table import Table
from fullrobin.tables.timeline import Timing

_LEFT_OUT: dict[Kind, str] = {
    "empty": "empty in the training rows",
    "date": "a date",
    "clock": "a time of day",
}
_IDENTIFIER = re.compile(r"(?i:id|.*[ _.-]id|id[ _].*)|.*[a-z](Id|ID)")
_ROW_NUMBER = re.compile(r"(?i)#|%?(no|nr)\.?|index|idx|row[ _]?(names?|number|num|no)?|unnamed: 0|\.\.\.1")
_TIME_STAMP = re.compile(r"(?i)date|date[ _]?time|time[ _]?stamp")
_MEASURED_IN_STEPS = re.compile(r"(?i)(year|yr|age|dose|x\d*)")


@dataclass(frozen=True)
class Input:
    """One column as learners get it: a number, or a 0/1 input for each category."""

    column: str
    kind: Kind = "number"
    categories: tuple[str, ...] = ()

    @property
    def names(self) -> list[str]:
        return [f"{self.column}={category}" for category in self.categories] or [self.column]


def choose_inputs(
    table: Table, columns: Sequence[str], rows: Ints, asked_for: bool
) -> tuple[list[Input], dict[str, str]]:
    """The inputs, and why the other columns are left out. One that is `asked_for` is used if it can be."""
    inputs, left_out = [], {}
    for name in columns:
        kind = table.kind(name, rows)
        reason = (
            _LEFT_OUT[kind] if kind == "empty" else None if asked_for else _unfit(table, name, kind, rows)
        )
        if reason:
            left_out[name] = reason
        else:
            inputs.append(categorical(table, name, rows) if kind == "text" else Input(name, kind))
    return inputs, left_out


def categorical(table: Table, name: str, rows: Ints) -> Input:
    if (
        _count_labels(table, name, rows)[0] <= 10 * MAX_CATEGORIES
    ):  # Past that, merging spellings cannot help.
        names = table.categories(name).seen_in(rows).names
        if len(names) <= MAX_CATEGORIES:
            return Input(name, "text", tuple(names))
    raise InputError(
        f"Column {shown(name)} has more than {MAX_CATEGORIES} categories, which is the limit. "
        "Merge some, or leave it out of --features."
    )


def _count_labels(table: Table, name: str, rows: Ints) -> tuple[int, int]:
    """How many different labels these rows have, and how many of the rows have one."""
    text = as_text(table.cells(name)).take(rows).trimmed()
    present = text.where(~text.among([""]))
    return len(present.distinct()[0]), len(present)


def _unfit(table: Table, name: str, kind: Kind, rows: Ints) -> str | None:
    """Why a column makes a poor input, if it does."""
    if kind in _LEFT_OUT:
        return _LEFT_OUT[kind]
    position = table.main.position(name)
    if not table.main.header[position]:
        return "a row number" if position == 0 else "a column without a name"
    if kind == "text":
        labels, cells = _count_labels(table, name, rows)
        if labels > max(cells / 2, 5):
            return "free text"
        return f"more than {MAX_CATEGORIES} categories" if labels > MAX_CATEGORIES else None
    if kind != "number":
        return None
    if _TIME_STAMP.fullmatch(name):
        return "a date"
    if _IDENTIFIER.fullmatch(name):
        return "an identifier"
    return "a row number" if _counts_rows(name, table.numbers(name), rows) else None


def _counts_rows(name: str, column: Floats, rows: Ints) -> bool:
    sample = column[spread(rows, 1000)]
    if (sample != np.round(sample)).any() or len(np.unique(sample)) < len(sample):
        return False
    if _ROW_NUMBER.fullmatch(name):
        return True
    if len(rows) < 8 or _MEASURED_IN_STEPS.fullmatch(name):
        return False
    steps = np.diff(np.sort(column[rows]))
    # In file order a count keeps pace with the rows, whichever are skipped. Shuffled, it still has few holes.
    return bool(
        steps.min() == 1
        and ((steps == 1).mean() >= 0.9 or (abs(np.diff(column[rows])) == np.diff(rows)).all())
    )


def input_names(inputs: Sequence[Input], timing: Timing) -> list[str]:
    names = [name for one in inputs for name in one.names]
    if not timing.lags:
        return names
    return [f"{name}[t-{back}]" for name in names for back in timing.steps_back]


def check_inputs(inputs: Sequence[Input], timing: Timing, rows: int) -> None:
    count = sum(len(one.names) for one in inputs) * len(timing.steps_back)
    advice = "Choose fewer with --features" + (" or --lags" if timing.lags else "")
    if count > MAX_INPUTS:
        raise InputError(f"That makes {count:,} inputs, and the limit is {MAX_INPUTS:,}. {advice}.")
    if count * rows > MAX_CELLS:
        raise InputError(
            f"{rows:,} rows of {count:,} inputs pass the limit of {MAX_CELLS:,} cells. {advice}."
        )


def encode(table: Table, inputs: Sequence[Input], reads: Sequence[Ints]) -> Floats:
    """The matrix of inputs. `reads` has, for each lag, the row of the table that each of its rows reads."""
    x = np.empty((len(reads[0]), sum(len(one.names) for one in inputs) * len(reads)))
    columns = (column[rows] for one in inputs for column in _columns(table, one) for rows in reads)
    for position, values in enumerate(columns):
        x[:, position] = values
    return x


def category_numbers(table: Table, name: str, categories: Sequence[str]) -> Floats:
    """Each row's position among `categories`: -1 for a label that is not one of them, NaN for none."""
    return _mapped(table, name, {label_key(category): code for code, category in enumerate(categories)}, -1)


def _mapped(table: Table, name: str, values: Mapping[str, float], unknown: float) -> Floats:
    found = table.categories(name)
    return np.array([*(values.get(label_key(label), unknown) for label in found.names), np.nan])[found.codes]


def _columns(table: Table, one: Input) -> Iterator[Floats]:
    match one.kind:
        case "text":
            codes = category_numbers(table, one.column, one.categories)
            for code in range(len(one.categories)):
                yield np.where(np.isnan(codes), np.nan, codes == code)
        case "flag":
            yield _mapped(table, one.column, {**FLAGS, "1": 1, "0": 0}, np.nan)
        case "date":
            yield table.dates(one.column).seconds / DAY
        case "clock":
            yield table.clocks(one.column) / 3600
        case _:
            yield table.numbers(one.column)


def to_changes(table: Table, lags: Floats, y: Floats, latest: Ints) -> None:
    """Turns the target's lags, in place, into changes relative to its value in the rows `latest`."""
    if not y[latest].all():
        zero = latest[(y[latest] == 0).argmax()]
        raise InputError(
            f"The target is 0 in {table.place(zero)}, so it has no relative change. Leave out --changes."
        )
    lags /= y[latest, None]
    lags -= 1
