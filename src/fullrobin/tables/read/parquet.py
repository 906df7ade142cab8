"""Parquet files, which Arrow parses."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet

from fullrobin.common.errors import InputError
from fullrobin.tables.cells import Cells, Source, Text, cells_of, check_size
from fullrobin.tables.names import tidy


def read_parquet(title: str, data: bytes) -> Source:
    try:
        file = pyarrow.parquet.ParquetFile(pa.BufferReader(data))
        check_size(title, file.metadata.num_rows, file.metadata.num_columns)
        table = file.read()
    except (pa.ArrowException, OSError):
        raise InputError(f"{title} is a damaged Parquet file. Write it again.") from None
    # pandas stores an index that has no name under this one.
    header = ["" if name.startswith("__index_level_") else tidy(name) for name in table.column_names]
    return Source(title, header, [_cells(column) for column in table.columns], np.arange(1, len(table) + 1))


def _cells(column: pa.ChunkedArray) -> Cells:
    try:
        if pa.types.is_floating(column.type) or pa.types.is_integer(column.type):
            return np.asarray(column.cast(pa.float64()).to_numpy(), np.float64)
        return Text(pc.fill_null(column.cast(pa.string()), ""))
    except pa.ArrowException:  # Lists, durations, bytes, or whole numbers too long for a float.
        return cells_of(column.to_pylist())
