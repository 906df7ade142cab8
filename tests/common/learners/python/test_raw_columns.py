"""A Pipeline gets the columns as they are, so its errors are those of scikit-learn's own cross-validation."""

import io
import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pytest
from lightgbm import LGBMRegressor
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor, make_column_selector
from sklearn.ensemble import StackingRegressor, VotingRegressor
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, LeaveOneGroupOut, cross_val_predict
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from xgboost import XGBRegressor

import fullrobin
from fullrobin.common.errors import FullrobinError
from fullrobin.common.frame import Frame
from fullrobin.common.given import take
from fullrobin.common.learners.python.fitter import PythonFitter
from fullrobin.common.learners.python.needs import needs_of
from fullrobin.common.learners.registry import Learner
from fullrobin.common.packing import dataset_hash, pack_workload, unpack_workload
from fullrobin.common.workload import Workload
from fullrobin.tables import (
    Reading,
    Roles,
    committee_from_arrays,
    committee_problem,
    new_inputs,
    problem_from_arrays,
    round_robin_problem,
)

from support import commands
from support.pipelines import by_name, shops

TABLE = shops()
X, Y, SITE = TABLE.drop(columns=["site", "y"]), TABLE.y, TABLE.site
NOTES = pd.DataFrame({"note": [f"{colour} item{row}" for row, colour in enumerate(X.colour)]})


def run(*data, **options):
    with ThreadPoolExecutor(1) as pool:
        return fullrobin.round_robin(*data, **{"search": "quick", "metric": "mse", **options}, executor=pool)


def assert_as_in_scikit_learn(model, given, theirs=None, **options):
    expected = cross_val_predict(
        model, given if theirs is None else theirs, Y, groups=SITE, cv=LeaveOneGroupOut()
    )
    result = run(given, Y, SITE, learner=model, **options)
    assert result.predictions().prediction.to_numpy() == pytest.approx(expected, rel=1e-9)
    assert result.verdict.error == pytest.approx(np.mean((expected - Y) ** 2), rel=1e-9)


def received(problem, learner):
    """What the learner gets, once it has crossed the wire."""
    sent = unpack_workload(pack_workload(Workload(problem.dataset, learner, "mse")))
    return take(PythonFitter(replace(sent, learner=learner)).inputs, np.arange(len(sent.dataset.y)))


def from_file(tmp_path, table, model, **roles):
    table.to_csv(tmp_path / "t.csv", index=False)
    learner = Learner.of(model)
    problem = round_robin_problem(tmp_path / "t.csv", Reading(), Roles("y", group="site", **roles), learner)
    return received(problem, learner), problem.labels


class Subclass(Pipeline):
    pass


@pytest.mark.parametrize(
    "model",
    [
        by_name(),
        Subclass(by_name().steps),
        GridSearchCV(by_name(), {"ridge__alpha": [0.1, 10]}, cv=2),
        TransformedTargetRegressor(by_name(), func=np.log, inverse_func=np.exp),
        VotingRegressor([("only", by_name())]),
    ],
    ids=lambda model: type(model).__name__,
)
def test_a_pipeline_gives_scikit_learns_own_errors(model):
    assert_as_in_scikit_learn(model, X)


def test_a_pipeline_that_never_meets_x_does_not_make_it_raw():
    scaler = make_pipeline(StandardScaler())
    assert needs_of(Learner.of(TransformedTargetRegressor(Ridge(), transformer=scaler))).inputs == "either"
    assert (
        needs_of(Learner.of(StackingRegressor([("a", Ridge())], make_pipeline(Ridge())))).inputs == "either"
    )


@pytest.mark.parametrize(
    "given", [X.to_numpy(), X.to_numpy().tolist(), pd.DataFrame(X.to_numpy()).infer_objects()]
)
def test_columns_can_be_chosen_by_position(given):
    steps = [("numbers", SimpleImputer(), [1, 3]), ("labels", OneHotEncoder(), slice(2, 3))]
    model = make_pipeline(ColumnTransformer(steps), Ridge())
    assert_as_in_scikit_learn(model, given, X.to_numpy())


