import importlib
import multiprocessing
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import psutil
import pytest
from distributed import KilledWorker

import fullrobin
from fullrobin.common.errors import FullrobinError

from support import commands
from support.sites import read_subsets, sites, write_sites
from support.workers import unused_address, wait_until

LINE = "support.learners:Line"


class CountingPool(ProcessPoolExecutor):
    calls = parcels = 0

    def submit(self, function, run, tasks, parcel):
        self.calls += 1
        self.parcels += parcel is not None
        return super().submit(function, run, tasks, parcel)


def test_the_data_go_to_a_process_once_and_tasks_go_in_batches():
    with CountingPool(1, multiprocessing.get_context("spawn")) as pool:
        fullrobin.round_robin(*sites(10), test=[11], learner=LINE, executor=pool, threads=1)
    assert pool.parcels == 1 and pool.calls < 1023 / 5


def test_a_broken_pool_is_explained():
    # Packages that were installed a moment ago would send the learner to a child, and spare the pool.
    trusting = (
        "from fullrobin.common.learners import remote; remote._may_have_imported_before = lambda _: False"
    )
    with (
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), exec, (trusting, {})) as pool,
        pytest.raises(FullrobinError, match="stopped"),
    ):
        fullrobin.round_robin(*sites(), learner=LINE, params={"crash_on": "all"}, executor=pool)


@pytest.mark.slow
def test_a_killed_dask_worker_changes_nothing(dask_client, tmp_path):
    log = tmp_path / "log"
    job = [
        "run",
        *write_sites(tmp_path / "t.csv", groups=6),
        "--learner",
        LINE,
        "--param=sleep=0.05",
        f"--param=log={log}",
    ]
    victim = next(iter(dask_client.run(lambda: psutil.Process().pid).values()))
    words = [*commands.COMMAND, *job, "--dask", dask_client.scheduler.address, "--out", tmp_path / "dask"]
    with subprocess.Popen(words, env=commands.environment()) as run:
        wait_until(lambda: log.exists() and len(log.read_text().splitlines()) > 10)
        psutil.Process(victim).kill()
    assert run.returncode == 0
    commands.fullrobin(*job, "--out", tmp_path / "local", LEARNER_SLOWNESS="0")
    assert read_subsets(tmp_path / "dask") == read_subsets(tmp_path / "local")


class DyingPool(ThreadPoolExecutor):
    """As Dask does, it blames whatever was queued together with the vector that kills."""

    def __init__(self):
        super().__init__(1)
        self.queued, self.doomed = set(), set()

    def submit(self, function, run, tasks, parcel):
        call = object()
        self.queued.add(call)

        def train():
            time.sleep(0.01)
            try:
                if 5 in tasks:
                    self.doomed |= set(self.queued)
                if call in self.doomed:
                    raise KilledWorker("slice", None, 3)
                return function(run, tasks, parcel)
            finally:
                self.queued.remove(call)

        return super().submit(train)


def test_only_the_subset_that_kills_dask_workers_is_blamed():
    with DyingPool() as pool:
        result = fullrobin.round_robin(*sites(), test=[6], learner=LINE, executor=pool)
    assert result.to_pandas().query("status != 'measured'").vector.tolist() == ["00101"]


def test_an_absent_scheduler_is_explained(monkeypatch):
    monkeypatch.setattr("fullrobin.coordinator.backends.dask.CONNECT_SECONDS", 0.3)
    with pytest.raises(FullrobinError, match="No Dask scheduler"):
        fullrobin.round_robin(*sites(), dask=f"tcp://{unused_address()}")


SHIFTED = """
from support.learners import Line
class Mine(Line):
    def predict(self, x):
        return super().predict(x) + {}
"""


@pytest.fixture
def mine(tmp_path, monkeypatch):
    """The file of the learner `mine:Mine`, in this process."""
    (tmp_path / "mine.py").write_text(SHIFTED.format(0))
    monkeypatch.syspath_prepend(tmp_path)
    yield tmp_path / "mine.py"
    sys.modules.pop("mine", None)


@pytest.mark.parametrize("given_as", ["name", "object"])
def test_a_dask_worker_with_other_code_stops_the_run_and_is_named(dask_client, mine, tmp_path, given_as):
    (stale := tmp_path / "stale").mkdir()
    (stale / "mine.py").write_text(SHIFTED.format(1))
    dask_client.run(exec, f"import sys; sys.path.insert(0, {str(stale)!r})", {})
    learner = "mine:Mine" if given_as == "name" else importlib.import_module("mine").Mine()
    with pytest.raises(FullrobinError, match=r"not the same in \S+/\d+: mine.py differs\."):
        fullrobin.round_robin(*sites(), learner=learner, dask=dask_client.scheduler.address)


@pytest.mark.slow
def test_a_process_that_imported_the_learner_before_an_edit_trains_the_new_one(mine):
    def errors(**where):
        return (
            fullrobin.round_robin(*sites(3), test=[4], learner="mine:Mine", threads=1, **where)
            .to_pandas()
            .test_error.tolist()
        )

    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        pool.submit(exec, "import mine", {}).result()
        before = errors(executor=pool)
        mine.write_text(SHIFTED.format(100))
        assert before != errors(executor=pool) == errors()
