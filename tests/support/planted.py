"""Faults planted in the first group of a seeded world, and quick round robins to find them with."""

from dataclasses import replace
from threading import Event

import numpy as np

from fullrobin.common.config import RoundRobinConfig
from fullrobin.common.dataset import Dataset, Labels, Problem
from fullrobin.common.learners.evaluate import Evaluator
from fullrobin.common.learners.registry import Learner
from fullrobin.coordinator.roundrobin.findings.conclude import conclude
from fullrobin.coordinator.roundrobin.findings.diagnosis import diagnose
from fullrobin.coordinator.roundrobin.job import RoundRobin
from fullrobin.tables import problem_from_arrays

from support.worlds import Table

PLANTED = "site 0"
CAUSES = {
    "y times 10": "rescaled target",
    "y plus 6": "shifted target",
    "y halved": "rescaled target",
    "y doubled": "rescaled target",
    "labels flipped": "reversed target",
    "an input times 100": "shifted inputs",
    "three rows plus 40": "outlying rows",
}


def planted(table, fault):
    x, y, rows = table.X.copy(), table.y.copy(), np.flatnonzero(table.groups == PLANTED)
    if fault == "an input times 100":
        x[rows, 0] *= 100
    elif fault == "three rows plus 40":
        y[rows[:3]] += 40
    else:
        scale, shift = {
            "y times 10": (10, 0),
            "y plus 6": (1, 6),
            "y halved": (0.5, 0),
            "y doubled": (2, 0),
            "labels flipped": (-1, 1),
        }[fault]
        y[rows] = scale * y[rows] + shift
    return replace(table, X=x, y=y)


def yields(seed, farms=36, plots=20):
    """About 6 tonnes a hectare. Rain and nitrogen move it by 0.9, the farm by 0.4 and chance by 0.5."""
    random = np.random.default_rng([seed, farms])
    farm = np.repeat(np.arange(farms), plots)
    x = random.normal(size=(len(farm), 3)) + random.normal(0, 0.5, (farms, 3))[farm]
    y = (
        6
        + 0.6 * x[:, 0]
        + np.tanh(x[:, 1])
        + random.normal(0, 0.4, farms)[farm]
        + random.normal(0, 0.5, len(farm))
    )
    return Table(x, y, np.array([f"site {number}" for number in range(farms)])[farm])


def _problem(table, test):
    if test or "lags" in table.options:
        return problem_from_arrays(table.X, table.y, table.groups, **table.options, test=test)
    # Reading a table would take as long as all the rest.
    names, group = np.unique(table.groups, return_inverse=True)
    classes = np.unique(table.y).astype(str).tolist() if table.options else []
    inputs = tuple(f"x{number}" for number in range(table.X.shape[1]))
    labels = Labels("y", inputs, tuple(names.tolist()), classes=tuple(classes))
    data = Dataset.of(np.ascontiguousarray(table.X, float), table.y.astype(float), group, len(classes))
    return Problem(data, labels, "new groups")


def findings_of(table, learner="linear", test=None, seed=0, **config):
    """Those of a quick, complete or sampled run, less its seed noise and its linear reference."""
    job = RoundRobin(_problem(table, test), RoundRobinConfig(Learner.of(learner, seed=seed), **config))
    store, validation = job.new_store(), job.validation
    tasks = np.arange(job.workload.first_retrain)
    if job.record.sample is None:
        tasks = tasks[(tasks > 0) & ((tasks <= job.record.subsets) | (tasks >= job.workload.first_fold))]
    store.add("here", Evaluator(job.workload).evaluate(tasks, Event()))
    model = validation.predictions(store.results, job.verdict_tasks)
    store.put("verdict", validation.judge(model))
    store.put("diagnosis", diagnose(validation, model))
    return conclude(store)


def some_groups(table, count, seed):
    """The rest are hidden."""
    kept = np.isin(table.groups, np.random.default_rng(seed).permutation(np.unique(table.groups))[:count])
    return replace(table, X=table.X[kept], y=table.y[kept], groups=table.groups[kept])
