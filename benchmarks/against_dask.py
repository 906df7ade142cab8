"""Trivial vectors a second through two one-thread loopback workers, against two of Dask's.

Both sides train the smallest network with the same code, and bring the same outcomes to one process. Dask
gets the best of three batch sizes, after a warm-up. Ours is a whole `fullrobin run`, from its first batch to
its last result, so it also encrypts, searches and stores, which Dask does not. Each side has its best round.
"""

import functools
import tempfile
import time
from pathlib import Path
from threading import Event

import numpy as np
from cluster import summary_of, tiny_job
from distributed import Client, LocalCluster, as_completed
from lab import Lab
from measuring import Row

from fullrobin.common.dataset import Dataset
from fullrobin.common.learners.evaluate import Evaluator
from fullrobin.common.learners.registry import Learner
from fullrobin.common.workload import Workload

GROUPS, BATCHES, ROUNDS = 19, (2048, 8192, 32768), 2
SMALLEST = {"hidden": 1, "epochs": 1}


def our_rate(lab):
    params = [f"--param={name}={value}" for name, value in SMALLEST.items()]
    summary = summary_of(lab.folder, *tiny_job(lab.folder, GROUPS), *params, *lab.options())
    assert summary["coordinator_trained"] == 0
    return summary["trainings"] / summary["seconds"]


@functools.cache
def evaluator():
    x, y = np.random.default_rng(0).normal(size=(2, 2 * (GROUPS + 1)))
    dataset = Dataset.of(x[:, None], y, np.arange(len(y)) // 2, held_back=1)
    return Evaluator(Workload(dataset, Learner("mlp", SMALLEST), "nrmse"))


def train(vectors):
    return evaluator().evaluate(vectors, Event())


def dask_rate(client, vectors, batch):
    began = time.perf_counter()
    futures = client.map(train, np.array_split(vectors, len(vectors) // batch), pure=False)
    outcomes = [each for _, each in as_completed(futures, with_results=True)]
    return sum(map(len, outcomes)) / (time.perf_counter() - began)


def rows():
    with tempfile.TemporaryDirectory() as folder, Lab(Path(folder)) as lab:
        lab.start(2)
        ours = max(our_rate(lab) for _ in range(ROUNDS))
    vectors = np.arange(1, 2**GROUPS)
    settings = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
    }
    with LocalCluster(n_workers=2, threads_per_worker=1, **settings) as cluster, Client(cluster) as client:
        dask_rate(client, vectors[:16384], 2048)
        theirs, batch = max((dask_rate(client, vectors, batch), batch) for batch in BATCHES * ROUNDS)
    measure = f"Trivial vectors through two workers, against Dask in batches of {batch:,}"
    yield Row(measure, f"{ours:,.0f}/s", f"{theirs:,.0f}/s", ours / theirs, 0.8, 1.5)
