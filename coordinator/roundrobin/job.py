"""A round robin as a job: from a problem and its settings to the tasks to train, the verdict's first."""

import math
import textwrap
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fullrobin.common import VERSION
from fullrobin.common.arrays import Ints, Tasks
from fullrobin.common.config import GUESSING_SEARCHES, BackendConfig, RoundRobinConfig
from fullrobin.common.dataset import Problem
from fullrobin.common.errors import FullrobinError, InputError
from fullrobin.common.learners.evaluate import load_kernel_ahead, schema_of, settled_learner
from fullrobin.common.learners.registry import Learner
from fullrobin.common.limits import MAX_LINEAR_SIZE
from fullrobin.common.metrics.choice import metric_for
from fullrobin.common.packing import content_hash, pack
from fullrobin.common.workload import Folds, Workload
from fullrobin.coordinator.backends.base import Notify
from fullrobin.coordinator.backends.choice import open_backend
from fullrobin.coordinator.engine.driver import drive
from fullrobin.coordinator.engine.identity import identify, users_baseline
from fullrobin.coordinator.engine.lifecycle import Job
from fullrobin.coordinator.engine.progress import Unwatched
from fullrobin.coordinator.engine.search import FixedSearch, Rounds, Search
from fullrobin.coordinator.engine.store import Store
from fullrobin.coordinator.evaluation.gain import gain_over
from fullrobin.coordinator.evaluation.predictions import Predictions
from fullrobin.coordinator.evaluation.refits import content_order
from fullrobin.coordinator.evaluation.verdict import Verdict, judge_each_group, judge_each_series
from fullrobin.coordinator.rng import rng
from fullrobin.coordinator.roundrobin.board import Board
from fullrobin.coordinator.roundrobin.final import Final
from fullrobin.coordinator.roundrobin.findings.conclude import Findings, conclude
from fullrobin.coordinator.roundrobin.findings.diagnosis import diagnose
from fullrobin.coordinator.roundrobin.findings.summary import LinearReference
from fullrobin.coordinator.roundrobin.record import Conclusion, Record
from fullrobin.coordinator.roundrobin.search.guided import Guide
from fullrobin.coordinator.roundrobin.search.hansel import HanselPass
from fullrobin.coordinator.roundrobin.search.sample import Sample, draw_sample
from fullrobin.coordinator.roundrobin.search.searches import AuditedSearch, CompleteSearch, trainable_vectors
from fullrobin.coordinator.roundrobin.search.status import UNKNOWN, Status, Statuses, statuses_of
from fullrobin.coordinator.roundrobin.validation import Validation

TYPICAL_SUBSETS = 10
REFERENCE = Learner("linear")


@dataclass(frozen=True, eq=False)
class Shared:
    """What a comparison settles for all its models, so that they meet the same subsets and splits."""

    order: Ints
    """Of the groups, in place of their `content_order`."""
    seed: int
    """Of the sample, in place of the learner's."""
    folds: Folds
    """Further trainings. They are the last of the workload's folds."""


