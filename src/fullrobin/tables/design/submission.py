"""A table of predictions that were made elsewhere, as a `Submission` to be judged.

| The user gives                   | The evidence is      | Further rivals                   |
|----------------------------------|----------------------|----------------------------------|
| sites or subjects                | those groups         | with --horizon, a forecast's     |
| --time, or periods of one series | stretches of time    | the last value, and the seasons' |
| periods of other rows            | stretches of periods |                                  |
| neither                          | the rows             |                                  |
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from fullrobin.common.arrays import Floats, Ints
from fullrobin.common.dataset import Dataset, Labels, Leak, Problem, Scope
from fullrobin.common.errors import InputError
from fullrobin.common.guess import Guess
from fullrobin.common.limits import MAX_JUDGED_GROUPS, MAX_MODELS
from fullrobin.coordinator.evaluation.serial import runs_on
from fullrobin.coordinator.judge.submission import Submission, Submitted
from fullrobin.tables.design.groups import Grouping, column_groups, row_blocks
from fullrobin.tables.design.guesses import forecast_guesses, naive_steps
from fullrobin.tables.design.leakage import unvouched
from fullrobin.tables.design.outcome import Target, checked_weights, read_target, users_guess
from fullrobin.tables.design.roles import Columns, find_columns
from fullrobin.tables.design.timeline import Rows, build_timeline, ranks
from fullrobin.tables.names import fold, listing, shown
from fullrobin.tables.options import Roles
from fullrobin.tables.parse.categories import Categories
from fullrobin.tables.parse.table import Table

Models: TypeAlias = Sequence[str | Sequence[str]]
"""Each is a column of predictions, or a column of probabilities for each class."""

OWN_COLUMNS = ("row", "group", "target", "prediction")
"""Those with which fullrobin's own predictions.csv begins."""
BLOCKS = 10
"""Of time, where no periods are named."""
ROUNDED = 0.02
"""How far from 1 a row's probabilities may add up."""
FEW_VALUES = 20
"""A target with no more may be matched exactly by honest predictions."""


def as_in_own_file(table: Table, roles: Roles, models: Models) -> tuple[Roles, Models]:
    """A predictions.csv says what its columns are for. Whatever the user gives prevails."""
    names = table.main.names
    if tuple(names[: len(OWN_COLUMNS)]) != OWN_COLUMNS:
        return roles, models
    columns = {
        "target": "target",
        "group": "group",
        "weights": "weight",
        "baseline": "baseline",
        "series": "series",
    }
    own = {role: name for role, name in columns.items() if name in names and not getattr(roles, role)}
    # Its baseline stands for a forecast's rivals, whose horizon it does not tell.
    roles = replace(roles, horizon=roles.horizon or 0, **own)  # type: ignore[arg-type]
    probabilities = [name for name in names if name.startswith("p(")]
    if len(probabilities) == 2 and not roles.event:  # They are in the order that its run had them.
        roles = replace(roles, event=[probabilities[1][2:-1].removeprefix("'")])
    task = "classification" if probabilities else "regression"
    return replace(roles, task=roles.task or task), models or ["prediction"]  # type: ignore[arg-type]


def build_submission(table: Table, roles: Roles, models: Models) -> Submission:
    columns = find_columns(table, replace(roles, horizon=None))
    named = [table.find_all(model) for model in models]
    target = _target(table, roles, columns, named)
    weighs = np.ones(len(table)) if columns.weights is None else table.numbers(columns.weights)
    submitted = _models(table, target, named)
    grouping = _grouping(table, roles, columns)
    lacking = {
        "no target": np.isnan(target.values),
        "no prediction": np.all([np.isnan(one.values).any(axis=1) for one in submitted.values()], axis=0),
        "no group": grouping.groups.codes < 0,
        "a weight of 0": weighs == 0,
    }
    order = _Order.of(table, roles, columns, grouping, target.values)
    lacking["no time or series"] = order.position < 0
    reason = np.argmax([*lacking.values(), np.ones(len(table), np.bool_)], axis=0)
    dropped = dict(zip(lacking, np.bincount(reason, minlength=len(lacking)).tolist(), strict=False))
    if not len(rows := np.flatnonzero(reason == len(lacking))):
        why = "; ".join(f"{count:,} have {what}" for what, count in dropped.items() if count)
        raise InputError(f"No row of {table.main.title} can be judged: {why}.")
    _check_rows(table, target, submitted, rows)
    y, moments = target.values[rows], None if order.moment is None else ranks([order.moment[rows]])
    groups = grouping.groups
    if not columns.groups and moments is not None:
        groups = row_blocks(rows, order.moment, min(BLOCKS, int(moments.max()) + 1), len(table))  # type: ignore[arg-type]
    groups = groups.seen_in(rows)
    series = table.categories(columns.timing.series, fold).seen_in(rows) if columns.timing.series else None
    latest, guesses, naive = order.forecast(target, rows)
    weights = None if columns.weights is None else checked_weights(table, columns.weights, rows)
    data = Dataset.of(
        np.zeros((len(rows), 1)), y, groups.codes[rows], len(target.classes), latest, weights=weights
    )
    if columns.baseline:
        guesses.append(users_guess(table, target, columns.baseline, rows))
    submitted = {name: one.only(rows) for name, one in submitted.items()}
    leaks, vouched = unvouched(_copies(target, y, submitted), table, roles)
    labels = Labels(
        target=target.name,
        inputs=(),
        groups=tuple(groups.names),
        classes=target.classes,
        dropped_rows={what: count for what, count in dropped.items() if count},
        giveaways=tuple(leak.name for leak in leaks),
        vouched=vouched,
        table=table.main.title if table.main.is_file else None,
        grouped_by=tuple(columns.groups) if table.main.is_file else (),
        weights=columns.weights,
        baseline=columns.baseline,
        series=tuple(series.names) if series else (),
    )
    are_times = grouping.moment is not None or (not columns.groups and moments is not None)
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
    return Submission(problem, submitted)


