"""A committee's summary.json. None stands for what cannot be had, never a guess."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from fullrobin.common import VERSION
from fullrobin.common.metrics import baseline_error, baseline_name
from fullrobin.coordinator.backends.base import COORDINATOR
from fullrobin.coordinator.committee.job import CommitteeJob
from fullrobin.coordinator.committee.skill import Skill, judge
from fullrobin.coordinator.committee.trained import Trained
from fullrobin.coordinator.engine.store import Effort
from fullrobin.coordinator.roundrobin.findings.summary import WorkerTally
from fullrobin.coordinator.roundrobin.findings.tallies import worker_tallies


@dataclass(frozen=True)
class CommitteeSummary:
    version: str
    command: str | None
    finished: bool
    target: str
    inputs: list[str]
    classes: list[str]
    rows: int
    resampled: int
    """How many rows, groups or blocks of time are drawn from."""
    resampled_unit: str
    left_out_columns: dict[str, str]
    dropped_rows: dict[str, int]
    giveaways: list[str]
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
    estimates: dict[str, float | None]
    skill: Skill | None
    trainings: int
    pending: int
    failed: int
    failures: dict[str, int]
    """How many trainings failed for each reason, the commonest first."""
    seconds: float
    workers: list[WorkerTally]
    coordinator_trained: int


def summarise(job: CommitteeJob, trained: Trained, effort: Effort, command: str | None) -> CommitteeSummary:
    data, task, labels, recipe = job.workload.dataset, job.workload.job, job.labels, job.recipe
    trainers = trained.results.trained_by(job.workload.task_count)
    return CommitteeSummary(
        version=VERSION,
        command=command,
        finished=not trained.pending,
        target=labels.target,
        inputs=list(labels.inputs),
        classes=list(labels.classes),
        rows=len(data.y),
        resampled=data.groups,
        resampled_unit=job.unit,
        left_out_columns=labels.left_out,
        dropped_rows=labels.dropped_rows,
        giveaways=list(labels.giveaways),
        learner=task.learner.name,
        params=task.learner.params,
        repeats=task.repeats,
        seed=task.seed,
        method=recipe.method,
        members=len(trained.member_tasks),
        members_asked=recipe.members,
        models=vars(job.layout),
        fuser=recipe.fuser,
        loss=task.metric,
        baseline=baseline_name(data, task.metric),
        baseline_error=baseline_error(data, task.metric),
        estimates=trained.estimates(),
        skill=None if trained.held_out is None else judge(data, task.metric, trained.held_out),
        trainings=job.workload.task_count - trained.pending,
        pending=trained.pending,
        failed=len(trained.failures),
        failures=dict(Counter(reason for _, reason in sorted(trained.failures.items())).most_common()),
        seconds=effort.seconds,
        workers=worker_tallies(effort, trainers),
        coordinator_trained=trainers.get(COORDINATOR, 0),
    )
