"""Seeded tables whose truth is known, for measuring how often fullrobin's conclusions are wrong.

A grouped world has four standard normal inputs, unit noise, and y = signal * x @ SLOPES + noise.
"""

from dataclasses import dataclass, field
from threading import Event

import numpy as np
import pandas as pd

from fullrobin.common.config import RoundRobinConfig
from fullrobin.common.learners.evaluate import Evaluator
from fullrobin.common.learners.registry import Learner
from fullrobin.coordinator.evaluation.predictions import Predictions
from fullrobin.coordinator.judge.job import cross_validation
from fullrobin.coordinator.roundrobin.job import RoundRobin
from fullrobin.tables import problem_from_arrays, submission_from_arrays

SLOPES = np.array([1, -1, 0.5, 0]) / 1.5

GROUPED = {
    "plain": "the groups do not differ",
    "sites": "each group shifts each input, and y, by its own standard normal amount",
    "slopes": "each group adds its own slopes, normal with deviation 0.5",
    "rare": "two classes, with 10% events unrelated to the inputs",
    "unequal": "sites, with log-normal group sizes",
    "heavy": "plain, with noise from Student's t at 3 degrees of freedom",
    "classes": "sites, with y cut at 0 into two classes",
    "serial": "plain, but within a group each input and the noise has an autocorrelation of 0.9",
    "smooth": "the same at 0.95",
    "wandering": "the same, with random walks",
    "centred": "the target is the same in all of a group's rows, and is centred over the table",
    "counts": "Poisson counts, whose logarithm has half the signal, and group effects of 0.7",
    "amounts": "log-normal amounts, likewise, with noise of 0.5",
}
MEMORIES = {"serial": 0.9, "smooth": 0.95, "wandering": 1.0}
SERIES = {
    "noise": "independent draws",
    "walk": "a random walk",
    "drift": "a random walk that rises by a tenth of a step's deviation at each step",
    "reverting": "each value is 0.7 times the last, plus noise",
}


@dataclass(frozen=True)
class Table:
    """`fullrobin.round_robin(table.X, table.y, table.groups, **table.options)` runs it."""

    X: object
    y: object
    groups: object
    options: dict = field(default_factory=dict)


def grouped(world, seed, signal=0.0, groups=10, rows=60):
    random = np.random.default_rng([seed, list(GROUPED).index(world), groups])
    sizes = np.maximum(rows * random.lognormal(-0.5, 1, groups), 5) if world == "unequal" else rows
    group = np.repeat(np.arange(groups), np.asarray(sizes, np.int64))
    x = random.normal(size=(len(group), 4))
    noise = random.standard_t(3, len(group)) if world == "heavy" else random.normal(size=len(group))
    for row in np.flatnonzero(np.diff(group) == 0) + 1 if world in MEMORIES else ():
        kept = MEMORIES[world]
        fresh = (1 - kept**2) ** 0.5 or 0.2
        x[row], noise[row] = kept * x[row - 1] + fresh * x[row], kept * noise[row - 1] + fresh * noise[row]
    if world == "centred":
        noise = noise[:groups][group] - noise[:groups].mean()
    if world in ("sites", "unequal", "classes"):
        x += random.normal(size=(groups, 4))[group]
        noise += random.normal(size=groups)[group]
    if world == "slopes":
        noise += (x * random.normal(0, 0.5, (groups, 4))[group]).sum(axis=1)
    y, names = signal * x @ SLOPES + noise, np.array([f"site {number}" for number in range(groups)])[group]
    if world in ("counts", "amounts"):
        logs = 2 + (y - noise) / 2 + random.normal(0, 0.7, groups)[group]
        y = 1.0 * random.poisson(np.exp(logs)) if world == "counts" else np.exp(logs + noise / 2)
    if world in ("rare", "classes"):
        events = random.random(len(y)) < 0.1 if world == "rare" else y > 0
        return Table(x, events.astype(np.int64), names, {"task": "classification"})
    return Table(x, y, names)


