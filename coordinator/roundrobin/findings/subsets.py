"""The rows of subsets.csv, as arrays."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fullrobin.common.arrays import Bools, Floats, Ints
from fullrobin.common.splits import Splits


@dataclass(frozen=True, eq=False)
class Subsets:
    """Ordered by vector. Unless `sampled`, row i is the vector i + 1."""

    splits: Splits
    group_rows: Ints
    sampled: bool
    packed: NDArray[np.uint8]
    """The vectors, as `numpy.packbits` gives them."""
    status: NDArray[np.uint8]
    """A `Status` each."""
    passed: NDArray[np.int8]
    """`PASS`, `FAIL` or `UNKNOWN`."""
    train_error: Floats
    test_error: Floats
    """NaN unless measured."""

    def __len__(self) -> int:
        return len(self.status)

    def members(self, which: slice | Ints | Bools = slice(None)) -> Bools:
        """Those rows by groups: whether the group is in the subset."""
        return np.unpackbits(self.packed[which], axis=1, count=len(self.group_rows)).view(np.bool_)

    def by_vector(self, values: NDArray[Any], absent: Any) -> NDArray[Any]:
        """A value per row, laid out over the whole lattice. Not for samples."""
        spread = np.full(1 << len(self.group_rows), absent, values.dtype)
        spread[1 : len(self) + 1] = values
        return spread

    @cached_property
    def sizes(self) -> NDArray[np.int16]:
        sizes: NDArray[np.int16] = np.bitwise_count(self.packed).sum(axis=1, dtype=np.int16)
        return sizes
