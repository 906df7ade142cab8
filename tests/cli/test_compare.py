"""`fullrobin compare` as a user runs it."""

import json

import pytest

from support.commands import fullrobin
from support.sites import read_subsets, read_summary, write_sites

MODELS = ["--model", "linear drop=a", "--model", "mlp hidden=2"]


def test_from_a_dry_run_to_a_report(tmp_path):
    job = ["compare", *write_sites(tmp_path / "t.csv"), *MODELS]
    planned = json.loads(fullrobin(*job, "--dry-run", "--json", cwd=tmp_path).stdout)
    assert [path.name for path in tmp_path.iterdir()] == ["t.csv"] and planned["estimated_seconds"] > 0
    done = fullrobin(*job, "--json", cwd=tmp_path)
    (folder,) = (tmp_path / "fullrobin-runs").iterdir()
    summary = json.loads(done.stdout)
    assert done.returncode == 0 and summary == read_summary(folder)
    assert summary["trainings"] == planned["trainings"]
    assert [model["name"] for model in summary["models"]] == ["linear", "linear drop=a", "mlp hidden=2"]
    assert [len(read_subsets(folder / model["folder"])) for model in summary["models"]] == [31] * 3
    page = (folder / "report.html").read_bytes()
    (folder / "report.html").unlink()
    shown = fullrobin("report", folder).stdout
    assert shown.startswith("Better: linear, chosen from 3 models, predicts y") and "linear needs a" in shown
    assert (folder / "report.html").read_bytes() == page and read_summary(folder) == summary


@pytest.mark.parametrize(
    ("command", "options", "words"),
    [
        ("compare", ["--model=linear", "--model=mlp hiden=3"], "Did you mean 'hidden'"),
        ("run", ["--learner=linear", "--learner=mlp"], "fullrobin compare"),
        *(
            pytest.param(*case, marks=pytest.mark.slow)
            for case in [
                ("compare", [], "--model"),
                ("compare", ["--model=linear", "--model=mlp hidden=[3"], "closing ]"),
                (
                    "compare",
                    ["--model=mlp hidden=1,2,3,4,5 seed=1,2,3,4,5 repeats=1,2,3,4,5"],
                    "limit is 100",
                ),
                ("compare", ["--model=linear drop=aa"], "'a'"),
                ("compare", ["--model=linear drop=site"], "not an input"),
                ("compare", ["--model=linear drop=[a,b,c]"], "no column is left"),
                ("compare", [*MODELS, "--param=hidden=3"], "linear has no parameter 'hidden'"),
                ("compare", [*MODELS, "--workers=a", "--dask=b"], "one place"),
                ("committee", ["--learner=linear", "--learner=mlp"], "fullrobin compare"),
                ("demo", ["--learner=linear", "--learner=mlp"], "fullrobin compare"),
            ]
        ),
    ],
)
def test_refusals_come_before_anything_is_written(tmp_path, command, options, words):
    table = write_sites(tmp_path / "t.csv")[:5]
    done = fullrobin(command, *([] if command == "demo" else table), *options, cwd=tmp_path)
    assert done.returncode == 2 and words in done.stderr and "Traceback" not in done.stderr
    assert not done.stdout and [path.name for path in tmp_path.iterdir()] == ["t.csv"]
