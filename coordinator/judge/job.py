"""Judging as a job. Nothing is trained but the simple guesses, each without its tested group."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from fullrobin.common import VERSION
from fullrobin.common.config import DEFAULT_CLASS_METRIC, DEFAULT_METRIC, BackendConfig
from fullrobin.common.errors import InputError
from fullrobin.common.limits import MAX_SAMPLED_GROUPS
from fullrobin.common.metrics.choice import metric_for
from fullrobin.common.metrics.metric import Metric
from fullrobin.common.outcomes import Schema
from fullrobin.common.packing import content_hash, dataset_hash, pack
from fullrobin.coordinator.backends.base import Notify
from fullrobin.coordinator.engine.about import About
from fullrobin.coordinator.engine.folder import REPORT_NAMES
from fullrobin.coordinator.engine.identity import Identity, users_baseline
from fullrobin.coordinator.engine.lifecycle import BaseJob
from fullrobin.coordinator.engine.progress import Watcher
from fullrobin.coordinator.engine.store import Store
from fullrobin.coordinator.evaluation.contest import (
    Contest,
    Selection,
    Standing,
    as_chosen,
    first_lowest,
    unless_lucky,
)
from fullrobin.coordinator.evaluation.predictions import Predictions, TestedRows, units_for
from fullrobin.coordinator.evaluation.refits import MOST_FOLDS, content_order
from fullrobin.coordinator.evaluation.rivals import CrossValidation, check_scorable
from fullrobin.coordinator.evaluation.units import Units
from fullrobin.coordinator.evaluation.verdict import Verdict, judge_each_group, judge_each_series
from fullrobin.coordinator.judge.submission import Submission
from fullrobin.coordinator.judge.summary import Judged, JudgementSummary

SomeVerdict = TypeVar("SomeVerdict", bound=Verdict)


class JudgeJob(BaseJob[Judged]):
    kind = "judge"
    outputs = REPORT_NAMES

    def __init__(
        self,
        submission: Submission,
        options: dict[str, Any] | None = None,
        command: str | None = None,
    ) -> None:
        """It is all over once this is made. The rest only stores the findings."""
        problem, data = submission.problem, submission.problem.dataset
        cv = cross_validation(submission)
        models = {
            name: Predictions(cv.tested, one.values, one.chosen) for name, one in submission.models.items()
        }
        for name, model in models.items():
            check_scorable(f"The prediction {name[:60]!r}", model.values[:, -1], data.classes == 2, cv.metric)
            if cv.metric.own and cv.metric.needs == "classes" and model.chosen is None:
                raise InputError(
                    f"The prediction {name[:60]!r} holds probabilities, and your metric gets classes. "
                    "Wrap it in fullrobin.Metric with probabilities=True, or judge the predicted classes."
                )
        self.summary = _summarise(cv, models, submission.unbeaten, command)
        facts = {
            "target": problem.labels.target,
            "groups": ", ".join(problem.labels.groups),
            "data": dataset_hash(data),
            "times": content_hash(pack((problem.moments, problem.horizon, problem.series))),
            "predictions": content_hash(pack(submission.models)),
            "metric": cv.metric.name,
        }
        self.identity = Identity.of(facts | users_baseline(problem), options)

    def new_store(self) -> Store:
        return Store(self.kind, self.identity, Schema(0, {}), {"summary": self.summary})

    def check(self, backend: BackendConfig) -> None:
        """It needs no back end."""

    def estimate(self, backend: BackendConfig, notify: Notify) -> tuple[float, int]:
        return 0.0, 1

    def train(self, store: Store, backend: BackendConfig, watcher: Watcher, folder: Path | None) -> None:
        """There is nothing to train."""

    def conclude(self, store: Store) -> Judged:
        return Judged(self.summary, store)


def cross_validation(submission: Submission) -> CrossValidation:
    problem, data = submission.problem, submission.problem.dataset
    rows, folds = np.arange(len(data.y)), Units.groups(data.group)
    tested = replace(
        TestedRows.of(problem, rows),
        groups_are_times=problem.scope == "later periods",
        folds=folds if problem.scope == "new groups" else None,
        are_from_elsewhere=True,
    )
    fold = np.arange(data.groups)
    if data.groups > MAX_SAMPLED_GROUPS:
        fold = np.argsort(content_order(data)) % MOST_FOLDS
    # With one group there are no other rows. Its own mean is the hardest constant to beat.
    draws = ((fold != np.unique(fold)[:, None]) | (data.groups == 1)).astype(np.uint16)
    measure: Metric = metric_for(
        _default_metric(submission) if submission.metric is None else submission.metric, problem
    )
    return CrossValidation(problem, measure, rows, tested, draws, Units.groups(fold[data.group]).members())


def _default_metric(submission: Submission) -> str:
    """The one that uses all that was given."""
    models = submission.models.values()
    if not submission.problem.dataset.classes:
        return DEFAULT_METRIC
    if any(one.values.min() < 0 for one in models):
        return "auc"
    return DEFAULT_CLASS_METRIC if any(one.chosen is not None for one in models) else "brier"


def _summarise(
    cv: CrossValidation, models: dict[str, Predictions], unbeaten: Sequence[str], command: str | None
) -> JudgementSummary:
    metric, baseline, labels = cv.metric, cv.rivals[0], cv.problem.labels
    verdicts = {name: _unless_unbeaten(cv.judge(model, None), unbeaten) for name, model in models.items()}
    contest = Contest(models, metric)
    selection, model = _select(cv, models, verdicts) if len(models) > 1 else (None, models[contest.best])
    selection = selection and _unless_unbeaten(selection, unbeaten)
    standings = [
        Standing(
            name=name,
            **Standing.figures(verdict),
            errors_by_group=[
                None if np.isnan(error) else error for error in models[name].errors_by_group(metric).tolist()
            ],
        )
        for name, verdict in verdicts.items()
    ]
    return JudgementSummary(
        **vars(About.of(labels, VERSION, command, cv.tested.horizon, metric.shown_as)),
        verdict=selection or verdicts[contest.best],
        selection=selection,
        by_group=judge_each_group(model, baseline, metric),
        by_series=judge_each_series(model, baseline, metric),
        best=contest.best,
        tied_with_best=contest.tied_with_best(),
        behind_in_every_group=contest.behind_in_every_group(),
        models=standings,
        pairs=list(contest.pairs().values()),
        scope=cv.tested.scope,
        tested_groups=list(labels.groups),
        rows=len(cv.rows),
        metric=metric.name,
        baseline=baseline.name,
        baseline_error=baseline.error(metric),
    )


def _unless_unbeaten(verdict: SomeVerdict, unbeaten: Sequence[str]) -> SomeVerdict:
    """A run may have met a rival that its file does not hold, such as a copy of an input."""
    missed = [name for name in unbeaten if name not in {rival.name for rival in verdict.rivals}]
    if not missed or verdict.answer != "better":
        return verdict
    return replace(verdict, answer="unclear", reason=f"its own run was not shown to beat {missed[0]}")


def _select(
    cv: CrossValidation, models: dict[str, Predictions], verdicts: dict[str, Verdict]
) -> tuple[Selection, Predictions]:
    """Each group gets the model that did best on the others."""
    names, each, parts = list(models), list(models.values()), cv.tested.by_group
    if parts.count == 1:
        parts = units_for(each[0], cv.rivals[0], cv.metric).dealt(MOST_FOLDS)
    without = np.array([model.errors(cv.metric, parts)[1:] for model in each])
    chosen = first_lowest(np.nan_to_num(without, nan=np.inf))
    model = as_chosen(each, chosen[parts.of_row])
    selection = Selection(**vars(cv.judge(model, None)), chosen=[names[number] for number in chosen])
    return unless_lucky(selection, verdicts.values(), len(each)), model
