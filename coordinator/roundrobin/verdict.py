"""The verdict: whether the model beats every simple guess on rows that it never saw, and how surely.

It needs the table, which no store keeps. So it is reached as soon as its trainings are done, and is stored.
"""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from fullrobin.common.arrays import Floats, Ints
from fullrobin.common.baselines import further_rivals
from fullrobin.common.dataset import Scope
from fullrobin.common.metrics import score
from fullrobin.coordinator.inference import (
    LEAST_UNITS,
    Answer,
    Claim,
    Gain,
    Interval,
    Units,
    claim,
    judge_gain,
)
from fullrobin.coordinator.measures import (
    CalibrationBin,
    Measures,
    as_probabilities,
    calibration_curve,
    measure,
)
from fullrobin.coordinator.roundrobin.validation import Scores, Validation

FAILED = "some of its trainings failed"
DRIFT = "the series' drift explains the gain"


@dataclass(frozen=True, kw_only=True)
class Judgement:
    """A model against the baseline. Errors are in the run's metric, pooled over rows."""

    answer: Answer
    error: float | None
    error_interval: Interval | None
    baseline_error: float
    gain: float | None
    """The baseline's error less the model's."""
    gain_interval: Interval | None
    reason: str | None
    """Why it is unclear, where that is not simply that the interval includes zero."""


@dataclass(frozen=True, kw_only=True)
class Verdict(Measures, Judgement):
    scope: Scope
    rows: int
    """How many were tested."""
    unit: str
    units: int
    """What the pieces of evidence are ("group", "stretch" or "row"), and how many."""
    trainings: int
    groups_won: int = 0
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


@dataclass(frozen=True)
class LinearReference:
    """The built-in `linear` on the verdict's splits, and the run's model against it."""

    error: float
    gain: float
    gain_interval: Interval | None
    answer: Answer


@dataclass(frozen=True, eq=False)
class HeldOut:
    """The verdict's predictions. They hold targets, so only predictions.csv keeps them."""

    rows: Ints
    """As numbered in the user's table."""
    group: Ints
    group_names: list[str]
    targets: Floats
    predictions: Floats
    chosen: Ints | None = None
    """Each row's predicted class. Without it, that is the likeliest."""


def judge(validation: Validation, scores: Scores | None) -> tuple[Judgement, Units]:
    """The scores of a model against the baseline, and against any further rival."""
    baseline = validation.baseline_scores
    units = validation.units(*([] if scores is None else [scores.losses, baseline.losses - scores.losses]))
    guessed = validation.errors(baseline, units)
    if scores is None:
        unknown: dict[str, Any] = dict.fromkeys(("error", "error_interval", "gain", "gain_interval"))
        return Judgement(answer="unclear", baseline_error=float(guessed[0]), reason=FAILED, **unknown), units
    errors = validation.errors(scores, units)
    gain = _gain(validation, units, errors, guessed)
    if scores.without_each is not None and np.isnan(scores.without_each).any():
        gain = replace(gain, reason=FAILED)
    for rival in further_rivals(validation.data) if gain.answer == "better" else ():
        rivals = validation.errors(validation.scores_of_guess(rival), units)
        if _gain(validation, units, errors, rivals).answer != "better":
            gain = replace(gain, answer="unclear", reason=DRIFT)
    interval = units.error_interval(errors) if gain.gain_interval else None
    return Judgement(
        error=float(errors[0]),
        error_interval=_capped(validation.metric, interval),
        baseline_error=float(guessed[0]),
        **vars(gain),
    ), units


def reach_verdict(validation: Validation, scores: Scores | None) -> tuple[Verdict, list[GroupResult]]:
    judgement, units = judge(validation, scores)
    verdict = Verdict(
        scope=validation.scope,
        rows=len(validation.rows),
        unit=units.kind,
        units=units.count,
        trainings=len(validation.trainings),
        **vars(judgement),
    )
    if scores is None:
        return verdict, []
    by_group, probabilities = (
        _results_by_group(validation, scores),
        as_probabilities(validation.data.y, scores.predictions),
    )
    won = sum(each.gain is not None and each.gain > 0 for each in by_group)
    verdict = replace(
        verdict, groups_won=won, **measure(validation.y, scores.predictions, probabilities, units)
    )
    if probabilities is None:
        return verdict, by_group
    within, interval = _auc_within(by_group)
    ranking = (verdict.auc_interval if within is None else interval) if verdict.gain_interval else None
    return replace(
        verdict,
        calibration_curve=calibration_curve(validation.y, probabilities),
        auc_within_groups=within,
        auc_within_groups_interval=interval,
        ranks_only=ranking is not None and ranking[0] > 0.5 and verdict.answer != "better",
    ), by_group


