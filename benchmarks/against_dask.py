"""Trivial vectors a second through two one-thread loopback workers, against two of Dask's.

Both sides train the smallest network with the same code, and bring the same outcomes to one process. Ours
are encrypted on the way, and Dask's are not. Dask gets the best of three batch sizes, and an allocator that
keeps its memory. Each side has a warm-up and its best round. The second row is a whole `fullrobin run`, from
its first batch to its last result, which also searches and stores.
"""

import functools
import tempfile
import time
from contextlib import closing
from pathlib import Path
from threading import Event

import dask
import numpy as np
from cluster import summary_of, tiny_job
from distributed import Client, LocalCluster
from lab import Lab
from measuring import Row

from fullrobin.common.dataset import Dataset
from fullrobin.common.learners.evaluate import Evaluator
from fullrobin.common.learners.registry import Learner
from fullrobin.common.workload import Workload
from fullrobin.coordinator.backends.cluster.backend import ClusterBackend

from support.cluster_runs import train_all

GROUPS, WARM_UP, BATCHES, ROUNDS = 19, 16384, (2048, 8192, 32768), 2
SMALLEST = {"hidden": 1, "epochs": 1}
VECTORS = np.arange(1, 2**GROUPS)


def workload():
    x, y = np.random.default_rng(0).normal(size=(2, 2 * (GROUPS + 1)))
    dataset = Dataset.of(x[:, None], y, np.arange(len(y)) // 2, held_back=1)
    return Workload(dataset, Learner("mlp", SMALLEST), "nrmse")


def our_rate(lab):
    with closing(ClusterBackend(workload(), print, lab.addresses(), lab.key)) as backend:
        train_all(backend, VECTORS[:WARM_UP])
        began = time.perf_counter()
        deliveries = train_all(backend, VECTORS[WARM_UP:])
        seconds = time.perf_counter() - began
    assert {delivery.trainer for delivery in deliveries} == set(lab.addresses().split(","))
    return sum(len(delivery.outcomes) for delivery in deliveries) / seconds


def whole_run_rate(lab):
    params = [f"--param={name}={value}" for name, value in SMALLEST.items()]
    summary = summary_of(lab.folder, *tiny_job(lab.folder, GROUPS), *params, *lab.options())
    assert summary["coordinator_trained"] == 0
    return summary["trainings"] / summary["seconds"]


@functools.cache
def evaluator():
    return Evaluator(workload())


def train(vectors):
    return evaluator().evaluate(vectors, Event())


def dask_rate(client, vectors, batch):
    began = time.perf_counter()
    outcomes = client.gather(client.map(train, np.array_split(vectors, len(vectors) // batch), pure=False))
    return sum(map(len, outcomes)) / (time.perf_counter() - began)


def rows():
    with tempfile.TemporaryDirectory() as folder, Lab(Path(folder)) as lab:
        lab.start(2)
        carried = max(our_rate(lab) for _ in range(ROUNDS))
        whole = whole_run_rate(lab)
    settings = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
    }
    # Its default makes glibc hand back memory at once, which costs more than this training does.
    dask.config.set({"distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None})
    with LocalCluster(n_workers=2, threads_per_worker=1, **settings) as cluster, Client(cluster) as client:
        dask_rate(client, VECTORS[:WARM_UP], min(BATCHES))
        rates = [(dask_rate(client, VECTORS[WARM_UP:], batch), batch) for batch in BATCHES * ROUNDS]
    theirs, batch = max(rates)
    measure, peer = (
        f"Trivial vectors through two workers, against Dask in batches of {batch:,}",
        f"{theirs:,.0f}/s",
    )
    yield Row(measure, f"{carried:,.0f}/s", peer, carried / theirs, 0.8, 1.5)
    yield Row("The same, with our search and store as well", f"{whole:,.0f}/s", peer, whole / theirs)
