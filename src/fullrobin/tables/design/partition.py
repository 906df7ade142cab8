"""Which groups train and which test, and which rows are dropped."""

from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from fullrobin.common.arrays import Bools, Floats, Ints
from fullrobin.common.dataset import Scope
from fullrobin.common.errors import InputError
from fullrobin.common.limits import MAX_GROUPS
from fullrobin.common.splits import Splits, cut_into_pieces
from fullrobin.tables.design.column_order import Grouping
from fullrobin.tables.design.folds import consecutive, deal
from fullrobin.tables.design.grouping import (
    check_blocks,
    column_groups,
    decide_groups,
    follow_in_time,
    unnamed_groups,
)
from fullrobin.tables.design.inputs import Input, check_inputs
from fullrobin.tables.design.roles import Columns
from fullrobin.tables.design.selection import Selection, chosen_groups
from fullrobin.tables.design.timeline import Rows, build_timeline, ranks, usable_rows
from fullrobin.tables.names import listing, shown
from fullrobin.tables.options import Roles
from fullrobin.tables.parse.categories import Categories
from fullrobin.tables.parse.table import Table

UNUSED = -1
"""Stands for the group of a row that neither trains nor tests."""


@dataclass(frozen=True)
class Split:
    owner: Ints
    """For each row: its group or UNUSED. The test groups are numbered after the others."""
    groups: list[str]
    test_groups: list[str]
    scope: Scope
    in_time: bool = False
    """Whether the groups follow one another."""


def _test_file_groups(table: Table, columns: Columns, period: str | None, rows: Ints) -> Categories:
    """The groups of these rows of a test file. Without a usable column they are one, with no name."""
    one = Categories([], np.zeros(len(table), np.int64))
    if not columns.groups or not all(map(table.sources[1].has, columns.groups)):
        return one
    try:
        found = column_groups(table, columns, period).groups.seen_in(rows)
    except InputError:  # The rows can be tested on all the same.
        return one
    if not 0 < len(found.names) <= MAX_GROUPS:
        return one
    names = [*found.names, *["(no group)"] * bool((found.codes[rows] < 0).any())]
    return Categories(names, found.codes % len(names))


