"""Every learner, metric and way of testing, on awkward shapes, against the plain reference."""

from concurrent.futures import ThreadPoolExecutor
from itertools import product

import numpy as np
import pytest

from fullrobin.common.learners.registry import REGISTRY
from fullrobin.common.metrics import metric_names

from support.agreement import agreeing_run
from support.awkward import WAYS, awkward
from support.reference import FOR_CLASSES, OWN, OWN_FOR_COUNTS
from support.worlds import Table

LEARNERS = [*REGISTRY, "own"]


def suits(learner, metric, way):
    if metric == "poisson":
        return learner != "backprop" and way != "forecast of changes"
    return metric != "mase" or way.startswith("forecast")


CASES = [case for case in product(LEARNERS, metric_names(), WAYS) if suits(*case)]
# Each learner still meets every metric and every way.
QUICK = [
    cases[(first + second) % len(cases)]
    for (first, learner), (second, metric) in product(enumerate(LEARNERS), enumerate(metric_names()))
    if (cases := [case for case in CASES if case[:2] == (learner, metric)])
]


def check(learner, metric, way, seed, weighted):
    classes = (2 + seed % 2) * (metric in FOR_CLASSES)
    own = OWN_FOR_COUNTS if metric == "poisson" else OWN[classes > 0]
    table = awkward(seed, way, classes, weighted, mixed=metric == "auc")
    with ThreadPoolExecutor(1) as pool:  # A child process would take most of the time.
        options = {"executor": pool} if learner == "own" else {}
        agreeing_run(table, own if options else learner, metric, **options)


@pytest.mark.parametrize(("learner", "metric", "way"), QUICK)
def test_a_run_agrees_with_the_reference(learner, metric, way):
    seed = QUICK.index((learner, metric, way))
    check(learner, metric, way, seed, weighted=seed % 3 == 0)


@pytest.mark.slow
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("learner", "metric", "way"), CASES)
def test_every_combination_agrees_with_the_reference(learner, metric, way, weighted):
    check(learner, metric, way, 1000 + CASES.index((learner, metric, way)), weighted)


@pytest.mark.parametrize("search", ["hansel", "guided", "sample", "quick"])
def test_every_search_agrees_with_the_reference(search):
    agreeing_run(awkward(3, "new groups"), "mlp", "rmse", search=search)


def test_groups_that_are_dealt_into_folds_agree_with_the_reference():
    random = np.random.default_rng(0)
    group = np.repeat(np.arange(23), random.integers(1, 6, 23))
    x = random.normal(size=(len(group), 2))
    table = Table(x, 9 + x[:, 0] + random.normal(size=len(x)), [f"site {number}" for number in group])
    assert agreeing_run(table, "mlp", "nrmse", most_subsets=20, search="quick").verdict.units == 20


@pytest.mark.parametrize("place", [300, 301])
def test_a_change_from_nearly_nothing_costs_the_other_rows_no_digit(place):
    level = 5 + np.random.default_rng(0).normal(0, 0.05, 400).cumsum()
    level[place] = 0.1 + 0.2 - 0.3
    columns = {"y": level, "year": 2000 + np.arange(400) // 100, "step": np.arange(400)}
    table = Table(columns, "y", "year", {"lags": 2, "time": "step", "changes": True})
    agreeing_run(table, "linear", "mse", search="quick")
