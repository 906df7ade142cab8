"""What the models' errors say between them: pairs, ties, inputs that matter, and the cost of choosing."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np

from fullrobin.common.arrays import Bools, Floats, Ints
from fullrobin.common.metrics import metric_named
from fullrobin.common.metrics.sums import sum_over
from fullrobin.coordinator.compare.models import Model
from fullrobin.coordinator.compare.plan import Plan
from fullrobin.coordinator.compare.summary import InputValue, Pair, Selection
from fullrobin.coordinator.engine.results import Results
from fullrobin.coordinator.evaluation.gain import Gain, gain_over
from fullrobin.coordinator.evaluation.intervals import RISK, TIE, Interval, share_interval
from fullrobin.coordinator.evaluation.predictions import Predictions
from fullrobin.coordinator.roundrobin.job import RoundRobin

MANY_TRIED = "one of so many models could do as well by luck"
NO_CHOICE = "too few groups to choose a model by"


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


class Contest:
    """Every model against every other, on the verdict's splits. Models are numbered as the trials are."""

    def __init__(self, plan: Plan, trials: Sequence[Trial]) -> None:
        self._validation, self._trials = plan.validation, trials
        self._names = [trial.model.name for trial in trials]
        errors = np.array([trial.predictions.error(self._validation.metric) for trial in trials])
        self._best, self._ranking = int(_first_lowest(errors)), np.argsort(errors, kind="stable").tolist()
        self._duels = {pair: self._duel(*pair) for pair in combinations(range(len(trials)), 2)}

    @property
    def best(self) -> str:
        return self._names[self._best]

    def tied_with_best(self) -> list[str]:
        """Bonferroni's bound over all pairs of the models that are still in, since any might have led."""
        rivals = [model for model in self._ranking if model != self._best]
        while rivals:
            bar = RISK / (len(rivals) * (len(rivals) + 1) / 2)
            tied = [
                model
                for model in rivals
                if _p_value(self._duels[min(self._best, model), max(self._best, model)]) > bar
            ]
            if tied == rivals:
                break
            rivals = tied
        return [self._names[model] for model in rivals]

    def behind_in_every_group(self) -> list[str]:
        groups = len(self._validation.tested_groups)
        return [
            self._names[model]
            for model in self._ranking
            if groups > 1 and model != self._best and self._duel(self._best, model).groups_won == groups
        ]

    def pairs(self) -> list[Pair]:
        return [
            Pair(
                self._names[a],
                self._names[b],
                gain.answer,
                gain.gain or 0.0,
                gain.gain_interval,
                *self._share(a, b),
                gain.groups_won,
                gain.groups_lost,
            )
            for (a, b), gain in self._duels.items()
        ]

    def input_values(self) -> list[InputValue]:
        """Each model that drops inputs against the one that has them, allowing for their number (Holm)."""
        models = [replace(trial.model, name="") for trial in self._trials]
        duels = {
            (whole, less): self._duel(whole, less)
            for less, model in enumerate(models)
            if model.drop and replace(model, drop=()) in models
            for whole in [models.index(replace(model, drop=()))]
        }
        chances = np.sort([_p_value(gain) for gain in duels.values()])
        bar = np.append(chances[chances * np.arange(len(chances), 0, -1) > RISK], np.inf)[0]
        return [
            InputValue(
                self._names[whole],
                list(models[less].drop),
                "unclear" if _p_value(gain) >= bar else "matters" if gain.answer == "better" else "harms",
                gain.gain or 0.0,
                gain.gain_interval,
                gain.groups_won,
                gain.groups_lost,
            )
            for (whole, less), gain in duels.items()
        ]

    def _duel(self, a: int, b: int) -> Gain:
        return gain_over(self._trials[a].predictions, self._trials[b].predictions, self._validation.metric)

    def _share(self, a: int, b: int) -> tuple[float | None, Interval | None]:
        first, second = self._trials[a].subsets, self._trials[b].subsets
        if first is None or second is None or not (both := np.count_nonzero(np.isfinite(first + second))):
            return None, None
        wins, subsets = (
            int(np.count_nonzero(first < second * (1 - TIE))),
            self._validation.data.splits.subsets,
        )
        return wins / int(both), None if len(first) == subsets else share_interval(wins, int(both), subsets)


def select(plan: Plan, trials: Sequence[Trial]) -> tuple[Selection, Predictions | None]:
    """Nested cross-validation: each tested group gets the model that did best without it."""
    validation = plan.validation
    if not trials or not plan.has_say.any():
        unknown = Selection(**vars(validation.judge(None)))
        return replace(unknown, reason=NO_CHOICE) if trials else unknown, None
    inner = np.array([_mean_over_groups(plan, trial.inner, plan.has_say) for trial in trials])
    chosen = _first_lowest(inner)[plan.choice_of_group]
    predictions = _as_chosen(trials, chosen)
    selection = Selection(
        **vars(validation.judge(predictions)),
        chosen=[trials[model].model.name for model in chosen[validation.tested_groups]],
        **_overfitting(plan, trials),
    )
    # A model that is lucky by a wide margin is chosen for every group, so nesting does not expose it.
    if selection.answer == "better" and not _any_beats_the_baseline(plan, trials):
        selection = replace(selection, answer="unclear", reason=MANY_TRIED)
    return selection, predictions


def _as_chosen(trials: Sequence[Trial], chosen: Ints) -> Predictions:
    """Those of the model that is `chosen` for each group."""
    first = trials[0].predictions
    of_row, values, classes = chosen[first.rows.group], first.values.copy(), first.classes.copy()
    for model in np.unique(of_row):
        its, rows = trials[model].predictions, of_row == model
        values[rows], classes[rows] = its.values[rows], its.classes[rows]
    refits = None
    if first.refits is not None:  # Then a choice's cells are those of the study without its unit.
        refits = np.sum([trials[model].inner[:, group] for group, model in enumerate(chosen)], axis=0)
    return Predictions(first.rows, values, classes, refits)


def _any_beats_the_baseline(plan: Plan, trials: Sequence[Trial]) -> bool:
    """By Simes's test, which one very clear gain passes, and so do many that are barely clear."""
    verdicts = (plan.validation.judge(trial.predictions) for trial in trials)
    chances = sorted(_p_value(each) for each in verdicts if each.answer == "better")
    return any(chance <= RISK * rank / len(trials) for rank, chance in enumerate(chances, 1))


def _p_value(gain: Gain) -> float:
    return 1.0 if gain.p_value is None else gain.p_value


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
    own = np.take_along_axis(outside, _first_lowest(inside[:, usable])[None], axis=0)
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
    metric = metric_named(plan.validation.metric.unscaled or plan.validation.metric.name)
    errors = np.where(counted, metric.errors(losses, _totals(plan)), 0.0).sum(axis=1)
    return np.where(counted.any(axis=1), errors / np.maximum(counted.sum(axis=1), 1), np.inf)


def _totals(plan: Plan) -> Floats:
    data = plan.validation.data
    return plan.validation.metric.totals(data.y, data.classes, data.group, data.groups)


def _first_lowest(errors: Floats) -> Ints:
    """Along the first axis. Of equals, the one that was given first."""
    return np.asarray((errors <= errors.min(axis=0) * (1 + TIE)).argmax(axis=0))
