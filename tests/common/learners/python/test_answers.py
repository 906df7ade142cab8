"""What a user's learner is given by default, and what it may give back."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from sklearn import config_context
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import GridSearchCV, GroupKFold, LeaveOneGroupOut, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import KBinsDiscretizer, OneHotEncoder, StandardScaler
from xgboost import XGBClassifier

import fullrobin
from fullrobin.common.learners.python.answers import Classes
from fullrobin.common.learners.registry import Learner
from fullrobin.common.packing import pickled
from fullrobin.tables import Reading, Roles, round_robin_problem

from support.setups import FRAME, GRADE, HIGH, MIXED, NOTES, SETUPS, SICK, SITE, THIRD, TRIALS, X, Y, Z


@pytest.fixture(scope="module")
def here():
    with ThreadPoolExecutor(1) as pool:
        yield {"executor": pool, "search": "quick"}


def held_out(model, x, y, **options):
    return cross_val_predict(model, x, y, groups=SITE, cv=LeaveOneGroupOut(), **options)


SPOILT = {
    "do not add up": np.ones_like,
    "percentages": lambda risks: 100 * risks,
    "logits": np.log,
    r"shape \(30,\)": lambda risks: risks[:, 1],
    r"shape \(30, 1\)": lambda risks: risks[:, 1:],
    r"shape \(2, 30\)": np.transpose,
    "NaN": lambda risks: risks * np.nan,
}


@pytest.mark.parametrize("words", SPOILT)
def test_what_are_no_probabilities_fail_the_training(words, here):
    how = SPOILT[words]

    class Spoilt(LogisticRegression):
        def predict_proba(self, x):
            return how(super().predict_proba(x))

    with pytest.raises(fullrobin.InputError, match=words.replace("30", "[36]0")):
        fullrobin.round_robin(Z, SICK, SITE, learner=Spoilt(), metric="log-loss", **here)


def test_rounded_probabilities_gain_nothing():
    found = Classes(3, np.array([2, 0]), ["a", "b"]).probabilities_in([[0.34, 0.67]], 1)
    assert found[0] == pytest.approx([0.67 / 1.01, 0, 0.34 / 1.01])


@pytest.mark.parametrize("predicted", [["a", "c"], [0, 1], [None, "a"], ["a"], [["a", "b"]]])
def test_what_is_no_class_fails(predicted):
    with pytest.raises(ValueError, match=r"not a class|shape"):
        Classes(2, np.arange(2), ["a", "b"]).chosen_in(predicted, 2)


def test_a_classifier_makes_numbers_classes_also_in_a_file_and_a_comparison(tmp_path, here):
    FRAME.assign(y=HIGH * 1, site=SITE).to_csv(path := tmp_path / "t.csv", index=False)
    named = Learner("sklearn.linear_model:LogisticRegression")
    assert round_robin_problem(path, Reading(), Roles("y", group="site"), named).labels.classes == ("0", "1")
    assert not round_robin_problem(path, Reading(), Roles("y", group="site"), named, "mae").labels.classes
    found = fullrobin.compare(Z, HIGH * 1, SITE, ["linear", LogisticRegression()], **here)
    risks = held_out(LogisticRegression(), Z, HIGH * 1, method="predict_proba")[:, 1]
    assert found["LogisticRegression"].verdict.auc == pytest.approx(roc_auc_score(HIGH, risks))


def test_a_files_labels_reach_a_classifier_with_prepared_inputs(here):
    model = GridSearchCV(LogisticRegression(), {"class_weight": [{1: 9}, {2: 9}]}, scoring="recall", cv=2)
    table = FRAME.assign(y=2 - HIGH, site=SITE)
    found = fullrobin.round_robin(table, "y", "site", learner=model, **here)
    expected = held_out(make_pipeline(StandardScaler(), model), FRAME, table.y)
    assert found.predictions().prediction.astype(int).tolist() == expected.tolist()
    assert "standardised" in repr(found) and found.summary["inputs_are"] == "prepared"


def test_a_metric_that_names_probabilities_gets_them(here):
    found = fullrobin.round_robin(Z, HIGH * 1, SITE, learner=LogisticRegression(), metric=log_loss, **here)
    expected = log_loss(HIGH, held_out(LogisticRegression(), Z, HIGH * 1, method="predict_proba"))
    assert found.verdict.error == pytest.approx(expected)


@pytest.mark.parametrize("y", [GRADE, 1 + THIRD])
def test_xgboost_gets_numbers_for_any_labels(y, here):
    model, (labels, numbers) = XGBClassifier(n_estimators=2, n_jobs=1), np.unique(y, return_inverse=True)
    found = fullrobin.round_robin(X, y, SITE, learner=model, **here).predictions().prediction
    assert found.astype(str).tolist() == labels[held_out(model, X, numbers)].astype(str).tolist()


def test_a_class_that_a_training_lacks_loses_its_weight(here):
    y = np.where(SITE == "S1", "rare", SICK)
    model = LogisticRegression(class_weight={"rare": 9, "Sick": 2})
    found = fullrobin.round_robin(Z, y, SITE, learner=model, **here).predictions()[SITE == "S1"]
    others = LogisticRegression(class_weight={"Sick": 2}).fit(Z[SITE != "S1"], y[SITE != "S1"])
    assert found["p(Sick)"].to_numpy() == pytest.approx(others.predict_proba(Z[SITE == "S1"])[:, 0])


@pytest.mark.parametrize(
    "given",
    [FRAME.mask(FRAME > 70), MIXED, FRAME.assign(patient_id=np.arange(150))],
    ids=["gaps", "text", "id"],
)
def test_an_estimator_that_cannot_take_x_gets_it_prepared(given, here):
    found = fullrobin.round_robin(given, Y, SITE, learner=Ridge(30), **here)
    numbers = pd.get_dummies(given.drop(columns="patient_id", errors="ignore").replace("Red", "red"))
    expected = held_out(make_pipeline(SimpleImputer(), StandardScaler(), Ridge(30)), numbers, Y)
    assert found.predictions().prediction.to_numpy() == pytest.approx(expected)


def test_a_model_without_its_only_text_is_prepared_like_the_whole(here):
    found = fullrobin.compare(MIXED, Y, SITE, {"ridge": (Ridge(), {"drop": "colour"})}, **here)
    assert [found[model.name].summary["inputs_are"] for model in found.models] == ["prepared"] * 2


def test_an_inner_splitter_makes_do_with_the_groups_that_are_left(here):
    def run(cv):
        return fullrobin.round_robin(
            X, Y, SITE, learner=GridSearchCV(Ridge(), {"alpha": [1, 99]}, cv=cv), **here
        )

    assert (found := run(GroupKFold()).verdict).gain_interval and found == run(LeaveOneGroupOut()).verdict


def test_groups_reach_a_splitter_that_needs_routing_though_the_user_left_it_off(here):
    model = SETUPS["calibration by groups"].make()
    found = fullrobin.round_robin(Z, SICK, SITE, learner=model, **here).predictions()
    with config_context(enable_metadata_routing=True):
        assert (
            found.prediction.tolist()
            == cross_val_predict(model, Z, SICK, cv=LeaveOneGroupOut(), params={"groups": SITE}).tolist()
        )


@pytest.mark.parametrize("model", [Ridge(), make_pipeline(Ridge())])
def test_the_diagnosis_names_the_shifted_column_whatever_the_learner_gets(model, here):
    given = MIXED[["colour", "age", "dose", "ratio"]].assign(dose=FRAME.dose + 40 * (SITE == "S4"))
    if hasattr(model, "steps"):
        model.steps.insert(
            0, ("labels", make_column_transformer((OneHotEncoder(), ["colour"]), remainder="passthrough"))
        )
    found = fullrobin.round_robin(
        given, 3 * Z[:, 0] + Y / 9, SITE, learner=model, **here | {"search": "complete"}
    )
    assert [(each["group"], each["inputs"]) for each in found.summary["unusual_groups"]] == [("S4", ["dose"])]


WORDS = make_pipeline(make_column_transformer((TfidfVectorizer(), "note")), Ridge())


def test_findings_that_need_a_table_step_aside(here):
    for given, model in [
        (TRIALS, SETUPS["trials of many lengths"].make()),
        (pd.DataFrame({"note": NOTES}), WORDS),
    ]:
        found = fullrobin.round_robin(given, Y, SITE, learner=model, **here | {"search": "complete"})
        assert found.verdict.within_groups.answer == "tracks" and found.summary["linear_reference"] is None
        assert "a table" in found.summary["harm_not_tested"] and "no linear model" in repr(found)


@pytest.mark.parametrize("table", [{}, {"age": X[:, 1]}])
def test_a_comparison_takes_text(table, here):
    given = pd.DataFrame({"note": NOTES, **table})
    found = fullrobin.compare(given, Y, SITE, {"words": (WORDS, {"ridge__alpha": [1, 999]})}, **here)
    assert found.models[0].error == pytest.approx(
        np.mean((held_out(WORDS, given, Y) - Y) ** 2) ** 0.5 / abs(Y).mean()
    )
    assert found.summary["left_out_columns"] == {} and "note" in found.summary["inputs"]
    assert ("a linear model without note" in repr(found[found.best]).lower()) == bool(table)


@pytest.mark.parametrize("name", ["trials", "sparse", "text in a list", "text in a series", "data set"])
def test_rows_without_a_target_and_test_data_keep_their_inputs(name, here):
    setup, rows = SETUPS[name], np.arange(150)
    y = np.where(rows % 9, np.asarray(setup.y, object), None)
    found = fullrobin.round_robin(
        setup.X, y, SITE, learner=setup.make(), test_data=(setup.X, setup.y), **here
    )
    x = (
        setup.X.tocsr()
        if name == "sparse"
        else np.array([setup.X[n] for n in rows] if name == "data set" else setup.X)
    )
    expected = setup.make().fit(x[rows % 9 > 0], np.asarray(setup.y)[rows % 9 > 0]).predict(x)
    predicted = found.predictions().prediction.to_numpy()
    assert predicted.astype(expected.dtype).tolist() == pytest.approx(expected.tolist())


@pytest.mark.parametrize(
    ("given", "options", "words"),
    [
        (TRIALS, {}, r"\(150, 3, 8\), which only a Python learner"),
        (scipy.sparse.csr_array(X), {"learner": "linear"}, "toarray"),
        (TRIALS, {"learner": Ridge(), "inputs": "prepared"}, "raw inputs"),
        (TRIALS, {"learner": Ridge(), "lags": 2}, "`lags` needs a table"),
        (TRIALS[:-1], {"learner": Ridge()}, "149 rows"),
        (TRIALS, {"learner": Ridge(), "test_data": (X, Y)}, "same kind and shape"),
        ([lambda: 0, (row for row in X)] * 75, {"learner": Ridge()}, "inputs cannot be copied"),
    ],
)
def test_refusals(given, options, words):
    with pytest.raises(fullrobin.InputError, match=words):
        fullrobin.round_robin(given, Y, SITE, **options)


def test_other_items_are_another_job(tmp_path, here):
    job = {"learner": SETUPS["records"].make(), "out": tmp_path, **here}
    for _ in range(2):
        fullrobin.round_robin(MIXED.to_dict("records"), Y, SITE, **job)
    with pytest.raises(fullrobin.InputError, match="the data changed"):
        fullrobin.round_robin(FRAME.to_dict("records"), Y, SITE, **job)


def refusing():
    """Its fit names the weights, but a Pipeline calls something else."""

    class Refusing(StandardScaler):
        def fit_transform(self, x, y=None):
            return super().fit(x).transform(x)

    return Refusing()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "model",
    [
        make_pipeline(refusing(), LogisticRegression()),
        make_pipeline(KBinsDiscretizer(strategy="quantile", quantile_method="linear"), LogisticRegression()),
        pytest.param("oversampling", marks=pytest.mark.slow),
    ],
)
def test_a_committee_repeats_rows_for_steps_that_take_no_weights(model, here):
    model = SETUPS[model].make() if isinstance(model, str) else clone(model)
    committee = fullrobin.CommitteeClassifier(learner=model, members=12, folds=2, executor=here["executor"])
    committee.fit(Z, SICK, groups=SITE)
    assert not committee.summary_["failures"] and np.mean(committee.predict(Z) == SICK) > 0.7


def test_weights_that_are_shares_reach_the_learner_as_they_are(here):
    weights = np.full(150, 1 / 150)
    found = fullrobin.round_robin(Z, Y, SITE, learner=Ridge(), weights=weights, **here).predictions()
    assert found.prediction.to_numpy() == pytest.approx(
        held_out(Ridge(), Z, Y, params={"sample_weight": weights})
    )


@pytest.mark.slow
@pytest.mark.parametrize("given", [Z, TRIALS], ids=["2-D", "3-D"])
def test_tensors_stay_tensors_and_are_the_same_job_when_made_again(given, tmp_path, here):
    import torch

    class Strict(RegressorMixin, BaseEstimator):
        def fit(self, x, y):
            assert x.dtype == y.dtype == torch.float32
            self.weights_ = torch.linalg.lstsq(x.flatten(1), y[:, None]).solution

        def predict(self, x):
            return x.flatten(1) @ self.weights_

    x, y = torch.tensor(given).float(), torch.tensor(Y).float()
    assert not fullrobin.round_robin(x, y, SITE, learner=Strict(), test_data=(x, y), **here).summary[
        "failures"
    ]
    pairs = [[(row.clone(), 0) for row in x] for _ in range(2)]
    assert pickled(pairs[0], "inputs") == pickled(pairs[1], "inputs") != pickled(pairs[0][::-1], "inputs")
