"""With --lags, no model is trained on a row that overlaps the block that it is tested on."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

from fullrobin.common.config import CommitteeConfig
from fullrobin.common.errors import InputError
from fullrobin.common.splits import Windows, cut_into_pieces
from fullrobin.coordinator.committee.plans import draw_plan
from fullrobin.coordinator.committee.summary import stored_members
from fullrobin.coordinator.engine.store import Store

from support.commands import fullrobin
from support.committees import write_table

LAGS, HORIZON = 2, 3
WALK = 100 + np.cumsum(np.random.default_rng(0).normal(size=64))


def test_estimates_and_predictions_are_those_of_models_trained_clear_of_what_they_left_out(
    tmp_path, monkeypatch
):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    table = write_table(tmp_path / "walk.csv", y=WALK)
    forecast = ["--target", "y", "--lags", LAGS, "--horizon", HORIZON, "--blocks", 6, "--members", 20]
    learner = ["--learner", "support.learners:Line", "--threads", 1]
    done = fullrobin("committee", table, *forecast, *learner, "--out", tmp_path, "--json")
    job = stored_members(Store.read(tmp_path))

    times, block = np.arange(4, 64), np.arange(60) // 10
    x, y = np.column_stack([WALK[times - 3], WALK[times - 4]]), WALK[times]

    def taught(counts):
        held_out = times[counts[block] == 0]
        clear = [not any(t - 4 <= other <= t + 2 for other in held_out) for t in times]
        return counts[block] * clear

    def predictions(method):
        plan = job.workload.plan[job.layout.tasks(method)]
        weights = np.array([taught(counts) for counts in plan])
        return (
            plan[:, block] == 0,
            weights,
            np.array([LinearRegression().fit(x, y, w).predict(x) for w in weights]),
        )

    found = json.loads(done.stdout)["estimates"]
    blind, _, folds = predictions("cv")
    assert found["cv"] == pytest.approx(((folds - y)[blind] ** 2).mean())
    blind, weights, members = predictions("bootstrap")
    assert found["committee"] == pytest.approx(((members.mean(axis=0, where=blind) - y) ** 2).mean())
    losses = (members - y) ** 2
    excess = losses.mean(axis=1) - np.average(losses, axis=1, weights=weights)
    assert found["bootstrap"] == pytest.approx(found["resubstitution"] + excess.mean())

    done = fullrobin("predict", tmp_path, table)
    (tmp_path / "predictions.csv").write_text(done.stdout)
    assert not done.stderr
    predicted = pd.read_csv(tmp_path / "predictions.csv")["prediction"]
    assert predicted[:60].to_numpy() == pytest.approx(members.mean(axis=0))


def test_series_that_are_resampled_whole_lose_no_rows(tmp_path):
    panel = write_table(tmp_path / "panel.csv", who=np.arange(64) % 4, day=np.arange(64) // 4, y=WALK)
    roles = ["--target", "y", "--series", "who", "--group", "who", "--time", "day"]
    fullrobin("committee", panel, *roles, "--lags", LAGS, "--horizon", HORIZON, "--out", tmp_path)
    job = stored_members(Store.read(tmp_path))
    trainings, data = job.workload.decode(np.arange(job.workload.task_count)), job.workload.dataset
    drawn, trained = trainings.counts[:, data.group], trainings.draws[:, data.piece]
    assert drawn.shape[1] == 48 and np.array_equal(drawn, trained)


@pytest.mark.parametrize("block", [np.arange(140) % 7, np.arange(140)], ids=["weekdays", "single rows"])
def test_blocks_that_the_lags_reach_across_are_refused(block):
    _, splits = cut_into_pieces(block, Windows(np.arange(140), np.arange(140) - 14, 1))
    with pytest.raises(InputError, match="too short for the lags"):
        draw_plan(splits, CommitteeConfig().settled(splits.groups, 0), 0)
