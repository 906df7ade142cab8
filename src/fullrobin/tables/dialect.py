"""The encoding and the separator of a text file. Each is found by one library call."""

import codecs
import csv
import io
import math
import re
from collections.abc import Collection
from itertools import islice

from fullrobin.common.errors import InputError
from fullrobin.tables.layout import HEAD_ROWS
from fullrobin.tables.names import shown, squeeze

_ENCODINGS = ["utf_8", "utf_32", "utf_16", "cp1252"]
"""The first that fits is taken. A table has too few words to choose among more without garbling these."""
_SEPARATORS = "\t;|, "
"""In order of preference where several recur evenly, as a decimal comma does beside semicolons."""
_SPOKEN_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " "}


def as_utf8(title: str, data: bytes, given: str | None) -> bytes:
    encoding = given or _encoding(title, data)
    try:
        valid = data if encoding == "utf_8" and not given else data.decode(encoding).encode()
    except (LookupError, UnicodeError):
        raise InputError(f"{title} is not in the encoding {shown(encoding)}. Check --encoding.") from None
    return valid.removeprefix(codecs.BOM_UTF8)


def _encoding(title: str, data: bytes) -> str:
    head = data[:1000]
    if data.isascii() and 0 not in head:
        return "utf_8"
    import charset_normalizer  # Most tables are plain ASCII, and need not wait for it.

    matches = charset_normalizer.from_bytes(
        data,
        cp_isolation=_ENCODINGS,
        threshold=math.inf,
        preemptive_behaviour=False,
    )
    fitting = [name for match in matches for name in match.could_be_from_charset]
    encoding = min(fitting, key=_ENCODINGS.index, default=None)
    # Zero bytes are valid in the narrow encodings, but many of them mean that this is something else.
    if encoding is None or (encoding in ("utf_8", "cp1252") and head.count(0) > len(head) / 10):
        raise InputError(f"{title} is not text in a usual encoding. Save it as UTF-8, or give --encoding.")
    return encoding


def lines_of(data: bytes) -> io.TextIOWrapper:
    return io.TextIOWrapper(io.BytesIO(data), "utf-8", newline="")


def find_separator(data: bytes, given: str | None, wanted: Collection[str]) -> str:
    if given is not None:
        given = _SPOKEN_SEPARATORS.get(given, given)
        if len(given.encode()) != 1 or given in '"\r\n\0':
            raise InputError(f"--separator takes one character, or tab or space, not {shown(given)}.")
        return given
    head = "".join(islice(lines_of(data), HEAD_ROWS))
    marks = _marks_around(wanted, head) or _SEPARATORS
    sniffer = csv.Sniffer()
    sniffer.preferred = list(_SEPARATORS)
    try:
        return sniffer.sniff(_typical_lines(head), marks).delimiter
    except csv.Error:  # Nothing recurs evenly: there is a single column, or a row that is named later.
        return max(marks.strip(" ") or " ", key=lambda mark: (head.count(mark), mark == ","))


def _marks_around(wanted: Collection[str], head: str) -> str:
    """The separators that would make one of the `wanted` names a field of its own."""
    names = set(map(squeeze, wanted))
    lines = {line: squeeze(line) for line in head.replace('"', "").splitlines()}
    naming = [line for line in lines if any(name in lines[line] for name in names)]
    return "".join(
        mark for mark in _SEPARATORS if any(names & set(map(squeeze, line.split(mark))) for line in naming)
    )


def _typical_lines(head: str) -> str:
    """Some lines without the titles, footnotes, quoted text and alignment that would mislead a count."""
    head = re.sub(r'"[^"]*"', "x", head).replace("'", "")
    lines = [re.sub(" +", " ", line).strip(" ") for line in head.splitlines()]
    lines = [line for line in lines if line.strip() and not line.startswith("# ")]
    return "\n".join(lines[len(lines) // 2 : len(lines) - len(lines) // 5][:40])


def without_padding(data: bytes, separator: str) -> bytes:
    """Without the spaces that would be taken for fields, or would hide an opening quote."""
    if separator == " ":
        data = re.sub(rb'("[^"]*"[ \t]?)|(?<![^\s])[ \t]+', rb"\1", data)
        return data.replace(b" \r", b"\r").replace(b" \n", b"\n").rstrip(b" ")
    mark = separator.encode()
    return re.sub(re.escape(mark) + b' +"', mark + b'"', data) if b'"' in data and b' "' in data else data
