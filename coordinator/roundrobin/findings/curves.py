"""The errors and the passes along two axes: the number of groups, and the tolerance."""

import math
from dataclasses import dataclass

import numpy as np

from fullrobin.common.arrays import Floats, evenly
from fullrobin.coordinator.inference import median_interval, share_interval
from fullrobin.coordinator.roundrobin.findings.subsets import Subsets
from fullrobin.coordinator.roundrobin.findings.summary import SizeRow, Summary
from fullrobin.coordinator.roundrobin.search.status import PASS, UNKNOWN, Status

RELIABLE_SHARE = 0.95
MOST_QUANTILES = 2_400
MOST_STOPS = 250
LOG_FROM_RATIO = 6


@dataclass(frozen=True)
class Quantiles:
    """Of the subsets of one size."""

    size: int
    errors: list[float]
    """In rising order: all the measured ones, or evenly spaced quantiles of them."""
    passing: int
    """How many of those pass."""


@dataclass(frozen=True)
class Stop:
    tolerance: float
    passing: int
    rounded: float
    """A figure of few `digits` that passes the same subsets, so that a reader can check the count."""
    digits: int


@dataclass(frozen=True)
class Sweep:
    """How many of the measured subsets pass, from a tolerance that none meets to one that most do."""

    stops: list[Stop]
    start: int
    """Which of them is the run's own tolerance."""
    logarithmic: bool


@dataclass(frozen=True)
class Distribution:
    by_size: list[Quantiles]
    thinned: bool
    """Whether those hold fewer errors than were measured."""
    sweep: Sweep | None


def by_size(subsets: Subsets, largest: int) -> list[SizeRow]:
    sizes, rows = subsets.sizes, []
    for size in range(1, largest + 1):
        these = np.flatnonzero(sizes == size)
        population = math.comb(len(subsets.group_rows), size)
        errors = subsets.test_error[these]
        errors = errors[~np.isnan(errors)]
        passes, known = (
            int((subsets.passed[these] == PASS).sum()),
            int((subsets.passed[these] != UNKNOWN).sum()),
        )
        estimated = subsets.sampled and 0 < known < population
        low, median, high = _percentiles(errors) if len(errors) else (None, None, None)
        rows.append(
            SizeRow(
                size=size,
                subsets=population,
                measured=len(errors),
                passed_share=passes / known if known else None,
                passed_share_interval=share_interval(passes, known, population) if estimated else None,
                inferred=known > len(errors),
                median_error=median,
                median_error_interval=median_interval(errors) if estimated else None,
                low_error=low,
                high_error=high,
            )
        )
    return rows


def reliable_from(rows: list[SizeRow]) -> int | None:
    least = None
    for row in reversed(rows):
        if row.passed_share is None or row.passed_share < RELIABLE_SHARE:
            break
        least = row.size
    return least


def _percentiles(errors: Floats) -> list[float]:
    ranks = np.array([0.1, 0.5, 0.9]) * (len(errors) - 1)
    return list(np.interp(ranks, np.arange(len(errors)), np.sort(errors)).tolist())


def distribution(summary: Summary, subsets: Subsets) -> Distribution:
    measured = subsets.status == int(Status.MEASURED)
    errors, sizes = subsets.test_error[measured], subsets.sizes[measured]
    most = MOST_QUANTILES // (1 if summary.trainings <= MOST_QUANTILES else len(summary.groups))
    quantiles = []
    for row in summary.by_size:
        kept = np.sort(errors[sizes == row.size])[evenly(row.measured, most)]
        quantiles.append(Quantiles(row.size, kept.tolist(), _passing(summary.tolerance, kept)))
    return Distribution(
        quantiles,
        any(row.measured > most for row in summary.by_size),
        sweep(np.sort(errors), summary.tolerance, summary.baseline_error) if len(errors) else None,
    )


def sweep(errors: Floats, tolerance: float, baseline: float) -> Sweep:
    """`errors` are sorted. There is at least one."""
    least, most, bulk = float(errors[0]), float(errors[-1]), float(errors[len(errors) * 9 // 10])
    # A few wild errors must not squeeze all the others into one stop.
    reach = min(most, least + 3 * (bulk - least)) if bulk > least else most
    low, high = min(least, tolerance, baseline), max(reach, tolerance, baseline)
    logarithmic = low > 0 and high > LOG_FROM_RATIO * low
    grid = _ratio_grid(low, high) if logarithmic else _even_grid(low, high)
    values = sorted({*grid, tolerance, baseline})
    return Sweep([_stop(value, errors) for value in values], values.index(tolerance), logarithmic)


def _even_grid(low: float, high: float) -> list[float]:
    span = max(high - low, high * 1e-3) or 1.0
    power = 10.0 ** math.floor(math.log10(span / MOST_STOPS))
    step = next(power * times for times in (1, 2, 5, 10) if span / (power * times) <= MOST_STOPS)
    first, last = max(math.ceil(low / step) - 1, 0), math.floor(high / step) + 1
    return [float(f"{place * step:.12g}") for place in range(first, last + 1)]


def _ratio_grid(low: float, high: float) -> list[float]:
    return [float(f"{value:.3g}") for value in np.geomspace(low * 0.99, high * 1.01, MOST_STOPS)]


def _stop(tolerance: float, errors: Floats) -> Stop:
    passing = _passing(tolerance, errors)
    whole_digits = len(f"{tolerance:.0f}") if tolerance < 1e12 else 0
    for digits in range(max(whole_digits, 5), 16):
        # Subsets may tie with the baseline, and then only rounding up keeps them.
        for value in (tolerance, tolerance * (1 + 5 * 10.0**-digits)):
            rounded = float(f"{value:.{digits}g}")
            if _passing(rounded, errors) == passing:
                return Stop(tolerance, passing, rounded, digits)
    return Stop(tolerance, passing, tolerance, 17)


def _passing(tolerance: float, errors: Floats) -> int:
    return int(errors.searchsorted(tolerance, side="right"))
