"""The verdict: whether a model beats every simple guess on rows that it never saw, and how surely.

All its rules are here. The model is `worse` if the interval of its gain over the baseline is below zero. It
is `better` if the interval over every rival is above zero, its predictions owe something to its inputs, and
no leak stands. Otherwise it is `unclear`. Whether it found anything in these very groups is a second answer.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from fullrobin.common.arrays import Bools, Ints
from fullrobin.common.baselines import CHANCE, DRIFT_GUESS, QUANTILES
from fullrobin.common.dataset import Leak, Scope
from fullrobin.common.limits import LEAST_ROWS_SHOWN, MAX_SAMPLED_GROUPS
from fullrobin.common.metrics.metric import Metric
from fullrobin.coordinator.evaluation.calibration import (
    CalibrationBin,
    NetBenefit,
    calibration_curve,
    decision_curve,
    log_odds,
)
from fullrobin.coordinator.evaluation.gain import FAILED, LEAST_ROWS, Answer, Gain, fall, gain_over
from fullrobin.coordinator.evaluation.heterogeneity import Pooled, across_groups, new_group_interval
from fullrobin.coordinator.evaluation.intervals import RISK, TIE, Interval, t_p_value, t_quantile, within
from fullrobin.coordinator.evaluation.measures import Measures, measure
from fullrobin.coordinator.evaluation.predictions import Predictions, units_for
from fullrobin.coordinator.evaluation.units import Units
from fullrobin.coordinator.evaluation.within_groups import WithinGroups, within_groups

DRIFT = "the series' drift explains the gain"
CONSTANT = "it is not shown to beat a constant"
SPURIOUS = "it follows the series' slow drift but not its steps, as an unrelated series might"
FEW_PAIRS = "so few rows could be ranked as well by chance"
SHUFFLED = "it is not shown to beat its own predictions, shuffled"
LEANING = "each row was predicted by other models, which lean away from it and so rank it badly"
FEW_FOLDS = 20
PLAINLY = 0.1
"""An R² that a model has no need to prove: its gain then owes little to the training mean's lean."""
MOVING = 0.05
"""A usual step of a forecast, as a share of its target's."""
AS_WELL = 1.01
"""An error that is within this factor of the model's."""
MANY_UNSEEN = 0.1
"""Of the tested rows."""


@dataclass(frozen=True)
class Rival:
    name: str
    error: float
    gain: float | None
    """The model's over it."""
    gain_interval: Interval | None
    answer: Answer


@dataclass(frozen=True)
class OneInput:
    """A category whose means do as well as the model."""

    input: str
    error: float


@dataclass(frozen=True, kw_only=True)
class GroupResult(Measures):
    """Its intervals are about this group alone, and do not allow for there being many."""

    group: str
    rows: int
    error: float | None
    error_interval: Interval | None = None
    baseline_error: float | None
    gain: float | None
    gain_interval: Interval | None = None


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
    rivals: list[Rival] = field(default_factory=list)
    """Every guess, from the baseline."""
    within_groups: WithinGroups = field(default_factory=WithinGroups)
    one_input: OneInput | None = None
    unseen_classes: dict[str, int] = field(default_factory=dict)
    """How many rows of each class were tested on a model that had never met it."""
    auc_within_groups: float | None = None
    """As in `within_groups`. The pooled AUC also ranks rows of different models, which biases it down."""
    auc_within_groups_interval: Interval | None = None
    ranks_only: bool = False
    """Whether the model is not better, though its AUC is clearly above a half."""
    gives_classes_only: bool = False
    """Then it has no measures of probabilities, and its AUC within groups is that of its classes."""
    calibration_curve: list[CalibrationBin] = field(default_factory=list)
    decision_curve: list[NetBenefit] = field(default_factory=list)
    across_groups: dict[str, Pooled] = field(default_factory=dict)
    new_group_interval: Interval | None = None
    """The error that would be measured in 90% of new groups, of the size of these."""
    series: int | None = None
    series_won: int | None = None
    """In a panel: how many series were scored, and in how many the error is below the baseline's."""
    small_groups: GroupResult | None = None
    small_series: GroupResult | None = None
    """Those that are `too_small` to show alone, together. None if that is none of them, or all."""
    score: float | None = None
    score_interval: Interval | None = None
    baseline_score: float | None = None
    """The errors as people know them, where that is another figure, such as the AUC."""


