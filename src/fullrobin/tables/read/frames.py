"""Arrays and data frames, made into a Source so that from there on they are treated as a file is."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, replace
from numbers import Real
from typing import Any

import numpy as np

from fullrobin.common.errors import InputError
from fullrobin.common.given import is_sparse, is_tensor
from fullrobin.tables.cells import (
    LARGEST_EXACT,
    Cells,
    Source,
    cells_of,
    check_size,
    declared,
    numbered_names,
    spelled,
)
from fullrobin.tables.names import Names, shown, tidy
from fullrobin.tables.options import Reading, Roles

_COLUMNS = ("time", "series", "weights", "baseline")
"""Options that name a column, or are one."""
_READING = ("missing", "date_order", "date_format", "decimal")


@dataclass(frozen=True)
class _Frame:
    names: list[str]
    columns: list[Any]
    given: Any = None
    named: bool = False


def read_frame(X: Any, names: Sequence[str]) -> Source:
    """`names` are those of the training's X. Columns go by position unless both have names of their own."""
    frame = _frame(X)
    if names and not (frame.named and list(names) != numbered_names(len(names))):
        if len(frame.names) != len(names):
            raise InputError(
                f"X has {len(frame.names):,} columns, and the model was trained on {len(names):,}."
            )
        frame = replace(frame, names=list(names))
    return _source("X", frame, {})


def read_test_data(test_data: Any, X: Any, target: str) -> Source:
    extra = {} if isinstance(test_data[1], str) else {target: test_data[1]}
    return _source("test_data", _like(_frame(test_data[0]), _frame(X).names), extra)


def in_memory(X: Any) -> Any:
    """A lazy frame collected, and Arrow's tables and columns as pandas'. Anything else as it is."""
    if hasattr(X, "collect_schema") and hasattr(X, "collect"):
        return X.collect()
    return X.to_pandas() if type(X).__module__.startswith("pyarrow") and hasattr(X, "to_pandas") else X


def _frame(X: Any) -> _Frame:
    """pandas and polars are recognised by what they can do, so neither is imported."""
    X = in_memory(X)
    if X is None:
        return _Frame([], [])
    if isinstance(X, dict):
        return _Frame([tidy(str(name)) for name in X], list(X.values()), X, named=True)
    if hasattr(X, "columns"):
        columns = X.get_columns() if hasattr(X, "get_columns") else [column for _, column in X.items()]
        return _Frame([tidy(str(name)) for name in X.columns], columns, X, named=True)
    if is_sparse(X):
        raise InputError("X is a sparse matrix. Pass X.toarray().")
    array = X if isinstance(X, np.ndarray) else np.asarray(X, None if hasattr(X, "__array__") else object)
    if array.ndim == 1 and not any(isinstance(row, list | tuple | dict | np.ndarray) for row in array[:1]):
        array = array[:, None]
    if array.ndim != 2:
        raise InputError(f"X must be a table whose rows are equally long, and its shape is {array.shape}.")
    check_size("X", *array.shape)
    array = array.A if isinstance(array, np.matrix) else array
    if isinstance(X, list | tuple) and all(isinstance(cell, Real) for cell in array.flat):
        array = np.array(array.tolist())
    return _Frame(numbered_names(array.shape[1]), list(array.T), X if is_tensor(X) and X.ndim == 2 else array)


def _like(frame: _Frame, names: list[str]) -> _Frame:
    """Test columns that have no names take the training columns' own."""
    if frame.named:
        return frame
    if len(frame.names) != len(names):
        raise InputError(f"X has {len(names)} columns, but that of test_data has {len(frame.names)}.")
    return replace(frame, names=names)


