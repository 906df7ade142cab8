"""The seconds that a first run spends compiling each built-in learner."""

import time

from measuring import Row

from fullrobin.common.learners.kernels.runtime.cache import compile_kernel
from fullrobin.common.learners.registry import REGISTRY, Learner


def rows():
    for learner in REGISTRY:
        start = time.perf_counter()
        compile_kernel(Learner(learner).traits.kernel)
        seconds = time.perf_counter() - start
        yield Row(f"Seconds to compile {learner}", f"{seconds:.1f} s", "", seconds, 15, lower_is_better=True)
