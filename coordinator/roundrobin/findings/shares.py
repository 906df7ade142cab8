"""Figures for a whole body of subsets, from the part of it that was measured.

A search measures the subsets that it is least sure of, and those are not like the rest. So each measured
subset speaks only for its stratum: for itself if a search chose it, and for many if it was drawn at random.
"""

import math
from bisect import bisect_left
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fullrobin.common.arrays import Bools, Floats, Ints
from fullrobin.coordinator.evaluation.intervals import Interval, median_interval, share_interval
from fullrobin.coordinator.roundrobin.findings.subsets import Subsets
from fullrobin.coordinator.roundrobin.findings.summary import Share, ToleranceRow
from fullrobin.coordinator.roundrobin.search.status import PASS

TOLERANCE_STEPS = 40
MOST_UNSEEN = 0.05


@dataclass(frozen=True, eq=False)
class Stratum:
    population: int
    rows: Ints
    """A uniform sample of it that was measured: perhaps all, perhaps none."""
    guess: float | None = None
    """The share that passes the run's own mark, to assume if none was drawn."""


@dataclass(frozen=True)
class Percentiles:
    """Of the test error."""

    low: float | None = None
    """The 10th."""
    median: float | None = None
    high: float | None = None
    """The 90th."""
    median_interval: Interval | None = None


class Shares:
    def __init__(self, subsets: Subsets, strata: list[Stratum]) -> None:
        self._subsets = subsets
        self._strata = [stratum for stratum in strata if stratum.population]
        self._total = sum(stratum.population for stratum in strata)

    def over(self, subsets: Subsets) -> "Shares":
        """The same rows, with other errors."""
        return Shares(subsets, self._strata)

    @property
    def exact(self) -> bool:
        return all(len(stratum.rows) == stratum.population for stratum in self._strata)

    def fair(self, guessing: bool = False) -> bool:
        """Whether the measured subsets, and perhaps the search's guesses, speak for nearly all."""
        unseen = [
            each for each in self._strata if not len(each.rows) and not (guessing and each.guess is not None)
        ]
        return sum(each.population for each in unseen) <= MOST_UNSEEN * self._total

    def passing(self) -> tuple[float | None, Interval | None]:
        """The share that passes the run's own mark, and its interval unless it is exact."""
        passed = self._subsets.passed
        return self._share([int((passed[each.rows] == PASS).sum()) for each in self._strata], guessing=True)

    def at(self, tolerance: float) -> tuple[float | None, Interval | None]:
        """The same for an error of at most this. A guess holds only at the mark that it was made for."""
        return self._share([int(errors.searchsorted(tolerance, "right")) for errors in self._errors])

    def of(self, marked: Bools) -> Share | None:
        """The share of subsets that are so, given which of the measured rows are."""
        share, interval = self._share([int(marked[each.rows].sum()) for each in self._strata])
        return None if share is None else Share(share, interval)

    def curve(self, also: list[float]) -> list[ToleranceRow]:
        """At tolerances spread over the measured errors, and at some others."""
        errors = self._all_errors
        if not len(errors):
            return []
        steps = errors[np.linspace(0, len(errors) - 1, TOLERANCE_STEPS + 1).astype(np.int64)]
        rows = [(tolerance, *self.at(tolerance)) for tolerance in sorted({*steps.tolist(), *also})]
        return [
            ToleranceRow(tolerance, share, interval)
            for tolerance, share, interval in rows
            if share is not None
        ]

    def percentiles(self) -> Percentiles:
        errors = self._all_errors
        if not len(errors):
            return Percentiles()
        if len(self._strata) == 1 or self.exact:
            ranks = np.array([0.1, 0.5, 0.9]) * (len(errors) - 1)
            low, median, high = np.interp(ranks, np.arange(len(errors)), errors).tolist()
            return Percentiles(low, median, high, None if self.exact else median_interval(errors))

        def reaching(share: float, bound: int | None = None) -> int:
            """The first error at which the share below it, or a bound on that, is so high."""

            def below(error: float) -> float:
                estimate, interval = self.at(error)
                return (estimate or 0.0) if bound is None or interval is None else interval[bound]

            return bisect_left(errors, share - 1e-12, key=below)

        # Woodruff's interval: the errors at which the share below could be a half.
        least, most, beneath_all = reaching(0.5, 1), reaching(0.5, 0), self.at(-math.inf)[1]
        if most == len(errors) or (beneath_all and beneath_all[1] >= 0.5):
            return Percentiles()
        low, median, high = (float(errors[reaching(share)]) for share in (0.1, 0.5, 0.9))
        interval = float(errors[least]), float(errors[most])
        return (
            Percentiles(low, median, high, interval)
            if self.fair()
            else Percentiles(None, median, None, interval)
        )

    @cached_property
    def _errors(self) -> list[Floats]:
        return [np.sort(self._subsets.test_error[stratum.rows]) for stratum in self._strata]

    @cached_property
    def _all_errors(self) -> Floats:
        return np.sort(np.concatenate([np.empty(0), *self._errors]), kind="stable")

    def _share(self, counts: list[int], guessing: bool = False) -> tuple[float | None, Interval | None]:
        if self.exact:
            return (sum(counts) / self._total if self._total else None), None
        estimate = known = unseen = 0.0
        sampled, below, above = 0.0, 0.0, 0.0
        for stratum, count in zip(self._strata, counts, strict=True):
            weight, drawn = stratum.population / self._total, len(stratum.rows)
            share = count / drawn if drawn else stratum.guess if guessing else None
            if share is not None:
                estimate += weight * share
                known += weight
            if drawn:
                # Strata are sampled independently, so their margins add in squares.
                low, high = share_interval(count, drawn, stratum.population)
                sampled += weight * count / drawn
                below = math.hypot(below, weight * (count / drawn - low))
                above = math.hypot(above, weight * (high - count / drawn))
            else:
                unseen += weight
        if not known:
            return None, (0.0, 1.0)
        share = min(estimate / known, 1.0)
        return share, (min(max(sampled - below, 0.0), share), max(min(sampled + above + unseen, 1.0), share))
