"""The share of all subsets that passes, at any tolerance, from whatever was measured."""

import math
from dataclasses import dataclass

import numpy as np

from fullrobin.common.arrays import Floats
from fullrobin.coordinator.inference import Interval, share_interval
from fullrobin.coordinator.roundrobin.findings.summary import ToleranceRow

TOLERANCE_STEPS = 40


@dataclass(frozen=True, eq=False)
class Stratum:
    """Some of the subsets, and the errors of a uniform sample of them: perhaps all, perhaps none."""

    population: int
    errors: Floats
    guess: float | None = None
    """The share to assume if none was drawn."""


class Shares:
    def __init__(self, strata: list[Stratum]) -> None:
        self._strata = [Stratum(s.population, np.sort(s.errors), s.guess) for s in strata if s.population]
        self._total = sum(stratum.population for stratum in strata)

    @property
    def exact(self) -> bool:
        return all(len(stratum.errors) == stratum.population for stratum in self._strata)

    def at(self, tolerance: float) -> tuple[float | None, Interval | None]:
        """The share, and its interval unless it is exact."""
        passes = [int(np.searchsorted(stratum.errors, tolerance, side="right")) for stratum in self._strata]
        if self.exact:
            return (sum(passes) / self._total if self._total else None), None
        estimate = known = unseen = 0.0
        sampled, below, above = 0.0, 0.0, 0.0
        for stratum, passed in zip(self._strata, passes, strict=True):
            weight, drawn = stratum.population / self._total, len(stratum.errors)
            share = passed / drawn if drawn else stratum.guess
            if share is not None:
                estimate += weight * share
                known += weight
            if drawn:
                # Strata are sampled independently, so their margins add in squares.
                low, high = share_interval(passed, drawn, stratum.population)
                sampled += weight * passed / drawn
                below = math.hypot(below, weight * (passed / drawn - low))
                above = math.hypot(above, weight * (high - passed / drawn))
            else:
                unseen += weight
        if not known:
            return None, (0.0, 1.0)
        share = min(estimate / known, 1.0)
        return share, (min(max(sampled - below, 0.0), share), max(min(sampled + above + unseen, 1.0), share))

    def curve(self, also: list[float]) -> list[ToleranceRow]:
        """At tolerances spread over the measured errors, and at some others."""
        errors = np.concatenate([np.empty(0), *(stratum.errors for stratum in self._strata)])
        if not len(errors):
            return []
        steps = np.sort(errors)[np.linspace(0, len(errors) - 1, TOLERANCE_STEPS + 1).astype(np.int64)]
        # A guess holds only at the tolerance that it was made for.
        unguessed = Shares([Stratum(stratum.population, stratum.errors) for stratum in self._strata])
        rows = [(tolerance, *unguessed.at(tolerance)) for tolerance in sorted({*steps.tolist(), *also})]
        return [
            ToleranceRow(tolerance, share, interval)
            for tolerance, share, interval in rows
            if share is not None
        ]
