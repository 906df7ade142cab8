"""`fullrobin run` and `report`, as a user's shell sees them."""

import json
import shlex
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import numpy as np
import psutil
import pytest

from fullrobin.common.errors import FullrobinError
from fullrobin.coordinator.engine.store import Store

from support.commands import COMMAND, environment, fullrobin
from support.sites import contents, read_subsets, read_summary, sites, write_sites

LINE = ["--learner", "support.learners:Line"]


@pytest.fixture
def job(tmp_path):
    return ["run", *write_sites(tmp_path / "sites.csv")]


def stored(folder):
    with suppress(FullrobinError):
        return int(Store.read(folder).results.done.sum())
    return 0


@contextmanager
def midway(arguments, folder):
    """The running command, once it has stored something."""
    words = [*COMMAND, *map(str, arguments), "--out", folder]
    with subprocess.Popen(words, env=environment(), stderr=subprocess.PIPE, text=True) as process:
        try:
            while not stored(folder):
                assert process.poll() is None, process.stderr.read()
                time.sleep(0.02)
            yield process
        finally:
            process.kill()


@pytest.mark.slow
def test_linear_regression_equals_least_squares_on_every_subset(job, tmp_path):
    done = fullrobin(
        *job, "--learner", "sklearn.linear_model:LinearRegression", "--out", tmp_path / "out", "--json"
    )
    x, y, site = sites()
    design, tested = np.column_stack([np.ones(len(x)), x]), site == 6
    rows = read_subsets(tmp_path / "out")
    assert [row["vector"] for row in rows] == [f"{vector:05b}" for vector in range(1, 32)]
    baseline = np.sqrt(np.mean((y[tested] - y[~tested].mean()) ** 2)) / y[tested].mean()
    for row in rows:
        names = [str(index + 1) for index, bit in enumerate(row["vector"]) if bit == "1"]
        trained = np.isin(site.astype(str), names)
        misses = design @ np.linalg.lstsq(design[trained], y[trained])[0] - y
        train, test = (np.sqrt(np.mean(misses[some] ** 2)) / y[some].mean() for some in (trained, tested))
        assert [float(row["train_error"]), float(row["test_error"])] == pytest.approx([train, test], rel=1e-9)
        assert (row["groups"].split(" | "), int(row["size"]), int(row["rows"])) == (
            names,
            len(names),
            trained.sum(),
        )
        assert (row["status"], row["passed"]) == ("measured", str(int(test <= baseline)))
    summary = json.loads(done.stdout)
    assert summary == read_summary(tmp_path / "out")
    assert summary["baseline_error"] == summary["tolerance"] == pytest.approx(baseline)
    assert (summary["trainings"], summary["coordinator_trained"], summary["workers"]) == (31, 31, [])
    assert done.returncode == 0 and "\x1b" not in done.stderr


@pytest.mark.slow
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_run_resumes_to_the_same_bytes_and_repeats_nothing_stored(job, tmp_path, stop):
    out, log = tmp_path / "out", tmp_path / "log"
    job += [*LINE, "--param", "sleep=0.2", "--param", f"log={log}"]
    with midway([*job, "--threads", 2], out) as process:
        children = psutil.Process(process.pid).children()
        process.send_signal(stop)
        assert process.wait() == (-stop if stop == signal.SIGKILL else 130)
        said = process.stderr.read()  # It ends only when the children have, too.
    assert children and "Traceback" not in said
    kept = stored(out)
    partial = json.loads(fullrobin("report", out, "--json").stdout)
    assert (partial["finished"], partial["trainings"], partial["statuses"]["pending"]) == (
        False,
        kept,
        31 - kept,
    )
    log.unlink()
    assert fullrobin(*job, "--out", out, LEARNER_SLOWNESS="0").returncode == 0
    assert len(log.read_text().splitlines()) == 31 - kept + 1  # One is repeated in a fresh process.
    fullrobin(*job, "--out", tmp_path / "whole", "--threads", 1, LEARNER_SLOWNESS="0")
    assert read_subsets(out) == read_subsets(tmp_path / "whole")


def test_an_interrupt_that_lands_in_a_finalizer_is_not_lost(job, tmp_path):
    (tmp_path / "tidy.py").write_text(
        "import signal\nfrom support.learners import Line\n"
        "class Litter:\n    def __del__(self): signal.raise_signal(signal.SIGTERM)\nLitter()"
    )
    done = fullrobin(*job, "--learner", "tidy:Line", "--param", "sleep=0.2", "--out", "out", cwd=tmp_path)
    assert done.returncode == 130 and "Traceback" not in done.stderr


@pytest.mark.slow
def test_a_killed_network_run_resumes_to_the_same_bytes(tmp_path):
    job = ["run", *write_sites(tmp_path / "sites.csv", groups=14, rows=20)]
    with midway([*job, "--threads", 1], tmp_path / "out"):
        pass
    assert stored(tmp_path / "out") < 2**14 - 1
    for folder in ("out", "whole"):
        assert fullrobin(*job, "--threads", 2, "--out", tmp_path / folder).returncode == 0
    assert contents(tmp_path / "out")["subsets.csv"] == contents(tmp_path / "whole")["subsets.csv"]


@pytest.mark.slow
def test_two_runs_cannot_share_a_folder(job, tmp_path):
    job += [*LINE, "--param", "sleep=0.5", "--threads", 1]
    with midway(job, tmp_path / "out"):
        second = fullrobin(*job, "--out", tmp_path / "out")
    assert second.returncode == 2 and "Another fullrobin is using" in second.stderr


