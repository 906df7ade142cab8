"""The verdict: whether a model beats every simple guess on rows that it never saw, and how surely.

All its rules are here. The model is `better` if the interval of its gain over each rival is above zero, and
`worse` if that over the baseline is below. Otherwise it is `unclear`.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from fullrobin.common.dataset import Scope
from fullrobin.common.metrics.metric import Metric
from fullrobin.coordinator.evaluation.gain import FAILED, LEAST_ROWS, Gain, gain_over
from fullrobin.coordinator.evaluation.intervals import TIE, Interval, within
from fullrobin.coordinator.evaluation.measures import (
    CalibrationBin,
    Measures,
    auc_within_groups,
    calibration_curve,
    measure,
)
from fullrobin.coordinator.evaluation.predictions import Predictions
from fullrobin.coordinator.evaluation.units import Units

DRIFT = "the series' drift explains the gain"
FEW_FOLDS = 20


@dataclass(frozen=True, kw_only=True)
class Verdict(Measures, Gain):
    """Errors are pooled over the tested rows. The gain is over the baseline."""

    scope: Scope
    metric: str
    error: float | None = None
    error_interval: Interval | None = None
    baseline: str
    """In words, such as "the last value"."""
    baseline_error: float
    rows: int
    """How many were tested."""
    unit: str | None = None
    units: int | None = None
    """What the pieces of evidence are ("group", "stretch" or "row"), and how many."""
    trainings: int | None = None
    groups_won: int | None = None
    """In how many of the tested groups the model's error is below the baseline's."""
    auc_within_groups: float | None = None
    """Their mean, by rows. The pooled AUC also ranks rows of different models, which biases it downwards."""
    auc_within_groups_interval: Interval | None = None
    ranks_only: bool = False
    """Whether the model is not better, though its AUC is clearly above a half."""
    calibration_curve: list[CalibrationBin] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class GroupResult(Measures):
    """Its intervals are about this group alone, and do not allow for there being many."""

    group: str
    rows: int
    error: float | None
    error_interval: Interval | None
    baseline_error: float | None
    gain: float | None
    gain_interval: Interval | None


def judge(
    model: Predictions | None, rivals: Sequence[Predictions], metric: Metric, trainings: int | None = None
) -> Verdict:
    """The first rival is the baseline. `model` is None if it failed to predict some rows."""
    baseline, rows = rivals[0], rivals[0].rows
    units = rows.units() if model is None else _units(model, baseline, metric)
    verdict = Verdict(
        scope=rows.scope,
        metric=metric.name,
        baseline=baseline.name,
        baseline_error=baseline.error(metric),
        rows=len(rows),
        unit=units.kind,
        units=units.count,
        trainings=trainings,
    )
    if model is None:
        return replace(verdict, reason=FAILED)
    gain, *others = (gain_over(model, rival, metric, units) for rival in rivals)
    if gain.answer == "better" and any(other.answer != "better" for other in others):
        gain = replace(gain, answer="unclear", reason=DRIFT)
    own, guessed = model.errors_by_group(metric), baseline.errors_by_group(metric)
    verdict = replace(
        verdict,
        **vars(gain),
        **_figures(model, metric, units, with_interval=len(rows) >= LEAST_ROWS),
        groups_won=int(np.count_nonzero(guessed - own > TIE * guessed)),
    )
    if (probabilities := model.probabilities) is None:
        return verdict
    auc, interval = auc_within_groups(rows, probabilities)
    ranking = (verdict.auc_interval if auc is None else interval) if verdict.gain_interval else None
    return replace(
        verdict,
        calibration_curve=calibration_curve(rows.y, probabilities),
        auc_within_groups=auc,
        auc_within_groups_interval=interval,
        ranks_only=ranking is not None and ranking[0] > 0.5 and verdict.answer != "better",
    )


def judge_each_group(model: Predictions, baseline: Predictions, metric: Metric) -> list[GroupResult]:
    found = []
    for places in model.rows.by_group.members():
        own, guessed = model.only(places), baseline.only(places)
        units = _units(own, guessed, metric)
        gain, figures = gain_over(own, guessed, metric, units), _figures(own, metric, units)
        is_known = figures["error"] is not None
        found.append(
            GroupResult(
                group=own.rows.group_names[own.rows.group[0]],
                rows=len(places),
                baseline_error=guessed.error(metric) if is_known else None,
                gain=gain.gain if is_known else None,
                gain_interval=gain.gain_interval,
                **figures,
            )
        )
    return found


def _units(model: Predictions, baseline: Predictions, metric: Metric) -> Units:
    losses = model.losses(metric)
    return model.rows.units(losses, baseline.losses(metric) - losses)


def _figures(model: Predictions, metric: Metric, units: Units, with_interval: bool = True) -> dict[str, Any]:
    """The error and the measures, with their intervals."""
    errors = model.errors(metric, units)
    if model.rows.folds is not None and model.refits is None:
        # A fold also sways the models that predict the others, which among few folds doubles the variance.
        errors = errors[0] + (1 + min(FEW_FOLDS / units.count, 1)) ** 0.5 * (errors - errors[0])
    error = float(errors[0]) if np.isfinite(errors[0]) else None
    interval = (
        within(units.error_interval(errors), 0, metric.highest(model.rows.classes)) if with_interval else None
    )
    found = measure(model, units) | {"error": error, "error_interval": interval}
    if metric.name in found:  # One figure has one interval, and the error's has the refits.
        found |= {metric.name: error, f"{metric.name}_interval": interval}
    return found
