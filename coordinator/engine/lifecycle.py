"""The one life of every job: claim the folder, open the store, drive, conclude, write."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Generic, TypeVar

from fullrobin.common.arrays import Tasks
from fullrobin.common.config import BackendConfig
from fullrobin.common.learners.evaluate import schema_of
from fullrobin.common.outcomes import Schema
from fullrobin.common.workload import Workload
from fullrobin.coordinator.backends.base import Backend, Notify
from fullrobin.coordinator.backends.choice import check_backend, open_backend
from fullrobin.coordinator.engine.driver import drive
from fullrobin.coordinator.engine.folder import OUTPUT_NAMES, claimed
from fullrobin.coordinator.engine.identity import Identity
from fullrobin.coordinator.engine.memory import MemoryCheck
from fullrobin.coordinator.engine.progress import Unwatched, Watcher
from fullrobin.coordinator.engine.search import Search
from fullrobin.coordinator.engine.store import Store

Findings = TypeVar("Findings")


class BaseJob(ABC, Generic[Findings]):
    """Making one checks everything, and neither trains nor writes."""

    kind: ClassVar[str]
    """The command that makes it."""
    outputs: ClassVar[tuple[str, ...]] = OUTPUT_NAMES
    """The files that it may write."""
    identity: Identity

    @abstractmethod
    def new_store(self) -> Store: ...

    @abstractmethod
    def check(self, backend: BackendConfig) -> None:
        """Raise InputError now for what the back end would refuse, so that no output folder is made."""

    @abstractmethod
    def estimate(self, backend: BackendConfig, notify: Notify) -> tuple[float, int]:
        """The seconds that it would take on this machine, and on how many threads."""

    @abstractmethod
    def train(self, store: Store, backend: BackendConfig, watcher: Watcher, folder: Path | None) -> None: ...

    @abstractmethod
    def conclude(self, store: Store) -> Findings: ...

    def has_verdict(self, store: Store) -> bool:
        """Whether it is worth concluding, though it may be unfinished."""
        return store.has("verdict")


class Job(BaseJob[Findings]):
    """One that trains a single workload."""

    entries: dict[str, Any]
    """What the store keeps besides outcomes, so that `conclude` needs nothing else."""
    workload: Workload
    typical_tasks: Tasks
    """A few that a dry run can time."""
    memory: MemoryCheck
    """Once it trains."""

    @cached_property
    def schema(self) -> Schema:
        return schema_of(self.workload)

    @property
    def most_trainings(self) -> int:
        return self.schema.task_count

    def name_of(self, task: int) -> str:
        """To begin a sentence."""
        return f"Task {task:,}"

    def new_store(self) -> Store:
        return Store(self.kind, self.identity, self.schema, self.entries)

    def check(self, backend: BackendConfig) -> None:
        check_backend(backend, self.workload)

    def estimate(self, backend: BackendConfig, notify: Notify) -> tuple[float, int]:
        from fullrobin.coordinator.engine.time_estimate import estimate

        return estimate(self.workload, self.typical_tasks, self.most_trainings, backend, notify)

    def open_backend(self, backend: BackendConfig, notify: Notify) -> Backend:
        return open_backend(backend, self.workload, notify)

    @abstractmethod
    def search(self, store: Store, notify: Notify) -> tuple[Search, object]:
        """What chooses the tasks, and a way to watch its answer form."""

    def train(self, store: Store, backend: BackendConfig, watcher: Watcher, folder: Path | None) -> None:
        self.memory = MemoryCheck(self.workload, backend)
        self._drive(store, backend, watcher)
        self.memory.check(store, watcher.notice)

    def _drive(self, store: Store, backend: BackendConfig, watcher: Watcher) -> None:
        search, board = self.search(store, watcher.notice)
        drive(search, store, lambda: self.open_backend(backend, watcher.notice), watcher, board, self.name_of)


def carry_out(
    job: BaseJob[Findings],
    backend: BackendConfig,
    watcher: Watcher | None = None,
    folder: Path | None = None,
    write: Callable[[Findings, Path], None] | None = None,
    store: Store | None = None,
) -> Findings:
    """Train what the folder lacks. With no folder, nothing is written, and a `store` in memory can resume."""
    job.check(backend)
    store = store or job.new_store()
    with ExitStack() as stack:
        if folder is not None:
            stack.enter_context(claimed(folder, job.outputs))
            stack.enter_context(store.kept_in(folder))
        job.train(store, backend, watcher or Unwatched(), folder)
        findings = job.conclude(store)
        if folder is not None and write is not None:
            write(findings, folder)
    return findings
