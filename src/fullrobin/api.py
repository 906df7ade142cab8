"""Round robins, comparisons and judgements from Python: arrays in, a result out."""

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from fullrobin.common.config import BackendConfig, RoundRobinConfig
from fullrobin.common.errors import InputError
from fullrobin.common.learners.registry import Learner
from fullrobin.coordinator.compare.job import ComparisonJob
from fullrobin.coordinator.compare.models import Defaults, grids_of, most_lags
from fullrobin.coordinator.engine.lifecycle import BaseJob, Findings, carry_out
from fullrobin.coordinator.judge.job import JudgeJob
from fullrobin.coordinator.roundrobin.job import RoundRobin
from fullrobin.result import Comparison, Judgement, Result
from fullrobin.tables import problem_from_arrays, submission_from_arrays, variants_from_arrays
from fullrobin.views.live.choice import watcher_for
from fullrobin.views.outputs import write_comparison, write_judgement, write_outputs

_OF_THE_TABLE = ("test", "train", "test_data", "task", "metric", "weights", "baseline", "event")
_OF_ONE_MODEL = {"learner", "params"}


def round_robin(
    X: Any,
    y: Any,
    groups: Any = None,
    *,
    test: Any = None,
    train: Any = None,
    test_data: tuple[Any, Any] | None = None,
    task: str | None = None,
    metric: str | Callable[..., Any] | None = None,
    weights: Any = None,
    baseline: Any = None,
    event: Any = None,
    tolerance: float | str = "baseline",
    search: str | None = None,
    audit: int | None = None,
    budget: int | None = None,
    learner: Any = "mlp",
    params: Mapping[str, Any] | None = None,
    inputs: str | None = None,
    depends: str | Path | Iterable[str | Path] | None = None,
    repeats: int = 1,
    seed: int = 0,
    threads: int | None = None,
    workers: str | Iterable[str] | None = None,
    key: str | Path | None = None,
    dask: str | None = None,
    executor: Executor | None = None,
    timeout: float | None = None,
    out: str | Path | None = None,
    progress: bool | None = None,
    **table: Any,
) -> Result:
    """Train a model on every subset of the groups, and say whether it really beats the best simple guess.

    >>> import numpy as np
    >>> import fullrobin
    >>> random = np.random.default_rng(0)
    >>> X, site = random.normal(size=(240, 3)), np.repeat(list("ABCDEF"), 40)
    >>> y = 2 * X[:, 0] + random.normal(0, 0.5, 240)
    >>> result = fullrobin.round_robin(X, y, site, learner="linear")
    >>> result.verdict.answer, result.verdict.scope, result.passed_share
    ('better', 'new groups', 1.0)

    The data:

    X: an array, or a pandas or polars frame. Text columns are categories, and NaN is a missing cell.
        Your own learner can also take a 3-D array, a sparse matrix, text, or anything else with rows.
    y: each row's target, or the name of that column of X.
    groups: each row's group, such as its site or year, or the name of that column, or a list of names.
    test: the groups to test on, as a list or as text such as "1990..1992". With "complement", each subset is
        tested on the groups that it leaves out. That is the default, but for times the last fifth is.
    train: the groups to train on, in the same way. Default: the rest.
    test_data: test rows from elsewhere, as (X, y).
    task: "regression" or "classification". Default: classification if y is text, or the learner a classifier.

    The question:

    metric: "nrmse" (default), "rmse", "mae", "mse", "poisson", "mase" or "paper". For classes: "error"
        (default), "balanced-error", "log-loss", "brier" or "auc". Or your own function of (y, prediction),
        where lower is better, or a `fullrobin.Metric`.
    weights: how much each row counts, in training and in scoring, or the name of that column.
    baseline: the predictions to beat, such as the score in use today, or the name of that column.
    event: the class whose risk matters, against all the others, or a list of such classes.
    tolerance: the highest test error with which a subset passes: 0.03, "3%", "baseline", or "0.9x" of that.
    search: which subsets to train: "complete" (default up to 20 groups, or 10 with your own learner),
        "sample" (default above), "hansel", "guided", or "quick" for the verdict alone.
    audit: how many guesses of a hansel or guided search to check at random. Default: 100.
    budget: how many subsets a guided or sample search trains. Default: a quarter, within limits.

    The model:

    learner: "mlp", "linear", "backprop", "module:callable", "cmd:PROGRAM ARGS", or an unfitted object
        with `fit` and `predict`.
    params: the parameters of a named learner, such as {"hidden": 16}.
    inputs: "raw" gives your learner the columns as they are, and "prepared" an imputed, encoded and
        standardised array. Default: raw for a Pipeline, and for any estimator that can take X as it is.
    depends: further files or folders that your learner reads, and that must not change.
    repeats: how many trainings from different starts each model averages.
    seed: decides every random choice.

    Where it runs, which changes no result:

    threads: trainings at once on this machine. Default: one for each core.
    workers: the addresses of worker servers, or "auto" to find them.
    key: the file with their key. Default: the one from `fullrobin keygen`.
    dask: the address of a Dask scheduler.
    executor: any `concurrent.futures.Executor` to train on.
    timeout: the seconds after which a training of your own learner fails. Default: no limit.
    out: a folder to store outcomes in as they come, so that the same call resumes. Default: memory.
    progress: whether to show progress on stderr. Default: in a terminal or a notebook.

    table: further keywords, about the table:

        features, drop: the columns of X to use, or to leave out.
        period: group dates by "year", "half", "quarter", "month" or "week".
        order: the groups' order in time: "none", "sorted", "file", or their names, oldest first.
        blocks: merge the groups, or without groups the rows, into so many blocks.
        lags, horizon: forecast `horizon` steps ahead (1) from so many of the latest values.
        time, series: the column that orders the rows, and in a panel the one that tells series apart.
        known: a forecast's inputs that are known in advance, by name or as columns.
        every: keep the last row of each "week" or "month".
        vouch: the names of what was reported as a leak, but is none.
        changes: learn relative changes instead of levels.
        missing, real, date_order, date_format, decimal: how to read the cells, as in `fullrobin run --help`.

    Returns a `Result`. Raises InputError, a ValueError, for anything that cannot be used as given.
    Without `out`, Ctrl-C after the verdict returns the unfinished result, so that nothing is lost.
    """
    call = _Call(locals())
    learner = Learner.of(learner, params, repeats, seed, inputs, depends)
    problem = problem_from_arrays(X, y, groups, learner=learner, **call.table)
    return Result(call.carry_out(RoundRobin(problem, replace(call.config, learner=learner)), write_outputs))