@pytest.mark.slow
def test_a_full_disk_is_explained_and_the_run_resumes(tmp_path):
    resource = pytest.importorskip("resource")
    job = ["run", *write_sites(tmp_path / "sites.csv", groups=13)]
    fullrobin(*job, "--out", tmp_path / "whole")
    for room in (300_000, 700_000):  # Too little for the store, and then too little for subsets.csv.
        cramped = subprocess.run(
            [*COMMAND, *job, "--out", tmp_path / "out"],
            preexec_fn=lambda room=room: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
            capture_output=True,
            text=True,
        )
        assert cramped.returncode == 2 and "Traceback" not in cramped.stderr and "stored" in cramped.stderr
        assert list(contents(tmp_path / "out")) == ["run.sqlite"]
    assert fullrobin(*job, "--out", tmp_path / "out").returncode == 0
    assert read_subsets(tmp_path / "out") == read_subsets(tmp_path / "whole")


@pytest.mark.parametrize(
    ("fault", "reason", "tries"), [("raise_on", "told to raise", 1), ("crash_on", "crashed", 3)]
)
def test_one_bad_subset_fails_alone(job, tmp_path, fault, reason, tries):
    log = tmp_path / "log"
    done = fullrobin(
        *job, *LINE, "--param", f"{fault}=13", "--param", f"log={log}", "--out", tmp_path / "out"
    )
    assert done.returncode == 3 and reason in done.stdout
    unmeasured = [row for row in read_subsets(tmp_path / "out") if row["status"] != "measured"]
    assert [(row["vector"], row["status"], row["passed"], row["test_error"]) for row in unmeasured] == [
        ("10000", "failed", "", "")
    ]
    assert sum(line.startswith("13 ") for line in log.read_text().splitlines()) == tries


@pytest.mark.slow
def test_a_learner_in_the_current_folder_may_print_and_be_mended(job, tmp_path):
    source = (
        "from support.learners import Line\nprint('noise')\ndef make():\n    print('noise')\n    return {}\n"
    )
    job += ["--learner", "worker:make", "--out", "out", "--json"]
    (tmp_path / "worker.py").write_text(source.format("Line(raise_on='all')"))
    broken = fullrobin(*job, cwd=tmp_path)
    assert broken.returncode == 2 and "told to raise" in broken.stderr
    (tmp_path / "worker.py").write_text(source.format("Line()"))
    assert json.loads(fullrobin(*job, cwd=tmp_path).stdout)["failed"] == 0
    (tmp_path / "worker.py").write_text(source.format("Line(sleep=0)"))
    assert "the learner's code changed" in fullrobin(*job, cwd=tmp_path).stderr


def test_report_asks_again_without_training_and_leaves_the_store_alone(job, tmp_path):
    out = tmp_path / "out"
    fullrobin(*job, "--out", out)
    before = contents(out)
    tolerance = float(np.median([float(row["test_error"]) for row in read_subsets(out)]))
    assert (
        json.loads(fullrobin("report", out, "--tolerance", tolerance, "--json").stdout)["passed_share"]
        == 16 / 31
    )
    assert contents(out)["run.sqlite"] == before["run.sqlite"]
    fullrobin("report", out)
    assert contents(out) == before


def test_complement_skips_the_full_set(job, tmp_path):
    assert fullrobin(*job[:-1], "complement", "--out", tmp_path / "out").returncode == 0
    assert [row["vector"] for row in read_subsets(tmp_path / "out")] == [
        f"{vector:06b}" for vector in range(1, 63)
    ]


def test_a_dry_run_describes_the_job_and_writes_nothing(job, tmp_path):
    shown = fullrobin(*job, "--dry-run", cwd=tmp_path).stdout
    assert all(part in shown for part in ("31 trainings", "75 rows in 5 groups", "a, b and c", "estimated"))
    facts = json.loads(fullrobin(*job, "--dry-run", "--json", cwd=tmp_path).stdout)
    assert facts["test_rows"] == 18 and facts["estimated_seconds"] > 0
    assert list(contents(tmp_path)) == ["sites.csv"]


def test_names_stay_text_in_the_csv(tmp_path):
    names = {1: "=1+1", 2: "@SUM(A1)", 3: 'a,"b"\x1b[31m'}

    def rename(table):
        for row in table:
            row[0] = names.get(row[0], row[0])

    done = fullrobin(
        "run", *write_sites(tmp_path / "t.csv", groups=3, change=rename), "--out", tmp_path / "out"
    )
    singles = {row["groups"] for row in read_subsets(tmp_path / "out") if row["size"] == "1"}
    assert singles == {"'=1+1", "'@SUM(A1)", 'a,"b"\\x1b[31m'} and "\x1b" not in done.stdout


def test_the_demo_prints_a_command_that_is_the_same_job(tmp_path):
    demo = fullrobin("demo", "--train", "Charley,Ivan,Katrina,Rita", cwd=tmp_path)
    command = next(line for line in demo.stdout.splitlines() if line.startswith("fullrobin run"))
    assert fullrobin(*shlex.split(command)[1:], cwd=tmp_path).returncode == 0
    (folder,) = (tmp_path / "fullrobin-runs").iterdir()
    summary = read_summary(folder)
    assert (len(summary["inputs"]), summary["test_rows"], summary["subsets"]) == (2, 477, 15)


def test_help_imports_nothing_heavy():
    shown = subprocess.run(
        [sys.executable, "-X", "importtime", *COMMAND[1:], "--help"], capture_output=True, text=True
    )
    imported = {line.split("|")[-1].strip() for line in shown.stderr.splitlines()}
    assert "click" in imported and not imported & {
        "numpy",
        "numba",
        "zmq",
        "rich",
        "sklearn",
        "dask",
        "jinja2",
    }
    assert all(command in shown.stdout for command in ("demo", "committee", "worker"))
