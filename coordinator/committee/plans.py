"""Which groups each of a committee's trainings sees. Without --group, every row is a group of its own."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from fullrobin.common.arrays import Counts, Ints, Tasks
from fullrobin.common.config import CommitteeConfig
from fullrobin.common.errors import InputError
from fullrobin.common.splits import Splits
from fullrobin.coordinator.rng import rng

LEAVE_ONE_OUT_UP_TO = 200
FOLDS_BEYOND = 10
TRAINING_SHARE = 0.6
MOST_DRAWS_IN_VAIN = 200
LEAST_KEPT = 0.2
"""The share of a training's rows that purging must leave."""
BLOCKS_TOO_SHORT = (
    "The blocks of time are too short for the lags and the horizon: with some left out, nearly all other "
    "rows overlap them. Use fewer --lags, a shorter --horizon, or longer blocks, as with --blocks 5."
)

FULL = 0
"""The task that trains on all rows."""
SPLIT = 1
"""The task of the train-and-test estimate."""


@dataclass(frozen=True)
class Layout:
    """How many trainings each method has. They follow `FULL` and `SPLIT` in the plan, in this order."""

    cv: int
    group_cv: int
    bootstrap: int

    @property
    def trainings(self) -> int:
        return SPLIT + 1 + self.cv + self.group_cv + self.bootstrap

    def tasks(self, method: str) -> Tasks:
        ends = np.cumsum([SPLIT + 1, self.cv, self.group_cv, self.bootstrap])
        position = ("cv", "group-cv", "bootstrap").index(method)
        return np.arange(ends[position], ends[position + 1], dtype=np.int64)


def draw_plan(splits: Splits, config: CommitteeConfig, seed: int) -> tuple[Counts, Layout]:
    """A row for each training. A forecast's folds are consecutive, and it tests on the end."""
    assert config.folds is not None
    random = rng(seed, "committee")
    groups = splits.groups
    order = random.permutation(groups) if splits.overlaps is None else np.arange(groups)
    full_and_split = np.ones((2, groups), np.uint16)
    full_and_split[SPLIT, order[round(TRAINING_SHARE * groups) :]] = 0
    cv = _folds(order, _cv_folds(groups))
    group_cv = _folds(order, config.folds)
    fixed = np.concatenate([full_and_split, cv, group_cv])
    usable = partial(_leaves_enough, splits)
    if not all(map(usable, fixed)):
        raise InputError(BLOCKS_TOO_SHORT)
    resamples = _resamples(groups, config.members, random, usable)
    return np.concatenate([fixed, resamples]), Layout(len(cv), len(group_cv), len(resamples))


def least_trainings(groups: int, config: CommitteeConfig) -> int:
    """Known without drawing the plan, which could be too large to draw."""
    assert config.folds is not None
    return Layout(_cv_folds(groups), config.folds, config.members).trainings


def _leaves_enough(splits: Splits, counts: Counts) -> bool:
    return bool(splits.training_rows(counts[None])[0] >= max(LEAST_KEPT * (counts @ splits.group_rows), 1))


def _cv_folds(groups: int) -> int:
    return groups if groups <= LEAVE_ONE_OUT_UP_TO else FOLDS_BEYOND


def _folds(order: Ints, folds: int) -> Counts:
    counts = np.ones((folds, len(order)), np.uint16)
    for fold, left_out in enumerate(np.array_split(order, folds)):
        counts[fold, left_out] = 0
    return counts


def _resamples(
    groups: int, least: int, random: np.random.RandomState, usable: Callable[[Counts], object]
) -> Counts:
    """At least that many, and more until every group has been left out of one."""
    draws: list[Counts] = []
    left_out = np.zeros(groups, np.bool_)
    while len(draws) < least or not left_out.all():
        draws.append(_resample(groups, random, usable))
        left_out |= draws[-1] == 0
        if len(draws) > least + MOST_DRAWS_IN_VAIN:
            raise InputError(BLOCKS_TOO_SHORT)
    return np.array(draws)


def _resample(groups: int, random: np.random.RandomState, usable: Callable[[Counts], object]) -> Counts:
    for _ in range(MOST_DRAWS_IN_VAIN):
        drawn = random.randint(groups, size=groups, dtype=np.int64)
        if usable(counts := np.bincount(drawn, minlength=groups).astype(np.uint16)):
            return counts
    raise InputError(BLOCKS_TOO_SHORT)
