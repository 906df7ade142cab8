"""What is known about each subset, and how it is known."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

PASS, FAIL, UNKNOWN = 1, 0, -1


class Status(IntEnum):
    PENDING = 0
    MEASURED = 1
    INFERRED = 2
    PREDICTED = 3
    FAILED = 4
    """The training failed, which is no verdict."""


@dataclass(frozen=True, eq=False)
class Verdicts:
    """Two arrays indexed by task. In a lattice that is the vector, and entry 0, the empty set, is unused."""

    status: NDArray[np.uint8]
    passed: NDArray[np.int8]
    """`PASS`, `FAIL` or `UNKNOWN`."""
