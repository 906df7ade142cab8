"""Round robins and comparisons from Python: arrays in, a result out."""

from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Executor
from pathlib import Path
from typing import Any

from fullrobin.common.config import BackendConfig, RoundRobinConfig
from fullrobin.common.learners.registry import Learner
from fullrobin.coordinator.compare.job import ComparisonJob
from fullrobin.coordinator.compare.models import Defaults, grids_of, most_lags
from fullrobin.coordinator.engine.lifecycle import carry_out
from fullrobin.coordinator.roundrobin.job import RoundRobin
from fullrobin.result import Comparison, Result
from fullrobin.tables import problem_from_arrays, variants_from_arrays
from fullrobin.views.live.progress import make_watcher
from fullrobin.views.outputs import write_comparison, write_outputs


def round_robin(
    X: Any,
    y: Any,
    groups: Any = None,
    *,
    test: Any = None,
    train: Any = None,
    test_data: tuple[Any, Any] | None = None,
    task: str | None = None,
    metric: str | None = None,
    tolerance: float | str = "baseline",
    search: str | None = None,
    audit: int | None = None,
    budget: int | None = None,
    learner: Any = "mlp",
    params: Mapping[str, Any] | None = None,
    inputs: str | None = None,
    repeats: int = 1,
    seed: int = 0,
    threads: int | None = None,
    workers: str | Iterable[str] | None = None,
    key: str | Path | None = None,
    dask: str | None = None,
    executor: Executor | None = None,
    timeout: float | None = None,
    out: str | Path | None = None,
    progress: bool = False,
    **table: Any,
) -> Result:
    """Train on every subset of the groups, and say how many pass.

    Arguments named as options of `fullrobin run` mean the same. The others:

    X: an array, or a pandas or polars frame. Text columns are categories, and NaN is a missing cell.
    y: each row's target, or the name of that column of X. Text means classification.
    groups: each row's group, or the name of that column, or a list of names.
    test, train: lists of groups, or text such as "1990..1992". `test` may also be "complement".
    test_data: test rows from elsewhere, as (X, y).
    learner: "mlp", "linear", "backprop", "module:callable", or an unfitted object with `fit` and `predict`.
    params: the parameters of a named learner.
    inputs: "raw" gives your learner the columns as they are, and "prepared" an imputed, encoded and
        standardised array. Default: raw for a scikit-learn Pipeline, and prepared for anything else.
    executor: any `concurrent.futures.Executor` to train on.
    out: a folder to store outcomes in as they come, so that the same call resumes. Default: memory.
    progress: whether to show progress on stderr.
    table: further options about the table, such as `period`, `blocks`, `lags`, `changes` or `drop`.

    Raises InputError, a ValueError, for anything that cannot be used as given.
    """
    learner = Learner.of(learner, params, repeats, seed, inputs)
    problem = problem_from_arrays(
        X, y, groups, learner=learner, test=test, train=train, task=task, test_data=test_data, **table
    )
    config = RoundRobinConfig(learner, metric, tolerance, search, audit, budget)
    backend = BackendConfig.of(threads, workers, key, dask, executor, timeout)
    watcher, folder = make_watcher() if progress else None, None if out is None else Path(out)
    return Result(carry_out(RoundRobin(problem, config), backend, watcher, folder, write_outputs))


def compare(
    X: Any,
    y: Any,
    groups: Any = None,
    models: Mapping[str, Any] | Sequence[Any] = (),
    *,
    test: Any = None,
    train: Any = None,
    test_data: tuple[Any, Any] | None = None,
    task: str | None = None,
    lags: int | None = None,
    metric: str | None = None,
    tolerance: float | str = "baseline",
    search: str | None = None,
    audit: int | None = None,
    budget: int | None = None,
    inputs: str | None = None,
    repeats: int = 1,
    seed: int = 0,
    threads: int | None = None,
    workers: str | Iterable[str] | None = None,
    key: str | Path | None = None,
    dask: str | None = None,
    executor: Executor | None = None,
    timeout: float | None = None,
    out: str | Path | None = None,
    progress: bool = False,
    **table: Any,
) -> Comparison:
    """Say which of several models is really better, and what error to expect after choosing between them.

    models: learners by name, or a list of them. The other arguments are those of `round_robin`.
    """
    grids = grids_of(models)
    variants = variants_from_arrays(
        X,
        y,
        groups,
        test=test,
        train=train,
        task=task,
        test_data=test_data,
        lags=most_lags(grids, lags),
        **table,
    )
    config = RoundRobinConfig(metric=metric, tolerance=tolerance, search=search, audit=audit, budget=budget)
    backend = BackendConfig.of(threads, workers, key, dask, executor, timeout)
    watcher, folder = make_watcher() if progress else None, None if out is None else Path(out).absolute()
    job = ComparisonJob(variants, grids, Defaults(lags, repeats, seed, inputs), config, write_outputs)
    return Comparison(carry_out(job, backend, watcher, folder, write_comparison), folder)
