"""Each guess against pandas, and models that have won nothing against the verdict."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyRegressor

import fullrobin
from fullrobin.common.guess import Guess
from fullrobin.common.learners.registry import Learner
from fullrobin.common.workload import Workload
from fullrobin.tables import problem_from_arrays

from support.committees import committee_of
from support.worlds import Table, drugs, grouped, verdict_of


def seasonal(step, length, periods, shops=1, start="2001-01-01"):
    random, dates = np.random.default_rng(length), pd.date_range(start, periods=length, freq=step)
    pattern = (
        random.normal(0, 5, (shops, periods))[:, np.arange(length) % periods]
        + 50 * np.arange(1, shops + 1)[:, None]
    )
    y = (pattern + random.normal(size=pattern.shape)).ravel()
    return pd.DataFrame(
        {"shop": np.repeat(list("ABC")[:shops], length), "date": np.tile(dates, shops), "y": y}
    )


def guesses_of(frame, period="year", **options):
    series = {"series": "shop"} if frame.shop.nunique() > 1 else {}
    problem = problem_from_arrays(frame, "y", "date", period=period, lags=2, **series, **options)
    return {guess.name: guess for guess in problem.guesses}, frame.iloc[problem.row_numbers]


@pytest.mark.parametrize(
    ("step", "length", "period", "name", "back", "point"),
    [
        ("MS", 96, "year", "the same month last year", 12, "month"),
        ("ME", 96, "year", "the same month last year", 12, "month"),
        ("QS", 40, "year", "the same quarter last year", 4, "quarter"),
        ("W", 260, "year", "the same week last year", 52, None),
        ("D", 200, "month", "the same day last week", 7, "day_of_week"),
        ("B", 200, "month", "the same day last week", 5, "day_of_week"),
        ("h", 900, "week", "the same hour the day before", 24, "hour"),
        ("h", 900, "week", "the same hour last week", 168, None),
    ],
)
@pytest.mark.parametrize("shops", [1, 3])
def test_the_seasonal_guesses_are_those_of_pandas(step, length, period, name, back, point, shops):
    frame = seasonal(step, length, back, shops)
    guesses, rows = guesses_of(frame.sample(frac=1, random_state=0).sort_index(), period)
    earlier, last = (frame.groupby("shop").y.shift(steps)[rows.index] for steps in (back, 1))
    assert guesses[name].values == pytest.approx(earlier.fillna(last).to_numpy())
    if point:
        (means,) = (
            guess
            for words, guess in guesses.items()
            if f"that {name.split()[2]} of the {name.split()[-1].replace('before', 'day')}" in words
        )
        cells = rows.groupby(["shop", getattr(rows.date.dt, point)]).ngroup()
        assert (
            pd.crosstab(means.cell, cells.to_numpy()).gt(0).sum(axis=1).eq(1).all()
            and means.cell.max() == cells.max()
        )
    assert ("each series' own mean" in guesses) == (shops > 1)


def test_a_guess_takes_only_what_was_known_when_the_forecast_was_made():
    frame = seasonal("D", 300, 7)
    guesses, rows = guesses_of(frame, "month", horizon=10)
    expected = frame.y.shift(14).fillna(frame.y.shift(10))[rows.index]
    assert guesses["the same day in the last known week"].values == pytest.approx(expected.to_numpy())


@pytest.mark.parametrize(
    ("dates", "field", "season"),
    [
        (pd.date_range("2021-03-01", "2021-11-30", freq="30min", tz="Europe/Berlin"), "hour", "day"),
        (pd.bdate_range("2021-01-01", "2021-12-01", freq="C", weekmask="Wed Sat Sun"), "day_of_week", "week"),
    ],
)
def test_seasons_follow_the_local_clock_and_uneven_steps(dates, field, season):
    frame = pd.DataFrame({"shop": "A", "date": dates, "y": 1.0 * getattr(dates, field) ** 2})
    guesses, rows = guesses_of(frame, "month")
    same, means = list(guesses.values())[:2]
    assert means.name.endswith(season) and (rows.y.groupby(means.cell).nunique() == 1).all()
    assert np.mean((same.values == rows.y)[50:]) > 0.999


def test_a_guess_is_listed_once():
    problem = problem_from_arrays(seasonal("MS", 96, 12), "y", "date", period="year", lags=12)
    assert [guess.name for guess in problem.guesses if guess.rule == "given"] == ["the same month last year"]


def test_a_missing_season_is_guessed_from_the_value_before_it():
    frame = seasonal("MS", 60, 12)
    frame.loc[20, "y"] = np.nan
    guesses, rows = guesses_of(frame)
    assert guesses["the same month last year"].values[rows.index.get_loc(32)] == frame.y[19]


@pytest.mark.parametrize("test", [None, "complement"])
def test_a_season_is_the_baseline_of_the_verdict_and_of_every_subset(test):
    frame = seasonal("MS", 72, 12)
    result = fullrobin.round_robin(
        frame, "y", "date", period="year", lags=2, metric="mse", test=test, learner="linear"
    )
    assert result.verdict.baseline == result.summary["baseline"] == "the mean for that month of the year"
    assert result.verdict.answer != "better" and result.passed_share < 0.5
    rows, month = frame[2:], frame.date.dt.month
    row = result.to_pandas().set_index("vector").loc["111100" if test else "11110"]
    known = rows.date.dt.year < (2005 if test else 2006)
    guessed = month[rows.index][~known].map(rows[known].groupby(month).y.mean())
    assert row.baseline_error == pytest.approx(((rows.y[~known] - guessed) ** 2).mean())


def test_a_comparison_and_a_committee_have_the_same_rivals():
    frame = seasonal("MS", 120, 12, shops=2)
    options = {"period": "year", "series": "shop", "lags": 2}
    compared = fullrobin.compare(frame, "y", "date", ["linear lags=1,2"], search="quick", **options)
    committee = committee_of(frame, Learner("linear"), time="date", series="shop", lags=2)[0].summary
    best = "each series' own mean for that month of the year"
    assert (
        compared.selection.baseline
        == committee.verdict.baseline
        == compared["linear lags=1"].verdict.baseline
        == best
    )
    assert "better" not in (compared.selection.answer, committee.verdict.answer)


def test_tomorrows_price_must_beat_a_copy_of_todays():
    random = np.random.default_rng(0)
    close = 100 + random.normal(size=521).cumsum()
    frame = pd.DataFrame(
        {
            "volume": random.random(520),
            "close": close[:-1],
            "next": close[1:],
            "year": 2010 + np.arange(520) // 52,
        }
    )
    frame.loc[7, "close"] = np.nan
    verdict = verdict_of(Table(frame, "next", "year"), metric="mae")
    assert verdict.baseline == "a copy of close" and verdict.answer != "better"
    assert verdict.baseline_error == pytest.approx((frame.next - frame.close)[260:].abs().mean())
    assert [(rival.name, rival.answer) for rival in verdict.rivals[1:]] == [("the training median", "better")]


def test_a_few_slips_of_the_pen_do_not_hide_a_copy():
    table = grouped("plain", 0)
    y = table.X[:, 0] + table.y / 10
    table.X[::100, 0] += 30
    verdict = verdict_of(Table(table.X, y, table.groups), "linear", "mae")
    assert (verdict.baseline, verdict.answer) == ("a copy of c1", "worse")


def test_an_input_in_other_units_is_no_guess():
    table = grouped("plain", 0, 3.0)
    for other_units in (table.X / 10, table.X * 10, table.X + 10):
        verdict = verdict_of(Table(other_units, table.y, table.groups), "linear")
        assert [rival.name for rival in verdict.rivals] == ["the training mean"]


def constant_run(table, constant, **options):
    with ThreadPoolExecutor(1) as pool:
        learner = DummyRegressor(strategy="constant", constant=constant)
        return fullrobin.round_robin(
            table.X, table.y, table.groups, learner=learner, executor=pool, search="quick", **options
        ).verdict


def test_a_constant_is_never_better():
    lucky = grouped("plain", 0, groups=4)
    lucky.y[lucky.groups == "site 3"] += 5
    for verdict in (
        constant_run(grouped("centred", 0, groups=30, rows=5), 0.0),
        constant_run(lucky, 5.0, test=["site 3"]),
    ):
        assert verdict.gain_interval[0] > 0 and verdict.answer == "unclear" and "constant" in verdict.reason
        assert verdict.within_groups.answer is None


def test_a_forecast_may_owe_its_gain_to_its_level_but_a_lucky_constant_may_not():
    day = np.arange(1200)
    y = day / 400 + np.random.default_rng(0).normal(size=1200)
    table = Table({"y": y, "year": 2010 + day // 120}, "y", "year", {"lags": 8, "time": "file"})
    assert verdict_of(table, "linear").answer == "better"
    lucky = constant_run(table, 2.25, **table.options)
    assert lucky.gain_interval[0] > 0 and "constant" in lucky.reason


def test_one_categorys_means_are_no_baseline_but_are_said_if_they_do_as_well():
    frame = drugs(0, 0.0).X
    result = fullrobin.round_robin(frame, "y", "line", metric="mse", search="quick")
    means = (frame.groupby("drug").y.transform("sum") - frame.y) / 9
    assert (result.verdict.answer, result.verdict.baseline) == ("better", "the training mean")
    assert result.verdict.one_input == {
        "input": "drug",
        "error": pytest.approx(((means - frame.y) ** 2).mean()),
    }
    assert "The mean for each drug alone does as well" in str(result).splitlines()[4]
    assert verdict_of(drugs(0, 1.0)).one_input is None
    assert verdict_of(Table(frame[["drug", "line", "y"]], "y", "line")).one_input is None


def test_classes_that_were_never_trained_on_are_named():
    y = np.repeat(list("abcdef"), 15)
    x = np.random.default_rng(0).normal(size=(90, 2)) + np.repeat(np.arange(6), 15)[:, None]
    result = fullrobin.round_robin(x, y, blocks=5, search="quick")
    assert result.verdict.unseen_classes == {"d": 9, "e": 12, "f": 15}
    assert "the tested classes were never trained on" in str(result).splitlines()[2]


@pytest.mark.parametrize(
    "guess",
    [
        Guess("given"),
        Guess("given", values=np.zeros(3)),
        Guess("by cell", cell=np.full(600, -1)),
        Guess("drift"),
    ],
)
def test_a_guess_that_does_not_fit_its_table_is_refused(guess):
    table = grouped("plain", 0)
    data = problem_from_arrays(table.X, table.y, table.groups).dataset
    with pytest.raises(fullrobin.InputError, match="malformed"):
        Workload(data, Learner(), "mse", baseline=guess)
