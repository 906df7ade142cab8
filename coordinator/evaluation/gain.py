"""One set of predictions against another: how much lower its error is, and whether by chance.

What is jackknifed is the ratio of the two mean losses, the smaller over the larger. A hard group raises both,
so their ratio is far steadier than their difference, and no gain can exceed the error that it comes off.
"""

import math
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

import numpy as np

from fullrobin.common.arrays import Floats
from fullrobin.common.baselines import CHANCE
from fullrobin.common.metrics.metric import Metric
from fullrobin.coordinator.evaluation.intervals import TIE, Interval, t_p_value, t_quantile
from fullrobin.coordinator.evaluation.predictions import Predictions, TestedRows, units_for
from fullrobin.coordinator.evaluation.units import LEAST_UNITS, Units, effective_rows

Answer: TypeAlias = Literal["better", "worse", "unclear"]

LEAST_ROWS = 10
LEAST_EVENTS = 5
PRIOR_GROUPS = 3
"""A jackknife with refits overstates the variance (Efron and Stein, 1981), and most with few groups. So it is
moderated (Smyth, 2004), as if so many more groups had differed only as their rows make them.
The number was tuned on benchmarks/real_groups.py."""
WITHOUT_REFITS = 1.1
"""A further allowance for predictions that were made elsewhere. It was tuned on the same benchmark."""
FAILED = "some of its trainings failed"


@dataclass(frozen=True, kw_only=True)
class Gain:
    answer: Answer = "unclear"
    gain: float | None = None
    """The rival's error less the model's."""
    gain_interval: Interval | None = None
    gain_share: float | None = None
    gain_share_interval: Interval | None = None
    """The gain over the rival's error. Its interval lacks the doubt about that error itself."""
    standard_error: float | None = None
    """The way from the gain to the end of its interval that decides the answer, over Student's t."""
    p_value: float | None = None
    """Two-sided, of there being no gain."""
    reason: str | None = None
    """Why it is unclear, where that is not simply that the interval includes zero."""
    groups_won: int | None = None
    groups_lost: int | None = None
    """In how many of the tested groups the model's error is below the rival's, and above it."""


def gain_over(
    model: Predictions,
    rival: Predictions,
    metric: Metric,
    units: Units | None = None,
    as_fitted: bool = False,
) -> Gain:
    """Unless `units` are given, the two sides are treated alike. `as_fitted` takes the models as given."""
    has_refits, are_peers = model.refits is not None, units is None
    if as_fitted:
        model, rival = replace(model, refits=None), replace(rival, refits=None)
    rows, own, other = model.rows, model.losses(metric), rival.losses(metric)
    is_unseen = rows.are_from_elsewhere and rows.folds is not None
    units = units or units_for(model, rival, metric, as_peers=True)
    # A unit that the metric cannot score is no evidence.
    evidence = int(np.count_nonzero(metric.sums(None, rows, units.of_row, units.count).any(axis=1)))
    errors, others, most = model.errors(metric, units), rival.errors(metric, units), rival.error(metric)
    gain, falls = (
        float(fall(np.array(most), np.array(model.error(metric)))),
        fall(rival.errors_by_group(metric), model.errors_by_group(metric)),
    )
    found = Gain(
        gain=gain,
        gain_share=gain / most if most else None,
        groups_won=int((falls > 0).sum()),
        groups_lost=int((falls < 0).sum()),
    )
    if any(each.refits is not None and np.isnan(each.refits).any() for each in (model, rival)):
        return replace(found, reason=FAILED)
    side = -1 if gain < 0 else 1
    (lower, higher), losses = (errors, others)[::side], (own, other)[::side]
    with np.errstate(all="ignore"):
        ratios = np.where(fall(higher, lower) == 0, 1.0, lower / higher) ** metric.root
        spread, freedom = units.spread(ratios), evidence - 1
        if (shortage := _shortage(rows, metric, units, evidence)) or math.isnan(spread):
            return replace(found, reason=shortage or f"it hangs on a single {units.kind}")
        unmoderated = t_quantile(freedom) * spread
        if rows.folds is not None and not has_refits:
            # What the models owe to each fold is unseen. On real groups the difference makes up for it.
            spread = float(np.fmax(spread, units.spread((1 - ratios) * (higher / higher[0]) ** metric.root)))
        if (has_refits or is_unseen) and units.kind == "group" and (side > 0 or are_peers) and not metric.own:
            squares = freedom * spread**2 + PRIOR_GROUPS * _variance_by_rows(rows, metric, *losses)
            freedom += PRIOR_GROUPS
            spread = math.sqrt(squares / freedom)
        spread *= WITHOUT_REFITS if is_unseen else 1
        if metric.needs == "classes" and gain:
            # Counts of mistakes can agree in every unit by chance. The rows that differ are still noisy.
            worth = effective_rows(rows.row_weights, np.zeros(len(rows), np.int64))[0]
            spread = max(spread, math.sqrt(abs(gain) * (higher[0] if metric.own else 1) / worth) / higher[0])
        quantile = t_quantile(freedom)
        # Only the claim to be ahead is moderated, since only that has been checked on real groups.
        steps = np.array([0, quantile * spread, -max(quantile * spread, unmoderated)])
        shares = 1 - np.maximum(ratios[0] + steps, 0) ** (1 / metric.root)
        ends = side * _in_units_of(higher, shares, units)
        share_ends = _as_shares(
            ratios[0], steps[1:], metric.root, side, metric.highest(rows.classes) / np.float64(most)
        )
    low, high = np.sort(ends).clip(most - metric.highest(rows.classes), most).tolist()
    if rival.name == CHANCE and 0 < low < gain < most:
        # As far beyond the AUC in logits as its lower end is short of it. A perfect one is not in reach.
        high = min(high, math.tanh(2 * math.atanh(2 * gain) - math.atanh(2 * low)) / 2)
    return replace(
        found,
        answer="better" if low > 0 else "worse" if high < 0 else "unclear",
        gain_interval=(low, high),
        gain_share_interval=share_ends,
        standard_error=abs(float(ends[0]) - gain) / quantile,
        p_value=t_p_value((1 - ratios[0]) / spread, freedom) if spread else float(not gain),
    )


