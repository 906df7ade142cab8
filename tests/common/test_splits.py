import numpy as np
import pytest

from fullrobin.common.splits import Windows, cut_into_pieces
from fullrobin.common.workload import members


@pytest.mark.parametrize("seed", range(40))
def test_purging_equals_a_look_at_every_pair_of_rows(seed):
    random = np.random.default_rng(seed)
    lags, horizon, held_back = random.integers(1, 5), random.integers(1, 9), random.integers(3)
    step = random.permutation(np.flatnonzero(random.random(90) < 0.8)) + 20
    group = np.unique(step // random.integers(2, 14) % 5, return_inverse=True)[1]
    earliest = step - lags - horizon + 1
    piece, splits = cut_into_pieces(group, Windows(step, earliest, horizon))
    splits = splits.holding_back(held_back)
    subsets = members(np.arange(1, splits.subsets + 1), splits.training_groups)
    counts, tested = splits.of_subsets(subsets)
    # Rows by rows: the first reads the second's time, or was still unknown when the second was forecast.
    overlaps = (earliest[:, None] <= step) & (step - horizon < step[:, None])
    expected = (counts[:, group] > 0) & ~(tested[:, None, group] & overlaps).any(axis=2)
    assert ((splits.draws(counts, tested)[:, piece] > 0) == expected).all()
    assert splits.training_rows(subsets).tolist() == expected.sum(axis=1).tolist()


def test_a_subset_is_tested_on_the_held_back_groups_or_else_on_all_that_it_leaves_out():
    splits = cut_into_pieces(np.arange(4))[1]
    assert splits.of_subsets(np.array([[1, 0, 1, 0]]))[1].tolist() == [[False, True, False, True]]
    assert splits.holding_back(1).of_subsets(np.array([[1, 0, 1]]))[1].tolist() == [
        [False, False, False, True]
    ]
    assert (splits.subsets, splits.holding_back(1).subsets) == (14, 7)


def test_with_many_groups_each_test_purges_just_the_row_after_it():
    step = np.arange(300)
    piece, splits = cut_into_pieces(step // 2, Windows(step, step - 1, 1))
    left_out = np.eye(150, dtype=np.bool_)
    kept = splits.draws(*splits.of_subsets(~left_out))[:, piece] > 0
    assert (kept == ~(left_out[:, step // 2] | (step == 2 * np.arange(150)[:, None] + 2))).all()
