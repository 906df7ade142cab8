"""Telling a table from inputs that only a user's own learner can read."""

import datetime
from collections.abc import Sequence
from numbers import Number
from typing import Any

import numpy as np

from fullrobin.common.errors import InputError
from fullrobin.common.given import count_rows, is_sparse
from fullrobin.common.learners.python.needs import Needs

NAME = "X"
"""What such inputs are called, as one column."""
_CELLS = (Number, str, bytes, datetime.date, datetime.time, datetime.timedelta, np.generic, type(None))
_OF_A_TABLE = ("lags", "features", "drop", "known", "every")


def are_items(X: Any, needs: Sequence[Needs | None], options: dict[str, Any]) -> bool:
    """Raises InputError if they are, and no learner takes them."""
    is_pairwise = any(each and each.is_pairwise for each in needs)
    what = (
        "a matrix of similarities" if is_pairwise else _described(X, any(e and e.takes_text for e in needs))
    )
    if what is None:
        return False
    if not any(each and not each.is_program and not each.must_be_prepared for each in needs):
        remedy = "pass X.toarray()" if is_sparse(X) else "make it a table with a column for each input"
        raise InputError(
            f"X is {what}, which only a Python learner of your own can take, as raw inputs. Or {remedy}."
        )
    for option in _OF_A_TABLE:
        if options.get(option) is not None:
            raise InputError(f"`{option}` needs a table with columns, and X is {what}.")
    return True


def stand_in(X: Any) -> dict[str, Any]:
    """A table with their number of rows, which says nothing."""
    return {NAME: np.zeros(count_rows(X))}


def _described(X: Any, takes_text: bool) -> str | None:
    """None for a table, or for what will be refused as a malformed one."""
    if is_sparse(X):
        return "a sparse matrix"
    if isinstance(X, dict | str | bytes) or hasattr(X, "columns"):
        return None
    if (dimensions := len(getattr(X, "shape", (0,)))) != 1:
        return f"an array of the shape {tuple(X.shape)}" if dimensions > 2 else None
    if not (hasattr(X, "__getitem__") and hasattr(X, "__len__") and len(X)):
        return None
    if not (isinstance(X, list | tuple | range) or hasattr(X, "__array__")):
        return f"a {type(X).__name__}"
    first = next(iter(X))
    if _is_cell(first):
        return "text" if takes_text and any(isinstance(each, str) for each in X) else None
    if isinstance(first, list | tuple | np.ndarray) and all(map(_is_cell, first)):
        is_even = all(hasattr(row, "__len__") and len(row) == len(first) for row in X)
        return None if is_even and isinstance(X, list | tuple) else "a list whose rows are not equally long"
    return f"a list of {type(first).__name__}"


def _is_cell(value: Any) -> bool:
    is_of_pandas = type(value).__module__.startswith("pandas") and not hasattr(value, "shape")
    return isinstance(value, _CELLS) or is_of_pandas