def _auc_within(by_group: list[GroupResult]) -> tuple[float | None, Interval | None]:
    known = np.array([(each.rows, each.auc) for each in by_group if each.auc is not None]).reshape(-1, 2)
    if len(known) < LEAST_UNITS:
        return None, None
    units = Units.groups(np.arange(len(known)))
    replicates = units.sums(known[:, 0] * known[:, 1]) / units.sums(known[:, 0])
    # Each group also trains the others' models, which about doubles the variance (Nadeau and Bengio, 2003).
    interval = units.interval(replicates, 2**0.5 * units.spread(replicates))
    return float(replicates[0]), interval and (max(interval[0], 0.0), min(interval[1], 1.0))


def _results_by_group(validation: Validation, scores: Scores) -> list[GroupResult]:
    data, metric, baseline = validation.data, validation.metric, validation.baseline_scores
    names, group = validation.problem.labels.all_groups, data.group[validation.rows]
    probabilities, found = as_probabilities(data.y, scores.predictions), []
    for number in validation.tested_groups.tolist():
        its = np.flatnonzero(group == number)
        y, losses = validation.y[its], [each.losses[its] for each in (scores, baseline)]
        units = validation.units_of(validation.rows[its], losses[0], losses[1] - losses[0])
        errors, guessed = (units.errors(metric, y, data.classes, each) for each in losses)
        gain, known = judge_gain(units, metric, y, data.classes, errors, guessed), np.isfinite(errors[0])
        found.append(
            GroupResult(
                group=names[number],
                rows=len(its),
                error=float(errors[0]) if known else None,
                error_interval=_capped(metric, units.error_interval(errors)),
                baseline_error=float(guessed[0]) if known else None,
                gain=gain.gain if known else None,
                gain_interval=gain.gain_interval,
                **measure(
                    y, scores.predictions[its], None if probabilities is None else probabilities[its], units
                ),
            )
        )
    return found


def against_linear(validation: Validation, scores: Scores, linear: Scores) -> LinearReference:
    units = validation.units(scores.losses, linear.losses - scores.losses)
    gain = _gain(validation, units, validation.errors(scores, units), validation.errors(linear, units))
    error = score(validation.metric, validation.y, linear.predictions)
    return LinearReference(error, gain.gain, gain.gain_interval, gain.answer)


def full_model_claim(validation: Validation, predictions: Floats) -> Claim:
    """The training on all training groups against the baseline, on the held-back rows alone."""
    data, metric = validation.data, validation.metric
    guesses = [validation.baseline, *further_rivals(data)]
    y = data.y[data.is_held_back]
    own, *rivals = (
        validation.losses(y, each)
        for each in (predictions, *(validation.baseline_on_the_subsets_test(guess)[1] for guess in guesses))
    )
    units = validation.units_of(np.flatnonzero(data.is_held_back), own, rivals[0] - own)
    errors, *guessed = (units.errors(metric, y, data.classes, losses) for losses in (own, *rivals))
    gains = [judge_gain(units, metric, y, data.classes, errors, each) for each in guessed]
    return claim(gains[0].gain, all(gain.answer == "better" for gain in gains))


def held_out(validation: Validation, scores: Scores) -> HeldOut:
    problem, rows = validation.problem, validation.rows
    numbers = rows if problem.row_numbers is None else problem.row_numbers[rows]
    order = np.argsort(numbers, kind="stable")
    group, names = validation.data.group[rows], list(problem.labels.all_groups)
    chosen = scores.judged[order].argmax(axis=1) if validation.data.classes else None
    return HeldOut(
        numbers[order], group[order], names, validation.y[order], scores.predictions[order], chosen
    )


def _gain(validation: Validation, units: Units, errors: Floats, rival: Floats) -> Gain:
    return judge_gain(units, validation.metric, validation.y, validation.data.classes, errors, rival)


def _capped(metric: str, interval: Interval | None) -> Interval | None:
    return interval and (interval[0], min(interval[1], 1.0 if metric.endswith("error") else np.inf))
