"""Which group each row is in, and whether the groups follow one another in time.

That decides what is tested on what, so it rests on the group and time columns alone. Any other column can
only raise a doubt, and a doubt is put to the user.
"""

import math
from contextlib import suppress
from dataclasses import replace

import numpy as np

from fullrobin.common.arrays import Floats, Ints
from fullrobin.common.dataset import IN_TIME, SEASONS, Decision
from fullrobin.common.errors import InputError
from fullrobin.tables.design.column_order import Grouping, order_of
from fullrobin.tables.design.folds import blocks
from fullrobin.tables.design.naming import WHOLE, naming
from fullrobin.tables.design.roles import Columns
from fullrobin.tables.design.selection import Selection
from fullrobin.tables.design.timeline import ranks
from fullrobin.tables.names import fold, listing, shown, split_list
from fullrobin.tables.options import Roles
from fullrobin.tables.parse.categories import Categories
from fullrobin.tables.parse.stamps import YEAR
from fullrobin.tables.parse.table import Table

_TOLD = "the order was given"


def decide_groups(table: Table, roles: Roles, columns: Columns, rows: Ints, matters: bool) -> Grouping:
    """By the group columns, in these rows. A doubt is raised only if it `matters`."""
    grouping = column_groups(table, columns, roles.period)
    if roles.order is not None:
        return _as_told(grouping, roles.order, rows)
    example = f"such as {listing(grouping.groups.names[:1])}"
    doubt = f"may be times, {example}" if grouping.is_in_doubt else None
    if grouping.moment is not None and grouping.unit < YEAR and not (columns.timing.time or roles.lags):
        codes = grouping.groups.codes
        rows = np.sort(rows[codes[rows] >= 0])
        steps = np.diff(codes[rows])
        recur = grouping.is_round and int(np.count_nonzero(steps)) >= len(np.unique(codes[rows]))
        if recur:
            grouping = replace(grouping, reason=SEASONS, moment=None)
        elif grouping.is_round and (steps > 0).any() and (steps < 0).any():
            doubt = "may run on past the end of the calendar, as October to March do"
        if matters and (witness := _denial(table, codes, rows, recur)):
            seem, do = (
                ("to come round again", "follow one another")
                if recur
                else ("to follow one another", "do not")
            )
            doubt = f"seem {seem}, but by {shown(witness)} they {do}"
    if doubt and matters:
        raise InputError(
            f"The groups in {listing(columns.groups)} {doubt}, and a model must not learn from its future. "
            "Give --order file if they first appear oldest first, --order sorted or their names from the "
            "oldest, or --order none if they are no times or pool several years."
        )
    return grouping


def _denial(table: Table, group: Ints, rows: Ints, recur: bool) -> str | None:
    """A column of years or dates by which the groups do not recur, if they seem to, or else do."""
    follow = {}
    for name in table.main.names:
        with suppress(InputError):
            if naming(name).unit == YEAR and table.kind(name) == "number":
                times = table.numbers(name)[rows]
            elif naming(name).unit and table.kind(name) == "date":
                times = table.dates(name).days[rows]
            else:
                continue
            follow[name] = follow_in_time(group[rows][~np.isnan(times)], times[~np.isnan(times)])
    return min(follow, key=follow.__getitem__) if follow and all(follow.values()) == recur else None


def group_decision(columns: Columns, grouping: Grouping) -> Decision:
    names = tuple(columns.groups) or tuple(filter(None, [columns.identifier]))
    choice = f"not {IN_TIME}" if grouping.moment is None else IN_TIME
    return Decision("groups", names, choice, grouping.reason, "--order" if columns.groups else "--group")


def column_groups(table: Table, columns: Columns, period: str | None) -> Grouping:
    parts = [_one_column(table, name, period, columns) for name in columns.groups]
    if len(parts) == 1:
        return parts[0]
    untimed = [part for part in parts if part.moment is None]
    units = [naming(name).unit or part.unit for name, part in zip(columns.groups, parts, strict=True)]
    order = parts if untimed else [parts[place] for place in np.argsort(np.negative(units), kind="stable")]
    complete = np.flatnonzero(np.min([part.groups.codes for part in parts], axis=0) >= 0)
    codes = np.full(len(table), -1)
    codes[complete] = ranks([part.groups.codes[complete] for part in order])
    names = [
        "/".join(_quoted(part.groups.names[part.groups.codes[row]]) for part in parts)
        for row in complete[np.unique(codes[complete], return_index=True)[1]]
    ]
    if untimed:
        return Grouping(Categories(names, codes), "not all of them are times")
    return replace(order[0], groups=Categories(names, codes), reason="all of them are times", moment=codes)


