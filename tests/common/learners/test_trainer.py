"""Trainings that hang, and child processes that must not outlive their use."""

import sys
import threading
import time
from contextlib import closing
from queue import SimpleQueue

import numpy as np
import psutil
import pytest

import fullrobin
from fullrobin.common.errors import InputError
from fullrobin.common.learners.fitted import Abandoned
from fullrobin.common.learners.pool import TrainingPool
from fullrobin.common.learners.python.fingerprint import CodeDiffers
from fullrobin.common.learners.registry import Learner
from fullrobin.common.learners.trainer import Trainer
from fullrobin.coordinator.backends.local import LocalBackend
from fullrobin.coordinator.engine.progress import Unwatched

from support.cluster_runs import LINE, Run, line, small_workload, train_directly, trainings, write_table
from support.sites import sites
from support.workers import wait_until

ENDLESS = {"backprop": {"epochs": 1_000_000}, "mlp": {"hidden": 500, "epochs": 1_000_000}}


def are_gone(processes):
    def is_gone(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return all(map(is_gone, processes))


@pytest.mark.parametrize("name", ENDLESS)
def test_a_built_in_learner_times_out(name):
    with closing(Trainer(small_workload(Learner(name, ENDLESS[name]), rows=200_000), 0.05)) as trainer:
        failures = trainer.train(np.array([14, 15])).failures
    assert failures == dict.fromkeys([14, 15], "it took longer than the --timeout of 0.05 s")


@pytest.mark.parametrize("name", ENDLESS)
def test_a_timeout_that_is_met_changes_no_bit(name):
    workload, tasks = small_workload(Learner(name)), np.arange(1, 16)
    assert Trainer(workload, 60).train(tasks).to_bytes() == train_directly(workload, tasks).to_bytes()


def test_the_timeout_is_for_each_training_and_leaves_out_starting_the_child():
    with closing(Trainer(small_workload(Learner(LINE, {"sleep": 0.06})), 0.3)) as trainer:
        assert not trainer.train(np.arange(1, 9)).failures


@pytest.mark.parametrize("timeout", [0, -1, float("nan"), float("inf"), "5"])
def test_a_senseless_timeout_is_refused(timeout):
    with pytest.raises(InputError, match="timeout must be"):
        fullrobin.round_robin(*sites(), timeout=timeout)


def test_a_cancelled_training_leaves_no_process_behind():
    before, cancelled = set(psutil.Process().children()), threading.Event()
    with closing(Trainer(small_workload(Learner(LINE, {"hang_on": "all"})))) as trainer:
        trainer.warm()
        started = set(psutil.Process().children()) - before
        threading.Timer(0.1, cancelled.set).start()
        with pytest.raises(Abandoned):
            trainer.train(np.array([1]), cancelled)
    assert started and are_gone(started)


def test_a_new_child_does_not_train_an_edited_learner(tmp_path, monkeypatch):
    (tmp_path / "edited.py").write_text("from support.learners import Line\n")
    monkeypatch.syspath_prepend(tmp_path)
    with closing(Trainer(small_workload(Learner("edited:Line")))) as trainer:
        (tmp_path / "edited.py").write_text("from sklearn.linear_model import Ridge as Line\n")
        with pytest.raises(CodeDiffers, match=r"edited\.py differs"):
            trainer.train(np.array([1]))


def test_a_python_that_prints_as_it_starts_does_no_harm(tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text("print('Welcome', end='', flush=True)\nprint('to the lab')\n")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with closing(Trainer(small_workload())) as trainer:
        assert not trainer.train(np.array([1])).failures


def test_a_hang_among_quick_trainings_is_named_and_holds_up_no_other(monkeypatch):
    monkeypatch.setattr("fullrobin.common.learners.trainer.OVERRUN_SECONDS", 0.5)
    monkeypatch.setattr("fullrobin.coordinator.backends.base.LEAST_OVERDUE_SECONDS", 1)
    monkeypatch.setattr("fullrobin.coordinator.backends.base.OVERDUE_FACTOR", 0)
    monkeypatch.setattr("fullrobin.coordinator.engine.driver.LULL_FACTOR", 0)
    monkeypatch.setattr("fullrobin.coordinator.engine.driver.LEAST_LULL_SECONDS", 0.5)
    notices, seen = [], []

    class Watching(Unwatched):
        notice = notices.append

        def update(self, progress):
            seen.append(progress)
            is_named = any(
                notice.startswith("Subset 111111 (1, 2, 3, 4, 5, 6) is still training") for notice in notices
            )
            if is_named and progress.done == 62 and progress.seconds_left is None:
                raise KeyboardInterrupt

    monkeypatch.setattr("fullrobin.views.live.choice.make_watcher", Watching)
    x, y, site = sites(6)
    params = {"hang_on": (site < 7).sum(), "sleep": 0.03}  # Or the rest could be done between two updates.
    with pytest.raises(KeyboardInterrupt):
        fullrobin.round_robin(x, y, site, test=[7], learner=LINE, params=params, threads=2, progress=True)
    assert "--timeout SECONDS" in notices[0] and any(progress.seconds_left for progress in seen)


@pytest.mark.skipif(sys.platform == "win32", reason="it needs Unix signals")
def test_a_learner_that_holds_the_gil_dies_with_a_killed_coordinator(tmp_path):
    job = [*write_table(tmp_path / "table.csv"), *line(hang_on="all", log=tmp_path / "log"), "--threads=1"]
    with Run(tmp_path / "out", *job) as run:
        wait_until(lambda: trainings(tmp_path / "log"))
        children = psutil.Process(run.process.pid).children(recursive=True)
        run.process.kill()
        assert children and wait_until(lambda: are_gone(children), 10)


@pytest.mark.slow
def test_a_dry_run_keeps_to_the_timeout(tmp_path):
    job = [*write_table(tmp_path / "table.csv"), *line(hang_on="all"), "--timeout=0.3", "--dry-run"]
    with Run(tmp_path / "out", *job) as run:
        assert "longer than the --timeout of 0.3 s" in run.finish(status=2).stderr


@pytest.mark.slow
def test_a_slow_import_does_not_make_trainings_look_long(tmp_path, monkeypatch):
    (tmp_path / "slow.py").write_text("import time\nfrom support.learners import Line\ntime.sleep(0.5)\n")
    monkeypatch.syspath_prepend(tmp_path)
    seconds = SimpleQueue()
    with closing(TrainingPool(1)) as pool, closing(Trainer(small_workload(Learner("slow:Line")))) as trainer:
        began = time.perf_counter()
        pool.submit(lambda: trainer.train(np.array([1])), lambda _, taken: seconds.put(taken))
        assert 0 < seconds.get() < time.perf_counter() - began - 0.5


@pytest.mark.slow
def test_a_thread_that_is_still_importing_is_not_said_to_hang(tmp_path, monkeypatch):
    (tmp_path / "slow.py").write_text(
        "import os, time\nfrom support.learners import Line\n"
        f"try:\n    os.mkdir({str(tmp_path / 'first')!r})\nexcept OSError:\n    time.sleep(0.4)\n"
        "time.sleep(0.6)\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr("fullrobin.coordinator.backends.base.LEAST_OVERDUE_SECONDS", 0.1)
    with closing(LocalBackend(Trainer(small_workload(Learner("slow:Line"))), 1, 2)) as backend:
        backend.submit(np.array([1, 2]))
        while len((status := backend.status()).training):
            assert not status.overdue
            backend.collect(0.02)
