"""With --lags, no model trains on a row that overlaps its test, and the quoted error looks forwards."""

import json
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.linear_model import LinearRegression

from fullrobin.common.config import CommitteeConfig
from fullrobin.common.dataset import Dataset
from fullrobin.common.errors import InputError
from fullrobin.common.learners.registry import Learner
from fullrobin.common.splits import Windows
from fullrobin.coordinator.committee.plans import draw_plan
from fullrobin.coordinator.committee.summary import stored_members
from fullrobin.coordinator.engine.store import Store
from fullrobin.tables import committee_from_arrays, new_inputs_from_arrays
from fullrobin.tables.design import stationarity

from support.commands import fullrobin
from support.committees import committee_of, noisy_plane, predictor_of, write_table

LAGS, HORIZON = 2, 3
WALK = 100 + np.cumsum(np.random.default_rng(0).normal(size=64))


@pytest.mark.slow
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
    latest = WALK[times - 3]
    x, y = (WALK[times - 4] - latest)[:, None], WALK[times] - latest

    def taught(counts):
        held_out = times[counts[block] == 0]
        clear = [not any(t - 4 <= other <= t + 2 for other in held_out) for t in times]
        return counts[block] * clear

    def predictions(tasks):
        plan = job.workload.plan[tasks]
        weights = np.array([taught(counts) for counts in plan])
        return (
            plan[:, block] == 0,
            weights,
            np.array([LinearRegression().fit(x, y, w).predict(x) for w in weights]),
        )

    found = json.loads(done.stdout)["estimates"]
    blind, _, folds = predictions(job.layout.tasks("cv"))
    assert found["cv"] == pytest.approx(((folds - y)[blind] ** 2).mean())
    _, weights, members = predictions(job.layout.tasks("bootstrap"))
    forwards = []
    for tested, tasks in zip((3, 4, 5), job.layout.stage_tasks(), strict=True):
        _, taught_rows, each = predictions(tasks)
        assert times[taught_rows.any(axis=0)].max() == times[block == tested].min() - HORIZON
        forwards.extend(each.mean(axis=0)[block == tested])
    assert found["committee"] == pytest.approx(((forwards - y[30:]) ** 2).mean())
    held_out = pd.read_csv(tmp_path / "predictions.csv")
    assert held_out["prediction"].to_numpy() == pytest.approx(latest[30:] + forwards)
    assert (held_out["row"] == times[30:] + 2).all()
    assert held_out["target"].to_numpy() == pytest.approx(WALK[34:], rel=1e-15)
    losses = (members - y) ** 2
    excess = losses.mean(axis=1) - np.average(losses, axis=1, weights=weights)
    assert found["bootstrap"] == pytest.approx(found["resubstitution"] + excess.mean())

    done = fullrobin("predict", tmp_path, table)
    (tmp_path / "new.csv").write_text(done.stdout)
    assert not done.stderr
    predicted = pd.read_csv(tmp_path / "new.csv")["prediction"]
    assert predicted[:60].to_numpy() == pytest.approx(latest + members.mean(axis=0))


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
    windows = Windows(np.arange(140), np.arange(140) - 14, 1)
    data = Dataset.of(*noisy_plane(140), block, latest=np.ones(140), windows=windows)
    with pytest.raises(InputError, match="too short for the lags"):
        draw_plan(data, CommitteeConfig().settled(data.groups, 0), 0)


def walk(seed, days=400, drift=0.3):
    return 100 + np.cumsum(np.random.default_rng(seed).normal(drift, size=days))


@pytest.mark.parametrize("method", ["bootstrap", "cv", "group-cv"])
@pytest.mark.parametrize("fuser", ["mean", "olc"])
def test_a_held_out_forecast_owes_nothing_to_later_rows(method, fuser):
    def held_out(y):
        config = {"members": 10, "method": method, "fuser": fuser}
        return committee_of({"y": y}, config=config, lags=3, horizon=2)[0].held_out

    y = walk(0, 200)
    before, after = held_out(y), held_out(y + 5 * (np.arange(200) >= 150))
    known = before.rows.numbers < 152
    assert 10 < known.sum() < len(known)
    assert after.values[known] == pytest.approx(before.values[known])


