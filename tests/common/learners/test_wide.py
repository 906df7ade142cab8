"""Tables with more inputs than rows."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression, PoissonRegressor, Ridge

from fullrobin.common.dataset import Dataset
from fullrobin.common.errors import InputError
from fullrobin.common.learners.evaluate import settled_learner
from fullrobin.common.learners.kernels.linear import fitter as linear
from fullrobin.common.learners.registry import Learner

from support.networks import SUBSETS, drawn_rows, fit, fitter_for, standardised, trained


def genes(rows, inputs, target="numbers", weights=False):
    """A few causes behind many inputs, with gaps, twin rows, and columns that are constant, empty or huge."""
    random = np.random.default_rng(rows + inputs)
    causes = random.normal(size=(rows, 3))
    x = causes @ random.normal(size=(3, inputs)) + random.normal(0, 2, (rows, inputs))
    x[random.random(x.shape) < 0.03] = np.nan
    x[:, 0], x[:, 1], x[:, -1], x[1] = 0.1, np.nan, x[:, -1] + 1e6, x[0]
    y = causes[:, 0] + random.normal(0, 0.3, rows)
    y = {"numbers": 1e3 + y, "counts": np.round(3 * np.exp(y / 2))}.get(target, y)
    classes = target if isinstance(target, int) else 0
    y = np.floor(y.argsort().argsort() * classes / rows) if classes else y
    weights = random.integers(1, 4, rows).astype(float) if weights else None
    return Dataset.of(x, y, np.arange(rows) % 5, classes, held_back=1, weights=weights)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("target", ["numbers", "counts", 2, 4])
@pytest.mark.parametrize(("rows", "inputs"), [(9, 65), (40, 97), (80, 512), (161, 1100)])
def test_linear_equals_scikit_learn(rows, inputs, target):
    data = genes(rows, inputs, target, weights=rows == 40)
    metric = {"numbers": "mse", "counts": "poisson"}.get(target, "log-loss")
    found = trained(data, "linear", metric=metric, alpha=3)
    for counts, predicted in zip(SUBSETS, found.predictions, strict=True):
        own = drawn_rows(data, counts)
        own = own.repeat(data.truth.row_weights[own].astype(int))
        x = np.nan_to_num(standardised(data.x[:, 2:], own), posinf=0, neginf=0)
        x[:, np.nanstd(data.x[own, 2:], axis=0) < 1e-9] = 0
        if not data.classes:
            exact = PoissonRegressor(alpha=3 / len(own), tol=1e-10, max_iter=5000)
            expected = (Ridge(3) if target == "numbers" else exact).fit(x[own], data.y[own]).predict(x)
            kept = expected <= data.y[own].max()  # Larger counts are damped.
            np.testing.assert_allclose(predicted[kept, 0], expected[kept], 1e-4 * (target == "counts"), 1e-6)
        elif len(np.unique(data.y[own])) > 1:
            model = LogisticRegression(C=1 / 3, tol=1e-10, max_iter=5000).fit(x[own], data.y[own])
            np.testing.assert_allclose(
                predicted[:, model.classes_.astype(int)], model.predict_proba(x), 0, 1e-3
            )


@pytest.mark.parametrize(
    ("target", "metric"), [("numbers", "mae"), ("counts", "poisson"), (3, "balanced-error")]
)
def test_both_spaces_give_one_model_and_a_stored_one_predicts_alike(target, metric, monkeypatch):
    data = genes(45, 130, target)
    fitter = fitter_for(data, "linear", metric)
    found = fit(fitter)
    again = fitter.predict(fitter.workload.learner, found.models, data.x, data.classes)
    np.testing.assert_allclose(again, found.predictions, 1e-9, 1e-9)
    assert fit(fitter, SUBSETS[::-1]).models[::-1].tobytes() == found.models.tobytes()
    monkeypatch.setattr(linear, "MOST_NARROW_INPUTS", 1000)
    plain = trained(data, "linear", metric=metric)
    np.testing.assert_allclose(found.losses, plain.losses, 1e-4, 1e-5)


def test_without_a_penalty_it_is_the_shortest_exact_fit():
    data = genes(30, 200)
    own = drawn_rows(data, [1, 1, 1, 1])
    x = standardised(data.x[:, 2:], own)
    expected = x @ np.linalg.lstsq(x[own], data.y[own] - data.y[own].mean(), 1e-9)[0] + data.y[own].mean()
    found = trained(data, "linear", [[1, 1, 1, 1]], alpha=0).predictions[0, :, 0]
    np.testing.assert_allclose(found, expected, 0, 1e-4)


def test_an_overflow_fails_only_the_trainings_that_meet_it():
    data = genes(20, 70)
    data.x[data.group == 1, 5] = 1e200 * np.arange(4)
    data.x[data.group == 4, 5] = 0
    assert list(trained(data, "linear").failures) == [0, 2]


def test_a_table_that_is_too_large_both_ways_is_refused_before_any_training():
    rows = np.arange(5001)
    data = Dataset.of(np.broadcast_to(0.0, (5001, 5002)), 1.0 * rows, rows % 3)
    with pytest.raises(InputError, match="5,001 rows of 5,002"):
        settled_learner(Learner("linear"), data)


@pytest.mark.parametrize(("target", "metric"), [("numbers", "rmse"), (2, "brier")])
def test_mlp_does_as_well_as_linear(target, metric):
    data = genes(100, 3000, target)
    ours, plain = (trained(data, each, metric=metric).errors[:, 1].mean() for each in ("mlp", "linear"))
    assert ours < 1.05 * plain
