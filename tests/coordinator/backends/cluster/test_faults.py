"""Real processes that die, freeze, stall and disagree. The result stays that of one local thread."""

import csv
import io
import os
import signal
import sys
import time
from collections import Counter

import pytest

from support.cluster_runs import SUBSETS, Run, line, local_subsets, trainings
from support.commands import environment, fullrobin
from support.workers import unused_address, wait_until

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="it needs Unix signals")


@pytest.fixture
def log(tmp_path):
    return tmp_path / "trainings.log"


def wait_for_trainings(log, count):
    wait_until(lambda: len(trainings(log)) >= count)


@pytest.mark.slow
def test_a_killed_workers_vectors_are_reassigned_within_two_seconds(lab, table, expected, log, tmp_path):
    (doomed,), _ = lab.start(LEARNER_LOG=str(log), LEARNER_SLOWNESS="10"), lab.start()
    with Run(tmp_path / "out", *table, *line(sleep=0.08), *lab.options()) as run:
        wait_for_trainings(log, 1)
        doomed.process.kill()
        killed = time.monotonic()
        run.wait_for("flagged and reassigned")
        assert time.monotonic() - killed < 2
        assert run.finish().subsets == expected
    assert run.tally(doomed)["flagged"] > 0 and run.summary["coordinator_trained"] == 0


@pytest.mark.slow
def test_a_frozen_worker_is_replaced_within_ten_seconds_and_rejoins(lab, table, expected, log, tmp_path):
    (sleeper,) = lab.start(LEARNER_SLOWNESS="0.1")
    with Run(tmp_path / "out", *table, *line(sleep=0.2, log=log), *lab.options(), "--threads=1") as run:
        wait_for_trainings(log, 4)
        sleeper.freeze()
        frozen = time.monotonic()
        run.wait_for("flagged and reassigned")
        assert time.monotonic() - frozen < 10
        run.wait_for("This machine is training")
        before = len(trainings(log))
        sleeper.thaw()
        assert run.finish().subsets == expected
    tally, here = run.tally(sleeper), run.summary["coordinator_trained"]
    assert tally["flagged"] > 0 and tally["trained"] > before and here > 0
    assert tally["trained"] + here == SUBSETS


def test_with_no_worker_ever_up_the_coordinator_finishes(lab, table, expected, tmp_path):
    address = unused_address()
    with Run(tmp_path / "out", *table, *line(), "--workers", address, "--key", lab.key, "--threads=1") as run:
        assert run.finish().subsets == expected
    assert run.summary["coordinator_trained"] == SUBSETS
    assert f"Worker {address}: no worker is listening there" in run.stderr
    assert "No worker answers. This machine is training" in run.stderr


@pytest.mark.slow
def test_a_late_worker_takes_over_from_the_coordinator(lab, table, expected, log, tmp_path):
    address = unused_address()
    where = ["--workers", address, "--key", lab.key, "--threads=1"]
    with Run(tmp_path / "out", *table, *line(sleep=0.4, log=log), *where) as run:
        wait_for_trainings(log, 1)
        (late,) = lab.start(listen=address, LEARNER_SLOWNESS="0.02")
        run.wait_for(f"Worker {address} has joined")
        before = len(trainings(log))
        assert run.finish().subsets == expected
    assert 0 < run.summary["coordinator_trained"] <= before + 2 and run.tally(late)["trained"] > 0


@pytest.mark.slow
def test_sigterm_hands_the_work_back_unflagged(lab, table, expected, log, tmp_path):
    leaver, _ = lab.start(2)
    with Run(tmp_path / "out", *table, *line(sleep=0.04, log=log), *lab.options()) as run:
        wait_for_trainings(log, 8)
        leaver.process.terminate()
        assert leaver.process.wait(30) == 0
        assert run.finish().subsets == expected
    assert "has left" in run.stderr and run.tally(leaver)["flagged"] == 0


@pytest.mark.slow
def test_a_stalled_workers_vectors_are_stolen_and_duplicated(lab, table, expected, tmp_path):
    (stuck,), (healthy,) = lab.start(LEARNER_SLOWNESS="1e6"), lab.start()
    with Run(tmp_path / "out", *table, *line(sleep=0.005), *lab.options()) as run:
        assert run.finish().subsets == expected
    assert run.tally(stuck) == {"address": stuck.address, "trained": 0, "stolen": 0, "flagged": 0}
    assert run.tally(healthy)["trained"] == SUBSETS and run.tally(healthy)["stolen"] > 0
    wait_until(lambda: " idle " in fullrobin("status", *lab.options([stuck])).stdout)


