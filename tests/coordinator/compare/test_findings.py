"""A comparison's figures against scikit-learn, scipy and brute force."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, LeaveOneGroupOut
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

import fullrobin

from support.contests import TWENTY_FORECASTS, TWO_SEEDS, Outcome, table_of, twenty_hunches
from support.worlds import grouped, series

ALPHAS = [0.1, 30, 300]
PENALTIES = ["linear alpha=" + ",".join(map(str, ALPHAS))]
TABLE = grouped("unequal", 4, 0.6, groups=5, rows=25)


def compare(table, models=PENALTIES, **options):
    return fullrobin.compare(table.X, table.y, table.groups, models, **table.options | options)


def searched(table, rows, scoring, model=None, grid=None):
    steps = Pipeline([("scale", StandardScaler()), ("model", model or Ridge())])
    search = GridSearchCV(steps, grid or {"model__alpha": ALPHAS}, scoring=scoring, cv=LeaveOneGroupOut())
    return search.fit(table.X[rows], table.y[rows], groups=table.groups[rows])


def nested(table, folds, *arguments, method="predict"):
    """The choices, and the targets and predictions of the tested rows."""
    searches = [searched(table, train, *arguments) for train, _ in folds]
    predicted = [
        getattr(each, method)(table.X[test]) for each, (_, test) in zip(searches, folds, strict=True)
    ]
    targets = np.concatenate([table.y[test] for _, test in folds])
    return [each.best_index_ for each in searches], targets, np.concatenate(predicted)


def left_out(table):
    return list(LeaveOneGroupOut().split(table.X, groups=table.groups))


def choices(result):
    return [[model.name for model in result.models].index(name) for name in result.selection.chosen]


@pytest.mark.parametrize(
    ("metric", "scoring", "error"),
    [
        ("mse", "neg_mean_squared_error", metrics.mean_squared_error),
        pytest.param("mae", "neg_mean_absolute_error", metrics.mean_absolute_error, marks=pytest.mark.slow),
        (
            "nrmse",
            "neg_root_mean_squared_error",
            lambda y, p: np.mean((y - p) ** 2) ** 0.5 / np.abs(y).mean(),
        ),
    ],
)
def test_the_selection_is_a_nested_grid_search_on_unequal_groups(metric, scoring, error):
    chosen, y, predicted = nested(TABLE, left_out(TABLE), scoring)
    result = compare(TABLE, metric=metric, search="quick")
    assert len(set(chosen)) > 1 and choices(result) == chosen
    assert result.selection.error == pytest.approx(error(y, predicted), rel=1e-6)
    assert result.predictions().prediction.to_numpy() == pytest.approx(predicted, abs=1e-6)
    assert result.selection.overfit_probability is None and result.pairs[0].share is None


@pytest.mark.slow
@pytest.mark.parametrize(
    ("metric", "scoring", "error"),
    [
        ("error", "accuracy", lambda y, p: np.mean(y != p.argmax(axis=1))),
        (
            "balanced-error",
            "balanced_accuracy",
            lambda y, p: 1 - metrics.balanced_accuracy_score(y, p.argmax(1)),
        ),
        ("log-loss", "neg_log_loss", metrics.log_loss),
        ("brier", "neg_brier_score", lambda y, p: metrics.brier_score_loss(y, p[:, 1])),
    ],
)
def test_the_selection_of_a_classifier_is_a_nested_grid_search(metric, scoring, error):
    table, grid = grouped("unequal", 2, 0.5, groups=5, rows=150), [0.003, 0.03, 3]
    medians = {group: np.median(table.y[table.groups == group]) for group in set(table.groups)}
    table = replace(table, y=(table.y > [medians[group] for group in table.groups]).astype(int))
    arguments = scoring, LogisticRegression(), {"model__C": grid}
    chosen, y, chances = nested(table, left_out(table), *arguments, method="predict_proba")
    models = [(LogisticRegression(), {"C": grid})]
    result = compare(table, models, task="classification", metric=metric, inputs="prepared")
    assert choices(result) == chosen
    assert result.selection.error == pytest.approx(error(y, chances), rel=1e-6)


@pytest.mark.parametrize("scope", ["later periods", "these test rows"])
def test_choices_are_made_without_the_tested_rows_or_later_ones(scope):
    table = grouped("unequal", 4, 0.6, groups=6, rows=25)
    years = 2000 + np.unique(table.groups, return_inverse=True)[1]
    table, is_later = replace(table, groups=years), scope == "later periods"
    folds = [(years < year, years == year) for year in (2003, 2004, 2005)]
    tested = np.isin(years, [2001, 2004])
    chosen, y, predicted = nested(table, folds if is_later else [(~tested, tested)], "neg_mean_squared_error")
    columns = {f"x{number}": column for number, column in enumerate(table.X.T)} | {"year": years}
    test = None if is_later else [2001, 2004]
    result = fullrobin.compare(columns, table.y, "year", PENALTIES, metric="mse", search="quick", test=test)
    assert result.summary["scope"] == scope and choices(result) == chosen * (1 if is_later else 2)
    assert result.selection.error == pytest.approx(np.mean((y - predicted) ** 2), rel=1e-6)


def test_no_choice_rests_on_a_target_that_was_still_unknown():
    table = series("reverting", 0, horizon=5, years=6, steps=30)
    plan = Outcome(table, ["linear lags=1,3"]).plan
    data, moments = plan.validation.data, plan.validation.problem.moments
    draws = plan.shared.folds.trainings(data.splits).draws
    for choice, (trainings, has_say) in enumerate(zip(plan.inner.trainings, plan.has_say, strict=True)):
        first = moments[plan.choice_of_group[data.group] == choice].min()
        used = has_say[data.group] | draws[trainings[has_say]].any(axis=0)[data.piece]
        assert has_say.any() and moments[used].max() <= first - 5


def ridge_errors(table, trained):
    """Models by rows: the squared misses after training on those groups."""
    rows = np.isin(table.groups, trained)
    x = (table.X - table.X[rows].mean(axis=0)) / table.X[rows].std(axis=0)
    centre = table.y[rows].mean()
    gram, moments = x[rows].T @ x[rows], x[rows].T @ (table.y[rows] - centre)
    return np.array(
        [(x @ np.linalg.solve(gram + a * np.eye(4), moments) + centre - table.y) ** 2 for a in ALPHAS]
    )


@pytest.mark.parametrize("options", [{}, {"search": "hansel"}, {"search": "guided"}, {"test": ["site 5"]}])
def test_shares_and_overfitting_equal_brute_force(options):
    table = grouped("unequal", 1, 0.6, groups=6, rows=25)
    names = sorted(set(table.groups) - set(options.get("test", ())))
    result = compare(table, metric="mse", **options)

    def error(trained, rows):
        return ridge_errors(table, trained)[:, rows].mean(axis=1)

    def outside(subset):
        return ~np.isin(table.groups, subset)

    subsets = [s for size in range(1, 6) for s in combinations(names, size)]
    errors = np.array([error(s, outside(names if "test" in options else s)) for s in subsets])
    shares = [np.mean(errors[:, a] < errors[:, b]) for a, b in combinations(range(3), 2)]
    assert [pair.share for pair in result.pairs] == pytest.approx(shares) and 0 < min(shares) < 1
    ranks = []
    for half in combinations(names, len(names) // 2):
        inside = np.mean([error([*set(half) - {group}], table.groups == group) for group in half], axis=0)
        ranks.append(stats.rankdata(error(half, outside(half)))[inside.argmin()])
    assert result.selection.overfit_probability == pytest.approx(np.mean((np.array(ranks) - 1) / 2))
    assert result.selection.overfit_interval is None and result.selection.halves == len(ranks)


def test_a_sample_estimates_shares_and_overfitting():
    table = grouped("sites", 1, 0.6, groups=9, rows=15)
    whole, sampled = compare(table), compare(table, search="sample", budget=150)
    low, high = sampled.selection.overfit_interval
    assert low < whole.selection.overfit_probability < high and sampled.selection.halves == 40
    for exact, pair in zip(whole.pairs, sampled.pairs, strict=True):
        assert pair.share_interval[0] < exact.share < pair.share_interval[1]
        assert (pair.gain, pair.gain_interval) == (exact.gain, exact.gain_interval)


def test_a_pairs_interval_is_the_jackknife_of_studies_without_each_group():
    def ratio(names):
        losses = [ridge_errors(TABLE, [*set(names) - {name}])[:, TABLE.groups == name] for name in names]
        errors = np.hstack(losses).mean(axis=1)
        return errors[0] / errors[2]

    names = sorted(set(TABLE.groups))
    spread = np.std([ratio(others) for others in combinations(names, 4)]) * 4**0.5
    pair = compare(TABLE, metric="mse", search="quick").pairs[1]
    assert (pair.a, pair.b) == ("linear alpha=0.1", "linear alpha=300")
    own, _, other = np.hstack(
        [ridge_errors(TABLE, [*set(names) - {name}])[:, TABLE.groups == name] for name in names]
    )[:3]
    spread = ((4 * spread**2 + 3 * ((own - other) ** 2).sum() / other.sum() ** 2) / 7) ** 0.5
    share = 1 - ratio(names) - stats.t.ppf(0.975, 7) * spread
    assert share < 0 and pair.gain_interval[0] == pytest.approx(share * other.mean(), rel=1e-4)
    assert pair.groups_won == sum(
        own[np.sort(TABLE.groups) == name].sum() < other[np.sort(TABLE.groups) == name].sum()
        for name in names
    )


def test_ties_and_inputs_that_matter():
    result = compare(
        grouped("plain", 0, 1.5), ["linear drop=c1,c4,[c1,c2]", "linear alpha=1"], search="quick"
    )
    assert [(value.inputs, value.answer) for value in result.input_values] == [
        (["c1"], "matters"),
        (["c4"], "unclear"),
        (["c1", "c2"], "matters"),
    ]
    assert {result.best, *result.tied_with_best} == {"linear", "linear alpha=1", "linear drop=c4"}
    assert result.selection.answer == "better"


def test_two_groups_leave_nothing_to_choose_by():
    selection = compare(grouped("plain", 0, 1.5, groups=2)).selection
    assert (selection.answer, selection.error, selection.overfit_probability) == ("unclear", None, None)
    assert "too few groups" in selection.reason


def test_the_names_of_many_groups_change_nothing():
    table = grouped("sites", 0, 1.0, groups=22, rows=6)
    renamed = replace(table, groups=np.array([f"x{int(name[5:]) * 7 % 22}" for name in table.groups]))
    first, second = (compare(each, search="sample", budget=60) for each in (table, renamed))
    for key in ("error", "gain_interval", "overfit_probability"):
        assert first.selection[key] == pytest.approx(second.selection[key])


@pytest.mark.slow
@pytest.mark.parametrize("world", ["plain", "sites", "noise", "walk"])
def test_one_of_twenty_models_is_seldom_better_by_luck(world):
    tables = [table_of(world, seed) for seed in range(60)]
    entries = (
        (table, TWENTY_FORECASTS) if table.options else twenty_hunches(table, seed)
        for seed, table in enumerate(tables)
    )
    assert sum(Outcome(*each).selection.answer == "better" for each in entries) <= 1


@pytest.mark.slow
@pytest.mark.parametrize(("world", "signal"), [("plain", 1.0), ("sites", 1.5), ("reverting", 0)])
def test_two_seeds_are_seldom_told_apart(world, signal):
    contests = (Outcome(table_of(world, seed, signal), TWO_SEEDS).contest for seed in range(100))
    assert sum(not contest.tied_with_best() for contest in contests) <= 7


@pytest.mark.slow
def test_signal_is_found_and_useless_inputs_are_not():
    outcomes = [Outcome(table_of("plain", seed, 1.0), ["linear drop=*"]) for seed in range(60)]
    matters = np.array([[v.answer == "matters" for v in each.input_values] for each in outcomes])
    assert sum(each.selection.answer == "better" for each in outcomes) >= 57
    assert matters[:, 0].sum() >= 54 and matters[:, 3].sum() <= 1
