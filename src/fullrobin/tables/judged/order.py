"""Whether judged rows lie in time, and the guesses that earlier rows then allow.

| The user gives                   | The evidence is      | The last value and the seasons are rivals |
|----------------------------------|----------------------|-------------------------------------------|
| sites or subjects                | those groups         | with --time or --series                   |
| --time, --series, or periods of  | stretches of time    | always                                    |
| one series                       |                      |                                           |
| periods of other rows            | stretches of periods | never                                     |
| none of these                    | the rows             | never                                     |
"""

from dataclasses import dataclass, replace

import numpy as np

from fullrobin.common.arrays import Floats, Ints
from fullrobin.common.errors import InputError
from fullrobin.common.guess import Guess
from fullrobin.coordinator.evaluation.serial import runs_on
from fullrobin.tables.assembly.guesses import forecast_guesses, naive_steps
from fullrobin.tables.design.column_order import Grouping
from fullrobin.tables.design.outcome import Target
from fullrobin.tables.design.roles import Columns, find_columns
from fullrobin.tables.design.timeline import Rows, build_timeline, ranks
from fullrobin.tables.names import fold
from fullrobin.tables.options import Roles
from fullrobin.tables.parse.table import Table


@dataclass(frozen=True, eq=False)
class Order:
    """Where the table's rows lie in time."""

    position: Ints
    """On the timeline, or -1 for a row that has no place there."""
    moment: Ints | None = None
    rows: Rows | None = None
    """The whole timeline, if the rows make series."""
    horizon: int = 0
    """0 if no earlier target was known when they were predicted."""

    @staticmethod
    def of(table: Table, roles: Roles, columns: Columns, grouping: Grouping, y: Floats) -> "Order":
        timing, period = columns.timing, grouping.moment
        horizon = 1 if roles.horizon is None else roles.horizon
        is_forecast = horizon > 0 and bool(timing.time or timing.series or roles.horizon)
        if period is None and len(columns.groups) == 1:
            timing = replace(timing, series=timing.series or columns.groups[0])
        series = table.categories(timing.series, fold).codes if timing.series else np.zeros(len(y), np.int64)
        if not timing.time:
            if period is not None and ranks([series, period]).max() + 1 == len(table):
                timing = replace(timing, time=tuple(columns.groups), dated=columns.period_column is not None)
            elif is_forecast:  # Its time is found as a run's would be.
                timing = find_columns(
                    table, replace(roles, lags=1, horizon=None, series=timing.series)
                ).timing
            elif period is None or not _run_on(y, period, series):
                return Order(np.zeros(len(table), np.int64), period)
        timing = replace(timing, lags=int(horizon > 0), horizon=max(horizon, 1))
        timeline = build_timeline(table, timing, y, training=True)
        position = np.full(len(table), -1)
        position[timeline.rows] = np.arange(len(timeline.rows))
        return Order(position, timeline.moment, Rows(timeline, timing, position), horizon)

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
            raise InputError(
                f"No row has a target {self.horizon:,} steps before it, so there is no last value to beat. "
                "Add the earlier rows, with blank predictions."
            )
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
