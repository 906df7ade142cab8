"""Joins a search to a back end and a store. Every job is trained through here."""

import time
from collections import Counter, deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack

import numpy as np

from fullrobin.common.arrays import NO_TASKS, Bools, Tasks
from fullrobin.common.errors import InputError
from fullrobin.coordinator.backends.base import (
    COORDINATOR,
    Backend,
    BackendStatus,
    Delivery,
    OpenBackend,
    Overdue,
)
from fullrobin.coordinator.engine.progress import Progress, Watcher
from fullrobin.coordinator.engine.results import Effort
from fullrobin.coordinator.engine.search import Search, replay
from fullrobin.coordinator.engine.store import Store

TICK_SECONDS = 0.1
COMMIT_SECONDS = 0.25
RATE_SECONDS = 20.0
SUSPICIOUS_FAILURES = 8
MOST_ON_TRUST = 100
"""Until one training has worked, idle slots are filled only up to so many tasks."""
MOST_NAMED = 3
"""How many overdue trainings the user is told of."""
LEAST_LULL_SECONDS = 5.0
LULL_FACTOR = 3


def drive(
    search: Search,
    store: Store,
    open_backend: OpenBackend,
    watcher: Watcher,
    board: object,
    name_of: Callable[[int], str] = "Task {:,}".format,
) -> None:
    """Train all that the search asks for and the store lacks. However it ends, what was trained is stored."""
    if replay(search, store.results) is None:
        return
    with ExitStack() as stack:
        backend = open_backend()
        stack.callback(backend.close)
        watcher.begin(board)
        stack.callback(watcher.end)
        sitting = _Sitting(search, store, backend, watcher, name_of)
        try:
            while (tasks := replay(search, store.results)) is not None:
                sitting.obtain(tasks, search.phase)
            sitting.stop_if_nothing_works()
            sitting.show(search.phase)
        finally:
            sitting.save()


class _Queue:
    """Hands out tasks in order, skipping those that were sent meanwhile."""

    def __init__(self, tasks: Tasks, sent: Bools) -> None:
        self._tasks, self._sent = tasks, sent

    def take(self, most: int) -> Iterator[Tasks]:
        while most > 0 and len(self._tasks):
            some, self._tasks = self._tasks[:most], self._tasks[most:]
            some = some[~self._sent[some]]
            self._sent[some] = True
            most -= len(some)
            yield some


