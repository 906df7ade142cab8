"""A metric needs one file, and then it works in every command, on a worker, and in the report."""

import json
import os
import shutil
from functools import partial

import numpy as np
import pandas as pd
import pytest

from fullrobin.common.metrics import metric_named, metric_names, named

from support import cubed, reference
from support.agreement import agreeing_run
from support.awkward import awkward
from support.commands import environment, fullrobin
from support.sites import write_sites


def cubic(y, predictions, weights=None):
    return np.average(np.abs(predictions[:, 0] - y) ** 3, weights=weights) ** (1 / 3)


@pytest.fixture
def path(tmp_path, monkeypatch):
    """The file is among the metrics, here and in each process that has this PYTHONPATH."""
    (folder := tmp_path / "metrics").mkdir()
    shutil.copy(cubed.__file__, folder)
    (tmp_path / "sitecustomize.py").write_text(
        f"from fullrobin.common.metrics import named\nnamed.__path__.append({str(folder)!r})\n"
    )
    path = os.pathsep.join([str(tmp_path), environment()["PYTHONPATH"]])
    monkeypatch.setattr(named, "__path__", [*named.__path__, str(folder)])
    monkeypatch.setattr("support.workers.environment", partial(environment, PYTHONPATH=path))
    monkeypatch.setitem(reference.SCORES, "cubed", cubic)
    yield path
    metric_named.cache_clear()


def test_each_metric_is_named_as_its_file_is():
    assert [metric_named(name).name for name in metric_names()] == metric_names()


@pytest.mark.parametrize(
    ("learner", "way"), [("mlp", "new groups"), ("backprop", "forecast"), ("linear", "test groups")]
)
def test_it_agrees_with_the_reference(learner, way, path):
    agreeing_run(awkward(1, way), learner, "cubed")


@pytest.mark.slow
def test_it_works_in_every_command_on_a_worker_and_in_the_report(path, lab, tmp_path):
    lab.start(1)
    job = [
        *write_sites(tmp_path / "sites.csv")[:-2],
        "--metric",
        "cubed",
        "--workers",
        lab.addresses(),
        "--key",
        lab.key,
    ]
    for command, more in {
        "run": [],
        "compare": ["--model", "mlp", "--model", "linear"],
        "committee": ["--members", 10],
    }.items():
        out = tmp_path / command
        done = fullrobin(command, *job, *more, "--out", out, PYTHONPATH=path)
        assert done.returncode == 0, done.stderr
        assert done.stdout.startswith("Better: ") and "(cubed " in done.stdout.splitlines()[1]
        summary, held_out = (
            json.loads((out / "summary.json").read_text()),
            pd.read_csv(out / "predictions.csv"),
        )
        verdict = summary["selection" if command == "compare" else "verdict"]
        assert verdict["error"] == pytest.approx(cubic(held_out.target, held_out[["prediction"]].to_numpy()))
        trained = json.loads((out / "mlp" / "summary.json").read_text()) if command == "compare" else summary
        assert trained["workers"][0]["trained"] > 0 == trained["coordinator_trained"]
        assert ("cubic error" if command == "committee" else cubed.METRIC.meaning) in (
            out / "report.html"
        ).read_text(encoding="utf-8")
