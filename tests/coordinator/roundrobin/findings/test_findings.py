"""Every finding, against a brute force over Python sets."""

from itertools import combinations, permutations, product
from statistics import mean, median

import numpy as np
import pytest
from scipy import stats

from fullrobin.coordinator.evaluation.intervals import median_interval, share_interval
from fullrobin.coordinator.roundrobin.search.status import PASS, UNKNOWN, Status
from fullrobin.views.text.roundrobin import summary_text

from support.fakes import BASELINE, Oracle, by_vector, fake_run, rugged_errors


def measured_errors(findings):
    names, subsets = np.array(findings.summary.groups), findings.subsets
    rows = zip(subsets.members(), subsets.test_error, strict=True)
    return {frozenset(names[members].tolist()): error for members, error in rows if not np.isnan(error)}


@pytest.mark.parametrize("seed", range(4))
def test_group_values_match_their_definitions(seed):
    findings = fake_run(6, by_vector(rugged_errors(6, seed)))
    names = findings.summary.groups
    worth = {frozenset(): 0.0} | {
        subset: BASELINE - error for subset, error in measured_errors(findings).items()
    }
    for value in findings.summary.group_values:
        gains = {
            subset: worth[subset | {value.group}] - worth[subset]
            for subset in worth
            if value.group not in subset
        }
        in_each_order = [gains[frozenset(order[: order.index(value.group)])] for order in permutations(names)]
        assert value.shapley == pytest.approx(mean(in_each_order))
        assert value.banzhaf == pytest.approx(mean(gains.values()))
        assert value.leave_one_out == pytest.approx(gains[frozenset(names) - {value.group}])
        assert value.hurts_share == pytest.approx(np.mean([gain < 0 for gain in gains.values()]))
    assert sum(value.shapley for value in findings.summary.group_values) == pytest.approx(
        worth[frozenset(names)]
    )


@pytest.mark.parametrize("question", [{}, {"search": "sample", "budget": 200}])
@pytest.mark.parametrize("seed", range(3))
def test_borders_violations_and_tables_match_brute_force(question, seed):
    all_errors = rugged_errors(9, seed)
    tolerance = float(np.median(all_errors))
    findings = fake_run(9, by_vector(all_errors), tolerance=tolerance, **question)
    summary, errors = findings.summary, measured_errors(findings)
    passing = {subset for subset, error in errors.items() if error <= tolerance}
    failing = errors.keys() - passing
    crossing = [(s, t) for s, t in product(passing, failing) if s < t]
    enough, too_few = passing, failing
    if question:
        enough, too_few = passing - {s for s, _ in crossing}, failing - {t for _, t in crossing}
    assert summary.borders_cross == (bool(crossing) and not question)
    assert set(map(frozenset, summary.minimal_passing)) == {
        s for s in enough if not any(t < s for t in enough)
    }
    assert set(map(frozenset, summary.maximal_failing)) == {
        s for s in too_few if not any(t > s for t in too_few)
    }
    steps = [(s, t) for s, t in product(errors, errors) if len(t) == len(s) + 1 and s < t]
    rises = sorted((errors[t] - errors[s] for s, t in steps if s in passing and t in failing), reverse=True)
    assert (summary.monotonicity.steps, summary.monotonicity.violations) == (len(steps), len(rises))
    worst = summary.monotonicity.worst
    assert [
        errors[frozenset([*step.groups, step.added])] - errors[frozenset(step.groups)] for step in worst
    ] == rises[:5]
    table = summary.train_test
    assert (table.both_pass, table.test_only) == (len(passing), 0)
    assert table.both_fail == sum(error / 2 > tolerance for error in errors.values())
    for row in summary.by_size:
        these = [error for subset, error in errors.items() if len(subset) == row.size]
        assert row.subsets == len(list(combinations(range(9), row.size)))
        assert row.median_error == pytest.approx(median(these))
        assert row.passed_share == pytest.approx(np.mean([error <= tolerance for error in these]))


def test_the_share_at_each_tolerance_is_a_count():
    errors = rugged_errors(7, seed=0)
    curve = fake_run(7, by_vector(errors)).summary.by_tolerance
    assert len(curve) > 30
    assert [row.passed_share for row in curve] == [(errors[1:] <= row.tolerance).mean() for row in curve]


def test_reliable_from_is_the_size_where_passing_becomes_the_rule():
    assert fake_run(7, lambda members: 4 / members.sum(axis=1)).summary.reliable_from == 4
    assert fake_run(7, lambda members: members.sum(axis=1) / 4).summary.reliable_from is None