class _Sitting:
    """One process's share of a job."""

    def __init__(
        self, search: Search, store: Store, backend: Backend, watcher: Watcher, name_of: Callable[[int], str]
    ) -> None:
        results = store.results
        self._search, self._results, self._store = search, results, store
        self._backend, self._watcher, self._name_of = backend, watcher, name_of
        self._named: set[int] = set()
        self._longest_lull = 0.0
        self._counted = search.counted or len(results.done)
        self._sent = results.done.copy()
        self._spare = _Queue(search.spare, self._sent)
        self._resumed = self._done = int(results.done[: self._counted].sum())
        self._anything_works = bool(results.done.any())
        self._probing = False
        self._earlier = store.get("effort", Effort)
        self._first_batch: float | None = None
        self._seconds = 0.0
        self._shown = self._saved = time.monotonic()
        self._history: deque[tuple[float, int]] = deque()

    def obtain(self, tasks: Tasks, phase: str) -> None:
        """Return once all these tasks are done."""
        wanted = np.zeros(len(self._sent), np.bool_)
        wanted[tasks] = True
        queue = _Queue(tasks, self._sent)
        missing = int(np.count_nonzero(~self._results.done[tasks]))
        while missing:
            self._feed(queue)
            for delivery in self._backend.collect(TICK_SECONDS):
                self._record(delivery)
                missing -= int(np.count_nonzero(wanted[delivery.outcomes.tasks]))
            if self._probe_if_suspicious():
                missing = int(np.count_nonzero(~self._results.done[tasks]))
            now = time.monotonic()
            if now - self._saved >= COMMIT_SECONDS:
                self.save()
            if now - self._shown >= TICK_SECONDS:
                self.show(phase)

    def _feed(self, queue: _Queue) -> None:
        room = self._backend.room()
        batch = np.concatenate([NO_TASKS, *queue.take(room)])
        spare = room - len(batch)
        if not self._anything_works:
            spare = min(spare, MOST_ON_TRUST - int(np.count_nonzero(self._sent)))
        batch = np.concatenate([batch, *self._spare.take(spare)])
        if len(batch):
            self._first_batch = self._first_batch or time.monotonic()
            self._backend.submit(batch)

    def _record(self, delivery: Delivery) -> None:
        outcomes = delivery.outcomes
        self._store.add(delivery.trainer, outcomes)
        self._done += int(np.count_nonzero(outcomes.tasks < self._counted))
        self._anything_works |= len(outcomes.failures) < len(outcomes)
        before, self._seconds = self._seconds, time.monotonic() - (self._first_batch or 0.0)
        self._longest_lull = max(self._longest_lull, self._seconds - before)

    def _probe_if_suspicious(self) -> bool:
        """Early tasks are much alike, so when all of them fail, unlike ones are tried before giving up."""
        if self._anything_works or self._probing or len(self._results.failures) < SUSPICIOUS_FAILURES:
            return False
        self._probing = True
        self.obtain(self._search.probes, "checking the learner")
        self.stop_if_nothing_works()
        return True

    def stop_if_nothing_works(self) -> None:
        if not self._anything_works:
            failures = self._results.failures
            reason = Counter(failures.values()).most_common(1)[0][0]
            raise InputError(f"The learner failed in each of the first {len(failures)} trainings: {reason}")

    def save(self) -> None:
        self._store.put("effort", self._effort(self._backend.status()))
        self._store.commit()
        self._saved = time.monotonic()

    def _effort(self, status: BackendStatus) -> Effort:
        earlier = self._earlier
        workers = [worker for worker in status.workers if worker.address != COORDINATOR]
        return Effort(
            earlier.seconds + self._seconds,
            earlier.stolen | {w.address: earlier.stolen.get(w.address, 0) + w.stolen for w in workers},
            earlier.flagged | {w.address: earlier.flagged.get(w.address, 0) + w.flagged for w in workers},
        )

    def show(self, phase: str) -> None:
        now = self._shown = time.monotonic()
        planned = max(self._search.planned, self._done)
        seconds = now - (self._first_batch or now)
        # After an unusual silence, the rate so far says nothing of what is left.
        is_stuck = seconds - self._seconds > max(LEAST_LULL_SECONDS, LULL_FACTOR * self._longest_lull)
        left, status = None if is_stuck else self._seconds_left(now, planned), self._backend.status()
        for overdue in status.overdue:
            self._name(overdue)
        self._watcher.update(Progress(phase, self._done, planned, self._resumed, seconds, left, status))

    def _name(self, overdue: Overdue) -> None:
        task, others = int(overdue.tasks[0]), len(overdue.tasks) - 1
        if task in self._named or len(self._named) >= MOST_NAMED:
            return
        what = self._name_of(task) + (f", or one of the {others:,} trained with it," if others else "")
        where = {None: "", COORDINATOR: " on this machine"}.get(overdue.trainer, f" on {overdue.trainer}")
        advice = "" if self._named else " Only --timeout SECONDS stops a training that hangs."
        self._named.add(task)
        self._watcher.notice(f"{what} is still training{where} after {overdue.seconds:.0f} s.{advice}")

    def _seconds_left(self, now: float, planned: int) -> float | None:
        """At the recent rate, since workers come and go."""
        if self._done == self._resumed:
            return None  # The wait for the first outcome includes loading the learner.
        if not self._history or self._history[-1][1] != self._done:
            self._history.append((now, self._done))
        while len(self._history) > 10 and now - self._history[0][0] > RATE_SECONDS:
            self._history.popleft()
        since, done_then = self._history[0]
        return (
            (planned - self._done) * (now - since) / (self._done - done_then)
            if self._done > done_then
            else None
        )
