"""A table of predictions that were made elsewhere, as a `Submission` to be judged."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np

from fullrobin.common.arrays import Floats, Ints
from fullrobin.common.dataset import Dataset, Labels, Leak, Problem, Scope
from fullrobin.common.errors import InputError
from fullrobin.common.limits import MAX_GROUPS
from fullrobin.coordinator.judge.submission import Submission, Submitted
from fullrobin.tables.assembly.leakage import unvouched
from fullrobin.tables.design.column_order import Grouping
from fullrobin.tables.design.grouping import decide_groups, group_decision, row_blocks
from fullrobin.tables.design.outcome import Target, checked_weights, target_decision, users_guess
from fullrobin.tables.design.roles import find_columns
from fullrobin.tables.design.timeline import ranks
from fullrobin.tables.judged.order import Order
from fullrobin.tables.judged.own_predictions import Origin, is_own, probability_columns
from fullrobin.tables.judged.predicted import FEW_VALUES, read_predicted
from fullrobin.tables.names import fold, shown
from fullrobin.tables.options import Roles
from fullrobin.tables.parse.categories import Categories
from fullrobin.tables.parse.table import Table

Models: TypeAlias = Sequence[str | Sequence[str]]
"""Each is a column of predictions, or a column of probabilities for each class."""

BLOCKS = 10
"""Of time, where no periods are named."""
ROW_NAMES = re.compile(r"(?i)\.row|row[ _]?(index|id|number)")
"""As caret and tidymodels number the rows that they predict."""
NEARLY_ALL = 0.9


def build_submission(
    table: Table, roles: Roles, models: Models, metric: Any = None, origin: Origin | None = None
) -> Submission:
    columns = find_columns(table, replace(roles, horizon=None))
    named, origin = [table.find_all(model) for model in models], origin or Origin()
    target, submitted = read_predicted(table, roles, named, probability_columns(table))
    weighs = np.ones(len(table)) if columns.weights is None else table.numbers(columns.weights)
    grouping = Grouping(_one_group(table), "")
    if columns.groups:
        grouping = decide_groups(
            table, roles, columns, np.flatnonzero(~np.isnan(target.values)), not is_own(table)
        )
    decisions = [
        target_decision(table, target, roles),
        columns.groups and group_decision(columns, grouping),
        columns.ordered_by,
    ]
    lacking = {
        "no target": np.isnan(target.values),
        "no prediction": np.all([np.isnan(one.values).any(axis=1) for one in submitted.values()], axis=0),
        "no group": grouping.groups.codes < 0,
        "a weight of 0": weighs == 0,
    }
    order = Order.of(table, roles, columns, grouping, target.values)
    lacking["no time or series"] = order.position < 0
    reason = np.argmax([*lacking.values(), np.ones(len(table), np.bool_)], axis=0)
    dropped = dict(zip(lacking, np.bincount(reason, minlength=len(lacking)).tolist(), strict=False))
    if not len(rows := np.flatnonzero(reason == len(lacking))):
        why = "; ".join(f"{count:,} have {what}" for what, count in dropped.items() if count)
        raise InputError(f"No row of {table.main.title} can be judged: {why}.")
    _check_rows(table, target, submitted, rows)
    y, moments = target.values[rows], None if order.moment is None else ranks([order.moment[rows]])
    are_times = grouping.moment is not None or (not columns.groups and moments is not None)
    groups = grouping.groups.seen_in(rows)
    if not columns.groups and order.moment is not None:
        groups = row_blocks(rows, order.moment, min(BLOCKS, len(np.unique(order.moment[rows]))), len(table))
    if len(groups.names) == len(rows) and not are_times:  # A group of one row is no group.
        groups = _one_group(table)
    if len(groups.names) > MAX_GROUPS:
        raise InputError(
            f"There are {len(groups.names):,} groups, and the limit is {MAX_GROUPS:,}. "
            "If they are times, give them as --time, or make fewer with --period."
        )
    series = table.categories(columns.timing.series, fold).seen_in(rows) if columns.timing.series else None
    latest, guesses, naive = order.forecast(target, rows)
    weights = None if columns.weights is None else checked_weights(table, columns.weights, rows)
    data = Dataset.of(
        np.zeros((len(rows), 1)), y, groups.codes[rows], len(target.classes), latest, weights=weights
    )
    if columns.baseline:
        guesses.append(users_guess(table, target, columns.baseline, rows))
    submitted = {name: one.only(rows) for name, one in submitted.items()}
    leaks, vouched = unvouched([*_copies(target, y, submitted), *_repeats(table, rows, data)], table, roles)
    labels = Labels(
        target=target.name,
        inputs=(),
        groups=tuple(groups.names),
        classes=target.classes,
        dropped_rows={what: count for what, count in dropped.items() if count},
        leaks=(*origin.leaks, *leaks),
        vouched=vouched,
        table=table.main.title if table.main.is_file else None,
        grouped_by=columns.named_groups,
        weights=columns.weights,
        baseline=columns.baseline,
        series=tuple(series.names) if series else (),
        decisions=tuple(each for each in decisions if each),
    )
    scope: Scope = (
        "later periods" if are_times else "new groups" if len(groups.names) > 1 else "these test rows"
    )
    problem = Problem(
        replace(data, naive=naive, is_ungrouped=len(groups.names) == 1),
        labels,
        scope,
        table.row_numbers[rows],
        moments,
        max(order.horizon, 1),
        tuple(guesses),
        series=None if series is None else series.codes[rows],
    )
    return Submission(problem, submitted, metric, origin.unbeaten if metric == origin.metric else ())


def _check_rows(table: Table, target: Target, submitted: dict[str, Submitted], rows: Ints) -> None:
    for name, one in submitted.items():
        if (blank := np.isnan(one.values[rows]).any(axis=1)).any():
            raise InputError(
                f"{shown(name)} is blank in {table.place(rows[blank][0])}, which another model predicts. "
                "Models must meet the same rows: fill it in, or remove the row."
            )
    target.seen_in(rows, len(rows))


def _one_group(table: Table) -> Categories:
    return Categories(["all rows"], np.zeros(len(table), np.int64))


def _copies(target: Target, y: Floats, submitted: dict[str, Submitted]) -> list[Leak]:
    are_same = [
        name for name, one in submitted.items() if not target.classes and (one.values[:, 0] == y).all()
    ]
    return [Leak("copy", name) for name in are_same if len(np.unique(y)) > FEW_VALUES]


def _repeats(table: Table, rows: Ints, data: Dataset) -> list[Leak]:
    """Repeated cross-validation predicts each row several times, which is no more evidence."""
    numbered = [table.categories(name).codes[rows] for name in table.main.names if ROW_NAMES.fullmatch(name)]
    for marks in () if is_own(table) else (data.y, *numbered):
        _, first, kind, counts = np.unique(marks, return_index=True, return_inverse=True, return_counts=True)
        times = np.bincount(counts).argmax()
        if (
            len(counts) > max(FEW_VALUES, data.classes)
            and times > 1
            and np.mean(counts % times == 0) >= NEARLY_ALL
            and (data.y == data.y[first][kind]).all()
            and (data.groups == 1 or (data.group != data.group[first][kind]).any())
        ):
            return [Leak("repeats", "rows")]
    return []
