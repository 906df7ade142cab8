"""What a multi-site paper reports, against statsmodels and written-out formulas."""

import numpy as np
import pytest
import statsmodels.api as sm
from pytest import approx
from scipy import special, stats
from statsmodels.stats.meta_analysis import combine_effects

import fullrobin
from fullrobin.coordinator.evaluation.heterogeneity import random_effects

from support.corpus import corpus
from support.populations import draws, halved, new_groups_held


@pytest.fixture(scope="module")
def sites():
    random = np.random.default_rng(0)
    site = np.repeat(np.arange(6), [40, 90, 150, 200, 300, 500])
    odds = random.normal(-1, 1.5, len(site))
    true = random.normal(0, 0.6, 6)[site] + random.uniform(0.4, 1.3, 6)[site] * odds
    return 1 * (random.random(len(site)) < special.expit(true)), odds, site


def recalibrated(y, odds, weights=None):
    """The slope's fit, and the intercept's."""
    family = sm.families.Binomial()
    return (
        sm.GLM(y, sm.add_constant(odds), family, var_weights=weights).fit(),
        sm.GLM(y, np.ones(len(y)), family, offset=odds, var_weights=weights).fit(),
    )


@pytest.mark.parametrize("weighted", [False, True])
def test_slopes_and_intercepts_are_those_of_logistic_regressions(sites, weighted):
    y, odds, site = sites
    weights = np.random.default_rng(0).lognormal(size=len(y)) if weighted else np.ones(len(y))
    result = fullrobin.judge(y, special.expit(odds), site, weights=weights)
    for found, rows in zip(
        [result.verdict, *result.by_group], [site >= 0, *(site == np.c_[:6])], strict=True
    ):
        expected = [fit.params[-1] for fit in recalibrated(y[rows], odds[rows], weights[rows])]
        assert [found.calibration_slope, found.calibration_intercept] == approx(expected, abs=1e-6)


def test_a_sites_interval_is_walds(sites):
    y, odds, site = sites
    found = fullrobin.judge(y, special.expit(odds), site).by_group[-1]
    slope = recalibrated(y[site == 5], odds[site == 5])[0]
    assert found.calibration_slope_interval == approx(slope.conf_int()[1], abs=1e-5)


def test_they_are_pooled_as_statsmodels_pools_them(sites):
    y, odds, site = sites
    pooled = fullrobin.judge(y, special.expit(odds), site).verdict.across_groups
    fits = [recalibrated(y[site == number], odds[site == number]) for number in range(6)]
    for name, each in zip(
        ("calibration_slope", "calibration_intercept"), zip(*fits, strict=True), strict=True
    ):
        values, errors = np.array([(fit.params[-1], fit.bse[-1]) for fit in each]).T
        expected, found = combine_effects(values, errors**2, "pm", use_t=True, atol=1e-10), pooled[name]
        figures = expected.mean_effect_re, expected.tau2**0.5, expected.i2, *expected.conf_int()[3]
        assert [found["estimate"], found["tau"], found["i2"], *found["interval"]] == approx(figures, abs=1e-3)
        assert found["tau"] > 0


def test_the_published_heterogeneity_of_the_bcg_trials():
    """Colditz and others (1994). The figures are those of metafor's `rma(method="PM")` and of Q."""
    ill = np.array([4, 6, 3, 62, 33, 180, 8, 505, 29, 17, 186, 5, 27])
    all_ = ill + np.array([119, 300, 228, 13536, 5036, 1361, 2537, 87886, 7470, 1699, 50448, 2493, 16886])
    others = np.array([11, 29, 11, 248, 47, 372, 10, 499, 45, 65, 141, 3, 29])
    whole = others + np.array([128, 274, 209, 12619, 5761, 1079, 619, 87892, 7232, 1600, 27197, 2338, 17825])
    found = random_effects(np.log(ill / all_ / (others / whole)), 1 / ill - 1 / all_ + 1 / others - 1 / whole)
    assert [found.estimate, found.tau**2, found.i2] == approx([-0.7150, 0.3181, 0.9212], abs=1e-4)


