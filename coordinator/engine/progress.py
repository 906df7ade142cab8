"""What the driver tells whoever is watching a run."""

import logging
from dataclasses import dataclass
from typing import Protocol

from fullrobin.coordinator.backends.base import BackendStatus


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


class Watcher(Protocol):
    def begin(self, board: object) -> None:
        """Training is about to start. The board is the job's own way to show its answer so far, or None."""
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

    def begin(self, board: object) -> None: ...
    def update(self, progress: Progress) -> None: ...
    def end(self) -> None: ...

    def notice(self, text: str) -> None:
        logging.getLogger("fullrobin").warning(text)
