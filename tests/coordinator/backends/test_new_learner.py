"""A learner needs its own module and one line in the registry, and then it runs on every back end."""

import os
from functools import partial

import numpy as np
import pytest

import fullrobin
from fullrobin.common.errors import InputError
from fullrobin.common.learners.registry import REGISTRY

from support.commands import environment
from support.sites import read_subsets, sites

X, Y, SITE = sites(groups=4)


@pytest.fixture(scope="module", autouse=True)
def toy_in_the_registry(tmp_path_factory):
    """Here, and in every process that the back ends start."""
    folder = tmp_path_factory.mktemp("site")
    (folder / "sitecustomize.py").write_text(
        'from fullrobin.common.learners.registry import REGISTRY\nREGISTRY["toy"] = "support.toy"\n'
    )
    path = os.pathsep.join([str(folder), environment()["PYTHONPATH"]])
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(REGISTRY, "toy", "support.toy")
        patch.setenv("PYTHONPATH", path)
        patch.setattr("support.workers.environment", partial(environment, PYTHONPATH=path))
        yield


def test_it_trains_everywhere_with_its_own_setting(where, tmp_path):
    job = {"test": [5], "metric": "mae", "learner": "toy", "params": {"shift": 2}}
    summary = fullrobin.round_robin(X, Y, SITE, out=tmp_path / "run", **job, **vars(where)).summary
    subsets = read_subsets(tmp_path / "run")
    assert len(subsets) == 15
    assert not where.workers or sum(worker["trained"] for worker in summary["workers"]) > 0
    for subset in subsets:
        own = np.array([bit == "1" for bit in subset["vector"] + "0"])[SITE - 1]
        assert float(subset["test_error"]) == pytest.approx(np.abs(Y[own].mean() + 2 - Y[SITE == 5]).mean())


def test_its_settings_are_checked():
    with pytest.raises(InputError, match=r"toy has no parameter 'hidden'.*It takes shift"):
        fullrobin.round_robin(X, Y, SITE, test=[5], learner="toy", params={"hidden": 2})
