"""CSV and its relatives. One library call each decodes the bytes, finds the separator and splits the fields."""

import codecs
import csv
import io
import re
from collections.abc import Collection
from itertools import islice
from statistics import mode

import charset_normalizer
import numpy as np
import pyarrow as pa
import pyarrow.csv

from fullrobin.common.errors import InputError
from fullrobin.tables.layout import (
    HEAD_ROWS,
    Layout,
    Row,
    filled,
    find_layout,
    is_comment,
    is_note,
    reach,
    trim,
)
from fullrobin.tables.names import shown
from fullrobin.tables.options import Reading
from fullrobin.tables.source import Cells, Source, check_size, numbered_names
from fullrobin.tables.text import Text

_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]
"""Guessing among more would garble these common ones: a table has too few words to go by."""
_SEPARATORS = "\t;|, "
"""In order of preference where several recur evenly, as a decimal comma does beside semicolons."""
_SPOKEN_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " "}


def read_delimited(title: str, data: bytes, reading: Reading, wanted: Collection[str]) -> Source:
    data = _as_utf8(title, data, reading.encoding)
    check_size(title, max(data.count(b"\n"), data.count(b"\r") if b"\r" in data else 0) - HEAD_ROWS, 0)
    separator = _separator(data, reading.separator)
    data = _without_padding(data, separator)
    try:
        return _read(title, data, separator, reading, wanted)
    except (csv.Error, pa.ArrowInvalid):
        raise InputError(
            f"{title} has a field too long to be data. Look for a quote that is never closed."
        ) from None


def _as_utf8(title: str, data: bytes, encoding: str | None) -> bytes:
    if encoding is None:
        match = charset_normalizer.from_bytes(
            data, cp_isolation=_ENCODINGS, threshold=10, preemptive_behaviour=False
        ).best()
        if match is None:
            raise InputError(
                f"{title} is not text in a usual encoding. Save it as CSV in UTF-8, or give --encoding."
            )
        encoding = match.encoding
        if encoding == "utf_8":
            return data.removeprefix(codecs.BOM_UTF8)
    try:
        return data.decode(encoding).encode().removeprefix(codecs.BOM_UTF8)
    except (LookupError, UnicodeError):
        raise InputError(
            f"{title} cannot be read in the encoding {shown(encoding)}. Check --encoding."
        ) from None


def _lines(data: bytes) -> io.TextIOWrapper:
    return io.TextIOWrapper(io.BytesIO(data), "utf-8", newline="")


