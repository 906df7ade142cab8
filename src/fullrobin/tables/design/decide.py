"""All that is decided about a table before any model is known. Every model then meets the same test."""

from dataclasses import dataclass

import numpy as np

from fullrobin.common.arrays import Ints
from fullrobin.common.dataset import Decision
from fullrobin.tables.design.grouping import group_decision
from fullrobin.tables.design.outcome import Target, read_target, target_decision
from fullrobin.tables.design.partition import Partition, partition
from fullrobin.tables.design.roles import Columns, find_columns
from fullrobin.tables.design.subjects import with_subjects
from fullrobin.tables.options import Roles
from fullrobin.tables.parse.subtotals import without_subtotals
from fullrobin.tables.parse.table import Table


@dataclass(frozen=True, eq=False)
class Design:
    table: Table
    roles: Roles
    is_for_committee: bool
    columns: Columns
    target: Target
    parts: Partition
    used: Ints
    """The table's rows that are trained on, tested on, or read for lags."""
    decisions: tuple[Decision, ...]


def decide(table: Table, roles: Roles, *, committee: bool) -> Design:
    sources = [without_subtotals(source, table.reading, roles.target) for source in table.sources]
    table = table if sources == table.sources else Table(sources, table.reading)
    columns = find_columns(table, roles)
    target = read_target(table, columns.target, roles)
    if committee and not (roles.group or roles.blocks or roles.lags or roles.independent_rows):
        columns = with_subjects(table, columns, target.values)
    parts = partition(table, roles, columns, target.values, committee)
    used = np.flatnonzero(np.bincount(np.append(parts.rows.own, parts.rows.all_read())))
    target = target.seen_in(used, len(parts.rows.own))
    decisions = (
        target_decision(table, target, roles),
        group_decision(columns, parts.grouping),
        columns.ordered_by,
    )
    return Design(table, roles, committee, columns, target, parts, used, tuple(filter(None, decisions)))
