"""What a watcher of a round robin is given."""

from collections.abc import Callable
from dataclasses import dataclass

from fullrobin.coordinator.evaluation.verdict import Verdict
from fullrobin.coordinator.roundrobin.search.status import PassMark, Statuses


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
    verdict: Callable[[], Verdict | None]
    statuses: Callable[[], Statuses]
    """Costs a pass over all subsets. Call it only inside `Watcher.update`."""
    provisional_share: Callable[[Statuses], float | None]
    """The share that passes, as far as those tell."""