def test_pruning_reports_what_the_hansel_pass_alone_does():
    oracle = by_vector(rugged_errors(9, seed=1))
    complete, alone = fake_run(9, oracle), fake_run(9, oracle, search="hansel", audit=0)
    wrong = int((complete.subsets.passed != alone.subsets.passed).sum())
    assert wrong > 0
    assert complete.summary.pruning.wrong == wrong
    assert complete.summary.pruning.trainings == alone.summary.trainings - 1  # Less the full set.


def test_a_pruned_run_nulls_the_values_that_it_did_not_measure():
    oracle = by_vector(rugged_errors(10, seed=1))
    pruned, complete = fake_run(10, oracle, search="hansel").summary, fake_run(10, oracle).summary
    assert {(value.shapley, value.banzhaf) for value in pruned.group_values} == {(None, None)}
    assert [v.leave_one_out for v in pruned.group_values] == [v.leave_one_out for v in complete.group_values]


def test_a_new_tolerance_on_a_pruned_run_keeps_only_what_measurements_settle():
    errors = rugged_errors(9, seed=2)
    subsets = fake_run(9, by_vector(errors), ask_again=0.9, search="hansel", audit=20).subsets
    vectors = np.arange(1, 512)
    measured = vectors[subsets.status == Status.MEASURED]
    passes, fails = measured[errors[measured] <= 0.9], measured[errors[measured] > 0.9]
    for vector, status, passed in zip(vectors, subsets.status, subsets.passed, strict=True):
        above, below = (vector & passes == passes).any(), (vector & fails == vector).any()
        if vector in measured:
            assert passed == (errors[vector] <= 0.9)
        else:
            assert (status, passed) == (
                (Status.PENDING, UNKNOWN) if above == below else (Status.INFERRED, above)
            )
    assert {Status.PENDING, Status.INFERRED} <= set(subsets.status)


def test_a_new_tolerance_on_a_complete_run_equals_a_run_at_that_tolerance():
    oracle = by_vector(rugged_errors(8, seed=2))
    again, fresh = fake_run(8, oracle, ask_again="90%").summary, fake_run(8, oracle, tolerance=0.9).summary
    assert vars(again) | {"seconds": 0} == vars(fresh) | {"seconds": 0}


@pytest.mark.parametrize("search", ["complete", "hansel", "guided", "sample"])
def test_an_interrupted_run_claims_no_more_than_it_knows(search):
    errors = rugged_errors(9, seed=0)
    summary = fake_run(9, Oracle(by_vector(errors), slots=8, interrupt_after=40), search=search).summary
    assert not summary.finished and summary.statuses["pending"] > 0
    assert summary.passed_share_interval[0] <= (errors[1:] <= 1).mean() <= summary.passed_share_interval[1]


def test_a_failed_training_is_no_verdict():
    errors = np.full(16, 0.5)
    errors[5] = np.nan
    findings = fake_run(4, by_vector(errors))
    assert (findings.subsets.status[4], findings.subsets.passed[4]) == (Status.FAILED, UNKNOWN)
    assert (findings.subsets.passed == PASS).sum() == 14
    summary = findings.summary
    assert (summary.failed, summary.passed_share, summary.maximal_failing) == (1, 1.0, [])
    assert summary.passed_share_interval == pytest.approx((14 / 15, 1.0))


@pytest.mark.parametrize(("population", "drawn"), [(40, 10), (130, 100), (700, 100), (10**6, 30)])
def test_share_intervals_cover_at_every_true_share(population, drawn):
    bounds = np.array([share_interval(passes, drawn, population) for passes in range(drawn + 1)])
    for passing in np.linspace(0, population, 41).astype(int):
        chances = stats.hypergeom.pmf(np.arange(drawn + 1), population, passing, drawn)
        truth = passing / population
        assert chances[(bounds[:, 0] <= truth + 1e-12) & (truth <= bounds[:, 1] + 1e-12)].sum() >= 0.945


def test_median_intervals_match_scipy():
    assert median_interval(np.arange(5.0)) is None
    for count in (6, 9, 50, 3000):
        sample = np.random.default_rng(count).normal(size=count)
        assert median_interval(sample) == tuple(stats.quantile_test(sample).confidence_interval())


def test_huge_errors_of_single_groups_do_not_hide_a_harmful_one():
    def error_of(members):
        return np.where(members.sum(axis=1) == 1, 1e30, 1 + members[:, 2] / 2 - members.mean(axis=1))

    assert fake_run(8, error_of).summary.harmful_groups == ["g2"]


