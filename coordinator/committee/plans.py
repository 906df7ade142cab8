"""Which groups each of a committee's trainings sees. Without --group, every row is a group of its own."""

from dataclasses import dataclass

import numpy as np

from fullrobin.common.arrays import Counts, Ints, Tasks
from fullrobin.coordinator.chance import chance
from fullrobin.coordinator.committee.recipe import Recipe

LEAVE_ONE_OUT_UP_TO = 200
FOLDS_BEYOND = 10
TRAINING_SHARE = 0.6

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


def draw_plan(groups: int, recipe: Recipe, seed: int, in_time_order: bool) -> tuple[Counts, Layout]:
    """A row for each training. Groups in time order make consecutive folds, and the last are the test."""
    assert recipe.folds is not None
    random = chance(seed, "committee")
    order = np.arange(groups) if in_time_order else random.permutation(groups)
    full_and_split = np.ones((2, groups), np.uint16)
    full_and_split[SPLIT, order[round(TRAINING_SHARE * groups) :]] = 0
    cv = _folds(order, _cv_folds(groups))
    group_cv = _folds(order, recipe.folds)
    resamples = _resamples(groups, recipe.members, random)
    plan = np.concatenate([full_and_split, cv, group_cv, resamples])
    return plan, Layout(len(cv), len(group_cv), len(resamples))


def least_trainings(groups: int, recipe: Recipe) -> int:
    """Known without drawing the plan, which could be too large to draw."""
    assert recipe.folds is not None
    return Layout(_cv_folds(groups), recipe.folds, recipe.members).trainings


def _cv_folds(groups: int) -> int:
    return groups if groups <= LEAVE_ONE_OUT_UP_TO else FOLDS_BEYOND


def _folds(order: Ints, folds: int) -> Counts:
    counts = np.ones((folds, len(order)), np.uint16)
    for fold, left_out in enumerate(np.array_split(order, folds)):
        counts[fold, left_out] = 0
    return counts


def _resamples(groups: int, least: int, random: np.random.RandomState) -> Counts:
    """At least that many, and more until every group has been left out of one."""
    draws: list[Counts] = []
    left_out = np.zeros(groups, np.bool_)
    while len(draws) < least or not left_out.all():
        drawn = random.randint(groups, size=groups, dtype=np.int64)
        draws.append(np.bincount(drawn, minlength=groups).astype(np.uint16))
        left_out |= draws[-1] == 0
    return np.array(draws)
