"""The user's options checked against each other and the table: which column plays which part."""

from dataclasses import dataclass

from fullrobin.common.errors import InputError
from fullrobin.tables.design.time_columns import has_date_format, holds_dates, unit_of
from fullrobin.tables.design.timeline import Timing, guess_time
from fullrobin.tables.names import listing, shown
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


def find_columns(table: Table, roles: Roles) -> Columns:
    target = table.find(roles.target)
    groups = table.find_all(roles.group or ())
    if roles.group and not groups:
        raise InputError("--group names no column.")
    period_column = None
    if roles.period:
        period_column = max(groups, key=lambda name: (table.kind(name) == "date", unit_of(name) or 0))
    dropped = table.find_all(roles.drop or ())
    timing = _timing(table, roles, target, groups, period_column, dropped)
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
    return Columns(target, groups, period_column, timing, candidates, None, None, weights, baseline, known)


def _timing(
    table: Table, roles: Roles, target: str, groups: list[str], period_column: str | None, dropped: list[str]
) -> Timing:
    series = None if roles.series is None else table.find(roles.series)
    as_in_file = roles.time == "file" and not table.main.has("file")
    time = [] if as_in_file else table.find_all(roles.time or ())
    guessed = False
    if not (time or as_in_file) and (roles.lags or roles.every):
        labels = [name for name in groups if not holds_dates(table, name)]
        time = [period_column] if period_column else _date_column(table, [target, series, *labels], dropped)
        guessed = not time
    if roles.every and not time:
        raise InputError("--every needs dates. Name their column with --time.")
    dated = any(
        roles.every or name == period_column or table.kind(name) == "date" or has_date_format(table, name)
        for name in time[:1]
    )
    time = guess_time(table, series, groups, target) if guessed else time
    return Timing(
        tuple(time), dated, series, roles.every, roles.lags or 0, roles.horizon or 1, roles.changes, guessed
    )


def _date_column(table: Table, excluded: list[str | None], dropped: list[str]) -> list[str]:
    """The table's own dates, if it has any. By its order alone, a newest-first file would run backwards."""
    dates = [
        name
        for name in table.main.names
        if name not in excluded and (table.kind(name) == "date" or holds_dates(table, name))
    ]
    dates = [name for name in dates if name not in dropped] or dates
    if len(dates) > 1:
        raise InputError(
            f"The columns {listing(dates)} all hold dates. Say which orders the rows with --time."
        )
    return dates
