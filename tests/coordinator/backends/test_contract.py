"""What every back end promises. Each test runs on all of them."""

from contextlib import closing

import numpy as np
import pytest

import fullrobin
from fullrobin.common.dataset import TEST, Dataset
from fullrobin.common.learners.evaluate import evaluate
from fullrobin.common.learners.registry import Learner
from fullrobin.common.outcomes import Outcomes
from fullrobin.common.workload import Job, Workload

from support.sites import contents, sites

X, Y, SITE = sites(groups=7)
DATA = Dataset(X, Y, np.where(SITE == 8, TEST, SITE - 1))
VECTORS = np.random.default_rng(0).permutation(np.arange(1, 128))


def train(backend, tasks):
    deliveries = []
    waiting = len(tasks)
    while waiting:
        room = backend.room()
        if len(tasks[:room]):
            backend.submit(tasks[:room])
        tasks = tasks[room:]
        for delivery in backend.collect(0.1):
            deliveries.append(delivery)
            waiting -= len(delivery.outcomes)
    assert sum(worker.trained for worker in backend.status().workers) >= sum(
        len(d.outcomes) for d in deliveries
    )
    return Outcomes.join([delivery.outcomes for delivery in deliveries])


def comparable(outcomes):
    order = np.argsort(outcomes.tasks)
    details = {task: detail.tobytes() for task, detail in outcomes.details.items()}
    return outcomes.tasks[order].tolist(), outcomes.errors[order].tobytes(), outcomes.failures, details


@pytest.mark.parametrize(
    "job",
    [
        Job(Learner("mlp"), "nrmse"),
        Job(Learner("backprop", {"epochs": 20}), "mae", seed=3, repeats=2),
        Job(Learner("support.learners:Line", {"raise_on": 13}), "rmse"),
        Job(
            Learner("mlp"),
            "mse",
            plan=np.random.default_rng(0).integers(1, 4, (128, 7), np.uint16),
            keep_models=True,
        ),
    ],
    ids=["mlp", "backprop", "a python learner that raises once", "kept models"],
)
def test_each_task_comes_back_once_with_the_bits_of_a_direct_call(where, job):
    with closing(where.open(Workload(DATA, job), print)) as backend:
        outcomes = Outcomes.join([train(backend, some) for some in np.split(VECTORS, [1, 20])])
        assert backend.collect(0.01) == [] and backend.room() > 0 and not len(backend.status().training)
    assert comparable(outcomes) == comparable(evaluate(DATA, job, VECTORS))


def test_closing_midway_leaves_the_place_fit_for_the_next_run(where):
    with closing(where.open(Workload(DATA, Job(Learner("mlp"), "mse")), print)) as backend:
        train(backend, VECTORS[:1])
        backend.submit(VECTORS[1 : 1 + backend.room()])
    job = Job(Learner("mlp"), "mae")
    with closing(where.open(Workload(DATA, job), print)) as backend:
        assert comparable(train(backend, VECTORS)) == comparable(evaluate(DATA, job, VECTORS))


@pytest.mark.parametrize(
    "search", [{}, {"search": "hansel", "audit": 5}, {"search": "guided", "audit": 5}, {"search": "sample"}]
)
def test_subsets_csv_is_that_of_one_local_thread(where, search, tmp_path):
    question = {"test": [8], "tolerance": 0.02, **search}
    expected = fullrobin.round_robin(X, Y, SITE, threads=1, **question).save(tmp_path / "local")
    summary = fullrobin.round_robin(X, Y, SITE, out=tmp_path / "there", **question, **vars(where)).summary
    assert contents(tmp_path / "there")["subsets.csv"] == contents(expected)["subsets.csv"]
    assert (
        sum(worker["trained"] for worker in summary["workers"]) + summary["coordinator_trained"]
        == summary["trainings"]
    )
