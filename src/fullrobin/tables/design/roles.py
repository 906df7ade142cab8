"""The user's options checked against each other and the table: which column plays which part."""

from dataclasses import dataclass

from fullrobin.common.dataset import Decision
from fullrobin.common.errors import InputError
from fullrobin.tables.design.naming import naming
from fullrobin.tables.design.row_order import decide_timing
from fullrobin.tables.design.timeline import Timing
from fullrobin.tables.names import shown
from fullrobin.tables.options import Roles
from fullrobin.tables.parse.categories import Categories
from fullrobin.tables.parse.table import Table


@dataclass(frozen=True)
class Columns:
    target: str
    groups: list[str]
    """The columns whose values, taken together, are a row's group."""
    period_column: str | None
    """The one of them that --period applies to."""
    timing: Timing
    candidates: list[str]
    """The columns that may become inputs, besides the target's own lags."""
    identifier: str | None = None
    subjects: Categories | None = None
    """A column that a committee found to repeat with its subjects, and the groups that it makes."""
    weights: str | None = None
    baseline: str | None = None
    known: tuple[str, ...] = ()
    ordered_by: Decision | None = None

    @property
    def named_groups(self) -> tuple[str, ...]:
        """Without a bare array's name, which says nothing."""
        return tuple(name for name in self.groups if name.rstrip("*") != "groups")


def find_columns(table: Table, roles: Roles) -> Columns:
    target = table.find(roles.target)
    groups = table.find_all(roles.group or ())
    if roles.group and not groups:
        raise InputError("--group names no column.")
    period_column = None
    if roles.period:
        period_column = max(groups, key=lambda name: (table.kind(name) == "date", naming(name).unit or 0))
    dropped = table.find_all(roles.drop or ())
    timing, ordered_by = decide_timing(table, roles, target, groups, period_column, dropped)
    if target in (*groups, timing.series, *timing.time):
        raise InputError(f"{shown(target)} is the target, so it cannot also group or order the rows.")
    weights, baseline = (
        None if name is None else table.find(name) for name in (roles.weights, roles.baseline)
    )
    known = tuple(name for name in table.find_all(roles.known or ()) if name not in dropped)
    for option, names in {"--weights": [weights], "--baseline": [baseline], "--known": known}.items():
        if target in names:
            raise InputError(f"{shown(target)} is the target, so it cannot be given as {option}.")
    if roles.features is not None:
        candidates = table.find_all(roles.features)
        if target in candidates and not roles.lags:
            raise InputError(
                f"{shown(target)} is the target, so it cannot be an input. Take it out of --features."
            )
    else:
        taken = (*groups, timing.series, *timing.time, weights, baseline)
        candidates = [] if roles.lags else [name for name in table.main.names if name not in taken]
    candidates = [name for name in candidates if name not in (target, *dropped)]
    return Columns(
        target, groups, period_column, timing, candidates, None, None, weights, baseline, known, ordered_by
    )
