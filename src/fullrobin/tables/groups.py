"""Which group each row is in, and which groups train and which test."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from fullrobin.common.arrays import Bools, Ints
from fullrobin.common.errors import InputError, did_you_mean
from fullrobin.tables.categories import Categories
from fullrobin.tables.names import fold, listing, shown, split_list
from fullrobin.tables.periods import periods
from fullrobin.tables.table import Table

UNUSED = -1
"""Stands for the group of a row that neither trains nor tests."""

Selection = str | Sequence[str]


@dataclass(frozen=True)
class Split:
    owner: Ints
    """For each row of the main source: its group or UNUSED. The test groups are numbered after the others."""
    groups: list[str]
    test_groups: list[str]


def column_groups(table: Table, name: str, period: str | None) -> Categories:
    """The groups of the main source's rows. A test file need not have the column."""
    main = table.main_only()
    if period is None and main.kind(name) != "date":
        return main.categories(name, fold)
    dates = main.dates(name)
    return periods(dates.days, period or dates.unit)


def row_blocks(rows: Ints, moment: Ints, count: int, size: int) -> Categories:
    """`rows`, which are in order, in `count` blocks. Rows of one moment stay together."""
    moments, positions = np.unique(moment[rows], return_inverse=True)
    codes = np.full(size, -1)
    codes[rows] = _blocks(len(moments), count, "rows")[positions]
    return Categories([str(block) for block in range(1, count + 1)], codes)


def _blocks(items: int, count: int, what: str) -> Ints:
    """The block of each item. Where sizes must differ, the first blocks are one larger."""
    if count > items:
        raise InputError(f"There are only {items:,} {what} to make {count:,} blocks of. Lower --blocks.")
    return np.repeat(np.arange(count), items // count + (np.arange(count) < items % count))


def split_groups(
    groups: Categories, usable: Ints, train: Selection | None, test: Selection | None, hold_out: bool
) -> Split:
    """With `hold_out`, some groups are for testing even if none were chosen."""
    has_rows = np.bincount(groups.codes[usable], minlength=len(groups.names)) > 0
    present = np.flatnonzero(has_rows).tolist()
    training = None if train is None else _chosen(train, groups.names, has_rows, "--train")
    testing = set() if test is None else _chosen(test, groups.names, has_rows, "--test")
    if test is None and hold_out:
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
    return Split(
        owners[groups.codes], *([groups.names[code] for code in sorted(part)] for part in (training, testing))
    )


def merge_groups(split: Split, count: int) -> Split:
    """The training groups in `count` consecutive blocks, each named by its range."""
    block = _blocks(len(split.groups), count, "training groups")
    firsts = np.searchsorted(block, np.arange(count + 1)).tolist()
    ends = [(split.groups[first], split.groups[following - 1]) for first, following in pairwise(firsts)]
    names = [first if first == last else f"{first}..{last}" for first, last in ends]
    owners = np.concatenate([block, count + np.arange(len(split.test_groups)), [UNUSED]])
    return Split(owners[split.owner], names, split.test_groups)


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
