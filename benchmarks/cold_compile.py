"""The seconds that a first run spends compiling each built-in learner."""

import time

from measuring import Row

from fullrobin.common.learners.kernels.cache import compile_kernel
from fullrobin.common.learners.settings import DEFAULTS


def rows():
    for learner in DEFAULTS:
        start = time.perf_counter()
        compile_kernel(learner)
        seconds = time.perf_counter() - start
        yield Row(f"Seconds to compile {learner}", f"{seconds:.1f} s", "", seconds, 15, lower_is_better=True)
