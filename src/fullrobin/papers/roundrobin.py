"""The round robin paper's two jobs on the S&P 500, each in its way and in ours, measured for its tables."""

import math
import timeit
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from threading import Event

import numpy as np

from fullrobin.common.config import BackendConfig, RoundRobinConfig
from fullrobin.common.dataset import Problem
from fullrobin.common.errors import FullrobinError, InputError
from fullrobin.common.learners.registry import Learner
from fullrobin.common.workload import Workload
from fullrobin.coordinator.engine.lifecycle import carry_out
from fullrobin.coordinator.engine.progress import Watcher
from fullrobin.coordinator.engine.store import Store
from fullrobin.coordinator.roundrobin.findings.conclude import conclude
from fullrobin.coordinator.roundrobin.findings.summary import Monotonicity, Pruning, TrainTest
from fullrobin.coordinator.roundrobin.job import RoundRobin
from fullrobin.papers import published
from fullrobin.tables import round_robin_problem
from fullrobin.tables.options import Reading, Roles
from fullrobin.views.outputs import write_outputs

BOOKS_NETWORK = Learner("backprop", {"hidden": 5, "epochs": 500})
ALL_PASS = 1e9
TIMED_TRAININGS = 32


@dataclass(frozen=True)
class Experiment:
    name: str
    problem: Problem
    config: RoundRobinConfig

    @property
    def folder_name(self) -> str:
        return self.name.replace(", ", "-")


@dataclass(frozen=True)
class AtTolerance:
    tolerance: float
    counts: TrainTest
    monotonicity: Monotonicity
    pruning: Pruning | None


@dataclass(frozen=True)
class Measurements:
    name: str
    metric: str
    baseline_error: float
    beating_baseline: int
    as_printed: dict[float, AtTolerance]
    matched: dict[float, AtTolerance]
    """For each printed tolerance, at the one where as many subsets pass on the test rows as in the paper."""
    nested: dict[str, tuple[float, float]]
    """By vector, the training and the test error."""
    seconds: dict[str, tuple[float, float]]
    """By kind of run, on one thread and on all."""
    preparation_shares: dict[str, float]


def experiments(prices: Path, reading: Reading, date: str, close: str) -> list[Experiment]:
    """The paper names its learner and formula. The network's shape and horizon are its source book's."""
    forecast = Roles(close, group=date, period="year", changes=True)
    periods = {
        "weekly": replace(forecast, every="week", train="1980..1989", test="1990..1992"),
        "daily": replace(forecast, train="1985..1994", test="1995..1998"),
    }
    ways = {
        "backprop": (15, 10, RoundRobinConfig(BOOKS_NETWORK, "paper")),
        "defaults": (10, 1, RoundRobinConfig()),
    }
    found = []
    for period, roles in periods.items():
        for way, (lags, horizon, config) in ways.items():
            problem = round_robin_problem(prices, reading, replace(roles, lags=lags, horizon=horizon))
            if problem.dataset.splits.training_groups != 10:
                raise InputError(f"The paper's {period} job needs prices for each year of {roles.train}.")
            config = replace(config, tolerance=published.TOLERANCE)
            found.append(Experiment(f"{period}, {way}", problem, config))
    return found


def measure(
    experiment: Experiment, folder: Path, threads: int, watcher: Watcher, command: str
) -> Measurements:
    """The folder becomes an ordinary run's output folder."""
    job = RoundRobin(experiment.problem, experiment.config, command=command)
    findings = carry_out(job, BackendConfig(threads), watcher, folder, write_outputs)
    if findings.summary.failed:
        raise FullrobinError(f"Some trainings failed: {findings.summary.failures[0].reason}")
    store, train_errors, errors = findings.store, findings.subsets.train_error, findings.subsets.test_error
    shares = published.PASSING_SHARES
    matched = {printed: _at(store, float(np.quantile(errors, shares[printed]))) for printed in shares}
    as_printed = {printed: _at(store, printed) for printed in shares}
    below_baseline = _at(store, math.nextafter(job.record.baseline_error, 0)).counts
    rows = {vector: int(vector, 2) - 1 for vector in published.NESTED}
    pruned = replace(experiment.config, search="hansel", audit=0)
    timed = {
        "no pruning": experiment.config,
        "mixed": replace(pruned, tolerance=matched[published.TOLERANCE].tolerance),
        "all pass": replace(pruned, tolerance=ALL_PASS),
    }
    return Measurements(
        name=experiment.name,
        metric=job.record.metric,
        baseline_error=job.record.baseline_error,
        beating_baseline=below_baseline.both_pass + below_baseline.test_only,
        as_printed=as_printed,
        matched=matched,
        nested={vector: (float(train_errors[row]), float(errors[row])) for vector, row in rows.items()},
        seconds={
            kind: (_seconds(experiment.problem, config, 1), _seconds(experiment.problem, config, threads))
            for kind, config in timed.items()
        },
        preparation_shares={
            vector: _preparation_share(job.workload, vector) for vector in published.PREPARATION_SHARES
        },
    )


def _at(store: Store, tolerance: float) -> AtTolerance:
    summary = conclude(store, tolerance).summary
    return AtTolerance(tolerance, summary.train_test, summary.monotonicity, summary.pruning)


def _seconds(problem: Problem, config: RoundRobinConfig, threads: int) -> float:
    return carry_out(RoundRobin(problem, config), BackendConfig(threads)).summary.seconds


def _preparation_share(workload: Workload, vector: str) -> float:
    """A kernel prepares, trains and scores in one call, so this is the time with one epoch over the whole."""
    learner = workload.learner
    one_epoch = replace(workload, learner=replace(learner, params=learner.params | {"epochs": 1}))
    trainings = workload.decode(np.full(TIMED_TRAININGS, int(vector, 2)))
    fits = [
        partial(learner.traits.fitter_class()(one).fit, trainings, False, Event())
        for one in (one_epoch, workload)
    ]
    brief, whole = (min(timeit.repeat(fit, number=1, repeat=3)) for fit in fits)
    return brief / whole
