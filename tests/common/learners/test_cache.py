"""The cache of machine code, and that every processor gives the same bits."""

import platform
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from fullrobin.common.learners.kernels.runtime import cache
from fullrobin.common.learners.registry import KERNEL_VERSION, REGISTRY, Learner

from support.commands import environment

MLP, BACKPROP = Learner("mlp").traits.kernel, Learner("backprop").traits.kernel
DIGEST = """
import hashlib, sys
import numpy as np
from fullrobin.common.dataset import Dataset
from support.networks import trained

# Whole numbers and division only, so that the table itself is the same everywhere.
x = np.arange(2800).reshape(400, 7) ** 3 % 1009 / 7
y, digest = x[:, 0] * x[:, 1] // 100 + 1, hashlib.sha256()
x[::9, 2] = np.nan
for target, classes, metric in (y, 0, "nrmse"), (np.minimum(y // 30, 4), 5, "log-loss"):
    dataset = Dataset.of(x, target, (np.arange(400) // 20 - 1) % 5, classes, held_back=1)
    fitted = trained(dataset, sys.argv[1], metric=metric)
    for array in fitted.errors, fitted.losses, fitted.models, fitted.predictions:
        digest.update(array.tobytes())
assert "numba" not in sys.modules
print(digest.hexdigest()[:16])
"""
DIGESTS = {2: {"mlp": "4dfb2954e85299bb", "backprop": "db8c6d09d7a1928f"}}
"""By `KERNEL_VERSION`. A change that moves any bit needs a new version."""


def digest(learner, **variables):
    command = [sys.executable, "-P", "-c", DIGEST, learner]
    done = subprocess.run(command, env=environment(**variables), capture_output=True, text=True, timeout=170)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


@pytest.mark.parametrize("learner", REGISTRY)
def test_this_processor_gives_the_bits_of_this_version_without_importing_numba(learner):
    assert digest(learner) == DIGESTS[KERNEL_VERSION][learner]


@pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="haswell is an x86 processor")
def test_haswell_gives_the_same_bits_from_a_cold_cache(tmp_path):
    assert (
        digest("mlp", NUMBA_CPU_NAME="haswell", NUMBA_CACHE_DIR=str(tmp_path))
        == DIGESTS[KERNEL_VERSION]["mlp"]
    )
    (kept,) = tmp_path.glob("*/*.bin")
    assert kept.name != cache._path(MLP).name


@pytest.fixture
def compilations(monkeypatch, tmp_path):
    """An empty cache, and a list of calls to a compiler and linker that take no time."""
    calls = []

    def compile_kernel(learner):
        calls.append(learner)
        threading.Event().wait(0.05)
        return b"machine code"

    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(cache, "compile_kernel", compile_kernel)
    monkeypatch.setattr(cache, "_link", bytes)
    monkeypatch.setattr(cache, "_loaded", {})
    return calls


def load_afresh():
    cache._loaded.clear()
    return cache.load(MLP)


def test_only_the_first_run_compiles_and_only_its_own_learner(compilations):
    assert cache.needs_compiling(MLP)
    assert load_afresh() == load_afresh() == b"machine code"
    assert compilations == [MLP]
    assert not cache.needs_compiling(MLP) and cache.needs_compiling(BACKPROP)


@pytest.mark.parametrize("damage", [lambda kept: b"", lambda kept: kept[:-1], lambda kept: kept[:-1] + b"!"])
def test_a_damaged_file_is_replaced(compilations, tmp_path, damage):
    load_afresh()
    (file,) = tmp_path.glob("*/*.bin")
    file.write_bytes(damage(file.read_bytes()))
    assert load_afresh() == load_afresh() == b"machine code"
    assert len(compilations) == 2


def test_runs_that_start_together_compile_once(compilations):
    with ThreadPoolExecutor(4) as threads:
        assert set(threads.map(cache._compile_and_keep, [MLP] * 4)) == {b"machine code"}
    assert len(compilations) == 1


def test_no_writable_folder_is_needed(compilations, tmp_path):
    (tmp_path / "kernels").write_text("A file is in the way.")
    assert load_afresh() == b"machine code"
    assert not cache.needs_compiling(MLP)


@pytest.mark.parametrize(
    ("edited", "stale"),
    [
        ("mlp.kernel", [MLP]),
        ("backprop.fitter", [BACKPROP]),
        ("network.kernel", [MLP, BACKPROP]),
        ("runtime.functions", [MLP, BACKPROP]),
        ("runtime.compiler", [MLP, BACKPROP]),
    ],
)
def test_an_edit_recompiles_only_the_kernels_that_use_it(monkeypatch, edited, stale):
    before, source = {kernel: cache._fingerprint(kernel) for kernel in (MLP, BACKPROP)}, cache._source
    monkeypatch.setattr(cache, "_source", lambda module: source(module) + b"#" * module.endswith(edited))
    assert [kernel for kernel in before if cache._fingerprint.__wrapped__(kernel) != before[kernel]] == stale
