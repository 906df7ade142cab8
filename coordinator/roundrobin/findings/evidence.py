"""A store, read as rows of subsets and as strata: what was measured, and what it may stand for."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from fullrobin.common.arrays import Bools, Floats, Ints, Tasks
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
    PassMark,
    Status,
    Statuses,
    statuses_of,
)


@dataclass(frozen=True, eq=False)
class Strata:
    """Of a lattice. The measured subsets of a stratum are all of it, a uniform sample of it, or none."""

    of_row: NDArray[np.int8]
    guesses: tuple[float | None, ...]
    """By stratum. A row of any other number counts for nothing."""

    def shares(self, subsets: Subsets, rows: Ints) -> Shares:
        numbers = self.of_row[rows]
        parts = [rows[numbers == number] for number in range(len(self.guesses))]
        return Shares(
            subsets,
            [
                Stratum(len(part), part[subsets.measured[part]], guess)
                for part, guess in zip(parts, self.guesses, strict=True)
            ],
        )


@dataclass(frozen=True, eq=False)
class Evidence:
    results: Results
    subsets: Subsets
    shares: Shares
    basis: Basis
    finished: bool
    strata: Strata | None = None
    """None in a sample."""
    pruning: Pruning | None = None
    uniform: Bools | None = None
    """In a sample, the rows that were drawn uniformly."""

    @property
    def fair(self) -> bool:
        """Whether figures over all subsets can be had."""
        return self.subsets.all_trained or self.shares.fair()

    def with_errors(self, errors: Floats) -> "Evidence":
        """With those in the place of the test errors."""
        subsets = replace(self.subsets, test_error=errors)
        return replace(self, subsets=subsets, shares=self.shares.over(subsets))

    def of_size(self, size: int) -> Shares:
        """The subsets with so many groups, less those whose trainings failed."""
        subsets = self.subsets
        rows = np.flatnonzero(subsets.sizes == size)
        sound = rows[subsets.status[rows] != int(Status.FAILED)]
        if self.strata:
            return self.strata.shares(subsets, sound)
        population = math.comb(len(subsets.group_rows), size) - len(rows) + len(sound)
        return Shares(subsets, [Stratum(population, subsets.of_size(size))])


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
        shares = _unaudited(subsets).shares(subsets, np.arange(len(subsets)))
        return Evidence(results, subsets, shares, "measured" if shares.exact else "partial", finished)
    uniform = sample.uniform[tasks]
    shares = Shares(subsets, [Stratum(record.subsets, np.flatnonzero(uniform & subsets.measured))])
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
        strata, basis = _audited(subsets, conclusion, guesses_hold), "audited"
    else:
        strata = _unaudited(subsets)
        basis = "unaudited" if guesses_hold and (subsets.passed != UNKNOWN).all() else "partial"
    pruning = None if search == "guided" else _pruning(record, results, known, mark)
    folds = results.done[len(done) : len(results.done) - len(record.retrains)]
    finished = conclusion is not None or bool(done[rows].all() and folds.all())
    shares = strata.shares(subsets, np.arange(len(subsets)))
    return Evidence(
        results, subsets, shares, "measured" if shares.exact else basis, finished, strata, pruning
    )


def _audited(subsets: Subsets, conclusion: Conclusion, guesses_hold: bool) -> Strata:
    """The audit's uniform draws stand for the unchecked subsets that were guessed as they were."""
    chosen = subsets.measured.copy()
    chosen[conclusion.audited - 1] = False
    guessed = np.where(
        subsets.status == int(Status.FAILED), np.int8(UNKNOWN), conclusion.guesses[subsets.tasks]
    )
    return Strata(np.where(chosen, np.int8(2), guessed), (FAIL, PASS, None) if guesses_hold else (None,) * 3)


def _unaudited(subsets: Subsets) -> Strata:
    """Guessed to fail, guessed to pass, unknown, and measured."""
    return Strata(
        np.where(subsets.measured, np.int8(3), subsets.passed % np.int8(3)), (FAIL, PASS, None, None)
    )


def _pruning(record: Record, results: Results, known: Statuses, mark: PassMark) -> Pruning | None:
    hansel = replayed(results, trainable_vectors(record.splits), mark)
    if hansel is None:
        return None
    inferred = hansel.guesses != UNKNOWN
    checked = inferred & (known.status == Status.MEASURED)
    wrong = checked & (hansel.guesses != known.passed)
    return Pruning(hansel.trainings, int(wrong.sum()), int(inferred.sum()), int(checked.sum()))