def series(world, seed, horizon=1, years=10, steps=250, lags=4):
    """`steps` in each year."""
    random = np.random.default_rng([seed, list(SERIES).index(world), horizon])
    values = random.normal(size=years * steps)
    if world in ("walk", "drift"):
        values = 100 + np.cumsum(values + 0.1 * (world == "drift"))
    for step in range(1, len(values)) if world == "reverting" else ():
        values[step] += 0.7 * values[step - 1]
    columns = {"step": np.arange(len(values)), "year": 2000 + np.arange(len(values)) // steps, "v": values}
    return Table(columns, "v", "year", {"lags": lags, "horizon": horizon, "time": "step"})


def drugs(seed, signal):
    """Twelve drugs on ten cell lines. The drug decides most, and the gene g1 has the signal."""
    random = np.random.default_rng(seed)
    drug, line = np.tile(np.arange(12), 10), np.repeat(np.arange(10), 12)
    x = random.normal(size=(120, 2))
    y = random.normal(0, 2, 12)[drug] + signal * x[:, 0] + random.normal(0, 0.5, 120)
    return Table(
        pd.DataFrame(
            {
                "drug": np.array(list("ABCDEFGHIJKL"))[drug],
                "line": [f"L{n}" for n in line],
                "g1": x[:, 0],
                "g2": x[:, 1],
                "y": y,
            }
        ),
        "y",
        "line",
    )


def walks_side_by_side(seed, years=10, steps=100):
    """Four inputs and a target that are unrelated random walks, with no lags."""
    walks = np.random.default_rng([seed, years, steps]).normal(size=(years * steps, 5)).cumsum(axis=0)
    columns = dict(zip("abcdy", walks.T, strict=True)) | {"year": 2000 + np.arange(len(walks)) // steps}
    return Table(columns, "y", "year")


def rare_events(seed, signal, groups, rows, odds):
    """Some group has two classes."""
    random = np.random.default_rng(seed)
    x = random.normal(size=(groups * rows, 1))
    y = random.logistic(size=len(x)) < np.log(odds) + 1.5 * signal * x[:, 0]
    y[:2] = [True, False]
    return Table(x, 1 * y, np.repeat([f"site {number}" for number in range(groups)], rows))


def held_out_of(table, learner="mlp", metric=None, params=None, **options):
    """A run's validation and its predictions, without the rest of the run."""
    problem = problem_from_arrays(table.X, table.y, table.groups, metric=metric, **table.options | options)
    job = RoundRobin(problem, RoundRobinConfig(Learner.of(learner, params), metric, search="quick"))
    results = job.new_store().results
    results.add("here", Evaluator(job.workload).evaluate(job.verdict_tasks, Event()))
    return job.validation, job.validation.predictions(results, job.verdict_tasks)


def verdict_of(table, learner="mlp", metric=None, params=None, **options):
    """The verdict that any search would give."""
    validation, model = held_out_of(table, learner, metric, params, **options)
    return validation.judge(model)


def judged(table, learner="mlp", metric=None, **options):
    """That of `fullrobin.judge`, which is given a run's predictions and knows nothing else of it."""
    validation, model = held_out_of(table, learner, metric, **options)
    rows, told = model.rows, {"metric": metric or validation.metric.name, "weights": model.rows.weights}
    if rows.horizon:
        told |= {"time": rows.time, "horizon": rows.horizon}
    elif validation.scope == "new groups":
        told |= {"order": "none"}  # Without their column's name, plots such as 1988F5 could be times.
    groups = None if rows.horizon else np.array(rows.group_names)[rows.group]
    submission = submission_from_arrays(rows.y, model.values, groups, **told)
    cv = cross_validation(submission)
    (only,) = submission.models.values()
    return cv.judge(Predictions(cv.tested, only.values), None)


def error_on_new_groups(world, seed, signal, learner):
    """The rmse of the model on all of that table's groups, on 2,000 more groups."""
    table, new = (
        grouped(world, seed, signal),
        grouped("sites" if world == "unequal" else world, seed, signal, 2000, 5),
    )
    return verdict_of(table, learner, "rmse", test_data=(new.X, new.y)).error
