"""One set of predictions against another: how much lower its error is, and whether by chance."""

import math
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from fullrobin.common.metrics.metric import Metric
from fullrobin.coordinator.evaluation.intervals import TIE, Interval, t_p_value, t_quantile
from fullrobin.coordinator.evaluation.predictions import Predictions, TestedRows
from fullrobin.coordinator.evaluation.units import LEAST_UNITS, Units

Answer: TypeAlias = Literal["better", "worse", "unclear"]

LEAST_ROWS = 10
LEAST_EVENTS = 5
FAILED = "some of its trainings failed"


@dataclass(frozen=True, kw_only=True)
class Gain:
    answer: Answer = "unclear"
    gain: float | None = None
    """The rival's error less the model's."""
    gain_interval: Interval | None = None
    standard_error: float | None = None
    p_value: float | None = None
    """Two-sided, of there being no gain."""
    reason: str | None = None
    """Why it is unclear, where that is not simply that the interval includes zero."""


def gain_over(model: Predictions, rival: Predictions, metric: Metric, units: Units | None = None) -> Gain:
    """Unless `units` are given, neither side has more say in them than the other."""
    if units is None:
        own, other = model.losses(metric), rival.losses(metric)
        units = model.rows.units(own, other, other - own)
    errors, others = model.errors(metric, units), rival.errors(metric, units)
    gains = np.where(np.abs(others - errors) <= TIE * others, 0.0, others - errors)
    gain, spread = float(gains[0]), units.spread(gains)
    if any(each.refits is not None and np.isnan(each.refits).any() for each in (model, rival)):
        return Gain(gain=gain, reason=FAILED)
    if (shortage := _shortage(model.rows, units)) or math.isnan(spread):
        return Gain(gain=gain, reason=shortage or f"it hangs on a single {units.kind}")
    if metric.needs == "classes":
        # Counts of mistakes can agree in every unit by chance. The rows that differ are still noisy.
        spread = max(spread, math.sqrt(abs(gain) / len(model.rows)))
    reach = t_quantile(units.count - 1) * spread
    return Gain(
        answer="better" if gain > reach else "worse" if gain < -reach else "unclear",
        gain=gain,
        gain_interval=(gain - reach, gain + reach),
        standard_error=spread,
        p_value=t_p_value(gain / spread, units.count - 1) if spread else float(not gain),
    )


def _shortage(rows: TestedRows, units: Units) -> str | None:
    reasons = ["too few rows"] if len(rows) < LEAST_ROWS else []
    if rows.classes or rows.is_binary:
        if len(rows) - np.bincount(rows.y.astype(np.int64)).max() < LEAST_EVENTS:
            reasons.append("too few events")
    elif not reasons and not np.ptp(rows.y):
        reasons.append("the tested targets are all the same")  # Only rounding could win.
    if not reasons and units.count < LEAST_UNITS:
        reasons.append("too few independent periods" if units.kind == "stretch" else "too few groups")
    return " and ".join(reasons) or None
