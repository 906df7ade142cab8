"""The ways in: Problems, and new rows for a stored model, from files or from arrays and frames."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from fullrobin.common.dataset import Problem
from fullrobin.common.errors import InputError
from fullrobin.common.learners.python.needs import Needs, needs_of
from fullrobin.common.learners.registry import Learner
from fullrobin.common.metrics import metric_named
from fullrobin.common.metrics.choice import is_built_in, needs_classes
from fullrobin.coordinator.judge.submission import Submission
from fullrobin.tables.assembly.encoding import Encoding, NewRows, as_in_training, encode_source
from fullrobin.tables.assembly.problem import build_problem
from fullrobin.tables.assembly.variants import Variants
from fullrobin.tables.design.decide import decide
from fullrobin.tables.judged.own_predictions import (
    is_own,
    origin_of,
    probability_columns,
    unescaped,
    with_own_roles,
)
from fullrobin.tables.judged.predicted import FEW_VALUES
from fullrobin.tables.judged.submission import Models, build_submission
from fullrobin.tables.options import Reading, Roles, check_judging, check_options
from fullrobin.tables.parse.table import Table
from fullrobin.tables.read.files import read_file
from fullrobin.tables.read.frames import (
    check_indexes,
    in_memory,
    read_arguments,
    read_frame,
    read_predictions,
    read_test_data,
)
from fullrobin.tables.read.items import are_items, stand_in


def round_robin_problem(
    path: Path | str, reading: Reading, roles: Roles, learner: Learner | None = None, metric: Any = None
) -> Problem:
    """Training groups, and test rows unless each subset is tested on the groups that it leaves out."""
    needs = needs_of(learner)
    return build_problem(decide(*_from_files(path, reading, roles, [needs], metric), committee=False), needs)


def round_robin_variants(
    path: Path | str, reading: Reading, roles: Roles, learners: Sequence[Learner] = (), metric: Any = None
) -> Variants:
    needs = list(map(needs_of, learners))
    return Variants(*_from_files(path, reading, roles, needs, metric), needs)


def _from_files(
    path: Path | str, reading: Reading, roles: Roles, needs: Sequence[Needs | None], metric: Any
) -> tuple[Table, Roles]:
    check_options(reading, roles, committee=False, test_source=roles.test_file is not None)
    paths = [path] if roles.test_file is None else [path, roles.test_file]
    table = Table([read_file(one, reading, [roles.target]) for one in paths], reading)
    return table, _suited(table, roles, metric, needs)


def committee_problem(
    path: Path | str, reading: Reading, roles: Roles, learner: Learner | None = None, metric: Any = None
) -> tuple[Problem, Encoding]:
    """Groups to resample: single rows, the user's groups, or in a forecast blocks of time."""
    check_options(reading, roles, committee=True, test_source=roles.test_file is not None)
    return _committee(Table([read_file(path, reading, [roles.target])], reading), roles, learner, metric)


def new_inputs(path: Path | str, reading: Reading, encoding: Encoding, keep: str | None = None) -> NewRows:
    """A row for each of the file's, in its order. A forecast has one for each step that it can foresee."""
    reading = replace(reading, no_header=reading.no_header or encoding.headerless_columns is not None)
    source = read_file(path, reading, [one.column for one in encoding.inputs])
    return encode_source(as_in_training(source, encoding), reading, encoding, keep)


def problem_from_arrays(
    X: Any, y: Any, groups: Any = None, learner: Learner | None = None, **options: Any
) -> Problem:
    """`y` and `groups` are columns, or the names of columns of X.

    `options` are `test_data`, which is a pair (X, y), the metric, and the fields of Roles and Reading. Those
    that name a column may be one.
    """
    needs = needs_of(learner)
    return build_problem(decide(*_from_arrays(X, y, groups, [needs], **options), committee=False), needs)


def variants_from_arrays(
    X: Any, y: Any, groups: Any = None, learners: Sequence[Learner] = (), **options: Any
) -> Variants:
    needs = list(map(needs_of, learners))
    return Variants(*_from_arrays(X, y, groups, needs, **options), needs)


