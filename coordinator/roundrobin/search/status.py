"""What is known about each subset, and how it is known."""

from dataclasses import dataclass
from enum import IntEnum
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from fullrobin.common.arrays import Bools, Floats, Tasks
from fullrobin.coordinator.engine.results import Results
from fullrobin.coordinator.evaluation.intervals import TIE

PASS, FAIL, UNKNOWN = 1, 0, -1


class Status(IntEnum):
    PENDING = 0
    MEASURED = 1
    INFERRED = 2
    PREDICTED = 3
    FAILED = 4
    """The training failed, which is neither a pass nor a fail."""


@dataclass(frozen=True, eq=False)
class Statuses:
    """Two arrays indexed by task. In a lattice that is the vector, and entry 0, the empty set, is unused."""

    status: NDArray[np.uint8]
    passed: NDArray[np.int8]
    """`PASS`, `FAIL` or `UNKNOWN`."""


Guesses: TypeAlias = NDArray[np.int8]
"""By vector: `PASS` or `FAIL` where a search settled it without training, else `UNKNOWN`."""


@dataclass(frozen=True)
class PassMark:
    """What a subset's test error has to reach."""

    tolerance: float
    is_baseline: bool
    """If so a tie is no pass, and a subset that has a baseline of its own is held to that one."""
    multiple: float | None = None
    """Set if it is so many times the baseline's error, which is again each subset's own."""

    def limits(self, results: Results, tasks: Tasks | slice) -> Floats | float:
        """The highest errors that pass."""
        has_own = "baseline_error" in results.schema.shapes
        if self.multiple is not None and has_own:
            return results.of("baseline_error", tasks) * self.multiple * (1 + TIE)
        if not self.is_baseline:
            return self.tolerance
        baseline = results.of("baseline_error", tasks) if has_own else self.tolerance
        return np.nextafter(baseline * (1 - TIE), -np.inf)

    def margins(self, results: Results, tasks: Tasks | slice) -> Floats:
        """At most 0 for a pass, and NaN where nothing was measured."""
        return results.of("test_error", tasks) - self.limits(results, tasks)


def statuses_of(margins: Floats, done: Bools, guesses: Guesses | None, guessed: Status) -> Statuses:
    """Measurements, with guesses only where nothing was trained."""
    status = np.zeros(len(done), np.uint8)
    passed = np.full(len(done), UNKNOWN, np.int8)
    if guesses is not None:
        passed = np.where(done, passed, guesses)
        status = (passed != UNKNOWN) * np.uint8(guessed)
    measured = ~np.isnan(margins)
    status = np.where(done, np.where(measured, np.uint8(Status.MEASURED), np.uint8(Status.FAILED)), status)
    return Statuses(status, np.where(measured, (margins <= 0).view(np.int8), passed))
