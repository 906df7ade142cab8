"""What a user's learner can count on: its classes, its seed, its weights, and checks skipped harmlessly."""

import random
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import numpy as np
import pytest
from lightgbm import LGBMRegressor
from sklearn import ensemble, linear_model, tree
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV, KFold, ShuffleSplit
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler
from xgboost import XGBClassifier, XGBRegressor

from fullrobin.common.dataset import Dataset
from fullrobin.common.learners.evaluate import Evaluator
from fullrobin.common.learners.python.conventions import set_seed
from fullrobin.common.learners.python.fitter import PythonFitter
from fullrobin.common.learners.python.preparation import Moments, Scaling
from fullrobin.common.learners.python.routing import weight_keywords
from fullrobin.common.learners.registry import Learner
from fullrobin.common.workload import Workload

RANDOM = np.random.default_rng(0)
X, GROUP = RANDOM.normal(size=(120, 3)), np.arange(120) // 30
Y = X[:, 0] + RANDOM.normal(size=120)
NUMBERS = Dataset.of(X, Y, GROUP, held_back=1)
TESTED, VECTORS = GROUP == 3, np.arange(1, 8)


def evaluate(data, model, metric="mse", tasks=VECTORS, seed=0, **options):
    workload = Workload(data, Learner.of(model, seed=seed), metric, **options)
    outcomes = Evaluator(workload).evaluate(tasks, Event())
    assert not outcomes.failures
    return outcomes


def scaled_on(rows, x=X):
    return StandardScaler().fit(x[rows]).transform(x)


def test_a_scaling_from_sums_is_that_of_the_rows():
    x = np.column_stack([X[:, 0], 1e9 + X[:, 1], np.where(GROUP == 0, np.nan, X[:, 2] - 1e9), GROUP * 1e90])
    x[::5, 0] = np.nan
    for group in (GROUP, np.arange(120)[::-1]):
        moments = Moments(Dataset.of(x, Y, group))
        for draws in np.random.default_rng(1).integers(0, 3, (20, group.max() + 1), np.uint16):
            draws[-1] += not draws.any()
            rows = x.repeat(draws[group], axis=0).astype(np.longdouble)
            found, expected = moments.scaling(draws), Scaling.of_rows(rows)
            assert found.centre == pytest.approx(expected.centre.astype(float), rel=1e-13)
            assert found.spread == pytest.approx(expected.spread.astype(float), rel=1e-9)


@pytest.mark.parametrize("size", [0.3, -3e-9, 3e12])
def test_rounding_is_not_variation(size):
    noisy = np.where(TESTED, 2 * size, np.where(np.arange(120) % 2, size, np.nextafter(size, 0)))
    padded = Dataset.of(np.column_stack([X, noisy]), Y, GROUP, held_back=1)
    errors = [evaluate(data, LinearRegression()).arrays["test_error"] for data in (padded, NUMBERS)]
    assert errors[0] == pytest.approx(errors[1])


@pytest.mark.parametrize("metric", ["error", "log-loss"])
def test_classes_are_numbered_afresh_for_each_training(metric):
    # The first group lacks class 0, and the second has only class 2.
    y = np.select([GROUP == 0, GROUP == 1], [1 + (Y > 0), 2], np.digitize(Y, [-0.5, 0.5])).astype(float)
    data, model = Dataset.of(X, y, GROUP, 3, held_back=1), XGBClassifier(n_estimators=3, n_jobs=1)
    extras = evaluate(data, model, metric, predicting=(0b100, 0b010)).extras
    x = scaled_on(GROUP == 0)
    expected = clone(model).fit(x[:30], y[:30] - 1).predict_proba(x[TESTED])
    assert extras[0b100]["held_out"] == pytest.approx(np.column_stack([np.zeros(30), expected]))
    assert (extras[0b010]["held_out"] == [0, 0, 1]).all()