def test_a_plain_array_stays_one():
    model = make_pipeline(FunctionTransformer(lambda x: np.log1p(x[:, ::-1])), Ridge())
    assert_as_in_scikit_learn(model, np.column_stack([np.arange(len(X)), X.age]))


def test_a_polars_frame_keeps_its_names():
    assert_as_in_scikit_learn(by_name(), pl.from_pandas(X))


def test_free_text_can_be_the_only_input():
    model = make_pipeline(ColumnTransformer([("words", TfidfVectorizer(), "note")]), Ridge())
    assert_as_in_scikit_learn(model, NOTES)


@pytest.mark.parametrize(
    "model",
    [
        XGBRegressor(n_estimators=5, enable_categorical=True, n_jobs=1, random_state=0),
        LGBMRegressor(n_estimators=5, min_child_samples=3, min_data_per_group=3, n_jobs=1, verbose=-1),
    ],
    ids=["xgboost", "lightgbm"],
)
def test_boosters_get_native_categories(model):
    given = X.astype({"store_id": "category"}).assign(old=(X.age > 40).where(X.age < 60))
    assert_as_in_scikit_learn(model, given, given.astype({"colour": "category", "old": float}), inputs="raw")


@pytest.mark.parametrize(("labels", "weights"), [(["low", "high"], {"high": 9}), ([1, 2], {1: 9})])
def test_class_weights_go_by_the_users_own_classes(labels, weights):
    y = np.array(labels)[(Y.median() < Y) * 1]
    model = make_pipeline(
        by_name()[0], LogisticRegression(class_weight=weights, solver="newton-cg", tol=1e-9)
    )
    expected = cross_val_predict(model, X, y, groups=SITE, cv=LeaveOneGroupOut())
    result = run(X, y, SITE, learner=model, task="classification", metric="error")
    assert result.predictions().prediction.astype(str).tolist() == expected.astype(str).tolist()


def test_columns_that_only_the_pipeline_can_read_are_no_obstacle():
    given = X.assign(level=["<1", *map(str, np.arange(1, len(X)) / 7)], ratio=np.inf, lists=[[1, 2]] * len(X))
    assert_as_in_scikit_learn(make_pipeline(by_name()[0].set_params(remainder="drop"), Ridge()), given)


def test_a_frame_keeps_its_names_types_and_gaps():
    rows = len(X)
    given = X.assign(
        **{
            " odd  name ": np.float32(1.5),
            "grade": pd.Categorical(np.arange(rows) % 3, [2, 1, 0, 9], ordered=True),
            "band": pd.cut(X.age, 3),
            "flag": X.age > 40,
            "count": pd.array([None, *range(rows - 1)], "Int64"),
            "when": pd.date_range("2020-01-01", periods=rows, tz="Europe/Oslo"),
            "object": X.colour.astype(object),
            "long": 2**60 + np.arange(rows),
            "empty": np.nan,
        }
    ).set_axis(np.arange(rows)[::-1])
    learner = Learner.of(by_name())
    found = received(problem_from_arrays(given, Y, SITE, learner=learner), learner)
    expected = given.assign(band=given.band.cat.rename_categories(str))
    pd.testing.assert_frame_equal(found, expected)


def test_marked_cells_are_missing_and_test_data_share_the_categories():
    given = X.astype({"colour": "category"}).assign(age=X.age.mask(X.age > 60, -1))
    other = given[:3].assign(colour=pd.Categorical(["pink", "red", "none"])).iloc[:, ::-1]
    learner = Learner.of(by_name())
    problem = problem_from_arrays(
        given, Y, SITE, learner=learner, test_data=(other, Y[:3]), missing=[-1, "none"]
    )
    found = received(problem, learner)
    assert found.age[:-3].isna().equals(X.age > 60) and found.colour.dtype == "category"
    assert found.colour[-3:].tolist() == ["pink", "red", np.nan]


