"""How alike two subsets' errors are, and learning that from the errors measured so far.

The covariance is a sum of bell curves, one for each view of a subset. In a view, every feature has its own
weight, so a group that matters counts for more than one that does not. Small subsets vary more than large
ones, so the amplitudes and the noise each scale with a power of the size.
"""

from dataclasses import dataclass
from functools import reduce
from operator import iadd

import numpy as np

from fullrobin.common.arrays import Bools, Floats, Ints

VIEWS = 2
JITTER = 1e-4
STRIDE = 0.25
PRIOR_VARIANCE = 4.0
VARIANCE_AMONG_GROUPS = 0.25


@dataclass(frozen=True, eq=False)
class Features:
    views: Floats
    """Views by subsets by features: its groups, and their shares of its rows. Both end with its size."""
    size: Floats
    """The log of its rows over half of all rows."""

    @staticmethod
    def of(members: Bools, group_rows: Ints) -> "Features":
        rows = members @ group_rows.astype(np.float64)
        size = np.log(2 * rows / group_rows.sum())
        shares = members * group_rows / rows[:, None] * (len(group_rows) / 2)
        return Features(np.stack([np.column_stack([view, size]) for view in (members, shares)]), size)


class Covariance:
    """Its parameters are one array, for the optimiser: each view's log weights, the views' log amplitudes,
    their powers, and the noise's log and power.
    """

    def __init__(self, groups: int) -> None:
        self._width = groups + 1
        weights = np.full((VIEWS, self._width), np.log(0.5 / groups))
        weights[:, -1] = np.log(0.5)
        self._prior = np.concatenate([weights.ravel(), np.zeros(VIEWS), np.full(VIEWS, -0.3), [-1.5, -0.7]])
        self.values = self._prior.copy()

    def between(self, some: Features, others: Features) -> Floats:
        total: Floats = reduce(iadd, self._by_view(some, others))
        return total

    def variance(self, features: Features) -> Floats:
        total: Floats = (self._amplitudes(features) ** 2).sum(axis=0)
        return total

    def noise(self, features: Features) -> Floats:
        level, power = self.values[-2:]
        variance: Floats = np.exp(2 * (level + power * features.size)) + JITTER
        return variance

    def learn(self, features: Features, margins: Floats, steps: int) -> None:
        """Climb the posterior density with Adam, from where the last call ended."""
        first, second = np.zeros((2, len(self.values)))
        for step in range(1, steps + 1):
            slope = self.likelihood_slope(features, margins) + self._prior_slope()
            first += 0.3 * (slope - first)
            second += 0.1 * (slope**2 - second)
            stride = STRIDE * (1 - step / (steps + 1))
            self.values += stride * first / (1 - 0.7**step) / (np.sqrt(second / (1 - 0.9**step)) + 1e-8)

    def likelihood_slope(self, features: Features, margins: Floats) -> Floats:
        parts, noise = self._by_view(features, features), self.noise(features)
        inverse = np.linalg.inv(sum(parts) + np.diag(noise))
        pulled = inverse @ margins
        pull = np.outer(pulled, pulled) - inverse
        weights, amplitudes, powers = [], [], []
        for part, scaled in zip(parts, self._scaled(features), strict=True):
            weighted = pull * part
            by_row = weighted.sum(axis=1)
            weights.append((((weighted @ scaled) * scaled).sum(axis=0) - by_row @ scaled**2) / 2)
            amplitudes.append(by_row.sum())
            powers.append(by_row @ features.size)
        on_noise = np.diag(pull) * (noise - JITTER)
        slope: Floats = np.hstack([*weights, amplitudes, powers, on_noise.sum(), on_noise @ features.size])
        return slope

    def _prior_slope(self) -> Floats:
        """Groups' weights are drawn towards one another far more than towards their starting value."""
        offsets = self.values - self._prior
        slope: Floats = -offsets / PRIOR_VARIANCE
        of_groups = self._log_weights(offsets)[:, :-1]
        common = of_groups.mean(axis=1, keepdims=True)
        apart = (of_groups - common) / VARIANCE_AMONG_GROUPS
        self._log_weights(slope)[:, :-1] = -apart - common / PRIOR_VARIANCE / self._width
        return slope

    def _by_view(self, some: Features, others: Features) -> list[Floats]:
        # Expanding the squared distance puts the whole exponent, amplitudes too, in one matrix product.
        parts = []
        for left, right in zip(self._augmented(some), self._augmented(others), strict=True):
            exponent = left @ right[:, [*range(self._width), -1, -2]].T
            parts.append(np.exp(exponent, out=exponent))
        return parts

    def _augmented(self, features: Features) -> Floats:
        scaled = self._scaled(features)
        own = np.log(self._amplitudes(features)) - (scaled**2).sum(axis=2) / 2
        return np.concatenate([scaled, own[..., None], np.ones_like(own)[..., None]], axis=2)

    def _scaled(self, features: Features) -> Floats:
        scaled: Floats = features.views * np.exp(self._log_weights(self.values) / 2)[:, None]
        return scaled

    def _log_weights(self, values: Floats) -> Floats:
        return values[: VIEWS * self._width].reshape(VIEWS, self._width)

    def _amplitudes(self, features: Features) -> Floats:
        levels, powers = self.values[VIEWS * self._width : -2].reshape(2, VIEWS, 1)
        amplitudes: Floats = np.exp(levels + powers * features.size)
        return amplitudes
