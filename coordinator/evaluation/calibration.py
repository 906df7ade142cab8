"""Whether predicted risks can be taken at their word, and what acting on them would be worth.

The slope and the intercept are those of Cox's (1958) logistic recalibration. Net benefit is that of Vickers
and Elkin (2006).
"""

from dataclasses import dataclass

import numpy as np

from fullrobin.common.arrays import Bools, Floats, Ints
from fullrobin.common.metrics.sums import tally
from fullrobin.common.metrics.truth import Truth
from fullrobin.coordinator.evaluation.intervals import Interval, share_interval
from fullrobin.coordinator.evaluation.units import Units, effective_rows

BINS = 10
LEAST_IN_A_BIN = 10
"""So that a bin is a finding, and shows no single row's target."""
THRESHOLDS = (1, 2, 3, 5, 7.5, *range(10, 100, 5))
"""In percent."""
LEAST_RISK = 1e-8
MOST_STEPS, LONGEST_STEP, SETTLED = 60, 2.0, 1e-8
_COUNTLESS = 10**15


@dataclass(frozen=True)
class CalibrationBin:
    rows: int
    predicted: float
    observed: float
    observed_interval: Interval


@dataclass(frozen=True)
class NetBenefit:
    """Of acting on each row whose risk is at least the threshold. Acting on none has 0."""

    threshold: float
    model: float
    treat_all: float
    baseline: float | None = None
    """If it is the user's own, and gives risks."""


def risks_and_events(y: Floats, probabilities: Floats) -> tuple[Floats, Bools]:
    """A probability for each row, and whether what it is of came about."""
    if probabilities.shape[1] == 2:
        return probabilities[:, 1].clip(0, 1), y == 1
    return probabilities.max(axis=1), probabilities.argmax(axis=1) == y


