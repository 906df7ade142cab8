"""Which group each row is in, which groups train and which test, and which rows are dropped."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from fullrobin.common.arrays import Bools, Floats, Ints
from fullrobin.common.dataset import Scope
from fullrobin.common.errors import InputError, did_you_mean
from fullrobin.common.limits import MAX_GROUPS
from fullrobin.common.splits import Splits, cut_into_pieces
from fullrobin.tables.design.folds import blocks, consecutive, deal
from fullrobin.tables.design.inputs import Input, check_inputs
from fullrobin.tables.design.roles import Columns
from fullrobin.tables.design.time_columns import (
    WHOLE,
    YEAR,
    are_times,
    declared_times,
    holds_dates,
    may_be_times,
    unit_of,
)
from fullrobin.tables.design.timeline import Rows, build_timeline, ranks, usable_rows
from fullrobin.tables.names import fold, listing, shown, split_list
from fullrobin.tables.options import Roles
from fullrobin.tables.parse.categories import Categories, periods
from fullrobin.tables.parse.table import Table

UNUSED = -1
"""Stands for the group of a row that neither trains nor tests."""

Selection = str | Sequence[str]


@dataclass(frozen=True)
class Split:
    owner: Ints
    """For each row: its group or UNUSED. The test groups are numbered after the others."""
    groups: list[str]
    test_groups: list[str]
    scope: Scope
    in_time: bool = False
    """Whether the groups follow one another."""


@dataclass(frozen=True)
class Grouping:
    groups: Categories
    moment: Ints | None = None
    """If the groups are times, and so numbered in that order: each row's rank in time."""


def column_groups(table: Table, columns: Columns, period: str | None) -> Grouping:
    parts = [
        _one_column(table, name, period if name == columns.period_column else None, columns)
        for name in columns.groups
    ]
    if len(parts) == 1:
        return parts[0]
    timed = all(part.moment is not None for part in parts)
    keys = {name: part.groups.codes for name, part in zip(columns.groups, parts, strict=True)}
    order = sorted(keys, key=lambda name: -(unit_of(name) or WHOLE)) if timed else columns.groups
    complete = np.flatnonzero(np.min(list(keys.values()), axis=0) >= 0)
    codes = np.full(len(table), -1)
    codes[complete] = ranks([keys[name][complete] for name in order])
    names = [
        "/".join(_quoted(part.groups.names[part.groups.codes[row]]) for part in parts)
        for row in complete[np.unique(codes[complete], return_index=True)[1]]
    ]
    return Grouping(Categories(names, codes), codes if timed else None)


def _as_told(grouping: Grouping, order: Selection, rows: Ints) -> Grouping:
    """By --order, which overrules every guess."""
    groups, word = grouping.groups, fold(order) if isinstance(order, str) else None
    if word == "none":
        return Grouping(groups)
    if word == "sorted":
        return Grouping(groups, groups.codes if grouping.moment is None else grouping.moment)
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
    return Grouping(groups, groups.codes)


def _ask_if_times(column: str, labels: list[str]) -> None:
    if may_be_times(column, labels):
        raise InputError(
            f"The groups in {shown(column)} may be times, such as {shown(labels[0])}, and a model must not "
            "learn from its future. Give --order file if they first appear oldest first, --order with their "
            "names from the oldest, or --order none if they are no times."
        )


def _quoted(label: str) -> str:
    """So that `a/b` with `c` is not named as `a` with `b/c` is."""
    return '"' + label.replace('"', '""') + '"' if "/" in label or '"' in label else label


def _one_column(table: Table, name: str, period: str | None, columns: Columns) -> Grouping:
    if period or holds_dates(table, name):
        try:
            dates = table.dates(name)
        except InputError:  # Labels such as MAR1 or 01-02-03 need not be dates, unless more says so.
            said = period or unit_of(name) or table.reading.date_order or table.reading.date_format
            if said or any(re.search(r"/|\d{4}", label) for label in table.categories(name, fold).names):
                raise
        else:
            as_written = dates.unit == "week" and period in (None, "week")
            unit = "written week" if as_written else period or dates.unit
            return Grouping(periods(dates.days, unit), ranks([dates.seconds]))
    if told := declared_times(table, name):
        return Grouping(told, told.codes)
    labels = table.categories(name, fold)
    timed = name in columns.timing.time or are_times(name, labels.names)
    return Grouping(labels, labels.codes if timed else None)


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


