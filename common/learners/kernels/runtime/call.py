"""Calling a kernel. Its one argument is a C structure of numbers and addresses.

Kernels allocate nothing, and check no bounds.
"""

import ctypes
import math
from collections.abc import Iterator
from inspect import get_annotations
from threading import Event
from typing import Annotated, Any, Generic, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from fullrobin.common.learners.fitted import Abandoned
from fullrobin.common.learners.kernels.runtime.cache import load

LANES = 16
"""Numbers in a vector. Fixed on every processor, because it sets the order of sums and so the bits."""
ALIGNMENT = 128

ShouldStop = ctypes.CFUNCTYPE(ctypes.c_int64)

# Addresses, by what they point to.
Float32s: TypeAlias = Annotated[Any, "float32"]
Float64s: TypeAlias = Annotated[Any, "float64"]
Int64s: TypeAlias = Annotated[Any, "int64"]
UInt16s: TypeAlias = Annotated[Any, "uint16"]
Vectors: TypeAlias = Annotated[Any, "vector"]
WideVectors: TypeAlias = Annotated[Any, "wide vector"]


def round_up(number: int, step: int) -> int:
    return -(-number // step) * step


class Call(ctypes.Structure):
    """Each kernel extends this with fields of its own, under `@structure`."""

    should_stop: int
    """The address of a function that says whether to."""
    stopped: int
    work: int
    """About how many vector operations were done since it was last asked."""
    step_work: int
    """How many are in each of the steps that the kernel counts."""


SomeCall = TypeVar("SomeCall", bound=Call)


def structure(call: type[SomeCall]) -> type[SomeCall]:
    """Makes C fields from a class's annotations."""
    c_types: dict[type, Any] = {int: ctypes.c_int64, float: ctypes.c_double}
    call._fields_ = [
        (name, c_types.get(kind, ctypes.c_void_p)) for name, kind in get_annotations(call).items()
    ]
    return call


structure(Call)


class Workspace(Generic[SomeCall]):
    """One thread's `Call`, with the memory that it points to."""

    def __init__(self, kernel: str, call: SomeCall) -> None:
        self._kernel, self.call = load(kernel), call
        self.arrays: dict[str, NDArray[Any]] = {}

    def set(self, **fields: Any) -> None:
        """Set the call's fields. Arrays must be contiguous and of the fields' types, and are kept alive."""
        for name, value in fields.items():
            if isinstance(value, np.ndarray):
                self.arrays[name], value = value, value.ctypes.data
            setattr(self.call, name, value)

    def run(self, stop: Event) -> None:
        """Call the kernel, which asks now and then whether `stop` is set."""
        raised: list[BaseException] = []
        answers = _watch(stop, raised)
        if not next(answers):
            should_stop = ShouldStop(answers.__next__)
            self.set(should_stop=ctypes.c_void_p.from_buffer(should_stop).value, stopped=0)
            self._kernel(ctypes.addressof(self.call))
            if not self.call.stopped:
                return
        raise raised[0] if raised else Abandoned

    def allocate(self, name: str, *shape: int, kind: type = np.float32) -> NDArray[Any]:
        """Point a field at zeroed, aligned vectors."""
        self.set(**{name: aligned(*shape, kind=kind)})
        return self.arrays[name]


def aligned(*shape: int, kind: type) -> NDArray[Any]:
    """Zeroed vectors."""
    size = math.prod(shape) * LANES * np.dtype(kind).itemsize
    memory = np.zeros(size + ALIGNMENT, np.uint8)
    start = -memory.ctypes.data % ALIGNMENT
    return memory[start : start + size].view(kind).reshape(*shape, LANES)


def _watch(stop: Event, raised: list[BaseException]) -> Iterator[bool]:
    """Answers a kernel that asks whether to stop.

    Ctrl-C strikes as soon as Python code runs, and ctypes would swallow it. A generator resumes inside its
    `try`, so it can catch what a function could not.
    """
    try:
        while True:
            yield stop.is_set()
    except (Exception, KeyboardInterrupt, SystemExit) as error:
        raised.append(error)
        yield True
