"""Where passing turns to failing: the minimal passing sets and the maximal failing ones."""

from dataclasses import dataclass

import numpy as np

from fullrobin.common.arrays import Bools, Ints
from fullrobin.coordinator.roundrobin.findings.subsets import Subsets
from fullrobin.coordinator.roundrobin.search import lattice
from fullrobin.coordinator.roundrobin.search.status import FAIL, PASS

CHUNK = 1024


@dataclass(frozen=True, eq=False)
class Borders:
    """Rows of the subsets."""

    minimal_passing: Ints
    """Smallest first."""
    maximal_failing: Ints
    """Largest first."""
    cross: bool
    """Whether a set of the first kind lies within one of the second."""


def find_borders(subsets: Subsets) -> Borders:
    passing, failing = subsets.passed == PASS, subsets.passed == FAIL
    if subsets.sampled:
        passed, failed = np.flatnonzero(passing), np.flatnonzero(failing)
        enough, lacking = subsets.members(passed), ~subsets.members(failed)
        # A sample holds all the smallest and largest subsets, so a fluke among them would head each list.
        passed = passed[~_contain_any(~enough, lacking[_minimal_among(lacking)])]
        failed = failed[~_contain_any(~lacking, enough[_minimal_among(enough)])]
        least = passed[_minimal_among(subsets.members(passed))]
        most, cross = failed[_minimal_among(~subsets.members(failed))], False
    else:
        passes, fails = subsets.by_vector(passing, False), subsets.by_vector(failing, False)
        least, most = np.flatnonzero(lattice.minimal(passes)) - 1, np.flatnonzero(lattice.maximal(fails)) - 1
        cross = bool((lattice.at_or_above(passes) & fails).any())
    sizes = subsets.sizes
    return Borders(least[np.lexsort((-least, sizes[least]))], most[np.lexsort((-most, -sizes[most]))], cross)


def _minimal_among(members: Bools) -> Ints:
    """Which of these distinct subsets contain none of the others."""
    sizes = members.sum(axis=1)
    kept = np.empty(0, np.int64)
    for size in sorted(set(sizes.tolist())):
        these = np.flatnonzero(sizes == size)
        kept = np.concatenate([kept, these[~_contain_any(members[these], members[kept])]])
    return kept


def _contain_any(members: Bools, others: Bools) -> Bools:
    """Which of the first subsets contain one of the second."""
    columns = others.astype(np.float32).T
    chunks = np.array_split(members, len(members) // CHUNK + 1)
    return np.concatenate([((~chunk).astype(np.float32) @ columns == 0).any(axis=1) for chunk in chunks])