def _follow_in_time(group: Ints, moment: Ints) -> bool:
    """Months are times, but not those of several years."""
    return bool((np.diff(moment[np.lexsort((moment, group))]) >= 0).all())


def _start_again(table: Table, columns: Columns, group: Ints, rows: Ints) -> bool:
    """Whether groups such as months recur, by a column of years or dates that the job does not use."""
    cyclic = all((unit_of(name) or WHOLE) < YEAR and table.kind(name) != "date" for name in columns.groups)
    for name in table.main.names if cyclic else ():
        with suppress(InputError):
            if unit_of(name) == YEAR and table.kind(name) == "number":
                times = table.numbers(name)
            elif unit_of(name) and table.kind(name) == "date":
                times = table.dates(name).days
            else:
                continue
            placed = rows[~np.isnan(times[rows])]
            if "birth" not in fold(name) and not _follow_in_time(group[placed], ranks([times[placed]])):
                return True
    return False


def row_blocks(rows: Ints, moment: Ints, count: int, size: int) -> Categories:
    """`rows`, which are in order, in `count` blocks. Rows of one moment stay together."""
    moments, positions = np.unique(moment[rows], return_inverse=True)
    codes = np.full(size, -1)
    _check_blocks(len(moments), count, "rows")
    codes[rows] = blocks(len(moments), count)[positions]
    return Categories([str(block) for block in range(1, count + 1)], codes)


def _check_blocks(items: int, count: int, what: str) -> None:
    if count > items:
        raise InputError(f"There are only {items:,} {what} to make {count:,} blocks of. Lower --blocks.")


def _split_groups(
    groups: Categories, usable: Ints, train: Selection | None, test: Selection | None, hold_out: bool
) -> Split:
    """With `hold_out`, the last fifth of the groups is the test."""
    has_rows = np.bincount(groups.codes[usable], minlength=len(groups.names)) > 0
    present = np.flatnonzero(has_rows).tolist()
    training = None if train is None else _chosen(train, groups.names, has_rows, "--train")
    testing = set() if test is None else _chosen(test, groups.names, has_rows, "--test")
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
    _check_blocks(len(split.groups), count, "training groups")
    block, names = consecutive(split.groups, count)
    owners = np.concatenate([block, count + np.arange(len(split.test_groups)), [UNUSED]])
    return replace(split, owner=owners[split.owner], groups=names)


def _chosen(selection: Selection, names: list[str], has_rows: Bools, option: str) -> set[int]:
    spans = _spans(names)
    chosen: set[int] = set()
    for item in split_list(selection, lambda item: _span(item, spans) is not None):
        span = _span(item, spans)
        if span is None:
            unknown = next((end for end in item.split("..") if end and _span(end, spans) is None), item)
            advice = "" if unknown.strip()[:1].isdigit() else did_you_mean(unknown, names)
            raise InputError(
                f"{option} names {shown(unknown.strip())}, which is not a group."
                + (advice or f" The groups are {listing(names, 6)}.")
            )
        if span[0] > span[1]:
            raise InputError(
                f"The range {shown(item)} in {option} runs backwards. The groups are {listing(names, 6)}."
            )
        members = {code for code in range(span[0], span[1] + 1) if has_rows[code]}
        if not members:
            raise InputError(f"{option} names {shown(item)}, but no row there has a target that can be used.")
        chosen |= members
    if not chosen:
        raise InputError(f"{option} names no group. The groups are {listing(names, 6)}.")
    return chosen


def _spans(names: list[str]) -> dict[str, tuple[int, int]]:
    """The first and last group that each word stands for. A year stands for all its periods."""
    spans: dict[str, tuple[int, int]] = {}
    for code, name in enumerate(names):
        if year := re.fullmatch(r"(\d{4})(?:[HQ]\d|-W?\d\d|-\d\d-\d\d)", name):
            spans[year[1]] = (spans.get(year[1], (code,))[0], code)
    for key in (_number_key, fold):
        spans |= {key(name): (code, code) for code, name in enumerate(names)}
    return spans


def _number_key(name: str) -> str:
    """The same for 7, 07 and 7.0."""
    return re.sub(r"^0*(\d+?)(\.0*)?$", r"\1", fold(name))