def compare(
    X: Any, y: Any, groups: Any = None, models: Mapping[str, Any] | Sequence[Any] = (), **options: Any
) -> Comparison:
    """Say which of several models is really better, and what error to expect after choosing between them.

    >>> import numpy as np
    >>> import fullrobin
    >>> random = np.random.default_rng(0)
    >>> X, site = dict(zip("ab", random.normal(size=(2, 240)))), np.repeat(list("ABCDEF"), 40)
    >>> y = 2 * X["a"] + random.normal(0, 0.5, 240)
    >>> result = fullrobin.compare(X, y, site, {"network": "mlp", "line": "linear drop=a,b"})
    >>> [model.name for model in result.models]
    ['network', 'line', 'line drop=a', 'line drop=b']
    >>> result.selection.answer, [value.inputs for value in result.input_values if value.answer == "matters"]
    ('better', [['a']])

    models: a dictionary of models by name, or a list of them. Each is one of:
        a SPEC, which is a learner and its settings, where commas make a grid: "mlp hidden=4,16 lags=2,10";
        an unfitted object with `fit` and `predict`;
        a pair of either and a grid: (Ridge(), {"alpha": [1, 10], "drop": ["age", "sex"]}).
        Besides its learner's own settings, a grid takes lags, seed, repeats, inputs and drop.
    inputs, depends, repeats, seed: these and `lags` hold for every model that does not set them.

    The rest mean the same as in `round_robin`, whose help describes each:

    X, y, groups, test, train, test_data, task, table: the data, and the rows to test on.
    metric, weights, baseline, event: how predictions are scored, and against what.
    tolerance, search, audit, budget: which subsets are trained, and which pass.
    threads, workers, key, dask, executor, timeout, out, progress: where to train, and what to store and show.

    Returns a `Comparison`. Raises InputError, a ValueError, for anything that cannot be used as given.
    """
    if options.keys() & _OF_ONE_MODEL:
        raise InputError("A comparison takes its learners and their parameters in `models`.")
    arguments = inspect.signature(round_robin).bind(X, y, groups, **options)
    arguments.apply_defaults()
    call, grids, lags = _Call(arguments.arguments), grids_of(models), options.get("lags")
    defaults = Defaults(
        lags, *(arguments.arguments[name] for name in ("repeats", "seed", "inputs", "depends"))
    )
    table = call.table | {"lags": most_lags(grids, lags)}
    variants = variants_from_arrays(X, y, groups, [grid.first_learner(defaults) for grid in grids], **table)
    job = ComparisonJob(variants, grids, defaults, call.config, write_outputs)
    return Comparison(call.carry_out(job, write_comparison), call.folder)


