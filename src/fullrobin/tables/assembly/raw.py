"""The columns as they are, for a learner that prepares its own inputs.

Those of a frame or an array keep their names and types. Those of a file get the types that pandas would
give them, except that text is a category. Spellings are not merged.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fullrobin.common.arrays import Floats, Ints
from fullrobin.common.errors import InputError
from fullrobin.common.frame import Frame
from fullrobin.common.given import NUMERIC, is_tensor
from fullrobin.common.learners.python.needs import Needs
from fullrobin.tables.assembly.given import library_of
from fullrobin.tables.cells import LARGEST_EXACT, Source, as_text
from fullrobin.tables.design.inputs import Input, encode, input_names
from fullrobin.tables.design.roles import Columns, find_columns
from fullrobin.tables.design.timeline import Timing
from fullrobin.tables.names import tidy
from fullrobin.tables.options import Roles
from fullrobin.tables.parse.missing import missing_labels, without_marked
from fullrobin.tables.parse.table import Table


@dataclass(frozen=True)
class RawInputs:
    columns: tuple[Input, ...]
    text_as_categories: bool
    flags_as_numbers: bool
    """True and false with gaps are objects to pandas, which no model takes."""
    for_program: bool = False
    optional: tuple[str, ...] = ()
    """A program's columns of groups. New rows may lack them."""

    def is_whole_array(self, table: Table) -> bool:
        """Whether they are all of an array of numbers, which can then go to the learner just as it is."""
        arrays = [source.given for source in table.sources]
        return (
            all(_is_bare(X) and np.asarray(X).dtype.kind in NUMERIC for X in arrays)
            and not (self.for_program or table.reading.missing)
            and [one.column for one in self.columns] == table.main.names[: given_width(table)]
        )

    def frame(
        self,
        table: Table,
        reads: Sequence[Ints],
        timing: Timing,
        inputs: Sequence[Input],
        x: Floats,
        now: Ints | None = None,
    ) -> Frame:
        """`reads` and `now` are as for `encode`, and `x` is the matrix of `inputs` for the same rows."""
        import pandas as pd

        given = [_as_pandas(source.given) for source in table.sources]
        bare = _is_bare(table.main.given) and not (timing.lags or self.for_program)
        places = {name: place for place, name in enumerate(input_names(inputs, timing))}
        names, columns = [], []
        plain = self._plain_frame(table, given, reads[0]) if not (timing.lags or self.for_program) else None
        if plain is not None:
            return Frame.of(
                plain if library_of(table.main.given) == "pandas" else plain.reset_index(drop=True), bare
            )
        for one in self.columns:
            if one.column in self.optional and not table.main.has(one.column):
                columns.append(pd.Series(np.nan, range(len(reads[0]))))
                names.append(one.column)
                continue
            whole = _given_column(table, given, one.column)
            whole = _parsed_column(table, one) if whole is None else whole
            holds = pd.api.types.infer_dtype(whole) if whole.dtype.kind == "O" and not bare else None
            if holds == "string" and self.text_as_categories:
                whole = whole.astype("category")
            elif holds == "boolean" and self.flags_as_numbers:
                whole = whole.astype(float)
            position = table.main.position(one.column)
            is_given = position < given[0].shape[1] and not (timing.lags or self.for_program)
            if one.known:
                columns.append(whole.reset_index(drop=True).reindex(now))
                names.append(one.column)
                continue
            for name, rows in zip(input_names([Input(one.column)], timing), reads, strict=True):
                # The lags of numbers may have been made relative.
                from_x = timing.lags and whole.dtype.kind in "fiu" and name in places
                columns.append(pd.Series(x[:, places[name]]) if from_x else whole.take(rows))
                names.append(given[0].columns[position] if is_given else name)
        columns = [column.reset_index(drop=True) for column in columns]
        frame = pd.concat(columns, axis=1).set_axis(names, axis=1)
        if library_of(table.main.given) == "pandas" and not timing.lags:
            frame.index = given[0].index.append([each.index for each in given[1:]]).take(reads[0])
        return Frame.of(frame, bare)

    def _plain_frame(self, table: Table, given: list[Any], rows: Ints) -> Any:
        """At once, if all are numbers that the user passed, as tens of thousands may be. Otherwise None."""
        positions = [table.main.position(one.column) for one in self.columns if table.main.has(one.column)]
        if (
            len(given) > 1
            or table.reading.missing
            or len(positions) < len(self.columns)
            or max(positions) >= given[0].shape[1]
        ):
            return None
        frame = given[0].iloc[rows, positions]
        return frame if all(dtype.kind in NUMERIC for dtype in frame.dtypes) else None


