"""From what the user asked for to a back end. Each is imported only if it is chosen."""

from importlib.util import find_spec

from fullrobin.common.config import BackendConfig
from fullrobin.common.errors import InputError
from fullrobin.common.learners.evaluate import load_kernel
from fullrobin.common.learners.trainer import Trainer
from fullrobin.common.workload import Workload
from fullrobin.coordinator.backends.base import Backend, Notify
from fullrobin.coordinator.backends.local import LocalBackend


def check_backend(config: BackendConfig, workload: Workload) -> None:
    """Raise InputError for what `open_backend` would refuse."""
    chosen = [name for name in ("workers", "dask", "executor") if getattr(config, name) is not None]
    if len(chosen) > 1:
        raise InputError(f"Choose one place to train, not both {chosen[0]} and {chosen[1]}.")
    if config.dask is not None and find_spec("distributed") is None:
        raise InputError("--dask needs Dask. Install it with: pip install 'dask[distributed]'")
    if config.workers is not None:
        if workload.learner.estimator is not None:
            raise InputError("Worker servers take only named learners, such as 'sklearn.linear_model:Ridge'.")
        if workload.dataset.given and workload.dataset.given.needs_pickle:
            raise InputError(
                "Worker servers take only tables, arrays, sparse matrices, text and file names as X. "
                "For other objects, use Dask or an executor."
            )
        if workload.scorer and workload.scorer.function is not None:
            raise InputError("Worker servers take only named metrics, such as 'scores:pinball'.")
        from fullrobin.coordinator.backends.cluster.backend import check_cluster

        check_cluster(config.workers, config.key)


def open_backend(config: BackendConfig, workload: Workload, notify: Notify) -> Backend:
    if config.workers is not None:
        from fullrobin.coordinator.backends.cluster.backend import ClusterBackend

        return ClusterBackend(workload, notify, config.workers, config.key, config.threads, config.timeout)
    if config.dask is not None:
        from fullrobin.coordinator.backends.dask import DaskBackend

        return DaskBackend(workload, notify, config.dask, config.timeout)
    load_kernel(workload.learner, notify)
    if config.executor is not None:
        from fullrobin.coordinator.backends.executor import ExecutorBackend

        return ExecutorBackend(workload, config.executor, config.threads, config.timeout)
    return LocalBackend(Trainer(workload, config.timeout), workload.grain, config.threads)
