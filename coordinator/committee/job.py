"""A committee as a job of ordinary tasks: planning it, and what its store keeps."""

from dataclasses import replace
from typing import Any

import numpy as np

from fullrobin.common.config import CommitteeConfig
from fullrobin.common.dataset import Dataset, Problem
from fullrobin.common.errors import InputError
from fullrobin.common.learners.evaluate import model_width, settled_learner
from fullrobin.common.limits import MAX_COMMITTEE_ROWS, MAX_NUMBERS, MAX_NUMBERS_EACH
from fullrobin.common.metrics.choice import metric_for
from fullrobin.common.workload import Workload
from fullrobin.coordinator.backends.base import Notify
from fullrobin.coordinator.committee.estimates import Sample
from fullrobin.coordinator.committee.plans import draw_plan, least_trainings
from fullrobin.coordinator.committee.summary import Committee, conclude, scores_of
from fullrobin.coordinator.engine.identity import identify, users_baseline
from fullrobin.coordinator.engine.lifecycle import Job
from fullrobin.coordinator.engine.search import FixedSearch, Search
from fullrobin.coordinator.engine.store import Store
from fullrobin.coordinator.evaluation.rivals import check_baseline


class CommitteeJob(Job[Committee]):
    kind = "committee"

    def __init__(
        self,
        problem: Problem,
        config: CommitteeConfig,
        encoding: Any = None,
        options: dict[str, Any] | None = None,
        command: str | None = None,
    ) -> None:
        """`encoding` is what the tables need to make the same inputs from new rows. It is only stored."""
        data, learner = problem.dataset, config.learner
        if data.groups < 2:
            raise InputError("A committee needs at least 2 rows or groups, so that it can leave one out.")
        if len(data.y) > MAX_COMMITTEE_ROWS:
            raise InputError(
                f"A committee takes up to {MAX_COMMITTEE_ROWS:,} rows, and the table has {len(data.y):,}. "
                "With so many, plain test rows give a good estimate: see `fullrobin run`."
            )
        learner = settled_learner(learner, data)
        # Spelt out, so that stored weights keep their meaning when a default changes.
        learner = replace(learner, params=learner.settings())
        config = replace(config, learner=learner).settled(data.groups, data.classes)
        metric = metric_for(config.loss, problem)
        config = replace(config, loss=metric.name)
        if metric.is_of_counts and config.fuser == "olc":
            raise InputError("The fuser olc can predict a negative count. Choose another, or another metric.")
        are_times = problem.scope == "later periods"
        _check_size(data, config, are_times)
        plan, layout = draw_plan(data, config, learner.seed, are_times)
        tested = np.arange(layout.stages[0].first_row if layout.stages else 0, len(data.y))
        check_baseline(problem, metric, tested)
        sample = Sample(
            problem.row_numbers,
            problem.moments,
            problem.horizon,
            guesses=problem.guesses,
            category_means=problem.category_means,
            sequence=problem.sequence,
            series=problem.series,
        )
        if problem.labels.target in problem.labels.differenced and data.latest is not None:
            sample = replace(sample, levels=(data.y, data.latest))
            data = replace(data, y=data.y - data.latest, latest=None)
        self.workload = Workload(data, learner, metric.name, plan, keep_models=True, own_metric=metric.own)
        self.typical_tasks = np.linspace(0, len(plan) - 1, 5).astype(np.int64)
        self.identity = identify(self.workload, problem.labels, config, options, **users_baseline(problem))
        self.entries = {
            "workload": self.workload.named,
            "config": replace(config, learner=learner.named),
            "layout": layout,
            "sample": sample,
            "labels": problem.labels,
            "encoding": encoding,
            "command": command,
        }
        if metric.own:  # This also tries it on the simple guesses, before anything is trained.
            self.entries["scores"] = scores_of(self.new_store(), self.workload)

    def search(self, store: Store, notify: Notify) -> tuple[Search, None]:
        search = FixedSearch(np.arange(self.workload.task_count), "training the committee")
        search.probes = self.typical_tasks
        return search, None

    def conclude(self, store: Store) -> Committee:
        if self.workload.own_metric:
            store.put("scores", scores_of(store, self.workload))
            store.commit()
        return conclude(store, self.workload)


def _check_size(data: Dataset, config: CommitteeConfig, are_times: bool) -> None:
    each = len(data.y) * data.outputs + model_width(config.learner, data)
    if each > MAX_NUMBERS_EACH:
        raise InputError(
            f"Each member would keep {each:,} predictions and weights, and the limit is "
            f"{MAX_NUMBERS_EACH:,}. Use fewer rows, hidden units or repeats."
        )
    if data.latest is not None and len(data.y) * data.groups > MAX_NUMBERS:
        raise InputError(
            f"A forecast takes up to {MAX_NUMBERS:,} rows times blocks, and this has {len(data.y):,} rows "
            f"in {data.groups:,} blocks. Merge them with --blocks."
        )
    trainings = least_trainings(data, config, are_times)
    if each * trainings > MAX_NUMBERS:
        raise InputError(
            f"The {trainings:,} trainings would keep {each * trainings:,} predictions and weights, and the "
            f"limit is {MAX_NUMBERS:,}. Use fewer --members or rows, or merge groups with --blocks."
        )
