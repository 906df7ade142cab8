"""What the models' errors say between them: pairs, ties, inputs that matter, and the cost of choosing."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fullrobin.common.arrays import Bools, Floats, Ints
from fullrobin.common.metrics import metric_named
from fullrobin.common.metrics.sums import sum_over
from fullrobin.coordinator.compare.models import Model
from fullrobin.coordinator.compare.plan import Plan
from fullrobin.coordinator.compare.summary import InputValue
from fullrobin.coordinator.engine.results import Results
from fullrobin.coordinator.evaluation.contest import (
    NO_CHOICE,
    Contest,
    Pair,
    Selection,
    as_chosen,
    first_lowest,
    p_value,
    unless_lucky,
)
from fullrobin.coordinator.evaluation.intervals import RISK, TIE, share_interval
from fullrobin.coordinator.evaluation.predictions import Predictions
from fullrobin.coordinator.roundrobin.job import RoundRobin


@dataclass(frozen=True, eq=False)
class Trial:
    """All that a comparison keeps of one model's run."""

    model: Model
    predictions: Predictions
    inner: Floats
    """Its losses in the cells that choices are made by."""
    subsets: Floats | None = None
    """Its test errors on the fair subsets, once its search is done."""
    halves: Floats | None = None
    """Then too: its errors inside each half-size subset, and those outside."""

    @staticmethod
    def of(model: Model, run: RoundRobin, results: Results, plan: Plan, searched: bool) -> "Trial | None":
        """None if it lacks a prediction, and so cannot be compared."""
        predictions = plan.validation.predictions(results, run.verdict_tasks)
        if predictions is None:
            return None
        trial = Trial(model, predictions, plan.losses(plan.inner, run, results))
        if searched:
            trial = replace(trial, subsets=plan.subset_errors(run, results))
        if searched and plan.halves:
            within, without = plan.halves
            inside = _mean_over_groups(plan, plan.losses(within, run, results), within.present)
            losses, totals = plan.losses(without, run, results), sum_over(without.present, _totals(plan))
            outside = plan.validation.metric.errors(losses.sum(axis=1), totals)
            trial = replace(trial, halves=np.stack([inside, outside]))
        return trial


def pairs(plan: Plan, contest: Contest, trials: Sequence[Trial]) -> list[Pair]:
    """With the share of the subsets that the first of each wins."""
    found, subsets = [], plan.validation.data.splits.subsets
    for (a, b), pair in contest.pairs().items():
        first, second = trials[a].subsets, trials[b].subsets
        if first is None or second is None or not (both := int(np.isfinite(first + second).sum())):
            found.append(pair)
            continue
        wins = int(np.count_nonzero(first < second * (1 - TIE)))
        interval = None if len(first) == subsets else share_interval(wins, both, subsets)
        found.append(replace(pair, share=wins / both, share_interval=interval))
    return found


def input_values(contest: Contest, trials: Sequence[Trial]) -> list[InputValue]:
    """Each model that drops inputs against the one that has them, allowing for their number (Holm)."""
    models = [replace(trial.model, name="") for trial in trials]
    duels = {
        (whole, less): contest.duel(whole, less)
        for less, model in enumerate(models)
        if model.drop and replace(model, drop=()) in models
        for whole in [models.index(replace(model, drop=()))]
    }
    chances = np.sort([p_value(gain) for gain in duels.values()])
    bar = np.append(chances[chances * np.arange(len(chances), 0, -1) > RISK], np.inf)[0]
    return [
        InputValue(
            contest.names[whole],
            list(models[less].drop),
            "unclear" if p_value(gain) >= bar else "matters" if gain.answer == "better" else "harms",
            gain.gain or 0.0,
            gain.gain_interval,
            gain.groups_won,
            gain.groups_lost,
            contest.names[less],
        )
        for (whole, less), gain in duels.items()
    ]


def outdone(values: Sequence[InputValue]) -> set[str | None]:
    """The models that lack an input which matters, or have one that harms. Neither can be tied for best."""
    return {
        each.without if each.answer == "matters" else each.model
        for each in values
        if each.answer != "unclear"
    }


def select(plan: Plan, trials: Sequence[Trial]) -> tuple[Selection, Predictions | None]:
    """Nested cross-validation: each tested group gets the model that did best without it."""
    validation = plan.validation
    if not trials or not plan.has_say.any():
        unknown = Selection(**vars(validation.judge(None)))
        return replace(unknown, reason=NO_CHOICE) if trials else unknown, None
    inner = np.array([_mean_over_groups(plan, trial.inner, plan.has_say) for trial in trials])
    chosen = first_lowest(inner)[plan.choice_of_group]
    predictions = _as_chosen(trials, chosen, validation.data.group[validation.rows])
    selection = Selection(
        **vars(validation.judge(predictions)),
        chosen=[trials[model].model.name for model in chosen[list(validation.own_groups.values())]],
        **_overfitting(plan, trials),
    )
    each = (validation.judge(trial.predictions) for trial in trials)
    return unless_lucky(selection, each, len(trials)), validation.cv.with_baseline(predictions)


def _as_chosen(trials: Sequence[Trial], chosen: Ints, group: Ints) -> Predictions:
    """Those of the model that is `chosen` for each row's group."""
    first = trials[0].predictions
    found = as_chosen([trial.predictions for trial in trials], chosen[group])
    if first.refits is None:
        return found
    # A choice's cells are those of the study without its unit.
    return replace(
        found, refits=np.sum([trials[model].inner[:, at] for at, model in enumerate(chosen)], axis=0)
    )


def _overfitting(plan: Plan, trials: Sequence[Trial]) -> dict[str, Any]:
    """How often the model chosen inside a half is in the worse half outside it. The middle counts half."""
    known = [trial.halves for trial in trials if trial.halves is not None]
    if len(known) < max(len(trials), 2):
        return {}
    inside, outside = np.swapaxes(known, 0, 1)
    usable = np.isfinite(inside).any(axis=0) & np.isfinite(outside).any(axis=0)
    if not usable.any():
        return {}
    outside = outside[:, usable]
    own = np.take_along_axis(outside, first_lowest(inside[:, usable])[None], axis=0)
    ahead, behind = (outside < own * (1 - TIE)).sum(axis=0), (own < outside * (1 - TIE)).sum(axis=0)
    overfit, halves = float((np.sign(ahead - behind) + 1).sum() / 2), int(usable.sum())
    interval = None
    if len(usable) < plan.all_halves:
        low, high = (
            share_interval(int(way(overfit)), halves, plan.all_halves) for way in (np.floor, np.ceil)
        )
        interval = low[0], high[1]
    return {"overfit_probability": overfit / halves, "overfit_interval": interval, "halves": halves}


def _mean_over_groups(plan: Plan, losses: Floats, counted: Bools) -> Floats:
    """Each group counts alike, as each fold does in scikit-learn's searches. Infinite where none counts."""
    # Dividing by each group's own size of target would hand the choice to the group with the smallest.
    metric, totals = plan.validation.metric, _totals(plan)
    metric, counted = (
        metric_named(metric.unscaled) if metric.unscaled else metric,
        counted & totals[:, :-1].any(axis=1),
    )
    errors = np.where(counted, metric.errors(losses, totals), 0.0).sum(axis=1)
    return np.where(counted.any(axis=1), errors / np.maximum(counted.sum(axis=1), 1), np.inf)


def _totals(plan: Plan) -> Floats:
    data = plan.validation.data
    return plan.validation.metric.totals(data.truth, data.group, data.groups)
