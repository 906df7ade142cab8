"""Where passing turns to failing: minimal and maximal sets, and the steps that break monotonicity."""

from collections.abc import Iterator
from itertools import compress

import numpy as np

from fullrobin.common.arrays import Bools, Ints
from fullrobin.coordinator.roundrobin.findings.subsets import Subsets
from fullrobin.coordinator.roundrobin.findings.summary import Monotonicity, Violation
from fullrobin.coordinator.roundrobin.search import lattice
from fullrobin.coordinator.roundrobin.search.status import FAIL, PASS

WORST_NAMED = 5
CHUNK = 1024


def minimal_passing(subsets: Subsets, names: tuple[str, ...]) -> list[list[str]]:
    passing = subsets.passed == PASS
    if subsets.sampled:
        rows = np.flatnonzero(passing)[_minimal_among(subsets.members(passing))]
    else:
        rows = np.flatnonzero(lattice.minimal(subsets.by_vector(passing, False))) - 1
    return _named(subsets, rows[np.lexsort((-rows, subsets.sizes[rows]))], names)


def maximal_failing(subsets: Subsets, names: tuple[str, ...]) -> list[list[str]]:
    failing = subsets.passed == FAIL
    if subsets.sampled:
        rows = np.flatnonzero(failing)[_minimal_among(~subsets.members(failing))]
    else:
        rows = np.flatnonzero(lattice.maximal(subsets.by_vector(failing, False))) - 1
    return _named(subsets, rows[np.lexsort((-rows, -subsets.sizes[rows]))], names)


def monotonicity(subsets: Subsets, names: tuple[str, ...]) -> Monotonicity:
    steps = violations = 0
    worst: list[Violation] = []
    for name, (smaller, larger) in zip(names, _steps(subsets), strict=True):
        before, after = subsets.test_error[smaller], subsets.test_error[larger]
        steps += int(np.count_nonzero(~np.isnan(before + after)))
        broken = np.flatnonzero((before <= subsets.limit[smaller]) & (after > subsets.limit[larger]))
        violations += len(broken)
        for step in broken[np.argsort(before[broken] - after[broken], kind="stable")[:WORST_NAMED]]:
            groups = _named(subsets, smaller[[step]], names)[0]
            worst.append(Violation(groups, name, float(before[step]), float(after[step])))
    worst.sort(key=lambda violation: violation.error_before - violation.error_after)
    return Monotonicity(steps, violations, worst[:WORST_NAMED])


def _steps(subsets: Subsets) -> Iterator[tuple[Ints, Ints]]:
    """For each group, the pairs of rows that differ by it alone."""
    groups = len(subsets.group_rows)
    if not subsets.sampled:
        for without, with_group in lattice.steps(np.arange(-1, (1 << groups) - 1)):
            exists = (without >= 0) & (with_group < len(subsets))
            yield without[exists], with_group[exists]
        return
    as_keys = f"V{subsets.packed.shape[1]}"
    keys = subsets.packed.view(as_keys).ravel()
    for bit in np.packbits(np.eye(groups, dtype=np.bool_), axis=1):
        without = np.flatnonzero(~(subsets.packed & bit).any(axis=1))
        wanted = (subsets.packed[without] | bit).view(as_keys).ravel()
        found = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
        yield without[keys[found] == wanted], found[keys[found] == wanted]


def _minimal_among(members: Bools) -> Ints:
    """Which of these distinct subsets contain none of the others."""
    sizes = members.sum(axis=1)
    kept = np.empty(0, np.int64)
    for size in sorted(set(sizes.tolist())):
        smaller = members[kept].astype(np.float32).T
        these = np.flatnonzero(sizes == size)
        for chunk in np.array_split(these, len(these) // CHUNK + 1):
            lacking = (~members[chunk]).astype(np.float32) @ smaller
            kept = np.concatenate([kept, chunk[lacking.all(axis=1)]])
    return kept


def _named(subsets: Subsets, rows: Ints, names: tuple[str, ...]) -> list[list[str]]:
    return [list(compress(names, members.tolist())) for members in subsets.members(rows)]
