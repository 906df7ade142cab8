"""The interface between the driver and any place that trains."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal, Protocol, TypeAlias

from fullrobin.common.arrays import NO_TASKS, Tasks
from fullrobin.common.outcomes import Outcomes

COORDINATOR = "coordinator"
"""The trainer's name for what this process trained itself."""

LEAST_OVERDUE_SECONDS = 10.0
OVERDUE_FACTOR = 10
UNTIMED_SECONDS = 60.0

Health: TypeAlias = Literal[
    "connecting", "loading", "working", "idle", "stalled", "silent", "resting", "refused", "left"
]
Notify: TypeAlias = Callable[[str], None]
"""Takes a sentence for the user, from any thread."""


@dataclass(frozen=True)
class Delivery:
    trainer: str
    """A worker's address, or `COORDINATOR`."""
    outcomes: Outcomes


@dataclass(frozen=True)
class WorkerStatus:
    address: str
    health: Health
    threads: int = 0
    trained: int = 0
    stolen: int = 0
    """Vectors that it took from other workers."""
    flagged: int = 0
    """Vectors that it held when it went silent."""
    rate: float = 0.0
    """Recent trainings a second."""
    note: str = ""
    """Why it is not working, if that is known."""


@dataclass(frozen=True, eq=False)
class Overdue:
    """A slice that has been training for so long that it may hang."""

    tasks: Tasks
    trainer: str | None
    """None if that is not known."""
    seconds: float


def overdue_seconds(longest_slice: float) -> float:
    """Until a slice has finished, nobody knows how long one should take."""
    return max(LEAST_OVERDUE_SECONDS, OVERDUE_FACTOR * longest_slice) if longest_slice else UNTIMED_SECONDS


@dataclass(frozen=True, eq=False)
class BackendStatus:
    workers: tuple[WorkerStatus, ...] = ()
    """Includes `COORDINATOR` while this process trains."""
    training: Tasks = field(default_factory=lambda: NO_TASKS)
    """Handed to a trainer and not yet back."""
    flagged: Tasks = field(default_factory=lambda: NO_TASKS)
    """Taken from a silent worker and not yet back."""
    overdue: tuple[Overdue, ...] = ()


class Backend(Protocol):
    """Trains one workload. One thread calls it, and may be away for many seconds between calls."""

    def room(self) -> int:
        """How many more tasks would keep every trainer busy. Above 0 whenever nothing is outstanding."""
        ...

    def submit(self, tasks: Tasks) -> None:
        """Queue tasks, to be started roughly in order. No task is submitted twice."""
        ...

    def collect(self, timeout: float) -> list[Delivery]:
        """What has finished, waiting up to `timeout` for the first. Each task comes back exactly once."""
        ...

    def status(self) -> BackendStatus: ...

    def close(self) -> None:
        """Abandon what is outstanding and release everything, promptly."""
        ...


OpenBackend: TypeAlias = Callable[[], Backend]
