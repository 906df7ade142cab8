"""A stored committee read back, and its summary.json. None stands for what cannot be had, never a guess."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

from fullrobin.common import VERSION
from fullrobin.common.config import CommitteeConfig
from fullrobin.common.dataset import Labels
from fullrobin.common.errors import InputError
from fullrobin.common.metrics.metric import Score
from fullrobin.common.workload import Workload
from fullrobin.coordinator.backends.base import COORDINATOR
from fullrobin.coordinator.committee.diagnostics import Diagnostics, diagnose
from fullrobin.coordinator.committee.estimates import Sample, Trained
from fullrobin.coordinator.committee.held_out import HeldOut
from fullrobin.coordinator.committee.plans import Layout
from fullrobin.coordinator.engine.about import About
from fullrobin.coordinator.engine.results import Effort, WorkerTally
from fullrobin.coordinator.engine.store import Store
from fullrobin.coordinator.evaluation.predictions import Predictions
from fullrobin.coordinator.evaluation.verdict import Verdict


@dataclass(frozen=True, kw_only=True)
class CommitteeSummary(About):
    finished: bool
    verdict: Verdict | None
    columns: list[str]
    """Those that new rows need."""
    rows: int
    resampled: int
    """How many rows, groups or blocks of time are drawn from."""
    resampled_unit: str
    identifier: str | None
    """The column that was found to say which rows are of one subject, if no groups were given."""
    differenced: list[str]
    """A forecast's columns that wander, and are learnt as differences from their latest values."""
    changes: bool
    """Whether a forecast learns relative changes."""
    forward_stages: int
    """In how many steps a forecast was tested forwards in time."""
    learner: str
    params: dict[str, Any]
    repeats: int
    seed: int
    method: str
    members: int
    """How many were trained and did not fail."""
    members_asked: int
    models: dict[str, int]
    """How many are behind each of cv, group_cv and bootstrap."""
    fuser: str
    loss: str
    baseline: str
    baseline_error: float
    """As in the verdict, but known before any training."""
    estimates: dict[str, float | None]
    trainings: int
    pending: int
    failed: int
    failures: dict[str, int]
    """How many trainings failed for each reason, the commonest first."""
    seconds: float
    workers: list[WorkerTally]
    coordinator_trained: int

    @property
    def metric(self) -> str:
        return self.loss


@dataclass(frozen=True, eq=False)
class Committee:
    summary: CommitteeSummary
    trained: Trained
    diagnostics: Diagnostics
    held_out: Predictions | None
    """For predictions.csv. None until every tested row has one, or if the rows have no numbers."""


@dataclass(frozen=True)
class Scores:
    """All that takes the metric to work out. They are stored if that is the user's own code."""

    verdict: Verdict | None
    baseline: str
    baseline_error: float
    estimates: dict[str, float | None]
    shown_as: Score | None


def scores_of(store: Store, workload: Workload) -> Scores:
    trained = stored_members(store, workload)
    return _scores(trained, HeldOut(trained, store.get("labels", Labels)))


def _scores(trained: Trained, held_out: HeldOut) -> Scores:
    baseline, metric = held_out.baseline, trained.metric
    return Scores(
        held_out.verdict, baseline.name, baseline.error(metric), trained.estimates(), metric.shown_as
    )


def stored_members(store: Store, workload: Workload | None = None) -> Trained:
    """`workload` takes the stored one's place where its learner is an object, which no store keeps."""
    if store.kind != "committee":
        raise InputError(f"That folder holds no committee: it was made by `fullrobin {store.kind}`.")
    if workload is None:
        workload = store.get("workload", Workload)
        # JSON in the place of an object would get past the allowlist, which goes by the name.
        # And a metric that the folder names is never run: its figures were stored.
        workload = replace(workload.named, own_metric=None)
    layout, data = store.get("layout", Layout), workload.dataset
    if workload.plan is None or not layout.trainings == workload.task_count == len(store.results.done):
        raise InputError("The stored committee is damaged: its resamples do not fit its job.")
    config = store.get("config", CommitteeConfig).settled(data.groups, data.classes)
    return Trained(workload, layout, config, store.results, store.get("sample", Sample))


def conclude(store: Store, workload: Workload | None = None) -> Committee:
    """From a store, finished or not."""
    trained = stored_members(store, workload)
    labels = store.get("labels", Labels)
    held_out = HeldOut(trained, labels)
    scores = store.find("scores", Scores) or _scores(trained, held_out)
    can_be_written = trained.sample.row_numbers is not None and trained.metric.needs != "anything"
    predictions = held_out.predictions if can_be_written else None
    return Committee(_summarise(store, trained, labels, scores), trained, diagnose(trained), predictions)


def _summarise(store: Store, trained: Trained, labels: Labels, scores: Scores) -> CommitteeSummary:
    data, learner, loss = trained.data, trained.workload.learner, trained.workload.metric
    effort, config = store.get("effort", Effort), trained.config
    command = store.get("command", str | None)  # type: ignore[arg-type]
    trainers = trained.results.trained_by()
    horizon = None if data.latest is None else trained.sample.horizon
    return CommitteeSummary(
        **vars(About.of(labels, VERSION, command, horizon, scores.shown_as)),
        finished=not trained.pending,
        verdict=scores.verdict,
        columns=list(labels.columns or labels.inputs),
        rows=len(data.y),
        resampled=data.groups,
        resampled_unit="row" if data.groups == len(data.y) else "group" if data.latest is None else "block",
        identifier=labels.identifier,
        differenced=list(labels.differenced),
        changes=data.changes,
        forward_stages=len(trained.layout.stages),
        learner=learner.name,
        params=learner.params,
        repeats=learner.repeats,
        seed=learner.seed,
        method=config.method,
        members=len(trained.member_tasks),
        members_asked=config.members,
        models={name: getattr(trained.layout, name) for name in ("cv", "group_cv", "bootstrap")},
        fuser=config.fuser,
        loss=loss,
        baseline=scores.baseline,
        baseline_error=scores.baseline_error,
        estimates=scores.estimates,
        trainings=trained.workload.task_count - trained.pending,
        pending=trained.pending,
        failed=len(trained.failures),
        failures=dict(Counter(reason for _, reason in sorted(trained.failures.items())).most_common()),
        seconds=effort.seconds,
        workers=effort.tallies(trainers),
        coordinator_trained=trainers.get(COORDINATOR, 0),
    )
