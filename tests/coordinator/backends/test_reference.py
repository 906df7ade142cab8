"""Every back end against the plain reference, on small and unequal groups."""

import pytest

from support.agreement import agreeing_run
from support.awkward import awkward
from support.reference import OWN


@pytest.mark.parametrize(
    ("learner", "metric", "way", "classes"),
    [
        ("mlp", "nrmse", "new groups", 0),
        ("backprop", "brier", "test groups", 3),
        ("linear", "mae", "forecast", 0),
        pytest.param(OWN[True], "balanced-error", "periods", 2, marks=pytest.mark.slow),
    ],
)
def test_it_agrees_with_the_reference(where, learner, metric, way, classes):
    agreeing_run(awkward(5, way, classes), learner, metric, **vars(where))