class RoundRobin(Job[Findings]):
    kind = "run"

    def __init__(
        self,
        problem: Problem,
        config: RoundRobinConfig,
        options: dict[str, Any] | None = None,
        command: str | None = None,
        shared: Shared | None = None,
        model: str | None = None,
    ) -> None:
        data, splits, learner = problem.dataset, problem.dataset.splits, config.learner
        config = config if learner.registered else config.for_own_learner(splits.training_groups)
        config = config.settled(splits.training_groups, splits.subsets, data.classes)
        metric = metric_for(config.metric, problem)
        config = replace(config, metric=metric.name)
        learner = settled_learner(learner, data)
        order, seed = (shared.order, shared.seed) if shared else (content_order(data), learner.seed)
        self.validation = validation = Validation(problem, metric, order)
        sample, self.verdict_tasks, folds = _place_verdict(validation, _draw(problem, config, order, seed))
        folds = Folds.join([folds, shared.folds]) if shared else folds
        self.typical_tasks = self._typical_tasks(sample, config)
        # Twice each, so that seed noise shows even where the search never trains the subset itself.
        retrained = learner.traits.seed_matters and config.search != "quick"
        self.workload = Workload(
            data,
            learner,
            metric.name,
            plan=None if sample is None else sample.members.astype(np.uint16),
            retrains=tuple(self.typical_tasks.tolist() * 2) if retrained else (),
            predicting=tuple(self.verdict_tasks[: validation.predicting].tolist()),
            folds=folds or None,
            baseline=None if splits.held_back else validation.cv.guesses[0],
            own_metric=metric.own,
        )
        self.record = Record(
            version=VERSION,
            command=command,
            labels=problem.labels,
            splits=splits,
            config=replace(config, learner=learner.named),
            retrains=self.workload.retrains,
            baseline=validation.cv.rivals[0].name,
            baseline_error=validation.baseline_error_of_subsets,
            sample=sample,
            totals=metric.totals(data.truth, data.group, data.groups),
            horizon=validation.tested.horizon,
            score=metric.shown_as,
            model=model,
        )
        self.entries = {"record": self.record}
        times = content_hash(pack((problem.moments, problem.horizon)))
        self.identity = identify(
            self.workload,
            problem.labels,
            config,
            options,
            scope=problem.scope,
            times=times,
            guess=validation.cv.guesses[0].name or None,
            **users_baseline(problem),
        )
        self.final = Final(self.workload, problem)
        self._held_out: Predictions | None = None
        self._is_settled = False
        """Whether all the verdict's trainings have worked, and been assessed."""

    @property
    def most_trainings(self) -> int:
        """Of subsets."""
        record, config = self.record, self.record.config
        if record.sample is not None:
            return len(record.sample.members)
        most = config.budget or record.subsets
        if config.search == "hansel":
            most = math.comb(record.groups + 1, record.groups // 2 + 1)  # Hansel's bound.
        largest = (
            record.groups + 1 if config.audit and record.splits.held_back else len(self._verdict_subsets)
        )
        return min(most + largest + (config.audit or 0), record.subsets)

    def name_of(self, task: int) -> str:
        chosen = self.workload.decode(np.array([task])).counts[0, : self.record.groups] > 0
        names = textwrap.shorten(
            ", ".join(np.array(self.record.labels.groups)[chosen]), 80, placeholder=" ..."
        )
        return f"Subset {''.join(map(str, chosen.astype(int)))} ({names})"

    def search(self, store: Store, notify: Notify) -> tuple[Search, Board]:
        if not store.has("linear_reference") and self.validation.problem.has_table:
            load_kernel_ahead(REFERENCE)
        chooser = self._chooser()
        return _WholeRun(self, chooser, store, notify), self._board(chooser, store)

    def conclude(self, store: Store) -> Findings:
        return replace(conclude(store), held_out=self._held_out, final=self.final)

    def assess(self, store: Store, notify: Notify) -> None:
        """Store all that the verdict's trainings and the table tell between them."""
        validation, metric = self.validation, self.validation.metric
        if self._is_settled and store.has("verdict"):
            return  # A comparison has asked for this before its search.
        model, baseline = validation.predictions(store.results, self.verdict_tasks), validation.cv.rivals[0]
        self._held_out = model and validation.cv.with_baseline(model)
        self._is_settled = not store.results.failures
        store.put("by_group", judge_each_group(model, baseline, metric) if model else [])
        store.put("by_series", judge_each_series(model, baseline, metric) if model else [])
        store.put("diagnosis", diagnose(validation, model))
        store.put("verdict", validation.judge(model))  # Last: whoever finds it counts on the others.
        store.commit()
        # One without an interval may be from a sitting in which some of these trainings failed.
        earlier = store.find("linear_reference", LinearReference)
        is_due = validation.problem.has_table and not (earlier and earlier.gain_interval)
        if model and is_due and (linear := self._linear(model, notify)):
            found = gain_over(model, linear, metric)
            store.put("linear_reference", LinearReference(error=linear.error(metric), **vars(found)))
            store.commit()

    def _linear(self, own: Predictions, notify: Notify) -> Predictions | None:
        """The reference is quick and no part of the job, so it trains on this machine and is not stored."""
        learner, validation = self.workload.learner, self.validation
        if (learner.name, learner.params, learner.estimator) == (REFERENCE.name, {}, None):
            return own
        if min(validation.data.x.shape) > MAX_LINEAR_SIZE:
            notify(f"There is no linear model to compare with, above {MAX_LINEAR_SIZE:,} rows and inputs.")
            return None
        plan = np.ones((1, self.record.groups), np.uint16)
        tasks = 1 + np.arange(len(validation.folds))
        predicting = tuple(tasks[: validation.predicting].tolist())
        workload = Workload(
            replace(validation.data, frame=None, given=None),
            REFERENCE,
            validation.metric.name,
            plan,
            (),
            predicting,
            folds=validation.folds,
            own_metric=validation.metric.own,
        )
        store = Store(self.kind, self.identity, schema_of(workload), {})
        try:
            drive(
                FixedSearch(tasks, ""),
                store,
                lambda: open_backend(BackendConfig(), workload, notify),
                Unwatched(),
                None,
            )
        except FullrobinError as error:
            notify(f"There is no linear model to compare with. {error}")
        return validation.predictions(store.results, tasks)

    @property
    def _verdict_subsets(self) -> Tasks:
        return self.verdict_tasks[self.verdict_tasks < self.workload.first_fold]

    def _typical_tasks(self, sample: Sample | None, config: RoundRobinConfig) -> Tasks:
        """A few subsets, drawn uniformly."""
        if config.search == "quick":
            return self.verdict_tasks[:TYPICAL_SUBSETS]
        if sample is not None:
            return np.flatnonzero(sample.uniform)[:TYPICAL_SUBSETS]
        drawn = rng(config.learner.seed, "typical").randint(
            1, self.validation.data.splits.subsets + 1, TYPICAL_SUBSETS
        )
        return np.array(sorted(set(drawn.tolist())), np.int64)

    def _chooser(self) -> Search:
        record, config, mark = self.record, self.record.config, self.record.pass_mark()
        if record.sample is not None:
            return FixedSearch(np.arange(len(record.sample.members)), "sampling")
        trainable, seed = trainable_vectors(record.splits), config.learner.seed
        if config.search not in GUESSING_SEARCHES:
            return CompleteSearch(trainable, mark, seed)
        guesser = (
            HanselPass(trainable, mark)
            if config.search == "hansel"
            else Guide(trainable, record.group_rows, mark, config.budget or 0, seed)
        )
        return AuditedSearch(guesser, trainable, config.audit or 0, seed, self._verdict_subsets)

    def _board(self, search: Search, store: Store) -> Board:
        record, sample, tasks, mark = (
            self.record,
            self.record.sample,
            self.record.subset_tasks,
            self.record.pass_mark(),
        )
        guesses = search.guesses if isinstance(search, CompleteSearch | AuditedSearch) else None
        guessed = Status.PREDICTED if record.config.search == "guided" else Status.INFERRED

        def statuses() -> Statuses:
            return statuses_of(
                mark.margins(store.results, tasks), store.results.done[tasks], guesses, guessed
            )

        def provisional_share(statuses: Statuses) -> float | None:
            passed = statuses.passed if sample is None else statuses.passed[sample.uniform]
            known = np.count_nonzero(passed != UNKNOWN)
            # The Hansel pass settles subsets in no random order, so a part of its answer says little.
            enough = 0.9 * record.subsets if sample is None else 30
            return np.count_nonzero(passed > 0) / known if known >= enough else None

        return Board(
            groups=record.labels.groups,
            metric=record.metric,
            mark=mark,
            baseline=record.baseline,
            sampled=sample is not None,
            verdict=lambda: store.find("verdict", Verdict),
            statuses=statuses,
            provisional_share=provisional_share,
        )


class _WholeRun(Search):
    """The verdict's trainings, the chosen search, and then the retrains."""

    def __init__(self, job: RoundRobin, chooser: Search, store: Store, notify: Notify) -> None:
        super().__init__()
        self._job, self._chooser, self._store, self._notify = job, chooser, store, notify
        self.spare, self.probes, self.counted = chooser.spare, chooser.probes, job.workload.first_retrain

    @property
    def planned(self) -> int:  # type: ignore[override]
        return self._chooser.planned + len(self._job.workload.folds or ())

    def rounds(self) -> Rounds:
        chooser, store, workload = self._chooser, self._store, self._job.workload
        self.phase = "testing for the verdict"
        yield self._job.verdict_tasks
        if len(self._job.verdict_tasks) > 1:
            self._job.memory.check(store, self._notify)
        self._job.assess(store, self._notify)
        while (tasks := chooser.ask()) is not None:
            self.phase = chooser.phase
            chooser.tell((yield tasks))
        self.phase = "measuring overfitting"
        yield np.arange(workload.first_fold, workload.first_retrain)  # Only a comparison's are left.
        self.phase = "measuring seed noise"
        yield np.arange(workload.first_retrain, workload.task_count)
        if isinstance(chooser, AuditedSearch):
            store.put("conclusion", Conclusion(chooser.guesses, chooser.audited))
            store.commit()


def _draw(problem: Problem, config: RoundRobinConfig, order: Ints, seed: int) -> Sample | None:
    """None where every subset has a task: its vector."""
    splits = problem.dataset.splits
    groups = splits.training_groups
    if not splits.held_back and splits.overlaps is not None:
        alone = splits.training_rows(np.eye(groups, dtype=np.bool_))
        if not alone.all():
            raise InputError(
                f"All rows of the group {problem.labels.groups[int(alone.argmin())]!r} overlap other groups, "
                "through their lags or the horizon. Use fewer --lags, a shorter --horizon, or longer groups."
            )
    if config.search == "quick":
        return Sample(np.empty((0, groups), np.bool_), np.empty(0, np.bool_))
    if config.search == "sample" and config.budget and config.budget < splits.subsets:
        return draw_sample(splits, config.budget, seed, order[order < groups])
    return None


def _place_verdict(validation: Validation, sample: Sample | None) -> tuple[Sample | None, Tasks, Folds]:
    """Give each of the verdict's trainings a task: the subset that it is, or else a fold of its own."""
    splits, folds = validation.data.splits, validation.folds
    members = folds.counts[:, : splits.training_groups] > 0
    is_subset = np.ones(len(folds), np.bool_)
    if splits.held_back:
        is_subset[:-1] = False  # The last is the training on all training groups.
    elif sample is not None and validation.tested.units().count < splits.groups:
        is_subset[validation.predicting :] = False  # They would be no fair sample of their sizes.
    tasks = np.empty(len(folds), np.int64)
    if sample is None:
        first_fold = 1 << splits.training_groups
        tasks[is_subset] = members[is_subset] @ (1 << np.arange(splits.training_groups)[::-1])
    else:
        sample, tasks[is_subset] = sample.with_subsets(members[is_subset])
        first_fold = len(sample.members)
    others = Folds(folds.counts[~is_subset], folds.tested[~is_subset])
    tasks[~is_subset] = first_fold + np.arange(len(others))
    return sample, tasks, others
