"""Elementary functions, random numbers and losses. The system's own differ in their last bits."""

import math

from numba import int64, uint64

from fullrobin.common.learners.kernels.runtime.call import WideVectors
from fullrobin.common.learners.kernels.runtime.intrinsics import (
    Vector,
    WideVector,
    exponent,
    fma,
    from_exponent,
    if_equal,
    if_less,
    inlined,
    kernel,
    mantissa,
    wide,
)
from fullrobin.common.metrics.losses import BRIER, LEAST_MEAN, LEAST_PROBABILITY, LOG_LOSS, MAE, POISSON

LN2, ROOT2 = 0.6931471805599453, math.sqrt(2)
ROUNDING = 1e-15
"""A column whose spread is a smaller share of its size differs only by rounding, and is constant."""


@inlined
def clamp(x: Vector, limit: float) -> Vector:
    x = if_less(x, limit, x, limit)
    return if_less(-limit, x, x, -limit)


@inlined
def exp_plus(x: Vector, offset: float) -> Vector:
    """e**x + offset, to six digits. It is level beyond x = ±40, so that nothing overflows."""
    x = clamp(x, 40.0)
    # Adding 1.5 * 2**23 rounds to a whole number, and leaves it in the lowest bits.
    shifted = fma(x, 1 / LN2, 12582912.0 + 127)
    r = fma(shifted - (12582912.0 + 127), -LN2, x)
    square = r * r
    series = fma(fma(fma(r, 0.0083125, 0.0418901), square, fma(r, 0.1666711, 0.4999923)), square, r + 1.0)
    return fma(series, from_exponent(shifted), offset)


@inlined
def logistic(z: Vector) -> Vector:
    return 1.0 / exp_plus(-z, 1.0)


@kernel
def exp(x: WideVector) -> WideVector:
    """Of numbers up to 300, to 15 digits. It is 0 below -300, so that later products do not underflow."""
    # Adding 1.5 * 2**52 rounds to a whole number, and leaves it in the lowest bits.
    shifted = fma(x, 1 / LN2, 1.5 * 2**52 + 1023)
    r = fma(shifted - (1.5 * 2**52 + 1023), -LN2, x)
    square = r * r
    odd = fma(fma(fma(square, 1 / 39916800, 1 / 362880), square, 1 / 5040), square, 1 / 120)
    even = fma(fma(fma(square, 1 / 479001600, 1 / 3628800), square, 1 / 40320), square, 1 / 720)
    odd, even = fma(fma(odd, square, 1 / 6), square, 1.0), fma(fma(even, square, 1 / 24), square, 1 / 2)
    return if_less(x, -300.0, 0.0, fma(odd, r, fma(even, square, 1.0)) * from_exponent(shifted))


@kernel
def log(x: WideVector) -> WideVector:
    """Of positive numbers, to 14 digits."""
    m = mantissa(x)
    power = exponent(x) + if_less(m, ROOT2, 0.0, 1.0)
    m = if_less(m, ROOT2, m, m * 0.5)
    s = (m - 1.0) / (m + 1.0)
    square = s * s
    series = fma(fma(fma(fma(square, 2 / 17, 2 / 15), square, 2 / 13), square, 2 / 11), square, 2 / 9)
    series = fma(fma(fma(fma(series, square, 2 / 7), square, 2 / 5), square, 2 / 3), square, 2.0)
    return fma(power, LN2, s * series)


@kernel
def deviance(y: WideVector, mean: WideVector) -> WideVector:
    """Poisson's, from a positive mean."""
    half = fma(y, log(if_less(0.0, y, y / mean, 1.0)), mean - y)
    return if_less(half, 0.0, 0.0, half + half)


@kernel
def damped(mean: WideVector, largest: float) -> WideVector:
    """A predicted count, which past the largest that was trained on grows only by its logarithm.

    On a group unlike the others, an exponential can overshoot a millionfold.
    """
    edge = wide(largest)
    return if_less(edge, mean, fma(edge, log(mean / edge), edge), mean)


@kernel
def scramble(key: int, number: int) -> int:
    """53 random bits that depend on nothing but a key and a number (SplitMix64)."""
    z = uint64(key) + uint64(number + 1) * uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> uint64(30))) * uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> uint64(27))) * uint64(0x94D049BB133111EB)
    bits: int = int64((z ^ (z >> uint64(31))) >> uint64(11))
    return bits


@inlined
def uniform(key: int, number: int) -> float:
    """From -1 to 1."""
    return scramble(key, number) * 2.0**-52 - 1


@kernel
def row_losses(loss: int, predicted: WideVectors, classes: int, y: WideVector) -> WideVector:
    """As in `common.metrics.losses`, from a vector for each output. `loss` is a `kernel_code`."""
    if loss == POISSON:
        return deviance(y, if_less(predicted[0], LEAST_MEAN, LEAST_MEAN, predicted[0]))
    if not classes:
        miss = predicted[0] - y
        return abs(miss) if loss == MAE else miss * miss
    if loss == BRIER:
        squares = wide(0.0)
        for k in range(1 if classes == 2 else 0, classes):
            miss = predicted[k] - if_equal(y, k, 1.0, 0.0)
            squares += miss * miss
        return squares
    highest = truth = predicted[0]
    chosen = wide(0.0)
    for k in range(1, classes):
        truth = if_equal(y, k, predicted[k], truth)
        chosen = if_less(highest, predicted[k], k, chosen)
        highest = if_less(highest, predicted[k], predicted[k], highest)
    if loss == LOG_LOSS:
        return -log(if_less(truth, LEAST_PROBABILITY, LEAST_PROBABILITY, truth))
    return if_equal(chosen, y, 0.0, 1.0)