def read_arguments(X: Any, y: Any, groups: Any, options: dict[str, Any]) -> tuple[Source, Reading, Roles]:
    allowed = {*_READING, *(field.name for field in fields(Roles))} - {"target", "group", "test_file"}
    if unknown := sorted(options.keys() - allowed):
        raise TypeError(f"Unexpected option {unknown[0]!r}.")
    if y is None:
        raise InputError("y is needed: the values to predict.")
    frame = _frame(X)
    options = {name: value for name, value in options.items() if value is not None}
    given = {"target": y, "group": groups} | {role: options.get(role) for role in _COLUMNS}
    check_indexes(X if isinstance(y, str) else y, weights=given["weights"], baseline=given["baseline"])
    extra: dict[str, Any] = {}
    if isinstance(known := options.get("known"), dict) or hasattr(known, "__array__"):
        ahead = _frame({name: known} if (name := getattr(known, "name", None)) else known)
        names = ahead.names if ahead.named else [f"known {name}" for name in ahead.names]
        extra, options["known"] = dict(zip(names, ahead.columns, strict=True)), names
        extra = {name: column for name, column in extra.items() if name not in frame.names}
    for level in getattr(getattr(frame.given, "index", None), "names", ()):  # As in pandas' groupby.
        asked = [
            name
            for role in given.values()
            for name in (role if isinstance(role, list | tuple) else [role])
            if isinstance(name, str)
        ]
        if level in asked and level not in frame.names:
            extra[level] = frame.given.index.get_level_values(level)
    for role, column in given.items():
        if column is None or _is_by_name(role, column, frame):
            options[role] = column
        else:  # A column that is passed by itself joins the table.
            options[role] = _unused_name(role, column, [*frame.names, *extra])
            extra[options[role]] = column
    for name in ("train", "test", "order", "features", "drop", "vouch", "event", "known", "missing", "real"):
        if name in options and not isinstance(options[name], str):
            options[name] = _labels(options[name])
        elif name in options and name in ("missing", "real"):
            options[name] = (options[name],)
    if frame.names and not frame.named:  # Whoever passes a bare array means every column of it.
        options.setdefault("features", frame.names)
    reading = {name: options.pop(name) for name in _READING if name in options}
    return _source("the data", frame, extra), Reading(**reading), Roles(**options)


def check_indexes(y: Any, **columns: Any) -> None:
    """Rows go by position. Whoever joined their folds' predictions by index would expect otherwise."""
    index: Any = getattr(y, "index", None)
    for role, given in columns.items() if hasattr(index, "is_unique") else ():
        for column in given.values() if isinstance(given, dict) else [given]:
            other: Any = getattr(column, "index", None)
            if hasattr(other, "is_unique") and not other.equals(index) and set(other) == set(index):
                raise InputError(
                    f"The index of {role} has y's labels in another order. To match the rows by label, add "
                    ".loc[y.index], or to match them by position, .to_numpy()."
                )


def read_predictions(data: Any, y: Any, predictions: Any) -> tuple[dict[str, Any], list[list[str]]]:
    """The columns of `data` with the predictions among them, and each model's names there."""
    frame = _frame(data)
    columns, models = dict(zip(frame.names, frame.columns, strict=True)), []
    if isinstance(predictions, str) or (data is not None and _is_by_name("group", predictions, frame)):
        return columns, [[predictions] if isinstance(predictions, str) else list(predictions)]
    if not isinstance(predictions, dict):
        name = "" if _has_names(predictions) else spelled(getattr(predictions, "name", None)) or "the model"
        predictions = {name: predictions}
    for model, values in predictions.items():
        name = tidy(str(model))
        if _has_names(values):
            given = _frame(values)
            parts = {
                f"{name}: {part}".removeprefix(": "): cells
                for part, cells in zip(given.names, given.columns, strict=True)
            }
        elif np.ndim(values) == 2 and np.shape(values)[1] > 1:
            parts = _by_class(name, np.asarray(values), _column(frame, y) if isinstance(y, str) else y)
        else:
            parts = {name: values}
        models.append([_unused(part, [*columns]) for part in parts])
        columns |= dict(zip(models[-1], parts.values(), strict=True))
    return columns, models


def _column(frame: _Frame, name: str) -> Any:
    if not (found := Names(frame.names).matching(name)):
        raise InputError(f"The data has no column {shown(name)}.")
    return frame.columns[found[0]]


def _has_names(frame: Any) -> bool:
    """pandas numbers the columns that were given none."""
    return hasattr(frame, "columns") and list(frame.columns) != list(range(len(frame.columns)))


