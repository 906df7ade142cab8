"""Imputing and standardising for Python learners. The kernels do the same for themselves."""

from dataclasses import dataclass

import numpy as np

from fullrobin.common.arrays import Floats


@dataclass(frozen=True, eq=False)
class Scaling:
    centre: Floats
    spread: Floats
    """Infinite for a constant or empty input, which so becomes 0 in every row."""

    @staticmethod
    def fit(x: Floats) -> "Scaling":
        known = ~np.isnan(x)
        centre = np.where(known, x, 0).sum(axis=0) / np.maximum(known.sum(axis=0), 1)
        spread = np.sqrt((np.where(known, x - centre, 0) ** 2).mean(axis=0))
        # Rounding leaves a constant column a tiny spread, so constancy is judged on the values.
        varies = np.fmax.reduce(x, axis=0) > np.fmin.reduce(x, axis=0)
        return Scaling(centre, np.where(varies & (spread > 0), spread, np.inf))

    def apply(self, x: Floats) -> Floats:
        return np.where(np.isnan(x), 0.0, (x - self.centre) / self.spread)
