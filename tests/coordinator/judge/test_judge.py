"""The verdict on predictions that were made elsewhere."""

import json

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import special
from sklearn import metrics
from sklearn.dummy import DummyRegressor
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict

import fullrobin
from fullrobin import InputError

from support.awkward import awkward
from support.commands import fullrobin as command
from support.corpus import corpus
from support.populations import draws, rates
from support.worlds import grouped, judged, series


@pytest.fixture(scope="module")
def frame():
    random = np.random.default_rng(0)
    signal, site = random.normal(size=300), np.repeat(list("ABCDEF"), 50)
    ill = random.random(300) < special.expit(2 * signal)
    columns = {"site": site, "y": 10 + signal + random.normal(0, 0.5, 300), "good": 10 + signal}
    columns |= {
        "poor": 10 + signal / 4,
        "state": np.where(ill, "ill", "well"),
        "risk": special.expit(2 * signal),
    }
    return pd.DataFrame(columns)


def months(years=8, seed=0):
    dates = pd.date_range("2010-01-01", periods=12 * years, freq="MS")
    y = (
        100
        + 30 * np.sin(np.arange(len(dates)) * np.pi / 6)
        + np.random.default_rng(seed).normal(size=len(dates))
    )
    return pd.DataFrame({"date": dates, "y": y})


def test_its_figures_are_scikit_learns(frame):
    result = fullrobin.judge(frame.y, frame.good, frame.site, metric="rmse")
    mean = cross_val_predict(
        DummyRegressor(), frame[["y"]], frame.y, groups=frame.site, cv=LeaveOneGroupOut()
    )
    errors = [metrics.root_mean_squared_error(frame.y, each) for each in (frame.good, mean)]
    verdict = result.verdict
    assert [verdict.error, verdict.baseline_error, verdict.r2] == approx(
        [*errors, metrics.r2_score(frame.y, frame.good)]
    )
    assert (verdict.answer, verdict.scope, verdict.within_groups.answer) == ("better", "new groups", "tracks")
    assert result.by_group[1].error == approx(
        metrics.root_mean_squared_error(frame.y[50:100], frame.good[50:100])
    )
    assert str(result).count("cannot see how") == 1


def test_probabilities_can_be_given_in_every_usual_way(frame):
    is_ill, both = frame.state == "ill", np.column_stack([frame.risk, 1 - frame.risk])
    ways = [
        (frame.state, frame.risk, {"event": "ILL"}),
        (frame.state, both, {}),
        (frame.state, pd.DataFrame(both[:, ::-1], columns=[".pred_well", ".pred_ill"]), {}),
        (frame.state, frame.risk.rename("p(ill)"), {}),
        (is_ill, frame.risk, {}),
        (1 * is_ill, both[:, ::-1].astype(np.float32), {}),
        (list(1 * is_ill), frame[["risk"]].to_numpy(), {}),
        ("state", "risk", {"data": frame, "event": "ill"}),
    ]
    for y, predictions, options in ways:
        verdict = fullrobin.judge(y, predictions, frame.site, **options).verdict
        assert (verdict.metric, verdict.error) == (
            "brier",
            approx(metrics.brier_score_loss(is_ill, frame.risk)),
        )


def test_classes_scores_and_many_classes_each_get_their_metric(frame):
    called = np.where(frame.risk > 0.5, "ill", "well")
    verdict = fullrobin.judge(frame.state, called, frame.site).verdict
    assert (verdict.metric, verdict.error) == ("error", approx(np.mean(called != frame.state)))
    assert verdict.calibration_slope is None and not verdict.decision_curve
    verdict = fullrobin.judge(frame.state, frame.good, event="ill").verdict
    assert (verdict.metric, verdict.score) == (
        "auc",
        approx(metrics.roc_auc_score(frame.state == "ill", frame.good)),
    )
    assert verdict.brier is None and not verdict.calibration_curve
    y, shares = np.array([10, 2, 7] * 100), np.random.default_rng(0).dirichlet(np.ones(3), 300)
    verdict = fullrobin.judge(y, shares, frame.site, metric="log-loss").verdict
    assert verdict.error == approx(metrics.log_loss(y, shares))


