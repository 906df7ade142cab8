"""A user's function as the metric."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from sklearn import metrics

import fullrobin
from fullrobin import InputError

from support import scores
from support.awkward import awkward
from support.commands import environment
from support.commands import fullrobin as command
from support.sites import read_summary, write_sites
from support.worlds import grouped, rare_events, verdict_of


@pytest.fixture(scope="module")
def here():
    """A child process would take most of the time."""
    with ThreadPoolExecutor(1) as pool:
        yield {"executor": pool}


def run(table, metric, **options):
    return fullrobin.round_robin(table.X, table.y, table.groups, metric=metric, **table.options, **options)


@pytest.mark.parametrize(
    ("learner", "search", "way"),
    [
        ("mlp", "complete", "new groups"),
        ("backprop", "hansel", "test groups"),
        ("linear", "guided", "forecast"),
        ("linear", "sample", "periods"),
        ("sklearn.linear_model:Ridge", "quick", "forecast, any order"),
    ],
)
def test_a_copy_of_mae_gives_its_errors(learner, search, way, here):
    table = awkward(2, way, weighted=learner == "linear")
    own, named = (
        run(table, metric, learner=learner, search=search, **here) for metric in (scores.absolute, "mae")
    )
    shared = own.errors_by_group().index.intersection(named.errors_by_group().index)
    cubes = [each.errors_by_group().loc[shared].to_numpy() for each in (own, named)]
    assert len(shared) and cubes[0] == pytest.approx(cubes[1], nan_ok=True)
    assert own.verdict.error == pytest.approx(named.verdict.error)
    assert (
        own.verdict.error_interval == pytest.approx(named.verdict.error_interval) or own.verdict.unit == "row"
    )
    assert own.verdict.baseline_error <= named.verdict.baseline_error * (1 + 1e-9)


def test_the_baseline_is_the_quantile_that_suits_it():
    verdict = verdict_of(grouped("plain", 0), "linear", scores.pinball)
    assert (verdict.baseline, verdict.answer) == ("the training 90% quantile", "worse")
    table = grouped("plain", 0)
    lucky = fullrobin.judge(
        table.y, np.full(600, np.quantile(table.y, 0.9)), table.groups, metric=scores.pinball
    )
    assert lucky.verdict.answer != "better"


@pytest.mark.slow
def test_noise_is_not_better_where_a_random_guess_beats_every_constant():
    random = np.random.default_rng(1)
    y, noise = 1 * (random.random(900) < 0.3), random.random(900)
    verdict = fullrobin.judge(
        y, noise, [f"site {row // 30}" for row in range(900)], metric=scores.precision
    ).verdict
    assert (
        verdict.gain_interval[0] > 0 and verdict.answer == "unclear" and verdict.reason.endswith("shuffled")
    )


def test_a_ranking_gets_no_credit_for_finding_the_sign_of_a_chance_slope():
    verdict = verdict_of(rare_events(234, 0, groups=8, rows=30, odds=0.5), "linear", scores.precision)
    assert verdict.gain_interval[0] > 0 and verdict.reason.endswith("shuffled")


def test_a_score_is_shown_as_itself_and_gets_the_users_classes():
    table = grouped("classes", 0, 1.5, groups=5)
    labels = np.array(["well", "ill"])[table.y]
    f1 = fullrobin.Metric(lambda y, p: metrics.f1_score(y, p, pos_label="ill"), higher_is_better=True)
    predicted = np.where(table.X[:, 0] > table.X[:, 1], "ill", "well")
    result = fullrobin.judge(labels, predicted, table.groups, metric=f1)
    expected = np.mean(
        [f1(labels[table.groups == name], predicted[table.groups == name]) for name in set(table.groups)]
    )
    assert result.verdict.score == pytest.approx(expected) == 1 - result.verdict.error
    assert f"Its lambda is {expected:.3f}, against" in str(result)


def test_probabilities_and_a_metric_that_can_be_negative(here):
    table = replace(grouped("classes", 0, 1.5, groups=4), options={})
    result = run(table, scores.precision, learner="linear", search="quick", **here)
    by_group = result.predictions().groupby("group")[["target", "p(1)"]]
    each = by_group.apply(lambda rows: metrics.average_precision_score(rows.target == "1", rows["p(1)"]))
    assert result.verdict.score == pytest.approx(each.mean())
    y, guessed, site = table.X[:, 0], table.X[:, 0] + table.X[:, 1] / 2, table.groups
    negated = fullrobin.judge(y, guessed, site, metric=lambda y, p: -metrics.r2_score(y, p)).verdict
    plain = fullrobin.judge(
        y, guessed, site, metric=fullrobin.Metric(metrics.r2_score, higher_is_better=True)
    ).verdict
    assert (negated.score, negated.gain) == pytest.approx((-plain.score, plain.gain))


@pytest.mark.parametrize(
    ("metric", "options", "words"),
    [
        (lambda y, p: 1 / 0, {}, "failed on the group 'site 0': ZeroDivisionError"),
        (lambda y, p: np.nan, {}, "gave nan on the group 'site 0'"),
        (lambda y, p: y - p, {}, "failed on the group 'site 0': TypeError"),
        (metrics.r2_score, {}, "higher for perfect predictions than for useless ones"),
        (fullrobin.Metric(scores.pinball, higher_is_better=True), {}, "higher_is_better=False"),
        (fullrobin.Metric(scores.pinball, best=5), {}, "which beats its best, 5"),
        (scores.pinball, {"weights": np.ones(240)}, "pinball takes no sample_weight"),
        (scores.precision, {"task": "regression"}, "needs probabilities"),
        ("support.scores:pinbal", {}, "Did you mean 'pinball'"),
        (scores.pinball, {"workers": "127.0.0.1:1"}, "only named metrics"),
        (3, {}, "a name or a function"),
    ],
)
def test_one_that_cannot_be_used_is_refused_before_any_training(metric, options, words):
    with pytest.raises(InputError, match=words):
        run(grouped("sites", 0, groups=4), metric, **options)


def test_one_that_fails_only_on_the_models_predictions_stops_the_run_with_its_reason(here):
    with pytest.raises(InputError, match=r"The metric \w+ gave nan on the group"):
        run(
            grouped("plain", 0, groups=5), lambda y, p: np.nan if np.ptp(p) else 1.0, learner="linear", **here
        )


@pytest.mark.slow
def test_a_worker_runs_one_only_if_it_is_allowed_and_the_same(lab, tmp_path):
    paths = {}
    for week, power in {"this": 1, "last": 2}.items():
        (tmp_path / week).mkdir()
        (tmp_path / week / "mine.py").write_text(
            f"def miss(y, p):\n    return (abs(y - p) ** {power}).mean()\n"
        )
        paths[week] = {"PYTHONPATH": f"{tmp_path / week}:{environment()['PYTHONPATH']}"}
    (stale,), (wary,) = lab.start(allow=["mine"], **paths["last"]), lab.start(**paths["this"])
    job = [*write_sites(tmp_path / "sites.csv"), "--metric", "mine:miss"]
    refused = command("run", *job, *lab.options(), "--out", tmp_path / "refused", **paths["this"])
    assert f"{wary.address}: it does not allow the metric mine:miss" in refused.stderr
    assert f"{stale.address}: its learner or metric is not the same: mine.py differs" in refused.stderr
    shutil.copy(tmp_path / "this/mine.py", tmp_path)  # A worker looks in its own folder too.
    (fresh,) = lab.start(allow=["mine"])
    command(
        "run", *job, "--workers", fresh.address, "--key", lab.key, "--out", tmp_path / "out", **paths["this"]
    )
    assert read_summary(tmp_path / "out")["workers"][0]["trained"] == 31
    assert (tmp_path / "out/subsets.csv").read_bytes() == (tmp_path / "refused/subsets.csv").read_bytes()
    changed = command("run", *job, "--out", tmp_path / "out", **paths["last"])
    assert changed.returncode == 2 and "code changed (mine.py differs)" in changed.stderr


@pytest.mark.slow
@pytest.mark.parametrize("job", [["committee", "--members", 10], ["compare", "--model", "linear alpha=1,9"]])
def test_a_stored_result_is_reported_without_the_metrics_code(job, tmp_path):
    (tmp_path / "mine.py").write_text("def miss(y, p):\n    return abs(y - p).mean()\n")
    table = write_sites(tmp_path / "sites.csv", groups=3)[:-2]
    done = command(job[0], *table, *job[1:], "--metric", "mine:miss", "--out", "out", "--json", cwd=tmp_path)
    (tmp_path / "mine.py").write_text("raise SystemExit('it was run')")
    again = command("report", "out", "--json", cwd=tmp_path)
    assert done.returncode == again.returncode == 0 and json.loads(again.stdout) == json.loads(done.stdout)
