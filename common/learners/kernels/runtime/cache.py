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
import tempfile
import threading
from collections.abc import Callable
from pathlib import Path

import llvmlite
import llvmlite.binding as llvm

from fullrobin.common.cache_folder import cache_folder, read_private
from fullrobin.common.errors import FullrobinError
from fullrobin.common.learners.registry import KERNEL_VERSION

ENTRY = "fullrobin_main"
DIGEST_SIZE = hashlib.sha256().digest_size
_KERNELS = "fullrobin.common.learners.kernels."
_IMPORT = re.compile(r"^from (fullrobin\.[\w.]+) import (\([^)]*\)|.*)", re.MULTILINE)

Kernel = Callable[[int], None]
"""It takes the address of its `Call`."""
_loaded: dict[str, Kernel] = {}
_loading: dict[str, threading.Lock] = {}


def needs_compiling(kernel: str) -> bool:
    """Whether `load` would take seconds."""
    return kernel not in _loaded and _read(kernel) is None


def load(kernel: str, notify: Callable[[str], None] = lambda text: None) -> Kernel:
    """The `main` of the module named, compiled first if need be. Calling it releases the GIL."""
    with _loading.setdefault(kernel, threading.Lock()):
        if kernel not in _loaded:
            _check_executable_memory()
            code = _read(kernel)
            _loaded[kernel] = link(code) if code else _compile_and_keep(kernel, notify)
        return _loaded[kernel]


def _check_executable_memory() -> None:
    """Without it, linking seems to succeed and the first call crashes."""
    try:
        llvm.check_jit_execution()
    except OSError as error:
        raise FullrobinError(
            "This machine forbids executable memory, which the built-in learners need. Ask its "
            "administrator to allow it (execmem in SELinux, MemoryDenyWriteExecute=no in systemd)."
        ) from error


def target_machine(processor: str, features: str) -> llvm.TargetMachine:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    return target.create_target_machine(processor, features, opt=3, codemodel="jitdefault", jit=True)


def link(code: bytes) -> Kernel:
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), target_machine(*_processor()))
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    address = engine.get_function_address(ENTRY)
    if not address:
        raise FullrobinError("The compiled learner cannot be linked. Install numba and llvmlite again.")
    engine.detach()  # Never freed: a thread may be inside the code until the process ends.
    return ctypes.CFUNCTYPE(None, ctypes.c_void_p)(address)


def compile_kernel(kernel: str) -> bytes:
    """In another process, so that this one stays responsive and numba's settings here play no part."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")}
    # The compiler optimises once, at the end, where numba would do so again for every caller.
    environment |= {"NUMBA_OPT": "0", "PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
    # By file, since whatever Python imports as it starts may print.
    with tempfile.TemporaryDirectory(prefix="fullrobin-") as folder:
        target = Path(folder, "code")
        arguments = [str(target), fingerprint(kernel), kernel, *_processor()]
        command = [sys.executable, "-P", "-m", f"{__package__}.compiler", *arguments]
        done = subprocess.run(command, env=environment, stdin=subprocess.DEVNULL, capture_output=True)
        if done.returncode or not target.exists():
            said = done.stderr.decode(errors="replace").strip()
            raise FullrobinError(f"The learner could not be compiled (exit code {done.returncode}).\n{said}")
        return target.read_bytes()


@functools.cache
def _processor() -> tuple[str, str]:
    """The name and features of the processor to compile for. numba's variables choose another."""
    if "NUMBA_CPU_NAME" in os.environ:
        return os.environ["NUMBA_CPU_NAME"], os.environ.get("NUMBA_CPU_FEATURES", "")
    return llvm.get_host_cpu_name(), os.environ.get("NUMBA_CPU_FEATURES", _host_features())


def _host_features() -> str:
    try:
        return str(llvm.get_host_cpu_features().flatten())
    except RuntimeError:
        return ""


@functools.cache
def fingerprint(kernel: str) -> str:
    """Of the sources that it draws on among the kernels, and of every constant that those import."""
    key, modules = hashlib.sha256(), [f"{__package__}.compiler", kernel]
    for module in modules:  # It grows as they are read.
        source = _source(module)
        key.update(source.encode())
        for origin, names in _IMPORT.findall(source):
            if not origin.startswith(_KERNELS):
                key.update(repr(_constants(origin, re.findall(r"\w+", names))).encode())
            elif origin not in modules:
                modules.append(origin)
    return key.hexdigest()


def _constants(module: str, names: list[str]) -> list[object]:
    values = map(vars(importlib.import_module(module)).get, names)
    return [value for value in values if not callable(value)]


def _source(module: str) -> str:
    found = importlib.util.find_spec(module)
    assert found and found.origin
    return Path(found.origin).read_text(encoding="utf-8")


def _path(kernel: str) -> Path:
    """Named by all that shapes the machine code, so machines that share a home folder can share a cache."""
    machine = (KERNEL_VERSION, llvmlite.__version__, llvm.get_process_triple(), _processor())
    key = hashlib.sha256(repr((fingerprint(kernel), machine)).encode()).hexdigest()[:24]
    return cache_folder("kernels", os.environ.get("NUMBA_CACHE_DIR")) / f"{kernel.split('.')[-2]}-{key}.bin"


def _seal(path: Path, code: bytes) -> bytes:
    """It covers the name too, so one kernel's file cannot stand in for another's."""
    return hashlib.sha256(path.name.encode() + code).digest()


def _read(kernel: str) -> bytes | None:
    """The code that was kept, unless it is missing, damaged or not to be trusted."""
    try:
        path = _path(kernel)
    except OSError:
        return None
    content = read_private(path) or b""
    seal, code = content[:DIGEST_SIZE], content[DIGEST_SIZE:]
    return code if _seal(path, code) == seal else None


def _compile_and_keep(kernel: str, notify: Callable[[str], None]) -> Kernel:
    from filelock import FileLock  # Slow to import, and only a first run needs it.

    with contextlib.ExitStack() as stack:
        with contextlib.suppress(OSError):  # The lock only saves work.
            stack.enter_context(FileLock(_path(kernel).with_suffix(".lock"), timeout=120))
        if code := _read(kernel):
            return link(code)
        if not _host_features():
            notify(
                f"This processor's features cannot be read, so the learner is compiled for any "
                f"{_processor()[0]} processor. The results are the same, but may come more slowly."
            )
        code = compile_kernel(kernel)
        main = link(code)
        try:
            path = _path(kernel)
            path.unlink(missing_ok=True)
            path.touch(0o600, exist_ok=False)
            path.write_bytes(_seal(path, code) + code)
        except OSError as error:
            notify(
                f"The compiled learner cannot be kept ({error.filename or 'its cache'}: {error.strerror}), "
                "so the next run will compile it again. Set NUMBA_CACHE_DIR to a folder of your own."
            )
        return main
