"""The verdict, against scikit-learn and against loops written from its definition."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from scipy import signal
from sklearn import metrics
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier, LeaveOneGroupOut, cross_val_predict

import fullrobin
from fullrobin.common.config import BackendConfig, RoundRobinConfig
from fullrobin.common.learners.registry import Learner
from fullrobin.coordinator.engine.lifecycle import carry_out
from fullrobin.coordinator.engine.progress import Unwatched
from fullrobin.coordinator.roundrobin.job import RoundRobin
from fullrobin.tables import problem_from_arrays

from support.worlds import Table, error_on_new_groups, grouped, series, verdict_of

LINE = "sklearn.linear_model:LinearRegression"


def run(table, **options):
    """A Python learner stays in this process, since a child would take most of a test's time."""
    with ThreadPoolExecutor(1) as pool:
        return fullrobin.round_robin(
            table.X, table.y, table.groups, executor=pool, **table.options, **options
        )


def rescaled(table):
    """With its inputs in other units, so that no copy of one is a guess and the baseline is the mean."""
    return Table(10 + table.X / 4, table.y, table.groups, table.options)


def left_out(model, table, keep=slice(None), method="predict"):
    x, y, groups = table.X[keep], table.y[keep], table.groups[keep]
    return cross_val_predict(model, x, y, groups=groups, cv=LeaveOneGroupOut(), method=method)


def test_new_groups_are_scored_as_leave_one_group_out_scores_them():
    table = rescaled(grouped("unequal", 0, 1.5, groups=5))
    result = run(table, learner=LINE, metric="rmse")
    predicted, guessed = left_out(LinearRegression(), table), left_out(DummyRegressor(), table)
    assert result.predictions().prediction.to_numpy() == pytest.approx(predicted, abs=1e-9)
    assert result.predictions().row.tolist() == list(range(len(table.y)))
    assert [each.group for each in result.by_group] == sorted(set(table.groups))
    for found, rows in [
        (result.verdict, slice(None)),
        *((g, table.groups == g.group) for g in result.by_group),
    ]:
        y = table.y[rows]
        assert found.error == pytest.approx(metrics.root_mean_squared_error(y, predicted[rows]))
        assert found.baseline_error == pytest.approx(metrics.root_mean_squared_error(y, guessed[rows]))
        assert found.r2 == pytest.approx(metrics.r2_score(y, predicted[rows]))
        assert (found.rows, found.bias) == (len(y), pytest.approx(np.mean(predicted[rows] - y)))


@pytest.mark.parametrize(("metric", "strategy"), [("mse", "mean"), ("mae", "median")])
def test_the_cube_and_each_subsets_baseline_equal_fits_of_their_own(metric, strategy):
    table = rescaled(grouped("unequal", 1, 1.0, groups=4))
    result = run(table, learner=LINE, metric=metric)
    cube, subsets = result.errors_by_group(), result.to_pandas().set_index("vector")
    error = {"mse": metrics.mean_squared_error, "mae": metrics.mean_absolute_error}[metric]
    assert len(cube) == 14
    for vector, errors in cube.iterrows():
        own = np.isin(table.groups, cube.columns[[digit == "1" for digit in vector]])
        model, guess = (
            m.fit(table.X[own], table.y[own]) for m in (LinearRegression(), DummyRegressor(strategy=strategy))
        )
        for name, found in errors.items():
            rows = table.groups == name
            expected = np.nan if own[rows][0] else error(table.y[rows], model.predict(table.X[rows]))
            assert found == pytest.approx(expected, nan_ok=True)
        row = subsets.loc[vector]
        assert row.baseline_error == pytest.approx(error(table.y[~own], guess.predict(table.X[~own])))
        assert row.passed == (row.test_error < row.baseline_error)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("metric", ["error", "balanced-error", "log-loss", "brier"])
