"""What is judged: some rows, and predictions of them that were made without them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from fullrobin.common.arrays import Floats, Ints
from fullrobin.common.dataset import Problem, Scope
from fullrobin.common.metrics.losses import squared_miss, squared_probability_miss
from fullrobin.common.metrics.metric import Metric, MetricFailed
from fullrobin.common.metrics.truth import Truth
from fullrobin.coordinator.evaluation.serial import bartlett_factor, may_be_spurious, runs_on
from fullrobin.coordinator.evaluation.units import Units

ENOUGH_GROUPS = 5
"""With fewer, the evidence on chosen test rows is the rows themselves."""
MOST_RESCORINGS = 20
"""Of a user's own metric, which has to be called again without each unit."""


@dataclass(frozen=True, eq=False, kw_only=True)
class TestedRows(Truth):
    """They hold targets, so no store of a round robin keeps them."""

    group_names: tuple[str, ...]
    numbers: Ints
    """As in the user's table."""
    scope: Scope = "these test rows"
    is_binary: bool = False
    """Whether all the table's targets are 0 or 1, so that numbers predicted for them are risks."""
    time: Ints | None = None
    """Each row's rank in time, if the rows have an order. Rows of the same time share one."""
    sequence: Ints | None = None
    """Each row's place among those of its time, if that is not as they are listed."""
    horizon: int | None = None
    """How many steps ahead a forecast looks."""
    groups_are_times: bool = False
    folds: Units | None = None
    """For new groups or rows: the units that were left out in turn."""
    series: Ints | None = None
    series_names: tuple[str, ...] = ()
    """Both in a panel."""
    are_from_elsewhere: bool = False
    """Whether the predictions came ready made, so that nothing is known of their trainings."""

    @staticmethod
    def of(problem: Problem, rows: Ints) -> "TestedRows":
        data = problem.dataset

        def some(column: Any) -> Any:
            return None if column is None else column[rows]

        return TestedRows(
            **vars(data.truth.only(rows)),
            group_names=problem.labels.own_groups,
            numbers=rows if problem.row_numbers is None else problem.row_numbers[rows],
            scope=problem.scope,
            is_binary=data.is_binary,
            time=some(problem.moments),
            sequence=some(problem.sequence),
            horizon=None if data.latest is None else problem.horizon,
            series=some(problem.series),
            series_names=problem.labels.series,
        )

    def only(self, places: Ints) -> "TestedRows":
        """Some of them, as a test of their own."""
        names = ("y", "group", "weights", "naive", "numbers", "time", "sequence", "series")
        columns = {name: getattr(self, name) for name in names}
        some = {name: None if column is None else column[places] for name, column in columns.items()}
        return replace(self, scope="these test rows", folds=None, **some)  # type: ignore[arg-type]

    @cached_property
    def by_group(self) -> Units:
        return Units.groups(self.group)

    @property
    def has_peer_groups(self) -> bool:
        """Whether one more group would be like these, and no later time or single row."""
        return self.scope in ("new groups", "these test rows") and not self.groups_are_times

    @cached_property
    def in_time(self) -> Ints:
        """Their places, by what is known of their time, and then as they were listed."""
        return np.lexsort([key for key in (self.numbers, self.sequence, self.time) if key is not None])

    @cached_property
    def in_order(self) -> Ints:
        """The same, group after group."""
        return self.in_time[np.argsort(self.group[self.in_time], kind="stable")]

    def units(self, *losses: Floats, is_series: bool = False) -> Units:
        """The pieces of evidence. In a series they depend on how long these losses remember."""
        if self.folds is not None:
            return self.folds
        if self.scope == "later periods" and self.time is not None:
            return Units.stretches(self.time, self.horizon or 1, *losses)
        if self.by_group.count >= ENOUGH_GROUPS and not self.groups_are_times:
            return self.by_group
        if self.time is None:
            return (
                Units.stretches(np.argsort(self.in_order), 1, *losses) if is_series else Units.rows(len(self))
            )
        if self.horizon is None and len(np.unique(self.time)) < ENOUGH_GROUPS:
            return Units.as_listed(len(self), *losses)  # All that is known of a row's time is, say, its year.
        return Units.stretches(self.time, self.horizon or 1, *losses)


