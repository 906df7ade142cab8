"""Prepared inputs for a user's learner: imputed and standardised on each training's own rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fullrobin.common.arrays import Counts, Floats
from fullrobin.common.dataset import Dataset
from fullrobin.common.limits import LEAST_WEIGHT

ROUNDING = 1e-14
"""A column whose spread is a smaller share of its size differs only by rounding, and is constant."""


@dataclass(frozen=True, eq=False)
class Scaling:
    """Imputes and standardises inputs. The kernels do the same for themselves."""

    centre: Floats
    spread: Floats
    """Infinite for a constant or empty input, which so becomes 0 in every row."""
    gaps: bool = True
    """False only if no row that it will meet has a missing cell."""

    @staticmethod
    def of_rows(x: Floats) -> "Scaling":
        """`Moments` is faster, but rounds otherwise, and stored committees have members fitted by this."""
        known = ~np.isnan(x)
        centre = np.where(known, x, 0).sum(axis=0) / np.maximum(known.sum(axis=0), 1)
        spread = np.sqrt((np.where(known, x - centre, 0) ** 2).mean(axis=0))
        varies = np.fmax.reduce(x, axis=0) > np.fmin.reduce(x, axis=0)
        return Scaling(centre, np.where(varies & (spread > 0), spread, np.inf))

    def apply(self, x: Floats) -> Floats:
        scaled = x - self.centre
        scaled /= self.spread
        if self.gaps:
            np.copyto(scaled, 0.0, where=np.isnan(scaled))
        return scaled


class Moments:
    """Each piece's counts, means and sums of squares. Any training's scaling follows, without its rows."""

    def __init__(self, data: Dataset) -> None:
        sizes = data.splits.rows
        filled, firsts = sizes > 0, (np.cumsum(sizes) - sizes)[sizes > 0]

        def by_piece(reduce: np.ufunc, values: Any) -> Floats:
            found = np.zeros((len(sizes), values.shape[1]))
            found[filled] = reduce.reduceat(values, firsts, dtype=np.float64)
            return np.nan_to_num(found)

        order = np.argsort(data.piece, kind="stable")
        x, weights = data.x[order], data.truth.row_weights[order, None]
        self._sizes = by_piece(np.add, weights)[:, 0]
        known = ~np.isnan(x)
        self._gaps, self._inputs = not known.all(), np.arange(x.shape[1])
        # Distances from one of the piece's own values keep their digits, however large the values are.
        counts, least = by_piece(np.add, known * weights), by_piece(np.fmin, x)
        x -= least.repeat(sizes, axis=0)
        above = by_piece(np.add, np.nan_to_num(x) * weights) / np.where(counts > 0, counts, 1)
        x -= above.repeat(sizes, axis=0)
        self._moments = np.array([counts, least, above, by_piece(np.add, np.nan_to_num(x) ** 2 * weights)])

    def scaling(self, draws: Counts) -> Scaling:
        """Gaps count as the mean."""
        drawn = draws.nonzero()[0]
        known, least, above, squares = self._moments.take(drawn, axis=1)
        times = draws[drawn, None].astype(np.float64)
        known *= times
        pivot = least[known.argmax(axis=0), self._inputs]
        means = least - pivot + above
        shift = np.add.reduce(known * means) / np.maximum(np.add.reduce(known), LEAST_WEIGHT)
        means -= shift
        spread = np.sqrt(
            np.add.reduce(times * squares + known * means * means) / np.add.reduce(draws * self._sizes)
        )
        spread[spread <= ROUNDING * np.abs(pivot)] = np.inf
        return Scaling(pivot + shift, spread, self._gaps)