def test_errors_auc_and_brier_of_classes_equal_scikit_learns(metric, classes):
    table = grouped("plain", 3, 1.5, groups=4)
    y = np.digitize(table.y, [-1, 1][: classes - 1])
    table = Table(table.X, y, table.groups, {"task": "classification"})
    result = run(table, learner="sklearn.linear_model:LogisticRegression", metric=metric, search="quick")
    chances = left_out(LogisticRegression(), table, method="predict_proba")
    frame = result.predictions()
    assert frame[[f"p({number})" for number in range(classes)]].to_numpy() == pytest.approx(chances)
    for found, rows in [
        (result.verdict, slice(None)),
        *((g, table.groups == g.group) for g in result.by_group),
    ]:
        risks = chances[rows] if classes > 2 else chances[rows, 1]
        expected = {
            "error": metrics.zero_one_loss(y[rows], chances[rows].argmax(axis=1)),
            "balanced-error": 1 - metrics.balanced_accuracy_score(y[rows], chances[rows].argmax(axis=1)),
            "log-loss": metrics.log_loss(y[rows], risks),
            "brier": metrics.brier_score_loss(y[rows], risks),
        }
        assert (found.error, found.brier) == pytest.approx((expected[metric], expected["brier"]))
        assert found.auc == pytest.approx(metrics.roc_auc_score(y[rows], risks, multi_class="ovr"))
    bins = pd.DataFrame(result.verdict.calibration_curve)
    assert bins.rows.sum() == len(y) and bins.rows.min() >= 10 and bins.predicted.is_monotonic_increasing
    assert np.average(bins.predicted - bins.observed, weights=bins.rows) == pytest.approx(
        result.verdict.calibration
    )


def test_a_tuned_threshold_is_judged_on_its_classes_and_keeps_its_probabilities(tmp_path):
    table = grouped("plain", 3, 1.5, groups=4)
    table = Table(table.X, (table.y > 0) * 1, table.groups, {"task": "classification"})
    model = FixedThresholdClassifier(LogisticRegression(), threshold=0.9)
    chosen, risks = left_out(model, table), left_out(model, table, method="predict_proba")[:, 1]
    result = run(table, learner=model, search="quick", out=tmp_path)
    assert result.verdict.error == pytest.approx(np.mean(chosen != table.y))
    assert result.verdict.brier == pytest.approx(metrics.brier_score_loss(table.y, risks))
    for frame in (result.predictions(), fullrobin.Result.load(tmp_path).predictions()):
        assert (frame.prediction.astype(int) == chosen).all() and frame["p(1)"].to_numpy() == pytest.approx(
            risks
        )
    with ThreadPoolExecutor(1) as pool:
        models = {"strict": model, "even": LogisticRegression()}
        both = fullrobin.compare(
            table.X, table.y, table.groups, models, executor=pool, search="quick", **table.options
        )
    assert both.best == "even" and both.models[0].error == result.verdict.error


@pytest.mark.parametrize("horizon", [1, 30, 70])
def test_later_periods_equal_a_loop_that_uses_only_what_was_known(horizon):
    table = series("walk", 0, horizon, years=8, steps=50, lags=2)
    result = run(table, learner=LINE, metric="rmse", search="quick")
    values, year = table.X["v"], table.X["year"]
    steps = np.arange(horizon + 1, len(values))
    x = np.column_stack([values[steps - horizon], values[steps - horizon - 1]])
    assert result.verdict.scope == "later periods" and result.by_group[-1].group == "2007"
    for found in result.by_group:
        tested = year[steps] == int(found.group)
        known = steps <= steps[tested][0] - horizon
        predicted = LinearRegression().fit(x[known], values[steps[known]]).predict(x[tested])
        assert found.error == pytest.approx(metrics.root_mean_squared_error(values[steps[tested]], predicted))


