import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline

import fullrobin

from support import commands
from support.fakes import Oracle, by_vector, fake_run, rugged_errors
from support.sites import contents, read_summary, sites, write_sites


@pytest.fixture(scope="module")
def result():
    return fullrobin.round_robin(*sites(), test=[6], tolerance=0.02)


def test_the_api_and_the_command_write_the_same_subsets(result, tmp_path):
    commands.fullrobin(
        "run", *write_sites(tmp_path / "t.csv"), "--tolerance", "2%", "--out", tmp_path / "cli"
    )
    saved = result.save(tmp_path / "api")
    assert contents(saved)["subsets.csv"] == contents(tmp_path / "cli")["subsets.csv"]
    assert read_summary(saved) == result.summary == fullrobin.Result.load(saved).summary
    assert commands.fullrobin("report", saved).returncode == 0


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_frames_give_the_same_result_as_arrays(result, frame):
    x, y, site = sites()
    table = frame({"a": x[:, 0], "b": x[:, 1], "c": x[:, 2], "y": y, "site": site})
    other = fullrobin.round_robin(table[["a", "b", "c"]], table["y"], table["site"], test=[6], tolerance=0.02)
    assert other.to_polars().equals(result.to_polars())
    assert other.summary["inputs"] == ["a", "b", "c"]


def test_a_result_converts_displays_pickles_and_answers_again(result):
    frame = result.to_pandas()
    assert frame.passed.mean() == result.passed_share and frame.vector[0] == "00001"
    assert result.at(frame.test_error.median()).passed_share == 16 / 31
    assert pickle.loads(pickle.dumps(result)).minimal_passing == result.minimal_passing
    assert "31" in repr(result) and "31" in result._repr_html_()


def test_saving_over_another_job_is_refused(result, tmp_path):
    fullrobin.round_robin(*sites(), test=[6], seed=1, out=tmp_path)
    before = contents(tmp_path)
    with pytest.raises(ValueError, match="--seed"):
        result.save(tmp_path)
    assert contents(tmp_path) == before


def test_estimator_objects_train_locally_and_through_executors_and_stay_unfitted():
    pipeline = make_pipeline(Ridge(alpha=3))
    local = fullrobin.round_robin(*sites(3), test=[4], learner=pipeline, threads=1)
    with ThreadPoolExecutor(2) as executor:
        named = {"learner": "sklearn.linear_model:Ridge", "params": {"alpha": np.int64(3)}}
        for learner in (
            {"learner": pipeline},
            named,
            {"learner": Ridge, "params": {"alpha": 3}},
        ):
            other = fullrobin.round_robin(*sites(3), test=[4], executor=executor, **learner)
            assert other.to_polars().equals(local.to_polars())
    assert not hasattr(pipeline[0], "coef_")
    with pytest.raises(ValueError, match="named learners"):
        fullrobin.round_robin(*sites(3), learner=pipeline, workers=["127.0.0.1:1"])


def test_a_script_needs_no_extras_no_main_guard_and_may_have_its_own_common_and_worker(tmp_path):
    for name in ("common", "worker", "coordinator"):
        (tmp_path / f"{name}.py").write_text("MINE = True\n")
    (tmp_path / "script.py").write_text(
        """
import sys
sys.modules.update(dict.fromkeys(["sklearn", "dask", "distributed", "pandas"] ))
import numpy, common, worker, fullrobin

class Mean:
    def fit(self, X, y): self.mean = y.mean()
    def predict(self, X): return numpy.full(len(X), self.mean)

X = numpy.random.default_rng(0).normal(size=(60, 2))
for learner in ("mlp", Mean()):
    result = fullrobin.round_robin(X, X[:, 0] ** 2, numpy.arange(60) % 4, learner=learner)
    print(result.summary["trainings"], common.MINE)
"""
    )
    done = subprocess.run([sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout.split() == ["14", "True", "14", "True"], done.stderr


def test_a_corrupted_group_ranks_last_and_is_named():
    x, y, site = sites(groups=7, rows=30)
    y[site == 3] = 120 - y[site == 3]
    result = fullrobin.round_robin(x, y, site, test=[8])
    for measure in ("shapley", "banzhaf", "leave_one_out"):
        assert min(result.summary["group_values"], key=lambda value: value[measure])["group"] == "3"
    assert result.summary["harmful_groups"] == ["3"]
    assert result.summary["full_model"]["test_error"] < result.summary["baseline_error"]


@pytest.mark.parametrize("seed", range(12))
def test_on_a_random_walk_the_model_is_no_better_than_the_last_value(seed):
    walk = 100 + np.random.default_rng(seed).normal(size=600).cumsum()
    table = pd.DataFrame({"step": np.arange(600), "year": np.arange(600) // 120, "price": walk})
    result = fullrobin.round_robin(table, "price", "year", lags=3, time="step", changes=seed % 2 == 0)
    assert result.verdict.answer != "better" and result.summary["baseline"] in (
        "the last value",
        "the mean change",
    )


def test_numpy_integers_are_whole_numbers_and_other_things_are_explained():
    one, five = np.int64(1), np.int64(5)
    counts = {"seed": one, "repeats": one, "threads": one, "audit": one, "budget": five}
    assert fullrobin.round_robin(*sites(), search="guided", **counts).summary["seed"] == 1
    for name in [*counts, "workers", "executor"]:
        with pytest.raises(fullrobin.InputError, match=r"2\.5"):
            fullrobin.round_robin(*sites(), search="guided", **{name: 2.5})


def test_a_stale_result_cannot_undo_a_resumed_run(tmp_path):
    error_of = by_vector(rugged_errors(6, seed=0))
    fake_run(6, Oracle(error_of, slots=2, interrupt_after=5), folder=tmp_path)
    stale = fullrobin.Result.load(tmp_path)
    fake_run(6, error_of, folder=tmp_path)
    with pytest.raises(ValueError, match="holds more"):
        stale.save(tmp_path)
    assert fullrobin.Result.load(tmp_path).summary["trainings"] == 63


@pytest.mark.parametrize("raised", [BaseException, KeyboardInterrupt, SystemExit])
def test_whatever_a_learner_raises_is_a_failure_and_no_hang(raised):
    class Panics:
        def fit(self, x, y):
            raise raised("panic")

        predict = fit

    with pytest.raises(fullrobin.InputError, match="panic"):
        fullrobin.round_robin(*sites(2), test=[3], learner=Panics(), threads=1)
