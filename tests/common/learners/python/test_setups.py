"""Held-out predictions are those of the model's own library, wherever it trains."""

from concurrent.futures import ThreadPoolExecutor

import pytest

import fullrobin

from support.setups import HEAVY, LIGHT, SETUPS, check
from support.workers import Lab


@pytest.mark.parametrize("name", [*LIGHT, *(pytest.param(name, marks=pytest.mark.slow) for name in HEAVY)])
def test_on_an_executor(name):
    with ThreadPoolExecutor(1) as pool:
        check(name, executor=pool)


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", [*HEAVY, "frames between steps", "calibration by groups", "data set", "polars"]
)
def test_in_child_processes(name):
    check(name, threads=1)


@pytest.fixture(scope="module")
def worker(tmp_path_factory):
    with Lab(tmp_path_factory.mktemp("lab")) as lab:
        lab.start(allow=["support.setups"])
        yield {"workers": lab.addresses(), "key": lab.key}


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name, setup in SETUPS.items() if setup.on_workers])
def test_on_a_worker(name, worker):
    assert check(name, by_name=True, **worker).summary["coordinator_trained"] == 0


def test_objects_are_not_sent_to_workers():
    with pytest.raises(fullrobin.InputError, match="use Dask or an executor"):
        check("records", by_name=True, workers="127.0.0.1:1")
