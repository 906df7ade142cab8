"""A table is decided on once, by its group and time columns alone, and every command trusts the record."""

import json

import numpy as np
import pandas as pd
import pytest

import fullrobin
from fullrobin.common.errors import InputError
from fullrobin.tables import committee_from_arrays, problem_from_arrays, submission_from_arrays
from fullrobin.tables.design import decide

from support import commands
from support.tables import problem

RANDOM = np.random.default_rng(0)
X, NOISE = RANDOM.normal(size=(2, 240)).round(3)
Y = 2 * X + NOISE
DAYS = pd.Series(pd.date_range("2011", "2012-12-31", periods=240).normalize())
TERMS = [f"{season} {year}" for year in range(2012, 2017) for season in ("Spring", "Fall")]


def scopes(name, labels, **options):
    groups = pd.Series(labels, name=name)
    return {
        problem_from_arrays(X, Y, groups, **options).scope,
        committee_from_arrays(X, Y, groups, **options)[0].scope,
        submission_from_arrays(Y, 2 * X, groups, **options).problem.scope,
    }


@pytest.mark.parametrize(
    ("name", "labels", "options", "scope"),
    [
        ("year", 2001 + np.arange(240) % 6, {}, "later periods"),
        ("year", 2001 + np.arange(240) % 6, {"order": "none"}, "new groups"),
        ("field season", 2001 + np.arange(240) % 6, {}, "later periods"),
        ("cage no", 2001 + np.arange(240) % 6, {}, "new groups"),
        ("term", np.repeat(TERMS, 24), {"order": "file"}, "later periods"),
        ("source", np.repeat(["Smith 2004", "Jones 2010", "Ito 2001"], 80), {}, "new groups"),
        ("tag", np.repeat(["red", "blue", "none"], 80), {}, "new groups"),
        ("month", np.arange(240) // 20 + 1, {}, "later periods"),
        ("month", DAYS.dt.month, {}, "new groups"),
        ("g", DAYS.dt.month_name(), {}, "new groups"),
        ("quarter", "Q" + DAYS.dt.quarter.astype(str), {}, "new groups"),
        ("month", np.arange(240) % 5 * 3, {}, "later periods"),
        ("g", [f"P{2001 + row % 6}" for row in range(240)], {}, "new groups"),
        ("day", np.arange(240) % 31 + 1, {}, "later periods"),
        ("week", np.arange(240) % 12 + 1, {}, "later periods"),
    ],
)
def test_every_command_takes_the_groups_alike(name, labels, options, scope):
    assert scopes(name, labels, **options) == {scope}


@pytest.mark.parametrize("build", [problem_from_arrays, committee_from_arrays, submission_from_arrays])
def test_every_command_asks_about_times_that_it_cannot_order(build):
    with pytest.raises(InputError, match="--order file"):
        build(X, Y, np.repeat(TERMS, 24))


@pytest.mark.parametrize("others", [[], ["yr"], ["date"], ["yr", "date"]])
def test_inputs_never_change_the_test(others):
    frame = pd.DataFrame({"x": X, "y": Y, "mnth": DAYS.dt.month, "yr": DAYS.dt.year - 2011, "date": DAYS})
    assert problem_from_arrays(frame[["x", "y", "mnth", *others]], "y", "mnth").scope == "new groups"
    first = frame[frame.yr == 0]
    assert problem_from_arrays(first[["x", "y", "mnth", *others]], "y", "mnth").scope == "later periods"


@pytest.mark.parametrize(
    ("rows", "order", "scope"),
    [
        (DAYS.dt.month.between(5, 9), "none", "new groups"),
        (DAYS.dt.month.argsort(), "none", "new groups"),
        (RANDOM.permutation(120), "sorted", "later periods"),
    ],
)
def test_a_column_of_dates_that_denies_the_guess_is_a_question(rows, order, scope):
    frame = pd.DataFrame({"x": X, "y": Y, "month": DAYS.dt.month, "date": DAYS}).loc[rows]
    with pytest.raises(InputError, match="but by 'date' they"):
        problem_from_arrays(frame, "y", "month")
    assert problem_from_arrays(frame, "y", "month", order=order).scope == scope


def test_a_committee_finds_its_subjects_whichever_inputs_it_is_given():
    subject = np.arange(240) % 30
    traits = RANDOM.normal(size=(30, 3))[subject] + RANDOM.normal(0, 0.05, (240, 3))
    frame = pd.DataFrame(traits, columns=[*"abc"]).assign(k=subject, x=X, y=NOISE)
    found = [committee_from_arrays(frame, "y", features=some)[0] for some in ("a,b,c,x", "x")]
    assert [each.labels.identifier for each in found] == ["k", "k"]


@pytest.mark.parametrize("method", ["bootstrap", "cv", "group-cv"])
def test_a_committee_of_years_never_learns_from_the_future(method):
    year = 2001 + np.arange(240) % 6

    def fitted(y):
        committee = fullrobin.CommitteeRegressor(learner="linear", members=20, method=method)
        return committee.fit(X[:, None], y, groups=year)

    plain, spoilt = fitted(Y), fitted(np.where(year >= 2005, -Y, Y))
    rows = plain.predictions()
    assert (plain.verdict_["scope"], sorted(rows.row)) == (
        "later periods",
        np.flatnonzero(year > 2003).tolist(),
    )
    np.testing.assert_array_equal(rows.target, Y[rows.row])
    same = rows.prediction == spoilt.predictions().prediction
    np.testing.assert_array_equal(same, year[rows.row] <= 2005)
    with pytest.raises(InputError, match="4 groups, and this committee was tested on 3"):
        plain.predict_interval([[0.0]], 0.9)
    assert np.ptp(plain.predict_interval([[0.0]], 0.8)) == pytest.approx(2 * 1.28, rel=0.25)


def test_a_comparison_decides_once(monkeypatch):
    calls, partition = [], decide.partition
    monkeypatch.setattr(decide, "partition", lambda *given: calls.append(1) or partition(*given))
    fullrobin.compare({"a": X, "b": NOISE**2}, Y, np.arange(240) % 4, ["linear drop=*"], search="quick")
    assert calls == [1]


def test_the_record_gives_each_choice_its_reason(tmp_path):
    frame = pd.DataFrame({"day": DAYS, "dose": pd.Categorical(np.arange(240) % 3), "soil": ["a", None] * 120})
    frame = frame.assign(wet=["yes", "no", "no"] * 80, x=X, y=(Y > 0) * 1)
    found = problem(
        tmp_path, frame.to_parquet(), "t.parquet", group="day", period="half", task="classification"
    )
    assert [(each.columns, each.choice, each.reason) for each in found.labels.decisions] == [
        (("y",), "classes", "your options or your model say so"),
        (("day",), "in time order", "dates"),
        (("dose",), "categories", "declared so"),
        (("soil",), "categories, with blanks as one", "text"),
        (("wet",), "1 or 0", "yes or no"),
    ]


@pytest.mark.parametrize(
    "command", ["run", "compare --model linear --model mlp", "committee", "judge --prediction x"]
)
@pytest.mark.slow
def test_every_dry_run_prints_the_record(command, tmp_path):
    pd.DataFrame({"year": 2001 + np.arange(240) % 6, "x": X, "y": Y}).to_csv(tmp_path / "t.csv", index=False)
    arguments = [*command.split(), tmp_path / "t.csv", "--target=y", "--group=year", "--dry-run"]
    assert "Groups: year, taken as in time order (years" in commands.fullrobin(*arguments).stdout
    assert json.loads(commands.fullrobin(*arguments, "--json").stdout)["decisions"][1]["option"] == "--order"


def test_a_runs_own_predictions_are_judged_in_its_order(tmp_path):
    fullrobin.round_robin(X, Y, np.repeat(TERMS, 24), order="file", learner="linear", out=tmp_path / "run")
    arguments = ["judge", tmp_path / "run/predictions.csv", "--json", "--out", tmp_path / "judged"]
    summary = json.loads(commands.fullrobin(*arguments).stdout)
    assert (summary["scope"], summary["tested_groups"]) == ("later periods", TERMS[5:])


WINTER = ["Oct", "Nov", "Dec", "Jan", "Feb", "Mar"]


@pytest.mark.parametrize(
    ("name", "labels"),
    [
        ("g", WINTER),
        ("month", [*range(7, 13), *range(1, 7)]),
        ("week", [*range(46, 53), *range(1, 6)]),
        *(
            ("term", [form.format(word, year) for year in (12, 13, 14) for word in ("Spring", "Fall")])
            for form in ("{}20{}", "{} {}", "20{1}{0[0]}", "{0} 20{1}/{1}", "20{1} {0} term")
        ),
    ],
)
def test_times_whose_labels_do_not_give_their_order_are_asked_about(name, labels):
    groups = pd.Series(np.repeat(labels, 240 // len(labels)), name=name)
    with pytest.raises(InputError, match="--order file"):
        problem_from_arrays(X, Y, groups)
    assert problem_from_arrays(X, Y, groups, order="file").labels.test_groups[-1] == str(labels[-1])


@pytest.mark.parametrize(
    ("name", "labels"),
    [("g", WINTER), ("visit", ["Baseline", "Week 2", "Week 6", "Month 3", "Month 6", "Year 1"])],
)
def test_a_declared_order_needs_no_question(name, labels):
    groups = pd.Series(pd.Categorical(labels * 40, labels, ordered=True), name=name)
    found = problem_from_arrays(X, Y, groups).labels
    assert [*found.groups, *found.test_groups] == labels


def test_a_summary_says_when_months_were_taken_as_seasons():
    result = fullrobin.round_robin(X, Y, DAYS.dt.month.rename("month"), learner="linear", search="quick")
    assert "not tested forwards" in str(result)
