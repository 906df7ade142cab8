"""Where each subset is tested on what it leaves out, against least squares refitted in plain loops."""

from functools import cache
from itertools import combinations, permutations

import numpy as np
import pytest

import fullrobin

from support.planted import findings_of
from support.worlds import grouped

TABLE = grouped("unequal", 3, 1.0, groups=5, rows=40)
NAMES = frozenset(TABLE.groups.tolist())
SUBSETS = [frozenset(some) for size in range(1, 5) for some in combinations(sorted(NAMES), size)]


def rows_of(groups):
    return np.isin(TABLE.groups, list(groups))


@cache
def misses(trained, tested):
    x, rows = np.column_stack([TABLE.X, np.ones(len(TABLE.y))]), rows_of(trained)
    return (x @ np.linalg.lstsq(x[rows], TABLE.y[rows])[0] - TABLE.y)[rows_of(tested)]


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


def before_and_after(subset, group):
    rest = NAMES - subset - {group}
    guessed = TABLE.y[rows_of({group})].mean() - TABLE.y[rows_of(rest)]
    return rms(misses(subset, rest) if subset else guessed), rms(misses(subset | {group}, rest))


@cache
def summary_of(search="complete"):
    options = {
        "learner": "linear",
        "params": {"alpha": 0},
        "metric": "rmse",
        "tolerance": 1.6,
        "search": search,
    }
    return fullrobin.round_robin(TABLE.X, TABLE.y, TABLE.groups, **options).summary


def test_group_values_compare_two_subsets_on_the_groups_that_both_leave_out():
    for value in summary_of()["group_values"]:
        group = value["group"]
        joined = [subset for subset in [frozenset(), *SUBSETS] if group not in subset and len(subset) < 4]
        gains = {subset: np.subtract(*before_and_after(subset, group)) for subset in joined}
        orders = [order for order in permutations(NAMES) if order[-1] != group]
        in_each_order = [gains[frozenset(order[: order.index(group)])] for order in orders]
        assert value["shapley"] == pytest.approx(np.mean(in_each_order))
        assert value["banzhaf"] == pytest.approx(np.mean(list(gains.values())))
        assert value["hurts_share"] == pytest.approx(np.mean([gain < 0 for gain in gains.values()]))
        without, with_it = (
            rms(np.concatenate([misses(among - {other}, frozenset({other})) for other in NAMES - {group}]))
            for among in (NAMES - {group}, NAMES)
        )
        assert value["leave_one_out"] == pytest.approx(without - with_it)


def test_a_violation_is_a_pass_and_a_fail_on_the_same_rows():
    steps = [
        before_and_after(subset, group) for subset in SUBSETS if len(subset) < 4 for group in NAMES - subset
    ]
    broken = sorted((step for step in steps if step[0] <= 1.6 < step[1]), key=lambda step: step[0] - step[1])
    found = summary_of()["monotonicity"]
    assert broken and (found["steps"], found["violations"]) == (len(steps), len(broken))
    assert found["share"] == len(broken) / len(steps)
    worst = [(step["error_before"], step["error_after"]) for step in found["worst"]]
    np.testing.assert_allclose(worst, broken[:5])


def test_the_learning_curve_pools_every_row_at_every_size():
    for row in summary_of()["by_size"]:
        pooled = np.concatenate([misses(some, NAMES - some) for some in SUBSETS if len(some) == row["size"]])
        assert row["pooled_error"] == pytest.approx(rms(pooled))
    assert row["pooled_error"] == pytest.approx(summary_of()["verdict"]["error"])


@pytest.mark.parametrize("search", ["quick", "hansel"])
def test_a_search_of_few_subsets_has_the_same_leave_one_out_values(search):
    found, whole = (
        [value["leave_one_out"] for value in summary_of(s)["group_values"]] for s in (search, "complete")
    )
    assert found == whole


def test_values_under_balanced_error_weigh_the_classes_alike():
    findings = findings_of(grouped("classes", 0, 1.5, groups=4), metric="balanced-error")
    table, cube = grouped("classes", 0, 1.5, groups=4), findings.store.results.of("group_losses")
    rows = np.array([np.bincount(table.y[table.groups == name]) for name in findings.summary.groups])

    def error(vector, tested):
        return (cube[vector][tested].sum(axis=0) / rows[tested].sum(axis=0)).mean()

    gains = [findings.subsets.baseline_error[7] - error(8, [1, 2, 3])]
    for vector in range(1, 7):
        rest = [group for group in (1, 2, 3) if not vector & 8 >> group]
        gains.append(error(vector, rest) - error(vector | 8, rest))
    assert findings.summary.group_values[0].banzhaf == pytest.approx(np.mean(gains))


@pytest.mark.slow
def test_a_sample_s_intervals_cover_the_complete_figures():
    table = grouped("sites", 0, 1.5, groups=13, rows=20)
    truth, hits = findings_of(table).summary, {"banzhaf": [], "shapley": [], "pooled_error": []}
    for seed in range(40):
        found = findings_of(table, search="sample", budget=800, seed=seed).summary
        pairs = zip(found.group_values + found.by_size, truth.group_values + truth.by_size, strict=True)
        for estimate, true in pairs:
            for name, hit in hits.items():
                if interval := getattr(estimate, f"{name}_interval", None):
                    hit.append(interval[0] <= getattr(true, name) <= interval[1])
    assert min(map(np.mean, hits.values())) >= 0.92, {name: np.mean(hit) for name, hit in hits.items()}
