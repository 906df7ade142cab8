"""CSV and its relatives: from bytes to a header, and the fields that belong under it."""

import csv
import io
import math
import re
from collections.abc import Collection
from itertools import islice
from statistics import mode
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.csv
from charset_normalizer import from_bytes

from fullrobin.common.arrays import Ints
from fullrobin.common.errors import InputError
from fullrobin.tables.cells import Cells, Source, Text, check_size, numbered_names
from fullrobin.tables.names import shown, squeeze, tidy
from fullrobin.tables.options import Reading
from fullrobin.tables.parse.missing import is_missing
from fullrobin.tables.read.layout import (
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

_ENCODINGS = ["utf_8", "utf_32", "utf_16", "cp1252"]
"""The first that fits is taken. A table has too few words to choose among more without garbling these."""
_SPOKEN_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " "}


def read_delimited(title: str, data: bytes, reading: Reading, wanted: Collection[str]) -> Source:
    data = _as_utf8(title, data, reading.encoding)
    separator = _separator(data, wanted) if reading.separator is None else _typed_separator(reading.separator)
    try:
        return _read(title, _without_padding(data, separator), separator, reading, wanted)
    except (csv.Error, pa.ArrowInvalid):
        raise InputError(
            f"{title} has a cell of over {csv.field_size_limit():,} characters, which is the limit. "
            "Shorten it, or look for a quote that is never closed."
        ) from None


def _as_utf8(title: str, data: bytes, encoding: str | None) -> bytes:
    if encoding is None and data.isascii() and 0 not in data[:1000]:
        return data  # It is UTF-8 already, and two copies of a large file are saved.
    if encoding is None:
        matches = from_bytes(data, cp_isolation=_ENCODINGS, threshold=math.inf, preemptive_behaviour=False)
        fitting = [name for match in matches for name in match.could_be_from_charset]
        encoding = min(fitting, key=_ENCODINGS.index, default="utf_8")
    try:
        text = data.decode(encoding)
    except (LookupError, UnicodeError):
        raise InputError(
            f"{title} is not text in the encoding {shown(encoding)}. Check --encoding, or save it as UTF-8."
        ) from None
    if text.count("\0", 0, 1000) > min(len(text), 1000) / 10:
        raise InputError(f"{title} is not text in a usual encoding. Save it as UTF-8, or give --encoding.")
    return text.removeprefix("\N{ZERO WIDTH NO-BREAK SPACE}").encode()


def _lines_of(data: bytes) -> io.TextIOWrapper:
    return io.TextIOWrapper(io.BytesIO(data), "utf-8", "ignore", newline="")


def _separator(data: bytes, wanted: Collection[str]) -> str:
    """From 100 lines, starting at the header if one names a wanted column."""
    from clevercsv import Sniffer  # Slow to import, and only text files need it.

    # It takes no zero bytes, and its time grows with the square of a word's length.
    head = list(_lines_of(re.sub(rb'(?<=[^\s;|,"]{99})[^\s;|,"]+|\0', b"", data[:100_000])))
    named = (n for n, line in enumerate(head) if any(squeeze(name) in squeeze(line) for name in wanted))
    first = next(named, 0)
    dialect = Sniffer().sniff("".join(head[first : first + 100]), list("\t;|, "))
    return (dialect and dialect.delimiter) or ","


def _typed_separator(given: str) -> str:
    given = _SPOKEN_SEPARATORS.get(given, given)
    if len(given.encode()) != 1 or given in '"\r\n\0':
        raise InputError(f"--separator takes one character, or tab or space, not {shown(given)}.")
    return given


def _without_padding(data: bytes, separator: str) -> bytes:
    """Without the spaces that would be taken for fields, or would hide an opening quote."""
    if separator == " ":
        data = re.sub(rb'("[^"]*"[ \t]?)|(?<![^\s])[ \t]+', rb"\1", data)
        return data.replace(b" \r", b"\r").replace(b" \n", b"\n").rstrip(b" ")
    mark = separator.encode()
    return re.sub(re.escape(mark) + b' +"', mark + b'"', data) if b'"' in data and b' "' in data else data