def test_class_weights_follow_their_classes():
    y = np.where(GROUP == 0, 1 + (Y > 0), np.digitize(Y, [-0.5, 0.5])).astype(float)
    model = LogisticRegression(class_weight={0: 9, 1: 5})
    found = evaluate(Dataset.of(X, y, GROUP, 3, held_back=1), model, "brier", predicting=(4,)).extras[4]
    x = scaled_on(GROUP == 0)
    expected = LogisticRegression(class_weight={1: 5}).fit(x[:30], y[:30]).predict_proba(x[TESTED])
    assert found["held_out"][:, 1:] == pytest.approx(expected) and model.class_weight == {0: 9, 1: 5}


@pytest.mark.parametrize("threshold", [0.2, 0.5, 0.8])
def test_errors_are_those_of_predict_and_held_out_rows_have_probabilities(threshold):
    y, x = (Y > 0).astype(float), scaled_on(~TESTED)
    model = FixedThresholdClassifier(LogisticRegression(), threshold=threshold)
    outcomes = evaluate(
        Dataset.of(X, y, GROUP, 2, held_back=1), model, "error", VECTORS[-1:], predicting=(7,)
    )
    fitted, found = clone(model).fit(x[~TESTED], y[~TESTED]), outcomes.extras[7]["held_out"]
    chosen, probabilities = fitted.predict(x[TESTED]), fitted.predict_proba(x[TESTED])
    assert outcomes.arrays["test_error"][0] == pytest.approx(np.mean(chosen != y[TESTED]))
    assert (outcomes.extras[7]["chosen"] == chosen).all() and found == pytest.approx(probabilities)


class Gambler:
    def fit(self, x, y):
        self.guess = np.random.normal() + sum(random.random() for _ in range(20_000)) % 1

    def predict(self, x):
        return self.guess + np.random.normal(size=len(x))


def test_the_seed_decides_the_global_generators_on_any_thread_and_leaves_them_as_they_were():
    def errors(seed):
        return evaluate(NUMBERS, Gambler(), seed=seed).arrays["test_error"].tolist()

    np.random.seed(5), random.seed(5)
    assert errors(1) == errors(1) != errors(2)
    evaluator = Evaluator(Workload(NUMBERS, Learner.of(Gambler(), seed=1), "mse"))
    with ThreadPoolExecutor(3) as pool:
        threaded = list(pool.map(lambda task: evaluator.evaluate(task, Event()), VECTORS[:, None]))
    assert [each.arrays["test_error"][0] for each in threaded] == errors(1)
    assert (np.random.random(), random.random()) == (
        np.random.RandomState(5).rand(),
        random.Random(5).random(),
    )


def test_the_seed_reaches_a_searchs_splitter_and_candidates():
    splitter, candidates = KFold(2, shuffle=True), [tree.ExtraTreeRegressor(), XGBRegressor(random_state=3)]
    search = GridSearchCV(make_pipeline(Ridge()), {"ridge": candidates}, cv=splitter)
    set_seed(search, 7)
    seeded = [search.cv, *candidates, search.estimator[0], splitter]
    assert [each.random_state for each in seeded] == [7, 7, 3, 7, None]

    def errors(seed, random_state=None):
        cv = ShuffleSplit(1, test_size=5, random_state=random_state)
        model = GridSearchCV(Ridge(), {"alpha": [0.1, 30, 1000]}, cv=cv)
        return evaluate(NUMBERS, model, seed=seed).arrays["test_error"].tolist()

    assert errors(1) == errors(2, random_state=1) != errors(2)


class Witness(RegressorMixin, BaseEstimator):
    def fit(self, x, y, sample_weight=None):
        self.y_, self.weights_ = y, sample_weight

    def predict(self, x):
        return np.zeros(len(x))


def member(model, draws=(2, 0, 1, 0), **options):
    fitter = PythonFitter(Workload(NUMBERS, Learner.of(model), "mse", keep_models=True, **options))
    return fitter.fit_model(np.array(draws, np.uint16))


def test_a_row_drawn_twice_goes_in_once_with_a_weight():
    (seen,) = member(Witness()).estimators
    assert seen.y_.tolist() == Y[GROUP % 2 == 0].tolist() and seen.weights_.tolist() == [2] * 30 + [1] * 30
    assert member(Witness(), (1, 0, 1, 0)).estimators[0].weights_ is None
    assert len(member(Witness(), as_drawn=True).estimators[0].y_) == 90
    assert member(KNeighborsRegressor()).estimators[0].n_samples_fit_ == 90


