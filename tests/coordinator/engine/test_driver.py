import numpy as np
import pytest

from fullrobin import InputError

from support.fakes import Oracle, by_vector, fake_run, rugged_errors

SEARCHES = ["complete", "hansel", "guided", "sample"]
ERROR_OF = by_vector(rugged_errors(8, seed=0))


def answer(findings):
    subsets = findings.subsets
    arrays = (subsets.packed, subsets.status, subsets.passed, subsets.test_error)
    return [array.tobytes() for array in arrays], vars(findings.summary) | {"seconds": 0}


@pytest.mark.parametrize("search", SEARCHES)
def test_the_answer_depends_on_neither_slots_nor_arrival_order(search):
    question = {"search": search, "audit": 10 if search in ("hansel", "guided") else None}
    expected = answer(fake_run(8, Oracle(ERROR_OF, slots=1), **question))
    for slots in (3, 40):
        oracle = Oracle(ERROR_OF, slots, shuffle=slots)
        assert answer(fake_run(8, oracle, **question)) == expected
        assert len(set(oracle.trained)) == len(oracle.trained)


@pytest.mark.parametrize("search", SEARCHES)
def test_resuming_repeats_no_training(search, tmp_path):
    sittings = [Oracle(ERROR_OF, 5, shuffle=1, interrupt_after=stop) for stop in (20, 30, None, None)]
    for oracle in sittings:
        resumed = fake_run(8, oracle, folder=tmp_path, search=search)
    whole = Oracle(ERROR_OF)
    assert answer(resumed) == answer(fake_run(8, whole, search=search))
    assert sorted(task for oracle in sittings for task in oracle.trained) == sorted(whole.trained)
    assert sittings[2].trained and not sittings[3].trained


def test_the_verdict_and_the_hansel_pass_come_first_and_other_subsets_fill_idle_slots():
    alone, narrow, wide = Oracle(ERROR_OF), Oracle(ERROR_OF, slots=1), Oracle(ERROR_OF, slots=50)
    trainings = fake_run(8, alone, search="hansel", audit=0).summary.trainings
    fake_run(8, narrow)
    fake_run(8, wide)
    hansel = alone.trained[:trainings]
    assert narrow.trained[:trainings] == hansel
    assert wide.trained[0] == hansel[0] == 255  # The verdict's training.
    assert not set(wide.trained[:50]) <= set(hansel)


def test_a_learner_that_always_fails_is_stopped_early():
    oracle = Oracle(lambda members: np.full(len(members), np.nan), slots=2)
    with pytest.raises(InputError, match="made to fail"):
        fake_run(12, oracle)
    assert len(oracle.trained) < 20


def test_a_learner_that_needs_many_groups_is_not_stopped():
    oracle = Oracle(lambda members: np.where(members.sum(axis=1) >= 7, 0.5, np.nan), slots=2)
    summary = fake_run(8, oracle).summary
    assert (summary.trainings, summary.failed) == (255, 255 - 9)


def test_failed_trainings_are_tried_again_on_resuming(tmp_path):
    broken = fake_run(4, lambda members: np.where(members.sum(axis=1) == 2, np.nan, 0.5), folder=tmp_path)
    mended = Oracle(lambda members: np.full(len(members), 0.5))
    assert (broken.summary.failed, fake_run(4, mended, folder=tmp_path).summary.failed) == (6, 0)
    assert len([task for task in mended.trained if task < 16]) == 6