@pytest.mark.slow
def test_a_vector_that_kills_is_confirmed_and_alone_is_blamed(lab, table, expected, log, tmp_path):
    (worker,) = lab.start()
    with Run(tmp_path / "out", *table, *line(crash_on=5, log=log), *lab.options()) as run:
        run.finish(status=3)
    differing = set(run.subsets.splitlines()) - set(expected.splitlines())
    failed = [row for row in csv.DictReader(io.StringIO(run.subsets.decode())) if row["status"] == "failed"]
    assert len(differing) == 1 and [row["vector"] for row in failed] == ["100000"]
    assert Counter(entry.split()[0] for entry in trainings(log))["5"] == 3 + 3  # There and here.
    assert "crashed" in (run.out / "summary.json").read_text()
    assert worker.alive and run.summary["coordinator_trained"] == 1


@pytest.mark.parametrize("healthy", [1, pytest.param(0, marks=pytest.mark.slow)])
@pytest.mark.slow
def test_a_worker_whose_file_share_vanishes_spoils_nothing(lab, table, expected, log, tmp_path, healthy):
    (share := tmp_path / "share").mkdir()
    (bad,), _ = lab.start(LEARNER_NEEDS=str(share)), lab.start(healthy)
    with Run(tmp_path / "out", *table, *line(sleep=0.02, log=log), *lab.options(), "--threads=1") as run:
        wait_for_trainings(log, 12)
        share.rmdir()
        assert run.finish().subsets == expected
    assert f"Worker {bad.address}: a training failed there, though not elsewhere" in run.stderr
    assert "FileNotFoundError" in run.stderr and run.tally(bad)["trained"] > 0
    assert (run.summary["coordinator_trained"] == 0) == bool(healthy)


@pytest.mark.slow
def test_a_worker_with_last_weeks_learner_is_refused_by_the_file(lab, table, expected, tmp_path):
    for week, shift in [("this", 0), ("last", 1)]:
        (tmp_path / week).mkdir()
        (tmp_path / week / "shift.py").write_text(f"SHIFT = {shift}\n")
        (tmp_path / week / "mine.py").write_text(
            "from shift import SHIFT\nfrom support.learners import Line\n"
            "class Mine(Line):\n    def predict(self, x):\n        return super().predict(x) + SHIFT\n"
        )
    this, last = (
        {"PYTHONPATH": os.pathsep.join([str(tmp_path / week), environment()["PYTHONPATH"]])}
        for week in ("this", "last")
    )
    (fresh,), (stale,) = (lab.start(allow=["mine"], **week) for week in (this, last))
    with Run(tmp_path / "out", *table, "--learner=mine:Mine", *lab.options(), **this) as run:
        assert run.finish().subsets == expected
    assert f"Worker {stale.address}: its learner or metric is not the same: shift.py differs." in run.stderr
    assert run.tally(fresh)["trained"] == SUBSETS


@pytest.mark.slow
def test_with_a_timeout_only_the_training_that_hangs_fails(lab, table, expected, tmp_path):
    workers = lab.start(2)
    with Run(tmp_path / "out", *table, *line(hang_on=5), *lab.options(), "--timeout=1") as run:
        run.finish(status=3)
    (differing,) = set(run.subsets.splitlines()) - set(expected.splitlines())
    assert b"100000" in differing and b"failed" in differing and all(worker.alive for worker in workers)
    assert run.summary["failures"] == [{"reason": "it took longer than the --timeout of 1 s", "subsets": 1}]


@pytest.mark.slow
def test_a_training_that_hangs_is_named_and_a_second_run_goes_on_without_its_worker(
    lab, table, expected, tmp_path
):
    lab.start()
    with Run(tmp_path / "hung", *table, *line(hang_on=5), *lab.options(), "--threads=1") as hung:
        hung.wait_for(f"Subset 100000 (0) is still training on {lab.addresses()} after")
        with Run(tmp_path / "out", *table, *line(), *lab.options(), "--threads=1") as run:
            assert run.finish().subsets == expected
    assert "--timeout SECONDS" in hung.stderr and "Other runs have all the workers' threads" in run.stderr