STEPS = make_pipeline(PolynomialFeatures(), StandardScaler(), Ridge())
STEPS_WEIGHTS = ["standardscaler__sample_weight", "ridge__sample_weight"]
WEIGHTS = [
    (STEPS, STEPS_WEIGHTS),
    (GridSearchCV(STEPS, {"ridge__alpha": [1]}, cv=2), STEPS_WEIGHTS),
    (TransformedTargetRegressor(STEPS), STEPS_WEIGHTS),
    (ensemble.VotingRegressor([("a", Ridge())]), ["sample_weight"]),
    (ensemble.StackingRegressor([("a", Ridge())], cv=2), ["sample_weight"]),
    (ensemble.HistGradientBoostingRegressor(max_iter=1), ["sample_weight"]),
    (LGBMRegressor(n_estimators=1, n_jobs=1, verbose=-1), ["sample_weight"]),
    (make_pipeline(StandardScaler(), KNeighborsRegressor()), []),
    (GridSearchCV(STEPS, {"ridge": [KNeighborsRegressor()]}, cv=2), []),
    (ensemble.VotingRegressor([("a", Ridge()), ("b", STEPS)]), []),
]


@pytest.mark.filterwarnings("ignore:The scoring")
@pytest.mark.parametrize(("model", "keywords"), WEIGHTS, ids=lambda each: type(each).__name__)
def test_weights_reach_every_step_that_takes_them(model, keywords):
    assert weight_keywords(model) == keywords
    assert member(model).predict(X).shape == (120, 1)


def test_weights_mean_what_repeated_rows_do():
    assert member(STEPS).predict(X) == pytest.approx(member(STEPS, as_drawn=True).predict(X))


@pytest.mark.parametrize(
    "model",
    [
        Ridge(),
        Ridge(0),
        Ridge(fit_intercept=False),
        Ridge(positive=True),
        linear_model.Lasso(0.1),
        linear_model.SGDRegressor(),
        LogisticRegression(),
        KNeighborsRegressor(),
        tree.DecisionTreeRegressor(),
        tree.ExtraTreeClassifier(class_weight="balanced"),
        ensemble.RandomForestClassifier(2),
    ],
    ids=lambda model: type(model).__name__,
)
def test_skipping_checks_after_the_first_training_changes_no_bit(model):
    classes = 3 if hasattr(model, "predict_proba") else 0
    data = Dataset.of(X, np.digitize(Y, [-0.5, 0.5]).astype(float), GROUP, 3) if classes else NUMBERS
    plan = np.array([[1, 0, 1, 1], [0, 1, 0, 0], [2, 1, 0, 1], [1, 1, 1, 0]], np.uint16)
    plan = plan[:, : data.splits.training_groups]
    options = {"metric": "brier" if classes else "mse", "plan": plan, "keep_models": True}
    together = evaluate(data, model, tasks=np.arange(4), **options).arrays["predictions"]
    alone = [evaluate(data, model, tasks=np.array([task]), **options) for task in range(4)]
    assert together.tobytes() == b"".join(each.arrays["predictions"].tobytes() for each in alone)


def test_what_scikit_learn_refuses_is_still_refused_after_a_sound_training():
    def failures(x, y, model):
        workload = Workload(Dataset.of(x, y, GROUP, held_back=1), Learner.of(model), "mse")
        return Evaluator(workload).evaluate(np.array([0b100, 0b010]), Event()).failures

    negative_later = np.where(GROUP == 1, -1.0, 1.0)
    assert list(failures(X, negative_later, tree.DecisionTreeRegressor(criterion="poisson"))) == [0b010]
    tiny_later = np.where(GROUP[:, None] == 1, X * 1e-50, X)
    with pytest.warns(RuntimeWarning):
        assert list(failures(tiny_later, Y, tree.DecisionTreeRegressor())) == [0b010]
