"""A subset's status, and whether it passes, as one state, for the maps in the terminal and in the report."""

from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from fullrobin.coordinator.roundrobin.search.status import FAIL, PASS, UNKNOWN, Status


def _code(status: Status, passed: int) -> int:
    return 3 * status + passed + 1


class State(IntEnum):
    WAITING = _code(Status.PENDING, UNKNOWN)
    PASSED = _code(Status.MEASURED, PASS)
    FAILED = _code(Status.MEASURED, FAIL)
    INFERRED_PASS = _code(Status.INFERRED, PASS)
    INFERRED_FAIL = _code(Status.INFERRED, FAIL)
    PREDICTED_PASS = _code(Status.PREDICTED, PASS)
    PREDICTED_FAIL = _code(Status.PREDICTED, FAIL)
    CRASHED = _code(Status.FAILED, UNKNOWN)
    TRAINING = 100
    FLAGGED = 101


def states_of(status: NDArray[np.uint8], passed: NDArray[np.int8]) -> NDArray[np.uint8]:
    """A `State` each. Arithmetic on bytes is many times faster than a look-up."""
    states: NDArray[np.uint8] = status * np.uint8(3) + (passed + np.int8(1)).view(np.uint8)
    return states
