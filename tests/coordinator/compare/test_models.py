"""SPECs, and the models that they stand for."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import Ridge

from fullrobin import InputError
from fullrobin.coordinator.compare.models import Defaults, expand, grids_of, most_lags, parse_spec


def models_of(models, **defaults):
    return expand(grids_of(models), Defaults(**defaults), lambda learner: ["age", "sex"])


def values_of(spec):
    return {key: [value for _, value in values] for key, values in parse_spec(spec).settings.items()}


def test_commas_make_a_grid_in_the_order_given():
    models = models_of(["linear", " MLP  hidden = 4, 16 lags=2,10 "], lags=3, seed=7)
    assert [(m.name, m.lags, m.learner.params, m.learner.seed) for m in models] == [
        ("linear", 3, {}, 7),
        ("mlp hidden=4 lags=2", 2, {"hidden": 4}, 7),
        ("mlp hidden=4 lags=10", 10, {"hidden": 4}, 7),
        ("mlp hidden=16 lags=2", 2, {"hidden": 16}, 7),
        ("mlp hidden=16 lags=10", 10, {"hidden": 16}, 7),
    ]


@pytest.mark.parametrize(
    ("written", "values"),
    [
        ("[10,10],[20]", [[10, 10], [20]]),
        ("(10, 10),(20,)", [[10, 10], [20]]),
        ("'a,b',\"c d\",e", ["a,b", "c d", "e"]),
        ('{"0": 1, "1": 5},None', [{"0": 1, "1": 5}, None]),
        ("True,false,1e-3,-2,'2'", [True, False, 0.001, -2, "2"]),
    ],
)
def test_values(written, values):
    assert values_of(f"m:f x={written} y=1") == {"x": values, "y": [1]}


@settings(max_examples=50, derandomize=True, deadline=None)
@given(
    st.lists(st.recursive(st.integers() | st.text("ab ,=[(", max_size=5), st.lists, max_leaves=4), min_size=1)
)
def test_values_written_as_json_come_back(values):
    assert values_of(f"m:f x={','.join(map(json.dumps, values))}") == {"x": values}


def test_columns_stay_text():
    assert values_of("linear drop=1990,men's,'blood pressure',[a,b]") == {
        "drop": ["1990", "men's", "blood pressure", ["a", "b"]]
    }


@pytest.mark.parametrize(
    "specs", [["linear drop=age,sex"], ["linear", "linear drop=*"], ["linear drop=*", "linear"]]
)
def test_dropping_brings_the_whole_model_once(specs):
    found = [(model.name, model.drop) for model in models_of(specs)]
    assert found == [("linear", ()), ("linear drop=age", ("age",)), ("linear drop=sex", ("sex",))]


def test_names_of_the_users_own():
    models = {"all": "linear", "young": "linear drop=age", "ridge": (Ridge(), {"alpha": [2, 3], "tol": 0.1})}
    found = models_of(models)
    assert [model.name for model in found] == ["all", "young", "ridge alpha=2", "ridge alpha=3"]
    assert [(m.learner.estimator.alpha, m.learner.estimator.tol) for m in found[2:]] == [(2, 0.1), (3, 0.1)]
    assert models["ridge"][0].alpha == 1
    assert [m.name for m in models_of(["mlp name=net hidden=2,3 repeats=2"])] == [
        "net hidden=2",
        "net hidden=3",
    ]


def test_raw_inputs_are_for_the_users_own_learners():
    found = models_of(["linear", "sklearn.linear_model:Ridge", Ridge()], inputs="raw")
    assert [model.learner.inputs for model in found] == [None, "raw", "raw"]


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ("", "begins with one learner"),
        ("hidden=4", "begins with one learner"),
        ("linear,mlp", "begins with one learner"),
        ("mlp hidden", "SETTING=VALUE"),
        ("mlp hidden=", "value is missing"),
        ("mlp hidden=4,,8", "value is missing"),
        ("mlp hidden=4,seed=2", "space between settings"),
        ("mlp hidden=4 hidden=8", "given twice"),
        ("mlp hidden=[4", "closing ]"),
        ("mlp hidden=" + "[" * 2000 + "]" * 2000, "deep"),
        ("mlp hiden=4", "Did you mean 'hidden'"),
        ("linear hidden=4", "no parameter 'hidden'"),
        ("mlp hidden=4,-1", "'mlp hidden=-1'"),
        ("mlp seed=a", "seed"),
        ("mlp repeats=0", "Repeats"),
        ("mlp lags=0", "Lags"),
        ("mlp lags=2", "Only some of the models have lags"),
        ("mpl", "'mlp'"),
        ("sklearn.linear_model:Ridge alpah=1", "alpah"),
        ((Ridge(), {"alpah": 1}), "alpah"),
        ("mlp name=linear", "Two different models"),
        ("linear", "at least two"),
        (3, "fit and predict"),
        ("mlp " + " ".join(f"s{key}=0,1,2,3,4,5,6,7,8,9" for key in range(30)), "limit is 100"),
        ("mlp seed=" + ",".join(map(str, range(100))), "limit is 100"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_refusals(spec, words):
    with pytest.raises(InputError) as refusal:
        most_lags(grids_of(["linear", spec]), None)
        models_of(["linear", spec])
    assert words in str(refusal.value)