def _target(table: Table, roles: Roles, columns: Columns, named: list[list[str]]) -> Target:
    """Numbers are classes where the predictions show that they are."""
    if not named or not all(named):
        raise InputError("Say which column holds the predictions, with --prediction.")
    if any(columns.target in some for some in named):
        raise InputError(f"{shown(columns.target)} is the target, so it cannot be a prediction too.")
    target = read_target(table, columns.target, roles)
    if roles.task is None and not target.classes and len(values := _distinct(target.values)) <= FEW_VALUES:
        classes = read_target(table, columns.target, replace(roles, task="classification"))
        given = np.concatenate([table.numbers(name) for some in named for name in some])
        given = given[~np.isnan(given)]
        are_risks = values.tolist() == [0, 1] and ((given >= 0) & (given <= 1)).all()
        by_class = any(len(some) > 1 and _columns_by_class(classes, some) for some in named)
        if are_risks or by_class or (len(values) == 2 and np.isin(given, values).all()):
            target = classes
    known = np.flatnonzero(~np.isnan(target.values))
    return target.seen_in(known, len(known))


def _distinct(values: Floats) -> Floats:
    return np.unique(values[~np.isnan(values)])


def _columns_by_class(target: Target, names: Sequence[str]) -> list[str] | None:
    """In the order of the classes, if each has one."""
    found = {target.class_named_in(name): name for name in names}
    is_whole = len(names) > 1 and len(found) == len(names) and set(found) == set(range(len(target.classes)))
    return [found[number] for number in range(len(names))] if is_whole else None


def _models(table: Table, target: Target, named: list[list[str]]) -> dict[str, Submitted]:
    found: dict[str, Submitted] = {}
    for names in named:
        if by_class := _columns_by_class(target, names):
            found[names[0].rpartition(": p(")[0] or ", ".join(names)] = Submitted(
                _probabilities(table, by_class)
            )
            continue
        for name in names:
            values, are_risks = target.predicted_by(table, name)
            if not target.classes:
                found[name] = Submitted(values[:, None])
            elif are_risks:
                found[name] = Submitted(np.column_stack([1 - values, values]))
            else:
                found[name] = _chosen(table, target, values, is_own=name == "prediction")
    if len(found) > MAX_MODELS:
        raise InputError(f"That makes {len(found):,} models, and the limit is {MAX_MODELS}.")
    return found


def _chosen(table: Table, target: Target, classes: Floats, is_own: bool) -> Submitted:
    """In a predictions.csv, the probabilities stand beside the chosen classes."""
    chosen, beside = (
        np.nan_to_num(classes).astype(np.int64),
        [n for n in table.main.names if n.startswith("p(")],
    )
    if is_own and (by_class := _columns_by_class(target, beside)):
        return Submitted(_probabilities(table, by_class), chosen)
    if is_own and target.event and len(beside) > 2:
        parts = [
            name for name in beside if Target("", classes, target.event).class_named_in(name) is not None
        ]
        risks = np.sum([table.numbers(name) for name in parts], axis=0).clip(0, 1)
        return Submitted(np.column_stack([1 - risks, risks]))
    return Submitted(
        np.where(np.isnan(classes)[:, None], np.nan, np.eye(len(target.classes))[chosen]), chosen
    )


def _probabilities(table: Table, names: list[str]) -> Floats:
    values = np.column_stack([table.numbers(name) for name in names])
    wrong = (np.abs(values.sum(axis=1) - 1) > ROUNDED) | (values < 0).any(axis=1)
    if wrong.any():
        raise InputError(
            f"In {table.place(int(wrong.argmax()))}, {listing(names)} are no probabilities that add to 1. "
            "If they are different models, give each its own --prediction."
        )
    return np.asarray(values / values.sum(axis=1, keepdims=True))


