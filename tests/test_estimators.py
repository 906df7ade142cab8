"""The committees as scikit-learn estimators."""

import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from fullrobin import CommitteeClassifier, CommitteeRegressor, InputError
from fullrobin.tables import Reading, Roles, committee_problem

from support.committees import noisy_plane

X, Y = noisy_plane(40)


@pytest.mark.slow
@pytest.mark.parametrize("kind", [CommitteeRegressor, CommitteeClassifier])
def test_check_estimator(kind):
    results = check_estimator(kind(members=10, threads=1), on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 40


def test_a_pipeline_passes_groups_on():
    pipeline = make_pipeline(StandardScaler(), CommitteeRegressor(members=np.int64(20), seed=np.int64(1)))
    assert cross_val_score(pipeline, X, Y, cv=3).min() > 0.7
    pipeline.fit(X, Y, committeeregressor__groups=list("abcdefgh") * 5)
    assert (pipeline[-1].summary_["resampled"], pipeline[-1].summary_["resampled_unit"]) == (8, "group")


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_frame_may_hold_text_and_gaps(frame):
    soil = ["clay", "sand"] * 20
    table = frame({"id": [None, *X[1:, 0].tolist()], "soil": soil})
    committee = CommitteeRegressor(members=20).fit(table, X[:, 0] + 10 * (np.array(soil) == "sand"))
    new = frame({"id": [1.0, -1.0], "soil": ["sand", "clay"]})
    assert committee.predict(new) == pytest.approx([11, -1], abs=0.7)


def test_more_than_ten_classes_keep_their_names():
    x = np.repeat(np.eye(12), 6, axis=0)
    names = np.array([f"kind {number}" for number in x.argmax(axis=1)])
    committee = CommitteeClassifier(members=20, params={"hidden": 16, "decay": 0.01}).fit(x, names)
    assert committee.classes_.tolist() == sorted(set(names))
    assert committee.predict(x).tolist() == names.tolist()


def test_an_object_trains_on_an_executor_which_clones_share_and_pickles_drop():
    with ThreadPoolExecutor(1) as executor:
        committee = clone(
            CommitteeRegressor(learner=Ridge(), method="group-cv", members=2, executor=executor)
        )
        assert committee.executor is executor
        committee.fit(X, Y)
    scores = cross_val_score(
        make_pipeline(StandardScaler(), Ridge()), X, Y, cv=40, scoring="neg_mean_squared_error"
    )
    assert committee.estimates_["cv"] == pytest.approx(-scores.mean())
    assert (pickle.loads(pickle.dumps(committee)).predict(X) == committee.predict(X)).all()


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (40, {"method": "boostrap"}, "Did you mean 'bootstrap'"),
        (40, {"fuser": "vote"}, "no regression fuser"),
        (40, {"loss": "error"}, "Choose from mae, mase"),
        (40, {"members": 2.5}, "whole number"),
        (40, {"members": 501, "fuser": "olc"}, "to 500 with the fuser olc"),
        (40, {"seed": None}, "seed must be a whole number"),
        (40, {"folds": 41}, "from 2 to 40"),
        (40, {"params": {"hidden": 1000}, "repeats": 1000}, "Each member would keep"),
        (60_000, {"members": 2000}, "fewer --members"),
        (100_001, {}, "up to 100,000 rows"),
    ],
)
def test_what_cannot_be_built_is_refused(rows, options, message):
    with pytest.raises(InputError, match=message):
        CommitteeRegressor(**options).fit(*noisy_plane(rows))


def test_without_scikit_learn_only_the_estimators_fail():
    code = (
        "import sys; sys.modules['sklearn'] = None; import fullrobin as f; print('in'); f.CommitteeRegressor"
    )
    done = subprocess.run([sys.executable, "-P", "-c", code], capture_output=True, text=True)
    assert done.stdout == "in\n" and "pip install scikit-learn" in done.stderr


def test_90_percent_intervals_cover_the_slump_table(real_data):
    roles = Roles("Compressive Strength (28-day)(Mpa)", drop="SLUMP(cm),FLOW(cm)")
    data = committee_problem(real_data / "scarce/slump_test.data", Reading(), roles)[0].dataset
    inside = []
    for train, test in KFold(5, shuffle=True, random_state=0).split(data.x):
        lower, upper = CommitteeRegressor().fit(data.x[train], data.y[train]).predict_interval(data.x[test]).T
        inside.extend((lower <= data.y[test]) & (data.y[test] <= upper))
    assert data.x.shape == (103, 7) and 0.85 <= np.mean(inside) < 1


def test_random_state_takes_the_place_of_the_seed():
    x, y = noisy_plane(20)

    def error(**seeding):
        return CommitteeRegressor(members=10, **seeding).fit(x, y).estimates_["committee"]

    assert error(random_state=np.int64(7)) == error(seed=7) != error()
    assert error(random_state=np.random.RandomState(1)) == error(random_state=np.random.RandomState(1))


def test_an_identifier_among_the_columns_is_resampled_by_and_said():
    subject = np.repeat(np.arange(20), 6)
    x, y = noisy_plane(20)
    x = np.column_stack([subject, x[subject] + noisy_plane(120, 1)[0] / 50])
    y = np.random.default_rng(1).normal(size=20)[subject]
    with pytest.warns(UserWarning, match="the same 'x0' seem to be of one subject"):
        committee = CommitteeRegressor(members=30).fit(x, y)
    assert committee.verdict_["scope"] == "new groups" and committee.verdict_["answer"] != "better"
    assert np.isfinite(committee.predict_interval([[500, 0, 0]])).all()
    by_row = CommitteeRegressor(members=30, independent_rows=True)
    assert "leak" in by_row.fit(x, y).verdict_["reason"]
    assert by_row.set_params(vouch="x0").fit(x, y).verdict_["answer"] == "better"


def test_an_unlike_row_gets_a_warning_and_no_interval():
    committee, new = CommitteeRegressor(members=20).fit(X, Y), [[0, 0], [np.nan, np.nan], [20, 0]]
    with pytest.warns(UserWarning, match="2 of 3 rows"):
        assert np.isnan(committee.predict_interval(new)[:, 0]).tolist() == [False, True, True]
    assert (committee.unlike_training(new) != "").tolist() == [False, True, True]


def test_held_out_predictions_name_their_classes():
    names = np.where(Y > 3, "high", "low")
    committee = CommitteeClassifier(members=20).fit(X, names, groups=list("abcdefgh") * 5)
    held_out = committee.predictions()
    assert list(held_out) == ["row", "group", "target", "prediction", "p(high)", "p(low)"]
    assert held_out["target"].tolist() == names.tolist() and held_out["group"][1] == "b"
    assert (held_out["prediction"] != names).mean() == pytest.approx(committee.estimates_["committee"])


def test_a_missing_value_code_is_not_learnt():
    x = np.random.default_rng(0).normal(size=(40, 1))
    y, blank = 2 * x[:, 0], x.copy()
    x[3], blank[3] = -999, np.nan
    settings = {"learner": "linear", "members": 10}
    with pytest.raises(ValueError, match="has -999"):
        CommitteeRegressor(**settings).fit(x, y)
    expected = CommitteeRegressor(**settings).fit(blank, y).predict(blank)
    assert (CommitteeRegressor(missing=-999, **settings).fit(x, y).predict(x) == expected).all()
    assert (CommitteeRegressor(real=-999, **settings).fit(x, y).predict(x) != expected).any()
