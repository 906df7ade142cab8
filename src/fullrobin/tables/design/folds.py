"""Dealing many groups into a few folds, which then stand for them in every training."""

from dataclasses import dataclass

import numpy as np

from fullrobin.common.arrays import Floats, Ints, members, scrambled
from fullrobin.common.limits import MAX_SAMPLED_GROUPS

FOLDS = 10
TEST_PERIODS = 2
"""The last fifth of the periods keeps about its share of the folds."""


@dataclass(frozen=True)
class Dealt:
    fold: Ints
    """Each group's. Those of the test are numbered after the others."""
    training: list[str]
    testing: list[str]
    """Their names."""


def deal(group: Ints, y: Floats, training: list[str], testing: list[str], in_time: bool) -> Dealt | None:
    """`group` and `y` are by row. None if each group can be a fold of its own."""
    if max(len(training), len(testing)) <= MAX_SAMPLED_GROUPS:
        return None
    fold, names = np.arange(len(training)), training
    if len(training) > MAX_SAMPLED_GROUPS and in_time:
        fold, names = consecutive(training, FOLDS)
    elif len(training) > MAX_SAMPLED_GROUPS:
        fold, names = _shuffled(group, y, len(training)) % FOLDS, [f"fold {n + 1}" for n in range(FOLDS)]
    test_fold, test_names = np.arange(max(group.max() + 1 - len(training), 0)), testing
    if testing and in_time:
        test_fold, test_names = consecutive(testing, min(TEST_PERIODS, len(testing)))
    elif len(testing) > MAX_SAMPLED_GROUPS:
        test_fold, test_names = 0 * test_fold, [f"{len(testing):,} groups"]
    return Dealt(np.append(fold, len(names) + test_fold), names, test_names)


def blocks(items: int, count: int) -> Ints:
    """The block of each item. Where sizes must differ, the first blocks are one larger."""
    return np.repeat(np.arange(count), items // count + (np.arange(count) < items % count))


def consecutive(names: list[str], count: int) -> tuple[Ints, list[str]]:
    """Each one's block, and the blocks' names."""
    block = blocks(len(names), count)
    ends = [(names[places[0]], names[places[-1]]) for places in members(block)]
    return block, [first if first == last else f"{first}..{last}" for first, last in ends]


def _shuffled(group: Ints, y: Floats, groups: int) -> Ints:
    """The place of each of the first so many groups in a random order, which their targets alone decide.

    So neither their names nor the choice of inputs can change it. Groups with the very same targets go by
    their first rows. Sorting by size or class would make the folds too alike, and the intervals too narrow.
    """
    marks = np.zeros(int(group.max()) + 1, np.uint64)
    np.add.at(marks, group, scrambled(y, 1))
    marks, firsts = marks[:groups], np.unique(group, return_index=True)[1][:groups]
    order = np.lexsort((firsts, marks))
    among_equals = np.empty(groups)
    among_equals[order] = np.arange(groups) - np.searchsorted(marks[order], marks[order])
    keys = scrambled(among_equals, 2) + marks
    return np.argsort(np.argsort(keys, kind="stable"))