def test_a_site_that_is_parted_exactly_or_has_one_class_has_no_slope(sites):
    y, odds, site = sites
    y = np.where(site == 0, odds > 0, np.where(site == 1, 0, y))
    result = fullrobin.judge(y, special.expit(odds), site)
    assert [each.calibration_slope is None for each in result.by_group] == [True, True, *[False] * 4]
    assert {name: each["groups"] for name, each in result.verdict.across_groups.items()} == {
        "auc": 5,
        "calibration_slope": 4,
        "calibration_intercept": 6,
    }
    assert "in the 4 groups that have one" in str(result)


def test_sites_with_no_event_do_not_make_right_risks_look_too_low():
    random, found = np.random.default_rng(0), []
    for _ in range(12):
        risks = special.expit(random.normal(-4.2, 1, 2000))
        verdict = fullrobin.judge(1 * (random.random(2000) < risks), risks, np.arange(2000) % 40).verdict
        found.append(verdict.across_groups["calibration_intercept"]["estimate"])
    assert abs(np.mean(found)) < 0.12


def test_net_benefit_is_the_true_positives_less_the_weighted_false_ones(sites):
    y, odds, site = sites
    risks, today = special.expit(odds), special.expit(odds / 3)
    curve = fullrobin.judge(y, risks, site, baseline=today).verdict.decision_curve
    assert len(curve) > 15
    for point in curve:
        at = point.threshold
        expected = [
            np.mean((p >= at) * (y - (1 - y) * at / (1 - at))) for p in (risks, np.ones(len(y)), today)
        ]
        assert [point.model, point.treat_all, point.baseline] == approx(expected)


def test_no_step_of_the_decision_curve_shows_fewer_than_ten_rows(sites):
    y, odds, _ = (each[:45] for each in sites)
    curve = fullrobin.judge(y, special.expit(odds)).verdict.decision_curve
    steps = -np.diff([45, *(np.sum(special.expit(odds) >= point.threshold) for point in curve), 0])
    assert len(curve) > 1 and ((steps == 0) | (steps >= 10)).all()


def test_a_single_sites_auc_has_about_delongs_interval(sites):
    y, odds = (each[sites[2] == 5] for each in sites[:2])
    wins = 1.0 * (odds[y == 1, None] > odds[y == 0])
    error = sum(wins.mean(axis).var(ddof=1) / wins.shape[1 - axis] for axis in (0, 1)) ** 0.5
    verdict = fullrobin.judge(y, odds, metric="auc").verdict
    assert verdict.score == approx(wins.mean())
    assert verdict.score_interval == approx(wins.mean() + 1.96 * error * np.array([-1, 1]), abs=0.006)


def test_the_range_for_a_new_group_is_a_prediction_interval_of_cube_roots(sites):
    _, odds, site = sites
    result = fullrobin.judge(odds, odds * np.linspace(0.3, 0.7, 6)[site], site, metric="mae")
    mean = result.verdict.error_interval
    roots = np.cbrt([each.error for each in result.by_group])
    expected = np.power(stats.t.interval(0.9, 5, roots.mean(), roots.std(ddof=1) * (7 / 6) ** 0.5), 3)
    assert result.verdict.new_group_interval == approx([min(expected[0], mean[0]), max(expected[1], mean[1])])
    assert fullrobin.judge(odds, odds / 2, 2000 + site).verdict.new_group_interval is None  # They are years.


@pytest.mark.slow
@pytest.mark.parametrize("metric", ["rmse", "auc"])
def test_the_range_holds_on_real_groups_thinned(metric, real_data):
    tables = [
        halved(table) if metric == "auc" else table for table in corpus(real_data, "population").values()
    ]
    held = new_groups_held(draw for table in tables for draw in draws(table, "linear", 5, metric=metric))
    assert held["error"] >= 0.85 and min(held.values()) >= 0.82
