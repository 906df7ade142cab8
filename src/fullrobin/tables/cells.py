"""A table as it was read: named columns whose cells have not been given a meaning yet.

Arrow holds the text. Its own conversions from Python and to numpy import pandas wherever it is installed,
which takes longer than reading most tables. So values cross that border here, as buffers.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import timedelta
from decimal import Decimal
from functools import cached_property, lru_cache
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from fullrobin.common.arrays import Bools, Floats, Ints
from fullrobin.common.errors import InputError, did_you_mean
from fullrobin.common.limits import MAX_COLUMNS, MAX_FILE_BYTES, MAX_ROWS
from fullrobin.tables.names import Names, listing, shown, tidy


class Text:
    """Strings without nulls. Patterns are regular expressions in the syntax of RE2."""

    def __init__(self, strings: pa.ChunkedArray) -> None:
        self._strings = strings

    @classmethod
    def of(cls, strings: Iterable[str]) -> "Text":
        encoded = [string.encode(errors="replace") for string in strings]
        ends = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
        array = pa.StringArray.from_buffers(len(encoded), pa.py_buffer(ends), pa.py_buffer(b"".join(encoded)))
        return cls(pa.chunked_array([array]))

    @classmethod
    def joined(cls, parts: Sequence["Text"]) -> "Text":
        return cls(pa.chunked_array([pa.concat_arrays([c for part in parts for c in part._strings.chunks])]))

    def __len__(self) -> int:
        return len(self._strings)

    def __getitem__(self, row: int) -> str:
        return str(self._strings[int(row)].as_py())

    def __add__(self, other: "Text") -> "Text":
        return Text(pa.chunked_array(self._strings.chunks + other._strings.chunks, pa.string()))

    def tolist(self) -> list[str]:
        return list(self._strings.to_pylist())

    def head(self, rows: int) -> "Text":
        return Text(self._strings.slice(0, rows))

    def take(self, rows: Ints) -> "Text":
        buffer = pa.py_buffer(np.ascontiguousarray(rows, np.int64))
        return Text(self._strings.take(pa.Array.from_buffers(pa.int64(), len(rows), [None, buffer])))

    def where(self, keep: Bools) -> "Text":
        if keep.all():
            return self
        bits = pa.py_buffer(np.packbits(keep, bitorder="little"))
        return Text(self._strings.filter(pa.Array.from_buffers(pa.bool_(), len(keep), [None, bits])))

    def trimmed(self) -> "Text":
        # As signed bytes, spaces and all that is not ASCII lie below "!".
        if all(np.frombuffer(store, np.int8).min(initial=127) >= ord("!") for store in self._stores()):
            return self
        return Text(pc.utf8_trim_whitespace(self._strings))

    def normalised(self) -> "Text":
        """With full-width digits, no-break spaces and the like as their plain forms."""
        return Text(pc.utf8_normalize(self._strings, "NFKC"))

    def swap(self, old: bytes, new: bytes) -> "Text":
        """With one ASCII character for another."""
        chunks = []
        for chunk in self._strings.chunks:
            _, ends, store = chunk.buffers()
            swapped = pa.py_buffer(store.to_pybytes().translate(bytes.maketrans(old, new)))
            chunks.append(pa.StringArray.from_buffers(len(chunk), ends, swapped, offset=chunk.offset))
        return Text(pa.chunked_array(chunks, pa.string()))

    def substitute(self, pattern: str, new: str) -> "Text":
        return Text(pc.replace_substring_regex(self._strings, pattern, new))

    def may_hold(self, characters: str) -> bool:
        """A quick test that lets slow ones be skipped: False only if no cell has any of these."""
        contents = (store.to_pybytes() for store in self._stores())
        return any(character.encode() in content for content in contents for character in characters)

    def _stores(self) -> list[pa.Buffer]:
        """The bytes of the cells, and perhaps of their neighbours."""
        return [store for chunk in self._strings.chunks if (store := chunk.buffers()[2]) is not None]

    def matches(self, pattern: str) -> Bools:
        return _flags(pc.match_substring_regex(self._strings, pattern))

    def among(self, strings: Sequence[str]) -> Bools:
        return _flags(pc.is_in(self._strings, value_set=_value_set(tuple(strings))))

    def distinct(self) -> tuple[list[str], Ints]:
        """The different strings in order of appearance, and which of them each cell is."""
        encoded = self._strings.combine_chunks().dictionary_encode()
        return encoded.dictionary.to_pylist(), np.from_dlpack(encoded.indices).astype(np.int64)

    def count_distinct(self) -> int:
        return int(pc.count_distinct(self._strings).as_py())

    def as_floats(self) -> Floats | None:
        """The nearest float to every cell, if all are written as programs write numbers."""
        try:
            return _values(self._strings.cast(pa.float64()), np.float64)
        except pa.ArrowInvalid:
            return None

    def as_days(self) -> Floats | None:
        """Days since 1970, if every cell is a date such as 2024-01-31."""
        try:
            return _values(self._strings.cast(pa.date32()).cast(pa.int32()), np.float64)
        except pa.ArrowInvalid:
            return None


class Declared(Text):
    """A column that its source declares to be categories, whatever its labels look like."""

    order: tuple[str, ...] = ()
    """Its labels, if the source gives them an order."""
    codes: Floats | None = None
    """The numbers behind a statistics file's value labels."""
    is_scale: bool = False
    """Whether only some of those have labels, so that it holds numbers after all."""


