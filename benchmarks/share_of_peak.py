"""How much of the processor's peak rate of multiply-adds `mlp` reaches.

Only products with weights count as work. The activations, biases and L-BFGS take time but earn nothing.
"""

import numba
from growth import Shape, pass_timer
from measuring import Row, timed

from fullrobin.common.learners.kernels.runtime.call import LANES
from fullrobin.common.learners.kernels.runtime.intrinsics import fma, total, vector

TURNS = 2_000_000
CHAINS = 8
ROUNDS = 2_000
"""Enough to catch a moment when no other machine shares the core's caches, as they can in a cloud."""


@numba.njit
def multiply_and_add(turns, start):
    """Eight independent chains: enough to fill every processor's pipelines, and all in registers."""
    a, b, c, d = vector(start), vector(2 * start), vector(3 * start), vector(4 * start)
    e, f, g, h = vector(5 * start), vector(6 * start), vector(7 * start), vector(8 * start)
    for _ in range(turns):
        a, b, c, d = fma(a, a, a), fma(b, b, b), fma(c, c, c), fma(d, d, d)
        e, f, g, h = fma(e, e, e), fma(f, f, f), fma(g, g, g), fma(h, h, h)
    return total(a + b + c + d + e + f + g + h)


def rows():
    shape = Shape()
    seconds_per_pass = pass_timer(shape, "mlp", epochs=500)
    # In turns, so that both see the same clock speed.
    pairs = [(seconds_per_pass(), timed(lambda: multiply_and_add(TURNS, 0.0))[0]) for _ in range(ROUNDS)]
    pass_seconds, peak_seconds = map(min, zip(*pairs, strict=True))
    ours, peak = 2 * shape.products / pass_seconds / 1e9, 2 * TURNS * CHAINS * LANES / peak_seconds / 1e9
    yield Row("Share of the FMA peak", f"{ours:.1f} GFLOP/s", f"{peak:.1f} GFLOP/s", ours / peak, 0.56, 0.7)
