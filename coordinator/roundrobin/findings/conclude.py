"""From a store, finished or not, to everything that the views show."""

import math
from collections import Counter
from dataclasses import dataclass

import numpy as np

from fullrobin.coordinator.backends.base import COORDINATOR
from fullrobin.coordinator.engine.about import About
from fullrobin.coordinator.engine.results import Effort, Results
from fullrobin.coordinator.engine.store import Store
from fullrobin.coordinator.evaluation.predictions import Predictions
from fullrobin.coordinator.evaluation.verdict import GroupResult, Verdict
from fullrobin.coordinator.roundrobin.final import Final
from fullrobin.coordinator.roundrobin.findings.borders import find_borders
from fullrobin.coordinator.roundrobin.findings.curves import by_size, reliable_from
from fullrobin.coordinator.roundrobin.findings.diagnosis import Diagnosis
from fullrobin.coordinator.roundrobin.findings.evidence import Evidence, read_evidence
from fullrobin.coordinator.roundrobin.findings.group_values import group_values
from fullrobin.coordinator.roundrobin.findings.harm import find_harm
from fullrobin.coordinator.roundrobin.findings.more_groups import more_groups
from fullrobin.coordinator.roundrobin.findings.steps import take_steps
from fullrobin.coordinator.roundrobin.findings.subsets import Cube, Subsets
from fullrobin.coordinator.roundrobin.findings.summary import (
    Failure,
    FullModel,
    LinearReference,
    SeedNoise,
    Share,
    Summary,
    TrainTest,
)
from fullrobin.coordinator.roundrobin.record import Record
from fullrobin.coordinator.roundrobin.search.status import PASS, Status

FAILURES_NAMED = 10
STATUS_NAMES = np.array([status.name.lower() for status in Status], object)


@dataclass(frozen=True)
class Findings:
    summary: Summary
    evidence: Evidence
    store: Store
    """To answer again from, at another tolerance."""
    asked_again: bool
    """Whether these are at another tolerance than the one that the run was made with."""
    held_out: Predictions | None = None
    final: Final | None = None
    """Only the run itself has these two, since no store keeps a row."""

    @property
    def subsets(self) -> Subsets:
        return self.evidence.subsets


def conclude(store: Store, new_tolerance: float | str | None = None, command: str | None = None) -> Findings:
    """`command` is the one that asked for the new tolerance."""
    record, effort = store.get("record", Record), store.get("effort", Effort)
    mark, verdict = record.pass_mark(new_tolerance), store.find("verdict", Verdict)
    tolerance, asked_again = mark.tolerance, mark != record.pass_mark()
    learner = record.config.learner
    evidence = read_evidence(store, record, mark)
    subsets, results, labels = evidence.subsets, evidence.results, record.labels
    first_retrain = len(results.done) - len(record.retrains)
    statuses = np.bincount(subsets.status, minlength=len(Status)).tolist()
    reasons = Counter(reason for task, reason in results.failures.items() if task < first_retrain)
    share, interval = evidence.shares.passing()
    cube = Cube.of(store)
    curve, borders = by_size(evidence, cube), find_borders(subsets)
    steps = take_steps(subsets, cube, labels.groups)
    values = group_values(subsets, cube, steps, labels.groups, evidence.uniform)
    harm = find_harm(subsets, cube, store.find("diagnosis", Diagnosis), values, len(labels.classes))
    train_test, train_test_shares = _train_test(evidence)
    noise = _seed_noise(results, record.retrains, subsets)
    trained = results.trained_by(record.subset_tasks)
    is_better = verdict.answer == "better" if verdict else record.beats_baseline
    # Any model passes a baseline on many subsets by luck, so that alone makes nothing reliable.
    may_be_reliable = (is_better or tolerance != record.baseline_error) and not statuses[Status.PENDING]
    may_be_reliable = may_be_reliable and not labels.all_leaks
    summary = Summary(
        verdict=verdict,
        by_group=store.find("by_group", list[GroupResult]) or [],
        by_series=store.find("by_series", list[GroupResult]) or [],
        linear_reference=store.find("linear_reference", LinearReference),
        tolerance_is_baseline=mark.is_baseline,
        tolerance_multiple=mark.multiple,
        run_command=record.command,
        model=record.model,
        **vars(
            About.of(
                labels,
                record.version,
                command if asked_again else record.command,
                record.horizon,
                record.score,
                record.withheld,
            )
        ),
        finished=evidence.finished,
        groups=list(labels.groups),
        test_groups=list(labels.test_groups),
        testing=record.testing,
        train_rows=int(record.group_rows.sum()),
        test_rows=record.test_rows,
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
        statuses=dict(zip(STATUS_NAMES, statuses, strict=True)),
        seconds=effort.seconds,
        passed_share=share,
        passed_share_interval=interval,
        passed_share_basis=evidence.basis,
        reliable_from=reliable_from(curve, subsets.sampled) if may_be_reliable else None,
        full_model=_full_model(subsets),
        minimal_passing=subsets.named(borders.minimal_passing, labels.groups),
        maximal_failing=subsets.named(borders.maximal_failing, labels.groups),
        minimal_passing_status=STATUS_NAMES[subsets.status[borders.minimal_passing]].tolist(),
        maximal_failing_status=STATUS_NAMES[subsets.status[borders.maximal_failing]].tolist(),
        borders_cross=borders.cross,
        borders_measured=statuses[Status.MEASURED] == record.subsets,
        pruning=evidence.pruning,
        monotonicity=steps.monotonicity,
        train_test=train_test,
        train_test_shares=train_test_shares,
        by_size=curve,
        by_tolerance=evidence.shares.curve([tolerance, record.baseline_error]) if evidence.fair else [],
        group_values=values,
        harmful_groups=[each.group for each in harm.unusual if each.harmful],
        unusual_groups=harm.unusual,
        harm_not_tested=harm.not_tested,
        more_groups=more_groups(subsets, cube, verdict),
        seed_noise=noise,
        unrepeatable=store.find("unrepeatable", str),
        workers=effort.tallies(trained),
        coordinator_trained=trained.get(COORDINATOR, 0),
    )
    return Findings(summary, evidence, store, asked_again)


def _train_test(evidence: Evidence) -> tuple[TrainTest, dict[str, Share] | None]:
    subsets = evidence.subsets
    fits, passes = subsets.train_error <= subsets.limit, subsets.passed == PASS
    cells = {
        "both_pass": fits & passes,
        "train_only": fits & ~passes,
        "test_only": ~fits & passes,
        "both_fail": ~fits & ~passes,
    }
    counts = TrainTest(
        **{name: int(np.count_nonzero(cell & subsets.measured)) for name, cell in cells.items()}
    )
    if not evidence.fair:
        return counts, None
    return counts, {
        name: share for name, cell in cells.items() if (share := evidence.shares.of(cell))
    } or None


def _full_model(subsets: Subsets) -> FullModel | None:
    if subsets.sizes[-1] < len(subsets.group_rows) or not subsets.measured[-1]:
        return None
    train_error = float(subsets.train_error[-1])
    return FullModel(train_error if math.isfinite(train_error) else None, float(subsets.test_error[-1]))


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
