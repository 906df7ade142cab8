"""The fusers against scipy and LinearRegression, and the intervals against MAPIE."""

from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from mapie.regression import CrossConformalRegressor, JackknifeAfterBootstrapRegressor
from mapie.subsample import Subsample
from scipy import stats
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import PredefinedSplit

from fullrobin import InputError
from fullrobin.common.learners.registry import Learner
from fullrobin.coordinator.committee import predictor
from fullrobin.coordinator.committee.fusers import Fusion, optimal_weights
from fullrobin.coordinator.committee.predictor import parse_level

from support.committees import noisy_plane, predictor_of, trained_here

NEW = np.random.default_rng(9).normal(size=(7, 2))
ORACLES = {
    "mean": lambda each: each.mean(axis=0),
    "median": lambda each: np.median(each, axis=0),
    "trimmed": lambda each: stats.trim_mean(each, 0.1),
}


@pytest.fixture(scope="module")
def members():
    return trained_here(*noisy_plane(24), np.arange(24) // 2, members=60).fusion.members


@pytest.mark.parametrize("fuser", ORACLES)
def test_plain_fusers_match_numpy_and_scipy(members, fuser):
    fusion, each = Fusion(members, fuser), members.predictions
    assert fusion.of_all(each) == pytest.approx(ORACLES[fuser](each))
    by_row = [ORACLES[fuser](each[members.counts[:, row // 2] == 0, row]) for row in range(24)]
    assert fusion.held_out == pytest.approx(np.array(by_row))


def test_the_unshrunk_combination_is_a_regression_whose_weights_sum_to_one():
    random = np.random.default_rng(0)
    y = random.normal(size=50)
    each = y + random.normal(size=(5, 50)) * np.arange(1, 6)[:, None]
    rest = LinearRegression(fit_intercept=False).fit((each[1:] - each[0]).T, y - each[0]).coef_
    assert optimal_weights((each - y) @ (each - y).T, 0) == pytest.approx([1 - rest.sum(), *rest])


def test_the_combination_stays_near_the_mean_with_more_members_than_rows(members):
    weights = Fusion(members, "olc").of_all(np.eye(60)[:, :, None])
    assert weights.sum() == pytest.approx(1)
    assert 1e-4 < np.abs(weights - 1 / 60).max() < 0.1


@pytest.mark.parametrize("fuser", [*ORACLES, "olc"])
def test_a_rows_held_out_prediction_owes_nothing_to_its_group(members, fuser):
    y, each = members.data.y.copy(), members.predictions.copy()
    y[:2] += 50
    each[members.counts[:, 0] > 0] += 50
    moved = Fusion(replace(members, data=replace(members.data, y=y), predictions=each), fuser)
    assert moved.held_out[:2] == pytest.approx(Fusion(members, fuser).held_out[:2])
    assert moved.blind_to_each_group(each)[0, :2] == pytest.approx(moved.held_out[:2])


@pytest.mark.parametrize("fuser", [*ORACLES, "olc", "vote"])
def test_every_fuser_gives_classes_probabilities(fuser):
    x = np.random.default_rng(2).normal(size=(45, 2))
    y = np.digitize(x[:, 0], [-0.5, 0.5])
    fusion = trained_here(x, y, learner=Learner(), classes=3, members=30, fuser=fuser).fusion
    for shares in (fusion.held_out, fusion.of_all(fusion.members.predictions)):
        assert shares.min() >= 0 and shares.sum(axis=1) == pytest.approx(1)
        assert np.mean(shares.argmax(axis=1) == y) > 0.6


def test_a_vote_counts_heads_and_the_mean_counts_conviction(members):
    three = np.array([[[0.6, 0.4]], [[0.6, 0.4]], [[0.0, 1.0]]])
    classes = replace(members, data=replace(members.data, y=np.zeros(24), classes=2))
    assert Fusion(classes, "vote").of_all(three)[0] == pytest.approx([2 / 3, 1 / 3])
    assert Fusion(classes, "mean").of_all(three)[0] == pytest.approx([0.4, 0.6])


@pytest.mark.parametrize("level", [0.8, 0.9])
@pytest.mark.parametrize("method", ["cv", "group-cv"])
def test_jackknife_plus_and_cv_plus_match_mapie(method, level):
    x, y = noisy_plane(26)
    trained = trained_here(x, y, method=method, members=2)
    folds = PredefinedSplit(trained.fusion.members.counts.argmin(axis=0))
    oracle = CrossConformalRegressor(LinearRegression(), level, method="plus", cv=folds).fit_conformalize(
        x, y
    )
    found = predictor_of(trained).bounds(parse_level(level), NEW)
    assert found == pytest.approx(oracle.predict_interval(NEW)[1][:, :, 0])


@pytest.mark.parametrize("fuser", ["mean", "median"])
def test_jackknife_plus_after_bootstrap_matches_mapie(fuser, monkeypatch):
    x, y = noisy_plane(26)
    trained = trained_here(x, y, members=25, fuser=fuser)
    plan = trained.fusion.members.counts

    class Ours(Subsample):
        def split(self, *_, **__):
            return ((np.repeat(np.arange(26), counts), np.flatnonzero(counts == 0)) for counts in plan)

    oracle = JackknifeAfterBootstrapRegressor(
        LinearRegression(), 0.9, resampling=Ours(len(plan)), aggregation_method=fuser
    ).fit_conformalize(x, y)
    monkeypatch.setattr(predictor, "NUMBERS_AT_ONCE", 80)  # Three rows at a time.
    found = predictor_of(trained).bounds(Fraction(9, 10), NEW)
    assert found == pytest.approx(oracle.predict_interval(NEW)[1][:, :, 0])


def test_a_learner_that_no_longer_gives_the_stored_members_is_reported(monkeypatch):
    trained, notices = trained_here(*noisy_plane(12), members=5), []
    monkeypatch.setattr("support.learners.Line.predict", lambda _, x: np.full(len(x), 7.0))
    assert predictor_of(trained, notices.append).predict(NEW) == pytest.approx(7)
    assert len(notices) == 1 and "learner has changed" in notices[0]


def test_a_95_percent_interval_needs_19_rows():
    with pytest.raises(InputError, match="at least 19 rows"):
        predictor_of(trained_here(*noisy_plane(18), members=5)).bounds(parse_level("95%"), NEW)
    assert np.isfinite(
        predictor_of(trained_here(*noisy_plane(19), members=5)).bounds(parse_level("95%"), NEW)
    ).all()


def test_many_rows_do_not_make_up_for_too_few_groups():
    with pytest.raises(InputError, match="at least 4 groups"):
        predictor_of(trained_here(*noisy_plane(60), np.arange(60) % 3, members=5)).bounds(
            parse_level("90%"), NEW
        )


def test_intervals_for_relative_changes_grow_with_the_level():
    x, change = noisy_plane(30)
    latest = np.linspace(10, 20, 30)
    forecaster = predictor_of(
        trained_here(x, latest * (1 + change / 100), latest=latest, changes=True, members=10)
    )
    near, far = (forecaster.bounds(Fraction(9, 10), NEW, np.full(7, level)) for level in (15.0, 1500.0))
    assert far == pytest.approx(100 * near)


def test_levels_are_read_as_people_write_them():
    assert {parse_level(given) for given in ("90%", "90", " 90 %", "0.9", "0,9", 0.9, 90)} == {
        Fraction(9, 10)
    }
    for given in ("100%", "0", "-5", "0.9%", "nan", "inf", "wide", ""):
        with pytest.raises(InputError, match="such as 90%"):
            parse_level(given)


def test_rows_that_err_together_count_as_one_residual():
    subject = np.repeat(np.arange(12), 10)
    trained = trained_here(*noisy_plane(120), subject, members=5)
    y = trained.data.y[:, None]
    together, apart = (
        predictor.Residuals(trained, y + sizes[:, None]).margin(Fraction(4, 5))
        for sizes in (subject + 1.0, np.arange(120) % 10 + subject / 100)
    )
    assert together == pytest.approx(11)  # The ceil(0.8 * 13)th of 12 subjects.
    assert apart == pytest.approx(8)  # The ceil(0.8 * 121)th of 120 rows.
