"""The subsets' errors in a bounded amount, for charts: by size, by tolerance, and from group to group.

Charts are passed on, so a subset or a group with very few rows is left out.
"""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fullrobin.common.arrays import Floats, Ints, evenly
from fullrobin.coordinator.evaluation.intervals import TIE, Interval
from fullrobin.coordinator.evaluation.verdict import too_small
from fullrobin.coordinator.roundrobin.findings.conclude import Findings
from fullrobin.coordinator.roundrobin.findings.evidence import Evidence
from fullrobin.coordinator.roundrobin.findings.subsets import Cube, Subsets
from fullrobin.coordinator.roundrobin.findings.summary import SizeRow
from fullrobin.coordinator.roundrobin.search.status import PASS

MOST_LISTED = 4_096
"""All the subsets of twelve groups."""
MOST_STOPS = 250
MOST_ESTIMATED_STOPS = 80
LOG_FROM_RATIO = 6
HIGHEST_RATIO = 1e12
MOST_IN_A_MATRIX = 48


@dataclass(frozen=True)
class Stop:
    tolerance: float
    strict: bool
    """Whether it is the baseline, with which a tie is no pass."""
    share: float
    """Of all subsets."""
    interval: Interval | None
    """Unless the share is exact."""
    passing: int
    """Of the measured ones."""
    rounded: float
    """A figure of few `digits` that passes the same subsets, so that a reader can check the count."""
    digits: int


@dataclass(frozen=True)
class Sweep:
    """The share that passes, from a tolerance that no subset meets to one that most do."""

    stops: list[Stop]
    start: int
    """Which of them is the run's own tolerance."""
    logarithmic: bool


@dataclass(frozen=True, eq=False)
class Distribution:
    relative: bool
    """Where each subset is held to a baseline of its own, all errors here are multiples of that baseline.
    Then one line parts the passes from the fails."""
    tolerance: float
    baseline: float | None
    """None where no one figure stands for it."""
    listed: Ints
    """Rows of the subsets: all the measured ones, or of each size those at evenly spaced quantiles."""
    errors: Floats
    """Of those."""
    by_size: list[SizeRow]
    passing_with: dict[int, list[float]]
    """For each size that is listed whole, and each group: the share that passes of the subsets with it."""
    sweep: Sweep | None
    """None where the measured subsets cannot speak for the rest."""


@dataclass(frozen=True)
class Transfer:
    """Who predicts whom: the models that were trained on a single group, tested on each of the others."""

    numbers: list[int]
    """Of the groups that were trained on."""
    trained: list[str]
    tested: list[str]
    errors: list[list[float]]
    """Trained by tested. NaN for a group on itself."""
    ratios: list[list[float]]
    """Each error over the median of its column."""
    reach: float
    """The factor, either way, that a scale of colours should span."""
    whole: bool
    """Whether every group is there."""


def distribution(findings: Findings) -> Distribution:
    summary, evidence, subsets = findings.summary, findings.evidence, findings.subsets
    own_baselines = "baseline_error" in evidence.results.schema.shapes
    multiple = 1.0 if summary.tolerance_is_baseline else summary.tolerance_multiple
    no_baseline = own_baselines or (subsets.has_small_groups and summary.baseline_error > 0)
    relative, by_size = no_baseline and multiple is not None, summary.by_size
    tolerance, baseline = summary.tolerance, None if no_baseline else summary.baseline_error
    if relative and multiple is not None:
        evidence, tolerance, baseline = evidence.with_errors(_ratios(subsets)), multiple, 1.0
        by_size = [_with_percentiles(row, evidence) for row in by_size]
    errors = evidence.subsets.test_error
    most = MOST_LISTED // (1 if summary.statuses["measured"] <= MOST_LISTED else len(by_size))
    # A median of too few draws has no interval, and would pass for a measurement.
    by_size = [
        row
        if row.median_error_interval or row.measured + row.failed == row.subsets
        else replace(row, median_error=None)
        for row in by_size
    ]
    if subsets.has_small_groups:
        by_size = [row if subsets.may_show_all(row.size) else _withheld(row) for row in by_size]
    listed, passing_with = [], {}
    for row in by_size:
        rows = subsets.of_size(row.size)
        rows = rows[subsets.may_show(subsets.members(rows))] if subsets.has_small_groups else rows
        listed.append(rows[np.argsort(errors[rows], kind="stable")][evenly(len(rows), most)])
        if len(listed[-1]) == row.subsets and not subsets.has_small_groups:
            members = subsets.members(rows)
            passes = members[subsets.passed[rows] == PASS]
            passing_with[row.size] = (passes.sum(axis=0) / members.sum(axis=0)).tolist()
    rows = np.concatenate(listed)
    # Each step of its curve is some subset's error.
    stops = (
        None
        if subsets.has_small_groups
        else sweep(evidence, tolerance, baseline, summary.tolerance_is_baseline)
    )
    return Distribution(relative, tolerance, baseline, rows, errors[rows], by_size, passing_with, stops)


