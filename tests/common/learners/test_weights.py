"""Weights in training: against repeated rows, and against scikit-learn's `sample_weight`."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fullrobin
from fullrobin import CommitteeRegressor, InputError

from support.worlds import Table, held_out_of


def table(metric, rows=20):
    random = np.random.default_rng(0)
    x = random.normal(size=(4 * rows, 2))
    bent = x[:, 0] + np.abs(x[:, 1])
    y = {"rmse": bent, "brier": 1 * (bent > 0.7), "poisson": random.poisson(np.exp(bent / 2))}[metric]
    x[3, 0] = np.nan
    site, weights = np.repeat(list("ABCD"), rows), random.integers(1, 4, len(y))
    return pd.DataFrame({"a": x[:, 0], "b": x[:, 1], "y": y, "site": site, "w": weights})


def predicted(frame, learner, metric, params=None, **options):
    model = held_out_of(Table(frame, "y", "site"), learner, metric, params, **options)[1]
    return pd.DataFrame(model.values, frame.index[model.rows.numbers]).groupby(level=0).first().to_numpy()


@pytest.mark.parametrize(
    ("learner", "metric", "closeness"),
    [
        *(("linear", metric, 1e-6) for metric in ("rmse", "brier", "poisson")),
        # The networks add in single precision, and each step of training magnifies the last digit.
        *(("mlp", metric, 2e-3) for metric in ("rmse", "brier")),
        ("mlp", "poisson", 1e-2),
        *(("backprop", metric, 1e-4) for metric in ("rmse", "brier")),
        ("sklearn.linear_model:Ridge", "rmse", 1e-9),
    ],
)
def test_a_whole_weight_gives_the_fit_of_a_repeated_row(learner, metric, closeness):
    frame, params = table(metric), {"epochs": 4} if learner == "mlp" else None
    weighted = predicted(frame, learner, metric, params, weights="w")
    repeated = predicted(frame.loc[frame.index.repeat(frame.w)], learner, metric, params, drop="w")
    assert weighted == pytest.approx(repeated, abs=closeness)
    assert np.abs(weighted - predicted(frame, learner, metric, params, drop="w")).max() > 10 * closeness


@pytest.mark.parametrize("rows", [2, 20], ids=["from rows", "from summaries"])
@pytest.mark.parametrize("scale", [0.3, 7.5])
def test_any_weights_give_scikit_learns_linear_fit(rows, scale):
    for metric, model in {"rmse": Ridge(), "brier": LogisticRegression(tol=1e-10)}.items():
        frame = table(metric, rows).fillna(0)
        frame["w"] = scale * np.random.default_rng(1).lognormal(size=len(frame))
        frame["y"] = frame.y if metric == "rmse" else np.arange(len(frame)) % 2
        rest, last = frame[frame.site != "D"], frame[frame.site == "D"]
        scaler = StandardScaler().fit(rest[["a", "b"]], sample_weight=rest.w)
        model.fit(scaler.transform(rest[["a", "b"]]), rest.y, rest.w)
        expected = getattr(model, "predict_proba", model.predict)(scaler.transform(last[["a", "b"]]))
        found = predicted(frame, "linear", metric, weights="w")[-rows:]
        assert found.ravel() == pytest.approx(expected.ravel(), abs=1e-5)


@pytest.mark.parametrize("learner", ["mlp", "backprop"])
def test_a_network_follows_the_heavy_rows(learner):
    random = np.random.default_rng(0)
    x, is_heavy = random.normal(size=400), np.arange(400) % 2 == 0
    frame = pd.DataFrame({"x": x, "y": np.where(is_heavy, x, -x), "site": np.repeat(list("ABCD"), 100)})
    found = predicted(frame, learner, "rmse", weights=np.where(is_heavy, 0.9, 0.02))[:, 0]
    assert np.polyfit(x, found, 1)[0] == pytest.approx(0.96, abs=0.1)


def test_a_pipeline_and_a_committee_take_them():
    frame = table("rmse").fillna(0)
    model, X = make_pipeline(StandardScaler(), Ridge()), frame[["a", "b"]]
    with ThreadPoolExecutor(1) as pool:
        result = fullrobin.round_robin(X, frame.y, frame.site, learner=model, weights=frame.w, executor=pool)
    assert result.predictions().prediction.to_numpy() == pytest.approx(
        predicted(frame, "linear", "rmse", weights="w")[:, 0]
    )
    committee = CommitteeRegressor(members=20, learner="linear").fit(X, frame.y, weights=frame.w)
    held_out = committee.predictions()
    error = np.average((held_out.prediction - held_out.target) ** 2, weights=held_out.weight)
    assert committee.estimates_["committee"] == pytest.approx(error) and held_out.weight.equals(1.0 * frame.w)


def test_a_weight_is_no_more_evidence():
    frame = table("brier")
    risks = (frame.y + np.random.default_rng(0).normal(0, 1, len(frame))).rank(pct=True) * 0.9
    plain, heavy = (
        fullrobin.judge(frame.y, risks, frame.site, weights=weights) for weights in (None, [1e3] * 80)
    )
    for name in ("p_value", "gain_interval", "error_interval", "auc_interval", "calibration_slope_interval"):
        assert heavy.verdict[name] == pytest.approx(plain.verdict[name]), name
    assert heavy.verdict.within_groups.p_value == pytest.approx(plain.verdict.within_groups.p_value)
    assert heavy.by_group[0].gain_interval == pytest.approx(plain.by_group[0].gain_interval)
    for name, pooled in plain.verdict.across_groups.items():
        assert heavy.verdict.across_groups[name]["interval"] == pytest.approx(pooled["interval"])


def test_shares_are_divided_by_their_mean_and_large_weights_are_pointed_out():
    frame = table("rmse")
    plain, shares, large = (
        fullrobin.round_robin(frame, "y", "site", drop="w", learner="linear", weights=weights)
        for weights in (None, np.full(80, 1 / 80), np.full(80, 5000))
    )
    assert shares.verdict.error == pytest.approx(plain.verdict.error)
    assert "divided by their mean of 0.0125" in str(shares) and "their mean is 5,000" in str(large)


def test_the_input_that_is_copied_is_chosen_by_the_rows_that_count():
    frame = table("rmse").fillna(0)
    is_light = np.arange(80) % 4 == 0
    frame["a"], frame["w"] = (
        np.where(is_light, 50 * frame.a, frame.y + frame.a / 50),
        np.where(is_light, 1e-7, 1),
    )
    assert fullrobin.round_robin(frame, "y", "site", weights="w").verdict.baseline == "a copy of a"


def test_a_weight_of_zero_leaves_its_row_out():
    frame = table("rmse")
    frame.loc[[5, 30], "w"] = 0
    found, without = (
        fullrobin.round_robin(each, "y", "site", weights="w", learner="linear")
        for each in (frame, frame[frame.w > 0])
    )
    assert found.verdict == without.verdict and found.summary["dropped_rows"] == {"a weight of 0": 2}
    assert found.summary["inputs"] == ["a", "b"]


@pytest.mark.parametrize(
    ("weight", "words"), [(-1, "is negative"), (np.nan, "is blank"), (1e13, "is outside")]
)
def test_a_bad_weight_is_refused_by_its_column_and_row(weight, words):
    frame = table("rmse").astype({"w": float})
    frame.loc[7, "w"] = weight
    with pytest.raises(InputError, match=f"The weight 'w' {words}.* in row 7"):
        fullrobin.round_robin(frame, "y", "site", weights="w")


@pytest.mark.parametrize("learner", [KNeighborsRegressor(), "sklearn.neighbors:KNeighborsRegressor"])
def test_a_model_that_takes_none_is_refused_by_name(learner):
    with pytest.raises(InputError, match="KNeighborsRegressor cannot be trained with --weights"):
        fullrobin.round_robin(table("rmse"), "y", "site", weights="w", learner=learner)
