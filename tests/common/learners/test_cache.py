"""The cache of machine code, and that every processor gives the same bits."""

import ast
import importlib.util
import os
import platform
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest.mock import Mock

import pytest

from fullrobin.common.cache_folder import read_private
from fullrobin.common.errors import FullrobinError
from fullrobin.common.learners import kernels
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
DIGESTS = {3: {"mlp": "50ba7afa6df38009", "backprop": "0a9999e593b2c26b", "linear": "956c45d8147ad1ac"}}
"""By `KERNEL_VERSION`. A change that moves any bit needs a new version."""


def digest(learner, **variables):
    command = [sys.executable, "-P", "-c", DIGEST, learner]
    done = subprocess.run(command, env=environment(**variables), capture_output=True, text=True, timeout=170)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


@pytest.mark.parametrize("learner", REGISTRY)
def test_this_processor_gives_the_bits_of_this_version_without_importing_numba(learner):
    assert digest(learner) == DIGESTS[KERNEL_VERSION][learner]


@pytest.mark.slow
@pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="haswell is an x86 processor")
def test_haswell_gives_the_same_bits_from_a_cold_cache_though_python_prints_as_it_starts(tmp_path):
    (tmp_path / "sitecustomize.py").write_text("print('Welcome to the lab!')")
    path = os.pathsep.join([str(tmp_path), environment()["PYTHONPATH"]])
    for _ in ("compiled", "loaded"):
        printed = digest("mlp", NUMBA_CPU_NAME="haswell", NUMBA_CACHE_DIR=str(tmp_path), PYTHONPATH=path)
        assert printed.splitlines() == ["Welcome to the lab!", DIGESTS[KERNEL_VERSION]["mlp"]]
    (kept,) = tmp_path.glob("*/*.bin")
    assert kept.name != cache._path(MLP).name


@pytest.mark.slow
@pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="haswell is an x86 processor")
def test_haswell_gives_linear_the_same_bits(tmp_path):
    found = digest("linear", NUMBA_CPU_NAME="haswell", NUMBA_CACHE_DIR=str(tmp_path))
    assert found == DIGESTS[KERNEL_VERSION]["linear"]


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
    monkeypatch.setattr(cache, "link", bytes)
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
        assert set(threads.map(cache._compile_and_keep, [MLP] * 4, [print] * 4)) == {b"machine code"}
    assert len(compilations) == 1


def test_no_writable_folder_is_needed(compilations, tmp_path):
    (tmp_path / "kernels").write_text("A file is in the way.")
    said = []
    assert cache.load(MLP, said.append) == b"machine code"
    assert not cache.needs_compiling(MLP) and "cannot be kept" in said[0]


def test_code_that_does_not_link_is_not_kept(compilations, tmp_path, monkeypatch):
    def link(code):
        raise FullrobinError("cannot be linked")

    monkeypatch.setattr(cache, "link", link)
    with pytest.raises(FullrobinError):
        load_afresh()
    assert compilations and not list(tmp_path.glob("*/*.bin"))


def test_code_without_the_entry_point_does_not_link():
    empty = cache.target_machine(*cache._processor()).emit_object(cache.llvm.parse_assembly(""))
    with pytest.raises(FullrobinError, match="cannot be linked"):
        cache.link(empty)


def test_one_kernels_file_does_not_pass_for_anothers(compilations):
    load_afresh()
    cache._path(MLP).rename(cache._path(BACKPROP))
    assert cache.needs_compiling(BACKPROP)


@pytest.mark.skipif(os.name != "posix", reason="Windows has no such modes")
class TestOtherUsers:
    @pytest.mark.parametrize("mode", [0o664, 0o646])
    def test_a_file_that_they_can_write_is_replaced(self, compilations, mode):
        load_afresh()
        cache._path(MLP).chmod(mode)
        assert load_afresh() == load_afresh() and len(compilations) == 2

    def test_a_link_is_replaced_and_not_followed(self, compilations, tmp_path):
        load_afresh()
        elsewhere = cache._path(MLP).rename(tmp_path / "elsewhere")
        cache._path(MLP).symlink_to(elsewhere)
        assert load_afresh() == load_afresh() and len(compilations) == 2

    def test_their_folder_is_neither_read_nor_written(self, compilations, monkeypatch):
        load_afresh()
        file, user = cache._path(MLP), os.geteuid()
        before = file.stat().st_mtime_ns
        monkeypatch.setattr(os, "geteuid", lambda: user + 1)
        assert load_afresh() == load_afresh() and len(compilations) == 3
        assert file.stat().st_mtime_ns == before and read_private(file) is None

    def test_a_generous_umask_does_not_cost_the_cache(self, compilations, tmp_path):
        usual = os.umask(0)
        try:
            (tmp_path / "kernels").mkdir()
            assert load_afresh() == load_afresh() and len(compilations) == 1
        finally:
            os.umask(usual)
        assert (tmp_path / "kernels").stat().st_mode & 0o777 == 0o700


def test_forbidden_executable_memory_is_named_before_compiling(compilations, monkeypatch):
    monkeypatch.setattr(cache.llvm, "check_jit_execution", Mock(side_effect=PermissionError))
    with pytest.raises(FullrobinError, match="forbids executable memory"):
        load_afresh()
    assert not compilations


def test_unreadable_processor_features_are_named_and_done_without(compilations, monkeypatch):
    monkeypatch.setattr(cache.llvm, "get_host_cpu_features", Mock(side_effect=RuntimeError))
    monkeypatch.setattr(cache, "_processor", cache._processor.__wrapped__)
    said = []
    assert cache.load(MLP, said.append) == b"machine code"
    assert "features cannot be read" in said[0]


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
    before, source = {kernel: cache.fingerprint(kernel) for kernel in (MLP, BACKPROP)}, cache._source
    monkeypatch.setattr(cache, "_source", lambda module: source(module) + "#" * module.endswith(edited))
    assert [kernel for kernel in before if cache.fingerprint.__wrapped__(kernel) != before[kernel]] == stale


def test_a_constant_from_outside_the_kernels_is_part_of_the_fingerprint(monkeypatch):
    before = cache.fingerprint(MLP)
    monkeypatch.setattr("fullrobin.common.metrics.losses.LEAST_PROBABILITY", 0.01)
    assert cache.fingerprint.__wrapped__(MLP) != before


def test_another_process_finds_the_same_fingerprints():
    """The text of a set, or of an object's address, would differ, and then nothing could be compiled."""
    modules = [kernel for learner in REGISTRY if (kernel := Learner(learner).traits.kernel)]
    script = f"import {cache.__name__} as cache; print(*map(cache.fingerprint, {modules}))"
    printed = subprocess.check_output([sys.executable, "-P", "-c", script], text=True)
    assert printed.split() == list(map(cache.fingerprint, modules))


def test_kernels_import_only_in_the_way_that_the_fingerprint_follows():
    folder = Path(kernels.__file__).parent
    for file in [*folder.glob("*/kernel.py"), *folder.glob("runtime/functions.py")]:
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                assert "fullrobin" not in ast.unparse(node), file
            elif isinstance(node, ast.ImportFrom) and (node.level or node.module.startswith("fullrobin")):
                assert not node.level and not node.col_offset, file
                assert not importlib.util.find_spec(node.module).submodule_search_locations, file
