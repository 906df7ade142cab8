"""Intervals and tests, all at 95%. Every kind of job draws its conclusions with these."""

import math
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from fullrobin.common.arrays import Floats

Interval: TypeAlias = tuple[float, float]
"""At 95%."""

Z = 1.959964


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
    count = len(sample)
    below = np.arange(count)
    log_chances = np.concatenate([[0], np.cumsum(np.log((count - below) / (below + 1)))]) - count * math.log(
        2
    )
    spare = int(np.searchsorted(np.cumsum(np.exp(log_chances)), 0.025, side="right"))
    if not spare:
        return None
    ordered = np.sort(sample)
    return float(ordered[spare - 1]), float(ordered[-spare])


@dataclass(frozen=True)
class Mean:
    mean: float
    low: float
    high: float

    @staticmethod
    def of(values: Floats) -> "Mean":
        mean = float(values.mean())
        if len(values) < 2:
            return Mean(mean, -math.inf, math.inf)
        reach = t_quantile(len(values) - 1) * float(values.std(ddof=1)) / len(values) ** 0.5
        return Mean(mean, mean - reach, mean + reach)

    def claim(self, wins: bool) -> Literal["better", "within chance", "no better"]:
        """What may be said of a model with these gains over a baseline, given whether its error is lower."""
        return "no better" if not wins else "better" if self.low > 0 else "within chance"


def t_quantile(freedom: int) -> float:
    """At 97.5%. With t = sqrt(freedom) tan(angle), the angle's density goes as cos ** (freedom - 1)."""
    edges = np.linspace(0, min(np.pi / 2, 10 / freedom**0.5), 4001)
    mass = np.concatenate([[0], np.cumsum(np.cos((edges[1:] + edges[:-1]) / 2) ** (freedom - 1))])
    return float(freedom**0.5 * np.tan(np.interp(0.95 * mass[-1], mass, edges)))
