import multiprocessing
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import pytest
from distributed import Client, LocalCluster

from fullrobin.common.config import BackendConfig

from support.workers import Lab


@pytest.fixture(scope="module")
def dask_client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture(
    scope="module", params=["threads", "thread pool", "process pool", "dask executor", "dask", "workers"]
)
def where(request, tmp_path_factory):
    """Every place to train."""
    if request.param == "threads":
        yield BackendConfig(threads=2)
    elif request.param == "thread pool":
        with ThreadPoolExecutor(2) as executor:
            yield BackendConfig(executor=executor)
    elif request.param == "process pool":
        with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as executor:
            yield BackendConfig(executor=executor)
    elif request.param == "dask executor":
        yield BackendConfig(executor=request.getfixturevalue("dask_client").get_executor())
    elif request.param == "dask":
        yield BackendConfig(dask=request.getfixturevalue("dask_client").scheduler.address)
    else:
        with Lab(tmp_path_factory.mktemp("lab")) as lab:
            lab.start(2, allow=("support.learners", "support.pipelines", "sklearn.linear_model"))
            yield BackendConfig(workers=lab.addresses(), key=lab.key)
