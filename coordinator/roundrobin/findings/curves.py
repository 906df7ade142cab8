"""The errors and the passes along two axes: the number of groups, and the tolerance."""

import math
from dataclasses import dataclass

import numpy as np

from fullrobin.common.arrays import Floats, evenly
from fullrobin.common.metrics import errors_from_sums
from fullrobin.coordinator.inference import Interval, Units, share_interval
from fullrobin.coordinator.roundrobin.findings.evidence import Evidence
from fullrobin.coordinator.roundrobin.findings.subsets import Cube, Subsets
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
    passed: list[bool]
    """Of each. Subsets with baselines of their own pass at different errors."""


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


def by_size(evidence: Evidence, cube: Cube | None) -> list[SizeRow]:
    subsets, rows = evidence.subsets, []
    weights = None if cube is None else _difficulties(subsets, cube)
    for size in range(1, subsets.largest + 1):
        these, shares = np.flatnonzero(subsets.sizes == size), evidence.of_size(size)
        measured = int(np.count_nonzero(subsets.measured[these]))
        (share, interval), errors = shares.passing(), shares.percentiles()
        pooled, pooled_interval = None, None
        if cube is not None and weights is not None and measured and (shares.exact or subsets.sampled):
            pooled, pooled_interval = _pooled(subsets, cube, size, weights, shares.exact)
        rows.append(
            SizeRow(
                size=size,
                subsets=math.comb(len(subsets.group_rows), size),
                measured=measured,
                failed=int(np.count_nonzero(subsets.status[these] == int(Status.FAILED))),
                passed_share=share if shares.fair(guessing=True) else None,
                passed_share_interval=None if share is None else interval,
                inferred=int(np.count_nonzero(subsets.passed[these] != UNKNOWN)) > measured,
                median_error=errors.median,
                median_error_interval=errors.median_interval,
                low_error=errors.low,
                high_error=errors.high,
                pooled_error=pooled,
                pooled_error_interval=pooled_interval,
            )
        )
    return rows


def _difficulties(subsets: Subsets, cube: Cube) -> Floats:
    """Groups by strata: roughly each one's share of the losses. A sample tests hard groups unevenly often."""
    rows = cube.totals[:, :-1]
    weights = rows / np.maximum(rows.sum(axis=0), 1) / 10
    if not subsets.splits.held_back:
        alone = np.nan_to_num(cube.left_out_alone(subsets))
        weights += alone / np.where(alone.any(axis=0), alone.sum(axis=0), 1)
    return np.asarray(weights)


def _pooled(
    subsets: Subsets, cube: Cube, size: int, weights: Floats, exact: bool
) -> tuple[float | None, Interval | None]:
    """The error over every tested row, each with its mean loss in the subsets of that size."""
    splits, rows = subsets.splits, subsets.of_size(size)
    tested = slice(splits.training_groups if splits.held_back else 0, None)
    losses, covered = [], []
    for some in subsets.in_chunks(rows):
        its = splits.of_subsets(subsets.members(some))[1][:, tested].astype(np.float64)
        losses.append(np.einsum("tg,tgs->ts", its, cube.losses(subsets, some)[:, tested]))
        covered.append(its @ weights[tested])

    def replicates(parts: list[Floats]) -> Floats:
        by_subset = np.concatenate(parts)
        whole = by_subset.sum(axis=0, keepdims=True)
        return whole if exact else np.concatenate([whole, whole - by_subset])

    with np.errstate(divide="ignore", invalid="ignore"):
        sums = replicates(losses) / replicates(covered) * weights[tested].sum(axis=0)
    errors = errors_from_sums(cube.metric, sums, cube.totals[tested].sum(axis=0))
    interval = None if exact else Units.rows(len(rows)).error_interval(errors)
    return (float(errors[0]), interval) if np.isfinite(errors[0]) and (exact or interval) else (None, None)


def reliable_from(rows: list[SizeRow], sampled: bool) -> int | None:
    """A sample has to show it beyond chance. Its draws of a size are few, so those of smaller sizes help."""
    first = len(rows)
    while first and (rows[first - 1].passed_share or 0) >= RELIABLE_SHARE:
        first -= 1
    for place in range(first, len(rows)):
        if not sampled or rows[place].passed_share_interval is None:
            return rows[place].size
        passes = drawn = population = 0
        for row in reversed(rows[first : place + 1]):
            passes += round((row.passed_share or 0) * row.measured)
            drawn, population = drawn + row.measured, population + row.subsets
            if share_interval(passes, drawn, population)[0] >= RELIABLE_SHARE:
                return rows[place].size
    return None


def distribution(summary: Summary, subsets: Subsets) -> Distribution:
    most = MOST_QUANTILES // (1 if summary.trainings <= MOST_QUANTILES else len(summary.groups))
    quantiles = []
    for row in summary.by_size:
        rows = subsets.of_size(row.size)
        kept = rows[np.argsort(subsets.test_error[rows], kind="stable")][evenly(row.measured, most)]
        passed = subsets.passed[kept] == PASS
        quantiles.append(Quantiles(row.size, subsets.test_error[kept].tolist(), passed.tolist()))
    errors = np.sort(subsets.test_error[subsets.measured])
    return Distribution(
        quantiles,
        any(row.measured > most for row in summary.by_size),
        sweep(errors, summary.tolerance, summary.baseline_error) if len(errors) else None,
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
