"""The learning curve: errors and passes by number of groups."""

import math

import numpy as np

from fullrobin.common.arrays import Floats
from fullrobin.coordinator.inference import median_interval, share_interval
from fullrobin.coordinator.roundrobin.findings.subsets import Subsets
from fullrobin.coordinator.roundrobin.findings.summary import SizeRow
from fullrobin.coordinator.roundrobin.search.status import PASS, UNKNOWN

RELIABLE_SHARE = 0.95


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
