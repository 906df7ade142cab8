"""A store, read as rows of subsets and as strata: what was measured, and what it may stand for."""

import math
from dataclasses import dataclass

import numpy as np

from fullrobin.common.arrays import Bools, Floats, Tasks
from fullrobin.coordinator.engine.results import Results
from fullrobin.coordinator.engine.store import Store
from fullrobin.coordinator.inference import Interval, share_interval
from fullrobin.coordinator.roundrobin.findings.subsets import Subsets
from fullrobin.coordinator.roundrobin.findings.summary import Basis, Pruning, ToleranceRow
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

TOLERANCE_STEPS = 40


@dataclass(frozen=True, eq=False)
class Stratum:
    """Some of the subsets, and the errors of a uniform sample of them: perhaps all, perhaps none."""

    population: int
    errors: Floats
    guess: float | None = None
    """The share to assume if none was drawn."""


class Shares:
    """The share of all subsets that passes, at any tolerance, from whatever was measured."""

    def __init__(self, strata: list[Stratum]) -> None:
        self._strata = [Stratum(s.population, np.sort(s.errors), s.guess) for s in strata if s.population]
        self._total = sum(stratum.population for stratum in strata)

    @property
    def exact(self) -> bool:
        return all(len(stratum.errors) == stratum.population for stratum in self._strata)

    def at(self, tolerance: float) -> tuple[float | None, Interval | None]:
        """The share, and its interval unless it is exact."""
        passes = [int(np.searchsorted(stratum.errors, tolerance, side="right")) for stratum in self._strata]
        if self.exact:
            return (sum(passes) / self._total if self._total else None), None
        estimate = known = unseen = 0.0
        sampled, below, above = 0.0, 0.0, 0.0
        for stratum, passed in zip(self._strata, passes, strict=True):
            weight, drawn = stratum.population / self._total, len(stratum.errors)
            share = passed / drawn if drawn else stratum.guess
            if share is not None:
                estimate += weight * share
                known += weight
            if drawn:
                # Strata are sampled independently, so their margins add in squares.
                low, high = share_interval(passed, drawn, stratum.population)
                sampled += weight * passed / drawn
                below = math.hypot(below, weight * (passed / drawn - low))
                above = math.hypot(above, weight * (high - passed / drawn))
            else:
                unseen += weight
        if not known:
            return None, (0.0, 1.0)
        share = min(estimate / known, 1.0)
        return share, (min(max(sampled - below, 0.0), share), max(min(sampled + above + unseen, 1.0), share))

    def curve(self, also: list[float]) -> list[ToleranceRow]:
        """At tolerances spread over the measured errors, and at some others."""
        errors = np.concatenate([np.empty(0), *(stratum.errors for stratum in self._strata)])
        if not len(errors):
            return []
        steps = np.sort(errors)[np.linspace(0, len(errors) - 1, TOLERANCE_STEPS + 1).astype(np.int64)]
        # A guess holds only at the tolerance that it was made for.
        unguessed = Shares([Stratum(stratum.population, stratum.errors) for stratum in self._strata])
        rows = [(tolerance, *unguessed.at(tolerance)) for tolerance in sorted({*steps.tolist(), *also})]
        return [
            ToleranceRow(tolerance, share, interval)
            for tolerance, share, interval in rows
            if share is not None
        ]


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
