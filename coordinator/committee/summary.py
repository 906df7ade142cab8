"""What a committee found: its summary.json, and its held-out diagnostics. None is never a guess."""

from collections import Counter
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

import numpy as np

from fullrobin.common import VERSION
from fullrobin.common.arrays import Bools, Floats
from fullrobin.common.config import CommitteeConfig
from fullrobin.common.dataset import Dataset, Labels
from fullrobin.common.errors import InputError
from fullrobin.common.metrics import baseline_error, baseline_name
from fullrobin.common.workload import Workload
from fullrobin.coordinator.backends.base import COORDINATOR
from fullrobin.coordinator.committee.estimates import Skill, Trained, judge
from fullrobin.coordinator.committee.fusers import Fusion
from fullrobin.coordinator.committee.plans import Layout
from fullrobin.coordinator.committee.predictor import margins, refusal
from fullrobin.coordinator.engine.results import Effort, WorkerTally
from fullrobin.coordinator.engine.store import Store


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


@dataclass(frozen=True, eq=False)
class Committee:
    summary: CommitteeSummary
    trained: Trained


def stored_members(store: Store, workload: Workload | None = None) -> Trained:
    """`workload` takes the stored one's place where its learner is an object, which no store keeps."""
    if store.kind != "committee":
        raise InputError(f"That folder holds no committee: it was made by `fullrobin {store.kind}`.")
    if workload is None:
        workload = store.get("workload", Workload)
        # JSON in the place of an object would get past the allowlist, which goes by the name.
        workload = replace(workload, learner=workload.learner.named)
    layout, data = store.get("layout", Layout), workload.dataset
    if workload.plan is None or not layout.trainings == workload.task_count == len(store.results.done):
        raise InputError("The stored committee is damaged: its resamples do not fit its job.")
    config = store.get("config", CommitteeConfig).settled(data.groups, data.classes)
    return Trained(workload, layout, config, store.results)


def conclude(store: Store, workload: Workload | None = None) -> Committee:
    """From a store, finished or not."""
    trained = stored_members(store, workload)
    return Committee(_summarise(store, trained), trained)


def _summarise(store: Store, trained: Trained) -> CommitteeSummary:
    data, learner, loss = trained.workload.dataset, trained.workload.learner, trained.workload.metric
    labels, effort, config = store.get("labels", Labels), store.get("effort", Effort), trained.config
    command = store.get("command", str | None)  # type: ignore[arg-type]
    trainers = trained.results.trained_by()
    return CommitteeSummary(
        version=VERSION,
        command=command,
        finished=not trained.pending,
        target=labels.target,
        inputs=list(labels.inputs),
        classes=list(labels.classes),
        rows=len(data.y),
        resampled=data.groups,
        resampled_unit="row" if data.groups == len(data.y) else "group" if data.latest is None else "block",
        left_out_columns=labels.left_out,
        dropped_rows=labels.dropped_rows,
        giveaways=list(labels.giveaways),
        learner=learner.name,
        params=learner.params,
        repeats=learner.repeats,
        seed=learner.seed,
        method=config.method,
        members=len(trained.member_tasks),
        members_asked=config.members,
        models=vars(trained.layout),
        fuser=config.fuser,
        loss=loss,
        baseline=baseline_name(data, loss),
        baseline_error=baseline_error(data, loss),
        estimates=trained.estimates(),
        skill=None if trained.held_out is None else judge(data, loss, trained.held_out),
        trainings=trained.workload.task_count - trained.pending,
        pending=trained.pending,
        failed=len(trained.failures),
        failures=dict(Counter(reason for _, reason in sorted(trained.failures.items())).most_common()),
        seconds=effort.seconds,
        workers=effort.tallies(trainers),
        coordinator_trained=trainers.get(COORDINATOR, 0),
    )


LEVELS = tuple(Fraction(level, 100) for level in (50, 80, 90, 95, 99))
POINTS_LEVEL = Fraction(90, 100)
MOST_POINTS = 1_000
INTERVAL_METHODS = {"bootstrap": "jackknife+-after-bootstrap", "cv": "jackknife+", "group-cv": "CV+"}


@dataclass(frozen=True)
class ConfusionRow:
    """The rows of one true class."""

    answers: list[int]
    """How many were given each class."""
    recall: float | None


@dataclass(frozen=True)
class Residuals:
    interval_method: str
    median_margins: dict[float, float | None]
    """By level. None where there are too few rows or groups for it."""
    points: list[dict[str, float]]
    """Evenly spaced rows: truth, predicted and, if `has_margins`, margin and outside at `POINTS_LEVEL`."""
    has_margins: bool


@dataclass(frozen=True)
class Diagnostics:
    """One of the two, once every row has a held-out prediction."""

    confusion: list[ConfusionRow] | None = None
    residuals: Residuals | None = None


def diagnose(trained: Trained) -> Diagnostics:
    data, fusion, held_out = trained.workload.dataset, trained.fusion, trained.held_out
    if fusion is None or held_out is None:
        return Diagnostics()
    if data.classes:
        return Diagnostics(confusion=_confusion(data, held_out))
    method = trained.config.method
    in_folds = method == "cv" and trained.layout.cv < data.groups
    return Diagnostics(residuals=_residuals(fusion, INTERVAL_METHODS["group-cv" if in_folds else method]))


def _confusion(data: Dataset, held_out: Floats) -> list[ConfusionRow]:
    counts = np.zeros((data.classes, data.classes), np.int64)
    np.add.at(counts, (data.y.astype(np.int64), held_out.argmax(axis=1)), 1)
    return [
        ConfusionRow(row, row[true] / sum(row) if any(row) else None)
        for true, row in enumerate(counts.tolist())
    ]


def _residuals(fusion: Fusion, interval_method: str) -> Residuals:
    data, predicted = fusion.members.data, fusion.held_out[:, 0]
    reach = {level: margins(fusion, level) for level in LEVELS if not refusal(data, level)}
    medians = {float(level): float(np.median(reach[level])) if level in reach else None for level in LEVELS}
    columns: dict[str, Floats | Bools] = {"truth": data.y, "predicted": predicted}
    if (margin := reach.get(POINTS_LEVEL)) is not None:
        columns |= {"margin": margin, "outside": np.abs(data.y - predicted) > margin * (1 + 1e-9)}
    rows = np.linspace(0, len(data.y) - 1, min(len(data.y), MOST_POINTS)).round().astype(np.int64)
    points = [{name: column[row].item() for name, column in columns.items()} for row in rows]
    return Residuals(interval_method, medians, points, margin is not None)