def judge(
    model: Predictions | None,
    rivals: Sequence[Predictions],
    metric: Metric,
    by_category: Sequence[Predictions] = (),
    leaks: Sequence[Leak] = (),
    unseen_classes: Mapping[str, int] | None = None,
) -> Verdict:
    """The first rival is the baseline. `model` is None if it failed to predict some rows."""
    baseline, rows = rivals[0], rivals[0].rows
    units = rows.units() if model is None else units_for(model, baseline, metric)
    verdict = Verdict(
        scope=rows.scope,
        metric=metric.name,
        baseline=baseline.name,
        baseline_error=baseline.error(metric),
        rows=len(rows),
        unit=units.kind,
        units=units.count,
        unseen_classes=dict(unseen_classes or {}),
    )
    if model is None:
        return replace(verdict, reason=FAILED)
    gains, second = [gain_over(model, rival, metric, units) for rival in rivals], within_groups(model)
    verdict = replace(
        verdict,
        **vars(gains[0]),
        **_figures(model, metric, units, with_interval=len(rows) >= LEAST_ROWS),
        rivals=[
            Rival(
                rival.name,
                rival.error(metric),
                gain.gain,
                gain.gain_interval,
                "unclear" if leaks and gain.answer == "better" else gain.answer,
            )
            for rival, gain in zip(rivals, gains, strict=True)
        ],
        within_groups=second,
        auc_within_groups=second.auc,
        auc_within_groups_interval=second.auc_interval,
        **_of_risks(model, baseline),
        **_by_series(model, baseline, metric),
        small_groups=_pool(model, baseline, metric),
    )
    verdict = replace(
        verdict,
        new_group_interval=new_group_interval(model, metric, verdict.across_groups, verdict.error_interval),
    )
    if (shown := metric.shown_as) and verdict.error is not None:
        verdict = replace(
            verdict,
            score=shown.of(verdict.error),
            score_interval=verdict.error_interval and shown.of_interval(verdict.error_interval),
            baseline_score=shown.of(verdict.baseline_error),
        )
    if why := _objection(verdict, model, metric, units, leaks):
        verdict = replace(verdict, answer="unclear", reason=why)
    ranks = second.answer == "tracks" and second.auc is not None
    if second.answer is None and verdict.auc_interval and verdict.gain_interval:
        ranks = verdict.auc_interval[0] > 0.5
    return replace(
        verdict,
        one_input=_one_input(verdict, by_category, metric),
        ranks_only=ranks
        and verdict.answer != "better"
        and not (leaks or baseline.is_users or metric.shown_as),
    )


def _of_risks(model: Predictions, baseline: Predictions) -> dict[str, Any]:
    if model.are_classes:
        return {"gives_classes_only": True}
    found: dict[str, Any] = {"across_groups": across_groups(model)}
    if (probabilities := model.probabilities) is None or model.are_scores:
        return found
    found["calibration_curve"] = calibration_curve(model.rows, probabilities)
    if log_odds(probabilities) is not None:
        has_risks = baseline.is_users and 0 <= baseline.values.min() <= baseline.values.max() <= 1
        theirs = baseline.values[:, -1] if has_risks else None
        found["decision_curve"] = decision_curve(model.rows, probabilities[:, 1], theirs)
    return found


def _by_series(model: Predictions, baseline: Predictions, metric: Metric) -> dict[str, Any]:
    if model.rows.series is None:
        return {}
    model, baseline = _by_its_series(model, baseline)
    own, guessed = model.errors_by_group(metric), baseline.errors_by_group(metric)
    won, pool = int((own < guessed * (1 - TIE)).sum()), _pool(model, baseline, metric)
    return {"series": int(np.isfinite(own).sum()), "series_won": won, "small_series": pool}


def too_small(rows: Ints) -> Bools:
    """Which parts to show only together. Too few get another, or the whole less the rest would tell them."""
    small = rows < LEAST_ROWS_SHOWN
    if 0 < rows[small].sum() < LEAST_ROWS_SHOWN and not small.all():
        small[np.where(small, np.inf, rows).argmin()] = True
    return small


