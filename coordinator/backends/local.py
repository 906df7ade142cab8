"""Training on this process's own threads."""

from fullrobin.common.arrays import Tasks
from fullrobin.common.learners.pool import TrainingPool, Trains, usable_cores
from fullrobin.common.outcomes import Outcomes
from fullrobin.coordinator.backends.base import COORDINATOR, Delivery
from fullrobin.coordinator.backends.sliced import Finished, SlicedBackend


class LocalBackend(SlicedBackend[Finished]):
    slice_seconds = 0.1
    slices_ahead = 4

    def __init__(self, trainer: Trains, grain: int, threads: int | None = None) -> None:
        super().__init__(threads or usable_cores(), grain)
        self._trainer = trainer
        self._pool = TrainingPool(self.slots)

    def start(self, number: int, tasks: Tasks) -> None:
        def on_done(outcomes: Outcomes | None, seconds: float) -> None:
            if outcomes is not None:
                self.ended(number, Finished(Delivery(COORDINATOR, outcomes), seconds))

        self._pool.submit(self._trainer, tasks, on_done)

    def settle(self, number: int, tasks: Tasks, end: Finished) -> Finished:
        return end

    def close(self) -> None:
        self._trainer.close()
        self._pool.close()
