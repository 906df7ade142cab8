"""A column of text and the whole-column operations on it. Arrow does the work.

Arrow's own conversions from Python and to numpy import pandas wherever it is installed, which takes longer
than reading most tables. So values cross that border here, as buffers.
"""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from fullrobin.common.arrays import Bools, Floats, Ints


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


@lru_cache(maxsize=16)
def _value_set(strings: tuple[str, ...]) -> pa.ChunkedArray:
    return Text.of(strings)._strings


def _values(array: pa.ChunkedArray, dtype: type[np.generic]) -> NDArray[Any]:
    chunks = [np.from_dlpack(chunk) for chunk in array.chunks if len(chunk)]
    return np.concatenate(chunks, dtype=dtype) if chunks else np.empty(0, dtype)


def _flags(array: pa.ChunkedArray) -> Bools:
    return _values(array.cast(pa.uint8()), np.uint8).view(np.bool_)
