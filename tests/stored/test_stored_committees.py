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
}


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
