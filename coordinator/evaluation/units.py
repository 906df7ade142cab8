"""The pieces of evidence in some rows, and the delete-one jackknife over them (Quenouille; Tukey, 1958).

A figure is worked out on all the evidence, and again without each unit of it: those are its *replicates*,
with the whole first. Their scatter gives its standard error.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from fullrobin.common.arrays import Floats, Ints, members
from fullrobin.common.metrics.metric import Metric
from fullrobin.common.metrics.truth import Truth
from fullrobin.coordinator.evaluation.intervals import RISK, TIE, Interval, Z, t_quantile

LEAST_UNITS = 3
MOST_STRETCHES = 10
MEMORIES_IN_A_STRETCH = 4
UNSEEN_SKEW = {"row": 1, "stretch": 2, "group": 2}
"""Few units understate their skew, so this is added. It was tuned on real groups, and on a growing price."""
LEAST_CORRELATION = 0.15
"""Of neighbouring stretches, which share the rows near their border however long they are."""


@dataclass(frozen=True, eq=False)
class Units:
    """The pieces of evidence. Rows of one unit may err together, and different units may not."""

    kind: Literal["group", "stretch", "row"]
    of_row: Ints
    """Each tested row's unit, from 0. Stretches of time are numbered in order."""

    @staticmethod
    def rows(count: int) -> "Units":
        return Units("row", np.arange(count))

    @staticmethod
    def groups(group: Ints) -> "Units":
        return Units("group", np.unique(group, return_inverse=True)[1])

    @staticmethod
    def stretches(moments: Ints, horizon: int, *losses: Floats) -> "Units":
        """Of time, each well beyond the horizon and the memory of these losses or differences in loss."""
        place = np.unique(moments, return_inverse=True)[1]
        rows = np.bincount(place)
        memory = max([horizon, *(_memory(np.bincount(place, some) / rows) for some in losses)])
        count = int(len(rows) / max(MEMORIES_IN_A_STRETCH * (memory - 1), 1))
        return Units("stretch", place * min(max(count, 1), MOST_STRETCHES) // len(rows))

    @staticmethod
    def as_listed(count: int, *losses: Floats) -> "Units":
        """Rows that may be listed in time order: stretches if their losses have a memory, or else rows."""
        if any(_memory(some) > 1 for some in losses):
            return Units.stretches(np.arange(count), 1, *losses)
        return Units.rows(count)

    @cached_property
    def count(self) -> int:
        return int(self.of_row.max()) + 1

    def members(self) -> list[Ints]:
        """Each unit's rows."""
        return members(self.of_row)

    def dealt(self, most: int) -> "Units":
        """Into no more than so many."""
        return Units(self.kind, self.of_row % most)

    def means(self, values: Floats, weights: Floats) -> Floats:
        """The replicates of the mean of a value over the rows."""
        return self.sums(values * weights) / self.sums(weights)

    def sums(self, values: Floats) -> Floats:
        """The replicates of the sum of a value over the rows."""
        return _replicates(np.asarray(np.bincount(self.of_row, values), np.float64))

    def errors(self, metric: Metric, truth: Truth, losses: Floats, refits: Floats | None = None) -> Floats:
        """The replicates of an error, from the rows' losses.

        Where models were trained again without each unit, `refits` has their summed losses by stratum.
        """
        sums = _replicates(metric.sums(losses, truth, self.of_row, self.count))
        if refits is not None:
            sums[1:] = refits
        totals = _replicates(metric.totals(truth, self.of_row, self.count))
        return metric.errors(np.maximum(sums, 0), totals)

    def spread(self, replicates: Floats) -> float:
        """The standard error. NaN if there are too few units, or the figure hangs on one of them."""
        if len(replicates) <= LEAST_UNITS or not np.isfinite(replicates).all():
            return math.nan
        influences, scale = _scaled(replicates[1:])
        squares = float((influences**2).sum())
        if self.kind == "stretch":
            squares += 2 * max(float((influences[1:] * influences[:-1]).sum()), LEAST_CORRELATION * squares)
        return scale * math.sqrt(squares * (len(influences) - 1) / len(influences))

    def interval(self, replicates: Floats) -> Interval | None:
        spread = self.spread(replicates)
        if math.isnan(spread):
            return None
        reach = t_quantile(len(replicates) - 2) * spread
        return float(replicates[0] - reach), float(replicates[0] + reach)

    def error_interval(self, errors: Floats) -> Interval | None:
        """On the scale of logarithms, and wider above: a few units seldom include the hardest kind."""
        if not (errors > 0).all():
            plain = self.interval(errors)
            return plain and (0.0, max(plain[1], -math.log(RISK) / len(self.of_row) * (not errors.any())))
        logs = np.log(errors)
        spread = self.spread(logs)
        if math.isnan(spread):
            return None
        influences = logs[1:].mean() - logs[1:]
        skew = (
            max(float((influences**3).mean() / (influences**2).mean() ** 1.5), 0.0) if spread > TIE else 0.0
        )
        # The first term of Edgeworth's expansion.
        quantile, allowance = (
            t_quantile(len(influences) - 1),
            (UNSEEN_SKEW[self.kind] + skew) * (2 * Z**2 + 1) / 6 / len(influences) ** 0.5,
        )
        below, above = quantile * spread, min((quantile + allowance) * spread, 50.0)
        # Where one unit holds most of the error, logarithms overshoot a hundredfold.
        most = errors[0] + 2 * (quantile + allowance) * self.spread(errors)
        return float(errors[0] * math.exp(-below)), float(min(errors[0] * math.exp(above), most))


def effective_rows(weights: Floats, part: Ints) -> Floats:
    """By part: how many rows of equal weight would be as much evidence (Kish, 1965)."""
    return np.asarray(np.bincount(part, weights) ** 2 / np.bincount(part, weights**2))


def _replicates(by_unit: Floats) -> Floats:
    whole = by_unit.sum(axis=0, keepdims=True)
    return np.concatenate([whole, whole - by_unit])


def _scaled(values: Floats) -> tuple[Floats, float]:
    """Their deviations, over a power of two: the losses of a model that diverged are too large to square."""
    deviations = values - values.mean()
    scale = math.ldexp(0.5, math.frexp(np.abs(deviations).max())[1])
    return deviations / scale, scale


def _memory(series: Floats) -> float:
    """The integrated autocorrelation time, up to the first lag whose correlation could be chance."""
    spectrum = np.fft.rfft(_scaled(series)[0], 2 * len(series))
    covariances = np.fft.irfft(spectrum.real**2 + spectrum.imag**2)[: len(series)]
    faded = np.append(covariances[1:] <= Z * covariances[0] / len(series) ** 0.5, True).argmax()
    return 1 + 2 * float(covariances[1 : faded + 1].sum() / covariances[0]) if faded else 1.0