def _withheld(row: SizeRow) -> SizeRow:
    figures = ("passed_share", "passed_share_interval", "median_error", "median_error_interval")
    nothing: dict[str, Any] = dict.fromkeys(
        (*figures, "low_error", "high_error", "pooled_error", "pooled_error_interval")
    )
    return replace(row, **nothing)


def _ratios(subsets: Subsets) -> Floats:
    errors, baselines = subsets.test_error, subsets.baseline_error
    with np.errstate(all="ignore"):
        return np.where(errors == baselines, 1.0, np.minimum(errors / baselines, HIGHEST_RATIO).round(12))


def _with_percentiles(row: SizeRow, evidence: Evidence) -> SizeRow:
    found = evidence.of_size(row.size).percentiles()
    return replace(
        row,
        median_error=found.median,
        median_error_interval=found.median_interval,
        low_error=found.low,
        high_error=found.high,
    )


def sweep(evidence: Evidence, tolerance: float, baseline: float | None, is_baseline: bool) -> Sweep | None:
    subsets, shares = evidence.subsets, evidence.shares
    errors = np.sort(subsets.test_error[subsets.measured])
    if not (len(errors) and evidence.fair):
        return None
    landmarks = {tolerance} if baseline is None else {tolerance, baseline}
    least, most, bulk = float(errors[0]), float(errors[-1]), float(errors[len(errors) * 9 // 10])
    # A few wild errors must not squeeze all the others into one stop.
    reach = min(most, least + 3 * (bulk - least)) if bulk > least else most
    low, high = min(least, *landmarks), max(reach, *landmarks)
    logarithmic = low > 0 and high > LOG_FROM_RATIO * low
    count = MOST_STOPS if shares.exact else MOST_ESTIMATED_STOPS
    values, stops = sorted({*(_ratio_grid if logarithmic else _even_grid)(low, high, count), *landmarks}), []
    for value in values:
        strict = is_baseline if value == tolerance else value == baseline
        limit = math.nextafter(value * (1 - TIE), -math.inf) if strict else value
        share, interval = shares.passing() if value == tolerance else shares.at(limit)
        stops.append(Stop(value, strict, share or 0.0, interval, *checkable(limit, errors)))
    return Sweep(stops, values.index(tolerance), logarithmic)


def _even_grid(low: float, high: float, stops: int) -> list[float]:
    span = max(high - low, high * 1e-3) or 1.0
    power = 10.0 ** math.floor(math.log10(span / stops))
    step = next(power * times for times in (1, 2, 5, 10) if span / (power * times) <= stops)
    first, last = max(math.ceil(low / step) - 1, 0), math.floor(high / step) + 1
    return [float(f"{place * step:.12g}") for place in range(first, last + 1)]


def _ratio_grid(low: float, high: float, stops: int) -> list[float]:
    return [float(f"{value:.3g}") for value in np.geomspace(low * 0.99, high * 1.01, stops)]


def checkable(limit: float, errors: Floats) -> tuple[int, float, int]:
    """How many of the sorted errors pass, a short figure that passes as many, and its digits."""
    passing = int(errors.searchsorted(limit, "right"))
    whole_digits = len(f"{limit:.0f}") if limit < 1e12 else 0
    for digits in range(max(whole_digits, 5), 16):
        # Subsets may lie right at the limit, and then only rounding the one way keeps their count.
        for value in (limit, limit * (1 + 5 * 10.0**-digits), limit * (1 - 5 * 10.0**-digits)):
            rounded = float(f"{value:.{digits}g}")
            if errors.searchsorted(rounded, "right") == passing:
                return passing, rounded, digits
    return passing, limit, 17


def transfer(findings: Findings) -> Transfer | None:
    """None unless the search trained on at least three groups singly, and the store has a cube."""
    subsets, cube = findings.subsets, Cube.of(findings.store)
    rows = subsets.of_size(1)[::-1]  # In the groups' order.
    rows = rows[subsets.may_show(subsets.members(rows))]
    if cube is None or len(rows) < 3:
        return None
    rows = rows[evenly(len(rows), MOST_IN_A_MATRIX)]
    trained, groups = subsets.members(rows).argmax(axis=1), len(subsets.group_rows)
    errors = cube.errors(subsets, rows)
    tested = np.arange(groups) if groups <= MOST_IN_A_MATRIX else trained
    tested = np.append(tested, groups + evenly(len(cube.names) - groups, MOST_IN_A_MATRIX // 4))
    tested = tested[
        np.isfinite(errors[:, tested]).any(axis=0) & ~too_small(subsets.splits.group_rows)[tested]
    ]
    if not len(tested):
        return None
    errors = errors[:, tested]
    medians = np.nanmedian(errors, axis=0)
    with np.errstate(all="ignore"):
        ratios = np.where(errors == medians, 1.0, (errors / medians).clip(1 / HIGHEST_RATIO, HIGHEST_RATIO))
    return Transfer(
        trained.tolist(),
        [cube.names[group] for group in trained],
        [cube.names[group] for group in tested],
        errors.tolist(),
        ratios.tolist(),
        reach=round(float(np.clip(np.nanquantile(np.maximum(ratios, 1 / ratios), 0.95), 1.1, 4)), 1),
        whole=len(trained) == groups and len(tested) == len(cube.names),
    )
