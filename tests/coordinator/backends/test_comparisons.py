"""A comparison is the same wherever it is trained."""

import pytest

import fullrobin

from support.worlds import series


@pytest.mark.slow
def test_a_comparison_is_the_same_everywhere(where):
    table = series("reverting", 0, years=6, steps=30)
    job = table.X, table.y, table.groups, ["linear lags=1,3", "mlp"]
    here = fullrobin.compare(*job, **table.options)
    there = fullrobin.compare(*job, **table.options, **vars(where))
    assert there.summary | {"seconds": 0} == here.summary | {"seconds": 0}
