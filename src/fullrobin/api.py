"""The round robin from Python: arrays in, a Result out."""

from collections.abc import Iterable, Mapping
from concurrent.futures import Executor
from contextlib import nullcontext
from pathlib import Path
from typing import Any, Literal

from fullrobin.common.errors import whole_number
from fullrobin.common.job import MAX_SEED, Learner
from fullrobin.common.limits import MAX_REPEATS
from fullrobin.coordinator.backends.choice import Where
from fullrobin.coordinator.engine.folder import claimed
from fullrobin.coordinator.engine.progress import Unwatched
from fullrobin.coordinator.roundrobin.job import RoundRobin
from fullrobin.coordinator.roundrobin.question import Question
from fullrobin.result import Result
from fullrobin.tables import problem_from_arrays
from fullrobin.views.live.progress import make_watcher


def round_robin(
    X: Any,
    y: Any,
    groups: Any = None,
    *,
    test: Any = None,
    train: Any = None,
    test_data: tuple[Any, Any] | None = None,
    task: Literal["regression", "classification"] | None = None,
    metric: str | None = None,
    tolerance: float | str = "baseline",
    search: Literal["complete", "hansel", "guided", "sample"] | None = None,
    audit: int | None = None,
    budget: int | None = None,
    learner: Any = "mlp",
    params: Mapping[str, Any] | None = None,
    repeats: int = 1,
    seed: int = 0,
    threads: int | None = None,
    workers: str | Iterable[str] | None = None,
    key: str | Path | None = None,
    dask: str | None = None,
    executor: Executor | None = None,
    out: str | Path | None = None,
    progress: bool = False,
    **table: Any,
) -> Result:
    """Train on every subset of the groups, and say how many pass.

    Arguments named as options of `fullrobin run` mean the same. The others:

    X: an array, or a pandas or polars frame. Text columns are categories, and NaN is a missing cell.
    y: each row's target, or the name of that column of X. Text means classification.
    groups: each row's group, or the name of that column.
    test, train: lists of groups, or text such as "1990..1992". `test` may also be "complement".
    test_data: test rows from elsewhere, as (X, y).
    learner: "mlp", "backprop", "module:callable", or an unfitted object with `fit` and `predict`.
    params: the parameters of a named learner.
    executor: any `concurrent.futures.Executor` to train on.
    out: a folder to store outcomes in as they come, so that the same call resumes. Default: memory.
    progress: whether to show progress on stderr.
    table: further options about the table, such as `period`, `blocks`, `lags`, `changes` or `drop`.

    Raises InputError, a ValueError, for anything that cannot be used as given.
    """
    problem = problem_from_arrays(
        X, y, groups, test=test, train=train, task=task, test_data=test_data, **table
    )
    seed, repeats = (
        whole_number("The seed", seed, 0, MAX_SEED),
        whole_number("Repeats", repeats, 1, MAX_REPEATS),
    )
    question = Question(Learner.of(learner, params), metric, tolerance, search, audit, budget, seed, repeats)
    job = RoundRobin(problem, question)
    where = Where.of(threads, workers, key, dask, executor)
    where.check(job.workload)
    folder = None if out is None else Path(out)
    with nullcontext() if folder is None else claimed(folder), job.open_store(folder) as store:
        job.run(store, where, make_watcher() if progress else Unwatched())
        result = Result(store.image())
    if folder is not None:
        result.save(folder)
    return result
