"""Keeps each learner's machine code on disk, and loads it without importing numba.

numba's own cache would cost most of a short run's time to load, misses edits to the functions that a kernel
calls, and crashes on a damaged file.
"""

import contextlib
import ctypes
import functools
import hashlib
import importlib.util
import os
import re
import subprocess
import sys
import threading
from collections.abc import Callable
from pathlib import Path

import llvmlite
import llvmlite.binding as llvm
import platformdirs

from fullrobin.common.errors import FullrobinError
from fullrobin.common.learners.registry import KERNEL_VERSION
from fullrobin.common.metrics import ROW_LOSSES

ENTRY = "fullrobin_main"
DIGEST_SIZE = hashlib.sha256().digest_size
_IMPORT = re.compile(rb"^from (fullrobin\.common\.learners\.kernels\.[\w.]+) import", re.MULTILINE)

Kernel = Callable[[int], None]
"""It takes the address of its `Call`."""
_loaded: dict[str, Kernel] = {}
_loading = threading.Lock()


def needs_compiling(kernel: str) -> bool:
    """Whether `load` would take seconds."""
    return kernel not in _loaded and _read(_path(kernel)) is None


def load(kernel: str) -> Kernel:
    """The `main` of the module named, compiled first if need be. Calling it releases the GIL."""
    with _loading:
        if kernel not in _loaded:
            _loaded[kernel] = _link(_read(_path(kernel)) or _compile_and_keep(kernel))
        return _loaded[kernel]


def target_machine(processor: str, features: str) -> llvm.TargetMachine:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    return target.create_target_machine(processor, features, opt=3, codemodel="jitdefault", jit=True)


def _link(code: bytes) -> Kernel:
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), target_machine(*_processor()))
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    address = engine.get_function_address(ENTRY)
    engine.detach()  # Never freed: a thread may be inside the code until the process ends.
    return ctypes.CFUNCTYPE(None, ctypes.c_void_p)(address)


def compile_kernel(kernel: str) -> bytes:
    """In another process, so that this one stays responsive and numba's settings here play no part."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")}
    # The compiler optimises once, at the end, where numba would do so again for every caller.
    environment |= {"NUMBA_OPT": "0", "PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
    command = [sys.executable, "-P", "-m", f"{__package__}.compiler", kernel, *_processor()]
    done = subprocess.run(command, env=environment, stdin=subprocess.DEVNULL, capture_output=True)
    if done.returncode:
        raise FullrobinError(f"numba could not compile the learner:\n{done.stderr.decode(errors='replace')}")
    return done.stdout


@functools.cache
def _processor() -> tuple[str, str]:
    """The name and features of the processor to compile for. numba's variables choose another."""
    if "NUMBA_CPU_NAME" in os.environ:
        return os.environ["NUMBA_CPU_NAME"], os.environ.get("NUMBA_CPU_FEATURES", "")
    return llvm.get_host_cpu_name(), os.environ.get(
        "NUMBA_CPU_FEATURES", llvm.get_host_cpu_features().flatten()
    )


@functools.cache
def _fingerprint(kernel: str) -> str:
    """Of all that shapes the machine code, so machines that share a home folder can share a cache."""
    constants = (KERNEL_VERSION, ROW_LOSSES, llvmlite.__version__, llvm.get_process_triple(), _processor())
    key = hashlib.sha256(repr(constants).encode())
    modules = [f"{__package__}.compiler", kernel]
    for module in modules:  # It grows by what they import from among the kernels.
        source = _source(module)
        key.update(source)
        modules += sorted({name.decode() for name in _IMPORT.findall(source)} - set(modules))
    return key.hexdigest()[:24]


def _source(module: str) -> bytes:
    found = importlib.util.find_spec(module)
    assert found and found.origin
    return Path(found.origin).read_bytes()


def _path(kernel: str) -> Path:
    folder = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("fullrobin", appauthor=False)
    return Path(folder, "kernels", f"{kernel.split('.')[-2]}-{_fingerprint(kernel)}.bin")


def _read(path: Path) -> bytes | None:
    """The code in a file, unless it is missing, damaged or still being written."""
    try:
        content = path.read_bytes()
    except OSError:
        return None
    digest, code = content[:DIGEST_SIZE], content[DIGEST_SIZE:]
    return code if hashlib.sha256(code).digest() == digest else None


def _compile_and_keep(kernel: str) -> bytes:
    from filelock import FileLock  # Slow to import, and only a first run needs it.

    path = _path(kernel)
    with contextlib.ExitStack() as stack:
        # The lock only saves work. Without a writable folder, every process compiles for itself.
        with contextlib.suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            stack.enter_context(FileLock(path.with_suffix(".lock"), timeout=120))
        code = _read(path)
        if code is None:
            code = compile_kernel(kernel)
            with contextlib.suppress(OSError):
                path.write_bytes(hashlib.sha256(code).digest() + code)
        return code
