"""A typed table and the user's roles, put together as a Problem. Files and arrays both come through here."""

import math
from dataclasses import replace

import numpy as np

from fullrobin.common.arrays import Bools, Floats, Ints
from fullrobin.common.dataset import TEST, Dataset, Labels, Problem
from fullrobin.common.errors import InputError
from fullrobin.common.limits import MAX_SAMPLED_GROUPS
from fullrobin.tables.categories import Categories
from fullrobin.tables.columns import Columns, check_classes, find_columns, read_target, target_values
from fullrobin.tables.encoding import Encoding
from fullrobin.tables.giveaways import find_giveaways
from fullrobin.tables.groups import UNUSED, Split, column_groups, merge_groups, row_blocks, split_groups
from fullrobin.tables.inputs import (
    Input,
    categorical,
    check_inputs,
    choose_inputs,
    encode,
    input_names,
    to_changes,
)
from fullrobin.tables.names import listing, shown
from fullrobin.tables.options import Roles
from fullrobin.tables.rows import Rows, reads_held_out, usable_rows
from fullrobin.tables.table import Table
from fullrobin.tables.timeline import build_timeline


def build_problem(table: Table, roles: Roles, *, committee: bool) -> tuple[Problem, Encoding]:
    columns = find_columns(table, roles)
    target = read_target(table, columns.target, roles)
    y = target_values(target)
    rows, dropped = usable_rows(build_timeline(table, columns.timing, y), columns.timing, y)
    if not table.in_main[rows.own].any():
        raise InputError(f"No row of {table.main.title} can be used{_reasons(dropped)}.")
    split, unselected = _split(table, roles, columns, rows, committee)
    dropped["no group"] = rows.own[split.owner[rows.own] == UNUSED]
    dropped = {reason: lost[~unselected[lost]] for reason, lost in dropped.items()}
    rows = rows.where(split.owner[rows.own] != UNUSED)
    if roles.lags and not committee:
        complement = roles.test == "complement"
        leaks = reads_held_out(rows, split.owner, complement)
        dropped["lags read another group" if complement else "lags read the test rows"] = rows.own[leaks]
        rows = rows.where(~leaks)
    split = _without_emptied(split, rows.own)
    _check_split(table, roles, split, split.owner[rows.own], dropped, committee)
    return _assemble(table, roles, columns, target, rows, split, dropped)


def _reasons(dropped: dict[str, Ints]) -> str:
    counts = ", ".join(f"{reason}: {len(rows):,}" for reason, rows in dropped.items() if len(rows))
    return f" (rows dropped for {counts})" if counts else ""


def _split(table: Table, roles: Roles, columns: Columns, rows: Rows, committee: bool) -> tuple[Split, Bools]:
    """Every row's part, and which rows are in groups that the user passed over."""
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
    return replace(split, owner=np.append(split.owner, np.full(tested, TEST))), np.pad(
        unselected, (0, tested)
    )