def _as_shares(ratio: float, steps: Floats, root: float, side: int, highest: float) -> Interval | None:
    """Of the rival's error, from the ratio of the smaller loss to the larger, and its steps up and down.

    `highest` is the most that an error can be, as a multiple of the rival's.
    """
    # The step towards 1 decides the answer. The other is in logarithms, so that it stops short of zero.
    ends = np.array([ratio + steps[0], ratio * np.exp(steps[1] / ratio) if ratio else 0.0])
    low, high = np.sort(1 - np.minimum(ends ** (side / root), highest)).tolist()
    return (low, high) if math.isfinite(low) else None


def _in_units_of(error: Floats, shares: Floats, units: Units) -> Floats:
    """The ends of an interval, from a share of this error and the ends of that share's.

    The error is uncertain too. In logarithms the two doubts add in squares, which moves no end across zero.
    """
    share, ends = shares[0], shares[1:]
    doubt = t_quantile(units.count - 1) * np.nan_to_num(units.spread(np.log(error)))
    widened = share * np.exp(np.array([-1, 1]) * np.hypot(np.log(ends / share), min(doubt, 50)))
    return np.asarray(error[0] * np.where((ends > 0) & (share > 0), np.minimum(widened, 1), ends))


def fall(before: Floats, after: Floats) -> Floats:
    with np.errstate(invalid="ignore"):
        return np.where(np.abs(before - after) <= TIE * np.fmin(before, after), 0.0, before - after)


def _variance_by_rows(rows: TestedRows, metric: Metric, lower: Floats, higher: Floats) -> float:
    """Of the ratio of these losses' sums, were the rows independent and there no gain."""
    classes = rows.y.astype(np.int64) if metric.by_class else np.zeros(len(rows), np.int64)
    counted = metric.weights(rows)
    weights = (1 if counted is None else counted) / np.bincount(classes, counted)[classes]
    return float(((weights * (lower - higher) / (weights @ higher)) ** 2).sum()) if higher.any() else 0.0


def _shortage(rows: TestedRows, metric: Metric, units: Units, evidence: int) -> str | None:
    y = rows.y if metric.counted is None else rows.y[metric.counted(rows)]
    reasons = ["too few rows"] if len(y) < LEAST_ROWS else []
    if rows.classes or rows.is_binary:
        if len(y) - np.bincount(y.astype(np.int64), minlength=1).max() < LEAST_EVENTS:
            reasons.append("too few events")
    elif not reasons and not np.ptp(y):
        reasons.append("the tested targets are all the same")  # Only rounding could win.
    if not reasons and evidence < LEAST_UNITS:
        groups = "too few groups" + f" that {metric.name} can score" * (evidence < units.count)
        reasons.append("too few independent periods" if units.kind == "stretch" else groups)
    return " and ".join(reasons) or None