def test_no_series_of_a_panel_lends_a_target_that_was_unknown_to_another():
    """The short series ends just as the test begins, so it has no test rows of its own to overlap."""
    step = np.concatenate([np.arange(100), np.arange(80)])
    columns = {"step": step, "year": 2000 + step // 20, "firm": np.where(np.arange(180) < 100, "a", "b")}
    table = Table(
        columns | {"v": np.sin(step)},
        "v",
        "year",
        {"lags": 1, "horizon": 5, "time": "step", "series": "firm"},
    )
    assert run(table, search="quick").summary["train_rows"] == 2 * len(range(5, 76))


@pytest.mark.parametrize("search", ["complete", "hansel", "guided", "sample", "quick"])
@pytest.mark.parametrize("way", ["new groups", "later periods", "these test rows"])
def test_every_search_reaches_the_same_verdict_under_every_way_of_testing(search, way):
    table = (
        series("reverting", 0, years=8, steps=200) if way == "later periods" else grouped("plain", 0, 1.5, 7)
    )
    test = {"test": ["site 0"]} if way == "these test rows" else {}
    result, complete = run(table, search=search, audit=5, **test), run(table, **test)
    assert (result.verdict.scope, result.verdict.answer) == (way, "better")
    assert result.verdict == complete.verdict and result.summary["finished"]
    rows = result.to_pandas().query("status == 'measured'").merge(complete.to_pandas(), on="vector")
    assert len(rows) == result.summary["trainings"] and (rows.passed_x == rows.passed_y).all()
    if search == "quick":
        assert (len(rows), result.passed_share) == (7 * 8 // 2 if way == "new groups" else 1, None)


def test_many_groups_are_each_left_out_and_are_dealt_into_twenty_folds_for_the_interval():
    table = grouped("sites", 0, 1.5, groups=27, rows=12)
    result = run(table, learner=LINE, search="quick", metric="mse")
    assert (result.verdict.units, result.verdict.trainings, result.verdict.answer) == (20, 27 + 190, "better")
    assert result.verdict.error == pytest.approx(
        np.mean((left_out(LinearRegression(), table) - table.y) ** 2)
    )


@pytest.mark.parametrize("groups", [6, 23])
@pytest.mark.parametrize("world", ["sites", "slopes"])
def test_neither_names_nor_the_order_of_rows_change_an_answer(world, groups):
    table, random = grouped(world, 5, 0.8, groups, rows=20), np.random.default_rng(0)
    order = random.permutation(len(table.y))
    names = dict(
        zip(sorted(set(table.groups)), map("lab {}".format, random.permutation(groups)), strict=True)
    )
    other = Table(table.X[order], table.y[order], [names[name] for name in table.groups[order]])
    first, second = (run(each, **({"budget": 400} if groups > 20 else {})) for each in (table, other))
    assert first.verdict.answer == second.verdict.answer
    assert first.verdict.gain_interval == pytest.approx(second.verdict.gain_interval, abs=0.01)
    assert abs(first.passed_share - second.passed_share) < 0.02


def test_one_wild_group_widens_the_errors_interval_but_not_beyond_all_use():
    table = grouped("plain", 0, 1.0)
    verdict = verdict_of(
        Table(table.X, table.y + 12 * (table.groups == "site 0"), table.groups), "linear", "rmse"
    )
    assert 2 * verdict.error < verdict.error_interval[1] < 8 * verdict.error


def test_on_noise_the_mean_is_the_baseline_and_nothing_is_reliable():
    summary = run(series("noise", 0, years=8, steps=52)).summary
    assert (summary["baseline"], summary["reliable_from"]) == ("the training mean", None)
    assert summary["verdict"]["answer"] != "better"


def test_a_tie_with_the_baseline_is_no_pass():
    for table, learner in [
        (grouped("rare", 0, groups=4), "sklearn.dummy:DummyClassifier"),
        (rescaled(grouped("sites", 0, groups=4)), "sklearn.dummy:DummyRegressor"),
    ]:
        result = run(table, learner=learner)
        assert (result.verdict.answer, result.verdict.gain, result.passed_share) == ("unclear", 0, 0)


def test_the_baseline_is_the_class_that_does_best_on_the_tested_rows():
    table = grouped("plain", 0, 1.0, groups=4)
    ill = np.where(table.groups == "site 3", table.y > -2, table.y > 0.5)
    summary = run(Table(table.X, np.where(ill, "ill", "well"), table.groups), test=["site 3"]).summary
    assert summary["baseline"] == "always guessing 'ill'" and summary["verdict"]["gain"] < 0
    assert summary["baseline_error"] == pytest.approx(1 - ill[table.groups == "site 3"].mean())


def test_learning_a_walks_drift_is_not_better():
    steps = 100 + np.cumsum(np.random.default_rng(0).normal(0.5, 1, 2000))
    table = Table({"year": 2000 + np.arange(2000) // 200, "v": steps}, "v", "year", {"lags": 1})
    verdict = verdict_of(table, LINE)
    assert verdict.gain_interval[0] > 0 and (verdict.answer, verdict.reason) == (
        "unclear",
        "the series' drift explains the gain",
    )


def test_too_little_evidence_is_unclear_and_says_why():
    table = grouped("plain", 0, 3.0, groups=4)
    sick = Table(table.X, np.where(table.y > 1, "ill", "well"), table.groups)
    few = run(sick, test_data=(np.array([[-3.0, 3, 0, 0]] * 3), ["well"] * 3))
    assert (few.verdict.answer, few.verdict.reason) == ("unclear", "too few rows and too few events")
    reach = repr(few).splitlines()[2]
    assert reach.startswith("Tested on the 3 test rows of the test file") and "too few events" in reach
    assert verdict_of(grouped("plain", 0, 3.0, groups=2)).reason == "too few groups"
    assert verdict_of(series("walk", 0, 60, years=6, steps=90)).reason == "too few independent periods"


@pytest.mark.parametrize("groups", [list("abcdef"), range(2000, 2006)])
def test_a_group_with_no_events_is_tested_like_any_other_under_nrmse(groups):
    table, group = grouped("plain", 0, 1.5, groups=6), np.repeat(groups, 60)
    quiet = group == groups[4]
    table = Table(table.X, np.where(quiet, 0.0, table.y > 0), group)
    result, plain = (run(table, learner="linear", metric=metric) for metric in ("nrmse", "rmse"))
    assert not result.summary["failures"] and result.passed_share == plain.passed_share
    assert result.verdict.error == pytest.approx(plain.verdict.error / result.predictions().target.mean())
    if result.verdict.scope == "new groups":
        own, other = (each.to_pandas().set_index("vector").test_error["111101"] for each in (result, plain))
        assert own == pytest.approx(other / table.y.mean())


def test_the_rows_of_a_year_or_two_are_evidence_about_those_rows():
    table = grouped("plain", 0, 1.5, groups=4)
    table = Table(table.X, table.y, np.repeat(np.arange(2000, 2004), 60))
    for test in ({"test": [2002, 2003]}, {"test_data": (table.X[:60] + 0.01, table.y[:60])}):
        verdict = run(table, learner="linear", **test).verdict
        assert (verdict.answer, verdict.unit) == ("better", "row")
    later = run(table, learner="linear")
    assert later.summary["full_model"]["test_error"] < later.summary["baseline_error"]
    assert later.verdict.reason == "too few independent periods"


def test_days_that_err_together_are_not_taken_for_independent_rows_of_their_year():
    answers = []
    for seed in range(30):
        days = signal.lfilter([1], [1, -0.95], np.random.default_rng(seed).normal(size=(3, 900)))
        table = Table(days[:2].T, days[2], np.repeat([2000, 2001, 2002], 300))
        answers.append(run(table, learner="linear", search="quick", test=[2002]).verdict.answer)
    assert answers.count("unclear") >= 22  # Counting rows, about 8 would be.


def test_a_series_that_has_only_its_years_is_judged_as_it_is_with_its_days():
    x, y = np.random.default_rng(0).normal(size=(2, 400)).cumsum(axis=1)
    columns = {"x": x, "year": np.repeat(np.arange(2000, 2010), 40)}
    bare = run(Table(columns, y, "year"), learner="linear", search="quick")
    timed = run(
        Table(columns | {"t": np.arange(400)}, y, "year", {"time": "t"}), learner="linear", search="quick"
    )
    assert bare.verdict == timed.verdict and bare.verdict.units != 5


def test_sorting_each_years_rows_by_their_target_changes_no_verdict():
    table, years = grouped("sites", 0, 1.5), np.repeat(np.arange(2000, 2010), 60)
    order = np.lexsort((table.y, years))
    first, second = (
        run(Table(table.X[rows], table.y[rows], years), learner="linear", search="quick").verdict
        for rows in (order, slice(None))
    )
    assert first.gain_interval == pytest.approx(second.gain_interval)


def test_a_risk_model_that_never_outguesses_no_event_is_described_as_that():
    table = grouped("plain", 0, 1.0, rows=150)
    events = np.random.default_rng(0).random(len(table.y)) < 1 / (1 + np.exp(3 - 0.8 * table.X[:, 0]))
    result = run(Table(table.X, events, table.groups, {"task": "classification"}), search="quick")
    assert (
        result.verdict.answer != "better" and result.verdict.ranks_only and "ranks the rows" in repr(result)
    )


def test_only_predictions_csv_holds_targets_and_a_loaded_result_reads_it(tmp_path):
    table = grouped("plain", 0, 1.0, groups=4)
    named = Table(table.X, table.y, [f"={name}, {name}" for name in table.groups])
    result = run(named, out=tmp_path)
    pd.testing.assert_frame_equal(fullrobin.Result.load(tmp_path).predictions(), result.predictions())
    for name in ("run.sqlite", "subsets.csv", "summary.json", "report.html", "predictions.csv"):
        content = (tmp_path / name).read_bytes()
        held = [
            value.tobytes() in content or repr(float(value))[:12].encode() in content for value in table.y
        ]
        assert all(held) if name == "predictions.csv" else not any(held)


def test_predictions_with_rows_cut_off_are_refused(tmp_path):
    run(grouped("plain", 0, 1.0, groups=3), learner="linear", out=tmp_path)
    path = tmp_path / "predictions.csv"
    path.write_text("".join(path.read_text().splitlines(keepends=True)[:-5]))
    with pytest.raises(fullrobin.InputError, match="was changed"):
        fullrobin.Result.load(tmp_path).predictions()


def test_the_cube_tells_a_test_files_groups_from_training_groups_of_the_same_names():
    table = grouped("plain", 0, 1.0, groups=3)
    frame = pd.DataFrame({"x": table.X[:, 0], "site": table.groups})
    result = run(Table(frame[::2], table.y[::2], "site"), test_data=(frame[1::2], table.y[1::2]))
    whole = result.errors_by_group().loc["111"]
    assert len(result.by_group) == 3 and whole.index.is_unique
    for each in result.by_group:
        assert np.isnan(whole[each.group]) and whole[f"{each.group} (test file)"] == pytest.approx(each.error)


@pytest.mark.slow
def test_a_run_whose_failures_are_mended_ends_as_one_that_had_none(tmp_path):
    table, least = grouped("plain", 0, 1.5, groups=4), tmp_path / "least"

    class Fussy(LinearRegression):
        def fit(self, X, y):
            if len(y) < int(least.read_text()):
                raise ValueError("too few rows")
            return super().fit(X, y)

    least.write_text("150")
    broken = run(table, learner=Fussy(), out=tmp_path / "run")
    assert (broken.verdict.answer, broken.verdict.reason) == ("unclear", "some of its trainings failed")
    least.write_text("0")
    mended, sound = (run(table, learner=Fussy(), out=out) for out in (tmp_path / "run", None))
    assert mended.verdict == sound.verdict and sound.verdict.answer == "better"
    assert mended.summary["linear_reference"] == sound.summary["linear_reference"]


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("world", ["sites", "series"])
def test_a_learner_that_diverges_gets_a_verdict(world):
    class Diverged(LinearRegression):
        def predict(self, X):
            return super().predict(X) * 1e120

    table = grouped("plain", 0, 1.5, groups=6) if world == "sites" else series("noise", 0, years=6, steps=60)
    verdict = run(table, learner=Diverged(), metric="mse").verdict
    assert verdict.answer != "better" and 1e200 < verdict.error < verdict.error_interval[1]


def test_an_interrupted_run_already_has_its_verdict(tmp_path):
    table = grouped("plain", 0, 1.5, groups=10)

    class Interrupting(Unwatched):
        def begin(self, board):
            self.board = board

        def update(self, progress):
            if self.board.verdict():
                raise KeyboardInterrupt

    config = RoundRobinConfig(Learner("backprop", {"epochs": 100}))
    job = RoundRobin(problem_from_arrays(table.X, table.y, table.groups), config)
    with pytest.raises(KeyboardInterrupt):
        carry_out(job, BackendConfig(1), Interrupting(), tmp_path)
    stored = fullrobin.Result.load(tmp_path)
    assert stored.verdict.answer == "better" and not stored.summary["finished"]


@pytest.mark.slow
@pytest.mark.parametrize("learner", ["mlp", "linear"])
def test_the_error_rates_thinned(learner):
    """benchmarks/error_rates.py has 400 tables of each. These bounds allow for there being only 40."""
    seeds = range(40)
    nothing = [
        *(
            grouped(world, seed, 0, groups)
            for world in ("plain", "sites", "slopes", "rare")
            for groups in (5, 10)
            for seed in seeds
        ),
        *(grouped("sites", seed, 0, 30) for seed in seeds[:10]),
        *(series("noise", seed) for seed in seeds),
        *(
            series(world, seed, horizon)
            for world in ("walk", "drift")
            for horizon in (1, 30, 60)
            for seed in seeds[:20]
        ),
    ]
    assert np.mean([verdict_of(table, learner).answer == "better" for table in nothing]) <= 0.02
    covered = []
    for world, strength, least in [("plain", 0.5, 0.9), ("sites", 1.5, 0.6), ("slopes", 1.0, 0.35)]:
        verdicts = [verdict_of(grouped(world, seed, strength), learner, "rmse") for seed in seeds]
        assert np.mean([verdict.answer == "better" for verdict in verdicts]) >= least
        truths = [error_on_new_groups(world, seed, strength, learner) for seed in seeds]
        covered += [
            v.error_interval[0] <= true <= v.error_interval[1]
            for v, true in zip(verdicts, truths, strict=True)
        ]
    assert np.mean(covered) >= 0.9