def _read(title: str, data: bytes, separator: str, reading: Reading, wanted: Collection[str]) -> Source:
    reader = csv.reader(_lines_of(data), delimiter=separator)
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
    offset = len("".join(islice(_lines_of(data), line_ends[layout.start])).encode())
    body = pa.py_buffer(data)[offset:]
    layout = _fitted(title, layout, rows, width, data[offset : offset + 3], reading.no_header)
    quoted = b'"' in data
    fields = _split_fields(body, separator, width, quoted)
    if quoted and data.count(b'"', offset) % 2:
        _refuse_open_quote(title, fields, layout.start)
    return _to_source(title, layout, fields, separator)


def _fitted(
    title: str, layout: Layout, rows: list[list[str]], width: int, opening: bytes, no_header: bool
) -> Layout:
    """With one name for each of the data's fields. Names are never matched to fields by guesswork."""
    header = numbered_names(width) if no_header else layout.header
    if len(header) == width + 1 and header[0] == "#":  # numpy writes its header as a comment.
        header = header[1:]
    if len(header) == width - 1 and opening == b'"1"' and any(reach(row) == width for row in rows):
        header = ["", *header]  # R writes its row numbers in quotes, and no name over them.
    if reach(header) > width or any(len(row) == width and reach(row) > len(header) for row in rows):
        if len(header) == 1:
            raise InputError(
                f"The header of {title} has one name, but its rows have {width} fields. Check the header. "
                "For one column with decimal commas or spaces in it, give --separator ';'."
            )
        raise InputError(
            f"The header of {title} has {len(header)} names, but its rows have {width} fields. "
            "Give every field a name, or check --separator."
        )
    return Layout([*header, *[""] * width][:width], layout.start, layout.units)


class Fields(NamedTuple):
    columns: list[Text]
    """Of the rows that have the expected number of fields."""
    positions: Ints
    """Where those rows are, counted from the first below the header."""
    odd_rows: dict[int, str]
    """The text of the others, by position."""


def _split_fields(body: pa.Buffer, separator: str, width: int, quoted: bool) -> Fields:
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


def _refuse_open_quote(title: str, fields: Fields, start: int) -> None:
    """An unclosed quote makes one field of the rows after it."""
    spanning = [position for position, text in fields.odd_rows.items() if "\n" in text or "\r" in text]
    for column in fields.columns:
        spanning += fields.positions[column.matches(r"[\r\n]")][:1].tolist()
    if spanning:
        row = start + min(spanning) + 1
        raise InputError(f"Row {row} of {title} opens a quote that is never closed. Close or remove it.")


def _to_source(title: str, layout: Layout, fields: Fields, separator: str) -> Source:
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


def _has_remark(row: Row, named: int) -> bool:
    """Whether words such as "Provisional" follow the last number. A stray separator would move that."""
    last, *words = [cell.strip() for cell in row[named - 1 :]] or [""]
    remark = " ".join(words).strip()
    return (
        bool(re.match(r"\W*\d|-+$", last))
        and not re.search(r"\d", remark)
        and not is_missing(Text.of([remark]), ())[0]
    )


def _sort_out(title: str, layout: Layout, fields: Fields, separator: str) -> tuple[dict[int, Row], int]:
    """The odd rows that are data, cut or padded to fit, and how many are notes."""
    columns, width, named = fields.columns, len(fields.columns), reach(layout.header) or 1
    last = fields.positions[~blank_rows(columns[1:] or columns)].max(initial=0)
    # If the last named cell can be blank, one field too many may be a stray separator that moved the rest.
    ends_filled = not (blank_rows([columns[named - 1]]) & ~blank_rows(columns)).any()
    ends_in_numbers = 2 * columns[named - 1].matches(r"^\W*\d").sum() > len(columns[0])
    mended: dict[int, Row] = {}
    notes = 0
    for position, text in fields.odd_rows.items():
        row = next(csv.reader(io.StringIO(text, newline=""), delimiter=separator), [])
        if not filled(row):
            continue
        if ends_in_numbers and _has_remark(row, named):
            row = row[:named]
        following = int(np.searchsorted(fields.positions, position))
        above_header = following < len(columns[0]) and tidy(columns[0][following]) == layout.header[0]
        if reach(row) == named and (ends_filled or len(row) <= width) and not is_comment(row):
            mended[position] = [*row, *[""] * width][:width]
        elif (above_header and filled(row) == 1) or _is_aside(row, columns, at_end=position > last):
            notes += 1
        else:
            advice = f"Look for a missing or stray {shown(separator)}, or give" if width > 1 else "Give"
            raise InputError(
                f"Row {layout.start + position + 1} of {title} has {len(row)} fields, "
                f"and most rows have {width}. {advice} --separator."
            )
    return mended, notes
