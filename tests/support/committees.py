"""Committees trained in this process, and small tables to train them on."""

import csv

import numpy as np

from fullrobin.common.config import CommitteeConfig
from fullrobin.common.dataset import Dataset, Labels, Problem
from fullrobin.common.learners.evaluate import evaluate
from fullrobin.common.learners.registry import Learner
from fullrobin.coordinator.committee.job import CommitteeJob
from fullrobin.coordinator.engine.results import Results

LINE = Learner("support.learners:Line")


def noisy_plane(rows, seed=0):
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, 2))
    return x, 3 + x @ [2.0, -1.0] + random.normal(scale=0.5, size=rows)


def committee_job(x, y, group=None, learner=LINE, seed=0, classes=0, latest=None, changes=False, **recipe):
    group = np.arange(len(y)) if group is None else group
    data = Dataset(x, y.astype(float), group.astype(np.int64), classes, latest, changes)
    labels = Labels(
        "y", tuple(f"x{i}" for i in range(x.shape[1])), (), classes=tuple(map(str, range(classes)))
    )
    return CommitteeJob.plan(Problem(data, labels), learner, CommitteeConfig(**recipe), seed, 1)


def trained_here(*data, **options):
    """With no back end, since starting a child process would take most of a test's time."""
    job = committee_job(*data, **options)
    workload, results = job.workload, Results(job.workload.task_count)
    results.add("here", evaluate(workload.dataset, workload.job, np.arange(workload.task_count)))
    return job.with_results(results)


def write_table(path, **columns):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(
            [columns, *zip(*(np.asarray(c).tolist() for c in columns.values()), strict=True)]
        )
    return path