def _pool(model: Predictions, baseline: Predictions, metric: Metric) -> GroupResult | None:
    group = model.rows.by_group.of_row
    small = too_small(np.bincount(group))
    if small.all() or not small.any():
        return None
    parts = Units("group", small[group].astype(np.int64))
    own, guessed = (each.errors_by(parts, metric)[1:] for each in (model, baseline))
    error, its, gain = (
        float(each[0]) if np.isfinite(own[0]) else None for each in (own, guessed, fall(guessed, own))
    )
    return GroupResult(group="", rows=int(small[group].sum()), error=error, baseline_error=its, gain=gain)


def _by_its_series(model: Predictions, baseline: Predictions) -> tuple[Predictions, Predictions]:
    """With each series as a group."""
    assert model.rows.series is not None
    rows = replace(model.rows, group=model.rows.series, group_names=model.rows.series_names)
    return replace(model, rows=rows), replace(baseline, rows=rows)


def _objection(
    verdict: Verdict, model: Predictions, metric: Metric, units: Units, leaks: Sequence[Leak]
) -> str | None:
    """Why the answer is `unclear`, whatever the gain over the baseline says."""
    if verdict.answer != "better" and sum(verdict.unseen_classes.values()) > MANY_UNSEEN * verdict.rows:
        return "the tested classes were never trained on"
    if leaks and verdict.answer != "worse":
        return f"there is a leak: {leaks[0]}"
    if verdict.answer == "worse" and metric.is_of_groups and model.rows.is_ungrouped and model.rows.folds:
        return LEANING
    if verdict.answer != "better":
        return None
    for rival in verdict.rivals:
        if rival.answer != "better":
            return DRIFT if rival.name == DRIFT_GUESS else f"it is not shown to beat {rival.name}"
    if metric.constant == "chance" and not _ranks_beyond_chance(model):
        return FEW_PAIRS
    if metric.own and not _beats_its_shuffle(model, metric, units):
        return SHUFFLED
    if not _owes_it_to_inputs(model, metric, units):
        return CONSTANT
    return SPURIOUS if model.is_spurious else None


def _ranks_beyond_chance(model: Predictions) -> bool:
    """A group with one event shows none of that event's variance, which shuffling does."""
    rows = replace(model.rows, group=model.rows.scored_with, horizon=None)
    found = within_groups(replace(model, rows=rows))
    return found.p_value is not None and found.p_value < RISK


def _beats_its_shuffle(model: Predictions, metric: Metric, units: Units) -> bool:
    """Under some metrics, such as average precision, a random guess beats every constant.

    Each group trains the others' models, which doubles the model's half of the gain's variance.
    """
    order = np.random.RandomState(0).permutation(len(model.rows))
    chosen = None if model.chosen is None else model.chosen[order]
    found = gain_over(
        model, Predictions(model.rows, model.values[order], chosen), metric, units, as_fitted=True
    )
    level = t_p_value(1.5**0.5 * t_quantile(units.count - 1), units.count - 1)
    return found.answer == "better" and (found.p_value or 0) < level


def _owes_it_to_inputs(model: Predictions, metric: Metric, units: Units) -> bool:
    rows = model.rows
    if metric.constant in ("class", "chance"):  # Every constant is among the rivals.
        return True
    if rows.horizon is not None and rows.folds is None:
        # A forecast's level comes from its lags, so it is no luck, if the predictions move at all.
        targets, predicted = (np.abs(np.diff(each[rows.in_order])) for each in (rows.y, model.values[:, 0]))
        if np.median(predicted) > MOVING * targets.mean():
            return True
    constant = _constant(model, metric)
    is_far = (model.error(metric) / (constant.error(metric) or 1)) ** metric.root < 1 - PLAINLY
    if is_far and rows.folds is not None:
        return True
    return gain_over(model, constant, metric, units, as_fitted=True).answer == "better"


