"""A store, read as rows of subsets and as strata: what was measured, and what it may stand for."""

from dataclasses import dataclass

import numpy as np

from fullrobin.common.arrays import Bools, Floats, Tasks
from fullrobin.coordinator.engine.results import Results
from fullrobin.coordinator.engine.store import Store
from fullrobin.coordinator.roundrobin.findings.shares import Shares, Stratum
from fullrobin.coordinator.roundrobin.findings.subsets import Subsets
from fullrobin.coordinator.roundrobin.findings.summary import Basis, Pruning
from fullrobin.coordinator.roundrobin.record import Conclusion, Record
from fullrobin.coordinator.roundrobin.search.hansel import replayed, still_settled
from fullrobin.coordinator.roundrobin.search.sample import Sample
from fullrobin.coordinator.roundrobin.search.searches import trainable_vectors
from fullrobin.coordinator.roundrobin.search.status import (
    FAIL,
    PASS,
    UNKNOWN,
    Guesses,
    Status,
    Statuses,
    statuses_of,
)


@dataclass(frozen=True, eq=False)
class Evidence:
    results: Results
    subsets: Subsets
    last_task: int
    """The task of the last row, which is the full set if that has a row."""
    shares: Shares
    basis: Basis
    finished: bool
    pruning: Pruning | None = None
    uniform: Bools | None = None
    """In a sample, the rows that were drawn uniformly."""


def read_evidence(store: Store, record: Record, tolerance: float) -> Evidence:
    if record.sample is not None:
        return _of_sample(record, store.results, record.sample, tolerance)
    conclusion = store.get("conclusion", Conclusion) if store.has("conclusion") else None
    return _of_lattice(record, store.results, conclusion, tolerance)


def _of_sample(record: Record, results: Results, sample: Sample, tolerance: float) -> Evidence:
    tasks: Tasks = np.lexsort(sample.members.T[::-1])
    errors, uniform = results.of("test_error", tasks), sample.uniform[tasks]
    verdicts = statuses_of(errors, results.done[tasks], tolerance, None, Status.PENDING)
    packed = np.ascontiguousarray(np.packbits(sample.members[tasks], axis=1))
    subsets = Subsets(
        record.splits,
        record.group_rows,
        True,
        packed,
        verdicts.status,
        verdicts.passed,
        results.of("train_error", tasks),
        errors,
    )
    shares = Shares([Stratum(record.subsets, _measured(errors[uniform]))])
    return Evidence(
        results, subsets, int(tasks[-1]), shares, "sampled", bool(results.done[tasks].all()), uniform=uniform
    )


def _of_lattice(
    record: Record, results: Results, conclusion: Conclusion | None, tolerance: float
) -> Evidence:
    search, vectors, rows = record.config.search, slice(1 << record.groups), slice(1, record.subsets + 1)
    errors, done = results.of("test_error", vectors), results.done[vectors]
    guesses_hold = conclusion is not None and tolerance == record.tolerance
    guesses: Guesses | None = None
    if conclusion is not None and guesses_hold:
        guesses = conclusion.guesses
    elif search == "hansel":
        guesses = still_settled(errors, tolerance)
    verdicts = statuses_of(
        errors, done, tolerance, guesses, Status.PREDICTED if search == "guided" else Status.INFERRED
    )
    aligned = np.arange(1, record.subsets + 1, dtype=np.uint32) << np.uint32(32 - record.groups)
    packed = np.ascontiguousarray(
        aligned.astype(">u4").view(np.uint8).reshape(-1, 4)[:, : -(-record.groups // 8)]
    )
    subsets = Subsets(
        record.splits,
        record.group_rows,
        False,
        packed,
        verdicts.status[rows],
        verdicts.passed[rows],
        results.of("train_error", rows),
        errors[rows],
    )
    basis: Basis
    if conclusion is not None and len(conclusion.audited):
        shares, basis = _audited_shares(errors, done, conclusion, guesses_hold), "audited"
    else:
        shares = _unaudited_shares(subsets)
        basis = "unaudited" if guesses_hold and (subsets.passed != UNKNOWN).all() else "partial"
    pruning = None if search == "guided" else _pruning(record, results, verdicts, tolerance)
    finished = conclusion is not None or bool(done[rows].all())
    return Evidence(
        results, subsets, record.subsets, shares, "measured" if shares.exact else basis, finished, pruning
    )


def _audited_shares(errors: Floats, done: Bools, conclusion: Conclusion, guesses_hold: bool) -> Shares:
    """The audit's uniform draws stand for the unchecked subsets that were guessed as they were."""
    drawn = np.zeros_like(done)
    drawn[conclusion.audited] = True
    chosen = _measured(errors[~drawn])
    strata = [Stratum(len(chosen), chosen)]
    for verdict in (FAIL, PASS):
        guessed = conclusion.guesses == verdict
        sample = _measured(errors[guessed & drawn])
        unchecked = int(np.count_nonzero(guessed & ~done))
        strata.append(Stratum(len(sample) + unchecked, sample, verdict if guesses_hold else None))
    return Shares(strata)


def _unaudited_shares(subsets: Subsets) -> Shares:
    measured = _measured(subsets.test_error)
    unmeasured = subsets.passed[subsets.status != Status.MEASURED]
    guessed = [
        Stratum(
            int(np.count_nonzero(unmeasured == verdict)), np.empty(0), None if verdict == UNKNOWN else verdict
        )
        for verdict in (FAIL, PASS, UNKNOWN)
    ]
    return Shares([Stratum(len(measured), measured), *guessed])


def _pruning(record: Record, results: Results, verdicts: Statuses, tolerance: float) -> Pruning | None:
    hansel = replayed(results, trainable_vectors(record.splits), tolerance)
    if hansel is None:
        return None
    inferred = hansel.guesses != UNKNOWN
    checked = inferred & (verdicts.status == Status.MEASURED)
    wrong = checked & (hansel.guesses != verdicts.passed)
    return Pruning(hansel.trainings, int(wrong.sum()), int(inferred.sum()), int(checked.sum()))


def _measured(errors: Floats) -> Floats:
    known: Floats = errors[~np.isnan(errors)]
    return known
