"""What the comparisons of `side_by_side.py` share: the row that each reports, and ways to time training."""

import time
from dataclasses import dataclass
from threading import Event

import numpy as np

from fullrobin.common.config import DEFAULT_CLASS_METRIC, DEFAULT_METRIC
from fullrobin.common.learners.evaluate import Evaluator
from fullrobin.common.learners.registry import Learner
from fullrobin.common.metrics import metric_named
from fullrobin.common.workload import Workload


@dataclass(frozen=True)
class Row:
    measure: str
    ours: str
    peer: str
    ratio: float
    floor: float | None = None
    goal: float | None = None
    lower_is_better: bool = False

    def reaches(self, bar):
        return self.ratio <= bar if self.lower_is_better else self.ratio >= bar

    @property
    def verdict(self):
        if self.floor is None:
            return ""
        if not self.reaches(self.floor):
            return "MISSED"
        return "goal" if self.goal is not None and self.reaches(self.goal) else "floor"


def timed(work, rounds=1):
    """The least processor time that `work` took, and what it returned."""
    times = []
    for _ in range(rounds):
        start = time.process_time()
        result = work()
        times.append(time.process_time() - start)
    return min(times), result


def random_subsets(dataset, how_many):
    """Non-empty subsets of the groups, a row each, drawn evenly."""
    drawn = np.random.default_rng(0).integers(0, 2, (2 * how_many, dataset.splits.training_groups), np.uint16)
    return drawn[drawn.any(axis=1)][:how_many]


class Bench:
    """A learner's fitter, and the subsets that it is timed on."""

    def __init__(self, dataset, subsets, learner="mlp", metric=None, **params):
        workload = Workload(dataset, Learner(learner, params), metric or default_metric(dataset), subsets)
        self._evaluator, self._tasks = Evaluator(workload), np.arange(len(subsets))
        self.fitter = self._evaluator._fitter

    def test_errors(self):
        return self._evaluator.evaluate(self._tasks, Event()).arrays["test_error"]


def prepared(dataset, subset):
    """For a peer: which rows are the subset's own, and all rows' inputs imputed and standardised on those."""
    own = dataset.splits.draws(*dataset.splits.of_subsets(subset[None]))[0, dataset.piece] > 0
    known = ~np.isnan(dataset.x)
    x = np.where(known, dataset.x - np.nansum(dataset.x[own], 0) / np.maximum(known[own].sum(0), 1), 0)
    spread = x[own].std(axis=0)
    return own, x / np.where(spread > 1e-12, spread, np.inf)


def error_on_test(dataset, taught):
    """A peer's error by the default metric, from its regression predictions for the test rows."""
    levels = dataset.latest[dataset.is_held_back] * (1 + taught) if dataset.changes else taught
    return metric_named(default_metric(dataset)).score(
        dataset.truth.only(dataset.is_held_back), levels[:, None]
    )


def rate_and_error(seconds, errors):
    return f"{len(errors) / seconds:,.0f}/s, error {np.mean(errors):.4g}"


def default_metric(dataset):
    return DEFAULT_CLASS_METRIC if dataset.classes else DEFAULT_METRIC
