"""A table's columns as they are, for a learner that prepares its own inputs.

They are stored and sent in Arrow's stream format, which keeps pandas' types and runs no code when it is read.
pandas is slow to import, so only the methods do that.
"""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fullrobin.common.errors import InputError


@dataclass(frozen=True, eq=False)
class Frame:
    names: tuple[str | int, ...]
    stream: NDArray[np.uint8]
    bare: bool = False
    """The user gave a plain array, so the learner gets one."""
    classes: tuple[str, ...] = ()
    """In a committee whose members know classes by number: the names by which their class weights may go."""

    @staticmethod
    def of(columns: Any, bare: bool = False) -> "Frame":
        """From a pandas frame. Its index is kept, if Arrow can hold it."""
        import pandas as pd
        import pyarrow as pa

        # Arrow takes no repeated names, no column of several types, and no categories that are intervals.
        plain = columns.set_axis([str(position) for position in range(columns.shape[1])], axis=1)
        for name, column in plain.select_dtypes(exclude="number").items():
            try:
                kind = pa.array(column, from_pandas=True).type
                fits = not isinstance(getattr(kind, "value_type", None), pa.BaseExtensionType)
            except (pa.ArrowException, OverflowError):
                fits = False
            if not fits:
                plain[name] = column.map(str, na_action="ignore")
        table, sink = pa.Table.from_pandas(plain, preserve_index=False), pa.BufferOutputStream()
        if not plain.index.identical(pd.RangeIndex(len(plain))):
            with suppress(pa.ArrowException, OverflowError):
                table = pa.Table.from_pandas(plain, preserve_index=True)
        with pa.ipc.new_stream(sink, table.schema) as writer:
            writer.write_table(table)
        names = tuple(name if type(name) is int else str(name) for name in columns.columns.tolist())
        return Frame(names, np.frombuffer(sink.getvalue(), np.uint8), bare)

    def to_pandas(self) -> Any:
        import pyarrow as pa

        try:
            table = pa.ipc.open_stream(self.stream.tobytes()).read_all()
            table.validate(full=True)  # It may have come off the wire.
            columns = table.to_pandas()
            # Arrow gives None for a gap among objects, and scikit-learn's imputers look for NaN.
            for described in table.schema.pandas_metadata["columns"][: len(self.names)]:
                if described["numpy_type"] == "object":
                    column = columns[described["name"]].astype(object)
                    columns[described["name"]] = column.where(column.notna(), np.nan)
            return columns.set_axis(list(self.names), axis=1)
        except (pa.ArrowException, OSError, ValueError, TypeError, LookupError) as error:
            raise InputError(
                f"The data set is malformed: its raw columns cannot be read: {error}."
            ) from error
