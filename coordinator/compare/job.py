"""A comparison as a job: a round robin for each model, each in a folder of its own.

Every model first trains what its verdict and the choices need, and only then does any search. So the answer
comes early, and an interrupted comparison has it.
"""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from typing import Any, Protocol

from fullrobin.common import VERSION
from fullrobin.common.config import BackendConfig, RoundRobinConfig
from fullrobin.common.dataset import Labels, Problem
from fullrobin.common.errors import InputError
from fullrobin.common.learners.registry import Learner
from fullrobin.common.limits import MAX_COMPARED_CELLS
from fullrobin.common.outcomes import Schema
from fullrobin.coordinator.backends.base import Notify
from fullrobin.coordinator.compare.findings import Trial, input_values, outdone, pairs, select
from fullrobin.coordinator.compare.models import Defaults, Grid, Model, expand, naming
from fullrobin.coordinator.compare.plan import Plan
from fullrobin.coordinator.compare.relay import Relay
from fullrobin.coordinator.compare.summary import Compared, ComparisonSummary, ModelFailure, ModelResult
from fullrobin.coordinator.engine.about import About
from fullrobin.coordinator.engine.folder import OUTPUT_NAMES
from fullrobin.coordinator.engine.lifecycle import BaseJob, Job, carry_out
from fullrobin.coordinator.engine.progress import Watcher
from fullrobin.coordinator.engine.search import FixedSearch, Search
from fullrobin.coordinator.engine.store import STORE_NAME, Store
from fullrobin.coordinator.evaluation.contest import Contest, Standing
from fullrobin.coordinator.evaluation.predictions import Predictions
from fullrobin.coordinator.evaluation.verdict import GroupResult, Verdict, judge_each_group, judge_each_series
from fullrobin.coordinator.roundrobin.findings.conclude import Findings
from fullrobin.coordinator.roundrobin.job import RoundRobin

_UNFIT_FOLDERS = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?")
"""On Windows."""


class Variants(Protocol):
    """A table's problem with the most lags that any model has, and the same rows with fewer inputs."""

    whole: Problem

    def columns(self, learner: Learner) -> list[str]: ...
    def narrowed(self, lags: int | None, without: Sequence[str], learner: Learner) -> Problem: ...


@dataclass(frozen=True)
class Tried:
    """A model that a comparison's folder has a run of."""

    name: str
    fingerprint: str
    folder: str