def judge(
    y: Any,
    predictions: Any,
    groups: Any = None,
    *,
    data: Any = None,
    task: str | None = None,
    period: str | None = None,
    order: Any = None,
    time: Any = None,
    series: Any = None,
    horizon: int | None = None,
    metric: str | Callable[..., Any] | None = None,
    weights: Any = None,
    baseline: Any = None,
    event: Any = None,
    vouch: Any = None,
    out: str | Path | None = None,
) -> Judgement:
    """Give the verdict on held-out predictions that were made anywhere.

    >>> import numpy as np
    >>> import fullrobin
    >>> random = np.random.default_rng(0)
    >>> predicted, site = random.normal(size=240), np.repeat(list("ABCDEF"), 40)
    >>> result = fullrobin.judge(predicted + random.normal(0, 0.5, 240), predicted, site)
    >>> result.verdict.answer, result.verdict.scope, len(result.by_group)
    ('better', 'new groups', 6)

    y: each row's true value.
    predictions: each from a model that never saw that row's group, or any later time. They are numbers,
        classes, the event's probability, or an array with a probability for each class in sorted order.
        A dictionary of them, by name, is a comparison.
    groups: each row's site, subject or period.
    data: a frame. Any argument that is a column may then be the name of one.
    time, series: what orders forecasts in time, and in a panel what tells the series apart.
    horizon: how many steps ahead they look, or 0 if no earlier target was known. Default: 1.
    metric: as in `round_robin`. Default: "nrmse", or "error" for classes, "brier" for probabilities and "auc"
        for other scores.
    task, period, order, weights, baseline, event, vouch: as in `round_robin`.
    out: a folder to write the report in.

    Returns a `Judgement`. Raises InputError, a ValueError, for anything that cannot be used as given.
    """
    options = {name: value for name, value in locals().items() if name != "out"}
    job, folder = JudgeJob(submission_from_arrays(**options)), None if out is None else Path(out)
    return Judgement(carry_out(job, BackendConfig(), None, folder, write_judgement))


def _with_the_keywords_of_a_run(function: Callable[..., Any]) -> inspect.Signature:
    own, shared = (list(inspect.signature(each).parameters.values()) for each in (function, round_robin))
    keywords = [each for each in shared[3:] if each.name not in _OF_ONE_MODEL]
    return inspect.signature(function).replace(parameters=own[:-1] + keywords)


# So that help() and a notebook's completion show them.
compare.__signature__ = _with_the_keywords_of_a_run(compare)  # type: ignore[attr-defined]


class _Call:
    """All the arguments of `round_robin`, sorted by who takes them."""

    def __init__(self, given: Mapping[str, Any]) -> None:
        self.table = {name: given[name] for name in _OF_THE_TABLE} | given["table"]
        question = (each.name for each in fields(RoundRobinConfig) if each.name != "learner")
        self.config = RoundRobinConfig(**{name: given[name] for name in question})
        self.folder = None if given["out"] is None else Path(given["out"]).absolute()
        self._backend, self._progress = BackendConfig.of(given), given["progress"]

    def carry_out(self, job: BaseJob[Findings], write: Callable[[Findings, Path], None]) -> Findings:
        watcher, store = watcher_for(self._progress), job.new_store()
        try:
            return carry_out(job, self._backend, watcher, self.folder, write, store)
        except KeyboardInterrupt as interruption:
            if self.folder is not None:
                interruption.add_note(f"What was found is kept in {self.folder}. The same call resumes.")
            if self.folder is not None or not job.has_verdict(store):
                raise
        watcher.notice("Interrupted. The result has the verdict, and only the subsets trained so far.")
        found: Any = job.conclude(store)
        unfinished: Findings = replace(found, summary=replace(found.summary, finished=False))
        return unfinished
