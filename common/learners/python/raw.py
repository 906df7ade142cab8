"""Raw inputs as a user's learner gets them: the data set's own, and new rows in the same form."""

import textwrap
from dataclasses import dataclass
from typing import Any

import numpy as np

from fullrobin.common.dataset import Dataset
from fullrobin.common.errors import InputError
from fullrobin.common.frame import Frame
from fullrobin.common.given import Given, count_rows


@dataclass(frozen=True, eq=False)
class RawRows:
    """It holds none of the rows, so a fitted model can keep it."""

    types: Any = None
    """Of a table: a pandas frame with its columns. None for inputs that are no table."""
    form: str | None = None
    """"bare", or the library of the user's own frame."""

    @staticmethod
    def of(data: Dataset) -> tuple["RawRows | None", Any]:
        """And the inputs of all its rows. Both are None if the learner takes prepared ones."""
        if data.given and data.given.items:
            raw, inputs = (
                RawRows(form="bare" if data.given.items.kind == "array" else None),
                data.given.items.to_python(),
            )
        elif data.frame:
            columns = data.frame.to_pandas()
            form = "bare" if data.frame.bare else (data.given or Given()).library
            raw = RawRows(columns.iloc[:0].reset_index(drop=True).copy(), form)
            inputs = raw._as_given(columns)
        else:
            return None, None
        if count_rows(inputs) != len(data.y):
            raise InputError("The data set is malformed: its columns differ in length.")
        return raw, inputs

    @property
    def reminder(self) -> str:
        if self.types is None:
            return " (It was given the raw array: see --inputs.)" if self.form else ""
        names = textwrap.shorten(", ".join(map(repr, self.types.columns)), 100, placeholder=" ...")
        what = "the raw array" if self.form == "bare" else f"the raw columns {names}"
        return f" (It was given {what}: see --inputs and --features.)"

    def of_new_items(self, X: Any) -> Any:
        if isinstance(X, str | bytes):
            raise InputError("X must have an item for each row. For one row, give a list of one.")
        return np.asarray(X) if self.form else X

    def of_new_rows(self, frame: Frame) -> Any:
        """With the training's names, and its types where they lose nothing. Categories keep their codes."""
        import pandas as pd

        columns = []
        for (_, old), (_, new) in zip(self.types.items(), frame.to_pandas().items(), strict=True):
            if isinstance(old.dtype, pd.CategoricalDtype):
                seen, values = old.cat.categories, new.astype(object)
                unseen = pd.Index(values[~values.isin(seen)].dropna().unique().tolist())
                categories = seen.append(unseen) if len(unseen) else seen
                new = values.astype(pd.CategoricalDtype(categories, old.cat.ordered))
            elif old.dtype.kind == "f" and new.dtype.kind in "iuf":
                new = new.astype(old.dtype)
            elif new.isna().all() and old.dtype.kind in "fOM":
                new = pd.Series(np.nan, new.index).astype(old.dtype)
            columns.append(new)
        return self._as_given(pd.concat(columns, axis=1).set_axis(self.types.columns, axis=1))

    def _as_given(self, columns: Any) -> Any:
        if self.form == "polars":
            import polars

            return polars.from_pandas(columns)
        if self.form == "bare":
            return np.ascontiguousarray(columns.to_numpy())
        return columns if self.form else _Renumbered(columns)


class _Renumbered:
    """A file's columns. They have no index, so whichever rows are taken are numbered from 0."""

    def __init__(self, columns: Any) -> None:
        self._columns, self.shape = columns, columns.shape

    def __getitem__(self, rows: Any) -> Any:
        return self._columns.take(rows).reset_index(drop=True)
