"""Parquet files, which Arrow parses. A column is unpacked only when it is asked for."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet

from fullrobin.common.errors import InputError
from fullrobin.tables.cells import Cells, Source, Text, cells_of, check_size, declared, numbers_of, text_of
from fullrobin.tables.names import tidy

_DAYS = ["SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT"]


def read_parquet(title: str, data: bytes) -> Source:
    try:
        columns = _Columns(title, data)
    except (pa.ArrowException, OSError) as error:
        raise _unreadable(title, error) from None
    # pandas stores an index that has no name under this one.
    header = ["" if name.startswith("__index_level_") else tidy(name) for name in columns.names]
    return Source(title, header, columns, np.arange(1, columns.file.metadata.num_rows + 1))


def _unreadable(title: str, error: Exception) -> InputError:
    return InputError(f"{title} cannot be read as Parquet. Arrow says: {tidy(str(error))[:200]!r}")


class _Columns(Sequence[Cells]):
    def __init__(self, title: str, data: bytes) -> None:
        metadata = pyarrow.parquet.read_metadata(pa.BufferReader(data))
        check_size(title, metadata.num_rows, metadata.num_columns)
        # As a dictionary, text that repeats can be measured before it is written out.
        texts = range(metadata.num_columns)
        self.file = pyarrow.parquet.ParquetFile(pa.BufferReader(data), read_dictionary=texts)
        self.title, self.names, self.size = title, self.file.schema_arrow.names, 0
        self.types = metadata.schema.to_arrow_schema().types
        self.unpacked: dict[int, Cells] = {}
        # Of an index that counts, pandas stores only the ends.
        for index in (self.file.schema_arrow.pandas_metadata or {}).get("index_columns", []):
            if isinstance(index, dict) and index.get("name") is not None and index["name"] not in self.names:
                counts = range(index["start"], index["stop"], index["step"])
                if len(counts) == metadata.num_rows:
                    self.unpacked[len(self.names)] = np.array(counts, np.float64)
                    self.names = [*self.names, str(index["name"])]

    def __len__(self) -> int:
        return len(self.names)

    def __getitem__(self, position: Any) -> Any:
        if position not in self.unpacked:
            try:
                self.unpacked[position] = self._unpack(position, self.names[position])
            except (pa.ArrowException, OSError) as error:
                raise _unreadable(self.title, error) from None
        return self.unpacked[position]

    def _unpack(self, position: int, name: str) -> Cells:
        metadata, schema = self.file.metadata, self.file.schema
        leaves = [leaf for leaf, path in enumerate(self.file.reader.column_paths) if path[0] == name]
        parts = [
            metadata.row_group(at).column(leaf) for at in range(metadata.num_row_groups) for leaf in leaves
        ]
        self.size += sum(max(part.total_uncompressed_size, 8 * part.num_values) for part in parts)
        check_size(self.title, size=self.size)
        column = self.file.read([name]).column(self.names[:position].count(name))
        if pa.types.is_dictionary(column.type) and schema.column(leaves[0]).physical_type == "BYTE_ARRAY":
            lengths = (pc.binary_length(chunk.dictionary).take(chunk.indices) for chunk in column.chunks)
            self.size += sum(pc.sum(length, min_count=0).as_py() for length in lengths)
            check_size(self.title, size=self.size)
        about = (self.file.schema_arrow.pandas_metadata or {}).get("columns", [])
        kind: dict[str, Any] = next((one for one in about if one.get("field_name") == name), {})
        stored = self.types[position]
        if pa.types.is_dictionary(stored) or kind.get("pandas_type") == "categorical":
            # Parquet keeps the order only of text.
            has_order = pa.types.is_dictionary(stored) and stored.ordered
            return declared(_cells(column), column.chunk(0).dictionary.to_pylist() if has_order else ())
        period = re.fullmatch(r"period\[\d*(\w+)-?(\w*)\]", str(kind.get("numpy_type")))
        return _cells(column) if period is None else _periods(column, period[1], period[2])


def _cells(column: pa.ChunkedArray) -> Cells:
    try:
        if pa.types.is_floating(column.type) or pa.types.is_integer(column.type):
            return numbers_of(column)
        if pa.types.is_duration(column.type):
            return np.asarray(column.to_numpy() / np.timedelta64(1, "h"))
        if not pa.types.is_decimal(column.type):
            return text_of(column)
    except pa.ArrowException:  # Lists, bytes, or whole numbers too long for a float.
        pass
    return cells_of(column.to_pylist())


def _periods(column: pa.ChunkedArray, unit: str, end: str) -> Cells:
    """pandas stores a period as a count from 1970."""
    counts = pc.fill_null(column.cast(pa.int64()), 0).to_numpy()
    if unit == "Q":
        names = np.array([f"{1970 + count // 4}Q{count % 4 + 1}" for count in counts.tolist()])
    else:
        counts = 7 * counts - 10 + _DAYS.index(end) if unit == "W" else counts
        counts = np.busday_offset(np.datetime64("1970-01-01"), counts) if unit == "B" else counts
        code = {"W": "D", "B": "D", "A": "Y", "min": "m", "T": "m", "H": "m", "h": "m", "S": "s"}.get(
            unit, unit
        )
        names = (counts * 60 if unit in "Hh" else counts).astype(f"datetime64[{code}]").astype(str)
    return Text.of(np.where(column.is_null().to_numpy(), "", names).tolist())