def _from_arrays(
    X: Any,
    y: Any,
    groups: Any,
    needs: Sequence[Needs | None],
    /,
    test_data: Any = None,
    metric: Any = None,
    **options: Any,
) -> tuple[Table, Roles]:
    X = in_memory(X)
    has_items = are_items(X, needs, options)
    source, reading, roles = read_arguments(stand_in(X) if has_items else X, y, groups, options)
    check_options(reading, roles, committee=False, test_source=test_data is not None)
    sources = [source]
    if test_data is not None:
        if not isinstance(test_data, tuple | list) or len(test_data) != 2:
            raise InputError("test_data must be a pair, (X, y).")
        pair = (stand_in(test_data[0]), test_data[1]) if has_items else test_data
        sources.append(read_test_data(pair, source.given, roles.target))
    if has_items:
        for each, items in zip(sources, [X, *(test_data or ())], strict=False):
            each.items = items
    table = Table(sources, reading)
    return table, _suited(table, roles, metric, needs)


def committee_from_arrays(
    X: Any, y: Any, groups: Any = None, *, learner: Learner | None = None, metric: Any = None, **options: Any
) -> tuple[Problem, Encoding]:
    source, reading, roles = read_arguments(X, y, groups, options)
    check_options(reading, roles, committee=True, test_source=False)
    return _committee(Table([source], reading), roles, learner, metric)


def _committee(table: Table, roles: Roles, learner: Learner | None, metric: Any) -> tuple[Problem, Encoding]:
    needs = needs_of(learner)
    problem = build_problem(decide(table, _suited(table, roles, metric, [needs]), committee=True), needs)
    return problem, problem.encoding


def new_inputs_from_arrays(X: Any, encoding: Encoding) -> NewRows:
    return encode_source(read_frame(X, encoding.given_columns), Reading(), encoding)


def submission_from_file(
    path: Path | str, reading: Reading, roles: Roles, models: Models, metric: Any = None
) -> Submission:
    check_judging(reading, roles)
    table = Table([read_file(path, reading, [roles.target or "target"])], reading)
    origin = None
    if is_own(table):
        table = Table([unescaped(table.main)], reading)
        roles, models = with_own_roles(table, roles), models or ["prediction"]
        named = {name for model in models for name in table.find_all(model)}
        if named & {"prediction", *probability_columns(table)}:
            origin = origin_of(Path(path), len(table))
            metric = metric or origin.metric
            roles = replace(roles, order=roles.order or origin.order)
    if not roles.target:
        raise InputError("Say which column holds the true values, with --target.")
    return build_submission(
        table, _suited(table, roles, metric, most_classes=FEW_VALUES), models, metric, origin
    )


def submission_from_arrays(
    y: Any, predictions: Any, groups: Any = None, data: Any = None, metric: Any = None, **options: Any
) -> Submission:
    check_indexes(data if isinstance(y, str) else y, predictions=predictions, groups=groups, **options)
    columns, models = read_predictions(data, y, predictions)
    source, reading, roles = read_arguments(columns, y, groups, options)
    check_judging(reading, roles)
    table = Table([source], reading)
    return build_submission(table, _suited(table, roles, metric, most_classes=FEW_VALUES), models, metric)


def _suited(
    table: Table, roles: Roles, metric: Any, needs: Sequence[Needs | None] = (), most_classes: int = 2
) -> Roles:
    """What a metric or a learner says of the target: that it holds classes, or that it has no differences."""
    own = [each for each in needs if each]
    has_say = metric is not None or own
    if roles.task is None and not roles.event and has_say and table.kind(roles.target) == "number":
        values = table.numbers(table.find(roles.target))
        may_be_classes = needs_classes(metric) or any(each.has_probabilities for each in own)
        if is_built_in(metric) and not needs_classes(metric):
            roles = replace(roles, task="regression")
        elif any(each.is_classifier for each in own) or (
            may_be_classes and len(np.unique(values[~np.isnan(values)])) <= most_classes
        ):
            return replace(roles, task="classification")
    are_counts = is_built_in(metric) and metric_named(metric).is_of_counts
    return replace(roles, levels=True) if are_counts and roles.lags else roles
