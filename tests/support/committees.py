"""Committees trained in this process, and small tables to train them on."""

import csv
from threading import Event

import numpy as np
import pytest

from fullrobin.common.config import CommitteeConfig
from fullrobin.common.dataset import Dataset, Labels, Problem
from fullrobin.common.learners.evaluate import Evaluator
from fullrobin.common.learners.registry import Learner
from fullrobin.coordinator.committee.job import CommitteeJob
from fullrobin.coordinator.committee.predictor import Predictor
from fullrobin.coordinator.engine.results import Results
from fullrobin.coordinator.engine.store import STORE_NAME, Store
from fullrobin.tables import committee_from_arrays
from fullrobin.tables.design.inputs import Input

LINE = Learner("support.learners:Line")


def noisy_plane(rows, seed=0):
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, 2))
    return x, 3 + x @ [2.0, -1.0] + random.normal(scale=0.5, size=rows)


def committee_job(x, y, group=None, learner=LINE, classes=0, latest=None, changes=False, **config):
    group = np.arange(len(y)) if group is None else group
    data = Dataset.of(x, y.astype(float), group.astype(np.int64), classes, latest, changes)
    labels = Labels(
        "y", tuple(f"x{i}" for i in range(x.shape[1])), (), classes=tuple(map(str, range(classes)))
    )
    return CommitteeJob(Problem(data, labels), CommitteeConfig(learner, **config))


def store_of(job, tasks=slice(None)):
    """With no back end, since starting a child process would take most of a test's time."""
    store = job.new_store()
    store.add("here", Evaluator(job.workload).evaluate(np.arange(job.workload.task_count)[tasks], Event()))
    return store


def concluded(job):
    return job.conclude(store_of(job))


def trained_here(*data, **options):
    return concluded(committee_job(*data, **options)).trained


def committee_of(table, learner=LINE, config=None, **options):
    """From columns by name, with the target y. It comes with its encoding."""
    problem, encoding = committee_from_arrays(table, "y", **options)
    committee = concluded(CommitteeJob(problem, CommitteeConfig(learner, **config or {"members": 20})))
    return committee, encoding


def predictor_of(trained, notify=pytest.fail, encoding=None):
    columns = encoding.inputs if encoding else [Input(f"x{i}") for i in range(trained.data.x.shape[1])]
    return Predictor(trained, columns, notify)


def keep_only(folder, wanted):
    """Make a stored job unfinished. `wanted` says of each task whether it stays."""
    whole = Store.read(folder)
    batches = list(whole.results.batches())
    whole.results = Results(whole.results.schema)
    for trainer, outcomes in batches:
        whole.add(trainer, outcomes.select(wanted(outcomes.tasks)))
    (folder / STORE_NAME).unlink()
    whole.save_to(folder)


def write_table(path, **columns):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(
            [columns, *zip(*(np.asarray(c).tolist() for c in columns.values()), strict=True)]
        )
    return path
