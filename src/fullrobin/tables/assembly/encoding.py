"""What a stored model remembers about its table, and new rows made into the same inputs."""

from dataclasses import dataclass, field, replace

import numpy as np

from fullrobin.common.arrays import Floats, Ints
from fullrobin.common.errors import InputError
from fullrobin.common.frame import Frame
from fullrobin.common.given import Label
from fullrobin.tables.assembly.raw import RawInputs
from fullrobin.tables.cells import Source, as_text, numbered_names
from fullrobin.tables.design.inputs import Input, check_inputs, encode, input_matrix
from fullrobin.tables.design.outcome import class_numbers
from fullrobin.tables.design.timeline import Rows, Timing, build_timeline
from fullrobin.tables.options import Reading
from fullrobin.tables.parse.table import Table


@dataclass(frozen=True)
class Encoding:
    """msgspec turns this to JSON and back."""

    target: str
    classes: tuple[str, ...]
    inputs: tuple[Input, ...]
    """In a forecast, the first is the target itself."""
    timing: Timing
    missing: tuple[str, ...] = ()
    decimal: str | None = None
    date_order: str | None = None
    """Like `decimal`, what the table was found to use. It settles what new rows leave in doubt."""
    headerless_columns: int | None = None
    """How many columns the table had, if it had no header."""
    raw: RawInputs | None = field(default=None, kw_only=True)
    date_format: str | None = None
    event: tuple[str, ...] = ()
    """As in `Target`."""
    given_columns: tuple[str, ...] = ()
    """Those of an X from Python."""
    labels: tuple[Label, ...] = ()
    """The classes as the user gave them."""


@dataclass(frozen=True)
class NewRows:
    x: Floats
    latest: Floats | None = None
    """In a forecast, each row's latest known target."""
    labels: dict[str, list[str]] = field(default_factory=dict)
    """Columns to print beside the predictions: those to keep, and a forecast's series and time."""
    frame: Frame | None = None
    """The raw columns, if the learner takes those."""


def as_in_training(source: Source, encoding: Encoding) -> Source:
    """Without a header, names are positions, and those after a missing target have moved."""
    count = encoding.headerless_columns
    if count is None or count == len(source.names):
        return source
    if count - 1 != len(source.names):
        raise InputError(
            f"{source.title} has {len(source.names)} columns. With no header to match them by, "
            f"it needs the training table's {count}, or those without the target."
        )
    return replace(source, header=[name for name in numbered_names(count) if name != encoding.target])


def encode_source(source: Source, reading: Reading, encoding: Encoding, keep: str | None = None) -> NewRows:
    missing, date_format = (*encoding.missing, *reading.missing), reading.date_format or encoding.date_format
    table = Table([source], replace(reading, missing=missing, date_format=date_format))
    if encoding.timing.guessed and not all(map(source.has, encoding.timing.time)):
        encoding = replace(encoding, timing=replace(encoding.timing, time=()))
    table.decimal, table.date_order = encoding.decimal, encoding.date_order
    kept = table.find_all(keep or ())
    if encoding.timing.lags:
        return _forecasts(table, encoding, kept)
    check_inputs(encoding.inputs, encoding.timing, len(table))
    rows = np.arange(len(table))
    x = encode(table, encoding.inputs, [rows])
    return NewRows(x, None, _cells(table, kept, rows), _frame(table, encoding, [rows], x))


def _forecasts(table: Table, encoding: Encoding, kept: list[str]) -> NewRows:
    """One forecast from every row with enough history, up to the last known target of its series."""
    timing, name = encoding.timing, encoding.target
    y = (
        class_numbers(table, name, encoding.classes, encoding.event)
        if encoding.classes
        else table.numbers(name)
    )
    y = np.where(y < 0, np.nan, y) if encoding.classes else y
    timeline = build_timeline(table, timing, y)
    positions = np.arange(len(timeline.rows))
    firsts = np.flatnonzero(timeline.depth == 0)
    ends = np.append(firsts[1:], len(positions))[np.searchsorted(firsts, positions, "right") - 1] - 1
    ready = (
        (timeline.depth >= timing.lags - 1)
        & (timeline.last_known >= 0)
        & (positions <= timeline.last_known[ends])
    )
    if not ready.any():
        raise InputError(
            f"A forecast needs {timing.lags} rows of history, and {table.main.title} has too few."
        )
    rows = Rows(timeline, timing, positions[ready] + timing.horizon)
    x, latest = input_matrix(table, encoding.inputs, rows, y)
    nearest = np.minimum(rows.positions, ends[ready])
    labels = _labels(table, encoding, timeline.rows[nearest], rows.positions - nearest)
    labels = _cells(table, kept, timeline.rows[nearest]) | labels
    return NewRows(x, latest, labels, _frame(table, encoding, list(rows.reads()), x, rows.now))


def _frame(
    table: Table, encoding: Encoding, reads: list[Ints], x: Floats, now: Ints | None = None
) -> Frame | None:
    return (
        encoding.raw.frame(table, reads, encoding.timing, encoding.inputs, x, now) if encoding.raw else None
    )


def _cells(table: Table, names: list[str], rows: Ints) -> dict[str, list[str]]:
    return {name: as_text(table.cells(name)).take(rows).trimmed().tolist() for name in names}


def _labels(table: Table, encoding: Encoding, rows: Ints, beyond: Ints) -> dict[str, list[str]]:
    """Cells as the file has them. Past its end, the last time and the steps after it: `2015-12-31 +1`."""
    timing = encoding.timing
    labels = _cells(table, [name for name in (timing.series, *timing.time) if name], rows)
    if not timing.time:
        labels["row"] = [str(number) for number in table.main.row_numbers[rows].tolist()]
    times = labels[timing.time[-1] if timing.time else "row"]
    for position in np.flatnonzero(beyond):
        times[position] += f" +{beyond[position]}"
    return labels
