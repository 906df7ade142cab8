"""What a user's own learner gets besides columns: their labels, groups, and inputs of other kinds."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from fullrobin.common.arrays import Floats, Ints
from fullrobin.common.errors import InputError
from fullrobin.common.given import (
    NUMERIC,
    Column,
    Given,
    Items,
    Label,
    as_pandas_reads,
    as_tensor,
    is_sparse,
    is_tensor,
    take,
)
from fullrobin.common.learners.python.needs import Needs
from fullrobin.tables.cells import spelled
from fullrobin.tables.design.outcome import Target
from fullrobin.tables.design.partition import Partition
from fullrobin.tables.design.roles import Columns
from fullrobin.tables.names import tidy
from fullrobin.tables.parse.table import Table


def as_given(
    table: Table,
    columns: Columns,
    target: Target,
    parts: Partition,
    needs: Needs,
    is_raw: bool,
    has_items: bool,
    weight_scale: float | None,
) -> Given | None:
    """None if the data set's numbers say it all. `has_items` if X goes as it is, and not by its columns."""
    is_users_own, rows = is_raw and not columns.timing.lags, parts.rows.own
    given = Given(
        items=Items.of(_items(table, rows)) if has_items else None,
        library=library_of(table.main.given) if is_users_own else None,
        target=_form(table, target, needs) if is_users_own or needs.is_program else Column(),
        classes=_taught_classes(table, target, rows) if is_raw or needs.is_classifier else (),
        groups=_labels(table, columns.groups, rows, parts.own_group, parts.own_names)
        if needs.wants_groups
        else (),
        columns=rows if needs.is_pairwise and has_items else None,
        weight_scale=weight_scale or 1.0,
    )
    return given if given.columns is not None or vars(given) != vars(Given()) else None


def library_of(X: Any) -> Literal["pandas", "polars"] | None:
    return "pandas" if hasattr(X, "iloc") else "polars" if hasattr(X, "get_columns") else None


def _items(table: Table, rows: Ints) -> Any:
    X, *tests = (source.given if source.items is None else source.items for source in table.sources)
    return take(_joined(X, *tests) if tests else X, rows)


def _joined(X: Any, test: Any) -> Any:
    try:
        if is_sparse(X):
            import scipy.sparse

            return scipy.sparse.vstack([X, test], "csr")
        if hasattr(X, "iloc"):
            import pandas

            return pandas.concat([X, pandas.Series(test, name=X.name)])
        if is_tensor(X):
            return as_tensor(np.concatenate([X, test]))
        if hasattr(X, "shape"):
            return np.concatenate([X, test])
        return [part[row] for part in (X, test) for row in range(len(part))]
    except (TypeError, ValueError) as error:
        raise InputError(f"The X of test_data is not of the same kind and shape as X: {error}.") from error


def _original(table: Table, name: str) -> Any:
    """The column as it was passed. None for a file's."""
    return None if table.main.is_file else table.main.originals[table.main.position(name)]


def _form(table: Table, target: Target, needs: Needs) -> Column:
    if needs.is_program:
        return Column(name=target.name)
    y = _original(table, target.name)
    dtype = np.asarray(y).dtype if is_tensor(y) else getattr(y, "dtype", None)
    is_numbers = isinstance(dtype, np.dtype) and dtype.kind in NUMERIC
    # Test rows may hold fractions where the others are whole.
    if is_numbers and not target.classes:
        known = target.values[~np.isnan(target.values)]
        is_numbers = bool((known.astype(dtype) == known).all())
    elif is_numbers:
        is_numbers = bool((np.asarray(y) % 1 == 0).all()) and len(target.labels) == len(target.classes)
    is_series = hasattr(y, "iloc") and y.ndim == 1
    return Column(
        dtype.str if is_numbers and dtype is not None and dtype.kind != "b" else None,
        spelled(y.name) if is_series else None,
        getattr(y, "ndim", 1) == 2,
        is_tensor(y),
    )


def _taught_classes(table: Table, target: Target, rows: Ints) -> tuple[Label, ...]:
    """Where --event merges several, they are 1 and the rest 0."""
    return (0, 1) if target.event and len(target.labels) > 2 else class_labels(table, target, rows)


def class_labels(table: Table, target: Target, rows: Ints) -> tuple[Label, ...]:
    return _labels(table, [target.name], rows, target.values[rows], target.classes) if target.classes else ()


def _labels(
    table: Table, columns: Sequence[str], rows: Ints, numbers: Ints | Floats, names: Sequence[str]
) -> tuple[Label, ...]:
    """For each name, the user's own value. `numbers` say which name each of the rows has."""
    if len(columns) != 1 or (original := _original(table, columns[0])) is None:
        return as_pandas_reads(names)
    values, in_main = np.asarray(original, object).reshape(-1), table.in_main[rows]
    firsts = values[rows[in_main][np.unique(numbers[in_main], return_index=True)[1]]]
    labels = tuple(value.item() if isinstance(value, np.generic) else value for value in firsts)
    kinds = set(map(type, labels))
    # scikit-learn takes a fraction for a quantity.
    is_plain = kinds in ({str}, {int}, {bool}) or (
        kinds == {float} and all(label % 1 == 0 for label in labels)
    )
    return (
        labels
        if is_plain and [tidy(spelled(label)) for label in labels] == [*names]
        else as_pandas_reads(names)
    )
