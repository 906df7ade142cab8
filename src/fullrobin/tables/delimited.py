"""CSV and its relatives. Arrow splits the fields, and every row must have as many as the header."""

import csv
import io
from collections.abc import Collection
from itertools import islice
from statistics import mode
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.csv

from fullrobin.common.arrays import Ints
from fullrobin.common.errors import InputError
from fullrobin.tables.dialect import as_utf8, find_separator, lines_of, without_padding
from fullrobin.tables.layout import (
    HEAD_ROWS,
    Layout,
    Row,
    blank_rows,
    filled,
    find_layout,
    is_comment,
    is_footnote,
    is_note,
    reach,
    trim,
)
from fullrobin.tables.names import shown
from fullrobin.tables.options import Reading
from fullrobin.tables.source import Cells, Source, check_size, numbered_names
from fullrobin.tables.text import Text


def read_delimited(title: str, data: bytes, reading: Reading, wanted: Collection[str]) -> Source:
    data = as_utf8(title, data, reading.encoding)
    check_size(title, data.count(b"\n" if b"\n" in data else b"\r") - HEAD_ROWS, 0)
    separator = find_separator(data, reading.separator)
    data = without_padding(data, separator)
    try:
        return _read(title, data, separator, reading, wanted)
    except (csv.Error, pa.ArrowInvalid):
        raise InputError(
            f"{title} has a field too long to be data. Look for a quote that is never closed."
        ) from None


def _read(title: str, data: bytes, separator: str, reading: Reading, wanted: Collection[str]) -> Source:
    reader = csv.reader(lines_of(data), delimiter=separator)
    head, line_ends = [], [0]
    for row in islice(reader, HEAD_ROWS):
        head.append(row)
        line_ends.append(reader.line_num)
    check_size(title, 0, max(map(len, head), default=0))
    layout = find_layout(title, head, wanted, reading.no_header)
    rows = [row for row in head[layout.start :] if filled(row)]
    if not rows:
        raise InputError(f"{title} has no rows of data.")
    width = mode(map(len, [row for row in rows if len(row) > 1 and not is_comment(row)] or rows))
    width = 1 if len(layout.header) == 1 and 2 * sum(len(row) == 1 for row in rows) > len(rows) else width
    offset = len("".join(islice(lines_of(data), line_ends[layout.start])).encode())
    body = pa.py_buffer(data)[offset:]
    layout = _fitted(
        title, layout, rows, width, first_line=body[:3].to_pybytes(), no_header=reading.no_header
    )
    fields = _fields(body, separator, width)
    if b'"' in data and data.count(b'"', offset) % 2:
        _refuse_open_quote(title, fields, layout.start)
    return _assemble(title, layout, fields, separator)


def _fitted(
    title: str, layout: Layout, rows: list[list[str]], width: int, first_line: bytes, no_header: bool
) -> Layout:
    """With one name for each of the data's fields. Names are never matched to fields by guesswork."""
    header = numbered_names(width) if no_header else layout.header
    if len(header) == width + 1 and header[0] == "#":  # numpy writes its header as a comment.
        header = header[1:]
    if len(header) == width - 1 and first_line == b'"1"' and any(reach(row) == width for row in rows):
        header = ["", *header]  # R writes its row numbers in quotes, and no name over them.
    if reach(header) > width or any(len(row) == width and reach(row) > len(header) for row in rows):
        advice = "Give every field a name" if len(header) > 1 else "Check the header, or give --separator"
        raise InputError(
            f"The header of {title} has {len(header)} names, but its rows have {width} fields. {advice}."
        )
    return Layout([*header, *[""] * width][:width], layout.start, layout.unit_rows)


class Fields(NamedTuple):
    columns: list[Text]
    """Of the rows that have the expected number of fields."""
    positions: Ints
    """Where those rows are, counted from the first below the header."""
    odd_rows: dict[int, str]
    """The text of the others, by position."""


def _fields(body: pa.Buffer, separator: str, width: int) -> Fields:
    odd_rows: dict[int, str] = {}

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        odd_rows[row.number - 1] = row.text
        return "skip"

    names = numbered_names(width)
    table = pyarrow.csv.read_csv(
        pa.BufferReader(body),
        # Only one thread knows the numbers of the rows.
        pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=max(1 << 21, width << 14)),
        pyarrow.csv.ParseOptions(
            delimiter=separator,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        pyarrow.csv.ConvertOptions(check_utf8=False, column_types=dict.fromkeys(names, pa.string())),
    )
    positions = np.delete(np.arange(len(table) + len(odd_rows)), list(odd_rows))
    return Fields([Text(column) for column in table.columns], positions, odd_rows)


def _refuse_open_quote(title: str, fields: Fields, start: int) -> None:
    """An unclosed quote makes one field of the rows after it."""
    spanning = [position for position, text in fields.odd_rows.items() if "\n" in text or "\r" in text]
    for column in fields.columns:
        spanning += fields.positions[column.matches(r"[\r\n]")][:1].tolist()
    if spanning:
        row = start + min(spanning) + 1
        raise InputError(f"Row {row} of {title} opens a quote that is never closed. Close or remove it.")


def _assemble(title: str, layout: Layout, fields: Fields, separator: str) -> Source:
    """Puts back the odd rows that differ only by blank fields at the end. The rest must be notes."""
    columns, positions, width = fields.columns, fields.positions, len(fields.columns)
    named = reach(layout.header)
    last = positions[~blank_rows(columns[1:] or columns)].max(initial=0) if fields.odd_rows else 0
    mended: dict[int, Row] = {}
    notes = 0
    for position, text in fields.odd_rows.items():
        row = next(csv.reader(io.StringIO(text, newline=""), delimiter=separator), [])
        if not filled(row) or (reach(row) <= width and len(row) >= named):
            mended[position] = [*row, *[""] * width][:width]
        elif is_comment(row) or is_note(row) or (position > last and is_footnote(row, columns[0])):
            notes += 1
        else:
            advice = (
                f"Look there for a missing or stray {shown(separator)}" if width > 1 else "Give --separator"
            )
            raise InputError(
                f"Row {layout.start + position + 1} of {title} has {len(row)} fields, and most rows have {width}. {advice}."
            )
    if mended:
        positions = np.append(positions, list(mended))
        order = np.argsort(positions)
        positions = positions[order]
        extra = zip(*mended.values(), strict=True)
        columns = [
            (column + Text.of(cells)).take(order) for column, cells in zip(columns, extra, strict=True)
        ]
    return trim(title, layout, list[Cells](columns), positions + layout.start + 1, separator, notes)
