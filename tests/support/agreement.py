"""Holding all that a run reports equal to the plain reference."""

from itertools import combinations

import numpy as np
from pytest import approx
from scipy import stats
from sklearn import metrics
from statsmodels.stats.weightstats import DescrStatsW

import fullrobin
from fullrobin.coordinator.evaluation.refits import content_order

from support.reference import SCORES, Study, auc, auc_by_pairs

CLOSE = {"rel": 1e-6, "abs": 1e-7}
ROOTS = {"rmse": 2, "nrmse": 2, "paper": 2, "cubed": 3}
ONE_ROW = {"nrmse": "mse", "paper": "mse", "mase": "mae"}
LOOSE = {"rel": 1e-4, "abs": 1e-6}
"""For differences of figures that are each close."""


def agreeing_run(table, learner, metric, most_subsets=None, **options):
    """The result, once every cell and figure of it has been checked."""
    result = fullrobin.round_robin(
        table.X, table.y, table.groups, learner=learner, metric=metric, **table.options, **options
    )
    study = Study(table, learner, metric, [rival["name"] for rival in result.verdict.rivals])
    check_subsets(result, study, most_subsets)
    check_verdict(result, study)
    check_group_values(result, study)
    return result


def check_subsets(result, study, most):
    """Every cell of the cube, and every row of subsets.csv."""
    cube, subsets = result.errors_by_group(), result.to_pandas().set_index("vector")
    assert len(cube) and not result.summary["failures"]
    for vector, cells in cube.iloc[:: len(cube) // (most or len(cube)) or 1].iterrows():
        trained = frozenset(group for group, bit in enumerate(vector) if bit == "1")
        tested = study.held_back or study.groups - trained
        predicted, own = study.predictions(trained, tested), study.own_rows(trained, tested)
        expected = [
            np.nan if group in trained else study.error(predicted, study.group == group)
            for group in range(len(study.groups))
        ]
        assert cells.tolist() == approx(expected, nan_ok=True, **CLOSE), vector
        found, rows = subsets.loc[vector], study.rows_of(tested)
        # With fixed test rows there is one baseline, which is fitted on all the training groups.
        guessed = study.baseline.predict(study.own_rows(study.groups - tested, tested))
        assert [found.rows, found.train_error, found.test_error, found.baseline_error] == approx(
            [
                own.sum(),
                study.error(predicted, own),
                study.error(predicted, rows),
                study.error(guessed, rows),
            ],
            nan_ok=True,
            **CLOSE,
        ), vector


def check_verdict(result, study):
    verdict, rows = result.verdict, study.tested
    predicted, guessed = study.held_out(), study.held_out(study.baseline)
    written = result.predictions().set_index("row").loc[study.numbers[rows]]
    columns = written.filter(like="p(") if study.data.classes else written[["prediction"]]
    assert columns.to_numpy() == approx(predicted[rows], **CLOSE)
    assert verdict.rows == rows.sum() and study.baseline.name in (verdict.baseline, None)
    figures = _figures(study, predicted, guessed, rows)
    _assert_has(verdict, figures)
    groups = np.unique(study.group[rows])
    by_group = [_figures(study, predicted, guessed, study.group == group) for group in groups]
    for found, group, expected in zip(result.by_group, groups, by_group, strict=True):
        assert (found.group, found.rows) == (study.names[group], np.sum(study.group == group))
        _assert_has(found, expected)
    assert verdict.groups_won == sum((each["gain"] or 0) > 1e-9 for each in by_group)
    named = {guess.name: guess for guess in study.guesses}
    for rival in verdict.rivals:
        if guess := named.get(rival["name"]):
            error = study.error(study.held_out(guess), rows)
            _assert_has(rival, {"error": error, "gain": error - figures["error"]})
    _check_second_answer(verdict, study, predicted, groups)
    if verdict.gain_interval:
        if study.metric != "auc" or verdict.unit == "group":  # Within a group it is DeLong's, tested apart.
            _check_intervals(verdict, study)
    else:
        assert verdict.answer == "unclear" and verdict.reason.startswith(
            ("too few", "it hangs", "the tested classes")
        )


def _assert_has(found, expected):
    for name, value in expected.items():
        assert found[name] == (None if value is None else approx(value, **CLOSE)), name


def _figures(study, predicted, guessed, rows):
    error, baseline = study.error(predicted, rows), study.error(guessed, rows)
    found = {"error": error, "baseline_error": baseline, "gain": baseline - error}
    y, values, w = study.y[rows], predicted[rows], study.weights[rows]
    if not np.isfinite(error):
        return dict.fromkeys(found)
    if not study.data.classes:
        return found | {
            "bias": np.average(values[:, 0] - y, weights=w),
            "r2": metrics.r2_score(y, values, sample_weight=w) if np.ptp(y) else None,
        }
    risks, events = (
        (values[:, 1], y) if study.data.classes == 2 else (values.max(axis=1), values.argmax(axis=1) == y)
    )
    brier = metrics.brier_score_loss(
        y, values / values.sum(axis=1)[:, None], labels=range(study.data.classes), sample_weight=w
    )
    return found | {
        "auc": auc(y, values, w),
        "brier": brier,
        "calibration": np.average(risks - events, weights=w),
    }


def _check_second_answer(verdict, study, predicted, groups):
    found, sizes, count = [], [], 0
    for rows in (study.group == group for group in groups if study.data.latest is None):
        y, values, w = study.y[rows], predicted[rows], study.weights[rows]
        if np.ptp(y) and (study.data.classes or np.ptp(values) > 1e-9):
            both = DescrStatsW(np.column_stack([y, values[:, 0]]), w)
            found.append(auc(y, values, w) if study.data.classes else both.corrcoef[0, 1])
            sizes.append(w.sum())
            count += len(y)
    varies = any(np.ptp(predicted[study.group == group], axis=0).max() > 1e-9 for group in groups)
    mean = np.average(found, weights=sizes) if count >= 5 and varies else None
    _assert_has(verdict.within_groups, {"auc" if study.data.classes else "correlation": mean})
    assert verdict.auc_within_groups == verdict.within_groups["auc"]


def _replicates(verdict, study, guess):
    """The error without each unit. On new groups, the whole cross-validation is repeated without it."""
    rows, count = study.tested, verdict.units
    if study.scope == "new groups":
        groups = len(study.groups)
        unit = (
            np.arange(groups) * count // groups
            if verdict.unit == "stretch"
            else np.argsort(content_order(study.data)) % count
        )
        units = [frozenset(np.flatnonzero(unit == number).tolist()) for number in range(count)]
        return np.array(
            [study.error(study.held_out(guess, one, units), ~study.rows_of(one)) for one in units]
        )
    unit = np.full(len(rows), -1)
    if verdict.unit == "stretch":
        times = np.unique(study.moments[rows], return_inverse=True)[1]
        unit[rows] = times * count // (times.max() + 1)
    else:
        unit[rows] = (
            np.arange(count)
            if verdict.unit == "row"
            else np.unique(study.group[rows], return_inverse=True)[1]
        )
    predicted = study.held_out(guess)
    return np.array([study.error(predicted, rows & (unit != number)) for number in range(count)])


def _row_losses(study, predicted, root):
    """Each weighted as in the metric."""
    y, w = study.y, study.weights
    if study.metric == "auc":
        losses = np.zeros(len(y))
        for rows in (study.group == group for group in study.groups):
            if np.ptp(y[rows]):
                area, influence = auc_by_pairs(y[rows], predicted[rows], w[rows])
                losses[rows] = 1 - area - influence
        return losses * w
    one = ONE_ROW.get(study.metric, study.metric)
    losses = np.array([SCORES[one](y[[row]], predicted[[row]], np.ones(1)) for row in range(len(y))]) ** (
        root if one == study.metric else 1
    )
    return (
        w * losses / (np.bincount(y.astype(int), w)[y.astype(int)] if study.metric == "balanced-error" else 1)
    )


def _standard_error(verdict, replicates):
    apart = replicates - replicates.mean()
    squares = apart @ apart
    if verdict.unit == "stretch":
        squares += 2 * max(apart[1:] @ apart[:-1], 0.15 * squares)
    return (squares * (len(apart) - 1) / len(apart)) ** 0.5


def _check_intervals(verdict, study):
    """The formulas of docs/method.md, written out."""
    errors, guessed, freedom = (
        _replicates(verdict, study, None),
        _replicates(verdict, study, study.baseline),
        verdict.units - 1,
    )
    if study.metric == "auc":  # A group of one class is no evidence.
        freedom = (
            sum(np.ptp(study.y[study.group == group]) > 0 for group in np.unique(study.group[study.tested]))
            - 1
        )
    root, is_ahead = ROOTS.get(study.metric, 1), verdict.gain >= 0
    lower, higher = (errors, guessed) if is_ahead else (guessed, errors)
    larger = max(verdict.error, verdict.baseline_error)
    share = 1 - (min(verdict.error, verdict.baseline_error) / larger) ** root if larger else 0
    spread = _standard_error(verdict, np.divide(lower, higher, np.ones(len(lower)), where=higher > 0) ** root)
    if study.scope == "new groups" and verdict.unit == "group" and is_ahead and larger:
        own, other = (_row_losses(study, study.held_out(guess), root) for guess in (None, study.baseline))
        spread = (
            (freedom * spread**2 + 3 * ((own - other) ** 2).sum() / other.sum() ** 2) / (freedom + 3)
        ) ** 0.5
        freedom += 3
    if study.metric.endswith("error") and larger:
        w = study.weights[study.tested]
        spread = max(spread, (abs(verdict.gain) * (w @ w) / w.sum() ** 2) ** 0.5 / larger)
    reach = stats.t.ppf(0.975, freedom) * spread
    if spread > 1e-9:
        assert verdict.p_value == approx(2 * stats.t.sf(share / spread, freedom), rel=1e-3, abs=1e-6)
    side = "unclear" if share <= reach else "better" if is_ahead else "worse"
    assert verdict.rivals[0]["answer"] == side and (verdict.answer == side or verdict.reason)
    nearer = larger * (1 - (1 - share + reach) ** (1 / root))
    if nearer > 0 and higher.all():
        doubt = stats.t.ppf(0.975, verdict.units - 1) * _standard_error(verdict, np.log(higher))
        nearer = abs(verdict.gain) * np.exp(-np.hypot(np.log(nearer / abs(verdict.gain)), doubt))
    least = verdict.baseline_error - {
        "error": 1,
        "auc": 1,
        "balanced-error": 1,
        "brier": 1 + (study.data.classes > 2),
    }.get(study.metric, np.inf)
    expected = np.clip(nearer if is_ahead else -nearer, least, verdict.baseline_error)
    assert verdict.gain_interval[not is_ahead] == approx(expected, rel=1e-3, abs=1e-6)
    assert (
        least
        <= verdict.gain_interval[0]
        <= verdict.gain
        <= verdict.gain_interval[1]
        <= verdict.baseline_error
    )
    if study.metric == "auc" and verdict.error:
        if verdict.baseline_error == 0.5:
            assert verdict.error_interval == approx([0.5 - gain for gain in verdict.gain_interval[::-1]])
    elif errors.all() and verdict.error:
        below = stats.t.ppf(0.975, verdict.units - 1) * _standard_error(verdict, np.log(errors))
        low, high = verdict.error_interval
        assert low == approx(verdict.error * np.exp(-below), **LOOSE) and high >= verdict.error


def check_group_values(result, study):
    """Banzhaf's: the mean fall in the error on the rows that are tested both before and after it joins."""
    if result.summary["search"] != "complete":
        return
    training = study.groups - study.held_back
    for group, found in enumerate(result.summary["group_values"]):
        falls = []
        for size in range(len(training) - (not study.held_back)):
            for others in map(frozenset, combinations(training - {group}, size)):
                before, after = (
                    study.held_back or study.groups - some for some in (others, others | {group})
                )
                rows = study.rows_of(after)
                if others:
                    without = study.predictions(others, before)
                else:
                    without = study.baseline.predict(study.own_rows(study.groups - after, after))
                falls.append(
                    study.error(without, rows) - study.error(study.predictions(others | {group}, after), rows)
                )
        assert found["banzhaf"] == approx(np.nanmean(falls), **LOOSE)