def _groups(table: Table, roles: Roles, columns: Columns, rows: Rows, own: Ints) -> Categories:
    size, moment = len(table.main.row_numbers), rows.timeline.moment
    if columns.group:
        groups = column_groups(table, columns.group, roles.period)
        if roles.lags and not columns.timing.time:
            _refuse_newest_first(columns.group, groups)
        return groups
    if roles.blocks:
        return row_blocks(own, moment, roles.blocks, size)
    if (
        roles.lags
    ):  # Long enough that few rows have lags in another block, and at least five if there is room.
        moments = len(np.unique(moment[own]))
        length = max(math.isqrt(moments), columns.timing.steps_back.stop)
        return row_blocks(own, moment, min(moments, max(5, moments // length)), size)
    codes = np.full(size, -1)
    codes[own] = np.arange(len(own))
    return Categories([f"row {number}" for number in table.main.row_numbers[own].tolist()], codes)


def _refuse_newest_first(name: str, groups: Categories) -> None:
    steps = np.diff(groups.codes[groups.codes >= 0])
    if (steps <= 0).all() and steps.any() and all(label[:1].isdigit() for label in groups.names):
        raise InputError(
            f"Column {shown(name)} runs backwards, so the rows may be newest first. Give --time."
        )


def _without_emptied(split: Split, rows: Ints) -> Split:
    kept = Categories(split.groups, split.owner.clip(-1)).seen_in(rows)
    return replace(split, owner=np.where(split.owner >= 0, kept.codes, split.owner), groups=kept.names)


def _check_split(
    table: Table, roles: Roles, split: Split, group: Ints, dropped: dict[str, Ints], committee: bool
) -> None:
    if len(split.groups) < 2:
        found = f"only one group, {listing(split.groups)}" if split.groups else "no group"
        tested = f" once {listing(split.test_groups, 4)} is kept for testing" if split.test_groups else ""
        raise InputError(
            f"There is {found} to train on{tested}{_reasons(dropped)}, and at least two are needed. "
            "Check --group, --train and --test, or cut the rows into groups with --blocks."
        )
    if len(split.groups) > MAX_SAMPLED_GROUPS and not committee:
        raise InputError(
            f"There are {len(split.groups):,} training groups, and the limit is {MAX_SAMPLED_GROUPS}. "
            f"Make fewer with {'a longer ' if roles.period else ''}--period (for dates) or --blocks."
        )
    if len(table.sources) > 1 and TEST not in group:
        raise InputError(f"No row of {table.sources[1].title} can be tested on{_reasons(dropped)}.")


def _assemble(
    table: Table,
    roles: Roles,
    columns: Columns,
    target: Floats | Categories,
    rows: Rows,
    split: Split,
    dropped: dict[str, Ints],
) -> tuple[Problem, Encoding]:
    timing, group = columns.timing, split.owner[rows.own]
    classes: tuple[str, ...] = ()
    if isinstance(target, Categories):
        target = target.seen_in(np.append(rows.own, rows.all_read()))
        check_classes(columns.target, target.names, len(group))
        classes = tuple(target.names)
    y = target_values(target)
    inputs, left_out = _inputs(table, roles, columns, rows.where(group != TEST).all_read(), bool(classes))
    check_inputs(inputs, timing, len(group))
    x = encode(table, inputs, list(rows.reads()))
    if timing.changes:
        to_changes(table, x[:, : timing.lags], y, rows.latest)
    dataset = Dataset(
        x, y[rows.own], group, len(classes), y[rows.latest] if timing.lags else None, timing.changes
    )
    counts = {"units, notes or totals": sum(source.skipped_rows for source in table.sources)}
    counts |= {reason: len(lost) for reason, lost in dropped.items()}
    labels = Labels(
        columns.target,
        tuple(input_names(inputs, timing)),
        tuple(split.groups),
        tuple(split.test_groups),
        classes,
        left_out,
        {reason: count for reason, count in counts.items() if count},
        find_giveaways(dataset, inputs, timing.lags),
    )
    reading = table.reading
    encoding = Encoding(
        columns.target,
        classes,
        tuple(inputs),
        timing,
        tuple(reading.missing),
        reading.decimal or table.decimal,
        reading.date_order or table.date_order,
        len(table.main.names) if reading.no_header else None,
    )
    return Problem(dataset, labels), encoding


def _inputs(
    table: Table, roles: Roles, columns: Columns, training: Ints, classes: bool
) -> tuple[list[Input], dict[str, str]]:
    inputs, left_out = choose_inputs(table, columns.candidates, training, roles.features is not None)
    if roles.lags:
        inputs.insert(0, categorical(table, columns.target, training) if classes else Input(columns.target))
    if not inputs:
        why = "".join(f" {shown(name)} is {reason}." for name, reason in list(left_out.items())[:3])
        raise InputError(
            f"No column is left to be an input.{why} Name some with --features, or forecast with --lags."
        )
    return inputs, left_out
