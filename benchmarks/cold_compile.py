"""The seconds spent compiling each built-in learner, and by a first run, which compiles two side by side."""

import time
from concurrent.futures import ThreadPoolExecutor

from measuring import Row

from fullrobin.common.learners.kernels.runtime.cache import compile_kernel
from fullrobin.common.learners.registry import REGISTRY, Learner


def rows():
    for names in [*([name] for name in REGISTRY), ["mlp", "linear"]]:
        start = time.perf_counter()
        with ThreadPoolExecutor() as threads:
            list(threads.map(compile_kernel, (Learner(name).traits.kernel for name in names)))
        seconds = time.perf_counter() - start
        measure = f"Seconds to compile {' and '.join(names)}"
        yield Row(measure, f"{seconds:.1f} s", "", seconds, 15, lower_is_better=True)
