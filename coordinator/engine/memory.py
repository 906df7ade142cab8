"""Noticing a learner that remembers earlier trainings, and so has seen the rows that it is tested on.

A training that came late is repeated in a fresh process. If its error differs, the learner may only be
random. So one is then repeated in two processes, of which one has first trained on the other rows. An honest
learner does better there every time with a chance of 1 in 924, which is 12 choose 6.
"""

import math
import pickle
from contextlib import closing
from dataclasses import replace
from typing import Any

import numpy as np

from fullrobin.common.arrays import Floats, Tasks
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
        self._pickled = pickled(estimator, "learner", is_hashed=False)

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
        """Raises InputError for a learner that remembers, and the store then answers nobody."""
        if not self._is_needed:
            return
        results = store.results
        done, latest = int(results.done.sum()), results.latest(LATEST)
        if (store.find("memory_checked", int) or 0) >= min(done, self._enough) or not (
            pair := self._pair(results, latest)
        ):
            return
        with closing(self._trainer()) as trainer:
            stored, fresh = self._stored(results, pair[0]), self._train(trainer, pair[0])
        why = ""
        if abs(stored - fresh) > SAME * abs(stored):
            found = f"A training's error was {stored:.4g}, and {fresh:.4g} when a fresh process repeated it."
            # It shows most in the largest trainings, which are the most like the others.
            tasks = np.union1d(
                latest, [task for task in self._workload.predicting if results.done[task]]
            ).astype(np.int64)
            sizes = self._workload.decode(tasks).draws @ self._workload.dataset.splits.rows
            if self._gains_from_others(
                *self._pair(results, tasks[np.argsort(-sizes, kind="stable")]) or pair
            ):
                why = (
                    f"{self._workload.learner.name} remembers earlier trainings, so it has seen the rows "
                    f"that it is tested on. {found} Keep what it learns on the object, and not on its class, "
                    "in a global or in a default argument."
                )
            else:
                store.put(
                    "unrepeatable",
                    f"{found} It draws random numbers that --seed does not reach, or keeps some state.",
                )
                notify(store.get("unrepeatable", str))
        store.put("refusal", why)
        store.put("memory_checked", 0 if why else done)
        store.commit()
        if why:
            raise InputError(why)

    def _gains_from_others(self, task: int, other: int) -> bool:
        after, alone = [], []
        with closing(self._trainer()) as clean, closing(self._trainer()) as used:
            for _ in range(TRIES):
                self._train(used, other)
                after.append(self._train(used, task))
                alone.append(self._train(clean, task))
                if not np.max(after) < np.min(alone):
                    return False
        return True

    def _pair(self, results: Results, tasks: Tasks) -> tuple[int, int] | None:
        """The first of them that lacks rows which another has, and the other that has most of those."""
        trainings, splits = self._workload.decode(tasks), self._workload.dataset.splits
        is_tested, has = trainings.tested[:, splits.group], trainings.draws > 0
        for place, task in enumerate(tasks.tolist()):
            shown = has @ (~has[place] * (1 + is_tested[place]) * splits.rows)
            if shown.any() and math.isfinite(self._stored(results, task)):
                return task, int(tasks[shown.argmax()])
        return None

    def _stored(self, results: Results, task: int) -> float:
        return self._error(task, results.of(self._array, task))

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
