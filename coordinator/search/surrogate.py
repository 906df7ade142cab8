"""A Gaussian process that predicts how far a subset's error lies above or below the tolerance."""

import numpy as np

from fullrobin.common.arrays import Floats, Ints, Tasks
from fullrobin.common.job import members
from fullrobin.coordinator.search.covariance import JITTER, Covariance, Features

MOST_ANCHORS = 1000
MOST_LEARNT_FROM = 500
CHUNK = 512
LEARNING_STEPS = 25
RELEARN_AT_GROWTH = 1.25


def margins_of(errors: Floats, tolerance: float) -> Floats:
    """Negative for a pass. Errors far from the tolerance are drawn in, as their exact size matters little."""
    passes, fails = errors[errors <= tolerance], errors[errors > tolerance]
    # Class errors come in steps and may equal the tolerance, so the border is put between two steps.
    border = (passes.max() + fails.min()) / 2 if len(passes) and len(fails) else tolerance
    scatter = np.abs(errors - np.median(errors))
    return np.arcsinh((errors - border) / (np.median(scatter) or scatter.mean() or 1.0))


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