def declared(cells: "Cells", order: Iterable[object] = ()) -> Declared:
    column = Declared(as_text(cells)._strings)
    column.order = tuple(tidy(spelled(label)) for label in order)
    return column


@lru_cache(maxsize=16)
def _value_set(strings: tuple[str, ...]) -> pa.ChunkedArray:
    return Text.of(strings)._strings


def _values(array: pa.ChunkedArray, dtype: type[np.generic]) -> NDArray[Any]:
    chunks = [np.from_dlpack(chunk) for chunk in array.chunks if len(chunk)]
    return np.concatenate(chunks, dtype=dtype) if chunks else np.empty(0, dtype)


def numbers_of(column: pa.ChunkedArray) -> Floats:
    """With NaN for a null."""
    nan = pa.Array.from_buffers(pa.float64(), 1, [None, pa.py_buffer(np.array([np.nan]))])[0]
    return _values(pc.fill_null(column.cast(pa.float64()), nan), np.float64)


def text_of(column: pa.ChunkedArray) -> Text:
    """With a blank for a null."""
    return Text(pc.fill_null(column.cast(pa.string()), _value_set(("",))[0]))


def _flags(array: pa.ChunkedArray) -> Bools:
    return _values(array.cast(pa.uint8()), np.uint8).view(np.bool_)


Cells: TypeAlias = Floats | Text
"""Numbers, with NaN for a blank, where the source stores numbers. Otherwise text."""

LARGEST_EXACT = 2**53 - 1
"""Longer whole numbers are kept as text: they are identifiers, and would merge if they were rounded."""


class BadCell(Exception):
    """A cell that cannot be read. Whoever catches this knows the column and the row as the user sees them."""

    def __init__(self, row: int, complaint: str) -> None:
        self.row = int(row)
        self.complaint = complaint


def refuse(bad: Bools, complaint: str) -> None:
    if bad.any():
        raise BadCell(int(bad.argmax()), complaint)


@contextmanager
def only_rows(keep: Bools) -> Iterator[None]:
    """For work on a part of a column: a BadCell raised meanwhile gets its place in the whole."""
    try:
        yield
    except BadCell as bad:
        raise BadCell(np.flatnonzero(keep)[bad.row], bad.complaint) from None


