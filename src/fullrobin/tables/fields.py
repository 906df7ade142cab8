"""Arrow splits lines into fields. A row with more or fewer than the rest is a note or an error."""

import csv
import io
import re
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.csv

from fullrobin.common.arrays import Ints
from fullrobin.common.errors import InputError
from fullrobin.tables.layout import (
    Layout,
    Row,
    blank_rows,
    filled,
    is_comment,
    is_footnote,
    is_note,
    reach,
    trim,
)
from fullrobin.tables.names import shown
from fullrobin.tables.source import Cells, Source, numbered_names
from fullrobin.tables.text import Text


class Fields(NamedTuple):
    columns: list[Text]
    """Of the rows that have the expected number of fields."""
    positions: Ints
    """Where those rows are, counted from the first below the header."""
    odd_rows: dict[int, str]
    """The text of the others, by position."""


def split_fields(body: pa.Buffer, separator: str, width: int, quoted: bool) -> Fields:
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
            newlines_in_values=quoted,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        pyarrow.csv.ConvertOptions(check_utf8=False, column_types=dict.fromkeys(names, pa.string())),
    )
    positions = np.delete(np.arange(len(table) + len(odd_rows)), list(odd_rows))
    return Fields([Text(column) for column in table.columns], positions, odd_rows)


def refuse_open_quote(title: str, fields: Fields, start: int) -> None:
    """An unclosed quote makes one field of the rows after it."""
    spanning = [position for position, text in fields.odd_rows.items() if "\n" in text or "\r" in text]
    for column in fields.columns:
        spanning += fields.positions[column.matches(r"[\r\n]")][:1].tolist()
    if spanning:
        row = start + min(spanning) + 1
        raise InputError(f"Row {row} of {title} opens a quote that is never closed. Close or remove it.")


def to_source(title: str, layout: Layout, fields: Fields, separator: str) -> Source:
    """Puts back the odd rows that differ only by empty fields at the end. The rest must be notes."""
    columns, positions = fields.columns, fields.positions
    mended, notes = _sort_out(title, layout, fields, separator) if fields.odd_rows else ({}, 0)
    if mended:
        positions = np.append(positions, list(mended))
        order = np.argsort(positions)
        positions = positions[order]
        extra = map(Text.of, zip(*mended.values(), strict=True))
        columns = [(column + cells).take(order) for column, cells in zip(columns, extra, strict=True)]
    return trim(title, layout, list[Cells](columns), positions + layout.start + 1, separator, notes)


def _is_aside(row: Row, columns: list[Text], at_end: bool) -> bool:
    """Whether a row is a comment or a note, and not data that something else divides."""
    if is_comment(row):
        return True
    divided = len(re.findall(r"[;|\t]|,\S|\d (?=\d)", row[0])) >= max(len(columns) - 1, 1)
    return not divided and (is_note(row) or (at_end and is_footnote(row, columns[0])))


def _sort_out(title: str, layout: Layout, fields: Fields, separator: str) -> tuple[dict[int, Row], int]:
    """The odd rows that are data, cut or padded to fit, and how many are notes."""
    columns, width, named = fields.columns, len(fields.columns), reach(layout.header) or 1
    last = fields.positions[~blank_rows(columns[1:] or columns)].max(initial=0)
    # If the last named cell can be blank, one field too many may be a stray separator that moved the rest.
    ends_filled = not (blank_rows([columns[named - 1]]) & ~blank_rows(columns)).any()
    mended: dict[int, Row] = {}
    notes = 0
    for position, text in fields.odd_rows.items():
        row = next(csv.reader(io.StringIO(text, newline=""), delimiter=separator), [])
        if not filled(row):
            continue
        if reach(row) == named and (ends_filled or len(row) < width) and not is_comment(row):
            mended[position] = [*row, *[""] * width][:width]
        elif _is_aside(row, columns, at_end=position > last):
            notes += 1
        else:
            advice = f"Look for a missing or stray {shown(separator)}" if width > 1 else "Give --separator"
            raise InputError(
                f"Row {layout.start + position + 1} of {title} has {len(row)} fields, "
                f"and most rows have {width}. {advice}."
            )
    return mended, notes
