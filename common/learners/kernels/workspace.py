"""One thread's `Call`, with the memory that it points to. Kernels allocate nothing, and check no bounds."""

import ctypes
import math
from collections.abc import Iterator
from threading import Event
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fullrobin.common.learners.fitted import Abandoned
from fullrobin.common.learners.kernels import priors
from fullrobin.common.learners.kernels.cache import load
from fullrobin.common.learners.kernels.call import Call
from fullrobin.common.learners.kernels.layout import CHUNK, LANES, Layout, round_up
from fullrobin.common.learners.settings import Settings

ALIGNMENT = 128
MOST_MEMORY = 32
"""Past steps that `mlp` can remember."""
MOST_LESSON_VECTORS = 1 << 20
"""64 MB. `backprop` standardises longer lists of lessons anew in each epoch."""
SHAPE = (
    "inputs",
    "hidden",
    "outputs",
    "hidden_units",
    "output_units",
    "input_span",
    "hidden_span",
    "output_layer",
    "size",
)

ShouldStop = ctypes.CFUNCTYPE(ctypes.c_int64)


class Workspace:
    """Ready to predict for `rows` rows. `prepare_training` adds what training needs."""

    def __init__(self, learner: str, layout: Layout, rows: int) -> None:
        self.learner, self.layout, self.kernel = learner, layout, load(learner)
        self.call = Call(
            rows=rows, logistic=learner == "backprop", **{name: getattr(layout, name) for name in SHAPE}
        )
        self.arrays: dict[str, NDArray[Any]] = {}
        self.blocks = round_up(rows + 1, LANES) // LANES
        self._allocate("listed", self.blocks, kind=np.int64)
        self._allocate("draws", self.blocks)
        self._allocate("blocks", self.blocks, layout.input_span)[:, layout.inputs] = 1
        self._allocate("activations", CHUNK, layout.hidden_span)[:, layout.hidden_units] = 1
        self._allocate("signals", CHUNK, layout.output_units)
        self._allocate("predicted", layout.outputs, kind=np.float64)

    def set(self, **fields: Any) -> None:
        """Set the call's fields. Arrays must be contiguous and of the fields' types, and are kept alive."""
        for name, value in fields.items():
            if isinstance(value, np.ndarray):
                self.arrays[name], value = value, value.ctypes.data
            setattr(self.call, name, value)

    def prepare_training(self, settings: Settings) -> None:
        layout, vectors = self.layout, self.layout.size // LANES
        self.set(epochs=settings.epochs, rate=settings.rate, momentum=settings.momentum)
        self._allocate("class_tallies", 2 * layout.outputs, kind=np.float64)
        self._allocate("slopes", CHUNK, layout.hidden_units)
        limits = layout.parts(self._allocate("start_limits", vectors).ravel())
        decays = layout.parts(self._allocate("decays", vectors).ravel())
        for part, limit in zip(limits, priors.start_limits(layout), strict=True):
            part[:] = limit
        for part, multiple in zip(decays, priors.decay_multiples(self.learner, layout), strict=True):
            part[:] = settings.decay * multiple
        if self.learner == "backprop":
            self._prepare_backprop()
        else:
            self._prepare_mlp(settings)

    def _prepare_backprop(self) -> None:
        self._allocate("weights", self.layout.size)
        self._allocate("earlier_weights", self.layout.size)
        self._allocate("resting_weights", 2, self.layout.size)
        self._allocate("lesson_lengths", 1, kind=np.float64)
        self._allocate("lane_scalings", 2 * (self.layout.inputs + 1), kind=np.float64)

    def _prepare_mlp(self, settings: Settings) -> None:
        layout, vectors = self.layout, self.layout.size // LANES
        memory = min(round(1 / (1 - settings.momentum)), MOST_MEMORY)
        self.set(memory=memory, patience=settings.epochs, noise_floor=priors.noise_floor(layout))
        self._allocate("targets", self.blocks)
        self._allocate("lane_gradient", layout.size)
        for name in ("weights", "gradient", "trial_weights", "trial_gradient", "direction"):
            self._allocate(name, vectors)
        for name in ("past_steps", "past_turns"):
            self._allocate(name, memory, vectors)
        self.set(past_curvatures=np.zeros(memory), past_shares=np.zeros(memory))

    def make_room_for_lessons(self, longest: int) -> None:
        if longest >= len(self.arrays.get("lesson_rows", ())):
            width = self.layout.inputs + 2
            self.set(window=min(longest + 1, MOST_LESSON_VECTORS // width))
            self._allocate("lesson_rows", longest + 1, kind=np.int64)
            self._allocate("lessons", self.call.window + 1, width)

    def run(self, stop: Event) -> None:
        """Call the kernel, which asks now and then whether `stop` is set."""
        raised: list[BaseException] = []
        answers = _watch(stop, raised)
        if not next(answers):
            should_stop = ShouldStop(answers.__next__)
            self.set(should_stop=ctypes.c_void_p.from_buffer(should_stop).value, stopped=0)
            self.kernel(self.call)
            if not self.call.stopped:
                return
        raise raised[0] if raised else Abandoned

    def _allocate(self, name: str, *shape: int, kind: type = np.float32) -> NDArray[Any]:
        """Point a field at zeroed, aligned vectors."""
        size = math.prod(shape) * LANES * np.dtype(kind).itemsize
        memory = np.zeros(size + ALIGNMENT, np.uint8)
        start = -memory.ctypes.data % ALIGNMENT
        self.set(**{name: memory[start : start + size].view(kind).reshape(*shape, LANES)})
        return self.arrays[name]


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
