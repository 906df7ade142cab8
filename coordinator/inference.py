"""Intervals and tests, all at 95%. Round robins, comparisons and committees all conclude with these.

They rest on the delete-one jackknife. A figure is worked out on all the evidence, and again without each
unit of it: those are its *replicates*, with the whole first. Their scatter gives its interval.
"""

import math
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Literal, TypeAlias

import numpy as np

from fullrobin.common.arrays import Floats, Ints
from fullrobin.common.metrics import errors_from_sums, strata_of, tally, target_totals

Interval: TypeAlias = tuple[float, float]
"""At 95%."""
Answer: TypeAlias = Literal["better", "worse", "unclear"]
Claim: TypeAlias = Literal["better", "within chance", "no better"]

Z = 1.959964
TIE = 1e-10
"""Errors that differ by a smaller share differ only by rounding."""

LEAST_UNITS = 3
LEAST_ROWS = 10
LEAST_EVENTS = 5
MOST_STRETCHES = 10
MEMORIES_IN_A_STRETCH = 4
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

    @property
    def count(self) -> int:
        return int(self.of_row.max()) + 1

    def sums(self, values: Floats) -> Floats:
        """The replicates of the sum of a value over the rows."""
        return _replicates(np.asarray(np.bincount(self.of_row, values), np.float64))

    def errors(
        self, metric: str, y: Floats, classes: int, losses: Floats, without_each: Floats | None = None
    ) -> Floats:
        """The replicates of an error, from the rows' losses.

        Where models were trained again without each unit, `without_each` has their summed losses by stratum.
        """
        sums = _replicates(tally(losses, y, self.of_row, self.count, strata_of(metric, classes)))
        if without_each is not None:
            sums[1:] = without_each
        totals = _replicates(target_totals(metric, y, classes, self.of_row, self.count))
        return errors_from_sums(metric, np.maximum(sums, 0), totals)

    def spread(self, replicates: Floats) -> float:
        """The standard error. NaN if there are too few units, or the figure hangs on one of them."""
        if len(replicates) <= LEAST_UNITS or not np.isfinite(replicates).all():
            return math.nan
        pulls, scale = _scaled(replicates[1:])
        squares = float((pulls**2).sum())
        if self.kind == "stretch":
            squares += 2 * max(float((pulls[1:] * pulls[:-1]).sum()), LEAST_CORRELATION * squares)
        return scale * math.sqrt(squares * (len(pulls) - 1) / len(pulls))

    def interval(self, replicates: Floats, least_spread: float = 0.0) -> Interval | None:
        spread = self.spread(replicates)
        if math.isnan(spread):
            return None
        reach = t_quantile(len(replicates) - 2) * max(spread, least_spread)
        return float(replicates[0] - reach), float(replicates[0] + reach)

    def error_interval(self, errors: Floats) -> Interval | None:
        """On the scale of logarithms, and wider above: a few units seldom include the hardest kind."""
        if not (errors > 0).all():
            plain = self.interval(errors)
            return plain and (0.0, max(plain[1], -math.log(0.05) / len(self.of_row) * (not errors.any())))
        logs = np.log(errors)
        spread = self.spread(logs)
        if math.isnan(spread):
            return None
        pulls = logs[1:].mean() - logs[1:]
        skew = max(float((pulls**3).mean() / (pulls**2).mean() ** 1.5), 0.0) if spread > TIE else 0.0
        # The first term of Edgeworth's expansion. Few units understate their skew, so one is added to it.
        quantile, allowance = t_quantile(len(pulls) - 1), (1 + skew) * (2 * Z**2 + 1) / 6 / len(pulls) ** 0.5
        below, above = quantile * spread, min((quantile + allowance) * spread, 50.0)
        # Where one unit holds most of the error, logarithms overshoot a hundredfold.
        most = errors[0] + 2 * (quantile + allowance) * self.spread(errors)
        return float(errors[0] * math.exp(-below)), float(min(errors[0] * math.exp(above), most))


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


@dataclass(frozen=True)
class Gain:
    """By how much a model's error is below a rival's."""

    answer: Answer
    gain: float
    gain_interval: Interval | None
    reason: str | None
    """Why it is unclear, if that is for want of evidence."""


