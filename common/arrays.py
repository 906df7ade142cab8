"""Short names for the array types that cross module borders and a few ways to pick and mark their places."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
Bools: TypeAlias = NDArray[np.bool_]

Counts: TypeAlias = NDArray[np.uint16]
"""How many times each group is in a training: a row per training, a column per group."""

Tasks: TypeAlias = NDArray[np.int64]
"""Task numbers, each in `range(workload.task_count)`. `Workload.decode` says what they mean."""

NO_TASKS: Tasks = np.empty(0, np.int64)


def evenly(total: int, most: int) -> Ints:
    """Evenly spaced places in `range(total)`: all of them, if `most` allows."""
    shown = min(total, most)
    return (2 * np.arange(shown, dtype=np.int64) + 1) * total // max(2 * shown, 1)


def members(part: Ints) -> list[Ints]:
    """The places of each part's rows. Parts are numbered from 0."""
    return np.split(np.argsort(part, kind="stable"), np.cumsum(np.bincount(part))[:-1])


def scrambled(column: Floats, salt: int) -> NDArray[np.uint64]:
    """Equal numbers give equal bits, and sums of these hardly ever agree otherwise (SplitMix64)."""
    bits = np.nan_to_num(column + 0.0, nan=np.inf).view(np.uint64) + np.uint64(salt)
    for factor in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
        bits = (bits ^ (bits >> np.uint64(31))) * np.uint64(factor)
    return np.asarray(bits ^ (bits >> np.uint64(31)))
