"""What is known about each subset, and how it is known."""

from dataclasses import dataclass
from enum import IntEnum
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from fullrobin.common.arrays import Bools, Floats

PASS, FAIL, UNKNOWN = 1, 0, -1


class Status(IntEnum):
    PENDING = 0
    MEASURED = 1
    INFERRED = 2
    PREDICTED = 3
    FAILED = 4
    """The training failed, which is no verdict."""


@dataclass(frozen=True, eq=False)
class Statuses:
    """Two arrays indexed by task. In a lattice that is the vector, and entry 0, the empty set, is unused."""

    status: NDArray[np.uint8]
    passed: NDArray[np.int8]
    """`PASS`, `FAIL` or `UNKNOWN`."""


Guesses: TypeAlias = NDArray[np.int8]
"""By vector: `PASS` or `FAIL` where a search gave a verdict without training, else `UNKNOWN`."""


def statuses_of(
    errors: Floats, done: Bools, tolerance: float, guesses: Guesses | None, guessed: Status
) -> Statuses:
    """Measurements, with guesses only where nothing was trained."""
    status = np.zeros(len(done), np.uint8)
    passed = np.full(len(done), UNKNOWN, np.int8)
    if guesses is not None:
        passed = np.where(done, passed, guesses)
        status = (passed != UNKNOWN) * np.uint8(guessed)
    measured = ~np.isnan(errors)
    status = np.where(done, np.where(measured, np.uint8(Status.MEASURED), np.uint8(Status.FAILED)), status)
    return Statuses(status, np.where(measured, (errors <= tolerance).view(np.int8), passed))