def test_groups_that_differ_only_by_luck_are_seldom_called_harmful():
    def lucky(seed):
        luck = np.random.default_rng(seed).normal(0, 0.02, 10)
        return lambda members: 1 + members @ luck / members.sum(axis=1)

    assert sum(bool(fake_run(10, lucky(seed)).summary.harmful_groups) for seed in range(40)) <= 4


@pytest.mark.parametrize(("harm", "named"), [(0, []), (1.5, ["g2"])])
def test_a_pruned_run_tells_harm_from_luck(harm, named):
    def harmful(seed):
        effects = np.random.default_rng(seed).normal(0, 0.02, 8) + harm * (np.arange(8) == 2)
        run = fake_run(
            8, lambda members: 1 + members @ effects / members.sum(axis=1), search="hansel", audit=5
        )
        assert run.summary.group_values[2].banzhaf is None
        return run.summary.harmful_groups

    assert sum(harmful(seed) == named for seed in range(20)) >= 19


@pytest.mark.parametrize("search", ["hansel", "guided"])
def test_reliability_is_not_claimed_while_verdicts_are_pending(search):
    summary = fake_run(9, by_vector(rugged_errors(9, seed=2)), ask_again=1.1, search=search).summary
    assert summary.statuses["pending"] and summary.reliable_from is None


@pytest.mark.parametrize("size", [1, 3, 6])
def test_a_size_whose_trainings_all_failed_is_unknown(size):
    summary = fake_run(6, lambda members: np.where(members.sum(axis=1) == size, np.nan, 0.5)).summary
    row, text = summary.by_size[size - 1], summary_text(summary)
    assert (row.failed, row.passed_share, row.median_error) == (row.subsets, None, None)
    assert f"With {size} group{'s' * (size > 1)} it is unknown" in text and "Not reliable" not in text


@pytest.mark.parametrize("search", ["hansel", "guided"])
def test_guessed_sets_of_the_borders_say_so(search):
    findings = fake_run(9, by_vector(rugged_errors(9, seed=1)), search=search)
    summary, measured = findings.summary, measured_errors(findings)
    guessed = "inferred" if search == "hansel" else "predicted"
    assert summary.minimal_passing_status + summary.maximal_failing_status == [
        "measured" if frozenset(names) in measured else guessed
        for names in summary.minimal_passing + summary.maximal_failing
    ]


def test_without_an_audit_a_search_s_own_choice_speaks_for_nothing():
    summary = fake_run(10, by_vector(rugged_errors(10, seed=1)), search="guided", budget=100, audit=0).summary
    assert (summary.train_test_shares, summary.monotonicity.share, summary.by_tolerance) == (None, None, [])
    assert {(row.median_error, row.pooled_error) for row in summary.by_size[3:7]} == {(None, None)}


@pytest.mark.slow
@pytest.mark.parametrize("question", [{"search": "hansel"}, {"search": "guided", "budget": 120}])
def test_the_audit_corrects_what_a_search_s_choice_would_bias(question):
    oracle = by_vector(rugged_errors(10, seed=1))
    truth, medians, shares, cells = fake_run(10, oracle).summary, [], [], []
    for seed in range(25):
        found = fake_run(10, oracle, seed=seed, **question).summary
        for row, true in zip(found.by_size, truth.by_size, strict=True):
            if row.median_error_interval:
                medians.append(
                    row.median_error_interval[0] <= true.median_error <= row.median_error_interval[1]
                )
            if row.passed_share_interval:
                low, high = row.passed_share_interval
                shares.append(low - 1e-12 <= true.passed_share <= high + 1e-12)
        for name, cell in (found.train_test_shares or {}).items():
            cells.append(cell.interval[0] <= truth.train_test_shares[name].share <= cell.interval[1])
    assert min(len(medians), len(cells)) > 50
    assert min(map(np.mean, (medians, shares, cells))) >= 0.93


def test_a_sample_calls_a_size_reliable_only_beyond_chance():
    def nearly(share):
        """From ten groups on that share passes, and from thirty all do."""

        def error_of(members):
            luck, size = members @ np.sqrt(np.arange(2, 42)) * 1e3 % 1, members.sum(axis=1)
            return np.where((size >= 30) | ((size >= 10) & (luck < share)), 0.5, 1.5)

        return [fake_run(40, error_of, budget=600, seed=seed).summary.reliable_from for seed in range(4)]

    assert min(nearly(0.9)) >= 30
    assert all(10 < size < 20 for size in nearly(1.0))