def test_a_files_poor_inputs_stay_out_unless_the_pipeline_asks_for_them(tmp_path):
    table = TABLE.assign(day=pd.date_range("2020-01-01", periods=len(X)), row=np.arange(len(X)))
    found, labels = from_file(tmp_path, table, by_name())
    pd.testing.assert_frame_equal(found, X.astype({"colour": "category"}))
    assert labels.inputs == tuple(X) and set(labels.left_out) == {"day", "row"}

    def choosing(columns):
        return make_pipeline(ColumnTransformer([("chosen", "passthrough", columns)]), Ridge())

    found, _ = from_file(tmp_path, table, choosing(["day", "site", "y"]), drop="age")
    assert list(found) == ["site", "income", "colour", "day"] and (found.day == table.day).all()
    assert list(from_file(tmp_path, table, choosing([0, 1]))[0]) == [*X, "day", "row"]
    assert list(from_file(tmp_path, table, by_name(), features="age,row")[0]) == ["age", "row"]
    found, _ = from_file(tmp_path, table, choosing(make_column_selector(dtype_exclude=object)))
    assert found.colour.equals(pd.read_csv(tmp_path / "t.csv").colour)


def test_lags_are_named_columns(tmp_path):
    table = TABLE.assign(site=np.arange(len(X)) // 24)
    found, labels = from_file(tmp_path, table, by_name(), lags=2, features="colour", changes=True)
    assert tuple(found) == labels.inputs == ("y[t-1]", "y[t-2]", "colour[t-1]", "colour[t-2]")
    assert found["y[t-2]"].to_numpy() == pytest.approx((Y.shift(2) / Y.shift(1) - 1)[2:])
    assert found["colour[t-2]"].equals(X.colour.astype("category")[:-2])


class Vandal(RegressorMixin, BaseEstimator):
    def fit(self, x, y):
        self.mean_ = x["age"].mean()
        x["age"], y[:] = 0, 0
        return self

    def predict(self, x):
        return self.mean_ + x.pop("age")


def test_a_learner_that_changes_its_inputs_spoils_no_other_training():
    expected = [X.age[site != SITE].mean() + age for site, age in zip(SITE, X.age, strict=True)]
    found = run(X, Y, SITE, learner=Vandal(), inputs="raw").predictions().prediction
    assert found.tolist() == pytest.approx(expected)


@pytest.mark.slow
def test_a_pipeline_can_ask_for_prepared_arrays():
    alone, piped = Ridge(), make_pipeline(Ridge())
    assert run(X, Y, SITE, learner=piped, inputs="prepared").verdict == run(X, Y, SITE, learner=alone).verdict
    with pytest.raises(FullrobinError, match=r"raw columns 'store_id', 'income'.*--inputs"):
        run(X, Y, SITE, learner=piped)
    with pytest.raises(fullrobin.InputError, match="mlp needs prepared"):
        run(X, Y, SITE, inputs="raw")


def test_raw_columns_are_part_of_a_jobs_identity():
    def identity(given):
        return dataset_hash(problem_from_arrays(given, Y, SITE, learner=Learner.of(by_name())).dataset)

    assert identity(X) == identity(X.copy()) != identity(X.assign(store_id=X.store_id + 1))


def test_damaged_columns_are_refused():
    frame = Frame.of(X)
    for damaged in (replace(frame, stream=frame.stream[:-200]), replace(frame, names=("one",))):
        with pytest.raises(fullrobin.InputError, match="malformed"):
            damaged.to_pandas()


def test_a_files_flags_are_typed_as_pandas_types_them(tmp_path):
    old = X.age > 40
    table = TABLE.assign(old=old, gaps=old.where(X.age < 60), answer=old.map({True: "yes", False: "no"}))
    found, expected = from_file(tmp_path, table, by_name())[0], pd.read_csv(tmp_path / "t.csv")
    pd.testing.assert_frame_equal(found.iloc[:, -3:], expected.iloc[:, -3:].astype({"answer": "category"}))


def mean_of_members(model, given, new):
    """Of the committee that leaves out one site at a time."""
    return np.mean(
        [clone(model).fit(given[site != SITE], Y[site != SITE]).predict(new) for site in set(SITE)], 0
    )


NEW = X[5:9].assign(colour=["pink", "red", np.nan, "Red"])


@pytest.mark.filterwarnings("ignore:.*unlike")
@pytest.mark.parametrize(
    ("model", "given", "new"),
    [
        (by_name(), X, NEW),
        (
            make_pipeline(FunctionTransformer(lambda x: np.log1p(x[:, 1:])), Ridge()),
            *[X[["store_id", "age"]].to_numpy()] * 2,
        ),
        (
            make_pipeline(ColumnTransformer([("words", TfidfVectorizer(), "note")]), Ridge()),
            NOTES,
            NOTES[:3] + " new",
        ),
        (
            make_pipeline(XGBRegressor(n_estimators=3, enable_categorical=True, n_jobs=1)),
            X.astype({"colour": "category"}),
            X.astype({"colour": "category"})[X.colour == "red"],
        ),
    ],
    ids=["names", "array", "text", "categories"],
)
def test_a_committee_predicts_from_raw_columns(model, given, new):
    with ThreadPoolExecutor(1) as pool:
        committee = fullrobin.CommitteeRegressor(
            learner=model, method="cv", members=2, folds=2, executor=pool
        )
        committee.fit(given, Y, groups=SITE)
    # New rows know nothing of the training's categories.
    plain = new.astype({"colour": str}) if "colour" in getattr(new, "columns", ()) else new
    assert committee.predict(plain) == pytest.approx(mean_of_members(model, given, new))
    assert np.isfinite(committee.predict_interval(given[:9], 0.5)).all()


@pytest.mark.slow
def test_the_commands_run_a_named_pipeline(tmp_path):
    TABLE.to_csv(tmp_path / "t.csv", index=False)
    NEW.iloc[:, ::-1].to_csv(tmp_path / "new.csv", index=False)
    job = ["t.csv", "--target=y", "--group=site", "--learner=support.pipelines:by_name", "--threads=1"]

    def printed(*words):
        done = commands.fullrobin(*words, cwd=tmp_path, XDG_STATE_HOME=str(tmp_path))
        assert done.returncode == 0, done.stderr
        return done.stdout

    expected = cross_val_predict(by_name(), X, Y, groups=SITE, cv=LeaveOneGroupOut())
    summary = json.loads(printed("run", *job, "--metric=mse", "--json"))
    assert summary["verdict"]["error"] == pytest.approx(np.mean((expected - Y) ** 2))
    printed("committee", *job, "--method=cv", "--members=2", "--out=model")
    found = pd.read_csv(io.StringIO(printed("predict", "model", "new.csv"))).prediction
    assert found.tolist() == pytest.approx(mean_of_members(by_name(), X, NEW))


def test_a_committees_forecast_gets_the_same_lags_for_new_rows(tmp_path):
    (TABLE.assign(y=Y.cumsum())).to_csv(path := tmp_path / "t.csv", index=False)
    roles = Roles("y", features="colour", lags=2)
    problem, encoding = committee_problem(path, Reading(), roles, Learner.of(by_name()))
    old, new = problem.dataset.frame.to_pandas(), new_inputs(path, Reading(), encoding).frame.to_pandas()
    assert old["y[t-1]"].tolist() == pytest.approx(Y.cumsum()[1:-1].tolist())
    pd.testing.assert_frame_equal(new[:-1], old)


def test_a_committees_subjects_are_still_a_column_of_x():
    given = X.assign(patient_id=np.arange(len(X)) // 3)
    y = np.random.default_rng(0).normal(size=len(X))[given.patient_id]
    problem, _ = committee_from_arrays(given, y, learner=Learner.of(by_name()))
    assert problem.labels.identifier == "patient_id" and problem.dataset.frame.names == tuple(given)
