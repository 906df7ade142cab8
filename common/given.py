"""The user's data as they gave it, for a learner of their own.

Arrays, sparse matrices and text are stored and sent in forms that run no code when they are read. Anything
else stays a Python object, which only a pickle can carry.
"""

import importlib
import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePath
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fullrobin.common.arrays import Ints
from fullrobin.common.errors import InputError
from fullrobin.common.frame import Frame

Label: TypeAlias = str | bool | int | float
NUMERIC = "biufc"
"""numpy's kinds."""


@dataclass(frozen=True, eq=False)
class Array:
    """Numbers of any type and shape."""

    dtype: str
    shape: tuple[int, ...]
    data: NDArray[np.uint8]

    @staticmethod
    def of(array: NDArray[Any]) -> "Array":
        return Array(array.dtype.str, array.shape, np.ascontiguousarray(array).reshape(-1).view(np.uint8))

    def to_numpy(self) -> NDArray[Any]:
        if np.dtype(self.dtype).kind not in NUMERIC:
            raise ValueError("an array holds no numbers")
        return self.data.view(self.dtype).reshape(self.shape)


@dataclass(frozen=True, eq=False)
class Items:
    """Inputs with no columns to name: a thing for each row, such as a trial, a document or a file's name."""

    kind: Literal[
        "array",
        "arrays",
        "tensor",
        "csr_matrix",
        "csr_array",
        "series",
        "texts",
        "text array",
        "paths",
        "objects",
    ]
    arrays: tuple[Array, ...] = ()
    texts: tuple[str, ...] = ()
    column: Frame | None = None
    objects: Any = None

    @staticmethod
    def of(X: Any) -> "Items":
        """From what `take` gives."""
        if is_sparse(X):
            parts = X.data, X.indices, X.indptr, np.array(X.shape)
            is_array = type(X).__name__.endswith("array")
            return Items("csr_array" if is_array else "csr_matrix", tuple(map(Array.of, parts)))
        if _is_numeric(X):
            return Items("array", (Array.of(X),))
        if is_tensor(X) and X.device.type == "cpu" and not X.requires_grad:
            return Items("tensor", (Array.of(X.numpy()),))
        if hasattr(X, "iloc") and all(isinstance(each, str) for each in X.dropna()):
            return Items("series", column=Frame.of(X.to_frame()))
        if isinstance(X, list) and all(map(_is_numeric, X)):
            return Items("arrays", tuple(map(Array.of, X)))
        if isinstance(X, list) and all(isinstance(each, PurePath) and _is_text(str(each)) for each in X):
            return Items("paths", texts=tuple(each.as_posix() for each in X))
        if isinstance(X, list | np.ndarray) and all(map(_is_text, X)):
            return Items("texts" if isinstance(X, list) else "text array", texts=tuple(map(str, X)))
        return Items("objects", objects=X)

    def to_python(self) -> Any:
        try:
            return self._to_python()
        except (ValueError, TypeError, IndexError) as error:  # They may have come off the wire.
            raise InputError(f"The data set is malformed: its inputs cannot be read: {error}.") from error

    def _to_python(self) -> Any:
        arrays = [each.to_numpy() for each in self.arrays]
        match self.kind:
            case "array":
                return arrays[0]
            case "tensor":
                return as_tensor(arrays[0])
            case "arrays":
                return arrays
            case "csr_matrix" | "csr_array":
                import scipy.sparse

                matrix = getattr(scipy.sparse, self.kind)(tuple(arrays[:3]), tuple(arrays[3]))
                matrix.check_format()
                return matrix
            case "series" if self.column:
                return self.column.to_pandas().iloc[:, 0]
            case "texts":
                return list(self.texts)
            case "text array":
                return np.array(self.texts, object)
            case "paths":
                return list(map(Path, self.texts))
        if self.objects is None:
            raise ValueError("they are Python objects, which were not sent")
        return self.objects


@dataclass(frozen=True)
class Column:
    """How a target was given."""

    dtype: str | None = None
    """If it was one of numpy's, for numbers."""
    name: str | None = None
    """If it was a pandas Series. Blank if that had none."""
    is_2d: bool = False
    is_tensor: bool = False


@dataclass(frozen=True, eq=False)
class Given:
    """What a Dataset's numbers leave out, as far as its learner is to get it."""

    items: Items | None = None
    library: Literal["pandas", "polars"] | None = None
    """That of the user's own frame."""
    target: Column = Column()
    classes: tuple[Label, ...] = ()
    """By number. With none, the learner gets the numbers."""
    groups: tuple[Label, ...] = ()
    """By number, if its `fit` asks for them."""
    columns: Ints | None = None
    """If the inputs are similarities between rows: the column that stands for each row."""
    weight_scale: float = 1.0
    """What the weights were divided by."""

    @property
    def needs_pickle(self) -> bool:
        return self.items is not None and self.items.kind == "objects"

    @property
    def without_objects(self) -> "Given":
        return replace(self, items=Items("objects")) if self.needs_pickle else self


def is_sparse(X: Any) -> bool:
    return hasattr(X, "tocsr")


def is_tensor(X: Any) -> bool:
    """Of PyTorch's."""
    return isinstance(X, getattr(sys.modules.get("torch"), "Tensor", ()))


def as_tensor(array: NDArray[Any]) -> Any:
    return importlib.import_module("torch").tensor(array)


def _is_numeric(X: Any) -> bool:
    return type(X) in (np.ndarray, np.memmap) and X.dtype.kind in NUMERIC


def _is_text(value: Any) -> bool:
    """A file's name may hold bytes that are no Unicode."""
    return isinstance(value, str) and (value.isascii() or not re.search("[\ud800-\udfff]", value))


def count_rows(X: Any) -> int:
    return int(X.shape[0] if hasattr(X, "shape") else len(X))


def take(X: Any, rows: Ints) -> Any:
    """Those rows, as scikit-learn picks them. Arrays and frames are copied, so a learner may change them."""
    if hasattr(X, "iloc"):
        return X.take(rows)
    if is_sparse(X):
        return X.tocsr()[rows]
    if hasattr(X, "shape"):
        return X[rows]
    picked = (X[row] for row in rows.tolist())
    return [each.copy() if isinstance(each, np.ndarray) else each for each in picked]


def as_pandas_reads(names: Sequence[str]) -> tuple[Label, ...]:
    """Labels that are all whole numbers, or all true and false, get that type."""
    if all(re.fullmatch(r"-?(0|[1-9]\d{0,14})", name) for name in names):
        return tuple(map(int, names))
    if {name.lower() for name in names} == {"true", "false"}:
        return tuple(name.lower() == "true" for name in names)
    return tuple(names)
