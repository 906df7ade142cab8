import numpy as np
import pytest

from fullrobin import InputError
from fullrobin.common.splits import cut_into_pieces
from fullrobin.coordinator.roundrobin.search.sample import draw_sample

from support.fakes import by_vector, fake_run, rugged_errors


def covers(interval, truth):
    return interval[0] - 1e-12 <= truth <= interval[1] + 1e-12


@pytest.mark.slow
def test_intervals_cover_the_truth_at_fourteen_groups():
    oracle = by_vector(rugged_errors(14, seed=3))
    truth = fake_run(14, oracle).summary
    hits = {name: [] for name in ("share", "banzhaf", "shapley", "size share", "size median")}
    for seed in range(100):
        found = fake_run(14, oracle, search="sample", budget=800, seed=seed).summary
        hits["share"].append(covers(found.passed_share_interval, truth.passed_share))
        for value, true in zip(found.group_values, truth.group_values, strict=True):
            hits["banzhaf"].append(covers(value.banzhaf_interval, true.banzhaf))
            hits["shapley"].append(covers(value.shapley_interval, true.shapley))
            assert value.leave_one_out == true.leave_one_out
        for row, true in zip(found.by_size, truth.by_size, strict=True):
            if row.measured == row.subsets:
                assert row == true
            else:
                hits["size share"].append(covers(row.passed_share_interval, true.passed_share))
                hits["size median"].append(covers(row.median_error_interval, true.median_error))
    assert {name: np.mean(hit) for name, hit in hits.items() if np.mean(hit) < 0.93} == {}
    assert found.passed_share_interval[1] - found.passed_share_interval[0] < 0.11


@pytest.mark.parametrize(
    ("groups", "complement", "budget"),
    [(2, False, 2), (3, True, 5), (5, False, 30), (34, True, 40), (256, False, 1200)],
)
def test_a_sample_spends_its_budget_on_distinct_trainable_subsets(groups, complement, budget):
    splits = cut_into_pieces(np.arange(groups + (not complement)))[1].holding_back(int(not complement))
    sample = draw_sample(splits, budget, 0, np.arange(groups))
    assert len(np.unique(sample.members, axis=0)) == budget
    sizes = sample.members.sum(axis=1)
    assert sizes.min() >= 1 and sizes.max() <= groups - complement
    assert sample.uniform.sum() == budget // 2


def test_many_groups_are_sampled_by_default_and_a_harmful_one_is_named():
    summary = fake_run(70, lambda members: 1 + members[:, 7] - members.mean(axis=1), budget=900).summary
    assert (summary.search, summary.subsets, summary.trainings) == ("sample", 2**70 - 1, 900)
    assert summary.harmful_groups == ["g7"]


def test_a_budget_for_every_subset_gives_exact_figures():
    oracle = by_vector(rugged_errors(5, seed=0))
    sampled, complete = fake_run(5, oracle, search="sample", budget=100).summary, fake_run(5, oracle).summary
    assert (sampled.passed_share, sampled.passed_share_interval) == (complete.passed_share, None)
    assert sampled.group_values == complete.group_values


def test_complete_on_forty_groups_is_refused_with_the_count_and_alternatives():
    with pytest.raises(InputError, match=r"1,099,511,627,775 subsets.*--search sample.*--blocks"):
        fake_run(40, None, search="complete")
