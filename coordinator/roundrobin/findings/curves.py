"""The errors and the passes, by the number of groups."""

import math

import numpy as np

from fullrobin.common.arrays import Floats
from fullrobin.coordinator.evaluation.intervals import Interval, share_interval
from fullrobin.coordinator.evaluation.units import Units
from fullrobin.coordinator.roundrobin.findings.evidence import Evidence
from fullrobin.coordinator.roundrobin.findings.subsets import Cube, Subsets
from fullrobin.coordinator.roundrobin.findings.summary import SizeRow
from fullrobin.coordinator.roundrobin.search.status import UNKNOWN, Status

RELIABLE_SHARE = 0.95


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
    errors = cube.metric.errors(sums, cube.totals[tested].sum(axis=0))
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
