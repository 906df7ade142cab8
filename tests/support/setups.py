"""Models as people build them, each with data that it suits. `cross_val_predict` is the oracle.

A worker builds one by name: `support.setups:model` with the parameter `name`.
"""

import importlib
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse
import sklearn
from sklearn import calibration, compose, ensemble, feature_selection, linear_model, multiclass, svm
from sklearn import model_selection as selection
from sklearn.base import (
    BaseEstimator,
    ClassifierMixin,
    RegressorMixin,
    TransformerMixin,
    clone,
    is_classifier,
)
from sklearn.feature_extraction import DictVectorizer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import make_scorer, recall_score
from sklearn.naive_bayes import MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler, TargetEncoder
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import fullrobin

ROWS, RANDOM = 150, np.random.default_rng(0)
SITE = np.array(["S10", "S2", "S1", "S30", "S4"])[RANDOM.permutation(ROWS) % 5]
"""As text, they sort otherwise than a reader would put them."""
Z = RANDOM.normal(size=(ROWS, 3))
X = Z * [1, 20, 0.1] + [0, 50, 3]
Y = Z[:, 0] + Z[:, 1] / 2 + RANDOM.normal(0, 0.8, ROWS)
HIGH, THIRD = Y > 0.5, np.digitize(Y, [-0.5, 0.5])
SICK, GRADE = np.where(HIGH, "Sick", "healthy"), np.array(["g10", "g2", "G3"])[THIRD]
FRAME = pd.DataFrame(X, columns=["dose", "age", "ratio"], index=RANDOM.permutation(ROWS) * 7)
MIXED = FRAME.assign(colour=np.array(["red", "Red", "blue"])[(THIRD + (Z[:, 2] > 1)) % 3])
CODED = MIXED.astype({"colour": "category"}).assign(age=FRAME.age.where(FRAME.age < 75))
NOTES = [f"{'fever cough' if z > 0 else 'rested well'} case{row}" for row, z in enumerate(Z[:, 0])]
TRIALS = (RANDOM.normal(size=(ROWS, 3, 8)) + Z[:, :, None]).astype(np.float32)
SERIES = pd.Series(Y, FRAME.index, name="outcome")


@dataclass(frozen=True)
class SetUp:
    make: Callable
    X: object = field(default_factory=lambda: X)
    y: object = field(default_factory=lambda: Y)
    groups: str | None = None
    """The argument of `fit` that takes them."""
    weights: str | None = None
    config: dict = field(default_factory=dict)
    options: dict = field(default_factory=dict)
    on_workers: bool = True
    tolerance: float = 1e-9


class ByBatch(RegressorMixin, BaseEstimator):
    """It centres the rows that it is asked about, and weighs its own by their groups."""

    def fit(self, X, y, groups):
        weights = 1.0 + (np.asarray(groups) == "S10")
        self.ridge_ = Ridge().fit(X - X.mean(axis=0), y, sample_weight=weights)
        return self

    def predict(self, X):
        return self.ridge_.predict(X - X.mean(axis=0))


class FromIndex(RegressorMixin, BaseEstimator):
    def fit(self, X, y):
        self.ridge_ = Ridge().fit(self._inputs(X), y.loc[X.index].rename(y.name.upper()))
        return self

    def predict(self, X):
        return self.ridge_.predict(self._inputs(X))

    def _inputs(self, X):
        return np.column_stack([X.dose, X.index % 3])


class FromNames(TransformerMixin, BaseEstimator):
    """Stands for a step that loads each file."""

    def fit(self, X, y=None):
        return self

    def transform(self, X):
        return Z[[int(name.stem) for name in X]]


class Recordings:
    """It can only be counted and indexed, like a data set of PyTorch."""

    def __len__(self):
        return ROWS

    def __getitem__(self, row):
        return {"signal": TRIALS[row]}


