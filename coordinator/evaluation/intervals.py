"""Student's t, and the intervals that need no jackknife. All are at 95%."""

import math
from statistics import NormalDist
from typing import TypeAlias

import numpy as np

from fullrobin.common.arrays import Floats

Interval: TypeAlias = tuple[float, float]

RISK = 0.05
"""That an interval misses: half of it on either side."""
Z = NormalDist().inv_cdf(1 - RISK / 2)
TIE = 1e-10
"""Errors that differ by a smaller share differ only by rounding."""


def t_quantile(freedom: float, tail: float = RISK / 2) -> float:
    """How many standard errors an interval reaches."""
    from scipy.special import stdtrit  # It is slow to import.

    return float(stdtrit(freedom, 1 - tail))


def t_p_value(t: float, freedom: float) -> float:
    """Two-sided."""
    from scipy.special import stdtr

    return float(2 * stdtr(freedom, -abs(t)))


def mean_interval(values: Floats) -> Interval:
    """Of independent values."""
    mean, count = float(values.mean()), len(values)
    reach = t_quantile(count - 1) * float(values.std(ddof=1)) / count**0.5 if count > 1 else math.inf
    return mean - reach, mean + reach


def within(interval: Interval | None, least: float, most: float) -> Interval | None:
    """Cut to the range of its figure."""
    return interval and (min(max(interval[0], least), most), max(min(interval[1], most), least))


def share_interval(passes: int, drawn: int, population: int) -> Interval:
    """Wilson's interval with its continuity correction, for draws without replacement."""
    least, most = passes / population, 1 - (drawn - passes) / population
    if drawn in (0, population):
        return least, max(least, most)
    pull = Z**2 * (population - drawn) / (population - 1) / drawn

    def bound(side: int) -> float:
        share = min(max((passes + side / 2) / drawn, 0), 1)
        return (share + pull / 2 + side * math.sqrt(pull * share * (1 - share) + pull**2 / 4)) / (1 + pull)

    return min(max(bound(-1), least), passes / drawn), max(min(bound(1), most), passes / drawn)


def median_interval(sample: Floats) -> Interval | None:
    """Two order statistics, so it assumes no shape. None for fewer than the six values that 95% takes."""
    from scipy.special import bdtr

    spare = int(np.searchsorted(bdtr(np.arange(len(sample)), len(sample), 0.5), RISK / 2, side="right"))
    if not spare:
        return None
    ordered = np.sort(sample)
    return float(ordered[spare - 1]), float(ordered[-spare])
