"""The chosen inputs as numbers: categories as 0s and 1s, each once for every lag."""

from collections.abc import Mapping, Sequence

import numpy as np

from fullrobin.common.arrays import Floats, Ints
from fullrobin.common.errors import InputError
from fullrobin.common.limits import MAX_CELLS, MAX_INPUTS
from fullrobin.tables.categories import FLAGS, label_key
from fullrobin.tables.dates import DAY
from fullrobin.tables.inputs import Input
from fullrobin.tables.rows import Rows
from fullrobin.tables.table import Table
from fullrobin.tables.timeline import Timing

_BLOCK_ROWS = 4096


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
    plan: list[tuple[Floats, int | None, Ints]] = []
    for one in inputs:
        column = _values(table, one)
        codes: Sequence[int | None] = range(len(one.categories)) or [None]
        plan += [(column, code, rows) for code in codes for rows in reads]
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
            return table.dates(one.column).seconds / DAY
        case "clock":
            return table.clocks(one.column) / 3600
    return table.numbers(one.column)


def input_matrix(
    table: Table, inputs: Sequence[Input], rows: Rows, y: Floats
) -> tuple[Floats, Floats | None]:
    """The inputs of these rows and, in a forecast, their latest known targets."""
    timing = rows.timing
    check_inputs(inputs, timing, len(rows.positions))
    x = encode(table, inputs, list(rows.reads()))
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
    return x, latest