def _constant(model: Predictions, metric: Metric) -> Predictions:
    """A model that ignores its inputs can beat the training mean, and this is what it cannot beat.

    The mean of all other folds leans away from the one that is left out, so there it is the tested rows' own
    mean: R² must be above zero. Elsewhere a constant can be lucky in its level, so it is the model's mean.
    """
    rows, values = model.rows, model.values
    if rows.folds is not None:
        values = np.eye(rows.classes)[rows.y.astype(np.int64)] if rows.classes else rows.y[:, None]
    levels = [np.average(values, axis=0, weights=rows.weights)]
    if metric.constant in ("median", "quantile"):
        shares = np.array([50, *QUANTILES] if metric.constant == "quantile" else [50]) / 100
        order = np.argsort(values[:, 0], kind="stable")
        below = np.cumsum(rows.row_weights[order])
        middles = [values[order[below.searchsorted(shares * below[-1], side)]] for side in ("left", "right")]
        levels = [*np.mean(middles, axis=0), *levels * (metric.constant == "quantile")]
    constants = (Predictions(rows, np.broadcast_to(level, values.shape)) for level in levels)
    return min(constants, key=lambda constant: constant.error(metric))


def _one_input(verdict: Verdict, by_category: Sequence[Predictions], metric: Metric) -> OneInput | None:
    """Only if the model has some gain to explain."""
    found = min(
        (OneInput(each.name, each.error(metric)) for each in by_category),
        key=lambda one: one.error,
        default=None,
    )
    has_found_something = verdict.answer == "better" or verdict.within_groups.answer == "tracks"
    if (
        found
        and has_found_something
        and found.error <= min(AS_WELL * (verdict.error or 0), verdict.baseline_error / AS_WELL)
    ):
        return found
    return None


def judge_each_series(model: Predictions, baseline: Predictions, metric: Metric) -> list[GroupResult]:
    """None, unless it is a panel."""
    return [] if model.rows.series is None else judge_each_group(*_by_its_series(model, baseline), metric)


def judge_each_group(model: Predictions, baseline: Predictions, metric: Metric) -> list[GroupResult]:
    if model.rows.by_group.count > MAX_SAMPLED_GROUPS:
        return _errors_of_each_group(model, baseline, metric)
    found = []
    for places in model.rows.by_group.members():
        own, guessed = model.only(places), baseline.only(places)
        units = units_for(own, guessed, metric)
        gain, figures = gain_over(own, guessed, metric, units), _figures(own, metric, units)
        is_known = figures["error"] is not None
        found.append(
            GroupResult(
                group=own.rows.group_names[own.rows.group[0]],
                rows=len(own.rows),
                baseline_error=guessed.error(metric) if is_known else None,
                gain=gain.gain if is_known else None,
                gain_interval=gain.gain_interval,
                **figures,
            )
        )
    return found


def _errors_of_each_group(model: Predictions, baseline: Predictions, metric: Metric) -> list[GroupResult]:
    """With no intervals. Among so many, dozens would stand out by chance."""
    groups, sizes = np.unique(model.rows.group, return_counts=True)
    errors, guessed = model.errors_by_group(metric), baseline.errors_by_group(metric)
    figures = np.array([errors, guessed, fall(guessed, errors)], object)
    figures[:, ~np.isfinite(errors)] = None
    return [
        GroupResult(group=model.rows.group_names[group], rows=rows, error=own, baseline_error=its, gain=gain)
        for group, rows, own, its, gain in zip(groups.tolist(), sizes.tolist(), *figures, strict=True)
    ]


def _figures(model: Predictions, metric: Metric, units: Units, with_interval: bool = True) -> dict[str, Any]:
    """The error and the measures, with their intervals."""
    errors = model.errors(metric, units)
    if model.rows.folds is not None and model.refits is None:
        # A fold also sways the models that predict the others, which among few folds doubles the variance.
        # On real groups, predictions from elsewhere need that allowance twice over.
        unseen = (1 + model.rows.are_from_elsewhere) * min(FEW_FOLDS / units.count, 1)
        errors = errors[0] + (1 + unseen) ** 0.5 * (errors - errors[0])
    error = float(errors[0]) if np.isfinite(errors[0]) else None
    interval = (
        within(units.error_interval(errors), 0, metric.highest(model.rows.classes)) if with_interval else None
    )
    if metric.constant == "chance" and error:  # One figure has one interval.
        chance = Predictions(model.rows, np.ones_like(model.values), name=CHANCE)
        gains = gain_over(model, chance, metric, units).gain_interval
        interval = gains and (0.5 - gains[1], 0.5 - gains[0])
    found = measure(model, units) | {"error": error, "error_interval": interval}
    if (
        metric.name in found and not metric.is_of_groups
    ):  # One figure has one interval, and the error's has the refits.
        found |= {metric.name: error, f"{metric.name}_interval": interval}
    return found
