"""Tasks in, outcomes out. Every back end trains through here, which is why they all agree.

Two kinds of outcome carry a detail. With `job.keep_models`, each carries its predictions for every row and
then its weights. Otherwise only the training on all groups does: see `_excess_by_block`.
"""

from collections.abc import Callable
from threading import Event

import numpy as np

from fullrobin.common.arrays import Floats, Tasks
from fullrobin.common.dataset import Dataset
from fullrobin.common.job import Job, Learner, Workload
from fullrobin.common.learners.fitted import Fitted, Fitter
from fullrobin.common.learners.python_learner import PythonFitter, load_factory
from fullrobin.common.learners.settings import resolve_settings
from fullrobin.common.metrics import baseline_predictions, row_losses
from fullrobin.common.outcomes import Outcomes

TEST_BLOCKS = 20


def check_learner(learner: Learner) -> None:
    """Raise InputError if the learner cannot be had or its parameters are wrong."""
    if learner.built_in:
        resolve_settings(learner)
    elif learner.estimator is None:
        load_factory(learner)


def load_kernel(learner: Learner, notify: Callable[[str], None]) -> None:
    """Ahead of the first training, so that compiling is announced and is not timed as training."""
    if learner.built_in:
        from fullrobin.common.learners.builtin import load, needs_compiling

        if needs_compiling(learner):
            notify(f"Compiling {learner.name} for this machine. It takes a few seconds, this time only.")
        load(learner)


def evaluate(dataset: Dataset, job: Job, tasks: Tasks) -> Outcomes:
    """Train here and now. To train more of one job, keep an `Evaluator`."""
    return Evaluator(Workload(dataset, job)).evaluate(tasks, Event())


class Evaluator:
    def __init__(self, workload: Workload) -> None:
        self._workload = workload
        self._fitter = _fitter_for(workload)

    def evaluate(self, tasks: Tasks, stop: Event) -> Outcomes:
        """The outcomes, not always in the order of the tasks. Threads may call this at once."""
        if self._workload.job.keep_models:
            return self._fit(tasks, True, stop)
        counts, starts = self._workload.decode(tasks)
        is_full = counts.all(axis=1) & (starts == 0) & (not self._workload.dataset.tests_on_complement)
        if not is_full.any():
            return self._fit(tasks, False, stop)
        parts = [(tasks[is_full], True), (tasks[~is_full], False)]
        return Outcomes.join([self._fit(some, keep, stop) for some, keep in parts if len(some)])

    def _fit(self, tasks: Tasks, keep: bool, stop: Event) -> Outcomes:
        counts, starts = self._workload.decode(tasks)
        fitted = self._fitter.fit(counts, starts, keep, stop)
        failures = dict(fitted.failures)
        if not self._workload.job.keep_models:
            for position in np.flatnonzero(~np.isfinite(fitted.errors[:, 1])).tolist():
                failures.setdefault(position, f"its test {self._workload.job.metric} is not a finite number")
        fitted.errors[list(failures)] = np.nan
        detailed = [position for position in range(len(tasks)) if position not in failures] if keep else []
        return Outcomes(
            tasks,
            fitted.errors,
            {int(tasks[position]): reason for position, reason in failures.items()},
            {int(tasks[position]): self._detail(fitted, position) for position in detailed},
        )

    def _detail(self, fitted: Fitted, position: int) -> Floats:
        assert fitted.predictions is not None and fitted.models is not None
        if self._workload.job.keep_models:
            return np.concatenate([fitted.predictions[position].ravel(), fitted.models[position]])
        return _excess_by_block(self._workload, fitted.predictions[position])


def split_detail(dataset: Dataset, detail: Floats) -> tuple[Floats, Floats]:
    """A kept model's predictions, as rows by outputs, and its weights."""
    size = len(dataset.y) * dataset.outputs
    return detail[:size].reshape(-1, dataset.outputs), detail[size:]


def _excess_by_block(workload: Workload, predictions: Floats) -> Floats:
    """The model's mean loss less the baseline's, in consecutive blocks of the test rows.

    Their scatter says whether a win could be luck. Blocks, because neighbouring rows tend to err together.
    """
    data, metric = workload.dataset, workload.job.metric
    y = data.y[data.is_test]
    excess = row_losses(metric, y, predictions[data.is_test])
    excess -= row_losses(metric, y, baseline_predictions(data, metric)[data.is_test])
    return np.array([block.mean() for block in np.array_split(excess, min(TEST_BLOCKS, len(y)))])


def _fitter_for(workload: Workload) -> Fitter:
    if not workload.job.learner.built_in:
        return PythonFitter(workload)
    # numba is slow to import, and the child processes of Python learners never need it.
    from fullrobin.common.learners.builtin import BuiltInFitter

    return BuiltInFitter(workload)