def choose_raw_inputs(
    table: Table, roles: Roles, columns: Columns, left_out: dict[str, str], needs: Needs
) -> RawInputs:
    """A column that makes a poor input stays out only if nothing shows that the user means it."""
    main = table.main
    # With y apart, X is what scikit-learn calls X: the inputs, and nothing else.
    means_all = _has_y_apart(table, columns) or needs.by_position or roles.features is not None
    chosen = [name for name in columns.candidates if name not in left_out]
    if means_all:  # Even one that a committee has taken for its subjects' identifier.
        chosen = list(find_columns(table, roles).candidates)
    if roles.lags:
        chosen.insert(0, columns.target)
    elif roles.features is None:
        named = {*main.names} & {tidy(name) for name in needs.named}
        named -= {columns.target, *table.find_all(roles.drop or ())}
        chosen = sorted({*chosen, *named}, key=main.position)
    groups = tuple(columns.groups) if needs.is_program and not roles.lags else ()
    chosen = sorted({*chosen, *groups}, key=main.position) if groups else chosen
    as_classes = columns.target if roles.task == "classification" else None
    inputs = [Input(name, "text") if name == as_classes else _typed(table, name) for name in chosen]
    inputs += [replace(_typed(table, name), known=True) for name in columns.known]
    # Where it works in scikit-learn, it must work alike. No model can use text, and some can use categories.
    as_categories = needs.wants_categories if main.given is not None else not needs.selects_text
    as_numbers = needs.wants_categories if main.given is not None else not needs.has_steps
    return RawInputs(tuple(inputs), as_categories, as_numbers, needs.is_program, groups)


def can_take_as_it_is(table: Table, columns: Columns, needs: Needs) -> bool:
    """Whether X is from Python, and the estimator's own library would train on it."""
    if not _has_y_apart(table, columns) or columns.timing.lags:
        return False

    def takes(source: Source, position: int) -> bool:
        original, cells = source.originals[position], source.columns[position]
        if str(getattr(original, "dtype", "")) == "category":
            return needs.takes_categories
        if np.asarray(original).dtype.kind not in "biuf":
            return False
        has_gaps = (
            isinstance(cells, np.ndarray) and np.isnan(without_marked(cells, table.reading.missing)).any()
        )
        return needs.takes_gaps or not has_gaps

    return all(
        takes(source, source.position(name)) for name in columns.candidates for source in table.sources
    )


def given_width(table: Table) -> int:
    X = table.main.given
    return 0 if X is None else len(X) if isinstance(X, dict) else int(X.shape[1])


def _has_y_apart(table: Table, columns: Columns) -> bool:
    return 0 < given_width(table) <= table.main.position(columns.target)


def readable(table: Table, name: str, rows: Ints) -> bool:
    """A frame's column that is not, such as one with "3.5" and "<1", is the learner's to deal with."""
    try:
        if table.main.given is not None and table.kind(name, rows) == "number":
            table.numbers(name)
    except InputError:
        return False
    return True


def _typed(table: Table, name: str) -> Input:
    """To pandas, true and false are flags, but yes and no are text."""
    kind = table.kind(name)
    is_flag = kind == "text" and {label.lower() for label in _labels(table, name)[0]} <= {"true", "false", ""}
    return Input(name, "flag" if is_flag else kind)


def _labels(table: Table, name: str) -> tuple[list[str], Ints]:
    """The different spellings, of which a missing one is blank, and which of them each row has."""
    cells = [as_text(source.columns[source.position(name)]).trimmed() for source in table.sources]
    labels, codes = sum(cells[1:], cells[0]).distinct()
    missing = missing_labels(labels, table.reading.missing)
    return ["" if label in missing else label for label in labels], codes


def _is_bare(X: Any) -> bool:
    return not (X is None or isinstance(X, dict) or hasattr(X, "columns"))


def _as_pandas(X: Any) -> Any:
    """With no columns for a file."""
    import pandas as pd

    if hasattr(X, "get_columns"):
        return X.to_pandas()
    if isinstance(X, dict):  # Rows go by position, whatever their index.
        return pd.DataFrame({name: _as_pandas_column(column) for name, column in X.items()})
    return pd.DataFrame(np.asarray(X) if is_tensor(X) else X)


def _as_pandas_column(column: Any) -> Any:
    import pandas as pd

    return pd.Series(column.to_pandas() if hasattr(column, "to_pandas") else column).reset_index(drop=True)


def _given_column(table: Table, given: list[Any], name: str) -> Any:
    """None unless the user passed it in X."""
    import pandas as pd

    parts = []
    for source, frame in zip(table.sources, given, strict=True):
        if (position := source.position(name)) >= frame.shape[1]:
            return None
        part = frame.iloc[:, position]
        if table.reading.missing and (marked := _marked(source, position, table.reading.missing)).any():
            part = part.mask(marked)
        parts.append(part)
    whole = pd.concat(parts, ignore_index=True)
    # Joining test rows that have other categories leaves plain values.
    return whole.astype("category") if isinstance(parts[0].dtype, pd.CategoricalDtype) else whole


def _marked(source: Source, position: int, markers: Sequence[str]) -> Any:
    cells = source.columns[position]
    if isinstance(cells, np.ndarray):
        return np.isnan(without_marked(cells, markers))
    return cells.trimmed().among([marker.strip() for marker in markers])


def _parsed_column(table: Table, one: Input) -> Any:
    import pandas as pd

    if one.kind == "date":
        return pd.Series(pd.to_datetime(table.dates(one.column).seconds, unit="s"))
    if one.kind == "text":
        labels, codes = _labels(table, one.column)
        return pd.Series([label or np.nan for label in labels]).take(codes)
    values = encode(table, [one], [np.arange(len(table))])[:, 0]
    if one.kind == "flag":
        return pd.Series(values).map({0: False, 1: True})
    are_whole = (values == np.round(values)).all() and (np.abs(values) <= LARGEST_EXACT).all()
    return pd.Series(values.astype(np.int64) if are_whole else values)
