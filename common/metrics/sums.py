"""Adding up losses in a fixed order, so that every machine gets the same bits."""

import numpy as np

from fullrobin.common.arrays import Bools, Counts, Floats, Ints


def tally(values: Floats | None, part: Ints, parts: int, column: Ints | int = 0, columns: int = 1) -> Floats:
    """Parts by columns: the sums of a value over the rows, or with none, the numbers of rows."""
    cell = part * columns + column if columns > 1 else part
    return np.bincount(cell, values, parts * columns).astype(np.float64).reshape(parts, columns)


def sum_over(times: Bools | Counts | Ints, sums: Floats) -> Floats:
    """Add up losses or totals (... by parts by columns), each part so many `times` (... by parts).

    A part that is taken no times plays no part, even if its loss is infinite.
    """
    with np.errstate(invalid="ignore", over="ignore"):
        # With the trainings along the fast axis, numpy's loops are long.
        weights = times.astype(np.float64, order="F")[..., None]
        terms = np.multiply(weights, sums, order="F")
        if not np.isfinite(sums).all():
            np.copyto(terms, 0.0, where=weights == 0)
        return sum_in_order(terms, axis=-2)


def tested_totals(tested: Bools, by_group: Floats) -> Floats:
    """The `Metric.totals` of each training's test. One of nothing but zeros takes the table's mean of |y|."""
    totals, whole = sum_over(tested, by_group), sum_in_order(by_group, axis=0)
    sizeless = totals[:, -1] == 0
    totals[sizeless, -1] = totals[sizeless, :-1].sum(axis=1) * (whole[-1] / whole[:-1].sum())
    return totals


def sum_in_order(values: Floats, axis: int) -> Floats:
    """From first to last. `sum` keeps that order only across the fast axis, and BLAS never does."""
    if values.flags.f_contiguous and axis % values.ndim > 0 and len(values) > 1:
        return np.asarray(values.sum(axis=axis))
    return np.asarray(np.cumsum(values, axis=axis).take(-1, axis=axis))


def portable_log(values: Floats) -> Floats:
    """By the series of atanh, to the last digit or two. The system's own differs between machines."""
    mantissa, exponent = np.frexp(values * 2**0.5)
    ratio = (mantissa - 0.5**0.5) / (mantissa + 0.5**0.5)
    series = np.zeros_like(ratio)
    for odd in range(23, 0, -2):
        series = series * (ratio * ratio) + 1 / odd
    return np.asarray(2 * ratio * series + (exponent - 1) * 0.6931471805599453)
