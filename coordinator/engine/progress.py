"""What the driver tells whoever is watching a run."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

from fullrobin.coordinator.backends.base import BackendStatus
from fullrobin.coordinator.roundrobin.search.status import PassMark, Statuses

if TYPE_CHECKING:
    from fullrobin.coordinator.compare.summary import ComparisonSummary
    from fullrobin.coordinator.roundrobin.verdict import Verdict


@dataclass(frozen=True)
class Progress:
    phase: str
    done: int
    planned: int
    resumed: int
    """How many of `done` were already in the store."""
    seconds: float
    seconds_left: float | None
    backend: BackendStatus


@dataclass(frozen=True)
class Board:
    """The question that a round robin asks, and a way to see its answer so far."""

    groups: tuple[str, ...]
    metric: str
    mark: PassMark
    baseline: str
    """In words."""
    sampled: bool
    """Whether tasks are numbered samples, not vectors."""
    verdict: Callable[[], "Verdict | None"]
    statuses: Callable[[], Statuses]
    """Costs a pass over all subsets. Call it only inside `Watcher.update`."""
    provisional_share: Callable[[Statuses], float | None]
    """The share that passes, as far as those tell."""


@dataclass(frozen=True)
class Standings:
    """A way to see a comparison's findings so far."""

    summary: Callable[[], "ComparisonSummary"]
    training: Callable[[], int]
    """The number of the model whose turn it is."""


class Watcher(Protocol):
    def begin(self, board: Board | Standings | None) -> None:
        """Training is about to start. A committee has no board."""
        ...

    def update(self, progress: Progress) -> None:
        """Called up to ten times a second, on the driver's thread."""
        ...

    def notice(self, text: str) -> None:
        """A sentence for the user, from any thread, at any time."""
        ...

    def end(self) -> None:
        """Training has finished or was interrupted."""
        ...


class Unwatched:
    """Shows no progress. Notices, such as a worker's refusal, go to the log."""

    def begin(self, board: Board | Standings | None) -> None: ...
    def update(self, progress: Progress) -> None: ...
    def end(self) -> None: ...

    def notice(self, text: str) -> None:
        logging.getLogger("fullrobin").warning(text)
