"""Whole-array steps over all subsets. Arrays are indexed by vector, whose highest bit is the first group."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fullrobin.common.arrays import Bools

_WORD_BITS = 64
_LACKING_BIT = [sum(1 << vector for vector in range(_WORD_BITS) if not vector >> bit & 1) for bit in range(6)]


def groups_of(values: NDArray[Any]) -> int:
    return len(values).bit_length() - 1


def sizes(groups: int) -> NDArray[np.uint8]:
    return np.bitwise_count(np.arange(1 << groups, dtype=np.uint32))


def steps(values: NDArray[Any]) -> Iterator[tuple[NDArray[Any], NDArray[Any]]]:
    """For each group in order, views of the subsets without it and of the same subsets with it."""
    for group in range(groups_of(values)):
        halves = values.reshape(1 << group, 2, -1)
        yield halves[:, 0], halves[:, 1]


def at_or_above(marked: Bools) -> Bools:
    """The marked subsets and all their supersets."""
    # 64 subsets to a word: the six lowest groups are shifts within it, and the rest are whole-word steps.
    packed = np.packbits(marked, bitorder="little")
    words = np.concatenate([packed, np.zeros(-len(packed) % 8, np.uint8)]).view("<u8")
    for bit, lacking in enumerate(_LACKING_BIT):
        words |= (words & np.uint64(lacking)) << np.uint64(1 << bit)
    for without, with_group in steps(words):
        with_group |= without
    return np.unpackbits(words.view(np.uint8), count=len(marked), bitorder="little").view(np.bool_)


def at_or_below(marked: Bools) -> Bools:
    """The marked subsets and all their subsets. Reversing the array complements every vector."""
    return at_or_above(marked[::-1].copy())[::-1]


def minimal(marked: Bools) -> Bools:
    """The marked subsets that have no marked proper subset."""
    covered = np.zeros_like(marked)
    for (without, _), (_, with_group) in zip(steps(at_or_above(marked)), steps(covered), strict=True):
        with_group |= without
    return marked & ~covered


def maximal(marked: Bools) -> Bools:
    return minimal(marked[::-1].copy())[::-1]
