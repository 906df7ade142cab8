"""Hansel chains: a partition of all vectors into the fewest chains that rise one group at a time."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from fullrobin.common.errors import InputError
from fullrobin.common.limits import MAX_LATTICE_GROUPS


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
    """The Hansel chains of that many groups, shortest first, each a rising list of integer masks."""
    if not 0 <= groups <= MAX_LATTICE_GROUPS:
        raise InputError(f"Hansel chains take from 0 to {MAX_LATTICE_GROUPS} groups, not {groups}.")
    return [chain for chains in chains_by_length(groups) for chain in chains.tolist()]
