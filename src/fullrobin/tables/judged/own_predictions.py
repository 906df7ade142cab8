"""A predictions.csv of fullrobin's: what its columns are for, and what its run found besides."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import msgspec

from fullrobin.common.dataset import IN_TIME, Decision, Leak
from fullrobin.common.metrics.choice import is_built_in
from fullrobin.tables.cells import Source, Text
from fullrobin.tables.design.outcome import label_in
from fullrobin.tables.options import Roles
from fullrobin.tables.parse.table import Table

FIRST_COLUMNS = ("row", "group", "target", "prediction")
ROLES = {
    "target": "target",
    "group": "group",
    "weights": "weight",
    "baseline": "baseline",
    "series": "series",
}


@dataclass(frozen=True)
class _Rival:
    name: str
    answer: str


@dataclass(frozen=True)
class _Verdict:
    metric: str
    rows: int
    rivals: list[_Rival] = field(default_factory=list)


@dataclass(frozen=True)
class _Group:
    group: str


@dataclass(frozen=True)
class _Summary:
    by_group: list[_Group] = field(default_factory=list)
    decisions: list[Decision] = field(default_factory=list)
    verdict: _Verdict | None = None
    selection: _Verdict | None = None
    leaks: list[Leak] = field(default_factory=list)


@dataclass(frozen=True)
class Origin:
    """From the summary.json beside the file."""

    metric: str | None = None
    """Never the user's own, since a folder's word is no reason to run code."""
    leaks: tuple[Leak, ...] = ()
    unbeaten: tuple[str, ...] = ()
    """The rivals that the model was not shown to beat, under that metric."""
    order: str | list[str] | None = None
    """As --order."""


def is_own(table: Table) -> bool:
    return tuple(table.main.names[: len(FIRST_COLUMNS)]) == FIRST_COLUMNS


def unescaped(source: Source) -> Source:
    """Text that a spreadsheet would run as a formula has an apostrophe before it in the cells."""
    columns = [
        cells.substitute(r"^'([-+=@])", r"\1") if isinstance(cells, Text) else cells
        for cells in source.columns
    ]
    return replace(source, columns=columns)


def probability_columns(table: Table) -> list[str]:
    return [name for name in table.main.names if name.startswith("p(")] if is_own(table) else []


def with_own_roles(table: Table, roles: Roles) -> Roles:
    """Whatever the user gives prevails."""
    own = {
        role: name for role, name in ROLES.items() if name in table.main.names and not getattr(roles, role)
    }
    # Its baseline stands for a forecast's rivals, whose horizon it does not tell.
    roles = replace(roles, horizon=roles.horizon or 0, **own)  # type: ignore[arg-type]
    columns = probability_columns(table)
    if len(columns) == 2 and not roles.event:  # They are in the order that its run had them.
        roles = replace(roles, event=[label_in(columns[1])])
    return replace(roles, task=roles.task or ("classification" if columns else "regression"))


def origin_of(path: Path, rows: int) -> Origin:
    with suppress(OSError, msgspec.MsgspecError):
        summary = msgspec.json.decode(path.with_name("summary.json").read_bytes(), type=_Summary)
        if (verdict := summary.verdict or summary.selection) and verdict.rows == rows:
            unbeaten = tuple(rival.name for rival in verdict.rivals if rival.answer != "better")
            metric = verdict.metric if is_built_in(verdict.metric) else None
            return Origin(metric, tuple(summary.leaks), unbeaten, _order(summary))
    return Origin()


def _order(summary: _Summary) -> str | list[str] | None:
    """The file calls its groups `group`, so it does not tell all that its run knew of them."""
    for decision in summary.decisions:
        if decision.role == "groups":
            return (
                [each.group for each in summary.by_group] or "sorted"
                if decision.choice == IN_TIME
                else "none"
            )
    return None
