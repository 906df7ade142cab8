from contextlib import suppress

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from fullrobin import InputError
from fullrobin.common.dataset import Dataset
from fullrobin.common.learners.registry import Learner
from fullrobin.common.packing import dataset_hash, pack_workload, unpack_workload
from fullrobin.common.workload import Job, Workload

DATA = Dataset(
    np.array([[1.0, np.nan], [3, 4], [5, 6]]), np.arange(3.0), np.array([0, 1, -1]), 0, np.ones(3), True
)
JOB = Job(Learner("a:b", {"n": 2**70}), "mae", 7, 2, np.array([[1, 0], [2, 1]], np.uint16), (1,), True)
PACKED = pack_workload(Workload(DATA, JOB))


def test_a_workload_survives_packing():
    workload = unpack_workload(PACKED)
    assert dataset_hash(workload.dataset) == dataset_hash(DATA)
    assert vars(workload.job) | {"plan": workload.job.plan.tolist()} == vars(JOB) | {
        "plan": JOB.plan.tolist()
    }
    counts, starts = workload.decode(np.arange(workload.task_count))
    assert (counts.tolist(), starts.tolist()) == ([[1, 0], [2, 1], [2, 1]], [0, 0, 1])


@settings(max_examples=500, deadline=None, derandomize=True)
@given(st.integers(0, len(PACKED)), st.integers(0, 2), st.binary(max_size=3))
def test_damaged_bytes_are_refused_or_give_a_sound_workload(at, cut, inserted):
    with suppress(InputError):
        workload = unpack_workload(PACKED[:at] + inserted + PACKED[at + cut :])
        assert workload.decode(np.arange(workload.task_count))[0].shape[1] == workload.dataset.groups
