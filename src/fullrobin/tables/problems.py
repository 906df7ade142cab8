"""The ways in: Problems, and new rows for a stored model, from files or from arrays and frames."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from fullrobin.common.dataset import Problem
from fullrobin.common.learners.registry import Learner
from fullrobin.tables.design.encoding import Encoding, NewRows, as_in_training, encode_source
from fullrobin.tables.design.problem import Variants, build_problem
from fullrobin.tables.options import Reading, Roles, check_options
from fullrobin.tables.parse.table import Table
from fullrobin.tables.read.files import read_file
from fullrobin.tables.read.frames import read_arguments, read_frame, read_test_data


def round_robin_problem(
    path: Path | str, reading: Reading, roles: Roles, learner: Learner | None = None
) -> Problem:
    """Training groups, and test rows unless each subset is tested on the groups that it leaves out."""
    return round_robin_variants(path, reading, roles, learner).whole


def round_robin_variants(
    path: Path | str, reading: Reading, roles: Roles, learner: Learner | None = None
) -> Variants:
    check_options(reading, roles, committee=False, test_source=roles.test_file is not None)
    paths = [path] if roles.test_file is None else [path, roles.test_file]
    table = Table([read_file(one, reading, [roles.target]) for one in paths], reading)
    return Variants(table, roles, learner)


def committee_problem(
    path: Path | str, reading: Reading, roles: Roles, learner: Learner | None = None
) -> tuple[Problem, Encoding]:
    """Groups to resample: single rows, the user's groups, or in a forecast blocks of time."""
    check_options(reading, roles, committee=True, test_source=roles.test_file is not None)
    return build_problem(
        Table([read_file(path, reading, [roles.target])], reading), roles, learner, committee=True
    )


def new_inputs(path: Path | str, reading: Reading, encoding: Encoding, keep: str | None = None) -> NewRows:
    """A row for each of the file's, in its order. A forecast has one for each step that it can foresee."""
    reading = replace(reading, no_header=reading.no_header or encoding.headerless_columns is not None)
    source = read_file(path, reading, [one.column for one in encoding.inputs])
    return encode_source(as_in_training(source, encoding), reading, encoding, keep)


def problem_from_arrays(X: Any, y: Any, groups: Any = None, **options: Any) -> Problem:
    return variants_from_arrays(X, y, groups, **options).whole


def variants_from_arrays(
    X: Any,
    y: Any,
    groups: Any = None,
    *,
    test_data: Any = None,
    learner: Learner | None = None,
    **options: Any,
) -> Variants:
    """`y` and `groups` are columns, or the names of columns of X. `test_data` is a pair, (X, y).

    `options` are the fields of Roles and Reading. `time` and `series` may be columns too.
    """
    source, reading, roles = read_arguments(X, y, groups, options)
    check_options(reading, roles, committee=False, test_source=test_data is not None)
    tests = [] if test_data is None else [read_test_data(test_data, X, roles.target)]
    return Variants(Table([source, *tests], reading), roles, learner)


def committee_from_arrays(
    X: Any, y: Any, groups: Any = None, *, learner: Learner | None = None, **options: Any
) -> tuple[Problem, Encoding]:
    source, reading, roles = read_arguments(X, y, groups, options)
    check_options(reading, roles, committee=True, test_source=False)
    return build_problem(Table([source], reading), roles, learner, committee=True)


def new_inputs_from_arrays(X: Any, encoding: Encoding) -> NewRows:
    """Columns are matched by name, so an array's are matched by position."""
    return encode_source(read_frame(X), Reading(), encoding)
