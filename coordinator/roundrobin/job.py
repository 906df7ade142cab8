"""A round robin as a job: from a problem and its settings to the tasks to train."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from fullrobin.common import VERSION
from fullrobin.common.arrays import Floats, Tasks
from fullrobin.common.config import GUESSING_SEARCHES, RoundRobinConfig
from fullrobin.common.dataset import Problem
from fullrobin.common.errors import InputError
from fullrobin.common.learners.evaluate import check_learner
from fullrobin.common.metrics import baseline_error, baseline_name, baseline_predictions, row_losses
from fullrobin.common.workload import Workload
from fullrobin.coordinator.backends.base import Notify
from fullrobin.coordinator.engine.identity import identify
from fullrobin.coordinator.engine.lifecycle import Job
from fullrobin.coordinator.engine.progress import Board
from fullrobin.coordinator.engine.results import Results
from fullrobin.coordinator.engine.search import FixedSearch, Rounds, Search
from fullrobin.coordinator.engine.store import Store
from fullrobin.coordinator.rng import rng
from fullrobin.coordinator.roundrobin.findings.conclude import Findings, conclude
from fullrobin.coordinator.roundrobin.record import Conclusion, Record
from fullrobin.coordinator.roundrobin.search.guided import Guide
from fullrobin.coordinator.roundrobin.search.hansel import HanselPass
from fullrobin.coordinator.roundrobin.search.sample import Sample, draw_sample
from fullrobin.coordinator.roundrobin.search.searches import AuditedSearch, CompleteSearch, trainable_vectors
from fullrobin.coordinator.roundrobin.search.status import UNKNOWN, Status, Statuses, statuses_of

TYPICAL_SUBSETS = 10
TEST_BLOCKS = 20


class RoundRobin(Job[Findings]):
    kind = "run"

    def __init__(
        self,
        problem: Problem,
        config: RoundRobinConfig,
        options: dict[str, Any] | None = None,
        command: str | None = None,
    ) -> None:
        data, splits, learner = problem.dataset, problem.dataset.splits, config.learner
        config = config.settled(splits.training_groups, splits.subsets, data.classes)
        if config.search in GUESSING_SEARCHES and not splits.held_back:
            raise InputError(
                f"--test complement gives each subset its own test rows, so --search {config.search} cannot "
                "guess from one to another. Use complete or sample."
            )
        check_learner(learner)
        sample, plan, full, metric = None, None, [splits.subsets], str(config.metric)
        if config.search == "sample" and config.budget and config.budget < splits.subsets:
            sample = draw_sample(splits, config.budget, learner.seed)
            plan, full = sample.members.astype(np.uint16), np.flatnonzero(sample.members.all(axis=1)).tolist()
        self.typical_tasks = _typical_tasks(sample, splits.subsets, learner.seed)
        # Twice each, so that seed noise shows even where the search never trains the subset itself.
        retrains = tuple(self.typical_tasks.tolist() * 2) if learner.traits.seed_matters else ()
        self.workload = Workload(
            data, learner, metric, plan, retrains, tuple(full) if splits.held_back else ()
        )
        self.record = Record(
            version=VERSION,
            command=command,
            labels=problem.labels,
            splits=splits,
            config=replace(config, learner=learner.named),
            retrains=retrains,
            baseline=baseline_name(data, metric),
            baseline_error=baseline_error(data, metric),
            sample=sample,
        )
        self.entries = {"record": self.record}
        self.identity = identify(self.workload, problem.labels, config, options)

    @property
    def most_trainings(self) -> int:
        record, config = self.record, self.record.config
        most = config.budget or record.subsets
        if config.search == "hansel":
            most = math.comb(record.groups + 1, record.groups // 2 + 1)  # Hansel's bound.
        return min(most + (config.audit + record.groups + 1 if config.audit else 0), record.subsets)

    def search(self, store: Store, notify: Notify) -> tuple[Search, Board]:
        chooser = self._chooser()
        return _WholeRun(self, chooser, store), self._board(chooser, store.results)

    def conclude(self, store: Store) -> Findings:
        return conclude(store)

    def block_gains(self, predictions: Floats) -> Floats:
        """The baseline's mean loss less the model's, in blocks, since neighbouring rows err together."""
        data, metric = self.workload.dataset, self.workload.metric
        y, guesses = data.y[data.is_held_back], baseline_predictions(data, metric)[data.is_held_back]
        gains = row_losses(metric, y, guesses) - row_losses(metric, y, predictions)
        return np.array([block.mean() for block in np.array_split(gains, min(TEST_BLOCKS, len(y)))])

    def _chooser(self) -> Search:
        record, config = self.record, self.record.config
        if record.sample is not None:
            return FixedSearch(np.arange(len(record.sample.members)), "sampling")
        trainable, seed = trainable_vectors(record.splits), config.learner.seed
        if config.search not in GUESSING_SEARCHES:
            return CompleteSearch(trainable, record.tolerance, seed)
        guesser = (
            HanselPass(trainable, record.tolerance)
            if config.search == "hansel"
            else Guide(record.group_rows, record.tolerance, config.budget or 0, seed)
        )
        return AuditedSearch(guesser, trainable, config.audit or 0, seed)

    def _board(self, search: Search, results: Results) -> Board:
        record, sample, tasks = self.record, self.record.sample, self.record.subset_tasks
        guesses = search.guesses if isinstance(search, CompleteSearch | AuditedSearch) else None
        guessed = Status.PREDICTED if record.config.search == "guided" else Status.INFERRED

        def verdicts() -> Statuses:
            errors = results.of("test_error", tasks)
            return statuses_of(errors, results.done[tasks], record.tolerance, guesses, guessed)

        def provisional_share(verdicts: Statuses) -> float | None:
            passed = verdicts.passed if sample is None else verdicts.passed[sample.uniform]
            known = np.count_nonzero(passed != UNKNOWN)
            # The Hansel pass settles subsets in no random order, so a part of its answer says little.
            enough = 0.9 * record.subsets if sample is None else 30
            return np.count_nonzero(passed > 0) / known if known >= enough else None

        return Board(
            record.labels.groups,
            record.metric,
            record.tolerance,
            record.baseline_error,
            sample is not None,
            verdicts,
            provisional_share,
        )


class _WholeRun(Search):
    """The chosen search, and then the retrains. It stores what only a search or the table can tell."""

    def __init__(self, job: RoundRobin, chooser: Search, store: Store) -> None:
        super().__init__()
        self._job, self._chooser, self._store = job, chooser, store
        self.spare, self.probes, self.counted = chooser.spare, chooser.probes, job.workload.first_retrain

    @property
    def planned(self) -> int:  # type: ignore[override]
        return self._chooser.planned

    def rounds(self) -> Rounds:
        chooser, store, workload = self._chooser, self._store, self._job.workload
        while (tasks := chooser.ask()) is not None:
            self.phase = chooser.phase
            chooser.tell((yield tasks))
        self.phase = "measuring seed noise"
        yield np.arange(workload.first_retrain, workload.task_count)
        if isinstance(chooser, AuditedSearch):
            store.put("conclusion", Conclusion(chooser.guesses, chooser.audited))
        for extras in store.results.extras.values():
            store.put("block_gains", self._job.block_gains(extras["held_out"]))
        store.commit()


def _typical_tasks(sample: Sample | None, subsets: int, seed: int) -> Tasks:
    """A few subsets, drawn uniformly."""
    if sample is not None:
        return np.flatnonzero(sample.uniform)[:TYPICAL_SUBSETS]
    return np.array(
        sorted(set(rng(seed, "typical").randint(1, subsets + 1, TYPICAL_SUBSETS).tolist())), np.int64
    )
