"""What every back end promises. Each test runs on all of them."""

from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from sklearn.model_selection import LeavePGroupsOut, cross_val_score

import fullrobin
from fullrobin.common.dataset import Dataset
from fullrobin.common.learners.registry import Learner
from fullrobin.common.workload import Workload
from fullrobin.coordinator.backends.choice import open_backend

from support.cluster_runs import LINE, in_order, train_all, train_directly
from support.pipelines import by_name, shops
from support.sites import contents, sites

X, Y, SITE = sites(groups=7)
DATA = Dataset.of(X, Y, SITE - 1, held_back=1)
VECTORS = np.random.default_rng(0).permutation(np.arange(1, 128))


def train(backend, tasks):
    deliveries = train_all(backend, tasks)
    assert sum(worker.trained for worker in backend.status().workers) >= len(tasks)
    return in_order([delivery.outcomes for delivery in deliveries])


def comparable(outcomes):
    return outcomes.tasks.tolist(), outcomes.to_bytes(), outcomes.failures


PLAN = np.random.default_rng(0).integers(1, 4, (128, 7), np.uint16)
WORKLOADS = {
    "mlp": Workload(DATA, Learner("mlp"), "nrmse", predicting=(3, 127)),
    "backprop": Workload(DATA, Learner("backprop", {"epochs": 20}, seed=3, repeats=2), "mae"),
    "a python learner that raises once": Workload(DATA, Learner(LINE, {"raise_on": 13}), "rmse"),
    "kept models": Workload(DATA, Learner("mlp"), "mse", plan=PLAN, keep_models=True),
}


@pytest.mark.parametrize("workload", WORKLOADS.values(), ids=WORKLOADS)
def test_each_task_comes_back_once_with_the_bits_of_a_direct_call(where, workload):
    with closing(open_backend(where, workload, print)) as backend:
        outcomes = in_order([train(backend, some) for some in np.split(VECTORS, [1, 20])])
        assert backend.collect(0.01) == [] and backend.room() > 0 and not len(backend.status().training)
    assert comparable(outcomes) == comparable(train_directly(workload, VECTORS))


def test_closing_midway_leaves_the_place_fit_for_the_next_run(where):
    with closing(open_backend(where, Workload(DATA, Learner("mlp"), "mse"), print)) as backend:
        train(backend, VECTORS[:1])
        backend.submit(VECTORS[1 : 1 + backend.room()])
    workload = Workload(DATA, Learner("mlp"), "mae")
    with closing(open_backend(where, workload, print)) as backend:
        assert comparable(train(backend, VECTORS)) == comparable(train_directly(workload, VECTORS))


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


@pytest.mark.slow
def test_only_a_training_that_outlasts_the_timeout_fails(where):
    workload, tasks = Workload(DATA, Learner(LINE, {"hang_on": 13}), "rmse"), np.arange(1, 128)
    hangs = DATA.splits.training_rows(workload.decode(tasks).counts[:, :7]) == 13
    with closing(open_backend(replace(where, timeout=0.5), workload, print)) as backend:
        outcomes = train(backend, tasks)
    assert outcomes.failures == {tasks[hangs].item(): "it took longer than the --timeout of 0.5 s"}
    assert comparable(outcomes.select(~hangs)) == comparable(train_directly(workload, tasks[~hangs]))


@pytest.mark.slow
def test_a_pipeline_gives_scikit_learns_own_errors(where):
    table = shops()
    x, y, site = table.drop(columns=["y", "site"]), table.y, table.site
    job = {"learner": "support.pipelines:by_name", "metric": "mse"}
    result = fullrobin.round_robin(x, y, site, **job, **vars(where))
    splits = list(LeavePGroupsOut(2).split(x, y, site))
    scores = cross_val_score(by_name(), x, y, cv=splits, scoring="neg_mean_squared_error")
    assert sorted(result.to_pandas().query("size == 2").test_error) == pytest.approx(
        sorted(-scores), rel=1e-9
    )
    assert where.workers is None or result.summary["coordinator_trained"] == 0
