"""`result.model()` is what fitting the learner by hand would give."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fullrobin

from support.setups import FRAME, GRADE, HIGH, MIXED, SETUPS, SITE, X, Y, Z

SCALED = make_pipeline(StandardScaler(), Ridge())


@pytest.fixture(scope="module")
def here():
    with ThreadPoolExecutor(1) as pool:
        yield {"executor": pool, "search": "quick"}


@pytest.mark.parametrize(
    "name",
    [
        *("ridge", "forest", "threshold", "kernel", "one-hot", "boosting with categories", "index"),
        *("frames between steps", "logistic, true and false", "text in a series", "trials", "records"),
    ],
)
def test_your_own_learner(name, here):
    setup = SETUPS[name]
    with config_context(**setup.config):
        result = fullrobin.round_robin(setup.X, setup.y, SITE, learner=setup.make(), **here)
        own = setup.make().fit(setup.X, setup.y)
        expected = own.predict(setup.X[:9])
    model = pickle.loads(pickle.dumps(result.at(0.1).model()))
    assert model.predict(setup.X[:9]).tolist() == pytest.approx(expected.tolist())
    assert type(model.estimator) is type(own)
    if hasattr(own, "predict_proba"):
        assert model.classes_.tolist() == own.classes_.tolist()
        assert model.predict_proba(setup.X) == pytest.approx(own.predict_proba(setup.X))


@pytest.mark.parametrize("learner", ["linear", Ridge()])
def test_a_table_may_come_in_another_order_and_without_its_target(learner, here):
    table = MIXED.assign(y=Y, site=SITE)
    model = fullrobin.round_robin(table, "y", "site", learner=learner, **here).model()
    numbers = pd.get_dummies(MIXED.replace("Red", "red"))
    assert model.predict(MIXED.iloc[:5, ::-1]) == pytest.approx(SCALED.fit(numbers, Y).predict(numbers[:5]))
    with pytest.raises(fullrobin.InputError, match="no column 'age'"):
        model.predict(MIXED.drop(columns="age"))


def test_test_rows_are_used_only_when_asked_for():
    result, trains = fullrobin.round_robin(X, Y, SITE, learner="linear", test=["S1"]), SITE != "S1"
    assert result.model().predict(X) == pytest.approx(SCALED.fit(X[trains], Y[trains]).predict(X))
    assert result.model(with_test_rows=True).predict(X) == pytest.approx(SCALED.fit(X, Y).predict(X))


@pytest.mark.parametrize("learner", ["mlp", "backprop"])
def test_a_network_is_the_one_that_was_tested(learner):
    result = fullrobin.round_robin(Z, GRADE, SITE, learner=learner, test=["S1"], search="quick", repeats=2)
    model, tested = result.model(), result.predictions()
    assert model.predict(Z[SITE == "S1"]).tolist() == tested.prediction.tolist()
    assert model.predict_proba(Z[SITE == "S1"]) == pytest.approx(
        tested[[f"p({c})" for c in model.classes_]].values
    )


def test_an_event_among_many_classes_is_named(here):
    model = fullrobin.round_robin(Z, GRADE, SITE, learner=LogisticRegression(), event="G3", **here).model()
    expected = LogisticRegression().fit(Z, GRADE == "G3").predict(Z)
    assert model.predict(Z).tolist() == np.where(expected, "G3", "not G3").tolist()


def test_a_forecast_looks_beyond_the_table():
    table = pd.DataFrame({"day": pd.date_range("2020-01-01", periods=150), "level": 50 + Y.cumsum()})
    job = {"period": "month", "lags": 2, "changes": True, "test": "2020-05", "search": "quick"}
    result = fullrobin.round_robin(table, "level", "day", learner="linear", **job)
    found, tested = result.model().forecast(table), result.predictions().prediction
    assert found.prediction[-len(tested) - 1 : -1].tolist() == pytest.approx(tested.tolist())
    assert len(found) == 149 and found.columns[0] == "day"


@pytest.mark.parametrize("in_folder", [False, True])
def test_a_comparison_gives_its_choice(in_folder, tmp_path):
    out = tmp_path if in_folder else None
    found = fullrobin.compare(
        FRAME, Y, SITE, ["linear alpha=1e6,1", "linear drop=dose"], search="quick", out=out
    )
    assert found.model().predict(FRAME) == pytest.approx(SCALED.fit(FRAME, Y).predict(FRAME))
    less = FRAME.drop(columns="dose")
    assert found["linear drop=dose"].model().predict(less) == pytest.approx(SCALED.fit(less, Y).predict(less))


def test_a_stored_or_pickled_result_holds_no_rows_and_says_what_to_do(tmp_path):
    result = fullrobin.round_robin(X, HIGH, SITE, learner="linear", out=tmp_path)
    assert X[0, 0].tobytes() not in pickle.dumps(result) + pickle.dumps(result.model())
    for other in (fullrobin.Result.load(tmp_path), pickle.loads(pickle.dumps(result))):
        with pytest.raises(fullrobin.InputError, match="Repeat the call"):
            other.model()


def test_it_is_the_model_that_was_tested_whatever_became_of_the_users_objects(here):
    learner, given = Ridge(), X.copy()
    result = fullrobin.round_robin(given, Y, SITE, learner=learner, **here)
    learner.set_params(alpha=1e6), given.fill(0)
    assert result.model().predict(FRAME) == pytest.approx(Ridge().fit(X, Y).predict(X))


def test_an_array_goes_by_position_and_bare_text_is_refused(here):
    model = fullrobin.round_robin(FRAME, Y, SITE, learner="linear").model()
    assert model.predict(X).tolist() == model.predict(FRAME).tolist()
    with pytest.raises(fullrobin.InputError, match="2 columns, and the model was trained on 3"):
        model.predict(X[:, :2])
    setup = SETUPS["text in a list"]
    with pytest.raises(fullrobin.InputError, match="a list of one"):
        fullrobin.round_robin(setup.X, setup.y, SITE, learner=setup.make(), **here).model().predict("cough")


def test_a_model_without_probabilities_has_no_figures_of_them(here):
    result = fullrobin.round_robin(Z, HIGH, SITE, learner=SETUPS["support vectors"].make(), **here)
    assert (result.verdict.auc, result.verdict.brier) == (None, None) and "no probabilities" in repr(result)
    with pytest.raises(ValueError, match="needs a learner with predict_proba"):
        result.model().predict_proba(Z)