def _span(item: str, spans: dict[str, tuple[int, int]]) -> tuple[int, int] | None:
    """What a name or a range stands for. A name that holds `..` is a name first."""

    def lookup(name: str) -> tuple[int, int] | None:
        return spans.get(fold(name)) or spans.get(_number_key(name))

    if whole := lookup(item):
        return whole
    for dots in re.finditer(r"(?=\.\.)", item):
        first, last = lookup(item[: dots.start()]), lookup(item[dots.start() + 2 :])
        if first and last:
            return first[0], last[1]
    return None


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
    are_periods: bool
    """Whether the groups are periods, even if they do not follow one another."""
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
    split, unselected, moment, are_periods = _split(table, roles, columns, rows, committee)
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
        are_periods,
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
) -> tuple[Split, Bools, Ints | None, bool]:
    """Every row's part, which rows are in groups that the user passed over, any order in time, and whether
    the groups are periods."""
    as_they_are = not (committee or roles.period or roles.blocks or roles.train)
    for name in columns.groups if as_they_are else ():  # Before they are sorted, which would take long.
        if table.has_countless_labels(name) and (count := table.count_spellings(name)) > 2 * MAX_GROUPS:
            raise _too_many(count, roles)
    own = rows.own[table.in_main[rows.own]]
    grouping = _groups(table.main_only(), roles, columns, rows, own)
    groups, moment, timed = grouping.groups, grouping.moment, grouping.moment is not None
    usable, are_periods = own[groups.codes[own] >= 0], timed and bool(columns.groups)
    if not len(usable):
        raise InputError(f"No row of {table.main.title} has both a target and a group.")
    chooses_test = roles.test is None and not committee and len(table.sources) == 1
    if chooses_test and not timed and roles.order is None and len(columns.groups) == 1:
        _ask_if_times(columns.groups[0], groups.names)
    if columns.timing.time or roles.lags:
        moment = rows.timeline.moment
        timed = timed and _follow_in_time(groups.codes[usable], moment[usable])
        if are_periods and not timed and roles.order is not None:
            raise InputError("By the rows' own times, the groups do not follow one another as --order says.")
    elif timed and columns.groups and roles.order is None:
        timed = not _start_again(table.main_only(), columns, groups.codes, usable)
        moment = moment if timed else None
    test = None if roles.test == "complement" else roles.test
    split = replace(_split_groups(groups, usable, roles.train, test, timed and chooses_test), in_time=timed)
    if roles.blocks and columns.groups:
        split = _merge_groups(split, roles.blocks)
    # Without --train, a group is unused only because all its rows were dropped.
    unselected = (split.owner == UNUSED) & (groups.codes >= 0) & (roles.train is not None)
    if len(table.sources) == 1:
        return split, unselected, moment, are_periods
    tested = _test_file_groups(table, columns, roles.period, rows.own[~table.in_main[rows.own]])
    owner = np.append(split.owner, len(split.groups) + tested.codes[~table.in_main])
    if moment is not None and len(moment) < len(table):  # Nothing places the test rows, so they come last.
        moment = np.pad(moment, (0, len(table) - len(moment)), constant_values=moment.max() + 1)
    split = Split(owner, split.groups, tested.names, "these test rows", timed)
    return split, np.pad(unselected, (0, len(table) - len(unselected))), moment, are_periods


def _groups(table: Table, roles: Roles, columns: Columns, rows: Rows, own: Ints) -> Grouping:
    size, moment = len(table.main.row_numbers), rows.timeline.moment
    if columns.groups:
        grouping = column_groups(table, columns, roles.period)
        return grouping if roles.order is None else _as_told(grouping, roles.order, own)
    if columns.subjects:
        return Grouping(columns.subjects)
    if roles.blocks:
        return Grouping(row_blocks(own, moment, roles.blocks, size), moment)
    if roles.lags:
        # Long enough that few rows have lags in another block, and at least five if there is room.
        moments = len(np.unique(moment[own]))
        length = max(math.isqrt(moments), columns.timing.steps_back.stop)
        return Grouping(row_blocks(own, moment, min(moments, max(5, moments // length)), size), moment)
    codes = np.full(size, -1)
    codes[own] = np.arange(len(own))
    return Grouping(Categories([f"row {number}" for number in table.main.row_numbers[own].tolist()], codes))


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
