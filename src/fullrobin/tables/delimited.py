"""CSV and its relatives: from bytes to a header, and the fields that belong under it."""

import csv
from collections.abc import Collection
from itertools import islice
from statistics import mode

import pyarrow as pa

from fullrobin.common.errors import InputError
from fullrobin.tables.dialect import as_utf8, find_separator, lines_of, without_padding
from fullrobin.tables.fields import refuse_open_quote, split_fields, to_source
from fullrobin.tables.layout import HEAD_ROWS, Layout, filled, find_layout, is_comment, reach
from fullrobin.tables.options import Reading
from fullrobin.tables.source import Source, check_size, numbered_names


def read_delimited(title: str, data: bytes, reading: Reading, wanted: Collection[str]) -> Source:
    data = as_utf8(title, data, reading.encoding)
    check_size(title, data.count(b"\n" if b"\n" in data else b"\r") - HEAD_ROWS, 0)
    separator = find_separator(data, reading.separator, wanted)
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
    layout = _fitted(title, layout, rows, width, data[offset : offset + 3], reading.no_header)
    quoted = b'"' in data
    fields = split_fields(body, separator, width, quoted)
    if quoted and data.count(b'"', offset) % 2:
        refuse_open_quote(title, fields, layout.start)
    return to_source(title, layout, fields, separator)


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
            "Give every field a name."
        )
    return Layout([*header, *[""] * width][:width], layout.start, layout.unit_rows)
