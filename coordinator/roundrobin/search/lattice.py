"""Whole-array steps over all subsets. Arrays are indexed by vector, whose highest bit is the first group."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fullrobin.common.arrays import Bools
from fullrobin.common.errors import InputError
from fullrobin.common.limits import MAX_LATTICE_GROUPS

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


@lru_cache(maxsize=1)
def chains_by_length(groups: int) -> list[NDArray[np.int32]]:
    """An array for each length, shortest first, with a rising chain of vectors in each row."""
    chains = {1: np.zeros((1, 1), np.int32)}
    for bit in range(groups):
        grown: dict[int, list[NDArray[np.int32]]] = {}
        for length, without in chains.items():
            # Each chain is doubled with the new bit set, and the copy gives its top to the original.
            with_bit = without | np.int32(1 << bit)
            grown.setdefault(length + 1, []).append(np.hstack([without, with_bit[:, -1:]]))
            if length > 1:
                grown.setdefault(length - 1, []).append(with_bit[:, :-1])
        chains = {length: np.vstack(grown[length]) for length in sorted(grown)}
    return list(chains.values())


def hansel_chains(groups: int) -> list[list[int]]:
    """The Hansel chains of that many groups, shortest first, each a rising list of integer masks.

    Between them the chains hold every subset once, and each step along one adds a group.

    groups: how many there are, from 0 to 24. The first group is a mask's highest bit.

    >>> import fullrobin
    >>> [f"{mask:03b}" for mask in fullrobin.hansel_chains(3)[-1]]
    ['000', '001', '011', '111']
    """
    if not 0 <= groups <= MAX_LATTICE_GROUPS:
        raise InputError(f"Hansel chains take from 0 to {MAX_LATTICE_GROUPS} groups, not {groups}.")
    return [chain for chains in chains_by_length(groups) for chain in chains.tolist()]
