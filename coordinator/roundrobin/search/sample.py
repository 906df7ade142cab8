"""Choosing which subsets to train when there are too many to list."""

import math
from dataclasses import dataclass

import numpy as np

from fullrobin.common.arrays import Bools, Ints, Tasks
from fullrobin.common.splits import Splits
from fullrobin.coordinator.rng import rng


@dataclass(frozen=True, eq=False)
class Sample:
    """Distinct subsets in random order. Those of any one size are a uniform sample of that size."""

    members: Bools
    """Subsets by groups."""
    uniform: Bools
    """Which were drawn uniformly from all subsets."""

    def with_subsets(self, subsets: Bools) -> tuple["Sample", Tasks]:
        """With those too, and their numbers. They must be all the subsets of their sizes."""
        numbers = {subset.tobytes(): number for number, subset in enumerate(self.members)}
        tasks = np.array([numbers.setdefault(subset.tobytes(), len(numbers)) for subset in subsets], np.int64)
        members = np.concatenate([self.members, subsets[tasks >= len(self.members)]])
        return Sample(members, np.pad(self.uniform, (0, len(members) - len(self.members)))), tasks


def draw_sample(splits: Splits, budget: int, seed: int, order: Ints) -> Sample:
    """Half the budget is uniform, and so of middling sizes. The other half fills out the other sizes.

    Groups are drawn in `order`, so that their names need have no say in which subsets are.
    """
    random = rng(seed, "sample")
    groups = splits.training_groups
    largest = groups if splits.held_back else groups - 1
    drawn: dict[bytes, bool] = {}
    per_size = np.zeros(groups + 1, np.int64)

    def add(subsets: Bools, uniform: bool, until: int) -> None:
        for subset, size in zip(subsets, subsets.sum(axis=1).tolist(), strict=True):
            if len(drawn) < until and 0 < size <= largest and subset.tobytes() not in drawn:
                drawn[subset.tobytes()] = uniform
                per_size[size] += 1

    while len(drawn) < budget // 2:
        add(random.random_sample((256, groups)) < 0.5, True, budget // 2)
    # The ends of the lattice are taken whole if they fit: they sway the group values most.
    singles = np.eye(groups, dtype=np.bool_)
    for subsets in (np.ones((1, groups), np.bool_), ~singles, singles):
        if 2 * len(subsets) <= budget - len(drawn):
            add(subsets, False, budget)
    capacity = np.array([min(math.comb(groups, size), budget) for size in range(groups + 1)])
    capacity[0] = capacity[largest + 1 :] = 0
    while len(drawn) < budget:
        unfilled = np.flatnonzero(per_size < capacity)
        scarcest = random.permutation(unfilled[per_size[unfilled] == per_size[unfilled].min()])
        add(random.random_sample((len(scarcest), groups)).argsort(axis=1) < scarcest[:, None], False, budget)
    shuffled = random.permutation(budget)
    members = np.frombuffer(b"".join(drawn), np.bool_).reshape(budget, groups)
    return Sample(
        np.ascontiguousarray(members[shuffled][:, np.argsort(order)]),
        np.array(list(drawn.values()))[shuffled],
    )
