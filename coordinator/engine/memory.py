"""Noticing a learner that remembers earlier trainings, and so has seen the rows that it is tested on.

A training that came late is repeated in a fresh process. If its error differs, the learner may only be
random. So it is then repeated in two processes, of which one has first trained on the other rows. An honest
learner does better there every time with a chance of 1 in 924, which is 12 choose 6.
"""

import math
import pickle
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from typing import Any

import numpy as np

from fullrobin.common.arrays import Floats
from fullrobin.common.config import BackendConfig
from fullrobin.common.cores import usable_cores
from fullrobin.common.errors import InputError
from fullrobin.common.learners.python.fingerprint import Fingerprint, is_released
from fullrobin.common.learners.trainer import Trainer
from fullrobin.common.packing import pickled
from fullrobin.common.workload import Workload
from fullrobin.coordinator.backends.base import Notify
from fullrobin.coordinator.engine.results import Results
from fullrobin.coordinator.engine.store import Store

TRIES = 6
SAME = 1e-6
"""As a share of the error. Machines differ in their last digits."""
LATEST = 32
"""How many of the last trainings are looked at, to choose from."""
TURNS = 4
"""Once each process has had so many trainings on average, the last one was surely no process's first."""


class _AsItWas:
    """Becomes the estimator in a child. A class from a notebook travels with what it has remembered since."""

    def __init__(self, estimator: Any) -> None:
        self._pickled = pickled(estimator, "learner")

    def __reduce__(self) -> Any:
        return pickle.loads, (self._pickled,)


class MemoryCheck:
    """Make it before anything is trained."""

    def __init__(self, workload: Workload, backend: BackendConfig) -> None:
        learner = workload.learner
        self._workload, self._timeout = workload, backend.timeout
        self._is_needed = not (learner.registered or learner.is_program or is_released(learner))
        self._code = Fingerprint.of(learner, workload.scorer) if self._is_needed else None
        if self._is_needed and learner.estimator is not None:
            self._workload = replace(
                workload, learner=replace(learner, estimator=_AsItWas(learner.estimator))
            )
        is_local = backend.workers is None and backend.dask is None and backend.executor is None
        self._enough = TURNS * (backend.threads or usable_cores()) if is_local else math.inf

    def check(self, store: Store, notify: Notify) -> None:
        """Raises InputError for a learner that remembers."""
        if not self._is_needed:
            return
        results = store.results
        done, checked = int(results.done.sum()), store.find("memory_checked", int) or 0
        if checked >= min(done, self._enough) or not (pair := self._pair(results)):
            return
        task, other = pair
        stored = self._error(task, results.of(self._array, task))
        with closing(self._trainer()) as clean, closing(self._trainer()) as used:
            fresh = [self._train(clean, task)]
            if abs(stored - fresh[0]) > SAME * abs(stored):
                if all(self._gains(clean, used, task, other, [stored], fresh)):
                    raise InputError(
                        f"{self._workload.learner.name} remembers earlier trainings, so it has seen the rows "
                        f"that it is tested on. One training had the error {stored:.3g} after others, and "
                        f"{fresh[0]:.3g} in a fresh process. Keep what it learns on the object, and not on "
                        "its class, in a global or in a default argument."
                    )
                notify(
                    f"A training gave the error {stored:.6g}, and {fresh[0]:.6g} when it was repeated. The "
                    "learner draws random numbers that --seed does not reach, or keeps some state."
                )
        store.put("memory_checked", done)
        store.commit()

    def _gains(
        self, clean: Trainer, used: Trainer, task: int, other: int, after: list[float], fresh: list[float]
    ) -> Iterator[bool]:
        """After each further pair of errors, whether all those that came after other trainings are lower."""
        while True:
            yield bool(np.max(after) < np.min(fresh))
            if len(after) == TRIES:
                return
            self._train(used, other)
            after.append(self._train(used, task))
            fresh.append(self._train(clean, task))

    def _pair(self, results: Results) -> tuple[int, int] | None:
        """A late training, and another that learnt from as many as possible of the rows that it lacks."""
        tasks = results.latest(LATEST)
        trainings, rows = self._workload.decode(tasks), self._workload.dataset.splits.rows
        is_tested = trainings.tested[:, self._workload.dataset.splits.group]
        for place, task in enumerate(tasks.tolist()):
            shown = (trainings.draws > 0) @ ((trainings.draws[place] == 0) * (1 + is_tested[place]) * rows)
            if shown.any() and math.isfinite(self._error(task, results.of(self._array, task))):
                return task, int(tasks[shown.argmax()])
        return None

    def _trainer(self) -> Trainer:
        return Trainer(self._workload, self._timeout, self._code)

    def _train(self, trainer: Trainer, task: int) -> float:
        """NaN if it fails, as it may on this machine alone."""
        outcomes = trainer.train(np.array([task]))
        return math.nan if outcomes.failures else self._error(task, outcomes.arrays[self._array][0])

    @property
    def _array(self) -> str:
        return "predictions" if self._workload.keep_models else "test_error"

    def _error(self, task: int, outcome: Floats) -> float:
        """A committee's member has none, so it gets the mean squared miss on the rows that it left out."""
        if not self._workload.keep_models:
            return float(outcome)
        data = self._workload.dataset
        left_out = self._workload.decode(np.array([task])).draws[0][data.piece] == 0
        truth = np.eye(data.classes)[data.y.astype(np.int64)] if data.classes else data.y[:, None]
        return float(((outcome - truth)[left_out] ** 2).mean())
