"""From a store, finished or not, to everything that the views show."""

import math
from collections import Counter
from dataclasses import dataclass
from typing import cast

import numpy as np

from fullrobin.coordinator.backends.base import COORDINATOR
from fullrobin.coordinator.engine.results import Effort, Results
from fullrobin.coordinator.engine.store import Store
from fullrobin.coordinator.inference import Claim
from fullrobin.coordinator.roundrobin.findings.borders import maximal_failing, minimal_passing, monotonicity
from fullrobin.coordinator.roundrobin.findings.curves import by_size, reliable_from
from fullrobin.coordinator.roundrobin.findings.evidence import Evidence, read_evidence
from fullrobin.coordinator.roundrobin.findings.group_values import group_values, harmful_groups
from fullrobin.coordinator.roundrobin.findings.subsets import Subsets
from fullrobin.coordinator.roundrobin.findings.summary import (
    Failure,
    FullModel,
    GroupValue,
    SeedNoise,
    Summary,
    TrainTest,
)
from fullrobin.coordinator.roundrobin.record import Record
from fullrobin.coordinator.roundrobin.search.status import Status
from fullrobin.coordinator.roundrobin.verdict import GroupResult, HeldOut, LinearReference, Verdict

FAILURES_NAMED = 10


@dataclass(frozen=True)
class Findings:
    summary: Summary
    subsets: Subsets
    store: Store
    """To answer again from, at another tolerance."""
    held_out: HeldOut | None = None
    """Only the run itself has these, since no store keeps a target."""


def conclude(store: Store, new_tolerance: float | str | None = None) -> Findings:
    record, effort = store.get("record", Record), store.get("effort", Effort)
    mark, verdict = record.pass_mark(new_tolerance), store.find("verdict", Verdict)
    tolerance = mark.tolerance
    learner = record.config.learner
    evidence = read_evidence(store, record, mark)
    subsets, results, labels = evidence.subsets, evidence.results, record.labels
    first_retrain = len(results.done) - len(record.retrains)
    statuses = np.bincount(subsets.status, minlength=len(Status)).tolist()
    reasons = Counter(reason for task, reason in results.failures.items() if task < first_retrain)
    share, interval = evidence.shares.at()
    curve = by_size(subsets, record.groups - (not record.splits.held_back))
    values = _group_values(record, evidence)
    noise = _seed_noise(results, record.retrains, subsets)
    trained = results.trained_by(record.subset_tasks)
    full_model = _full_model(store, subsets)
    # A store of format 1 has no verdict, only its own test of the full model.
    is_better = (
        verdict.answer == "better" if verdict else full_model and full_model.against_baseline == "better"
    )
    # Any model passes a baseline on many subsets by luck, so that alone makes nothing reliable.
    may_be_reliable = (is_better or tolerance != record.baseline_error) and not statuses[Status.PENDING]
    summary = Summary(
        verdict=verdict,
        by_group=store.find("by_group", list[GroupResult]) or [],
        linear_reference=store.find("linear_reference", LinearReference),
        tolerance_is_baseline=mark.is_baseline,
        version=record.version,
        command=record.command,
        finished=evidence.finished,
        target=labels.target,
        inputs=list(labels.inputs),
        classes=list(labels.classes),
        groups=list(labels.groups),
        test_groups=list(labels.test_groups),
        testing=record.testing,
        train_rows=int(record.group_rows.sum()),
        test_rows=record.test_rows,
        left_out_columns=labels.left_out,
        dropped_rows=labels.dropped_rows,
        giveaways=list(labels.giveaways),
        learner=learner.name,
        params=learner.params,
        repeats=learner.repeats,
        seed=learner.seed,
        metric=record.metric,
        tolerance=tolerance,
        baseline=record.baseline,
        baseline_error=record.baseline_error,
        search=str(record.config.search),
        subsets=record.subsets,
        trainings=statuses[Status.MEASURED] + statuses[Status.FAILED],
        failed=statuses[Status.FAILED],
        failures=[Failure(*counted) for counted in reasons.most_common(FAILURES_NAMED)],
        statuses={status.name.lower(): statuses[status] for status in Status},
        seconds=effort.seconds,
        passed_share=share,
        passed_share_interval=interval,
        passed_share_basis=evidence.basis,
        reliable_from=reliable_from(curve) if may_be_reliable else None,
        full_model=full_model,
        minimal_passing=minimal_passing(subsets, labels.groups),
        maximal_failing=maximal_failing(subsets, labels.groups),
        borders_measured=statuses[Status.MEASURED] == record.subsets,
        pruning=evidence.pruning,
        monotonicity=monotonicity(subsets, labels.groups),
        train_test=_train_test(subsets),
        by_size=curve,
        by_tolerance=evidence.shares.curve([tolerance, record.baseline_error]),
        group_values=values,
        harmful_groups=harmful_groups(values, curve[len(curve) // 2].median_error or 0.0, noise),
        seed_noise=noise,
        workers=effort.tallies(trained),
        coordinator_trained=trained.get(COORDINATOR, 0),
    )
    return Findings(summary, subsets, store)


def _group_values(record: Record, evidence: Evidence) -> list[GroupValue]:
    if not record.splits.held_back:
        # A group that joins the training leaves the test, so its worth would be mixed with its difficulty.
        return [
            GroupValue(name, rows)
            for name, rows in zip(record.labels.groups, record.group_rows.tolist(), strict=True)
        ]
    return group_values(evidence.subsets, record.labels.groups, record.baseline_error, evidence.uniform)


def _train_test(subsets: Subsets) -> TrainTest:
    measured = subsets.status == Status.MEASURED
    cells = 2 * (subsets.train_error <= subsets.limit)[measured] + subsets.passed[measured]
    both_fail, test_only, train_only, both_pass = np.bincount(cells, minlength=4).tolist()
    return TrainTest(both_pass, train_only, test_only, both_fail)


def _full_model(store: Store, subsets: Subsets) -> FullModel | None:
    if not store.has("against_baseline"):
        return None
    train_error, test_error = float(subsets.train_error[-1]), float(subsets.test_error[-1])
    claim = cast(Claim, store.get("against_baseline", str))
    return FullModel(train_error if math.isfinite(train_error) else None, test_error, claim)


def _seed_noise(results: Results, retrains: tuple[int, ...], subsets: Subsets) -> SeedNoise | None:
    first_retrain, test_error = len(results.done) - len(retrains), results.of("test_error")
    again = test_error[first_retrain:]
    squares, freedom = 0.0, 0
    for task in sorted(set(retrains)):
        errors = np.append(again[np.array(retrains) == task], test_error[task])
        errors = errors[~np.isnan(errors)]
        if len(errors) > 1:
            squares += float(errors.var()) * len(errors)
            freedom += len(errors) - 1
    if not freedom:
        return None
    spread = math.sqrt(squares / freedom)
    within = np.abs(subsets.test_error - subsets.limit) < 2 * spread
    return SeedNoise(int(np.count_nonzero(~np.isnan(again))), spread, int(np.count_nonzero(within)))
