"""Which groups each of a committee's trainings sees. Without --group, every row is a group of its own."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np

from fullrobin.common.arrays import Counts, Ints, Tasks
from fullrobin.common.config import CommitteeConfig
from fullrobin.common.dataset import Dataset
from fullrobin.common.errors import InputError
from fullrobin.common.splits import Splits
from fullrobin.coordinator.rng import rng

LEAVE_ONE_OUT_UP_TO = 200
FOLDS_BEYOND = 10
TRAINING_SHARE = 0.6
MOST_STAGES = 5
LEAST_STAGE_MEMBERS = 10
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
class Stage:
    """A step of the walk forward: a small committee that knows only the rows before `first_row`."""

    first_row: int
    end_row: int
    members: int


@dataclass(frozen=True)
class Layout:
    """How many trainings each method has. They follow `FULL` and `SPLIT` in the plan, in this order."""

    cv: int
    group_cv: int
    bootstrap: int
    stages: tuple[Stage, ...] = ()

    @property
    def trainings(self) -> int:
        return SPLIT + 1 + self.cv + self.group_cv + self.bootstrap + sum(one.members for one in self.stages)

    def tasks(self, method: str) -> Tasks:
        ends = np.cumsum([SPLIT + 1, self.cv, self.group_cv, self.bootstrap])
        position = ("cv", "group-cv", "bootstrap").index(method)
        return np.arange(ends[position], ends[position + 1], dtype=np.int64)

    def stage_tasks(self) -> list[Tasks]:
        ends = np.cumsum([self.tasks("bootstrap")[-1] + 1, *(one.members for one in self.stages)])
        return [np.arange(first, end, dtype=np.int64) for first, end in pairwise(ends)]


def draw_plan(
    data: Dataset, config: CommitteeConfig, seed: int, are_times: bool = False
) -> tuple[Counts, Layout]:
    """A row for each training. Folds of time are consecutive, and are tested on later rows."""
    assert config.folds is not None
    random, groups, in_time = rng(seed, "committee"), data.groups, _in_time_order(data, are_times)
    order = random.permutation(groups) if in_time is None else in_time
    full_and_split = np.ones((2, groups), np.uint16)
    full_and_split[SPLIT, order[round(TRAINING_SHARE * groups) :]] = 0
    cv = _folds(order, _cv_folds(groups), groups)
    group_cv = _folds(order, config.folds, groups)
    fixed = np.concatenate([full_and_split, cv, group_cv])
    usable = partial(_leaves_enough, data.splits)
    if not all(map(usable, fixed)):
        raise InputError(BLOCKS_TOO_SHORT)
    draw = partial(_resample, groups=groups, random=random, usable=usable)
    resamples = _resamples(groups, config.members, draw)
    parts, stages = [fixed, resamples], []
    first_rows = np.append(0, np.cumsum(data.splits.group_rows[order])).tolist()
    for first, end in pairwise(() if in_time is None else _origins(groups)):
        if config.method == "bootstrap":
            members = [draw(order[:first]) for _ in range(_stage_members(config))]
        else:
            folds = config.folds if config.method == "group-cv" else _stage_members(config)
            members = list(filter(usable, _folds(order[:first], min(folds, first), groups)))
        all_earlier = np.bincount(order[:first], minlength=groups).astype(np.uint16)
        parts.append(np.array(members or [all_earlier]))
        stages.append(Stage(first_rows[first], first_rows[end], len(parts[-1])))
    return np.concatenate(parts), Layout(len(cv), len(group_cv), len(resamples), tuple(stages))


def least_trainings(data: Dataset, config: CommitteeConfig, are_times: bool) -> int:
    """Known without drawing the plan, which could be too large to draw."""
    assert config.folds is not None
    forward = 0 if _in_time_order(data, are_times) is None else MOST_STAGES * _stage_members(config)
    return Layout(_cv_folds(data.groups), config.folds, config.members).trainings + forward


def _in_time_order(data: Dataset, are_times: bool) -> Ints | None:
    """Times, or a forecast's groups, if they follow one another. Whole series, side by side, do not."""
    order = data.group[np.append(True, np.diff(data.group) != 0)]
    return order if (are_times or data.latest is not None) and len(order) == data.groups else None


def _origins(groups: int) -> list[int]:
    """Where each stage begins, and the last ends. They share the later half of the groups."""
    first = (groups + 1) // 2
    stages = min(MOST_STAGES, groups - first)
    return [first + (groups - first) * stage // stages for stage in range(stages + 1)]


def _stage_members(config: CommitteeConfig) -> int:
    return min(config.members, max(config.members // 10, LEAST_STAGE_MEMBERS))


def _leaves_enough(splits: Splits, counts: Counts) -> bool:
    return bool(splits.training_rows(counts[None])[0] >= max(LEAST_KEPT * (counts @ splits.group_rows), 1))


def _cv_folds(groups: int) -> int:
    return groups if groups <= LEAVE_ONE_OUT_UP_TO else FOLDS_BEYOND


def _folds(order: Ints, folds: int, groups: int) -> Counts:
    counts = np.zeros((folds, groups), np.uint16)
    counts[:, order] = 1
    for fold, left_out in enumerate(np.array_split(order, folds)):
        counts[fold, left_out] = 0
    return counts


def _resamples(groups: int, least: int, draw: Callable[[Ints], Counts]) -> Counts:
    """At least that many, and more until every group has been left out of one."""
    draws: list[Counts] = []
    left_out = np.zeros(groups, np.bool_)
    while len(draws) < least or not left_out.all():
        draws.append(draw(np.arange(groups)))
        left_out |= draws[-1] == 0
        if len(draws) > least + MOST_DRAWS_IN_VAIN:
            raise InputError(BLOCKS_TOO_SHORT)
    return np.array(draws)


def _resample(
    among: Ints, groups: int, random: np.random.RandomState, usable: Callable[[Counts], bool]
) -> Counts:
    for _ in range(MOST_DRAWS_IN_VAIN):
        drawn = among[random.randint(len(among), size=len(among), dtype=np.int64)]
        if usable(counts := np.bincount(drawn, minlength=groups).astype(np.uint16)):
            return counts
    raise InputError(BLOCKS_TOO_SHORT)
