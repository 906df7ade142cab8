"""Another system, processor or set of libraries gives the same bytes as this one, alone and in a cluster."""

import csv
import json
import os
import subprocess

import numpy as np
import pytest

from fullrobin.common.learners.registry import REGISTRY
from fullrobin.common.wire.keys import make_key

from support.commands import COMMAND, environment
from support.workers import Lab, wait_until

OTHER = [os.environ["FULLROBIN_OTHER_PYTHON"], *COMMAND[1:]]
JOB = ["sites.csv", "--target", "yield", "--group", "site", "--threads", "2"]
OWN = "own:Slope"
OWN_SOURCE = """
import math, time

class Slope:
    def fit(self, x, y):
        time.sleep(0.05)
        self.slope = math.fsum(y) / math.fsum(x[:, 0])
        return self

    def predict(self, x):
        return x[:, 0].astype(float) * self.slope
"""
"""It is exactly rounded, as a library's linear algebra would not be."""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, random = tmp_path_factory.mktemp("étude 1"), np.random.default_rng(0)
    rows = [
        f"{site},{rain},{soil},{2 * rain + len(soil) + random.integers(20)}"
        for site in ("Århus", "Łódź", "Nîmes", "Oslo", "東京")
        for rain, soil in zip(random.integers(20, 90, 24), random.choice(["clay", "chalk"], 24), strict=True)
    ]
    (folder / "sites.csv").write_text("\n".join(["site,rain,soil,yield", *rows]), encoding="utf-8")
    (folder / "own.py").write_text(OWN_SOURCE)
    return folder


@pytest.fixture(scope="module")
def lab(folder):
    with Lab(folder) as lab:
        for command in (COMMAND, OTHER):
            lab.start(threads=2, allow=["own"], command=command)
        yield lab


def call(command, folder, *arguments):
    words = [*command, *map(str, arguments)]
    done = subprocess.run(words, cwd=folder, env=environment(), capture_output=True)
    assert done.returncode in (0, 3), done.stderr.decode(errors="replace")  # 3 is a verdict against.
    return done.stdout


@pytest.fixture
def run(folder, tmp_path_factory):
    def run(command, learner, *options):
        out = tmp_path_factory.mktemp("out")
        call(command, folder, "run", *JOB, "--learner", learner, *options, "--out", out)
        assert "東京" in (out / "report.html").read_text(encoding="utf-8")
        return (out / "subsets.csv").read_bytes(), json.loads((out / "summary.json").read_bytes())

    return run


@pytest.mark.parametrize("learner", [*REGISTRY, OWN])
def test_a_local_run(run, learner):
    assert run(OTHER, learner)[0] == run(COMMAND, learner)[0]


def test_a_committee_is_stored_there_and_predicts_here(folder, tmp_path):
    call(OTHER, folder, "committee", "sites.csv", "--target", "yield", "--out", tmp_path / "there")
    printed = (
        call(command, folder, "predict", tmp_path / "there", "sites.csv") for command in (OTHER, COMMAND)
    )
    theirs, ours = (
        [float(row["prediction"]) for row in csv.DictReader(text.decode().splitlines())] for text in printed
    )
    assert len(ours) == 120 and np.allclose(theirs, ours)


@pytest.mark.parametrize("asker", [COMMAND, OTHER], ids=["from here", "from there"])
def test_workers_admit_the_key_and_refuse_another(lab, folder, tmp_path, asker):
    def states(key):
        done = subprocess.run(
            [*asker, "status", "--json", "--workers", lab.addresses(), "--key", key],
            capture_output=True,
        )
        return [worker["state"] for worker in json.loads(done.stdout)["workers"]]

    make_key(tmp_path / "other.key")
    # An emulated worker can be slower to answer than `status` is patient.
    wait_until(lambda: states(lab.key) == ["idle", "idle"], 300)
    wait_until(lambda: states(tmp_path / "other.key") == ["refused", "refused"], 300)


@pytest.mark.parametrize("coordinator", [COMMAND, OTHER], ids=["from here", "from there"])
@pytest.mark.parametrize("learner", ["mlp", OWN])
def test_a_mixed_cluster(lab, run, learner, coordinator):
    expected, _ = run(COMMAND, learner)
    here, there = lab.workers
    # One worker may do it all before the other has loaded. Then that one is given a run to itself.
    for workers in ([here, there], *[[there]] * 5):
        subsets, summary = run(coordinator, learner, *lab.options(workers))
        assert subsets == expected
        if any(row["trained"] for row in summary["workers"] if row["address"] == there.address):
            return
    pytest.fail(f"The other worker trained nothing: {there.log}")
