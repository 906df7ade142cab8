"""A round robin: from a problem and a question to a full store. The command and the API both use this."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from fullrobin.common import VERSION
from fullrobin.common.arrays import Tasks
from fullrobin.common.dataset import Problem
from fullrobin.common.job import Job, Workload
from fullrobin.common.learners.evaluate import check_learner
from fullrobin.common.metrics import baseline_error, baseline_name, metrics_for
from fullrobin.coordinator.backends.choice import Where
from fullrobin.coordinator.engine.driver import drive
from fullrobin.coordinator.engine.identity import identify
from fullrobin.coordinator.engine.progress import Board, Watcher
from fullrobin.coordinator.engine.results import Results
from fullrobin.coordinator.engine.search import FixedSearch, Search
from fullrobin.coordinator.engine.store import Store
from fullrobin.coordinator.rng import rng
from fullrobin.coordinator.roundrobin.question import Question, choose_strategy, parse_tolerance, subset_count
from fullrobin.coordinator.roundrobin.record import Conclusion, Record, sample_entries, store_conclusion
from fullrobin.coordinator.roundrobin.search.guided import Guide
from fullrobin.coordinator.roundrobin.search.hansel import HanselPass
from fullrobin.coordinator.roundrobin.search.sample import Sample, draw_sample
from fullrobin.coordinator.roundrobin.search.searches import AuditedSearch, CompleteSearch, trainable_vectors
from fullrobin.coordinator.roundrobin.search.status import UNKNOWN, Status, Statuses, statuses_of

TYPICAL_SUBSETS = 10


class RoundRobin:
    """Making one checks everything, and neither trains nor writes."""

    def __init__(
        self,
        problem: Problem,
        question: Question,
        options: dict[str, Any] | None = None,
        command: str | None = None,
    ) -> None:
        data, labels = problem.dataset, problem.labels
        complement = data.tests_on_complement
        strategy = choose_strategy(question, data.groups, complement)
        check_learner(question.learner)
        metric = question.metric or metrics_for(data)[0]
        subsets = subset_count(data.groups, complement)
        self._sample: Sample | None = None
        if strategy.search == "sample" and strategy.budget is not None and strategy.budget < subsets:
            self._sample = draw_sample(data.groups, complement, strategy.budget, question.seed)
        plan = None if self._sample is None else self._sample.members.astype(np.uint16)
        self.typical_tasks = _typical_tasks(self._sample, subsets, question.seed)
        # Twice each, so that seed noise shows even where the search never trains the subset itself.
        retrains = tuple(self.typical_tasks.tolist() * 2) if question.learner.built_in else ()
        self.workload = Workload(
            data, Job(question.learner, metric, question.seed, question.repeats, plan, retrains)
        )
        baseline = baseline_error(data, metric)
        self.record = Record(
            version=VERSION,
            command=command,
            labels=labels,
            group_rows=data.group_rows.tolist(),
            test_rows=int(data.is_test.sum()),
            testing="complement" if complement else "groups" if labels.test_groups else "file",
            learner=question.learner.name,
            params=question.learner.params,
            repeats=question.repeats,
            seed=question.seed,
            retrains=retrains,
            metric=metric,
            tolerance=parse_tolerance(question.tolerance, baseline),
            baseline=baseline_name(data, metric),
            baseline_error=baseline,
            strategy=strategy,
        )
        settings = {
            "--tolerance": "baseline" if self.record.tolerance == baseline else self.record.tolerance,
            **{f"--{name}": value for name, value in vars(strategy).items()},
        }
        self.identity = identify(self.workload, labels, settings, options or {})

    @property
    def most_trainings(self) -> int:
        record, strategy = self.record, self.record.strategy
        most = strategy.budget or record.subsets
        if strategy.search == "hansel":
            most = math.comb(record.groups + 1, record.groups // 2 + 1)  # Hansel's bound.
        return min(most + (strategy.audit + record.groups + 1 if strategy.audit else 0), record.subsets)

    def open_store(self, folder: Path | None) -> Store:
        return Store.for_job(
            folder, "run", self.identity, {"record": self.record, **sample_entries(self._sample)}
        )

    def run(self, store: Store, where: Where, watcher: Watcher) -> None:
        """Train what the store lacks."""
        search = self._search()
        results = store.results(self.workload.task_count)
        drive(search, self.workload, results, store, where.open, watcher, self._board(search, results))
        if isinstance(search, AuditedSearch):
            store_conclusion(store, Conclusion(search.guesses, search.audited))

    def _search(self) -> Search:
        record, strategy = self.record, self.record.strategy
        if self._sample is not None:
            return FixedSearch(np.arange(len(self._sample.members)), "sampling")
        trainable = trainable_vectors(record.groups, record.complement)
        if strategy.audit is None:
            return CompleteSearch(trainable, record.tolerance, record.seed)
        if strategy.budget is None:
            return AuditedSearch(
                HanselPass(trainable, record.tolerance), trainable, strategy.audit, record.seed
            )
        guide = Guide(np.array(record.group_rows), record.tolerance, strategy.budget, record.seed)
        return AuditedSearch(guide, trainable, strategy.audit, record.seed)

    def _board(self, search: Search, results: Results) -> Board:
        record, sample, tasks = self.record, self._sample, slice(self.workload.first_retrain)
        guesses = search.guesses if isinstance(search, CompleteSearch | AuditedSearch) else None
        guessed = Status.PREDICTED if record.strategy.search == "guided" else Status.INFERRED

        def verdicts() -> Statuses:
            return statuses_of(
                results.test_error[tasks], results.done[tasks], record.tolerance, guesses, guessed
            )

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


def _typical_tasks(sample: Sample | None, subsets: int, seed: int) -> Tasks:
    """A few subsets, drawn uniformly."""
    if sample is not None:
        return np.flatnonzero(sample.uniform)[:TYPICAL_SUBSETS]
    return np.array(
        sorted(set(rng(seed, "typical").randint(1, subsets + 1, TYPICAL_SUBSETS).tolist())), np.int64
    )
