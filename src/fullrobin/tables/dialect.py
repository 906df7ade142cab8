"""The encoding and the separator of a text file. Each is found by one library call."""

import codecs
import csv
import io
import math
import re
from itertools import islice

import charset_normalizer

from fullrobin.common.errors import InputError
from fullrobin.tables.layout import (
    HEAD_ROWS,
)
from fullrobin.tables.names import shown

_ENCODINGS = ["utf_8", "utf_32", "utf_16", "cp1252"]
"""The first that fits is taken. A table has too few words to choose among more without garbling these."""
_SEPARATORS = "\t;|, "
"""In order of preference where several recur evenly, as a decimal comma does beside semicolons."""
_SPOKEN_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " "}


def as_utf8(title: str, data: bytes, encoding: str | None) -> bytes:
    if encoding is None:
        matches = charset_normalizer.from_bytes(
            data, cp_isolation=_ENCODINGS, threshold=math.inf, preemptive_behaviour=False
        )
        fitting = [name for match in matches for name in match.could_be_from_charset]
        encoding = min(fitting, key=_ENCODINGS.index, default="")
        # Zero bytes are valid in UTF-8, but many of them mean that this is something else.
        if not encoding or (encoding in ("utf_8", "cp1252") and data[:1000].count(0) > len(data[:1000]) / 10):
            raise InputError(
                f"{title} is not text in a usual encoding. Save it as CSV in UTF-8, or give --encoding."
            )
        if encoding == "utf_8":
            return data.removeprefix(codecs.BOM_UTF8)
    try:
        return data.decode(encoding).encode().removeprefix(codecs.BOM_UTF8)
    except (LookupError, UnicodeError):
        raise InputError(
            f"{title} cannot be read in the encoding {shown(encoding)}. Check --encoding."
        ) from None


def lines_of(data: bytes) -> io.TextIOWrapper:
    return io.TextIOWrapper(io.BytesIO(data), "utf-8", newline="")


def find_separator(data: bytes, given: str | None) -> str:
    if given is not None:
        given = _SPOKEN_SEPARATORS.get(given, given)
        if len(given.encode()) != 1 or given in '"\r\n\0':
            raise InputError(f"--separator takes one character, or tab or space, not {shown(given)}.")
        return given
    # Titles, footnotes, quoted text and alignment would all mislead the count.
    head = re.sub(r'"[^"]*"', "x", "".join(islice(lines_of(data), HEAD_ROWS)))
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


def without_padding(data: bytes, separator: str) -> bytes:
    """Without the spaces that would be taken for fields, or would hide an opening quote."""
    if separator == " ":
        data = re.sub(rb'("[^"]*"[ \t]?)|(?<![^\s])[ \t]+', rb"\1", data)
        return data.replace(b" \r", b"\r").replace(b" \n", b"\n")
    mark = separator.encode()
    return re.sub(re.escape(mark) + b' +"', mark + b'"', data) if b'"' in data and b' "' in data else data