def _split_groups(
    groups: Categories, usable: Ints, train: Selection | None, test: Selection | None, hold_out: bool
) -> Split:
    """With `hold_out`, the last fifth of the groups is the test."""
    has_rows = np.bincount(groups.codes[usable], minlength=len(groups.names)) > 0
    present = np.flatnonzero(has_rows).tolist()
    training = None if train is None else chosen_groups(train, groups.names, has_rows, "--train")
    testing = set() if test is None else chosen_groups(test, groups.names, has_rows, "--test")
    if hold_out:
        testing = set(present[-max(1, len(present) // 5) :]) - (training or set())
        if not testing:
            raise InputError(
                "--train takes the last groups, which would be the test. Choose others with --test."
            )
    if training is None:
        training = set(present) - testing
    if training & testing:
        both = listing(groups.names[code] for code in sorted(training & testing))
        raise InputError(f"--train and --test overlap in {both}. A group can be in only one of them.")
    owners = np.full(len(groups.names) + 1, UNUSED)
    owners[sorted(training)] = np.arange(len(training))
    owners[sorted(testing)] = len(training) + np.arange(len(testing))
    names = [[groups.names[code] for code in sorted(part)] for part in (training, testing)]
    forwards = hold_out and max(training, default=-1) < min(testing)
    scope: Scope = "later periods" if forwards else "these test rows" if testing else "new groups"
    return Split(owners[groups.codes], names[0], names[1], scope)


def _merge_groups(split: Split, count: int) -> Split:
    """The training groups in `count` consecutive blocks, each named by its range."""
    check_blocks(len(split.groups), count, "training groups")
    block, names = consecutive(split.groups, count)
    owners = np.concatenate([block, count + np.arange(len(split.test_groups)), [UNUSED]])
    return replace(split, owner=owners[split.owner], groups=names)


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
    moments: Ints | None
    grouping: Grouping
    own_group: Ints
    own_names: list[str]
    """Each row's group as the user knows it, and their names."""
    fold_of: Ints | None
    """By such a group, if they were dealt. The split is then of the folds."""


def partition(table: Table, roles: Roles, columns: Columns, y: Floats, committee: bool) -> Partition:
    timeline = build_timeline(table, columns.timing, y, training=True)
    rows, dropped = usable_rows(timeline, columns.timing, y)
    if columns.weights:
        is_void = table.numbers(columns.weights)[rows.own] == 0
        rows, dropped["a weight of 0"] = rows.where(~is_void), rows.own[is_void]
    if not table.in_main[rows.own].any():
        counts = {reason: len(lost) for reason, lost in dropped.items()}
        raise InputError(f"No row of {table.main.title} can be used{_reasons(counts)}.")
    split, unselected, moment, grouping = _split(table, roles, columns, rows, committee)
    unused = split.owner[rows.own] == UNUSED
    rows, dropped["no group"] = rows.where(~unused), rows.own[unused]
    if committee and split.in_time and not roles.lags:
        rows = replace(rows, positions=rows.positions[np.argsort(split.owner[rows.own], kind="stable")])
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
    own_group = split.owner[rows.own]
    own_names = [*split.groups, *split.test_groups, "the test file"][: own_group.max() + 1]
    dealt = (
        None if committee else deal(own_group, y[rows.own], split.groups, split.test_groups, split.in_time)
    )
    if dealt:
        owner = np.append(dealt.fold, UNUSED)[split.owner]
        split, held_back = (
            Split(owner, dealt.training, dealt.testing, split.scope),
            len(dealt.testing) or held_back,
        )
    piece, splits = cut_into_pieces(split.owner[rows.own], rows.windows)
    moments = None if moment is None else ranks([moment[rows.own]])
    return Partition(
        rows,
        split,
        counts,
        piece,
        splits.holding_back(held_back),
        trains[used],
        moments,
        grouping,
        own_group,
        own_names,
        dealt.fold if dealt else None,
    )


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


def _split(
    table: Table, roles: Roles, columns: Columns, rows: Rows, committee: bool
) -> tuple[Split, Bools, Ints | None, Grouping]:
    """Every row's part, which rows are in groups that the user passed over, and their order in time."""
    as_they_are = not (committee or roles.period or roles.blocks or roles.train)
    for name in columns.groups if as_they_are else ():  # Before they are sorted, which would take long.
        if table.has_countless_labels(name) and (count := table.count_spellings(name)) > 2 * MAX_GROUPS:
            raise _too_many(count, roles)
    own = rows.own[table.in_main[rows.own]]
    chooses_test = roles.test is None and len(table.sources) == 1
    if columns.groups:
        grouping = decide_groups(table.main_only(), roles, columns, own, matters=chooses_test)
    else:
        grouping = unnamed_groups(table.main_only(), roles, columns, own, rows.timeline.moment)
    groups, moment = grouping.groups, grouping.moment
    if not len(usable := own[groups.codes[own] >= 0]):
        raise InputError(f"No row of {table.main.title} has both a target and a group.")
    if columns.timing.time or roles.lags:
        moment = rows.timeline.moment
        if grouping.moment is not None and not follow_in_time(groups.codes[usable], moment[usable]):
            if roles.order is not None:
                raise InputError(
                    "By the rows' own times, the groups do not follow one another as --order says."
                )
            grouping = replace(grouping, reason="they overlap by the rows' own times", moment=None)
    timed = grouping.moment is not None
    test = None if roles.test == "complement" else roles.test
    split = _split_groups(groups, usable, roles.train, test, timed and chooses_test and not committee)
    # A committee keeps no group back, since it is tested forwards through the later ones.
    split = replace(split, in_time=timed, scope="later periods" if timed and committee else split.scope)
    if roles.blocks and columns.groups:
        split = _merge_groups(split, roles.blocks)
    # Without --train, a group is unused only because all its rows were dropped.
    unselected = (split.owner == UNUSED) & (groups.codes >= 0) & (roles.train is not None)
    if len(table.sources) == 1:
        return split, unselected, moment, grouping
    tested = _test_file_groups(table, columns, roles.period, rows.own[~table.in_main[rows.own]])
    owner = np.append(split.owner, len(split.groups) + tested.codes[~table.in_main])
    if moment is not None and len(moment) < len(table):  # Nothing places the test rows, so they come last.
        moment = np.pad(moment, (0, len(table) - len(moment)), constant_values=moment.max() + 1)
    split = Split(owner, split.groups, tested.names, "these test rows", timed)
    return split, np.pad(unselected, (0, len(table) - len(unselected))), moment, grouping


def _without_emptied(split: Split, training_rows: Ints, held_back: int) -> Split:
    has_rows = np.bincount(split.owner[training_rows], minlength=len(split.groups)) > 0
    kept = np.concatenate([has_rows, np.ones(held_back, np.bool_), [False]])
    owners = np.where(kept, np.cumsum(kept) - 1, UNUSED)
    return replace(split, owner=owners[split.owner], groups=list(compress(split.groups, has_rows)))


def _too_many(count: int, roles: Roles) -> InputError:
    return InputError(
        f"There are {count:,} groups, and the limit is {MAX_GROUPS:,}. "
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
    if len(groups) > MAX_GROUPS and not committee:
        raise _too_many(len(groups), roles)
    by_default = [*(groups if roles.train is None else ()), *(tests if roles.test is None else ())]
    for name in by_default:
        if name.casefold() in ("total", "subtotal", "grand total"):
            raise InputError(
                f"The group {shown(name)} seems to add up the others. Remove its rows, "
                "or choose the groups with --train and --test."
            )