def _one_column(table: Table, name: str, period: str | None, columns: Columns) -> Grouping:
    grouping = order_of(table, name, period if name == columns.period_column else None)
    if grouping.moment is None and name in columns.timing.time:
        return Grouping(grouping.groups, "they order the rows", grouping.groups.codes, WHOLE)
    return grouping


def _quoted(label: str) -> str:
    """So that `a/b` with `c` is not named as `a` with `b/c` is."""
    return '"' + label.replace('"', '""') + '"' if "/" in label or '"' in label else label


def _as_told(grouping: Grouping, order: Selection, rows: Ints) -> Grouping:
    """By --order, which overrules every guess."""
    groups, word = grouping.groups, fold(order) if isinstance(order, str) else None
    if word == "none":
        return Grouping(groups, _TOLD)
    if word == "sorted":
        return Grouping(groups, _TOLD, groups.codes if grouping.moment is None else grouping.moment, WHOLE)
    codes = groups.codes[np.sort(rows)]
    labels = [groups.names[code] for code in dict.fromkeys(codes[codes >= 0].tolist())]
    if word != "file":
        known, present = set(map(fold, groups.names)), labels
        labels = split_list(order, lambda label: fold(label) in known)
        if unknown := [label for label in labels if fold(label) not in known]:
            raise InputError(
                f"--order takes none, sorted, file or groups, and {shown(unknown[0])} is no group. "
                f"The groups are {listing(groups.names, 6)}."
            )
        named = set(map(fold, labels))
        if lacking := [label for label in present if fold(label) not in named]:
            raise InputError(f"--order must name every group, and it lacks {listing(lacking)}.")
        if len(named) < len(labels):
            raise InputError("--order names a group twice.")
    groups = groups.in_order_of(labels, fold)
    return Grouping(groups, _TOLD, groups.codes, WHOLE)


def unnamed_groups(table: Table, roles: Roles, columns: Columns, rows: Ints, moment: Ints) -> Grouping:
    """Without group columns: subjects, blocks of rows, or single rows. `rows` are in time order."""
    size, count = len(table.main.row_numbers), roles.blocks
    if columns.subjects:
        return Grouping(columns.subjects, "subjects with several rows each")
    if roles.lags and not count:
        # Long enough that few rows have lags in another block, and at least five if there is room.
        moments = len(np.unique(moment[rows]))
        count = min(moments, max(5, moments // max(math.isqrt(moments), columns.timing.steps_back.stop)))
    if count:
        return Grouping(row_blocks(rows, moment, count, size), "consecutive blocks of rows", moment)
    codes = np.full(size, -1)
    codes[rows] = np.arange(len(rows))
    names = [f"row {number}" for number in table.main.row_numbers[rows].tolist()]
    return Grouping(Categories(names, codes), "single rows, with no sign of repeated subjects")


def row_blocks(rows: Ints, moment: Ints, count: int, size: int) -> Categories:
    """`rows`, which are in order, in `count` blocks. Rows of one moment stay together."""
    moments, positions = np.unique(moment[rows], return_inverse=True)
    codes = np.full(size, -1)
    check_blocks(len(moments), count, "rows")
    codes[rows] = blocks(len(moments), count)[positions]
    return Categories([str(block) for block in range(1, count + 1)], codes)


def check_blocks(items: int, count: int, what: str) -> None:
    if count > items:
        raise InputError(f"There are only {items:,} {what} to make {count:,} blocks of. Lower --blocks.")


def follow_in_time(group: Ints, moment: Ints | Floats) -> bool:
    """Months are times, but not those of several years."""
    return bool((np.diff(moment[np.lexsort((moment, group))]) >= 0).all())