def test_several_models_are_a_comparison(frame):
    result = fullrobin.judge("y", ["poor", "good"], "site", data=frame)
    assert (result.best, result.tied_with_best, result.verdict.chosen) == ("good", [], ["good"] * 6)
    assert result.verdict == result.selection and result.pairs[0].answer == "worse"
    assert [model.error for model in result.models] == approx(
        [fullrobin.judge(frame.y, frame[name], frame.site).verdict.error for name in ("poor", "good")]
    )


def test_the_best_of_many_useless_models_is_not_better():
    random, site = np.random.default_rng(0), np.repeat(list("ABCDE"), 12)
    for _ in range(8):
        models = dict(enumerate(random.random((15, 60))))
        assert (
            fullrobin.judge(random.integers(2, size=60), models, site, metric="auc").verdict.answer
            != "better"
        )


@pytest.mark.parametrize("told", ["time", "dates", "years"])
def test_a_forecast_has_to_beat_the_last_value(told):
    walk = 100 + np.random.default_rng(0).normal(size=1001).cumsum()
    days = pd.date_range("2015-01-01", periods=1000, freq="3D")
    options = {
        "time": {"time": days},
        "dates": {"groups": days, "period": "year"},
        "years": {"groups": days.year},
    }
    verdict = fullrobin.judge(walk[1:], walk[:-1] + 0.01, **options[told]).verdict
    assert verdict.answer != "better" and "last value" in verdict.baseline and verdict.rows == 1000
    assert (
        fullrobin.judge(walk[1:], walk[:-1] + 0.01, horizon=0, **options[told]).verdict.baseline
        == "the training mean"
    )


def test_rows_without_a_prediction_are_history_for_the_seasons_and_for_mase():
    frame = months().assign(model=lambda frame: (frame.y + 5).where(frame.index >= 48))
    result = fullrobin.judge(
        "y", "model", data=frame.sample(frac=1, random_state=0), time="date", metric="mase"
    )
    scale, errors = (
        frame.y[:48].diff().abs().mean(),
        {each.name: each.error for each in result.verdict.rivals},
    )
    assert result.verdict.error == approx(5 / scale) and result.verdict.answer == "worse"
    assert errors["the same month last year"] == approx(frame.y.diff(12)[48:].abs().mean() / scale)
    assert errors["the last value"] == approx(frame.y.diff()[48:].abs().mean() / scale)
    assert result.summary["dropped_rows"] == {"no prediction": 48}


def test_a_panel_has_each_series_result():
    panel = pd.concat([months(seed=seed).assign(shop=name) for seed, name in enumerate("abc")])
    model = panel.y + np.where(panel.shop == "b", 9, 0.1)
    result = fullrobin.judge(panel.y, model, time=panel.date, series=panel.shop, metric="mae")
    assert [(each.group, round(each.error, 6)) for each in result.by_series] == [
        ("a", 0.1),
        ("b", 9),
        ("c", 0.1),
    ]
    assert "in 2 of the 3 series. It was higher in b." in str(result)


@pytest.mark.parametrize(
    ("way", "classes", "metric", "options"),
    [
        ("new groups", 0, "nrmse", {}),
        ("new groups", 3, "log-loss", {}),
        ("new groups", 3, "auc", {"event": 0}),
        ("forecast", 0, "mae", {}),
        ("forecast", 2, "error", {}),
        ("periods", 0, "rmse", {"baseline": "a"}),
    ],
)
def test_it_reads_a_runs_own_predictions(way, classes, metric, options, tmp_path):
    table, out = awkward(4, way, classes, weighted=True), tmp_path / "run"
    options = table.options | options | {"learner": "linear", "metric": metric, "out": out}
    run = fullrobin.round_robin(table.X, table.y, table.groups, **options)
    done = command("judge", out / "predictions.csv", "--metric", metric, "--json", cwd=tmp_path)
    verdict, rivals = json.loads(done.stdout)["verdict"], json.loads(done.stdout)["verdict"]["rivals"]
    assert [verdict["error"], rivals[0]["error"]] == approx([run.verdict.error, run.verdict.baseline_error])
    assert fullrobin.Result.load(out).predictions().equals(run.predictions())