@dataclass(frozen=True, eq=False)
class Predictions:
    """By a model, or by a rival to it."""

    rows: TestedRows
    values: Floats
    """Rows by outputs: a number, or a probability for each class."""
    chosen: Ints | None = None
    """Each row's predicted class, where that need not be the likeliest, as with a tuned threshold."""
    refits: Floats | None = None
    """Folds by strata: the summed losses of the whole test, had that fold never been collected."""
    name: str = "the model"
    is_users: bool = False
    """Whether it is the baseline that the user gave."""
    beside: Floats | None = None
    """The values of its baseline, for predictions.csv, where its targets alone would not give those."""

    def only(self, places: Ints) -> "Predictions":
        chosen = None if self.chosen is None else self.chosen[places]
        beside = None if self.beside is None else self.beside[places]
        values = self.values[places]
        return replace(
            self, rows=self.rows.only(places), values=values, chosen=chosen, refits=None, beside=beside
        )

    @property
    def classes(self) -> Ints:
        """Each row's predicted class."""
        return self.values.argmax(axis=1) if self.chosen is None else self.chosen

    @property
    def probabilities(self) -> Floats | None:
        """Rows by classes."""
        if self.rows.classes:
            return self.values
        return np.column_stack([1 - self.values, self.values]) if self.rows.is_binary else None

    @cached_property
    def are_scores(self) -> bool:
        """Whether they rank the rows of two classes, but are no probabilities."""
        return self.rows.classes == 2 and not -1e-6 <= self.values.min() <= self.values.max() <= 1 + 1e-6

    @cached_property
    def are_classes(self) -> bool:
        """Whether they name a class, and give no probability."""
        return self.chosen is not None and bool(((self.values == 0) | (self.values == 1)).all())

    @cached_property
    def serial_factor(self) -> float:
        """Above 1 if the targets and these predictions are both series within the groups."""
        order = self.rows.in_order
        return bartlett_factor(*self._as_numbers(order), self.rows.by_group.of_row[order])

    @cached_property
    def is_spurious(self) -> bool:
        """Whether parts of one series, left out in turn, may have been merely interpolated from the rest."""
        rows = self.rows
        if rows.folds is None or rows.horizon is not None:
            return False
        group, (y, predicted) = rows.group[rows.in_time], self._as_numbers(rows.in_time)
        are_parts = int(np.count_nonzero(np.diff(group))) < rows.by_group.count
        is_one_series = rows.folds.kind == "stretch" or (are_parts and runs_on(y, group))
        return is_one_series and may_be_spurious(y, predicted)

    def _as_numbers(self, order: Ints) -> tuple[Floats, Floats]:
        """The targets and the predictions. Of classes, the commonest against the rest."""
        y = self.rows.y[order]
        number = np.bincount(y.astype(np.int64)).argmax() if self.rows.classes else 0
        return 1.0 * (y == number) if self.rows.classes else y, self.values[order, number]

    def losses(self, metric: Metric) -> Floats:
        if metric.name not in self._losses:
            self._losses[metric.name] = metric.losses(self.rows, self._scored(metric))
        return self._losses[metric.name]

    def error(self, metric: Metric) -> float:
        return metric.of_losses(self.losses(metric), self.rows)

    def errors(self, metric: Metric, units: Units) -> Floats:
        """The replicates of the error."""
        if not (metric.own and _parts_groups(units, self.rows)):
            return units.errors(metric, self.rows, self.losses(metric), self.refits)
        rests = (np.flatnonzero(units.of_row != unit) for unit in range(units.count))
        try:
            scored = self._scored(metric)
            again = [
                metric.score(self.rows.only(rest), scored[rest]) if len(rest) else np.nan for rest in rests
            ]
        except MetricFailed:  # What is left of a small group may have, say, one class.
            again = [np.nan] * units.count
        return np.array([self.error(metric), *again])

    def errors_by(self, parts: Units, metric: Metric) -> Floats:
        cells = self.rows, parts.of_row, parts.count
        return metric.errors(metric.sums(self.losses(metric), *cells).clip(0), metric.totals(*cells))

    def errors_by_group(self, metric: Metric) -> Floats:
        """In the order of the groups' numbers."""
        return self.errors_by(self.rows.by_group, metric)

    def _scored(self, metric: Metric) -> Floats:
        is_choice = metric.needs == "classes" and self.chosen is not None
        return np.eye(self.rows.classes)[self.classes] if is_choice else self.values

    @cached_property
    def _losses(self) -> dict[str, Floats]:
        return {}


def units_for(model: Predictions, rival: Predictions, metric: Metric, as_peers: bool = False) -> Units:
    """The pieces of evidence on which they are compared. Unless they are peers, the model decides."""
    rows = model.rows
    if metric.own:  # It has no loss for a row, so the rows' memory is judged by their squared misses.
        loss = squared_probability_miss if rows.classes else squared_miss
        own, other = loss(rows.y, model.values), loss(rows.y, rival.values)
    else:
        own, other = model.losses(metric), rival.losses(metric)
    is_series = rows.folds is None and max(model.serial_factor, rival.serial_factor if as_peers else 1) > 1
    units = rows.units(own, other - own, *[other] * as_peers, is_series=is_series)
    return units.dealt(MOST_RESCORINGS) if metric.own and _parts_groups(units, rows) else units


def _parts_groups(units: Units, rows: TestedRows) -> bool:
    """Whether the rows that a metric of groups scores together lie in several units."""
    unit_of = np.empty(len(rows), np.int64)
    unit_of[rows.scored_with] = units.of_row
    return bool((unit_of[rows.scored_with] != units.of_row).any())
