"""Which rows train in which group, which test, and which are dropped."""

import math
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from fullrobin.common.arrays import Bools, Floats, Ints
from fullrobin.common.errors import InputError
from fullrobin.common.limits import MAX_SAMPLED_GROUPS
from fullrobin.common.splits import Splits, cut_into_pieces
from fullrobin.tables.categories import Categories
from fullrobin.tables.columns import Columns
from fullrobin.tables.file_order import check_file_order
from fullrobin.tables.groups import UNUSED, Split, column_groups, merge_groups, row_blocks, split_groups
from fullrobin.tables.inputs import Input
from fullrobin.tables.matrix import check_inputs
from fullrobin.tables.names import listing, shown
from fullrobin.tables.options import Roles
from fullrobin.tables.rows import Rows, usable_rows
from fullrobin.tables.table import Table
from fullrobin.tables.timeline import build_timeline


@dataclass(frozen=True)
class Partition:
    rows: Rows
    split: Split
    dropped: dict[str, int]
    """How many rows of the chosen groups were dropped, by reason."""

    piece: Ints
    splits: Splits
    trains: Bools
    """By row: whether the training on all training groups has it."""


def partition(table: Table, roles: Roles, columns: Columns, y: Floats, committee: bool) -> Partition:
    timeline = build_timeline(table, columns.timing, y)
    if roles.lags and not columns.timing.time:
        check_file_order(table, columns, timeline)
    rows, dropped = usable_rows(timeline, columns.timing, y)
    if not table.in_main[rows.own].any():
        counts = {reason: len(lost) for reason, lost in dropped.items()}
        raise InputError(f"No row of {table.main.title} can be used{_reasons(counts)}.")
    split, unselected = _split(table, roles, columns, rows, committee)
    unused = split.owner[rows.own] == UNUSED
    rows, dropped["no group"] = rows.where(~unused), rows.own[unused]
    check_inputs([Input(columns.target)], columns.timing, len(rows.own))  # Before each lag is gone through.
    held_back = len(split.test_groups) or len(table.sources) - 1
    trains = _trains(split.owner[rows.own], rows, len(split.groups), held_back)
    dropped["overlapping the test rows"] = rows.own[~trains & (split.owner[rows.own] < len(split.groups))]
    counts = {"units, notes or totals": sum(source.skipped_rows for source in table.sources)}
    counts |= {reason: int((~unselected[lost]).sum()) for reason, lost in dropped.items()}
    counts = {reason: count for reason, count in counts.items() if count}
    if len(table.sources) > 1 and table.in_main[rows.own].all():
        raise InputError(f"No row of {table.sources[1].title} can be tested on{_reasons(counts)}.")
    split = _without_emptied(split, rows.own[trains], held_back)
    _check(roles, split, counts, committee)
    used = split.owner[rows.own] != UNUSED
    rows = rows.where(used)
    piece, splits = cut_into_pieces(split.owner[rows.own], rows.windows)
    return Partition(rows, split, counts, piece, splits.holding_back(held_back), trains[used])


def _trains(group: Ints, rows: Rows, training_groups: int, held_back: int) -> Bools:
    """Which rows are of a training group, and overlap no test group."""
    trains = group < training_groups
    if held_back and rows.windows is not None and 0 < trains.sum() < len(trains):
        piece, splits = cut_into_pieces((~trains).astype(np.int64), rows.windows)
        trains = splits.draws(np.array([[1, 0]], np.uint16), np.array([[False, True]]))[0, piece] > 0
    return trains


def _reasons(dropped: dict[str, int]) -> str:
    counts = "; ".join(f"{count:,} dropped: {reason}" for reason, count in dropped.items() if count)
    return f" ({counts})" if counts else ""


def _split(table: Table, roles: Roles, columns: Columns, rows: Rows, committee: bool) -> tuple[Split, Bools]:
    """Every row's part, and which rows are in groups that the user passed over."""
    as_they_are = not (committee or roles.period or roles.blocks or roles.train)
    if columns.group and as_they_are and table.has_countless_labels(columns.group):
        raise _too_many("thousands of", roles)
    own = rows.own[table.in_main[rows.own]]
    groups = _groups(table, roles, columns, rows, own)
    usable = own[groups.codes[own] >= 0]
    if not len(usable):
        raise InputError(f"No row of {table.main.title} has both a target and a group.")
    hold_out = not committee and len(table.sources) == 1 and roles.test != "complement"
    split = split_groups(groups, usable, roles.train, roles.test if hold_out else None, hold_out)
    if roles.blocks and columns.group:
        split = merge_groups(split, roles.blocks)
    tested = len(table) - len(split.owner)
    unselected = (split.owner == UNUSED) & (groups.codes >= 0)
    if roles.train is None:  # Then a group is unused only because all its rows were dropped.
        unselected[:] = False
    owner = np.pad(split.owner, (0, tested), constant_values=len(split.groups))
    return replace(split, owner=owner), np.pad(unselected, (0, tested))


def _groups(table: Table, roles: Roles, columns: Columns, rows: Rows, own: Ints) -> Categories:
    size, moment = len(table.main.row_numbers), rows.timeline.moment
    if columns.group:
        return column_groups(table, columns.group, roles.period)
    if roles.blocks:
        return row_blocks(own, moment, roles.blocks, size)
    if roles.lags:
        # Long enough that few rows have lags in another block, and at least five if there is room.
        moments = len(np.unique(moment[own]))
        length = max(math.isqrt(moments), columns.timing.steps_back.stop)
        return row_blocks(own, moment, min(moments, max(5, moments // length)), size)
    codes = np.full(size, -1)
    codes[own] = np.arange(len(own))
    return Categories([f"row {number}" for number in table.main.row_numbers[own].tolist()], codes)


def _without_emptied(split: Split, training_rows: Ints, held_back: int) -> Split:
    has_rows = np.bincount(split.owner[training_rows], minlength=len(split.groups)) > 0
    kept = np.concatenate([has_rows, np.ones(held_back, np.bool_), [False]])
    owners = np.where(kept, np.cumsum(kept) - 1, UNUSED)
    return replace(split, owner=owners[split.owner], groups=list(compress(split.groups, has_rows)))


def _too_many(count: str, roles: Roles) -> InputError:
    return InputError(
        f"There are {count} training groups, and the limit is {MAX_SAMPLED_GROUPS}. "
        f"Make fewer with {'a longer ' if roles.period else ''}--period (for dates) or --blocks."
    )


def _check(roles: Roles, split: Split, dropped: dict[str, int], committee: bool) -> None:
    groups, tests = split.groups, split.test_groups
    if len(groups) < 2:
        have = f"only one group, {listing(groups)}," if groups else "no group"
        tested = f" with {listing(tests, 4)} kept for testing" if tests else ""
        raise InputError(
            f"There is {have} to train on{tested}{_reasons(dropped)}, and at least two groups "
            "are needed. Check --group, --train and --test, or cut the rows into groups with --blocks."
        )
    if len(groups) > MAX_SAMPLED_GROUPS and not committee:
        raise _too_many(f"{len(groups):,}", roles)
    by_default = [*(groups if roles.train is None else ()), *(tests if roles.test is None else ())]
    for name in by_default:
        if name.casefold() in ("total", "subtotal", "grand total"):
            raise InputError(
                f"The group {shown(name)} seems to add up the others. Remove its rows, "
                "or choose the groups with --train and --test."
            )
