"""The user's own question: a baseline, an event, inputs that are known in advance, and a panel's series."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn import metrics
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fullrobin
from fullrobin import CommitteeClassifier, InputError

from support.commands import fullrobin as command
from support.worlds import grouped

FORECAST = {"period": "year", "lags": 2, "series": "shop", "learner": "linear"}


def run(frame, groups="site", **options):
    return fullrobin.round_robin(frame, "y", groups, **{"learner": "linear"} | options)


@pytest.fixture
def sites():
    table = grouped("plain", 0, 2.0, groups=6)
    return pd.DataFrame(100 * table.X, columns=list("abcd")).assign(y=table.y, site=table.groups)


@pytest.fixture
def shops():
    """Shop k is 10 ** k times as large, and sells half as much again in a month with an offer."""
    random, dates = np.random.default_rng(0), pd.date_range("2015-01-01", periods=72, freq="MS")
    frame = pd.DataFrame({"date": np.tile(dates, 3), "shop": np.repeat(["s0", "s1", "s2"], 72)})
    frame["offer"] = random.integers(2, size=216)
    return frame.assign(y=np.repeat([1, 10, 100], 72) * (10 + 5 * frame.offer + random.normal(0, 0.3, 216)))


def test_the_users_baseline_is_the_baseline_and_no_input(sites):
    sites["today"] = sites.a / 100
    result = run(sites, baseline="today", metric="rmse")
    assert result.summary["inputs"] == list("abcd") and result.verdict.answer == "better"
    assert result.verdict.baseline_error == approx(metrics.root_mean_squared_error(sites.y, sites.today))
    rest = sites[sites.site == "site 5"]
    last = result.to_pandas().set_index("vector").baseline_error["111110"]
    assert last == approx(metrics.root_mean_squared_error(rest.y, rest.today))
    answer, size = str(result).splitlines()[:2]
    assert "better than the baseline today and" in answer and "less error than the baseline today" in size
    assert "simple guess's" not in str(result)
    assert run(sites, baseline=sites.y + 0.1).verdict.answer == "worse"


def test_beating_a_bad_baseline_is_not_enough(sites):
    verdict = run(sites, features=["d"], baseline=sites.y + 9).verdict
    assert verdict.gain_interval[0] > 0
    assert (verdict.answer, verdict.reason) == ("unclear", "it is not shown to beat the training mean")


def test_a_baseline_is_needed_only_for_the_tested_rows(sites):
    sites["today"] = (sites.a / 100).where(sites.site == "site 5")
    assert run(sites, baseline="today", test="site 5").verdict.baseline == "the baseline today"
    with pytest.raises(InputError, match="'today' is blank in 300 of the tested rows, such as row 0"):
        run(sites, baseline="today")


def test_a_score_in_points_is_a_baseline_only_for_auc(sites):
    sites = sites.assign(y=1 * (sites.y > 0), points=sites.a // 40 + 10)
    expected = np.mean([metrics.roc_auc_score(rows.y, rows.points) for _, rows in sites.groupby("site")])
    verdict = run(sites, baseline="points", metric="auc").verdict
    assert verdict.baseline_score == approx(expected) and verdict.answer == "better"
    assert [each.name for each in verdict.rivals] == ["the baseline points", "a ranking by chance"]
    with pytest.raises(InputError, match=r"is no probability.*use --metric auc"):
        run(sites, baseline="points", metric="brier")


def test_the_event_is_the_second_class_and_the_rest_the_first(sites):
    grades = np.digitize(sites.y, [-1, 0, 1])
    named = run(sites.assign(y=np.where(grades > 1, "ill", "well")), event="ill", metric="brier")
    merged = run(sites.assign(y=grades), event=[2, 3], metric="brier")
    assert (named.summary["classes"], merged.summary["classes"]) == (
        ["well", "ill"],
        ["not 2 or 3", "2 or 3"],
    )
    assert named.verdict == merged.verdict
    risks = named.predictions()["p(ill)"]
    assert named.verdict.calibration == approx(risks.mean() - np.mean(grades > 1))


def test_groups_of_one_class_have_no_auc_and_fail_nothing(sites):
    sites["y"] = 1 * ((sites.y > 0) & (sites.site != "site 2"))
    result = run(sites, metric="auc")
    assert [each.error is None for each in result.by_group] == [False, False, True, False, False, False]
    assert result.verdict.score == approx(result.verdict.auc_within_groups) and not result.summary["failures"]
    assert "1 subset left out no group that AUC can score" in str(result)
    with pytest.raises(InputError, match="no tested group has two classes"):
        run(sites.assign(y=1 * (sites.site > "site 2")), metric="auc")


def test_a_committee_without_groups_ranks_all_its_rows_together(sites):
    model = CommitteeClassifier(members=20, learner="linear", loss="auc").fit(
        sites[["a", "b"]][:80], sites.y[:80] > 0
    )
    held_out, verdict = model.predictions(), model.verdict_
    assert verdict["score"] == approx(metrics.roc_auc_score(held_out.target == "True", held_out["p(True)"]))
    assert (verdict["baseline_score"], verdict["answer"], model.estimates_["b632"]) == (0.5, "better", None)


def test_chance_rankings_of_a_few_events_or_of_single_rows_decide_nothing():
    random = np.random.default_rng(1038)
    x, y = random.normal(size=(360, 1)), 1 * (random.random(360) < 0.02)
    verdict = fullrobin.round_robin(
        x, y, np.repeat(list("ABCDEF"), 60), learner="linear", metric="auc"
    ).verdict
    assert verdict.gain_interval[0] > 0 and verdict.answer == "unclear"
    random = np.random.default_rng(1)
    y, x = 1 * (random.random(100) < 0.3), random.normal(size=(100, 1))
    verdict = CommitteeClassifier(loss="auc", learner="linear").fit(x, y).verdict_
    assert verdict["gain_interval"][1] < 0 and verdict["answer"] == "unclear"


def test_a_known_input_is_read_at_the_targets_own_time(shops):
    shop = shops[shops.shop == "s0"]
    lagged, known = (
        run(shop, "date", horizon=3, **FORECAST, **{role: ["offer"]}) for role in ("features", "known")
    )
    assert known.summary["inputs"] == ["y[t-3]", "y[t-4]", "offer"]
    assert known.verdict.answer == "better" != lagged.verdict.answer
    assert known.verdict.error < 0.2 * lagged.verdict.error
    as_column = run(shop.drop(columns="offer"), "date", horizon=3, **FORECAST, known=shop.offer)
    with ThreadPoolExecutor(1) as pool:
        options = FORECAST | {"learner": make_pipeline(StandardScaler(), Ridge()), "executor": pool}
        raw = run(shop, "date", horizon=3, **options, known="offer")
    assert raw.verdict.error == approx(known.verdict.error) == as_column.verdict.error


def test_a_known_input_that_holds_the_target_is_a_leak(shops):
    result = run(shops.assign(takings=3 * shops.y + 1), "date", **FORECAST, known="takings")
    assert result.summary["giveaways"] == ["takings"] and result.verdict.answer != "better"


def test_mase_scales_each_series_by_its_own_steps_and_each_has_its_result(shops):
    result = run(shops, "date", **FORECAST, known="offer", metric="mase")
    steps = shops[shops.date.dt.year < 2020].groupby("shop").y.apply(lambda y: y.diff().abs().mean())
    held_out = result.predictions()
    scaled = (held_out.prediction - held_out.target).abs() / steps[held_out.series].to_numpy()
    assert result.verdict.error == approx(scaled.mean())
    assert {each.group: each.error for each in result.by_series} == approx(
        dict(scaled.groupby(held_out.series).mean())
    )
    assert result.verdict.series_won == sum(each.gain > 0 for each in result.by_series) < 3


@pytest.mark.slow
def test_a_committee_forecasts_from_the_known_inputs_of_rows_to_come(shops, tmp_path):
    shop = shops[shops.shop == "s0"].drop(columns="shop")
    shop.to_csv(tmp_path / "shop.csv", index=False)
    job = [
        "shop.csv",
        "--target",
        "y",
        "--lags",
        2,
        "--known",
        "offer",
        "--learner",
        "linear",
        "--members",
        10,
    ]
    assert command("committee", *job, "--out", "model", cwd=tmp_path).returncode == 0
    for offer in (0, 1):
        coming = pd.DataFrame({"date": [pd.Timestamp("2021-01-01")], "offer": offer})
        pd.concat([shop, coming]).to_csv(tmp_path / "new.csv", index=False)
        last = command("predict", "model", "new.csv", cwd=tmp_path).stdout.splitlines()[-1].split(",")
        assert (float(last[0]), last[1]) == (approx(10 + 5 * offer, abs=0.4), "2021-01-01")
    assert "offer is blank" in command("predict", "model", "shop.csv", cwd=tmp_path).stdout.splitlines()[-1]
