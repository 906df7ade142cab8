"""A store, read as rows of subsets and as strata: what was measured, and what it may stand for."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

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
    PassMark,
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
    """Sorted."""
    passes: int
    """How many of them pass the run's own mark."""
    guess: float | None = None
    """The share to assume if none was drawn."""

    @staticmethod
    def of(subsets: Subsets, which: Bools, population: int | None = None) -> "Stratum":
        """Those of them that were measured, as all there are unless a population is given."""
        measured = which & (subsets.status == Status.MEASURED)
        errors, passes = np.sort(subsets.test_error[measured]), np.count_nonzero(subsets.passed[measured])
        return Stratum(len(errors) if population is None else population, errors, int(passes))


class Shares:
    """The share of all subsets that passes, at any tolerance, from whatever was measured."""

    def __init__(self, strata: list[Stratum]) -> None:
        self._strata = [stratum for stratum in strata if stratum.population]
        self._total = sum(stratum.population for stratum in strata)

    @property
    def exact(self) -> bool:
        return all(len(stratum.errors) == stratum.population for stratum in self._strata)

    def at(self, tolerance: float | None = None) -> tuple[float | None, Interval | None]:
        """The share, by default at the run's own mark, and its interval unless it is exact."""
        passes = [
            stratum.passes if tolerance is None else int(stratum.errors.searchsorted(tolerance, "right"))
            for stratum in self._strata
        ]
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
        unguessed = Shares([replace(stratum, guess=None) for stratum in self._strata])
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
    shares: Shares
    basis: Basis
    finished: bool
    pruning: Pruning | None = None
    uniform: Bools | None = None
    """In a sample, the rows that were drawn uniformly."""


def read_evidence(store: Store, record: Record, mark: PassMark) -> Evidence:
    if record.sample is not None:
        return _of_sample(record, store.results, record.sample, mark)
    return _of_lattice(record, store.results, store.find("conclusion", Conclusion), mark)


def _subsets(
    record: Record, results: Results, mark: PassMark, tasks: Tasks, packed: NDArray[np.uint8], known: Statuses
) -> Subsets:
    has_own = "baseline_error" in results.schema.shapes
    return Subsets(
        splits=record.splits,
        group_rows=record.group_rows,
        sampled=record.sample is not None,
        packed=np.ascontiguousarray(packed),
        status=known.status,
        passed=known.passed,
        train_error=results.of("train_error", tasks),
        test_error=results.of("test_error", tasks),
        baseline_error=np.broadcast_to(
            results.of("baseline_error", tasks) if has_own else record.baseline_error, tasks.shape
        ),
        limit=np.broadcast_to(mark.limits(results, tasks), tasks.shape),
        tasks=tasks,
    )


def _of_sample(record: Record, results: Results, sample: Sample, mark: PassMark) -> Evidence:
    tasks: Tasks = np.lexsort(sample.members.T[::-1])
    known = statuses_of(mark.margins(results, tasks), results.done[tasks], None, Status.PENDING)
    subsets = _subsets(record, results, mark, tasks, np.packbits(sample.members[tasks], axis=1), known)
    finished = bool(results.done[: len(results.done) - len(record.retrains)].all())
    if len(tasks) == record.subsets:
        shares = _unaudited_shares(subsets)
        return Evidence(results, subsets, shares, "measured" if shares.exact else "partial", finished)
    uniform = sample.uniform[tasks]
    shares = Shares([Stratum.of(subsets, uniform, record.subsets)])
    return Evidence(
        results, subsets, shares, "sampled" if uniform.any() else "partial", finished, uniform=uniform
    )


def _of_lattice(record: Record, results: Results, conclusion: Conclusion | None, mark: PassMark) -> Evidence:
    search, vectors, rows = record.config.search, record.subset_tasks, slice(1, record.subsets + 1)
    margins, done = mark.margins(results, vectors), results.done[vectors]
    guesses_hold = conclusion is not None and mark == record.pass_mark()
    guesses: Guesses | None = None
    if conclusion is not None and guesses_hold:
        guesses = conclusion.guesses
    elif search == "hansel":
        guesses = still_settled(margins)
    known = statuses_of(margins, done, guesses, Status.PREDICTED if search == "guided" else Status.INFERRED)
    tasks = np.arange(1, record.subsets + 1)
    aligned = (tasks << 32 - record.groups).astype(">u4").view(np.uint8).reshape(-1, 4)
    packed = aligned[:, : -(-record.groups // 8)]
    subsets = _subsets(record, results, mark, tasks, packed, Statuses(known.status[rows], known.passed[rows]))
    basis: Basis
    if conclusion is not None and len(conclusion.audited):
        shares, basis = _audited_shares(subsets, conclusion, guesses_hold), "audited"
    else:
        shares = _unaudited_shares(subsets)
        basis = "unaudited" if guesses_hold and (subsets.passed != UNKNOWN).all() else "partial"
    pruning = None if search == "guided" else _pruning(record, results, known, mark)
    folds = results.done[len(done) : len(results.done) - len(record.retrains)]
    finished = conclusion is not None or bool(done[rows].all() and folds.all())
    return Evidence(results, subsets, shares, "measured" if shares.exact else basis, finished, pruning)


def _audited_shares(subsets: Subsets, conclusion: Conclusion, guesses_hold: bool) -> Shares:
    """The audit's uniform draws stand for the unchecked subsets that were guessed as they were."""
    drawn = np.zeros(len(subsets), np.bool_)
    drawn[conclusion.audited - 1] = True
    untrained = (subsets.status != Status.MEASURED) & (subsets.status != Status.FAILED)
    strata = [Stratum.of(subsets, ~drawn)]
    for side in (FAIL, PASS):
        guessed = conclusion.guesses[subsets.tasks] == side
        checked = Stratum.of(subsets, guessed & drawn)
        population = checked.population + int(np.count_nonzero(guessed & untrained))
        strata.append(replace(checked, population=population, guess=side if guesses_hold else None))
    return Shares(strata)


def _unaudited_shares(subsets: Subsets) -> Shares:
    unmeasured = subsets.passed[subsets.status != Status.MEASURED]
    guessed = [
        Stratum(int(np.count_nonzero(unmeasured == side)), np.empty(0), 0, None if side == UNKNOWN else side)
        for side in (FAIL, PASS, UNKNOWN)
    ]
    return Shares([Stratum.of(subsets, subsets.status == Status.MEASURED), *guessed])


def _pruning(record: Record, results: Results, known: Statuses, mark: PassMark) -> Pruning | None:
    hansel = replayed(results, trainable_vectors(record.splits), mark)
    if hansel is None:
        return None
    inferred = hansel.guesses != UNKNOWN
    checked = inferred & (known.status == Status.MEASURED)
    wrong = checked & (hansel.guesses != known.passed)
    return Pruning(hansel.trainings, int(wrong.sum()), int(inferred.sum()), int(checked.sum()))
