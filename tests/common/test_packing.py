from contextlib import suppress

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from fullrobin import InputError
from fullrobin.common.dataset import Dataset
from fullrobin.common.learners.registry import Learner
from fullrobin.common.packing import dataset_hash, pack_workload, unpack_workload
from fullrobin.common.splits import Windows
from fullrobin.common.workload import Workload

WINDOWS = Windows(np.arange(1, 4), np.arange(3), 1)
DATA = Dataset.of(
    np.array([[1.0, np.nan], [3, 4], [5, 6]]),
    np.arange(3.0),
    np.arange(3),
    0,
    np.ones(3),
    True,
    held_back=1,
    windows=WINDOWS,
)
WORKLOAD = Workload(
    DATA, Learner("a:b", {"n": 2**70}, 2, 7), "mae", np.array([[1, 0], [2, 1]], np.uint16), (1,), (0,), True
)
PACKED = pack_workload(WORKLOAD)


def test_a_workload_survives_packing():
    workload = unpack_workload(PACKED)
    assert dataset_hash(workload.dataset) == dataset_hash(DATA)
    for name in ("learner", "metric", "retrains", "predicting", "keep_models"):
        assert getattr(workload, name) == getattr(WORKLOAD, name)
    trainings = workload.decode(np.arange(workload.task_count))
    assert trainings.counts.tolist() == [[1, 0, 0], [2, 1, 0], [2, 1, 0]]
    assert trainings.starts.tolist() == [0, 0, 1]


@settings(max_examples=500, deadline=None, derandomize=True)
@given(st.integers(0, len(PACKED)), st.integers(0, 2), st.binary(max_size=3))
def test_damaged_bytes_are_refused_or_give_a_sound_workload(at, cut, inserted):
    with suppress(InputError):
        workload = unpack_workload(PACKED[:at] + inserted + PACKED[at + cut :])
        workload.decode(np.arange(workload.task_count)).check(workload.dataset.splits)
