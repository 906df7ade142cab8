"""A mean with its 95% interval, by Student's t. Given paired differences, it says which side is lower."""

from dataclasses import dataclass

import numpy as np

from fullrobin.common.arrays import Floats


@dataclass(frozen=True)
class Mean:
    mean: float
    low: float
    high: float

    @staticmethod
    def of(values: Floats) -> "Mean":
        mean = float(values.mean())
        reach = t_quantile(len(values) - 1) * float(values.std(ddof=1)) / len(values) ** 0.5
        return Mean(mean, mean - reach, mean + reach)


def t_quantile(freedom: int) -> float:
    """At 97.5%. With t = sqrt(freedom) tan(angle), the angle's density goes as cos ** (freedom - 1)."""
    edges = np.linspace(0, min(np.pi / 2, 10 / freedom**0.5), 4001)
    mass = np.concatenate([[0], np.cumsum(np.cos((edges[1:] + edges[:-1]) / 2) ** (freedom - 1))])
    return float(freedom**0.5 * np.tan(np.interp(0.95 * mass[-1], mass, edges)))
