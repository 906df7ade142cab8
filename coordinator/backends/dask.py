"""Training on a Dask cluster, which does its own stealing and retrying."""

import time
from contextlib import suppress
from typing import Any

from distributed import Client, WorkerPlugin

from fullrobin.common.errors import FullrobinError, describe_failure
from fullrobin.common.learners.remote import Parcel, forget, keep
from fullrobin.common.workload import Workload
from fullrobin.coordinator.backends.base import Notify, Overdue
from fullrobin.coordinator.backends.executor import ExecutorBackend

CONNECT_SECONDS = 10
RECOUNT_SECONDS = 2


class _Courier(WorkerPlugin):
    """The scheduler hands it to every worker, present or future, so the data leave this machine once."""

    def __init__(self, run: str, parcel: Parcel) -> None:
        self.name, self._run, self._parcel = f"fullrobin-{run}", run, parcel

    def setup(self, worker: Any) -> None:
        keep(self._run, self._parcel)

    def teardown(self, worker: Any) -> None:
        forget(self._run)


class DaskBackend(ExecutorBackend):
    def __init__(
        self, workload: Workload, notify: Notify, address: str, timeout: float | None = None
    ) -> None:
        try:
            self._client: Any = Client(address, set_as_default=False, timeout=CONNECT_SECONDS)
        except (OSError, ValueError) as error:
            raise FullrobinError(f"No Dask scheduler answers at {address}: {error}") from error
        super().__init__(workload, self._client.get_executor(pure=False), 1, timeout)
        self._notify, self._counted, self._waiting = notify, 0.0, False
        self._courier = _Courier(self.run, self.parcel)
        try:
            self._client.register_plugin(self._courier)
        except Exception as error:
            self.close()
            raise FullrobinError(
                f"The Dask cluster could not take the job ({describe_failure(error)}). "
                "Its scheduler and workers need this version of fullrobin installed."
            ) from error

    def room(self) -> int:
        # Such clusters grow and shrink as a run goes on.
        if time.monotonic() - self._counted > RECOUNT_SECONDS:
            self._counted = time.monotonic()
            threads = self._threads()
            if not threads and not self._waiting:
                self._notify("The Dask cluster has no workers. Waiting for one.")
            self.slots, self._waiting = max(threads, 1), not threads
        return super().room()

    def _overdue(self) -> tuple[Overdue, ...]:
        if self._waiting:
            self._started.clear()  # With no workers, nothing has started.
        return super()._overdue()

    def _threads(self) -> int:
        try:
            return int(sum(self._client.nthreads().values()))
        except (OSError, RuntimeError, AttributeError) as error:
            raise FullrobinError("The Dask scheduler has gone. The same command resumes the run.") from error

    def close(self) -> None:
        super().close()
        with suppress(Exception):  # The scheduler may be gone, and then so is the plugin.
            self._client.unregister_worker_plugin(self._courier.name)
        self._client.close()