def judge_gain(units: Units, metric: str, y: Floats, classes: int, errors: Floats, rival: Floats) -> Gain:
    """From the replicates of both errors, on rows with the targets `y`."""
    gains = np.where(np.abs(rival - errors) <= TIE * rival, 0.0, rival - errors)
    # Counts of mistakes can agree in every unit by chance. The rows that differ still carry their own noise.
    least_spread = math.sqrt(abs(gains[0]) / len(y)) if metric in ("error", "balanced-error") else 0.0
    reason = _shortage(units, y, classes)
    interval = None if reason else units.interval(gains, least_spread)
    if interval is None:
        return Gain("unclear", float(gains[0]), None, reason or f"it hangs on a single {units.kind}")
    answer: Answer = "better" if interval[0] > 0 else "worse" if interval[1] < 0 else "unclear"
    return Gain(answer, float(gains[0]), interval, None)


def claim(gain: float, is_clear: bool) -> Claim:
    """An answer in the words of `full_model` and of a committee's `skill`."""
    return "better" if is_clear else "within chance" if gain > 0 else "no better"


def is_binary(y: Floats) -> bool:
    return bool(((y == 0) | (y == 1)).all())


def _shortage(units: Units, y: Floats, classes: int) -> str | None:
    reasons = ["too few rows"] if len(y) < LEAST_ROWS else []
    if (classes or is_binary(y)) and len(y) - np.bincount(y.astype(np.int64)).max() < LEAST_EVENTS:
        reasons.append("too few events")
    if not reasons and units.count < LEAST_UNITS:
        reasons.append("too few independent periods" if units.kind == "stretch" else "too few groups")
    return " and ".join(reasons) or None


def share_interval(passes: int, drawn: int, population: int) -> Interval:
    """Wilson's interval with its continuity correction, for draws without replacement."""
    least, most = passes / population, 1 - (drawn - passes) / population
    if drawn in (0, population):
        return least, max(least, most)
    pull = Z**2 * (population - drawn) / (population - 1) / drawn

    def bound(side: int) -> float:
        share = min(max((passes + side / 2) / drawn, 0), 1)
        return (share + pull / 2 + side * math.sqrt(pull * share * (1 - share) + pull**2 / 4)) / (1 + pull)

    return min(max(bound(-1), least), passes / drawn), max(min(bound(1), most), passes / drawn)


def median_interval(sample: Floats) -> Interval | None:
    """Two order statistics, so it assumes no shape. None for fewer than the six values that 95% takes."""
    count = len(sample)
    below = np.arange(count)
    log_chances = np.concatenate([[0], np.cumsum(np.log((count - below) / (below + 1)))]) - count * math.log(
        2
    )
    spare = int(np.searchsorted(np.cumsum(np.exp(log_chances)), 0.025, side="right"))
    if not spare:
        return None
    ordered = np.sort(sample)
    return float(ordered[spare - 1]), float(ordered[-spare])


@dataclass(frozen=True)
class Mean:
    mean: float
    low: float
    high: float

    @staticmethod
    def of(values: Floats) -> "Mean":
        mean = float(values.mean())
        if len(values) < 2:
            return Mean(mean, -math.inf, math.inf)
        reach = t_quantile(len(values) - 1) * float(values.std(ddof=1)) / len(values) ** 0.5
        return Mean(mean, mean - reach, mean + reach)


def luck(gain: float, interval: Interval | None, units: int) -> float:
    """The two-sided p-value of a gain, from its interval over that many units."""
    if interval is None or not gain:
        return 1.0
    spread = (interval[1] - interval[0]) / 2 / t_quantile(units - 1)
    angles, mass = _t_distribution(units - 1)
    return 1 - float(np.interp(math.atan2(abs(gain), spread * (units - 1) ** 0.5), angles, mass))


@cache
def t_quantile(freedom: int) -> float:
    """At 97.5%."""
    angles, mass = _t_distribution(freedom)
    return float(freedom**0.5 * np.tan(np.interp(0.95, mass, angles)))


@lru_cache(maxsize=32)
def _t_distribution(freedom: int) -> tuple[Floats, Floats]:
    """Of |t| = sqrt(freedom) tan(angle). The angle's density goes as cos ** (freedom - 1)."""
    angles = np.linspace(0, min(np.pi / 2, 10 / freedom**0.5), 4001)
    mass = np.concatenate([[0], np.cumsum(np.cos((angles[1:] + angles[:-1]) / 2) ** (freedom - 1))])
    return angles, mass / mass[-1]
