"""Learners that remember, ask, spread over the machine, or change while they run."""

import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from importlib.util import spec_from_file_location
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import psutil
import pytest
from sklearn.linear_model import Ridge

import fullrobin
from fullrobin.common.config import BackendConfig
from fullrobin.common.dataset import Dataset
from fullrobin.common.learners.evaluate import schema_of
from fullrobin.common.learners.python.fingerprint import Fingerprint, is_released
from fullrobin.common.learners.registry import Learner
from fullrobin.common.outcomes import Outcomes
from fullrobin.common.workload import Workload
from fullrobin.coordinator.engine import memory
from fullrobin.coordinator.engine.identity import Identity
from fullrobin.coordinator.engine.store import Store

from support import commands
from support.learners import Line
from support.unruly import Hoarder, Shaky, booster
from support.workers import kill_tree, wait_until

RANDOM = np.random.default_rng(0)
X, Y, SITE = RANDOM.normal(size=(100, 3)), RANDOM.normal(size=100), np.arange(100) // 20
JOB = ["run", "t.csv", "--target=y", "--group=site", "--threads=1", "--out=out"]


@pytest.fixture
def folder(tmp_path):
    pd.DataFrame(X, columns=list("abc")).assign(y=Y, site=SITE).to_csv(tmp_path / "t.csv", index=False)
    return tmp_path