def _by_class(name: str, probabilities: Any, y: Any) -> dict[str, Any]:
    import pandas

    try:
        classes = _labels(sorted(pandas.Series(np.ravel(np.asarray(y, object))).dropna().unique()))
    except TypeError as error:
        raise InputError(
            "y mixes text and numbers, so name each column of probabilities by its class."
        ) from error
    if probabilities.shape != (len(y), len(classes)):
        raise InputError(
            f"{name!r} has the shape {probabilities.shape}, but y has {len(y):,} rows and {len(classes):,} "
            "values. Probabilities need a column for each class, in sorted order, or a frame with the "
            "classes' names. Give several models as a dictionary."
        )
    return {f"{name}: p({label})": part for label, part in zip(classes, probabilities.T, strict=True)}


def _is_by_name(role: str, column: Any, frame: _Frame) -> bool:
    several = role in ("group", "time") and isinstance(column, list | tuple) and bool(frame.names)
    named = several and len(column) != len(frame.columns[0]) and all(isinstance(name, str) for name in column)
    return isinstance(column, str) or (named and any(map(Names(frame.names).matching, column)))


def _unused_name(role: str, column: Any, taken: list[str]) -> str:
    name = tidy(spelled(getattr(column, "name", None))) or {"target": "y", "group": "groups"}.get(role, role)
    return _unused(name, taken)


def _unused(name: str, taken: list[str]) -> str:
    while name in taken:
        name += "*"
    return name


def _labels(values: Any) -> tuple[str, ...]:
    """Labels as groups are named: 1990.0 as 1990, and a date without its midnight."""
    values = values if isinstance(values, Iterable) else [values]
    return tuple(re.sub(r"(?<=\d)[T ]00:00(:00(\.0+)?)?$", "", spelled(value)) for value in values)


def _source(title: str, frame: _Frame, extra: dict[str, Any]) -> Source:
    names = [*frame.names, *extra]
    originals = [*frame.columns, *extra.values()]
    columns = [_cells(name, column) for name, column in zip(names, originals, strict=True)]
    if not columns:
        raise InputError(f"{title} has no columns.")
    for name, column in zip(names, columns, strict=True):
        if len(column) != len(columns[0]):
            raise InputError(f"{names[0]!r} has {len(columns[0]):,} rows, but {name!r} has {len(column):,}.")
    return Source(
        title,
        names,
        columns,
        np.arange(len(columns[0])),
        given=frame.given,
        originals=originals,
        is_file=False,
    )


def _cells(name: str, column: Any) -> Cells:
    column = in_memory(column)
    if hasattr(column, "columns") and len(column.columns) == 1:
        column = _frame(column).columns[0]
    kind: Any = getattr(column, "dtype", None)
    if hasattr(getattr(kind, "pyarrow_dtype", None), "index_type"):  # A dictionary, which pandas only wraps.
        return _cells(name, column.array.__arrow_array__())
    if type(kind).__name__ not in ("CategoricalDtype", "Categorical", "Enum"):  # pandas', and polars' two.
        return _values(name, column)
    has_order = getattr(kind, "ordered", type(kind).__name__ == "Enum")
    return declared(_values(name, column), kind.categories if has_order else ())


def _values(name: str, column: Any) -> Cells:
    array = np.asarray(column, None if hasattr(column, "__array__") else object)
    if array.ndim == 2 and array.shape[1] == 1:
        column = array = array[:, 0]
    if array.ndim != 1:
        raise InputError(f"{name!r} must be one column, and its shape is {array.shape}.")
    if np.ma.isMaskedArray(column):
        return cells_of(column.tolist())
    if array.dtype.kind == "f" or (
        array.dtype.kind in "iu" and (np.abs(array.astype(np.float64)) <= LARGEST_EXACT).all()
    ):
        return array.astype(np.float64, copy=False)
    if array.dtype.kind == "m":
        return np.asarray(array / np.timedelta64(1, "h"))
    if hasattr(column, "to_list"):  # numpy would drop a time zone.
        return cells_of(column.to_list())
    return cells_of((array.astype(str) if array.dtype.kind == "M" else array).tolist())
