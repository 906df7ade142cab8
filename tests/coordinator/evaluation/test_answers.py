"""The two answers: their figures, their ranges, and rows that are really a series."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import fullrobin
from fullrobin.common.dataset import Labels
from fullrobin.common.learners.registry import Learner
from fullrobin.common.metrics import metric_named, metric_names
from fullrobin.coordinator.committee.held_out import HeldOut
from fullrobin.coordinator.evaluation.gain import gain_over
from fullrobin.coordinator.evaluation.predictions import Predictions
from fullrobin.coordinator.evaluation.predictions import TestedRows as Rows
from fullrobin.coordinator.evaluation.serial import bartlett_factor
from fullrobin.coordinator.evaluation.within_groups import within_groups

from support.awkward import awkward
from support.committees import trained_here
from support.corpus import corpus
from support.populations import committee_verdict, draws, rates
from support.worlds import Table, grouped, series, verdict_of, walks_side_by_side


def predictions(y, values, group, classes=0):
    rows = Rows(
        y=1.0 * y, classes=classes, group=group, group_names=tuple("ABCDEFGH"), numbers=np.arange(len(y))
    )
    return Predictions(rows, values.reshape(len(y), -1))


@pytest.mark.parametrize("classes", [0, 2])
def test_the_second_answers_variance_is_twice_that_under_shuffling(classes):
    random, group = np.random.default_rng(0), np.repeat(np.arange(3), [12, 30, 50])
    score = random.random(92)
    y = score + random.normal(0, 0.4, 92)
    values, y = (np.column_stack([1 - score, score]), y > 0.7) if classes else (score, y)

    def second(y):
        found = within_groups(predictions(y, values, group, classes))
        return found, 2 * found.auc - 1 if classes else found.correlation

    shuffled = [second(y[np.lexsort((random.random(92), group))])[1] for _ in range(1500)]
    found, concordance = second(y)
    assert stats.norm.isf(found.p_value / 2) == pytest.approx(
        concordance / np.std(shuffled) / 2**0.5, rel=0.05
    )
    low, high = found.auc_interval or found.correlation_interval
    assert (
        found.answer == "tracks"
        and (0.5 if classes else 0) < low < (found.auc or found.correlation) < high < 1
    )


def test_groups_that_disagree_are_mixed_and_a_constant_cannot_be_asked():
    random, group = np.random.default_rng(0), np.repeat(np.arange(4), 50)
    x = random.normal(size=200)
    y = np.where(group == 3, -x, x) + random.normal(size=200)
    assert within_groups(predictions(y, x, group)).answer == "mixed"
    assert within_groups(predictions(y, 1 + 0.1 * group + 1e-16 * x, group)).answer is None
    assert within_groups(predictions(group, x, group)).answer is None
    assert verdict_of(series("reverting", 0), "linear").within_groups.answer is None


def test_bartletts_factor_is_near_its_closed_form_and_sorting_is_no_series():
    table, group = grouped("serial", 0, groups=4, rows=5000), np.repeat(np.arange(4), 5000)
    assert bartlett_factor(table.y, table.X[:, 0], group) == pytest.approx((1 + 0.81) / (1 - 0.81), rel=0.1)
    table = grouped("plain", 0, 1.5, groups=1, rows=300)
    for key in (table.y, table.y > 0, table.X[:, 0]):
        order = np.argsort(key, kind="stable")
        y = 1.0 * (table.y > 0) if key.dtype == bool else table.y
        assert bartlett_factor(y[order], table.X[order, 0], np.zeros(300, np.int64)) == 1


def test_two_sites_with_a_plain_effect_are_not_called_chance():
    table = grouped("plain", 0, 3.0, groups=2)
    result = fullrobin.round_robin(table.X, table.y, table.groups)
    assert (result.verdict.answer, result.verdict.within_groups.answer) == ("unclear", "tracks")
    opening = str(result).split("\n\n")[0]
    assert opening.startswith("Unclear") and "chance" not in opening
    assert "follow the target within these 2 groups" in opening


@pytest.mark.parametrize("name", metric_names())
def test_no_interval_leaves_its_range(name):
    metric = metric_named(name)
    for seed in range(8):
        classes = 0 if metric.needs == "numbers" else 2 + seed % 2
        verdict, worst = (
            verdict_of(
                awkward(seed, "forecast" if name == "mase" else "new groups", classes), "linear", name
            ),
            metric.highest(classes),
        )
        for rival in verdict.rivals:
            low, high = rival.gain_interval or (rival.gain, rival.gain)
            assert rival.error - worst <= low <= rival.gain <= high <= rival.error
        low, high = verdict.error_interval or (0, verdict.error)
        assert 0 <= low <= verdict.error <= high <= worst
        assert verdict.p_value is None or (verdict.p_value < 0.05) == (verdict.rivals[0].answer != "unclear")


def test_the_answer_is_the_same_under_a_root_and_mirrored_for_the_other_side():
    table = grouped("sites", 3, 3.0)
    assert len({round(verdict_of(table, "linear", name).p_value, 9) for name in ("mse", "rmse")}) == 1
    random, group = np.random.default_rng(0), np.repeat(np.arange(8), 20)
    y = random.normal(size=160)
    first = predictions(y, y + random.normal(size=160), group)
    second = Predictions(first.rows, (y + random.normal(0, 1.5, 160))[:, None])
    one, other = (gain_over(a, b, metric_named("rmse")) for a, b in ((first, second), (second, first)))
    assert (one.answer, other.answer, one.p_value, one.groups_won) == (
        "better",
        "worse",
        other.p_value,
        other.groups_lost,
    )
    assert one.gain_interval == pytest.approx([-end for end in other.gain_interval[::-1]])


def test_a_committees_refits_are_its_members_that_lack_two_groups():
    table = grouped("sites", 0, 3.0, groups=5, rows=8)
    group = np.repeat(np.arange(5), 8)
    trained = trained_here(table.X, table.y, group, Learner("linear"), members=150)
    counts, values = trained.fusion.members.counts, trained.fusion.members.predictions[:, :, 0]
    expected = [
        sum(
            ((values[(counts[:, a] + counts[:, b]) == 0].mean(axis=0) - table.y)[group == b] ** 2).sum()
            for b in range(5)
            if b != a
        )
        for a in range(5)
    ]
    held_out = HeldOut(trained, Labels("y", (), ()))
    assert held_out._refits(held_out._pairs)[:, 0] == pytest.approx(expected)
    few = HeldOut(trained_here(table.X, table.y, group, Learner("linear"), method="cv"), Labels("y", (), ()))
    assert few._pairs is None and few.verdict.gain_interval


def test_a_model_that_is_behind_in_every_group_is_never_just_tied():
    random, store = np.random.default_rng(1), np.repeat(list("ABCD"), 80)
    x = random.normal(size=(320, 2))
    y = np.repeat([1, 1, 1.5, 2], 80) * x[:, 0] + 3 * x[:, 1] + random.normal(0, np.repeat([1, 1, 1, 4], 80))
    frame = pd.DataFrame({"loyalty": x[:, 0], "price": x[:, 1]})
    result = fullrobin.compare(frame, y, store, ["linear drop=loyalty"], search="quick")
    assert result.tied_with_best == result.summary["behind_in_every_group"] == ["linear drop=loyalty"]
    (value,), text = result.input_values, str(result)
    assert (value.answer, value.groups_won, result.pairs[0].groups_won) == ("unclear", 4, 4)
    size = f"{result.models[1].error / result.models[0].error - 1:.0%} higher"
    assert text.count(size) == text.count("higher in all 4 groups, which are too few to promise") == 2
    assert "tied" not in text and "cannot be shown to need" not in text and "behind in all 4" in text


def test_a_tested_site_that_is_a_series_counts_as_stretches_unless_it_is_only_sorted():
    assert (
        verdict_of(grouped("smooth", 0, 3.0, groups=4, rows=400), "linear", test=["site 3"]).unit == "stretch"
    )
    table = grouped("plain", 0, 3.0, groups=4)
    order = np.argsort(table.y)
    verdict = verdict_of(
        Table(table.X[order], table.y[order], table.groups[order]), "linear", test=["site 3"]
    )
    assert (verdict.unit, verdict.answer) == ("row", "better")


def test_years_of_unrelated_walks_are_not_better_but_those_of_related_ones_are():
    tables = [walks_side_by_side(seed, 20, 12) for seed in range(30)]
    verdicts = [verdict_of(table, "linear", test="complement") for table in tables]
    assert "better" not in [each.answer for each in verdicts] and any(
        "drift" in (each.reason or "") for each in verdicts
    )
    table = tables[0]
    table.X["y"] = 3 * table.X["a"] + table.X["y"] / 2
    assert verdict_of(table, "linear", test="complement").answer == "better"


@pytest.mark.parametrize("shape", ["rows", "years", "named blocks"])
def test_a_committee_is_not_fooled_by_unrelated_walks_either(shape):
    def answer(seed, slope=0.0):
        frame = pd.DataFrame(walks_side_by_side(seed, 10, 20).X)
        groups = {"rows": None, "years": frame.year, "named blocks": [*map(chr, frame.year - 1935)]}[shape]
        table = Table(frame[list("abcd")], frame.y + slope * frame.a, groups)
        return committee_verdict(table, "linear", "mse").answer

    # Years are tested forwards, which is wrong in about one table of fifty.
    assert [*map(answer, range(12))].count("better") <= (shape == "years") and answer(0, 5.0) == "better"


def test_a_series_is_one_however_its_file_is_sorted():
    table = grouped("wandering", 0, groups=6)
    frame = pd.DataFrame(table.X, columns=list("abcd")).assign(y=table.y, site=table.groups)
    frame["taken"] = np.tile(pd.date_range("2020-01-01", periods=60), 6)
    listed, shuffled = (
        verdict_of(Table(each, "y", "site"), "linear", test=["site 5"])
        for each in (frame, frame.sample(frac=1, random_state=0))
    )
    assert (listed.unit, listed.units) == (shuffled.unit, shuffled.units) and listed.unit == "stretch"
    assert listed.within_groups.p_value == pytest.approx(shuffled.within_groups.p_value)


@pytest.mark.slow
@pytest.mark.parametrize("learner", ["mlp", "linear"])
def test_verdicts_on_real_groups_thinned(learner, real_data):
    """benchmarks/real_groups.py has ten times the draws. These bounds allow two standard errors for that."""
    found = [draw for table in corpus(real_data, "population").values() for draw in draws(table, learner, 10)]
    false, real, covered, _, share_covered = rates(found)
    assert false <= 0.043 and real >= 0.41 and covered >= 0.865 and share_covered >= 0.84


@pytest.mark.parametrize("learner", ["mlp", "linear"])
def test_textbook_effects_are_found_and_no_seasonal_guess_beats_a_praised_model(learner, real_data):
    effects = [verdict_of(table, learner) for table in corpus(real_data, "effect").values()]
    assert sum(each.answer == "better" or each.within_groups.answer == "tracks" for each in effects) >= 15
    for name, table in corpus(real_data, "seasonal").items():
        verdict, values = verdict_of(table, learner, "mae", lags=3), table.X[table.y]
        guessed = (
            (values - values.shift({"UKgas": 4, "Chicago": 7}.get(name, 12)))[-verdict.rows :].abs().mean()
        )
        assert verdict.baseline_error <= guessed * (1 + 1e-9) and (
            verdict.answer != "better" or verdict.error < guessed
        )


@pytest.mark.slow
@pytest.mark.parametrize("learner", ["mlp", "linear"])
def test_the_second_answers_error_rates_thinned(learner):
    """benchmarks/error_rates.py has 400 tables of each."""

    def tracking(world, groups):
        return [
            verdict_of(grouped(world, seed, 0, groups), learner).within_groups.answer == "tracks"
            for seed in range(50)
        ]

    assert (
        np.mean(
            [tracking(world, groups) for world in ("plain", "sites", "rare", "serial") for groups in (2, 8)]
        )
        <= 0.03
    )
    assert np.mean(tracking("slopes", 10)) <= 0.14
    smooth = [verdict_of(grouped("smooth", seed, 0, 6, 200), learner, test=["site 5"]) for seed in range(100)]
    assert sum(each.answer == "better" for each in smooth) <= 3


@pytest.mark.parametrize("metric", ["error", "brier", "mae", "rmse"])
def test_the_gain_as_a_share_is_in_range_and_agrees_with_the_answer(metric):
    group, answers = np.repeat(list("ABCDE"), 20), set()
    for seed, wrong in enumerate(np.linspace(0, 1, 21)):
        random = np.random.default_rng(seed)
        y = random.random(100) < 0.15
        predicted = np.where(random.random(100) < wrong, ~y, y)
        if metric in ("mae", "rmse"):
            y = random.normal(size=100)
            predicted = y + random.normal(0, 0.1 + 2 * wrong, 100)
        verdict = fullrobin.judge(
            1 * y, 1.0 * predicted if metric != "error" else 1 * predicted, group, metric=metric
        ).verdict
        if verdict.gain_share_interval is None:
            continue
        low, high = verdict.gain_share_interval
        assert verdict.gain_share == pytest.approx(1 - verdict.error / verdict.baseline_error)
        assert low <= verdict.gain_share + 1e-12 and verdict.gain_share <= high + 1e-12 <= 1 + 1e-12
        assert (low > 0, high < 0) == (verdict.gain_interval[0] > 0, verdict.gain_interval[1] < 0)
        assert metric in ("mae", "rmse") or (1 - low) * verdict.baseline_error <= 1 + 1e-12
        answers.add(verdict.answer)
    assert answers == {"better", "unclear", "worse"}


@pytest.mark.parametrize(("rows", "answer"), [(4, None), (5, "unclear")])
def test_the_second_answer_needs_five_rows_in_groups_that_can_tell(rows, answer):
    group = np.append(np.zeros(rows, int), np.arange(1, 8))
    y = np.arange(len(group))
    assert within_groups(predictions(y, 1.0 * y, group)).answer == answer