def calibration_curve(truth: Truth, probabilities: Floats) -> list[CalibrationBin]:
    """In bins of about equal size, from the lowest risk up. The intervals treat rows as independent."""
    (risks, events), rows, weights = risks_and_events(truth.y, probabilities), len(truth), truth.row_weights
    count = min(BINS, rows // LEAST_IN_A_BIN)
    if not count:
        return []
    ordered, edges, last = np.sort(risks), [], 0
    for end in np.searchsorted(ordered, ordered[rows * np.arange(1, count) // count - 1], "right").tolist():
        if min(end - last, rows - end) >= LEAST_IN_A_BIN:  # Equal risks stay together.
            edges.append(ordered[end - 1])
            last = end
    bins = np.searchsorted(edges, risks)
    means = (np.bincount(bins, weights * each) / np.bincount(bins, weights) for each in (risks, events))
    columns = (np.bincount(bins), np.round(effective_rows(weights, bins)), *means)
    return [
        CalibrationBin(size, risk, share, share_interval(round(share * worth), int(worth), _COUNTLESS))
        for size, worth, risk, share in zip(*(column.tolist() for column in columns), strict=True)
    ]


def decision_curve(truth: Truth, risks: Floats, rival: Floats | None = None) -> list[NetBenefit]:
    """A threshold is passed over until enough rows lie between it and the last, so that none shows alone."""
    shares, events = truth.row_weights / truth.row_weights.sum(), truth.y == 1
    thresholds = np.array(THRESHOLDS) / 100
    odds = thresholds / (1 - thresholds)

    def acted_on(risks: Floats, values: Floats | None) -> Floats:
        passed = np.searchsorted(thresholds, risks, "right")
        return np.cumsum(tally(values, passed, len(thresholds) + 1)[::-1])[::-1][1:]

    def benefits(risks: Floats) -> list[float]:
        found: list[float] = (
            acted_on(risks, shares * events) - odds * acted_on(risks, shares * ~events)
        ).tolist()
        return found

    curves = [benefits(each) for each in (risks, np.ones(len(risks)), rival) if each is not None]
    found, last = [], len(risks)
    for place, rows in enumerate(acted_on(risks, None).tolist()):
        if all(between == 0 or between >= LEAST_IN_A_BIN for between in (last - rows, rows)):
            found.append(NetBenefit(float(thresholds[place]), *(curve[place] for curve in curves)))
            last = rows
    return found if len(risks) >= LEAST_IN_A_BIN else []


def log_odds(probabilities: Floats) -> Floats | None:
    """Of the event. None unless there are two classes, and these are risks and not mere classes."""
    risks = probabilities[:, -1]
    if probabilities.shape[1] != 2 or risks.min() < 0 or risks.max() > 1 or not (risks % 1).any():
        return None
    risks = risks.clip(LEAST_RISK, 1 - LEAST_RISK)
    return np.asarray(np.log(risks / (1 - risks)))


class Recalibration:
    """Logistic regressions of the events on the predicted log odds, one in each part of the rows.

    Without a slope, the log odds are taken as they are, and only their level is fitted.
    """

    @np.errstate(all="ignore")
    def __init__(self, truth: Truth, odds: Floats, part: Ints, with_slope: bool) -> None:
        self._y, self._weights, self._part = truth.y, truth.row_weights, part
        self._with_slope = with_slope
        self._x = odds - (np.bincount(part, odds) / np.bincount(part))[part] if with_slope else odds
        exists = self._overlap()
        level, slope = np.zeros(len(exists)), np.full(len(exists), 0.0 if with_slope else 1.0)
        for _ in range(MOST_STEPS):
            self._risks = 1 / (1 + np.exp(-(level[part] + slope[part] * self._x).clip(-500, 500)))
            steps = np.where(
                exists, self._steps([tally(each, part, len(exists))[:, 0] for each in self._terms()]), 0.0
            )
            longest = np.nan_to_num(np.abs(steps).max(axis=0), nan=np.inf)
            if (longest < SETTLED).all():
                break
            steps = np.nan_to_num(steps * np.minimum(LONGEST_STEP / longest, 1))
            level, slope = level + steps[0], slope + steps[1]
        self.estimates: Floats = np.where(
            exists & (longest < SETTLED), slope if with_slope else level, np.nan
        )
        """By part: the slope, or without one the intercept. NaN where the likelihood has no peak."""

    @property
    def variances(self) -> Floats:
        """Of those, were the rows independent."""
        x, weights, noise = self._x, self._weights, self._risks * (1 - self._risks)
        firm = weights * noise
        if self._with_slope:
            x = x - (np.bincount(self._part, firm * x) / np.bincount(self._part, firm))[self._part]
        squares = x**2 if self._with_slope else 1.0
        return (
            np.bincount(self._part, weights * firm * squares) / np.bincount(self._part, firm * squares) ** 2
        )

    def replicates(self, units: Units) -> Floats:
        """Of a single part's estimate, each by one more step of Newton's without its unit."""
        steps = self._steps([units.sums(each) for each in self._terms()])
        return np.asarray(self.estimates[0] + steps[int(self._with_slope)])

    def _terms(self) -> list[Floats]:
        """Each row's part in the gradient and the Hessian."""
        miss, firm = self._weights * (self._y - self._risks), self._weights * self._risks * (1 - self._risks)
        if not self._with_slope:
            return [miss, firm]
        return [miss, firm, miss * self._x, firm * self._x, firm * self._x**2]

    def _steps(self, sums: list[Floats]) -> Floats:
        """In the level and the slope."""
        if not self._with_slope:
            return np.array([sums[0] / sums[1], 0 * sums[0]])
        miss, firm, miss_x, firm_x, firm_xx = sums
        slope = (miss_x * firm - miss * firm_x) / (firm * firm_xx - firm_x**2)
        return np.array([(miss - slope * firm_x) / firm, slope])

    def _overlap(self) -> Bools:
        """By part: whether it has both classes, and for a slope, whether no threshold parts them."""
        cell, cells = 2 * self._part + self._y.astype(np.int64), 2 * (int(self._part.max()) + 1)
        least, most = np.full(cells, np.inf), np.full(cells, -np.inf)
        np.minimum.at(least, cell, self._x)
        np.maximum.at(most, cell, self._x)
        if not self._with_slope:
            return np.asarray(np.isfinite(least).reshape(-1, 2).all(axis=1))
        return np.asarray((least[::2] < most[1::2] - 1e-9) & (least[1::2] < most[::2] - 1e-9))
