import numpy as np
import pytest
from scipy import stats

from fullrobin.common.workload import members
from fullrobin.coordinator.roundrobin.search import surrogate
from fullrobin.coordinator.roundrobin.search.status import Status
from fullrobin.coordinator.roundrobin.search.surrogate import Covariance, Features

from support.fakes import by_vector, fake_run, rugged_errors

ROWS = np.array([10, 20, 5, 40, 10, 10, 30])
VECTORS = np.random.default_rng(0).permutation(np.arange(1, 128))


def features(vectors):
    return Features.of(members(vectors, 7), ROWS)


def with_noise(covariance, vectors):
    return covariance.between(features(vectors), features(vectors)) + np.diag(
        covariance.noise(features(vectors))
    )


def wrong(findings, errors, tolerance):
    return int((findings.subsets.passed != (errors[1:] <= tolerance)).sum())


def test_the_likelihoods_slope_matches_finite_differences():
    random, covariance, vectors = np.random.default_rng(1), Covariance(7), VECTORS[:30]
    margins, start = (
        random.normal(size=30),
        covariance.values + 0.3 * random.normal(size=len(covariance.values)),
    )

    def likelihood(values):
        covariance.values = values
        return stats.multivariate_normal(cov=with_noise(covariance, vectors)).logpdf(margins)

    expected = [
        (likelihood(start + step) - likelihood(start - step)) / 2e-5 for step in 1e-5 * np.eye(len(start))
    ]
    covariance.values = start
    assert covariance.likelihood_slope(features(vectors), margins) == pytest.approx(
        expected, rel=1e-4, abs=1e-6
    )


def test_predictions_are_those_of_a_textbook_gaussian_process(monkeypatch):
    monkeypatch.setattr(surrogate, "LEARNING_STEPS", 0)
    known, unknown, covariance = VECTORS[:50], VECTORS[50:], Covariance(7)
    margins = rugged_errors(7, seed=0)[known] - 1
    model = surrogate.Surrogate(ROWS)
    model.fit(known, margins)
    weights = np.linalg.solve(with_noise(covariance, known), margins - margins.mean())
    expected = margins.mean() + covariance.between(features(unknown), features(known)) @ weights
    assert model.predict(unknown) == pytest.approx(expected, abs=2e-3)


@pytest.mark.parametrize("anchors", [1000, 120])
def test_guided_errs_far_less_than_hansel_on_the_same_budget(anchors, monkeypatch):
    monkeypatch.setattr(surrogate, "MOST_ANCHORS", anchors)
    errors = rugged_errors(10, seed=4)
    question = {"tolerance": float(np.median(errors)), "audit": 0}
    hansel = fake_run(10, by_vector(errors), search="hansel", **question)
    guided = fake_run(10, by_vector(errors), search="guided", budget=hansel.summary.trainings, **question)
    assert guided.summary.trainings == hansel.summary.trainings
    assert set(guided.subsets.status) == {Status.MEASURED, Status.PREDICTED}
    assert 4 * wrong(guided, errors, question["tolerance"]) < wrong(hansel, errors, question["tolerance"])


def test_it_assumes_no_monotonicity():
    errors = 2 - rugged_errors(9, seed=4)
    assert wrong(fake_run(9, by_vector(errors), search="guided", audit=0), errors, 1) < 25


@pytest.mark.parametrize("error", [0.0, 1.0, 7.0])
def test_equal_errors_give_one_verdict_and_a_tie_passes(error):
    findings = fake_run(8, lambda members: np.full(len(members), error), search="guided", audit=0)
    assert set(findings.subsets.passed) == {int(error <= 1)}


@pytest.mark.slow
def test_the_audits_interval_covers_the_true_share(monkeypatch):
    monkeypatch.setattr(surrogate, "LEARNING_STEPS", 2)
    errors = rugged_errors(9, seed=5)
    tolerance = float(np.median(errors[1:]))
    runs = [
        fake_run(9, by_vector(errors), search="guided", budget=20, seed=seed, tolerance=tolerance)
        for seed in range(60)
    ]
    low, high = np.array([run.summary.passed_share_interval for run in runs]).T
    assert ((low <= 256 / 511) & (high >= 256 / 511)).mean() >= 0.93
