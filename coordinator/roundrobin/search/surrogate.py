"""How alike two subsets' errors are, and learning that from the errors measured so far.

The covariance is a sum of bell curves, one for each view of a subset. In a view, every feature has its own
weight, so a group that matters counts for more than one that does not. Small subsets vary more than large
ones, so the amplitudes and the noise each scale with a power of the size.
"""

from dataclasses import dataclass
from functools import reduce
from operator import iadd

import numpy as np

from fullrobin.common.arrays import Bools, Floats, Ints, Tasks
from fullrobin.common.workload import members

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


MOST_ANCHORS = 1000
MOST_LEARNT_FROM = 500
CHUNK = 512
LEARNING_STEPS = 25
RELEARN_AT_GROWTH = 1.25


def compressed(margins: Floats) -> Floats:
    """Still negative for a pass. Large margins are drawn in, as their exact size matters little."""
    passes, fails = margins[margins <= 0], margins[margins > 0]
    # Class errors come in steps and may equal the tolerance, so the border is put between two steps.
    border = (passes.max() + fails.min()) / 2 if len(passes) and len(fails) else 0.0
    scatter = np.abs(margins - np.median(margins))
    return np.arcsinh((margins - border) / (np.median(scatter) or scatter.mean() or 1.0))


class Surrogate:
    """Exact up to MOST_ANCHORS measurements. Past that they all still count, through that many anchors."""

    def __init__(self, group_rows: Ints) -> None:
        self._group_rows = group_rows
        self._covariance = Covariance(len(group_rows))
        self._learnt_at = 0

    def fit(self, vectors: Tasks, margins: Floats) -> None:
        self._centre, self._spread = margins.mean(), margins.std() or 1.0
        standard = (margins - self._centre) / self._spread
        if len(vectors) >= RELEARN_AT_GROWTH * self._learnt_at:
            some = _spread_over(len(vectors), MOST_LEARNT_FROM)
            self._covariance.learn(self._features(vectors[some]), standard[some], LEARNING_STEPS)
            self._learnt_at = len(vectors)
        self._anchors = self._features(vectors[_spread_over(len(vectors), MOST_ANCHORS)])
        among_anchors = self._covariance.between(self._anchors, self._anchors)
        identity = np.eye(len(among_anchors))
        self._whiten = np.linalg.inv(np.linalg.cholesky(among_anchors + JITTER * identity)).T
        precision, pulled = identity, np.zeros(len(identity))
        for rows in _chunks(len(vectors)):
            basis, unexplained = self._basis(vectors[rows])
            precision = precision + (basis.T / unexplained) @ basis
            pulled += (basis.T / unexplained) @ standard[rows]
        self._posterior = np.linalg.inv(np.linalg.cholesky(precision)).T
        self._weights = self._posterior @ (pulled @ self._posterior)

    def predict(self, vectors: Tasks) -> Floats:
        on_anchors = self._whiten @ self._weights
        standard = [
            self._covariance.between(self._features(vectors[rows]), self._anchors) @ on_anchors
            for rows in _chunks(len(vectors))
        ]
        margins: Floats = self._centre + self._spread * np.concatenate([np.empty(0), *standard])
        return margins

    def sureness(self, vectors: Tasks) -> Floats:
        """How many standard deviations lie between each predicted margin and the other verdict."""
        sureness = np.empty(len(vectors))
        for rows in _chunks(len(vectors)):
            basis, unexplained = self._basis(vectors[rows])
            deviation = np.sqrt(((basis @ self._posterior) ** 2).sum(axis=1) + unexplained)
            sureness[rows] = np.abs(self._centre / self._spread + basis @ self._weights) / deviation
        return sureness

    def _basis(self, vectors: Tasks) -> tuple[Floats, Floats]:
        """Each subset in terms of the anchors, and the variance that they leave unexplained."""
        features = self._features(vectors)
        basis = self._covariance.between(features, self._anchors) @ self._whiten
        beyond = np.maximum(self._covariance.variance(features) - (basis**2).sum(axis=1), 0)
        return basis, beyond + self._covariance.noise(features)

    def _features(self, vectors: Tasks) -> Features:
        return Features.of(members(vectors, len(self._group_rows)), self._group_rows)


def _chunks(count: int) -> list[slice]:
    return [slice(first, first + CHUNK) for first in range(0, count, CHUNK)]


def _spread_over(count: int, most: int) -> Ints:
    return np.linspace(0, count - 1, min(count, most)).round().astype(np.int64)