@pytest.mark.slow
def test_a_folder_is_reported_again_and_keeps_no_other_job(frame, tmp_path):
    frame.to_csv(tmp_path / "predictions.csv", index=False, sep=";", decimal=",")
    job = ["judge", "predictions.csv", "--target", "Y", "--group", "site", "--out", "."]
    done = command(*job, "--prediction", "good,poor", cwd=tmp_path)
    assert done.stdout.startswith("Better: good, chosen from 2 models, predicts y better")
    assert "predictions of y in predictions.csv" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert command("report", ".", cwd=tmp_path).stdout == done.stdout
    assert "holds another job" in command(*job, "--prediction", "good", cwd=tmp_path).stderr
    copy = fullrobin.Judgement.load(tmp_path).save(tmp_path / "copy")
    assert (copy / "report.html").read_bytes() == (tmp_path / "report.html").read_bytes()
    assert not any(f"{y:.6f}".encode() in (copy / "report.html").read_bytes() for y in frame.y)


@pytest.mark.parametrize(
    ("y", "predictions", "options", "words"),
    [
        ("state", "risk", {}, "may be the risk of 'ill' or of 'well'. Say which with --event"),
        ("state", "good", {"event": "ill", "metric": "brier"}, "so it is no probability"),
        ("state", "site", {}, "must hold classes of 'state'"),
        ("state", "risk", {"event": "sick"}, "no class of 'state'"),
        ("state", np.ones((300, 2)), {}, "add to 1"),
        ("y", np.ones((300, 2)), {}, "but y has 300 rows and 300 values"),
        ("y", np.ones(5), {}, "has 5"),
        ("y", "y", {}, "is the target"),
        ("y", np.full(300, np.nan), {}, "300 have no prediction"),
        ("y", {"a": np.ones(300), "b": np.append(np.ones(299), np.nan)}, {}, "'b' is blank in row 299"),
        ("y", -np.ones(300), {"metric": "poisson"}, "takes no negative prediction"),
        ("y", pd.Series(np.arange(300))[::-1], {}, "has y's labels in another order"),
        ("y", [np.ones(300)] * 2, {}, "Give several models as a dictionary"),
        ("y", "good", {"metric": "mase"}, "mase is for forecasts"),
        ("y", "good", {"time": np.arange(300) // 2}, "is the same in row 0"),
        ("y", "good", {"time": np.arange(300), "horizon": 400}, "Add the earlier rows"),
    ],
)
def test_what_cannot_be_judged_is_refused(frame, y, predictions, options, words):
    with pytest.raises(InputError, match=words):
        fullrobin.judge(y, predictions, data=frame, **options)


def test_a_bare_score_is_refused_and_not_read_backwards(frame):
    with pytest.raises(InputError, match="higher_is_better=True"):
        fullrobin.judge(frame.state, np.where(frame.risk > 0.5, "well", "ill"), metric=metrics.accuracy_score)


@pytest.mark.parametrize(
    "options",
    [
        {"groups": "shop", "time": "date"},
        {"series": "shop"},
        {"groups": "year", "series": "shop"},
        {"groups": "slice", "series": "shop", "time": "date"},
    ],
)
def test_however_a_shuffled_panel_is_described_it_has_to_beat_the_last_value(options):
    random, dates = np.random.default_rng(0), pd.date_range("2015-01-01", periods=60, freq="MS")
    walks = random.normal(size=(8, 61)).cumsum(axis=1) + 50 * np.c_[:8]
    panel = pd.DataFrame(
        {"date": np.tile(dates, 8), "shop": np.repeat(list("abcdefgh"), 60), "y": walks[:, 1:].ravel()}
    )
    panel["model"], panel["year"] = walks[:, :-1].ravel() + random.normal(size=480), panel.date.dt.year
    panel["slice"] = "Slice" + (panel.year - 2014).astype(str)
    verdict = fullrobin.judge("y", "model", data=panel.sample(frac=1, random_state=0), **options).verdict
    assert verdict.gain < 0 and verdict.baseline == "the last value"


def test_columns_are_matched_to_classes_by_name_and_an_events_are_added_up(frame):
    shares = np.random.default_rng(0).dirichlet(np.ones(4), 300)
    y = np.array(list("abcd"))[shares[:, :3].argmax(axis=1)]  # No row is of class d.
    named = pd.DataFrame(shares[:, ::-1], columns=["prob_d", "c_prob", ".pred_b", "a"])
    for given in (named, {"model": named}):
        found = fullrobin.judge(y, given, frame.site, metric="log-loss").verdict.error
        assert found == approx(metrics.log_loss(y, shares, labels=list("abcd")))
    merged = fullrobin.judge(y, named, frame.site, event=["a", "c"])
    assert merged.verdict.error == approx(metrics.brier_score_loss(y != "b", shares[:, 0] + shares[:, 2]))
    with pytest.raises(InputError, match="not the event's"):
        fullrobin.judge(y, named[".pred_b"], event="a")


def test_a_column_is_turned_round_only_if_it_names_the_other_class(frame):
    y = 1 * (frame.state == "ill")
    expected = approx(metrics.brier_score_loss(y, frame.risk))
    assert fullrobin.judge(y, pd.DataFrame(frame.risk.to_numpy())).verdict.error == expected
    turned = fullrobin.judge(y, (1 - frame.risk).rename("p0"))
    assert turned.verdict.error == expected and str(turned).startswith("Better: 1 - p0 predicts")


def test_numbers_that_stand_for_classes_are_judged_as_classes(frame):
    y, three = 1 * (frame.state == "ill"), np.arange(300) % 3
    cases = [(y, frame.good, "auc"), (y + 1, frame.risk, "brier"), (y, frame.risk > 0.5, "error")]
    for truth, predictions, metric in [
        *cases,
        (three, three / 2, "nrmse"),
    ]:
        assert fullrobin.judge(truth, predictions).verdict.metric == metric
    assert fullrobin.judge(y, frame.risk, metric="mse").verdict.error == approx(
        np.mean((y - frame.risk) ** 2)
    )


def test_whole_numbers_are_classes_or_counts_as_the_user_says():
    y = np.random.default_rng(0).integers(0, 8, 400)
    near = np.clip(y + np.tile([-1, 1], 200), 0, 7)
    with pytest.raises(InputError, match="--task regression"):
        fullrobin.judge(y, near)
    assert fullrobin.judge(y, near, task="regression").verdict.answer == "better"
    for told in ({"task": "classification"}, {"metric": "error"}):
        assert fullrobin.judge(y, near, **told).verdict.error == approx(np.mean(y != near))


def test_predictions_that_can_be_read_in_two_ways_are_refused(frame):
    grade, ill = np.arange(300) % 5, 1 * (frame.state == "ill")
    shares = np.random.default_rng(0).dirichlet(np.ones(3), 300)
    cases = {
        "or no and yes": (grade, 1 * (grade > 2), {"event": "3,4"}),
        "probabilities=True": (ill, frame.risk, {"metric": lambda y, p: metrics.log_loss(y, p)}),
        "do not tell the classes": (grade % 3 + 1, pd.DataFrame(shares, columns=["p0", "p1", "p2"]), {}),
        "mixes text and numbers": (np.array(["a", 1, 2] * 100, object), shares, {}),
    }
    for words, (y, predictions, options) in cases.items():
        with pytest.raises(InputError, match=words):
            fullrobin.judge(y, predictions, **options)
    assert fullrobin.judge(grade, grade > 2, event="3,4").verdict.error == 0
    assert fullrobin.judge(grade, 1 * (grade > 0), event="1,2,3,4").verdict.error == 0
    assert fullrobin.judge("GRADE", shares, data={"grade": grade % 3}).verdict.metric == "brier"


def test_a_balanced_design_is_no_repeated_cross_validation():
    dose, site = np.tile(np.arange(12.0), 8), np.repeat(list("ABCD"), 24)
    data = {"y": dose, "guess": dose + np.random.default_rng(0).normal(size=96), "site": site}
    assert fullrobin.judge("y", "guess", "site", data=data).verdict.answer == "better"
    data |= {"y": dose + np.random.default_rng(1).normal(size=96), "row_number": np.arange(96) % 24}
    assert fullrobin.judge("y", "guess", "site", data=data).verdict.answer == "better"


def test_a_prediction_takes_no_column_of_the_data_by_its_name(frame):
    assert (
        fullrobin.judge("y", frame.good.rename("poor"), "site", data=frame, baseline="poor").verdict.gain > 0
    )


@pytest.mark.parametrize(("y", "column"), [("y", "good"), ("state", "risk")])
def test_repeated_cross_validation_is_a_leak_unless_the_rows_are_the_groups(frame, y, column):
    thrice = pd.concat([frame[:50].reset_index(names=".row")] * 3, ignore_index=True)[1:]
    options = {"data": thrice, "event": "ill" if y == "state" else None}
    assert "several times over" in fullrobin.judge(y, column, **options).verdict.reason
    assert fullrobin.judge(y, column, ".row", **options).verdict.answer == "better"


@pytest.mark.slow
def test_a_runs_leak_and_its_unbeaten_rival_follow_its_predictions(frame, tmp_path):
    for name, inputs in {"leak": {"copy": 2 * frame.y}, "rival": {"good": frame.good}}.items():
        run = fullrobin.round_robin(
            inputs, frame.y, frame.site, learner="linear", metric="mae", out=tmp_path / name
        )
        named = ["--prediction", "Prediction"] * (name == "leak")
        done = command("judge", f"{name}/predictions.csv", *named, "--json", cwd=tmp_path)
        verdict = json.loads(done.stdout)["verdict"]
        assert (verdict["metric"], verdict["answer"]) == ("mae", "unclear") and run.verdict.answer != "better"
        assert {"leak": "copy gives the target away", "rival": "a copy of good"}[name] in verdict["reason"]
    pd.read_csv(path := tmp_path / "rival/predictions.csv").assign(other=0.0).to_csv(path, index=False)
    both = json.loads(
        command("judge", path, "--prediction=prediction", "--prediction=other", "--json").stdout
    )
    assert "better" not in {each["answer"] for each in (both["verdict"], both["selection"], *both["models"])}


def test_classes_that_look_like_formulas_are_read_back(frame, tmp_path):
    y = np.where(frame.state == "ill", "=ill", "-well")
    run = fullrobin.round_robin(
        frame[["good"]], y, frame.site, learner="linear", metric="brier", out=tmp_path
    )
    summary = json.loads(command("judge", "predictions.csv", "--json", cwd=tmp_path).stdout)
    assert (summary["classes"], summary["verdict"]["error"]) == (["-well", "=ill"], approx(run.verdict.error))


def test_the_page_shows_no_figure_of_a_tiny_group(frame, tmp_path):
    site = np.where(np.arange(300) < 2, "the pair", frame.site)
    result = fullrobin.judge("y", ["good", "poor"], site, data=frame, out=tmp_path)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert result.by_group[-1].group == "the pair" and "the pair" not in page
    # With the next smallest, or the whole less the rest would tell its figures.
    assert "The 2 smallest are pooled" in page
    assert result.verdict.small_groups.rows == 2 + min(each.rows for each in result.by_group[:-1])


def test_a_copy_of_the_target_is_a_leak(frame):
    result = fullrobin.judge(frame.y, frame.y.rename("model"), frame.site)
    assert result.verdict.answer == "unclear" and "model gives the target away" in str(result)


@pytest.mark.slow
def test_its_false_verdicts_thinned(real_data):
    """benchmarks/real_groups.py and error_rates.py have more. These bounds allow two standard errors."""
    tables = corpus(real_data, "population").values()
    false, found, covered, *_ = rates(
        [draw for table in tables for draw in draws(table, "linear", 10, judge=judged)]
    )
    assert false <= 0.043 and found >= 0.3 and covered >= 0.865
    worlds = [grouped(world, seed, groups=5) for world in ("sites", "slopes", "serial") for seed in range(50)]
    worlds += [series("drift", seed, steps=50) for seed in range(50)]
    assert np.mean([judged(table, "linear").answer == "better" for table in worlds]) <= 0.03
