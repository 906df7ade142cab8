"""What the comparisons of `side_by_side.py` share: the row that each reports, and ways to time training."""

import time
from dataclasses import dataclass
from threading import Event

import numpy as np

from fullrobin.common.learners.builtin import BuiltInFitter
from fullrobin.common.learners.registry import Learner
from fullrobin.common.metrics import metrics_for, score
from fullrobin.common.workload import Job, Workload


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
    drawn = np.random.default_rng(0).integers(0, 2, (2 * how_many, dataset.groups), np.uint16)
    return drawn[drawn.any(axis=1)][:how_many]


def fitter_for(dataset, subsets, learner="mlp", **params):
    job = Job(Learner(learner, params), metrics_for(dataset)[0], plan=subsets)
    return BuiltInFitter(Workload(dataset, job))


def fit(fitter, subsets, keep=False):
    return fitter.fit(subsets, np.zeros(len(subsets), np.int64), keep, Event())


def prepared(dataset, subset):
    """For a peer: which rows are the subset's own, and all rows' inputs imputed and standardised on those."""
    own = ~dataset.is_test & (subset[dataset.group] > 0)
    known = ~np.isnan(dataset.x)
    x = np.where(known, dataset.x - np.nansum(dataset.x[own], 0) / np.maximum(known[own].sum(0), 1), 0)
    spread = x[own].std(axis=0)
    return own, x / np.where(spread > 1e-12, spread, np.inf)


def error_on_test(dataset, taught):
    """A peer's error by the default metric, from its regression predictions for the test rows."""
    levels = dataset.latest[dataset.is_test] * (1 + taught) if dataset.changes else taught
    return score(metrics_for(dataset)[0], dataset.y[dataset.is_test], levels[:, None])


def rate_and_error(seconds, errors):
    return f"{len(errors) / seconds:,.0f}/s, error {np.mean(errors):.4g}"
