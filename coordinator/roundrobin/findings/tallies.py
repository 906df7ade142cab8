"""Who trained what, for a round robin's summary and a committee's alike."""

from fullrobin.coordinator.backends.base import COORDINATOR
from fullrobin.coordinator.engine.store import Effort
from fullrobin.coordinator.roundrobin.findings.summary import WorkerTally


def worker_tallies(effort: Effort, trained: dict[str, int]) -> list[WorkerTally]:
    """`trained` counts the tasks of each trainer, the coordinator too."""
    return [
        WorkerTally(address, *(counts.get(address, 0) for counts in (trained, effort.stolen, effort.flagged)))
        for address in {**effort.stolen, **trained}
        if address != COORDINATOR
    ]