class ComparisonJob(BaseJob[Compared]):
    kind = "compare"

    def __init__(
        self,
        variants: Variants,
        grids: Sequence[Grid],
        defaults: Defaults,
        config: RoundRobinConfig,
        write_run: Callable[[Findings, Path], None],
        options: dict[str, Any] | None = None,
        command: str | None = None,
    ) -> None:
        """The config's learner plays no part."""
        self.models = expand(grids, defaults, variants.columns)
        cells = variants.whole.dataset.x.size * len({(model.lags, model.drop) for model in self.models})
        if cells > MAX_COMPARED_CELLS:
            raise InputError(
                f"Each lags= and drop= takes a copy of the table. That makes up to {cells:,} cells, "
                f"and the limit is {MAX_COMPARED_CELLS:,}. Try fewer."
            )
        if not all(model.learner.registered for model in self.models):
            config = config.for_own_learner(variants.whole.dataset.splits.training_groups)
        whole = RoundRobin(variants.whole, replace(config, learner=Learner(seed=defaults.seed)), options)
        self.plan, self._write_run = Plan(whole), write_run
        # The question, but not the models: one can be added, and the others resume.
        self.identity = whole.identity.of_the_question()
        self.runs: list[RoundRobin] = []
        for model in self.models:
            with naming(model.name):
                problem = variants.narrowed(model.lags, model.drop, model.learner)
                own = replace(config, learner=model.learner)
                self.runs.append(RoundRobin(problem, own, options, command, self.plan.shared, model.name))
        self.summary = _blank_summary(whole, self.models, [run.record.labels for run in self.runs], command)
        self._held_out: Predictions | None = None
        self._kept: dict[str, Findings] = {}
        self._in_memory: dict[int, Store] = {}

    @property
    def most_trainings(self) -> list[int]:
        """Of each model."""
        return [run.most_trainings + len(run.workload.folds or ()) for run in self.runs]

    def new_store(self) -> Store:
        return Store(self.kind, self.identity, Schema(0, {}), {"summary": self.summary})

    def check(self, backend: BackendConfig) -> None:
        for run in self.runs:
            run.check(backend)

    def estimate(self, backend: BackendConfig, notify: Notify) -> tuple[float, int]:
        total = 0.0
        for model, run, trainings in zip(self.models, self.runs, self.most_trainings, strict=True):
            with naming(model.name):
                seconds, threads = run.estimate(backend, notify)
            total += seconds * trainings / max(run.most_trainings, 1)
        return total, threads

    def train(self, store: Store, backend: BackendConfig, watcher: Watcher, folder: Path | None) -> None:
        folders = [folder and folder / name for name in self._allot_folders(store)]
        entries = list(enumerate(zip(self.models, self.runs, folders, strict=True)))
        in_memory = self._in_memory
        trials: dict[int, Trial | None] = {}
        with closing(Relay(watcher, lambda: self.summary, self.most_trainings)) as relay:
            for number, (model, run, place) in entries:
                with naming(model.name):
                    opening = _Opening(run, self.plan, relay.notice)
                    own = carry_out(opening, backend, relay.turn_to(number, is_searching=False), place)
                relay.settle(int(own.results.done[: run.workload.first_retrain].sum()))
                if folder is None:
                    in_memory[number] = own
                trials[number] = Trial.of(model, run, own.results, self.plan, searched=False)
                self._note(store, number, relay.done, **_verdict_of(own))
            self._compare(store, trials)
            for number, (model, run, place) in entries:
                with naming(model.name):
                    watching = relay.turn_to(number, is_searching=True)
                    found = carry_out(run, backend, watching, place, self._write_run, in_memory.get(number))
                relay.settle(int(found.store.results.done[: run.workload.first_retrain].sum()))
                if folder is None:
                    self._kept[model.name] = found
                trials[number] = Trial.of(model, run, found.store.results, self.plan, searched=True)
                self._note_finished(store, number, relay.done, found)
        self.summary = replace(self.summary, finished=True)
        self._compare(store, trials)

    def conclude(self, store: Store) -> Compared:
        finals = {model.name: run.final for model, run in zip(self.models, self.runs, strict=True)}
        for number, own in self._in_memory.items():  # After an interruption, some are unfinished.
            if (name := self.models[number].name) not in self._kept:
                self._kept[name] = self.runs[number].conclude(own)
        return Compared(self.summary, store, self._held_out, self._kept, finals)

    def has_verdict(self, store: Store) -> bool:
        return self.summary.selection is not None

    def _allot_folders(self, store: Store) -> list[str]:
        """A model keeps the folder that it had. One that has changed gets another, so nothing is lost."""
        tried = {(each.name, each.fingerprint): each for each in store.find("tried", list[Tried]) or []}
        keys = [
            (model.name, run.identity.fingerprint) for model, run in zip(self.models, self.runs, strict=True)
        ]
        for key in keys:
            if key not in tried:
                tried[key] = Tried(*key, _folder_name(key[0], [each.folder for each in tried.values()]))
        store.put("tried", list(tried.values()))
        folders = [tried[key].folder for key in keys]
        self._save(
            store,
            models=[
                replace(model, folder=name) for model, name in zip(self.summary.models, folders, strict=True)
            ],
            tried_earlier=[each.name for key, each in tried.items() if key not in keys],
        )
        return folders

    def _note(self, store: Store, number: int, trainings: int, **figures: Any) -> None:
        models = list(self.summary.models)
        models[number] = replace(models[number], **figures)
        self._save(store, models=models, trainings=trainings)

    def _note_finished(self, store: Store, number: int, trainings: int, found: Findings) -> None:
        own, reasons = found.summary, Counter(found.store.results.failures.values())
        name, failures = self.models[number].name, self.summary.failures
        if reasons:
            failures = [*failures, ModelFailure(name, reasons.most_common(1)[0][0], reasons.total())]
        self.summary = replace(self.summary, seconds=self.summary.seconds + own.seconds, failures=failures)
        share = {"passed_share": own.passed_share, "passed_share_interval": own.passed_share_interval}
        self._note(store, number, trainings, finished=True, **share, **_verdict_of(found.store))

    def _compare(self, store: Store, by_model: dict[int, Trial | None]) -> None:
        trials = [trial for trial in by_model.values() if trial]
        earlier, (selection, self._held_out) = self._held_out, select(self.plan, trials)
        if not trials:
            self._save(store, selection=selection)
            return
        contest = Contest(
            {trial.model.name: trial.predictions for trial in trials}, self.plan.validation.metric
        )
        chosen, cv = self._held_out, self.plan.validation.cv
        if chosen and not (earlier and (earlier.values == chosen.values).all()):
            by_group, by_series = (
                of(chosen, cv.rivals[0], cv.metric) for of in (judge_each_group, judge_each_series)
            )
            self.summary = replace(self.summary, by_group=by_group, by_series=by_series)
        values = input_values(contest, trials)
        beaten = outdone(values)
        self._save(
            store,
            selection=selection,
            best=contest.best,
            tied_with_best=[name for name in contest.tied_with_best() if name not in beaten],
            behind_in_every_group=contest.behind_in_every_group(),
            pairs=pairs(self.plan, contest, trials),
            input_values=values,
        )

    def _save(self, store: Store, **findings: Any) -> None:
        self.summary = replace(self.summary, **findings)
        store.put("summary", self.summary)
        store.commit()


