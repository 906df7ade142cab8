"""Loading workloads and training them, on threads other than the one that owns the sockets."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TypeAlias

from fullrobin.common.errors import FullrobinError, InputError, describe_failure
from fullrobin.common.learners.pool import Ending, TrainingPool
from fullrobin.common.learners.python.fingerprint import CodeDiffers, Fingerprint
from fullrobin.common.learners.trainer import Trainer
from fullrobin.common.packing import content_hash, unpack_workload
from fullrobin.worker.allowlist import objection_to
from fullrobin.worker.state import Load, Train, WorkerState

Post: TypeAlias = Callable[[Callable[[], None]], None]
"""Has a function called on the thread that owns the sockets, which alone may change the state."""


class Trainers:
    """No method but `close` waits. What comes of the others is posted to the state."""

    def __init__(self, state: WorkerState, post: Post) -> None:
        self._state, self._post = state, post
        self._pool = TrainingPool(state.threads)
        self._closer = ThreadPoolExecutor(1, "closing")
        self._lock = threading.Lock()
        self._slots: dict[int, Trainer | None] = {}
        self._cancels: dict[int, threading.Event] = {}

    def load(self, order: Load) -> None:
        self._slots[order.slot] = None
        threading.Thread(target=self._load, args=(order,), name="loading", daemon=True).start()

    def unload(self, slot: int) -> None:
        with self._lock:
            if trainer := self._slots.pop(slot, None):
                self._closer.submit(trainer.close)

    def train(self, order: Train) -> None:
        def on_done(ending: Ending, seconds: float) -> None:
            del self._cancels[order.ticket]
            if isinstance(ending, CodeDiffers):
                self._fail(order.slot, ending)
                ending = None
            self._post(partial(self._state.finished, order.slot, order.ticket, ending, seconds))

        trainer = self._slots[order.slot]
        assert trainer is not None
        cancelled = self._cancels[order.ticket] = threading.Event()
        self._pool.submit(partial(trainer.train, order.tasks, cancelled), on_done)

    def abandon(self, ticket: int) -> None:
        if cancelled := self._cancels.get(ticket):
            cancelled.set()

    def close(self) -> None:
        for slot in list(self._slots):
            self.unload(slot)
        self._closer.shutdown()
        self._pool.close()

    def _load(self, order: Load) -> None:
        try:
            trainer = self._trainer_for(order)
            with self._lock:
                if order.slot not in self._slots:
                    return
                self._slots[order.slot] = trainer
            self._warm(trainer)
        except Exception as error:  # Whatever it is, the coordinator hears of it and the worker lives.
            self._fail(order.slot, error)
        else:
            workload = trainer.workload
            self._post(partial(self._state.loaded, order.slot, workload.task_count, workload.grain))

    def _fail(self, slot: int, error: Exception) -> None:
        reason = _explained(error)
        self._post(lambda: self._state.load_failed(slot, reason, time.monotonic()))

    def _warm(self, trainer: Trainer) -> None:
        if trainer.workload.runs_in_thread:
            trainer.warm()  # On this daemon thread, so that leaving never waits for a compiler.
        else:
            with ThreadPoolExecutor(self._state.threads, "warming") as warming:
                list(warming.map(Trainer.warm, [trainer] * self._state.threads))

    def _trainer_for(self, order: Load) -> Trainer:
        if content_hash(order.blob) != order.opening.digest:
            raise InputError("The data set does not match its hash.")
        workload = unpack_workload(order.blob)
        # Asked again, because the learner that was announced need not be the one that came.
        if objection_to(
            workload.learner.name, workload.metric if workload.scorer else None, self._state.allowed
        ):
            raise InputError("The job names a learner or a metric that is not allowed.")
        opening = order.opening
        code = Fingerprint.expected(workload.learner, workload.scorer, opening.files, opening.packages)
        return Trainer(workload, opening.timeout, code)


def _explained(error: Exception) -> str:
    if isinstance(error, CodeDiffers):
        advice = "Give it the same files and versions, and restart it."
        return f"its learner or metric is not the same: {error}. {advice}"
    return (
        f"it cannot load the run. {error if isinstance(error, FullrobinError) else describe_failure(error)}"
    )
