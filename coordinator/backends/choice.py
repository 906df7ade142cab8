"""From what the user asked for to a back end. Each is imported only if it is chosen."""

from collections.abc import Iterable
from concurrent.futures import Executor
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from fullrobin.common.errors import InputError, whole_number
from fullrobin.common.job import Workload
from fullrobin.common.learners.evaluate import load_kernel
from fullrobin.common.learners.pool import MAX_THREADS
from fullrobin.coordinator.backends.base import Backend, Notify


@dataclass(frozen=True)
class Where:
    """Where to train. It never changes a result."""

    threads: int | None = None
    workers: str | None = None
    """As typed: `HOST[:PORT],...` or `@FILE`."""
    key: Path | None = None
    dask: str | None = None
    executor: Executor | None = None

    @staticmethod
    def of(
        threads: int | None,
        workers: str | Iterable[str] | None,
        key: str | Path | None,
        dask: str | None,
        executor: Executor | None,
    ) -> "Where":
        """From the Python API's arguments."""
        if threads is not None:
            threads = whole_number("Threads", threads, 1, MAX_THREADS)
        if not isinstance(workers, Iterable | None):
            raise InputError(
                f"Workers are the addresses of worker servers, not {workers!r}. Did you mean threads?"
            )
        if executor is not None and not hasattr(executor, "submit"):
            raise InputError(f"The executor must be a concurrent.futures.Executor, not {executor!r}.")
        listed = workers if workers is None or isinstance(workers, str) else ",".join(workers)
        return Where(threads, listed, None if key is None else Path(key), dask, executor)

    def check(self, workload: Workload) -> None:
        """Raise InputError now for what `open` would refuse, so that no output folder is made."""
        chosen = [name for name in ("workers", "dask", "executor") if getattr(self, name) is not None]
        if len(chosen) > 1:
            raise InputError(f"Choose one place to train, not both {chosen[0]} and {chosen[1]}.")
        if self.dask is not None and find_spec("distributed") is None:
            raise InputError("--dask needs Dask. Install it with: pip install 'dask[distributed]'")
        if self.workers is not None:
            if workload.job.learner.estimator is not None:
                raise InputError(
                    "Worker servers take only named learners, such as 'sklearn.linear_model:Ridge'."
                )
            from fullrobin.coordinator.backends.cluster import check_cluster

            check_cluster(self.workers, self.key)

    def open(self, workload: Workload, notify: Notify) -> Backend:
        if self.workers is not None:
            from fullrobin.coordinator.backends.cluster import ClusterBackend

            return ClusterBackend(workload, notify, self.workers, self.key, self.threads)
        if self.dask is not None:
            from fullrobin.coordinator.backends.dask import DaskBackend

            return DaskBackend(workload, notify, self.dask)
        load_kernel(workload.job.learner, notify)
        if self.executor is not None:
            from fullrobin.coordinator.backends.executor import ExecutorBackend

            return ExecutorBackend(workload, self.executor, self.threads)
        from fullrobin.coordinator.backends.local import LocalBackend

        return LocalBackend(workload, notify, self.threads)
