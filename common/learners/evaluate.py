"""Tasks in, outcomes out. Every back end trains through here, which is why they all agree."""

from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path
from threading import Event, Thread

import numpy as np

from fullrobin.common.arrays import Floats, Tasks
from fullrobin.common.baselines import Baseline
from fullrobin.common.dataset import Dataset
from fullrobin.common.errors import FullrobinError, InputError
from fullrobin.common.learners.fitted import Fitted, Fitter, WeightsFitter
from fullrobin.common.learners.python.needs import as_configured, load_factory
from fullrobin.common.learners.registry import Learner
from fullrobin.common.metrics.sums import sum_over, tested_totals
from fullrobin.common.outcomes import Outcomes, Schema, Shapes
from fullrobin.common.workload import Trainings, Workload


def check_learner(learner: Learner) -> None:
    """Raise InputError if the learner cannot be had, or its parameters are wrong."""
    if learner.registered:
        learner.settings()
    elif learner.estimator is None:
        load_factory(learner)


def settled_learner(learner: Learner, data: Dataset) -> Learner:
    """As a job trains it. Raises InputError if it cannot."""
    check_learner(learner)
    if learner.registered and min(data.x.shape) > (most := learner.traits.largest_system):
        raise InputError(
            f"{learner.name} takes up to {most:,} rows or up to as many inputs, and the table has "
            f"{len(data.y):,} rows of {data.x.shape[1]:,}. Use mlp, or fewer --features."
        )
    for path in learner.depends:
        if not Path(path).exists():
            raise InputError(f"--depends names {path!r}, and there is no such file or folder.")
    return as_configured(learner, data.weights is not None)


def load_kernel(learner: Learner, notify: Callable[[str], None]) -> None:
    """Ahead of the first training, so that compiling is announced and is not timed as training."""
    if kernel := learner.traits.kernel:
        # LLVM is slow to import, and the child processes of Python learners never need it.
        from fullrobin.common.learners.kernels.runtime import cache

        if cache.needs_compiling(kernel):
            notify(f"Compiling {learner.name} for this machine. It takes a few seconds, this time only.")
        cache.load(kernel, notify)


def load_kernel_ahead(learner: Learner) -> None:
    """Beside other work, so that a first run need not compile two learners one after the other."""

    def load() -> None:
        with suppress(FullrobinError):  # Whoever needs the kernel will meet the same error.
            load_kernel(learner, lambda _: None)

    Thread(target=load, name="compiling", daemon=True).start()


def model_width(learner: Learner, data: Dataset) -> int:
    """How many numbers a kept model has: none, unless it is stored as weights."""
    if not learner.traits.has_weights:
        return 0
    fitter: type[WeightsFitter] = learner.traits.fitter_class()
    return fitter.model_width(learner, data.x.shape[1], data.classes)


def schema_of(workload: Workload) -> Schema:
    """What `Evaluator` yields for it."""
    data = workload.dataset
    shapes: Shapes
    if workload.keep_models:
        shapes = {
            "predictions": (len(data.y), data.outputs),
            "weights": (model_width(workload.learner, data),),
        }
    else:
        strata = workload.measure.strata(data.classes)
        shapes = {"train_error": (), "test_error": (), "group_losses": (data.groups, strata)}
        if workload.baseline is not None:
            shapes["baseline_error"] = ()
    tested_rows = workload.decode(np.array(workload.predicting, np.int64)).tested @ data.splits.group_rows
    extras: dict[int, Shapes] = {
        task: {"held_out": (rows, data.outputs)} | ({"chosen": (rows,)} if _chooses(workload) else {})
        for task, rows in zip(workload.predicting, tested_rows.tolist(), strict=True)
    }
    return Schema(workload.task_count, shapes, extras)


def _chooses(workload: Workload) -> bool:
    """Whether it may predict a class other than its likeliest, as a tuned threshold does."""
    return workload.dataset.classes > 0 and not workload.learner.registered


class Evaluator:
    def __init__(self, workload: Workload) -> None:
        self._workload, self._metric = workload, workload.measure
        load_kernel(workload.learner, lambda _: None)
        if workload.scorer:
            workload.scorer.load()
        self._fitter: Fitter = workload.learner.traits.fitter_class()(workload)
        guess = workload.baseline
        self._baseline = None if guess is None else Baseline(workload.dataset, self._metric, guess)
        self._predicting = frozenset(workload.predicting)

    def evaluate(self, tasks: Tasks, stop: Event) -> Outcomes:
        """The outcomes, not always in the order of the tasks. Threads may call this at once."""
        predicting = sorted(self._predicting.intersection(tasks.tolist()))
        if not predicting:
            return self._fit(tasks, stop)
        # One at a time, since each holds a prediction for every row until it is cut down.
        parts = [self._fit(np.array([task]), stop, predicts=True) for task in predicting]
        rest = tasks[~np.isin(tasks, predicting)]
        return Outcomes.join([*parts, self._fit(rest, stop)] if len(rest) else parts)

    def _fit(self, tasks: Tasks, stop: Event, predicts: bool = False) -> Outcomes:
        workload = self._workload
        trainings = workload.decode(tasks)
        fitted = self._fitter.fit(trainings, predicts or workload.keep_models, stop)
        failures = dict(fitted.failures)
        if workload.keep_models:
            assert fitted.predictions is not None and fitted.models is not None
            arrays = {"predictions": fitted.predictions, "weights": fitted.models}
        else:
            arrays = self._errors(trainings, fitted)
            # One whose tested groups cannot be scored has no test error, but its other outcomes stand.
            has_test = (trainings.tested & self._totals[1][:, :-1].any(axis=1)).any(axis=1)
            for position in np.flatnonzero(~np.isfinite(arrays["test_error"]) & has_test).tolist():
                failures.setdefault(position, f"its test {workload.metric} is not a finite number")
        for array in arrays.values():
            array[list(failures)] = np.nan
        extras = {}
        if predicts and not failures:
            assert fitted.predictions is not None
            tested = trainings.tested[0][workload.dataset.group]
            extra = extras[int(tasks[0])] = {"held_out": fitted.predictions[0][tested]}
            if _chooses(workload):
                chosen = fitted.predictions.argmax(axis=2) if fitted.chosen is None else fitted.chosen
                extra["chosen"] = chosen[0][tested].astype(np.float64)
        return Outcomes(tasks, arrays, {int(tasks[place]): why for place, why in failures.items()}, extras)

    def _errors(self, trainings: Trainings, fitted: Fitted) -> dict[str, Floats]:
        metric, (by_piece, by_group) = self._metric, self._totals
        # NaN is kept for failures, and its bits differ between processors.
        losses = np.fmin(fitted.losses, np.inf)
        tested = tested_totals(trainings.tested, by_group)
        errors = {
            "train_error": metric.errors(fitted.train_losses, sum_over(trainings.draws, by_piece)),
            "test_error": metric.errors(sum_over(trainings.tested, losses), tested),
            "group_losses": losses,
        }
        if self._baseline is not None:
            guessed = sum_over(
                trainings.tested, self._baseline.group_losses(trainings.draws, trainings.tested)
            )
            errors["baseline_error"] = metric.errors(guessed, tested)
        if metric.counted:
            errors = {name: np.where(np.isnan(each), np.nan, each) for name, each in errors.items()}
        return errors

    @cached_property
    def _totals(self) -> tuple[Floats, Floats]:
        data = self._workload.dataset
        totals = partial(self._metric.totals, data.truth)
        return totals(data.piece, len(data.splits.rows)), totals(data.group, data.groups)
