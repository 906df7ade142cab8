"""Harmful groups and their causes. benchmarks/group_findings.py measures the rates in full."""

import numpy as np
import pytest

import fullrobin
from fullrobin.views.text.roundrobin import summary_text

from support.planted import CAUSES, PLANTED, findings_of, planted, yields
from support.worlds import Table, grouped, series


@pytest.mark.parametrize("fault", CAUSES)
def test_a_planted_group_is_named_with_its_cause(fault):
    world = "classes" if fault == "labels flipped" else "plain"
    table = yields(0) if fault in ("y halved", "y doubled") else grouped(world, 0, 1.5)
    summary = findings_of(planted(table, fault), **({"budget": 400} if len(table.y) > 600 else {})).summary
    assert (summary.harmful_groups, summary.harm_not_tested) == ([PLANTED], None)
    (found,) = summary.unusual_groups
    assert found.causes == [CAUSES[fault]]
    assert found.error_ratio > 1.5
    factor = {"y times 10": 10, "y halved": 0.5, "y doubled": 2}.get(fault)
    assert found.factor == (factor and pytest.approx(factor, rel=0.2))
    assert found.shift == (pytest.approx(6, abs=0.5) if fault == "y plus 6" else None)
    assert found.inputs == summary.inputs[:1] * (fault == "an input times 100")
    assert found.rows == [0, 1, 2] * (fault == "three rows plus 40")
    assert "site 0 hurts: it adds about" in summary_text(summary)


@pytest.mark.parametrize("search", ["complete", "hansel", "guided", "sample", "quick"])
@pytest.mark.parametrize("test", [None, ["site 6", "site 7"]])
def test_every_search_and_way_of_testing_names_it_or_says_that_it_cannot_tell(search, test):
    table = planted(grouped("plain", 0, 1.5, groups=8), "y plus 6")
    budget = {"budget": 50} if search in ("guided", "sample") else {}
    result = fullrobin.round_robin(
        table.X, table.y, table.groups, learner="linear", search=search, test=test, **budget
    )
    cannot_tell = search == "quick" and test is not None
    assert result.summary["harmful_groups"] == ([] if cannot_tell else [PLANTED])
    assert ("Harmful groups were not tested for" in str(result)) == cannot_tell


def test_three_groups_are_too_few_to_tell():
    summary = findings_of(grouped("plain", 0, 1.5, groups=3)).summary
    assert "4 groups" in summary.harm_not_tested and "No group hurts" not in summary_text(summary)


def test_two_harmful_groups_do_not_hide_one_another():
    table = planted(grouped("plain", 0, 1.5), "y plus 6")
    table.y[table.groups == "site 4"] += 7
    assert findings_of(table, search="quick").summary.harmful_groups == ["site 4", PLANTED]


def test_a_period_that_was_recorded_in_other_units_is_named():
    table = series("reverting", 0, steps=60)
    table.X["v"][table.X["year"] == 2003] += 15
    assert findings_of(table).summary.harmful_groups == ["2003"]


def test_a_group_like_the_test_rows_is_unusual_but_not_harmful():
    table = planted(grouped("plain", 0, 1.5, groups=8), "y plus 6")
    table.y[table.groups == "site 7"] += 6
    summary = findings_of(table, test=["site 7"]).summary
    assert [(each.group, each.harmful) for each in summary.unusual_groups] == [(PLANTED, False)]
    assert "site 0 is unlike the others, though it is not shown to hurt" in summary_text(summary)


@pytest.mark.parametrize("groups", [8, 30])
def test_names_and_the_order_of_rows_change_nothing(groups):
    table = planted(grouped("plain", 2, 1.5, groups, 30), "three rows plus 40")
    order = np.random.default_rng(0).permutation(len(table.y))
    names = np.array([f"z{99 - int(name[5:])}" for name in table.groups])
    (first,), (second,) = (
        findings_of(each, search="quick").summary.unusual_groups
        for each in (table, Table(table.X[order], table.y[order], names[order]))
    )
    assert sorted(order[second.rows]) == first.rows
    figures = {"harm": pytest.approx(second.harm), "error_ratio": pytest.approx(second.error_ratio)}
    assert vars(first) == vars(second) | figures | {"group": PLANTED, "rows": first.rows}


def test_a_perfect_fit_and_blank_or_constant_inputs_name_nothing():
    table = grouped("plain", 0)
    x = np.column_stack(
        [table.X, np.full(600, 0.1), np.where(table.groups == PLANTED, np.nan, table.X[:, 0] ** 2)]
    )
    for y in (5 + table.X[:, 0], 5 + table.y):
        assert findings_of(Table(x, y, table.groups), search="quick").summary.unusual_groups == []


@pytest.mark.slow
@pytest.mark.parametrize("learner", ["mlp", "linear"])
def test_the_error_rates_thinned(learner):
    """These bounds allow for there being only 30 tables of each."""

    def named(make, **options):
        return [findings_of(make(seed), learner, **options).summary.harmful_groups for seed in range(30)]

    alarms = [
        sum(map(bool, named(lambda seed, world=world: grouped(world, seed, 1.5), search="quick")))
        for world in ("plain", "sites", "slopes")
    ]
    assert max(alarms) <= 6 and sum(alarms) <= 8
    assert sum(map(len, named(lambda seed: series("walk", seed, years=8, steps=60)))) <= 3
    for fault, least in (("y times 10", 27), ("y plus 6", 22)):
        found = named(lambda seed, fault=fault: planted(grouped("sites", seed, 1.5), fault), search="quick")
        assert sum(PLANTED in names for names in found) >= least


@pytest.mark.parametrize("world", ["counts", "amounts"])
def test_the_largest_of_ordinary_counts_or_amounts_is_seldom_harmful_but_a_misplaced_point_is(world):
    tables = [grouped(world, seed, 1.5) for seed in range(30)]
    for table in tables[::2]:
        table.y[::200] = -0.5  # Refunds.
    assert sum(bool(findings_of(table, search="quick").summary.harmful_groups) for table in tables) <= 3
    tables[0].y[tables[0].groups == PLANTED] *= 100
    assert findings_of(tables[0], search="quick").summary.harmful_groups == [PLANTED]
