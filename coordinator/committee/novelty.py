"""Which new rows are unlike the training rows, and why. Held-out errors say nothing about such rows."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from fullrobin.common.arrays import Bools, Floats, Ints, evenly
from fullrobin.common.dataset import Dataset

FOLDS = 5
RIDGE = 0.01
"""Added to the correlations, so that rounding along a flat direction is no distance."""
FARTHEST = 2.0
"""Times the greatest distance of a held-out training row."""
MOST_ROWS = 5_000
MOST_COMBINED = 500
"""Inputs whose combinations are looked at."""
RANGES_THAT_A_LEVEL_MAY_WANDER = 5


class Column(Protocol):
    """A column of the table. Its inputs lie side by side in a row: each category, if any, at each lag."""

    @property
    def column(self) -> str: ...
    @property
    def categories(self) -> Sequence[str]: ...
    @property
    def names(self) -> Sequence[str]:
        """Of its inputs at one lag."""

    @property
    def known(self) -> bool:
        """Then it has no lags."""


class Novelty:
    def __init__(self, data: Dataset, columns: Sequence[Column], differenced: bool) -> None:
        """`differenced` says that a forecast's inputs leave out its level."""
        widths = np.array([len(one.names) for one in columns])
        lagged = np.array([not one.known for one in columns])
        widths[lagged] *= (data.x.shape[1] - widths[~lagged].sum()) // widths[lagged].sum()
        self._columns, self._firsts = columns, np.cumsum(widths) - widths
        self._is_category = np.array([bool(one.categories) for one in columns])
        self._is_number = np.repeat(~self._is_category, widths)
        # With few independent rows and many inputs, an ordinary new row is likely to lie outside some range.
        slack = 0.25 + (3 + 2 * np.log(len(columns))) / (data.groups if data.latest is None else len(data.y))
        self._limits = _widened(data.x, slack)
        self._levels = None
        if differenced and data.latest is not None:
            self._levels = _widened(data.latest, RANGES_THAT_A_LEVEL_MAY_WANDER)
        blank = self._any(np.isnan(data.x))
        self._ever_blank, self._most_blank = blank.any(axis=0), blank.sum(axis=1).max()
        self._least_known = np.fmin.reduce(np.add.reduceat(data.x, self._firsts, axis=1))
        some = slice(None, None, len(data.y) // MOST_ROWS + 1)
        self._combined = np.flatnonzero(self._is_number)[evenly(int(self._is_number.sum()), MOST_COMBINED)]
        self._spread = _Spread(data.x[some, self._combined], data.group[some] % FOLDS)

    def reasons(self, x: Floats, latest: Floats | None = None) -> list[str]:
        """For each row, a few words on what is unlike. Empty if nothing is."""
        blank = self._any(np.isnan(x))
        outside = self._any(_outside(x, self._limits) & self._is_number)
        if self._levels is not None and latest is not None:
            outside[:, 0] |= _outside(latest, self._levels)
        unseen = (np.add.reduceat(x, self._firsts, axis=1) < self._least_known) & self._is_category
        findings = {
            "every input is blank": np.isnan(x).all(axis=1, keepdims=True),
            "{} is far outside its training range": outside,
            "{} has a category that no training row had": unseen,
            "{} is blank, which it never was in training": blank & ~self._ever_blank,
            "more inputs are blank than in any training row": blank.sum(axis=1)[:, None] > self._most_blank,
            "no training row has such a combination of inputs": self._spread.excludes(x[:, self._combined]),
        }
        reasons = [""] * len(x)
        for words, found in findings.items():
            for row in np.flatnonzero(found.any(axis=1)).tolist():
                reasons[row] = reasons[row] or words.format(self._columns[found[row].argmax()].column)
        return reasons

    def _any(self, cells: Bools) -> Bools:
        """From rows by inputs to rows by columns."""
        return np.logical_or.reduceat(cells, self._firsts, axis=1)


def _widened(values: Floats, slack: float) -> tuple[Floats, Floats]:
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    reach = slack * (high - low) + 1e-9 * np.abs(high)
    return low - reach, high + reach


def _outside(values: Floats, limits: tuple[Floats, Floats]) -> Bools:
    return (values < limits[0]) | (values > limits[1])


class _Spread:
    """Mahalanobis distances, which show a row whose inputs are each ordinary but never go together."""

    def __init__(self, x: Floats, fold: Ints) -> None:
        known = np.ma.masked_invalid(x)
        self._centre, deviation = known.mean(axis=0).filled(0), known.std(axis=0).filled(0)
        self._scale = np.where(deviation > 1e-9 * np.abs(self._centre), deviation, np.inf)
        z = self._standardised(x)
        self._inverse = _inverse_covariance(z)
        # Held out, since in many dimensions every new row is farther than those that set the scale.
        self._limit = FARTHEST * max(
            _distances(z[fold == one], _inverse_covariance(z[fold != one])).max() for one in np.unique(fold)
        )

    def excludes(self, x: Floats) -> Bools:
        """Rows by one."""
        return np.asarray(_distances(self._standardised(x), self._inverse)[:, None] > self._limit)

    def _standardised(self, x: Floats) -> Floats:
        return np.asarray(np.nan_to_num((x - self._centre) / self._scale))


def _inverse_covariance(z: Floats) -> Floats:
    return np.asarray(np.linalg.inv(z.T @ z / max(len(z), 1) + RIDGE * np.eye(z.shape[1])), np.float64)


def _distances(z: Floats, inverse: Floats) -> Floats:
    return np.asarray(np.sqrt(np.maximum(((z @ inverse) * z).sum(axis=1), 0)))