def test_a_learner_that_always_raises_stops_the_run_early(lab, table, log, tmp_path):
    lab.start(LEARNER_SLOWNESS="0")
    learner = ["--learner", "support.learners:Line", "--param=raise_on=all", f"--param=log={log}"]
    with Run(tmp_path / "out", *table[:3], "--blocks", 14, *learner, *lab.options()) as run:
        assert "told to raise" in run.finish(status=2).stderr
    assert len(trainings(log)) < 500  # Of more than 2,000.


@pytest.mark.slow
@pytest.mark.parametrize(("blow", "status"), [(signal.SIGKILL, -9), (signal.SIGINT, 130)])
def test_an_ended_coordinator_is_dropped_and_resumes(lab, table, expected, log, tmp_path, blow, status):
    (worker,) = lab.start()
    arguments = [*table, *line(sleep=0.04, log=log), *lab.options()]
    with Run(tmp_path / "out", *arguments) as run:
        wait_for_trainings(log, 28)
        run.process.send_signal(blow)
        run.finish(status)
    wait_until(lambda: "It trained" in worker.log, 15)
    fullrobin("report", run.out)
    stored = run.subsets.count(b",measured,")
    log.unlink()
    with Run(tmp_path / "out", *arguments) as run:
        assert run.finish().subsets == expected
    # One more is the repeat that shows whether the learner remembers.
    assert 0 < stored < SUBSETS and len(trainings(log)) - (SUBSETS - stored) in (0, 1)


@pytest.mark.slow
def test_two_coordinators_share_a_worker_but_not_a_folder(lab, table, expected, log, tmp_path):
    (worker,) = lab.start()
    one, other = [*table, *line(sleep=0.03, log=log)], [*table, "--metric=mae", *line()]
    with Run(tmp_path / "one", *one, *lab.options()) as first:
        wait_for_trainings(log, 1)
        first.process.send_signal(signal.SIGSTOP)  # So that it is sure to outlast the others.
        intruder = fullrobin("run", *one, *lab.options(), "--out", first.out)
        with Run(tmp_path / "other", *other, *lab.options()) as second:
            wait_until(lambda: worker.log.count("opened") >= 2)
            first.process.send_signal(signal.SIGCONT)
            assert second.finish().subsets == local_subsets(tmp_path / "local", *other) != expected
        assert first.finish().subsets == expected
    assert intruder.returncode == 2 and str(first.out) in intruder.stderr
    assert first.tally(worker)["trained"] == second.tally(worker)["trained"] == SUBSETS


def another_release(module, name):
    code = f"import fullrobin.{module} as m; m.{name} += 1; from fullrobin.cli import main; main()"
    return [sys.executable, "-P", "-c", code]


@pytest.mark.slow
def test_each_misfit_worker_is_refused_by_its_cause(lab, table, expected, tmp_path):
    assert fullrobin("keygen", tmp_path / "other.key").returncode == 0
    causes = {
        "it is another version: it speaks protocol": {
            "command": another_release("common.wire.messages", "PROTOCOL")
        },
        "its kernel is version": {"command": another_release("common.learners.registry", "KERNEL_VERSION")},
        "the keys differ": {"FULLROBIN_KEY": str(tmp_path / "other.key")},
        "it does not allow the learner support.learners:Line. Start it with --allow support.learners": {
            "allow": []
        },
        "it cannot load the run. Cannot import the learner's module": {"PYTHONPATH": ""},
    }
    misfits = {cause: lab.start(**how)[0] for cause, how in causes.items()}
    with Run(tmp_path / "out", *table, *line(), *lab.options(), "--threads=1") as run:
        assert run.finish().subsets == expected
    status = fullrobin("status", *lab.options()).stdout
    for number, (cause, worker) in enumerate(misfits.items()):
        assert f"Worker {worker.address}: {cause}" in run.stderr and worker.alive
        assert (f"{worker.address}: {cause}" in status) == (number < 3)
    assert "This machine did all the training. Every worker was refused" in run.stderr
    assert run.summary["coordinator_trained"] == SUBSETS