class Network(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        import torch

        torch.manual_seed(1)
        self.classes_, numbers = np.unique(y, return_inverse=True)
        layers = [torch.nn.Conv1d(3, 4, 3), torch.nn.Tanh(), torch.nn.Flatten(), torch.nn.Linear(24, 3)]
        self.network_ = torch.nn.Sequential(*layers)
        steps = torch.optim.Adam(self.network_.parameters(), 0.03)
        for _ in range(15):
            steps.zero_grad()
            outputs = self.network_(torch.as_tensor(X))
            torch.nn.functional.cross_entropy(outputs, torch.as_tensor(numbers)).backward()
            steps.step()
        return self

    def predict_proba(self, X):
        import torch

        return self.network_(torch.as_tensor(X)).softmax(1).detach().numpy()

    def predict(self, X):
        return self.classes_[self.predict_proba(X).argmax(axis=1)]


def _mean_over_time(trials):
    return np.array([trial.mean(axis=-1) for trial in trials])


def _signals(recordings):
    return _mean_over_time([each["signal"] for each in recordings])


def _by_expression(frame):
    import polars

    return frame.select(polars.col("dose", "age") ** 2).to_numpy()


def _squared_dose(frame):
    return frame.assign(square=frame["dose"] ** 2)


def _logistic(**parameters):
    return LogisticRegression(solver="newton-cholesky", **parameters)


def _search(scoring, cv=3, **grid):
    return selection.GridSearchCV(_logistic(), grid or {"C": [0.001, 1]}, scoring=scoring, cv=cv)


def _after(function, model):
    return make_pipeline(FunctionTransformer(function), model)


def _encoded(encoder, model):
    return make_pipeline(
        compose.make_column_transformer((encoder, ["colour"]), remainder="passthrough"), model
    )


def _of(module, class_name, /, **parameters):
    """Libraries are imported only by the set-ups that use them."""
    return lambda: getattr(importlib.import_module(module), class_name)(**parameters)


def _sampled(module, sampler):
    def make():
        steps = StandardScaler(), _of(f"imblearn.{module}", sampler, random_state=1)(), _logistic()
        return importlib.import_module("imblearn.pipeline").make_pipeline(*steps)

    return make


def _skorch():
    import torch

    torch.manual_seed(1)
    options = {"max_epochs": 5, "train_split": None, "verbose": 0}
    return importlib.import_module("skorch").NeuralNetRegressor(torch.nn.Linear(3, 1), **options)


def _weighted_steps():
    scaler = StandardScaler().set_fit_request(sample_weight=False)
    return make_pipeline(scaler, Ridge().set_fit_request(sample_weight=True))


WEIGHTS, ROUTING = RANDOM.uniform(0.5, 3, ROWS), {"enable_metadata_routing": True}
GROUPED, TREE = selection.GroupKFold(3), {"max_depth": 3, "random_state": 1}
TREES = {"n_estimators": 4, "random_state": 1}
LIGHTGBM = {"min_child_samples": 4, "min_data_per_group": 4, "verbose": -1, **TREES}
CATBOOST = {"iterations": 5, "verbose": 0, "allow_writing_files": False}
RECALL = make_scorer(recall_score, pos_label="Sick")

LIGHT = {
    "ridge": SetUp(Ridge),
    "logistic, 0 and 1": SetUp(_logistic, y=HIGH * 1),
    "logistic, true and false": SetUp(_logistic, FRAME, HIGH),
    "logistic, 1.0 and 5.0": SetUp(_logistic, y=1.0 + 4 * HIGH),
    "neighbours, three labels": SetUp(KNeighborsClassifier, X.tolist(), GRADE.tolist()),
    "support vectors": SetUp(svm.SVC, y=pd.Series(SICK, dtype="category")),
    "kernel": SetUp(lambda: svm.SVC(kernel="precomputed"), Z @ Z.T, SICK),
    "forest": SetUp(lambda: ensemble.RandomForestClassifier(**TREES), y=GRADE),
    "tree with gaps": SetUp(lambda: DecisionTreeRegressor(**TREE), CODED.iloc[:, :3]),
    "boosting with categories": SetUp(lambda: ensemble.HistGradientBoostingRegressor(max_iter=4), CODED),
    "recall of 1 beside 2": SetUp(lambda: _search("recall"), y=2 - HIGH),
    "recall of a name": SetUp(lambda: _search(RECALL), y=SICK),
    "class weights in a grid": SetUp(lambda: _search("f1", class_weight=[{1: 9}, {2: 3}]), y=1 + HIGH),
    "named class weights": SetUp(lambda: _logistic(class_weight={"Sick": 9}), y=SICK),
    "threshold": SetUp(
        lambda: selection.FixedThresholdClassifier(_logistic(), threshold=0.2, pos_label=1), y=2 - HIGH
    ),
    "tuned threshold": SetUp(
        lambda: selection.TunedThresholdClassifierCV(_logistic(), thresholds=5, cv=2), y=SICK
    ),
    "search by groups": SetUp(lambda: _search("neg_log_loss", GROUPED), y=SICK, groups="groups"),
    "search by groups, as a step": SetUp(
        lambda: make_pipeline(StandardScaler(), _search("accuracy", GROUPED, C=[0.03, 0.1, 1])),
        y=THIRD,
        groups="gridsearchcv__groups",
    ),
    "elimination by groups": SetUp(lambda: feature_selection.RFECV(Ridge(), cv=GROUPED), groups="groups"),
    "calibration by groups": SetUp(
        lambda: calibration.CalibratedClassifierCV(svm.SVC(), cv=GROUPED), Z, SICK, "groups", config=ROUTING
    ),
    "routed weights": SetUp(_weighted_steps, weights="sample_weight", config=ROUTING),
    "weights": SetUp(lambda: make_pipeline(Ridge(300)), weights="ridge__sample_weight"),
    "groups by name": SetUp(ByBatch, groups="groups"),
    "frames between steps": SetUp(
        lambda: make_pipeline(StandardScaler(), FunctionTransformer(_squared_dose), Ridge()),
        FRAME,
        config={"transform_output": "pandas"},
    ),
    "frozen": SetUp(lambda: FrozenEstimator(Ridge().fit(X[:20], Y[:20]))),
    "voting": SetUp(
        lambda: ensemble.VotingClassifier(
            [("a", _logistic(class_weight={0: 5})), ("b", DecisionTreeClassifier(**TREE))], voting="soft"
        ),
        y=1 + HIGH,
    ),
    "stacking": SetUp(lambda: ensemble.StackingRegressor([("a", Ridge()), ("b", svm.SVR())], Ridge(), cv=2)),
    "bagging": SetUp(lambda: ensemble.BaggingClassifier(**TREES), y=10 * THIRD),
    "one against the rest": SetUp(lambda: multiclass.OneVsRestClassifier(_logistic()), y=GRADE),
    "transformed target": SetUp(
        lambda: compose.TransformedTargetRegressor(func=np.sinh, inverse_func=np.arcsinh)
    ),
    "counts": SetUp(linear_model.PoissonRegressor, Z, THIRD, options={"metric": "poisson"}),
    "one-hot": SetUp(lambda: _encoded(OneHotEncoder(), Ridge()), MIXED, SERIES),
    "target encoding": SetUp(
        lambda: _encoded(TargetEncoder(cv=selection.KFold(3)), _logistic()),
        MIXED,
        pd.Series(SICK, MIXED.index),
    ),
    "index": SetUp(FromIndex, FRAME, SERIES),
    "polars": SetUp(
        lambda: _after(_by_expression, Ridge()), lambda: _of("polars", "DataFrame", data=FRAME)()
    ),
    "text in a list": SetUp(lambda: make_pipeline(TfidfVectorizer(), MultinomialNB()), NOTES, SICK),
    "text in a series": SetUp(
        lambda: make_pipeline(TfidfVectorizer(), Ridge()), pd.Series(NOTES, FRAME.index)
    ),
    "text in an array": SetUp(lambda: make_pipeline(TfidfVectorizer(), Ridge()), np.array(NOTES)),
    "sparse": SetUp(MultinomialNB, scipy.sparse.coo_matrix(Z.clip(0)), HIGH * 1),
    "sparse array": SetUp(lambda: Ridge(solver="lsqr"), scipy.sparse.csc_array(Z.clip(0))),
    "trials": SetUp(lambda: _after(_mean_over_time, _logistic()), TRIALS, SICK),
    "trials of many lengths": SetUp(
        lambda: _after(_mean_over_time, Ridge()), [trial[:, row % 4 :] for row, trial in enumerate(TRIALS)]
    ),
    "files": SetUp(
        lambda: make_pipeline(FromNames(), Ridge()), [Path(f"scans/{n}.png") for n in range(ROWS)]
    ),
    "records": SetUp(
        lambda: make_pipeline(DictVectorizer(sparse=False), Ridge()),
        MIXED.to_dict("records"),
        on_workers=False,
    ),
    "data set": SetUp(lambda: _after(_signals, Ridge()), Recordings(), on_workers=False),
}
HEAVY = {
    "lightgbm": SetUp(_of("lightgbm", "LGBMRegressor", **LIGHTGBM), CODED),
    "lightgbm, named classes": SetUp(
        _of("lightgbm", "LGBMClassifier", class_weight={"Sick": 3, "healthy": 1}, **LIGHTGBM), FRAME, SICK
    ),
    "xgboost": SetUp(_of("xgboost", "XGBRegressor", enable_categorical=True, **TREES), CODED),
    "xgboost, three classes": SetUp(_of("xgboost", "XGBClassifier", **TREES), y=THIRD),
    "catboost": SetUp(_of("catboost", "CatBoostRegressor", cat_features=("colour",), **CATBOOST), MIXED),
    "catboost, three labels": SetUp(_of("catboost", "CatBoostClassifier", **CATBOOST), y=GRADE),
    "catboost, true and false": SetUp(_of("catboost", "CatBoostClassifier", **CATBOOST), FRAME, HIGH),
    "oversampling": SetUp(_sampled("over_sampling", "SMOTE"), y=SICK),
    "undersampling": SetUp(_sampled("under_sampling", "RandomUnderSampler"), FRAME, 1 + HIGH),
    "balanced forest": SetUp(_of("imblearn.ensemble", "BalancedRandomForestClassifier", **TREES), y=GRADE),
    "pytorch": SetUp(Network, TRIALS, GRADE, tolerance=1e-5),
    "skorch": SetUp(_skorch, Z.astype(np.float32), Y.astype(np.float32)[:, None], tolerance=1e-5),
}
SETUPS = LIGHT | HEAVY


def model(name):
    return SETUPS[name].make()


def check(name, by_name=False, **where):
    """Assert that fullrobin's held-out predictions are scikit-learn's, and give its result."""
    setup = SETUPS[name]
    inputs = setup.X() if callable(setup.X) else setup.X
    with sklearn.config_context(**setup.config) if setup.config else nullcontext():
        estimator, given = setup.make(), {setup.groups: SITE, setup.weights: WEIGHTS}
        given.pop(None, None)
        folds = list(selection.LeaveOneGroupOut().split(SITE, groups=SITE))
        expected = selection.cross_val_predict(estimator, inputs, setup.y, cv=folds, params=given)
        risks = _risks(estimator, inputs, setup.y, folds, given)
        learner = (
            {"learner": "support.setups:model", "params": {"name": name}}
            if by_name
            else {"learner": estimator}
        )
        weights = {"weights": WEIGHTS} if setup.weights else {}
        result = fullrobin.round_robin(
            inputs, setup.y, SITE, search="quick", **learner, **weights, **setup.options, **where
        )
    found = result.predictions()
    assert not result.summary["failures"] and found.row.tolist() == list(range(ROWS))
    if result.summary["classes"]:
        assert found.prediction.astype(str).tolist() == list(map(_spelt, expected.ravel()))
        assert result.verdict.error == np.mean(expected.ravel() != np.asarray(setup.y))
    else:
        np.testing.assert_allclose(found.prediction, expected.ravel(), setup.tolerance, setup.tolerance)
    assert bool(result.summary["classes"]) == is_classifier(estimator)
    for label, column in risks.items():
        np.testing.assert_allclose(found[f"p({label})"], column, 0, max(setup.tolerance, 1e-7))
    return result


def _risks(estimator, inputs, y, folds, given):
    """By class. `cross_val_predict` would number the classes first, which is the very fault to look for."""
    if not (is_classifier(estimator) and hasattr(estimator, "predict_proba")):
        return {}
    found = selection.cross_validate(
        clone(estimator),
        inputs,
        y,
        cv=folds,
        params=given,
        return_estimator=True,
        scoring=_keep_risks(kept := []),
    )
    classes, risks = found["estimator"][0].classes_, np.concatenate(kept)
    order = np.argsort(np.concatenate([tested for _, tested in folds]))
    return dict(zip(map(_spelt, classes), risks[order].T, strict=True))


def _keep_risks(kept):
    return lambda fitted, inputs, y: kept.append(fitted.predict_proba(inputs)) or 0.0


def _spelt(label):
    return str(label).removesuffix(".0")