class _Opening(Job[Store]):
    """A round robin as far as its verdict, with the trainings that choices are made by."""

    kind = RoundRobin.kind

    def __init__(self, run: RoundRobin, plan: Plan, notify: Notify) -> None:
        self.workload, self.identity, self.entries = run.workload, run.identity, run.entries
        self._run, self._tasks, self._notify = run, plan.opening_tasks(run), notify

    def name_of(self, task: int) -> str:
        return self._run.name_of(task)

    def search(self, store: Store, notify: Notify) -> tuple[Search, None]:
        return FixedSearch(self._tasks, "testing for the verdict"), None

    def conclude(self, store: Store) -> Store:
        self._run.assess(store, self._notify)
        return store


def _verdict_of(store: Store) -> dict[str, Any]:
    by_group = [each.error for each in store.get("by_group", list[GroupResult])]
    return Standing.figures(store.get("verdict", Verdict)) | {"errors_by_group": by_group}


def _folder_name(model: str, others: Sequence[str]) -> str:
    stem = re.sub(r"[^\w.=]+", "-", model)[:60].strip(".-")
    if not stem or _UNFIT_FOLDERS.fullmatch(stem.lower()):
        stem = f"model-{stem}".rstrip("-")
    taken = {name.casefold() for name in (*others, *OUTPUT_NAMES, STORE_NAME)}
    names = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
    return next(name for name in names if name.casefold() not in taken)


def _blank_summary(
    whole: RoundRobin, models: Sequence[Model], each: Sequence[Labels], command: str | None
) -> ComparisonSummary:
    record, validation, labels = whole.record, whole.validation, whole.record.labels
    names = labels.own_groups
    unchecked = tuple(dict.fromkeys(name for own in each for name in own.unchecked_inputs))
    labels = replace(
        labels,
        inputs=tuple(dict.fromkeys((*labels.inputs, *unchecked))),
        left_out={
            name: why for name, why in labels.left_out.items() if all(name in own.left_out for own in each)
        },
        inputs_are="prepared" if any(own.inputs_are == "prepared" for own in each) else None,
        unchecked_inputs=unchecked,
    )
    return ComparisonSummary(
        models=[
            ModelResult(
                name=model.name,
                learner=model.learner.name,
                params=model.learner.params,
                repeats=model.learner.repeats,
                seed=model.learner.seed,
                lags=model.lags,
                drop=list(model.drop),
            )
            for model in models
        ],
        **vars(About.of(labels, VERSION, command, record.horizon, record.score)),
        groups=list(labels.groups),
        test_groups=list(labels.test_groups),
        scope=validation.scope,
        tested_groups=[names[group] for group in validation.own_groups],
        rows=len(validation.rows),
        metric=record.metric,
        baseline=record.baseline,
        baseline_error=validation.cv.rivals[0].error(validation.metric),
        search=str(record.config.search),
    )
