"""A small job to run over workers, and its one-thread local result to compare with."""

import json
import subprocess
import threading

import numpy as np

from fullrobin.common.dataset import Dataset
from fullrobin.common.learners.evaluate import Evaluator
from fullrobin.common.learners.registry import Learner
from fullrobin.common.outcomes import Outcomes
from fullrobin.common.workload import Workload

from support.commands import COMMAND, environment
from support.workers import kill_tree, wait_until

GROUPS, SUBSETS = 6, 63
LINE = "support.learners:Line"


def write_table(path):
    """Group g has 4 + 2^g rows, so a number of rows names few subsets, and the whole set has 87."""
    random = np.random.default_rng(0)
    groups = np.repeat(np.arange(GROUPS + 1), [*(4 + 2 ** np.arange(GROUPS)), 20])
    x = random.normal(size=(len(groups), 2))
    y = 5 + x @ [1.0, -2.0] + random.normal(size=len(groups))
    np.savetxt(path, np.column_stack([groups, x, y]), "%.6g", ",", header="g,a,b,y", comments="")
    return [path, "--target", "y", "--group", "g", "--test", GROUPS]


def line(**params):
    return ["--learner", LINE, *(f"--param={name}={value}" for name, value in params.items())]


def small_workload(learner=None, groups=4, rows=40, **job):
    random = np.random.default_rng(1)
    x = random.normal(size=(rows, 2))
    group = np.arange(rows, dtype=np.int64) % (groups + 1)
    dataset = Dataset.of(x, x[:, 0] + random.normal(size=rows), group, held_back=1)
    return Workload(dataset, learner or Learner(LINE), "rmse", **job)


def train_all(backend, tasks):
    """Drive a back end as the driver does, and return its deliveries."""
    deliveries, sent = [], 0
    while sum(len(delivery.outcomes) for delivery in deliveries) < len(tasks):
        batch = tasks[sent : sent + backend.room()]
        sent += len(batch)
        if len(batch):
            backend.submit(batch)
        deliveries += backend.collect(0.1)
    return deliveries


def in_order(parts):
    outcomes = Outcomes.join(parts)
    return outcomes.select(np.argsort(outcomes.tasks))


def train_directly(workload, tasks):
    return in_order([Evaluator(workload).evaluate(tasks, threading.Event())])


class Run:
    """`fullrobin run` in the background. It is killed on leaving the `with`."""

    def __init__(self, out, *arguments, command=COMMAND, **env):
        self.out, self._stderr = out, out.with_suffix(".stderr")
        words = [*command, "run", *map(str, arguments), "--out", str(out)]
        with self._stderr.open("wb") as stderr:
            self.process = subprocess.Popen(
                words, env=environment(**env), stdout=subprocess.DEVNULL, stderr=stderr
            )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        kill_tree(self.process)

    @property
    def stderr(self):
        return self._stderr.read_text()

    def wait_for(self, words):
        wait_until(lambda: words in self.stderr or self.process.poll() is not None)
        assert words in self.stderr

    def finish(self, status=0):
        assert self.process.wait(120) == status, self.stderr
        assert "Traceback" not in self.stderr
        return self

    @property
    def subsets(self):
        return (self.out / "subsets.csv").read_bytes()

    @property
    def summary(self):
        return json.loads((self.out / "summary.json").read_text())

    def tally(self, worker):
        return next(row for row in self.summary["workers"] if row["address"] == worker.address)


def local_subsets(out, *arguments, status=0):
    with Run(out, *arguments, "--threads", 1) as run:
        return run.finish(status).subsets


def trainings(log):
    """What `Line` logged: a line for each training that began."""
    return log.read_text().splitlines() if log.exists() else []
