"""Trivial vectors a second through two one-thread loopback workers, against two of Dask's.

Ours is a whole `fullrobin run` of the smallest network, with its search, store and encryption. Dask's task
for each vector does nothing at all. Its batches train the same networks, and nothing is stored.
"""

import functools
import tempfile
import time
from pathlib import Path
from threading import Event

import numpy as np
from cluster import summary_of, tiny_job
from distributed import Client, LocalCluster
from lab import Lab
from measuring import Row

from fullrobin.common.dataset import Dataset
from fullrobin.common.learners.evaluate import Evaluator
from fullrobin.common.learners.registry import Learner
from fullrobin.common.workload import Workload

GROUPS, SINGLES, BATCH = 19, 5000, 8192
SMALLEST = {"hidden": 1, "epochs": 1}


def ours():
    with tempfile.TemporaryDirectory() as folder, Lab(Path(folder)) as lab:
        lab.start(2)
        params = [f"--param={name}={value}" for name, value in SMALLEST.items()]
        summary = summary_of(folder, *tiny_job(lab.folder, GROUPS), *params, *lab.options())
    assert summary["coordinator_trained"] == 0
    return summary["trainings"] / summary["seconds"]


def nothing(vector):
    return 0.0, 0.0


@functools.cache
def evaluator():
    x, y = np.random.default_rng(0).normal(size=(2, 2 * (GROUPS + 1)))
    dataset = Dataset.of(x[:, None], y, np.arange(len(y)) // 2, held_back=1)
    return Evaluator(Workload(dataset, Learner("mlp", SMALLEST), "nrmse"))


def train(vectors):
    return evaluator().evaluate(vectors, Event())


def rate(client, function, items, vectors):
    client.gather(client.map(function, items[:8], pure=False))
    began = time.perf_counter()
    client.gather(client.map(function, items, pure=False))
    return vectors / (time.perf_counter() - began)


def rows():
    our_rate, vectors = ours(), np.arange(1, 2**GROUPS)
    settings = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
    }
    with LocalCluster(n_workers=2, threads_per_worker=1, **settings) as cluster, Client(cluster) as client:
        single = rate(client, nothing, range(SINGLES), SINGLES)
        batched = rate(client, train, np.array_split(vectors, len(vectors) // BATCH), len(vectors))
    measure, figure = "Trivial vectors through two workers, against Dask", f"{our_rate:,.0f}/s"
    yield Row(f"{measure} with a task per vector", figure, f"{single:,.0f}/s", our_rate / single, 20, 100)
    yield Row(f"{measure} in batches of {BATCH:,}", figure, f"{batched:,.0f}/s", our_rate / batched)
