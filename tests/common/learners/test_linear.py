"""`linear` against scikit-learn's imputer, scaler and linear models, on every subset."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fullrobin.common.dataset import Dataset
from fullrobin.common.learners.kernels.linear import fitter as linear
from fullrobin.common.metrics import metric_named
from fullrobin.common.splits import Windows
from fullrobin.common.workload import members

from support.networks import SUBSETS, drawn_rows, fit, fitter_for, table, trained

EVERY_SUBSET = np.vstack([members(np.arange(1, 16), 4), SUBSETS[2:]])


def awkward(classes=0, rows=200):
    """Gaps, a category, collinear inputs, values near 1e9, tiny values, and groups that differ."""
    random = np.random.default_rng(classes)
    group = random.permutation(np.arange(rows) % 5)
    x = random.normal(size=(rows, 5)) + random.normal(size=(5, 5))[group]
    category = np.eye(4)[np.minimum(random.integers(0, 4, rows), group + 1)]
    y = x @ [1, -1, 0.5, 0.3, 1] + category @ [0, 1, -1, 2] + random.normal(size=rows)
    x = np.hstack([x * [1, 1, 1e-9, 1e9, 1] + [0, 1e9, 0, 0, 0], category, 3 * x[:, :1], x[:, :1] - x[:, 4:]])
    x[:, 1:4][random.random((rows, 3)) < 0.2] = np.nan
    x[group == 1, 2] = np.nan
    y = np.floor(y.argsort().argsort() * classes / rows) if classes else y + 100
    return Dataset.of(x, y, group, classes, held_back=1)


def reference(dataset, rows, model):
    """Predictions for all rows."""
    pipeline = make_pipeline(SimpleImputer(keep_empty_features=True), StandardScaler(), model)
    # Exactly the same table, on which scikit-learn's own sums lose no digits.
    x = dataset.x - 1e9 * (np.nanmin(dataset.x, axis=0) > 9e8)
    pipeline.fit(x[rows], dataset.taught[rows])
    if not dataset.classes:
        return pipeline.predict(x)[:, None]
    probabilities = np.zeros((len(x), dataset.classes))
    probabilities[:, model.classes_.astype(int)] = pipeline.predict_proba(x)
    return probabilities


def converged(alpha=1.0):
    return LogisticRegression(C=1 / alpha, solver="newton-cg", tol=1e-10, max_iter=1000)


@pytest.fixture(params=["pieces", "rows"])
def route(request, monkeypatch):
    if request.param == "rows":
        monkeypatch.setattr(linear, "MOST_SUMMARISED_INPUTS", 0)
    return request.param


@pytest.mark.parametrize("alpha", [1, 0.001, 300])
def test_ridge_equals_scikit_learn(route, alpha):
    dataset = awkward()
    fitter = fitter_for(dataset, "linear", "rmse", alpha=alpha)
    fitted = fit(fitter, EVERY_SUBSET)
    assert fitter.workspace.call.scores_by_pieces == (route == "pieces")
    for counts, predictions, errors in zip(EVERY_SUBSET, fitted.predictions, fitted.errors, strict=True):
        rows = drawn_rows(dataset, counts)
        expected = reference(dataset, rows, Ridge(alpha))
        assert_allclose(predictions, expected, rtol=0, atol=1e-6)
        parts = rows, dataset.is_held_back
        assert_allclose(
            errors,
            [metric_named("rmse").score(dataset.truth.only(some), expected[some]) for some in parts],
            rtol=1e-6,
        )


def test_a_forecast_of_changes_is_purged_and_scored_on_its_levels(route):
    plain, steps = awkward(), np.arange(200)
    latest = np.geomspace(1, 1e4, 200)
    y, windows = latest * plain.y / 100, Windows(steps, np.maximum(steps - 3, 0), 2)
    dataset = Dataset.of(plain.x, y, steps // 50, 0, latest, True, windows=windows)
    subsets = EVERY_SUBSET[:14]
    fitted = trained(dataset, "linear", subsets, metric="mse")
    for task, draws in enumerate(dataset.splits.draws(*dataset.splits.of_subsets(subsets))):
        rows = np.repeat(steps, draws[dataset.piece])
        squares = (latest * (1 + reference(dataset, rows, Ridge())[:, 0]) - y) ** 2
        assert_allclose(
            fitted.losses[task, :, 0], np.bincount(dataset.group, squares) * (1 - subsets[task]), 1e-6
        )
        assert_allclose(fitted.train_losses[task], squares[rows].sum(), 1e-6)


def test_without_a_penalty_it_is_least_squares_even_on_collinear_inputs(route):
    dataset = awkward()
    expected = reference(dataset, drawn_rows(dataset, SUBSETS[0]), LinearRegression())
    assert_allclose(
        trained(dataset, "linear", SUBSETS[:1], alpha=0).predictions[0], expected, atol=1e-6, rtol=0
    )


def test_an_exact_fit_has_next_to_no_error(route):
    dataset = table(gaps=0)
    dataset.y[:] = dataset.x @ [1, 2, 3, 4, 5]
    errors = trained(dataset, "linear", EVERY_SUBSET, metric="rmse", alpha=0).errors
    assert (errors < 1e-7 * dataset.y.std()).all()


@pytest.mark.parametrize(("classes", "alpha"), [(2, 1), (2, 0.01), (3, 1), (3, 100), (12, 1), (5, 0.01)])
def test_logistic_regression_equals_scikit_learn(classes, alpha):
    dataset = awkward(classes)
    fitted = trained(dataset, "linear", EVERY_SUBSET, alpha=alpha)
    for counts, predictions in zip(EVERY_SUBSET, fitted.predictions, strict=True):
        expected = reference(dataset, drawn_rows(dataset, counts), converged(alpha))
        assert_allclose(predictions, expected, rtol=0, atol=2e-4)


@pytest.mark.parametrize("present", [[1, 3], [0, 2, 4]])
@pytest.mark.parametrize("room", [0, linear.MOST_CLASS_MATRIX_NUMBERS])
def test_absent_classes_get_nothing_and_two_that_remain_are_fitted_as_two(present, room, monkeypatch):
    monkeypatch.setattr(linear, "MOST_CLASS_MATRIX_NUMBERS", room)
    dataset = awkward(len(present))
    dataset = replace(dataset, y=np.array(present, float)[dataset.y.astype(int)], classes=5)
    (predictions,) = trained(dataset, "linear", SUBSETS[2:3]).predictions
    assert_allclose(predictions, reference(dataset, drawn_rows(dataset, SUBSETS[2]), converged()), atol=2e-4)
    assert not np.delete(predictions, present, axis=1).any()


@pytest.mark.parametrize("classes", [2, 4])
def test_classes_that_can_be_separated_are_even_without_a_penalty(classes):
    dataset = table(classes=classes, gaps=0)
    dataset.x[:, 0] = dataset.y + dataset.x[:, 0] / 10
    fitted = trained(dataset, "linear", metric="log-loss", alpha=0)
    assert not fitted.failures and (fitted.errors[:, 0] < 1e-6).all()


@pytest.mark.parametrize("classes", [0, 3])
def test_more_inputs_than_rows(classes):
    dataset = table(100, 150, classes)
    expected = reference(dataset, drawn_rows(dataset, SUBSETS[2]), converged() if classes else Ridge())
    found = trained(dataset, "linear", SUBSETS[2:3]).predictions[0]
    assert_allclose(found, expected, rtol=0, atol=2e-4 if classes else 1e-6)


def test_the_seed_and_repeats_change_nothing():
    assert_array_equal(
        trained(table(), "linear", seed=5, repeats=3).models, trained(table(), "linear").models
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("rows", "inputs", "classes", "groups"),
    [
        (600, 2000, 0, 4),
        (80, 2000, 100, 4),
        (3000, 20, 100, 4),
        (100_000, 20, 0, 100_000),
        (100_000, 5, 2, 100_000),
    ],
)
def test_it_works_at_the_limits_in_bounded_memory(rows, inputs, classes, groups):
    plain = table(rows, inputs, classes)
    dataset = Dataset.of(plain.x, plain.y, np.arange(rows) % groups, classes)
    counts = np.random.default_rng(0).poisson(1, (1, groups))
    tracemalloc.start()
    fitted = trained(dataset, "linear", counts)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    expected = reference(dataset, drawn_rows(dataset, counts[0]), converged() if classes else Ridge())
    assert_allclose(fitted.predictions[0], expected, rtol=0, atol=1e-3 if classes else 1e-6)
    assert peak < 200e6


def test_a_test_row_too_far_out_to_score_fails_with_the_cause():
    dataset = table()
    dataset.x[dataset.is_held_back, 0] = 1e300
    assert "overflowed" in trained(dataset, "linear").failures[0]