@pytest.fixture
def start(folder):
    started = []

    def start(*words):
        env = commands.environment(LEARNER_LOG=str(folder / "log"))
        options = {"cwd": folder, "env": env, "stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
        started.append(subprocess.Popen([*commands.COMMAND, *JOB, *words], text=True, **options))
        wait_until((folder / "log").exists)
        return started[-1]

    yield start
    for process in started:
        kill_tree(process)
        process.stderr.close()


@pytest.mark.parametrize(
    "options",
    [{}, {"params": {"noise": 0.1}}, {"test": [4]}, {"train": [0, 1, 2, 3], "search": "quick"}],
    ids=str,
)
def test_a_learner_that_remembers_is_stopped_and_leaves_no_verdict(options, tmp_path):
    job = {"learner": "support.unruly:Hoarder", "threads": 1, "out": tmp_path, **options}
    y = X[:, 0] if "test" in options else Y
    for _ in range(1 + (not options)):
        with pytest.raises(fullrobin.InputError, match="remembers earlier trainings"):
            fullrobin.round_robin(X, y, SITE, **job)
    with pytest.raises(fullrobin.InputError, match="results are void"):
        fullrobin.Result.load(tmp_path)


@pytest.mark.slow
def test_so_is_one_from_a_notebook_that_runs_in_this_process_and_one_in_a_committee():
    class Local(Hoarder):
        seen = []  # noqa: RUF012

    with ThreadPoolExecutor(1) as pool, pytest.raises(fullrobin.InputError, match="remembers"):
        fullrobin.round_robin(X, Y, SITE, learner=Local(), executor=pool)
    with pytest.raises(fullrobin.InputError, match="remembers"):
        fullrobin.CommitteeRegressor(learner=Hoarder(), members=9, threads=1).fit(X, Y, groups=SITE)


def test_a_learner_that_is_merely_random_is_only_remarked_on(caplog):
    result = fullrobin.round_robin(X, Y, SITE, learner=Shaky(), threads=1, search="quick")
    assert "a fresh process repeated it" in caplog.text and "does not repeat itself" in repr(result)


def test_an_honest_random_learner_is_stopped_about_once_in_a_thousand_runs(monkeypatch):
    workload, random = (
        Workload(Dataset.of(X, Y, SITE // 2), Learner.of(Line()), "mse"),
        np.random.default_rng(0),
    )
    schema = schema_of(workload)

    def train(tasks):
        return Outcomes(
            tasks, {name: random.random((len(tasks), *shape)) for name, shape in schema.shapes.items()}
        )

    monkeypatch.setattr(memory, "Trainer", lambda *_: SimpleNamespace(train=train, close=lambda: None))
    check, stopped = memory.MemoryCheck(workload, BackendConfig()), 0
    for _ in range(4000):
        store = Store("run", Identity({}), schema, {})
        store.add("here", train(np.arange(1, 7)))
        try:
            check.check(store, lambda _: None)
        except fullrobin.InputError:
            stopped += 1
    assert 1 <= stopped <= 10


def test_only_a_users_own_code_is_repeated():
    assert is_released(Learner.of(Ridge())) and is_released(Learner("sklearn.linear_model:Ridge"))
    assert not is_released(Learner.of(Line())) and not is_released(Learner.of(booster()))


def test_lightgbm_takes_one_core_but_the_final_model_all():
    with ThreadPoolExecutor(1) as pool:
        result = fullrobin.round_robin(X, Y, SITE // 2, learner=booster(), executor=pool)
    assert set(result.predictions().prediction) == {1}
    assert result.model().predict(X).tolist() == booster().fit(X, Y).predict(X).tolist()


def test_a_learner_that_asks_for_input_fails():
    with pytest.raises(fullrobin.InputError, match="EOFError"):
        fullrobin.round_robin(X, Y, SITE, learner="support.unruly:Asking", threads=1)


def test_joblib_leaves_nothing_after_ctrl_c(start, folder):
    before = set(Path("/dev/shm").glob("*"))
    process = start("--learner=support.unruly:Parallel")
    process.send_signal(signal.SIGTERM)
    assert process.wait(30) == 130 and (folder / "log").read_text() == "ndarray"
    assert not [path for path in set(Path("/dev/shm").glob("*")) - before if "joblib" in path.name]


@pytest.mark.slow
def test_time_under_ctrl_z_does_not_count(start, folder):
    process = start("--learner=support.learners:Line", "--param=sleep=0.5", "--timeout=2", "--blocks=2")
    # With its children, which would otherwise finish meanwhile.
    for number in (signal.SIGSTOP, signal.SIGCONT):
        for each in [process, *psutil.Process(process.pid).children(recursive=True)]:
            os.kill(each.pid, number)
        time.sleep(3 * (number == signal.SIGSTOP))
    assert process.wait(60) == 0


def test_a_helper_that_is_edited_during_the_run_stops_it(start, folder):
    model = "from support.learners import Line\nclass Late(Line):\n def predict(self, x):\n  import helper\n"
    (folder / "late.py").write_text(f"{model}  return super().predict(x) + helper.SHIFT\n")
    (folder / "helper.py").write_text("SHIFT = 0\n")
    process = start("--learner=late:Late", "--param=sleep=1")
    (folder / "helper.py").write_text("SHIFT = 100\n")
    assert process.wait(60) == 2 and "helper.py differs" in process.stderr.read()
    assert fullrobin.Result.load(folder / "out").summary["trainings"] == 0


def test_an_editable_package_counts_whatever_its_folders_are_called(tmp_path, monkeypatch):
    files = {"lib/__init__.py": "from .core import A", "lib/core.py": "from .parts import b", "far/b.py": ""}
    for name, text in (files | {"far/__init__.py": ""}).items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)

    class EditableFinder:
        @staticmethod
        def find_spec(name, path=None, target=None):
            home = {"mine": "lib", "mine.parts": "far"}.get(name)
            return home and spec_from_file_location(name, tmp_path / home / "__init__.py")

    monkeypatch.setattr(sys, "meta_path", [*sys.meta_path, EditableFinder])
    found = Fingerprint.of(Learner("mine:A")).files
    assert set(found) == {"mine/__init__.py", "mine/core.py", "mine/parts/__init__.py", "mine/parts/b.py"}


def test_declared_files_and_folders_are_part_of_the_job(tmp_path):
    (tmp_path / "settings/deep").mkdir(parents=True)
    (path := tmp_path / "settings/deep/a.yml").write_text("1")
    with ThreadPoolExecutor(1) as pool:
        job = {"learner": Ridge(), "out": tmp_path / "out", "executor": pool, "search": "quick"}
        fullrobin.round_robin(X, Y, SITE, depends=tmp_path / "settings", **job)
        path.write_text("2")
        with pytest.raises(fullrobin.InputError, match=r"a\.yml differs"):
            fullrobin.round_robin(X, Y, SITE, depends=tmp_path / "settings", **job)
        with pytest.raises(fullrobin.InputError, match="no such file"):
            fullrobin.round_robin(X, Y, SITE, depends=["nothing"], **job)
