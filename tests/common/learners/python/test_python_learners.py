"""Users' own learners, against computations that share no code with ours."""

from dataclasses import replace
from threading import Event

import numpy as np
import pytest
from sklearn import metrics
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fullrobin.common.dataset import Dataset
from fullrobin.common.learners.evaluate import Evaluator
from fullrobin.common.learners.registry import Learner
from fullrobin.common.workload import Workload

from support.sites import sites

ORACLES = {
    "nrmse": lambda y, p: metrics.root_mean_squared_error(y, p) / np.abs(y).mean(),
    "rmse": metrics.root_mean_squared_error,
    "mae": metrics.mean_absolute_error,
    "mse": metrics.mean_squared_error,
    "paper": lambda y, p: np.linalg.norm(y - p) / y.sum(),
    "error": metrics.zero_one_loss,
    "balanced-error": lambda y, p: 1 - metrics.balanced_accuracy_score(y, p),
    "log-loss": metrics.log_loss,
    "brier": metrics.brier_score_loss,
}
VECTORS, TEST = np.arange(1, 8), 3


def table(classes=0):
    x, y, site = sites(groups=3, rows=30)
    x[np.random.default_rng(0).random(x.shape) < 0.1] = np.nan
    y = np.digitize(y, np.quantile(y, [0.25, 0.55])).astype(float) if classes else y
    return x, y, site - 1


def dataset_of(*arguments):
    return Dataset.of(*arguments, held_back=1)


def evaluate(dataset, learner, metric, vectors):
    return Evaluator(Workload(dataset, learner, metric)).evaluate(vectors, Event())


def errors_of(dataset, learner, metric, vectors=VECTORS, **changes):
    outcomes = evaluate(dataset, replace(learner, **changes), metric, vectors)
    assert not outcomes.failures
    return np.column_stack([outcomes.arrays["train_error"], outcomes.arrays["test_error"]])


def rows_of(vector, group):
    return np.isin(group, [index for index, bit in enumerate(f"{vector:03b}") if bit == "1"])


@pytest.mark.parametrize("metric", ORACLES)
def test_errors_match_a_scikit_learn_pipeline(metric):
    classes = 3 if metric in ("error", "balanced-error", "log-loss", "brier") else 0
    x, y, group = table(classes)
    model = LogisticRegression if classes else Ridge
    found = errors_of(
        dataset_of(x, y, group, classes), Learner(f"sklearn.linear_model:{model.__name__}"), metric
    )
    for vector, errors in zip(VECTORS, found, strict=True):
        rows = rows_of(vector, group)
        pipeline = make_pipeline(SimpleImputer(), StandardScaler(), model()).fit(x[rows], y[rows])
        predict = pipeline.predict_proba if metric in ("log-loss", "brier") else pipeline.predict
        expected = [ORACLES[metric](y[some], predict(x[some])) for some in (rows, group == TEST)]
        assert errors == pytest.approx(expected, rel=1e-7)


def test_without_test_rows_a_subset_is_tested_on_its_complement():
    x, y, site = sites(groups=2)
    found = errors_of(Dataset.of(x, y, site - 1), Learner.of(LinearRegression(), None), "mae", VECTORS[:-1])
    for vector, (_, error) in zip(VECTORS, found, strict=False):
        rows = rows_of(vector, site - 1)
        assert error == pytest.approx(
            np.abs(LinearRegression().fit(x[rows], y[rows]).predict(x[~rows]) - y[~rows]).mean()
        )


def test_changes_are_learnt_but_levels_are_scored():
    x, _, site = sites(groups=3)
    latest = np.linspace(100, 900, len(x))
    dataset = dataset_of(x, latest * (1 + x[:, 0] / 50), site - 1, 0, latest, True)
    assert errors_of(dataset, Learner.of(LinearRegression(), None), "rmse").max() < 1e-9


def test_constant_and_empty_inputs_are_harmless_whatever_the_test_rows_hold():
    x, y, group = table()
    useless = np.where(group[:, None] == TEST, 1e6, [0.1, np.nan])
    learner = Learner.of(Ridge(), None)
    padded = errors_of(dataset_of(np.hstack([x, useless]), y, group), learner, "rmse")
    assert padded == pytest.approx(errors_of(dataset_of(x, y, group), learner, "rmse"))


def test_an_unset_random_state_follows_the_seed_even_inside_a_pipeline():
    dataset = dataset_of(*table())

    def run(seed, random_state=None):
        learner = Learner.of(make_pipeline(ExtraTreesRegressor(2, random_state=random_state)), None)
        return errors_of(dataset, learner, "rmse", VECTORS[:1], seed=seed)[0, 1]

    assert run(1) == run(1) == run(2, random_state=1) != run(2)


def test_repeats_average_predictions_not_errors():
    x, y, group = table()
    x, tested = np.nan_to_num(x), group == TEST
    scaled = StandardScaler().fit(x[~tested]).transform(x)
    trees = [ExtraTreesRegressor(1, random_state=seed).fit(scaled[~tested], y[~tested]) for seed in (0, 1, 2)]
    mean = np.mean([tree.predict(scaled[tested]) for tree in trees], axis=0)
    found = errors_of(
        dataset_of(x, y, group), Learner.of(ExtraTreesRegressor(1), None), "mae", VECTORS[-1:], repeats=3
    )
    assert found[0, 1] == pytest.approx(np.abs(mean - y[tested]).mean())


def test_a_regressor_given_classes_fails_with_the_cause():
    outcomes = evaluate(dataset_of(*table(3), 3), Learner.of(Ridge(), None), "error", VECTORS[:1])
    assert "regressor" in outcomes.failures[1] and np.isnan(outcomes.arrays["test_error"]).all()
