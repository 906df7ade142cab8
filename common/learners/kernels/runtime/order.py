"""An order of the rows that depends on nothing but what they hold.

Sums are rounded as they go, so their bits follow the order of the rows, and training can magnify the last
bit. In this order, neither the groups' names nor a shuffle of the table changes a model.
"""

import numpy as np

from fullrobin.common.arrays import Floats, Ints
from fullrobin.common.dataset import Dataset


def content_order(data: Dataset) -> Ints:
    """Group after group. Rows are sorted by their values, and groups by their sorted rows."""
    # Rows that a forecast may purge come last, and have no say in where their group goes.
    rest = [column for column in (data.latest, data.weights) if column is not None]
    ranks = _ranks(np.column_stack([data.piece >= data.groups, data.taught, data.x, *rest]))
    group = data.own_group
    by_group = np.lexsort((ranks, group))
    spelt, ends = ranks[by_group].astype(">u4").tobytes(), (4 * np.cumsum(np.bincount(group))).tolist()
    # A group of nothing else goes by its place in time.
    kept = (4 * np.bincount(group[data.piece < data.groups], minlength=len(ends))).tolist()
    firsts = np.unique(group, return_index=True)[1].tolist()
    words = [
        (spelt[start : start + size], 0 if size else first)
        for start, size, first in zip([0, *ends], kept, firsts, strict=False)
    ]
    places = np.argsort(sorted(range(len(ends)), key=words.__getitem__))
    return by_group[np.argsort(places[group[by_group]], kind="stable")]


def _ranks(rows: Floats) -> Ints:
    """By the first column, then the next, and so on. Equal rows share a rank. `rows` is overwritten."""
    rows[np.isnan(rows)] = np.inf
    rows += 0.0  # No negative zeros.
    # Then the bytes of each row sort as its numbers do.
    bits = rows.view(np.int64)
    bits ^= (bits >> 63) | np.int64(-(2**63))
    words = np.ascontiguousarray(bits, ">i8").view(f"S{8 * rows.shape[1]}")
    return np.unique(words.ravel(), return_inverse=True)[1]
