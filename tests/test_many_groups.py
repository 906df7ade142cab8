"""Hundreds of groups or more, which are dealt into folds."""

import numpy as np
import pandas as pd
import pytest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fullrobin
from fullrobin import InputError
from fullrobin.common.limits import MAX_GROUPS

QUICK = {"learner": "linear", "search": "quick"}
MODELS = {"plain": "linear", "flat": "linear alpha=1e6"}


def subjects(
    count,
):
    """From one to nine rows each, scattered, around a level of their own."""
    random = np.random.default_rng(0)
    subject = random.permutation(np.arange(count).repeat(random.integers(1, 10, count)))
    x = random.normal(size=(len(subject), 3)) + random.normal(size=(count, 3))[subject]
    y = 2 * x[:, 0] + random.normal(size=count)[subject] + random.normal(size=len(x))
    return x, y, np.char.add("s", subject.astype(str))


def fold_of_rows(summary, groups):
    fold = {name: number for number, names in enumerate(summary["folds"].values()) for name in names}
    return np.array([fold[name] for name in groups])


@pytest.mark.parametrize("count", [257, 300, 2000])
def test_every_row_is_predicted_without_its_fold_and_reported_by_group(count):
    x, y, groups = subjects(count)
    result = fullrobin.round_robin(x, y, groups, metric="rmse", **QUICK)
    sizes = [len(names) for names in result.summary["folds"].values()]
    assert (len(sizes), sum(sizes)) == (10, count)
    assert max(sizes) - min(sizes) <= 1
    peer, folds = (
        make_pipeline(SimpleImputer(), StandardScaler(), Ridge()),
        fold_of_rows(result.summary, groups),
    )
    expected = cross_val_predict(peer, x, y, cv=PredefinedSplit(folds))
    found = result.predictions().sort_values("row")
    np.testing.assert_allclose(found["prediction"], expected, atol=1e-6)
    assert list(found["group"]) == list(groups)
    assert (result.verdict["scope"], result.verdict["answer"]) == ("new groups", "better")
    errors = pd.Series((expected - y) ** 2).groupby(groups).mean() ** 0.5
    assert {each["group"]: each["error"] for each in result.by_group} == pytest.approx(errors.to_dict())


def test_neither_names_nor_inputs_nor_the_order_of_rows_change_the_folds():
    x, y, groups = subjects(400)
    new_name = dict(
        zip(np.unique(groups), np.random.default_rng(0).permutation(400).astype(str), strict=True)
    )
    renamed, back = np.char.add("p", [new_name[name] for name in groups]), slice(None, None, -1)
    first = fullrobin.round_robin(x, y, groups, **QUICK).summary
    second = fullrobin.round_robin(x[back, :1], y[back], renamed[back], **QUICK).summary
    np.testing.assert_array_equal(fold_of_rows(first, groups), fold_of_rows(second, renamed))


def test_many_periods_go_in_consecutive_blocks_and_none_is_trained_on_its_future():
    days = pd.date_range("2020-01-01", periods=600).repeat(2)
    x = np.random.default_rng(0).normal(size=(len(days), 2))
    y = x[:, 0] + np.random.default_rng(1).normal(size=len(x))
    result = fullrobin.round_robin(x, y, days, **QUICK)
    in_order = [name for names in result.summary["folds"].values() for name in names]
    assert in_order == sorted(in_order)
    assert result.verdict["scope"] == "later periods"
    changed = fullrobin.round_robin(x, np.where(days >= days[-2], 50, y), days, **QUICK)
    np.testing.assert_array_equal(changed.predictions()["prediction"], result.predictions()["prediction"])


def test_a_comparison_gives_each_group_the_choice_of_its_fold():
    x, y, groups = subjects(300)
    summary = fullrobin.compare(x, y, groups, MODELS, search="quick").summary
    assert len(summary["tested_groups"]) == 300
    assert summary["selection"]["chosen"] == ["plain"] * 300


def test_past_the_limit_is_refused():
    rows = np.arange(MAX_GROUPS + 1.0)
    with pytest.raises(InputError, match="100,000"):
        fullrobin.round_robin(rows[:, None] % 7, rows % 5, np.char.add("s", rows.astype(str)), **QUICK)


@pytest.mark.slow
def test_every_command_takes_the_most_groups(tmp_path):
    random = np.random.default_rng(0)
    groups = np.char.add("s", np.arange(MAX_GROUPS).astype(str)).repeat(2)
    x = random.normal(size=(len(groups), 2))
    y = 2 * x[:, 0] + random.normal(size=len(groups))
    run = fullrobin.round_robin(x, y, groups, out=tmp_path / "run", **QUICK)
    assert len(run.by_group) == MAX_GROUPS
    assert (tmp_path / "run/report.html").stat().st_size < 3e6
    verdicts = [
        run.verdict,
        fullrobin.judge(y, 2 * x[:, 0], groups=groups).verdict,
        fullrobin.compare(x, y, groups, MODELS, search="quick").summary["selection"],
    ]
    assert [(each["answer"], each["scope"]) for each in verdicts] == [("better", "new groups")] * 3
    committee = fullrobin.CommitteeRegressor(learner="linear", members=20).fit(
        x[::2], y[::2], groups=groups[::2]
    )
    assert committee.predict(np.array([[1.0, 0]])) == pytest.approx([2], abs=0.05)
