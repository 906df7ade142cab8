"""Committees stored in format 1 must open whole in every release, so these folders are never remade."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from support.commands import fullrobin

STORED = Path(__file__).parent / "format-1" / "committees"
OPTIONS = {
    "numbers": ["--interval", "80%"],
    "classes": ["--probabilities"],
    "forecast": ["--interval", "80%"],
    "purged": ["--interval", "80%"],
    "pipeline": ["--interval", "80%", "--allow", "support.pipelines"],
}


@pytest.mark.slow
@pytest.mark.parametrize("name", OPTIONS)
def test_a_stored_committee_predicts_and_reports_as_it_did(name, tmp_path):
    shutil.copy(STORED / name / "run.sqlite", tmp_path)
    done = fullrobin("predict", tmp_path, STORED / "table.csv", *OPTIONS[name])
    assert done.returncode == 0, done.stderr
    (tmp_path / "predictions.csv").write_text(done.stdout)
    now, then = (pd.read_csv(folder / "predictions.csv") for folder in (tmp_path, STORED / name))
    pd.testing.assert_frame_equal(now, then, rtol=1e-5)

    summary = json.loads(fullrobin("report", tmp_path, "--json").stdout)
    assert summary["estimates"] == pytest.approx(
        json.loads((STORED / name / "summary.json").read_text())["estimates"]
    )


def test_an_unfinished_one_stays_readable_and_says_why_it_cannot_resume(tmp_path):
    shutil.copy(STORED / "unfinished" / "run.sqlite", tmp_path)
    now = json.loads(fullrobin("report", tmp_path, "--json").stdout)
    then = json.loads((STORED / "unfinished" / "summary.json").read_text())
    assert now["estimates"] == pytest.approx(then["estimates"]) and now["pending"] == then["pending"] > 0
    assert "unfinished" in fullrobin("predict", tmp_path, STORED / "table.csv").stderr
    again = fullrobin(*then["command"].split()[1:-1], tmp_path, cwd=STORED)
    assert again.returncode == 2 and "fullrobin 0.1" in again.stderr
    assert (tmp_path / "run.sqlite").read_bytes() == (STORED / "unfinished" / "run.sqlite").read_bytes()
