"""What is judged: some rows, and predictions of them that were made without them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fullrobin.common.arrays import Floats, Ints
from fullrobin.common.dataset import Scope
from fullrobin.common.metrics.metric import Metric
from fullrobin.coordinator.evaluation.serial import bartlett_factor, may_be_spurious, runs_on
from fullrobin.coordinator.evaluation.units import Units

ENOUGH_GROUPS = 5
"""With fewer, the evidence on chosen test rows is the rows themselves."""


@dataclass(frozen=True, eq=False, kw_only=True)
class TestedRows:
    """They hold targets, so no store of a round robin keeps them."""

    y: Floats
    classes: int
    """How many there are, or 0 for numbers."""
    group: Ints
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

    def __len__(self) -> int:
        return len(self.y)

    def only(self, places: Ints) -> "TestedRows":
        """Some of them, as a test of their own."""
        columns = {name: getattr(self, name) for name in ("y", "group", "numbers", "time", "sequence")}
        some = {name: None if column is None else column[places] for name, column in columns.items()}
        return replace(self, scope="these test rows", folds=None, **some)  # type: ignore[arg-type]

    @cached_property
    def by_group(self) -> Units:
        return Units.groups(self.group)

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

    def only(self, places: Ints) -> "Predictions":
        chosen = None if self.chosen is None else self.chosen[places]
        return Predictions(self.rows.only(places), self.values[places], chosen, None, self.name)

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
        is_choice = metric.needs == "classes" and self.chosen is not None
        return metric.loss(self.rows.y, np.eye(self.rows.classes)[self.classes] if is_choice else self.values)

    def error(self, metric: Metric) -> float:
        return metric.of_losses(self.losses(metric), self.rows.y, self.rows.classes)

    def errors(self, metric: Metric, units: Units) -> Floats:
        """The replicates of the error."""
        return units.errors(metric, self.rows.y, self.rows.classes, self.losses(metric), self.refits)

    def errors_by_group(self, metric: Metric) -> Floats:
        """In the order of the groups' numbers."""
        rows = self.rows
        cells = rows.y, rows.classes, rows.by_group.of_row, rows.by_group.count
        return metric.errors(metric.sums(self.losses(metric), *cells), metric.totals(*cells))