@dataclass(eq=False)
class Source:
    title: str
    """What messages call it: the file's name."""
    header: list[str]
    """As written, so possibly blank or repeated."""
    columns: Sequence[Cells]
    row_numbers: Ints
    """Each row's number as a spreadsheet would show it."""
    separator: str | None = None
    skipped_rows: int = 0
    """Rows of units, notes or totals that lay among the data."""
    given: Any = field(default=None, kw_only=True)
    """The user's own frame or array, whose columns are the first of these."""
    originals: Sequence[Any] = field(default=(), kw_only=True)
    """Each column as it was passed."""
    items: Any = field(default=None, kw_only=True)
    """Inputs that are no table. The first column then stands in for them."""
    is_file: bool = field(default=True, kw_only=True)
    is_sheet: bool = False
    """Whether it was laid out for people to read, and so may have subtotals."""
    names: list[str] = field(init=False)
    """One for each column, all different. A blank or repeated name gets its position."""

    def __post_init__(self) -> None:
        check_size(self.title, len(self.row_numbers), len(self.header))
        if not len(self.row_numbers):
            raise InputError(f"{self.title} has no rows of data.")
        uses = Counter(self.header)
        self.names = [
            name if name and uses[name] == 1 else _with_position(name, position, uses)
            for position, name in enumerate(self.header, 1)
        ]
        self._positions = {name: position for position, name in enumerate(self.names)}
        self._header = Names(self.header)

    @cached_property
    def every_row(self) -> Ints:
        return np.arange(len(self.row_numbers))

    def has(self, wanted: str) -> bool:
        return wanted in self._positions or bool(self._header.matching(wanted))

    def position(self, wanted: str) -> int:
        """Where the column is that the user means by this name."""
        found = [self._positions[wanted]] if wanted in self._positions else self._header.matching(wanted)
        if not found:
            raise InputError(f"{self.title} has no column {shown(wanted)}.{self._advice(wanted)}")
        if len(found) > 1:
            twins = listing(self.names[position] for position in found)
            raise InputError(
                f"{self.title} has several columns called {shown(wanted)}. Choose among {twins}."
            )
        return found[0]

    def _advice(self, wanted: str) -> str:
        if len(self.names) == 1 and wanted.casefold() in self.names[0].casefold():
            return (
                f" It was read as one column, {shown(self.names[0])}: say what divides it with --separator."
            )
        if 2 * sum(name.lstrip("+-.")[:1].isdigit() for name in self.names) > len(self.names):
            other = " If it is wrongly divided, give --separator." if self.separator else ""
            return f" Its first row is {listing(self.header, 5)}: if that is data, add --no-header.{other}"
        if not wanted.isascii() and self.separator and not "".join(self.names).isascii():
            return f" Its columns are {listing(self.names)}: if those are garbled, give --encoding."
        if self.separator and any(mark in name for name in self.names for mark in ",;|"):
            return f" Its columns are {listing(self.names)}: if those are wrongly divided, give --separator."
        return did_you_mean(wanted, self.names) or f" Its columns are {listing(self.names)}."


def _with_position(name: str, position: int, taken: Counter[str]) -> str:
    return f"{name} (c{position})".strip() if name or taken[f"c{position}"] else f"c{position}"


def numbered_names(count: int) -> list[str]:
    return [f"c{position}" for position in range(1, count + 1)]


def check_size(title: str, rows: int = 0, columns: int = 0, size: int = 0) -> None:
    if size > MAX_FILE_BYTES:
        limit = f"{MAX_FILE_BYTES / 1e9:g} GB"
        raise InputError(f"Unpacked, {title} holds more than {limit}, which is the limit. Use a part of it.")
    if rows > MAX_ROWS:
        raise InputError(f"{title} has more than {MAX_ROWS:,} rows, which is the limit. Use a part of it.")
    if columns > MAX_COLUMNS:
        raise InputError(f"{title} has {columns:,} columns, and the limit is {MAX_COLUMNS:,}. Remove some.")


def cells_of(values: Sequence[object]) -> Cells:
    """A column from Python values, as a spreadsheet or a data frame holds them. Durations count in hours."""
    if any(issubclass(kind, Decimal | timedelta) for kind in set(map(type, values))):
        values = list(map(_as_number, values))
    if all(_is_number(value) or value is None or (isinstance(value, str) and not value) for value in values):
        return np.array([value if _is_number(value) else np.nan for value in values], np.float64)
    return Text.of(map(_unmistakable, values))


def _as_number(value: object) -> object:
    if isinstance(value, Decimal):
        return int(value) if value.is_finite() and value.as_tuple().exponent == 0 else float(value)
    return value / timedelta(hours=1) if isinstance(value, timedelta) else value


def _unmistakable(value: object) -> str:
    """A stored 15.125 gets a fourth decimal, or among text it could be taken for thousands."""
    text = spelled(value)
    return f"{text}0" if text[-4:-3] == "." and text[-3:].isdigit() and _is_number(value) else text


def _is_number(value: object) -> bool:
    if isinstance(value, int | np.integer):
        return not isinstance(value, bool) and abs(int(value)) <= LARGEST_EXACT
    return isinstance(value, float | np.floating)


def spelled(value: object) -> str:
    """A value as text that reads back as the same value."""
    if isinstance(value, float | np.floating):
        digits = repr(float(value) + 0.0).removesuffix(".0")
        return "" if digits == "nan" else digits
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return "" if value is None else str(value)


def as_text(cells: Cells) -> Text:
    if isinstance(cells, Text):
        return cells
    values, codes = np.unique(cells, return_inverse=True)
    return Text.of(map(spelled, values.tolist())).take(codes)
