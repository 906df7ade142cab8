"""Seeded randomness that stays the same in every release of numpy."""

import zlib

import numpy as np


def rng(seed: int, purpose: str) -> np.random.RandomState:
    """A stream of its own for each purpose. numpy freezes RandomState's streams, but not Generator's."""
    return np.random.RandomState([seed, zlib.crc32(purpose.encode())])