def _separator(data: bytes, given: str | None) -> str:
    if given is not None:
        given = _SPOKEN_SEPARATORS.get(given, given)
        if len(given.encode()) != 1 or given in '"\r\n\0':
            raise InputError(f"--separator takes one character, or tab or space, not {shown(given)}.")
        return given
    # Titles, footnotes, quoted text and alignment would all mislead the count.
    head = re.sub(r'"[^"]*"', "x", "".join(islice(_lines(data), HEAD_ROWS)))
    lines = [
        re.sub(" +", " ", line).strip(" ") for line in head.splitlines() if line.strip() and line[0] != "#"
    ]
    sniffer = csv.Sniffer()
    sniffer.preferred = list(_SEPARATORS)
    try:
        return sniffer.sniff(
            "\n".join(lines[len(lines) // 2 : len(lines) - len(lines) // 5][:40]).replace("'", ""),
            _SEPARATORS,
        ).delimiter
    except csv.Error:  # Nothing recurs evenly, as in a single column.
        return ","


def _without_padding(data: bytes, separator: str) -> bytes:
    """Without the spaces that would be taken for fields, or would hide an opening quote."""
    if separator == " ":
        data = re.sub(rb'("[^"]*"[ \t]?)|(?<![^\s])[ \t]+', rb"\1", data)
        return data.replace(b" \r", b"\r").replace(b" \n", b"\n")
    mark = separator.encode()
    return re.sub(re.escape(mark) + b' +"', mark + b'"', data) if b'"' in data and b' "' in data else data


def _read(title: str, data: bytes, separator: str, reading: Reading, wanted: Collection[str]) -> Source:
    reader = csv.reader(_lines(data), delimiter=separator)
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
    offset = len("".join(islice(_lines(data), line_ends[layout.start])).encode())
    body = pa.py_buffer(data)[offset:]
    layout = _fitted(
        title, layout, rows, width, first_line=body[:3].to_pybytes(), no_header=reading.no_header
    )
    columns, odd_rows = _fields(body, separator, width)
    _check_quotes(title, data, columns, odd_rows, layout.start)
    return _assemble(title, layout, columns, odd_rows, separator)


def _fitted(
    title: str, layout: Layout, rows: list[list[str]], width: int, first_line: bytes, no_header: bool
) -> Layout:
    """With one name for each of the data's fields. Names are never matched to fields by guesswork."""
    header = numbered_names(width) if no_header else layout.header
    if len(header) == width - 1 and first_line == b'"1"' and any(reach(row) == width for row in rows):
        header = ["", *header]  # R writes its row numbers in quotes, and no name over them.
    if reach(header) > width or any(len(row) == width and reach(row) > len(header) for row in rows):
        advice = "Give every field a name" if len(header) > 1 else "Check the header, or give --separator"
        raise InputError(
            f"The header of {title} has {len(header)} names, but its rows have {width} fields. {advice}."
        )
    return Layout([*header, *[""] * width][:width], layout.start, layout.unit_rows)


def _fields(body: pa.Buffer, separator: str, width: int) -> tuple[list[Text], dict[int, str]]:
    """The columns of the rows that have `width` fields, and the text of the others by position."""
    odd_rows: dict[int, str] = {}

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        odd_rows[row.number - 1] = row.text
        return "skip"

    names = numbered_names(width)
    table = pyarrow.csv.read_csv(
        pa.BufferReader(body),
        # Only one thread knows the numbers of the rows.
        pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=1 << 22),
        pyarrow.csv.ParseOptions(
            delimiter=separator, newlines_in_values=True, ignore_empty_lines=False, invalid_row_handler=set_aside
        ),
        pyarrow.csv.ConvertOptions(check_utf8=False, column_types=dict.fromkeys(names, pa.string())),
    )
    return [Text(column) for column in table.columns], odd_rows


def _check_quotes(title: str, data: bytes, columns: list[Text], odd_rows: dict[int, str], start: int) -> None:
    """An unclosed quote makes one field of all the rows after it."""
    last = len(columns[0]) + len(odd_rows) - 1
    ending = odd_rows[last] if last in odd_rows else columns[-1][-1]
    if re.search(r"[\r\n]\S", ending) and data.count(b'"') % 2:
        raise InputError(
            f"Row {start + last + 1} of {title} opens a quote that is never closed. Close or remove it."
        )


def _assemble(
    title: str, layout: Layout, columns: list[Text], odd_rows: dict[int, str], separator: str
) -> Source:
    """Puts back the odd rows that differ only by blank fields at the end. The rest must be notes."""
    count = len(columns[0]) + len(odd_rows)
    positions = np.delete(np.arange(count), list(odd_rows))
    last = positions.max(initial=0)
    mended: dict[int, Row] = {}
    notes = 0
    for position, text in odd_rows.items():
        row = next(csv.reader(io.StringIO(text, newline=""), delimiter=separator), [])
        if reach(row) <= len(columns) and len(row) >= reach(layout.header):
            mended[position] = [*row, *[""] * len(columns)][: len(columns)]
        elif is_comment(row) or is_note(row) or (position > last and _is_footnote(row)):
            notes += bool(filled(row))
        else:
            raise InputError(
                f"Row {layout.start + position + 1} of {title} has {len(row)} fields where {len(columns)} are expected. "
                f"Look there for a missing or stray {shown(separator)}."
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


def _is_footnote(row: Row) -> bool:
    """Whether a last row starts as a sentence does, so that its separators are punctuation."""
    return (
        re.match(r"\W*[^\W\d]+(:| +\S+ +\S)", " ".join(row) if " " in row[0] or ":" in row[0] else "")
        is not None
    )
