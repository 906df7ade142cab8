import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from fullrobin.cli.papers import paper
from fullrobin.common.learners.registry import Learner

from support.browser import browser, open_report  # noqa: F401
from support.commands import fullrobin
from support.sites import read_subsets


def write_prices(path, first_year):
    days = pd.bdate_range(f"{first_year}-01-01", "1998-12-31", freq="3B")
    closes = 100 * np.exp(np.random.default_rng(0).normal(0, 0.023, len(days)).cumsum())
    pd.DataFrame({"Date": days, "Close": closes}).to_csv(path, index=False)
    return path


@pytest.mark.slow
def test_the_tables_agree_with_the_runs_own_rows(tmp_path, monkeypatch, open_report):  # noqa: F811
    monkeypatch.setattr("fullrobin.papers.roundrobin.BOOKS_NETWORK", Learner("backprop", {"epochs": 2}))
    shown = CliRunner().invoke(paper, [str(write_prices(tmp_path / "prices.csv", 1979)), "--out", tmp_path])
    assert shown.exit_code == 0 and all(f"Table {table}:" in shown.stdout for table in range(1, 6))
    runs = json.loads((tmp_path / "paper.json").read_text())
    assert len(runs) == 4
    for run in runs:
        rows = pd.DataFrame(read_subsets(tmp_path / run["name"].replace(", ", "-")))
        rows = rows.astype({"train_error": float, "test_error": float})
        for at in [*run["as_printed"].values(), *run["matched"].values()]:
            assert (
                at["counts"]["both_pass"]
                == (rows[["train_error", "test_error"]] <= at["tolerance"]).all(axis=1).sum()
            )
        assert round((rows.test_error <= run["matched"]["0.03"]["tolerance"]).mean(), 2) == 0.67
        assert run["nested"]["0000011011"][1] == rows.set_index("vector").test_error["0000011011"]
    assert open_report(tmp_path / "paper.html").locator("#shares-chart rect").count() == 15


def test_a_download_that_starts_too_late_is_refused(tmp_path):
    done = fullrobin("paper", write_prices(tmp_path / "prices.csv", 1984), cwd=tmp_path)
    assert done.returncode == 2 and "1980" in done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["prices.csv"]