def _check_rows(table: Table, target: Target, submitted: dict[str, Submitted], rows: Ints) -> None:
    for name, one in submitted.items():
        if (blank := np.isnan(one.values[rows]).any(axis=1)).any():
            raise InputError(
                f"{shown(name)} is blank in {table.place(rows[blank][0])}, which another model predicts. "
                "Models must meet the same rows: fill it in, or remove the row."
            )
    target.seen_in(rows, len(rows))


def _grouping(table: Table, roles: Roles, columns: Columns) -> Grouping:
    if not columns.groups:
        return Grouping(Categories(["all rows"], np.zeros(len(table), np.int64)))
    grouping = column_groups(table, columns, roles.period)
    if len(grouping.groups.names) > MAX_JUDGED_GROUPS:
        raise InputError(
            f"There are {len(grouping.groups.names):,} groups, and the limit is {MAX_JUDGED_GROUPS:,}. "
            "If they are times, give them as --time, or make fewer with --period."
        )
    return grouping


def _copies(target: Target, y: Floats, submitted: dict[str, Submitted]) -> list[Leak]:
    are_same = [
        name for name, one in submitted.items() if not target.classes and (one.values[:, 0] == y).all()
    ]
    return [Leak("copy", name) for name in are_same if len(np.unique(y)) > FEW_VALUES]


@dataclass(frozen=True, eq=False)
class _Order:
    """Where the table's rows lie in time."""

    position: Ints
    """On the timeline, or -1 for a row that has no place there."""
    moment: Ints | None = None
    rows: Rows | None = None
    """The whole timeline, if the rows make series."""
    horizon: int = 0
    """0 if no earlier target was known when they were predicted."""

    @staticmethod
    def of(table: Table, roles: Roles, columns: Columns, grouping: Grouping, y: Floats) -> "_Order":
        timing, are_periods = columns.timing, grouping.moment is not None
        are_peers = bool(columns.groups) and not are_periods
        horizon = int(not are_peers) if roles.horizon is None else roles.horizon
        if are_peers and len(columns.groups) == 1:
            timing = replace(timing, series=timing.series or columns.groups[0])
        if not timing.time and grouping.moment is not None:
            series = table.categories(timing.series, fold).codes if timing.series else 0 * grouping.moment
            if ranks([series, grouping.moment]).max() + 1 == len(table):
                timing = replace(timing, time=tuple(columns.groups), dated=columns.period_column is not None)
            elif not _run_on(y, grouping.moment, series):
                return _Order(np.zeros(len(table), np.int64), grouping.moment)
        elif not timing.time and not roles.horizon:
            return _Order(np.zeros(len(table), np.int64))
        timing = replace(timing, lags=int(horizon > 0), horizon=max(horizon, 1))
        timeline = build_timeline(table, timing, y, training=True)
        position = np.full(len(table), -1)
        position[timeline.rows] = np.arange(len(timeline.rows))
        return _Order(position, timeline.moment, Rows(timeline, timing, position), horizon)

    def forecast(self, target: Target, tested: Ints) -> tuple[Floats | None, list[Guess], Floats | None]:
        """Of those rows: the last known values, the seasons' guesses, and their series' usual steps."""
        if self.rows is None:
            return None, [], None
        rows, y = replace(self.rows, positions=self.position[tested]), target.values
        timeline, places = rows.timeline, rows.positions
        naive = None if target.classes else naive_steps(rows, y, ~np.isin(np.arange(len(y)), tested))
        if not self.horizon:
            return None, [], naive
        earlier = timeline.last_known[np.maximum(places - self.horizon, 0)]
        is_ready = (timeline.depth[places] >= self.horizon) & (earlier >= 0)
        if not is_ready.any():
            raise InputError(f"No row has a target {self.horizon:,} steps before it. Lower --horizon.")
        # A series' first rows have no last value. The value as far ahead is as good a guess of them.
        later = np.minimum(places + self.horizon, len(timeline.rows) - 1)
        ahead = y[timeline.rows[later]]
        has_ahead = (timeline.series[later] == timeline.series[places]) & (later > places) & ~np.isnan(ahead)
        usual = np.quantile(y[tested], 0.5, method="lower")
        latest = np.where(is_ready, y[timeline.rows[earlier]], np.where(has_ahead, ahead, usual))
        guesses = [
            each if each.values is None else replace(each, values=np.where(is_ready, each.values, latest))
            for each in forecast_guesses(rows, y)
        ]
        return latest, guesses, naive


def _run_on(y: Floats, period: Ints, series: Ints) -> bool:
    """Whether the rows, as they are listed, are series that run through the periods in order."""
    order = np.argsort(series, kind="stable")
    order = order[~np.isnan(y[order])]
    within = np.diff(series[order]) == 0
    if not within.any() or (np.diff(period[order])[within] < 0).any():
        return False
    return bool(series.max() > series.min()) or (
        period.max() > period.min() and runs_on(y[order], period[order])
    )