def test_the_quoted_error_and_the_intervals_of_a_drifting_series_hold_on_later_days():
    y = walk(1)
    committee, encoding = committee_of({"y": y[:300]}, Learner(), lags=3)
    summary, later = committee.summary, new_inputs_from_arrays({"y": y[297:-1]}, encoding)
    predictor = predictor_of(committee.trained, print, encoding)
    error = np.mean((predictor.predict(later.x, later.latest)[:, 0] - y[300:]) ** 2)
    lower, upper = predictor.bounds(Fraction(9, 10), later.x, later.latest).T
    assert (
        2 / 3 < summary.verdict.error / error < 1.5 and np.mean((lower < y[300:]) & (y[300:] < upper)) > 0.8
    )
    assert (summary.differenced, summary.verdict.scope) == (["y"], "later periods")
    assert summary.verdict.answer != "better"
    assert "y is far outside" in predictor.unlike_training(later.x, 10 * later.latest)[0]


@pytest.mark.parametrize(
    ("series", "options", "differenced", "changes"),
    [
        (lambda day, noise: 50 + noise.cumsum(), {}, ("y",), False),
        (lambda day, noise: 50 + noise.cumsum(), {"levels": True}, (), False),
        (lambda day, noise: day / 100 + noise, {}, ("y",), False),
        (lambda day, noise: np.exp(day / 100 + noise.cumsum() / 50), {}, (), True),
        (lambda day, noise: noise, {}, (), False),
        (lambda day, noise: np.sin(day / 6) + noise / 100, {}, (), False),
        (lambda day, noise: noise + 10 * (day % 3), {"series": "shop"}, (), False),
        (lambda day, noise: noise + day * (day % 3 == 0) / 10, {"series": "shop"}, ("y",), False),
        (lambda day, noise: noise, {"features": "stock,shop"}, ("stock",), False),
    ],
)
def test_only_what_wanders_is_differenced(series, options, differenced, changes):
    day = np.arange(300)
    table = {"day": day, "shop": day % 3, "stock": walk(2, 300)}
    table["y"] = series(day, np.random.default_rng(1).normal(size=300))
    problem, encoding = committee_from_arrays(table, "y", lags=2, time="day", **options)
    assert (problem.labels.differenced, problem.dataset.changes) == (differenced, changes)
    again = new_inputs_from_arrays(table, encoding).x
    assert {tuple(row) for row in problem.dataset.x} <= {tuple(row) for row in again}
    if differenced == ("stock",):
        assert problem.dataset.x[:, 3] == pytest.approx(-np.diff(table["stock"])[:-1])


def test_the_tests_of_stationarity_match_their_formulas():
    y = walk(3, 100) - walk(3, 100).mean()
    slope = stats.linregress(y[:-1], np.diff(y))
    assert stationarity.dickey_fuller(y) == pytest.approx(slope.slope / slope.stderr)
    long_run = (y @ y + sum(2 * (1 - lag / 3) * y[lag:] @ y[:-lag] for lag in (1, 2))) / 100
    assert stationarity.kpss(y) == pytest.approx((y.cumsum() ** 2).sum() / 100**2 / long_run)


def test_the_error_of_relative_changes_is_a_share_of_the_level_and_is_also_given_at_the_latest():
    y = np.exp(np.random.default_rng(0).normal(0.01, 0.01, 300).cumsum())
    committee, _ = committee_of({"y": y}, lags=2, changes=True)
    assert committee.summary.estimates["committee"] == pytest.approx((0.01 * y[-2]) ** 2, rel=0.3)
    held_out = committee.held_out
    shares = (held_out.values[:, 0] - held_out.rows.y) / y[held_out.rows.numbers - 1]
    assert committee.summary.verdict.error == pytest.approx(np.mean(shares**2))
