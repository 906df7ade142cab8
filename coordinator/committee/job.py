"""A committee as a job of ordinary tasks: planning it, storing it and having it trained."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from fullrobin.common.arrays import Tasks
from fullrobin.common.dataset import Labels, Problem
from fullrobin.common.errors import InputError, whole_number
from fullrobin.common.job import MAX_SEED, Job, Learner, Workload
from fullrobin.common.learners.evaluate import check_learner
from fullrobin.common.learners.settings import resolve_settings
from fullrobin.common.limits import MAX_REPEATS
from fullrobin.common.packing import pack_workload, unpack_workload
from fullrobin.coordinator.backends.choice import Where
from fullrobin.coordinator.committee.plans import Layout, draw_plan, least_trainings
from fullrobin.coordinator.committee.recipe import MAX_COMMITTEE_ROWS, MAX_NUMBERS, MAX_NUMBERS_EACH, Recipe
from fullrobin.coordinator.committee.seams import Seams
from fullrobin.coordinator.committee.trained import Trained
from fullrobin.coordinator.engine.driver import drive
from fullrobin.coordinator.engine.identity import Identity, identify
from fullrobin.coordinator.engine.progress import Watcher
from fullrobin.coordinator.engine.results import Results
from fullrobin.coordinator.engine.search import FixedSearch
from fullrobin.coordinator.engine.store import Store


@dataclass(frozen=True, eq=False)
class CommitteeJob:
    workload: Workload
    """As resampled, by whole groups."""
    purged: Workload
    """As trained. It differs only in a forecast: see `seams`."""
    labels: Labels
    recipe: Recipe
    layout: Layout

    @staticmethod
    def plan(
        problem: Problem,
        learner: Learner,
        recipe: Recipe,
        seed: int,
        repeats: int,
        lags: int = 0,
        horizon: int = 1,
    ) -> "CommitteeJob":
        """Raises InputError for whatever is wrong with it, before anything is trained or written.

        `lags` and `horizon` are those of a forecast.
        """
        data = problem.dataset
        if data.groups < 2:
            raise InputError("A committee needs at least 2 rows or groups, so that it can leave one out.")
        if len(data.y) > MAX_COMMITTEE_ROWS:
            raise InputError(
                f"A committee takes up to {MAX_COMMITTEE_ROWS:,} rows, and the table has {len(data.y):,}. "
                "With so many, plain test rows give a good estimate: see `fullrobin run`."
            )
        seed = whole_number("The seed", seed, 0, MAX_SEED)
        repeats = whole_number("Repeats", repeats, 1, MAX_REPEATS)
        check_learner(learner)
        if learner.built_in:
            # Spelt out, so that stored weights keep their meaning when a default changes.
            learner = Learner(learner.name, asdict(resolve_settings(learner)))
        recipe = recipe.settled(data.groups, data.classes)
        assert recipe.loss is not None
        job = Job(
            learner, recipe.loss, seed, repeats, np.empty((0, data.groups), np.uint16), keep_models=True
        )
        _check_size(Workload(data, job), recipe)
        seams = None if problem.steps is None else Seams.find(data.group, problem.steps, lags, horizon)
        plan, layout = draw_plan(data.groups, recipe, seed, seams)
        workload = Workload(data, replace(job, plan=plan))
        purged = workload if seams is None else seams.purge(workload)
        return CommitteeJob(workload, purged, problem.labels, recipe, layout)

    @staticmethod
    def stored_in(store: Store) -> "CommitteeJob":
        if store.kind != "committee":
            raise InputError(f"That folder holds no committee: it was made by `fullrobin {store.kind}`.")
        workload = unpack_workload(store.get("workload", bytes))
        purged = unpack_workload(store.get("purged", bytes)) if store.has("purged") else workload
        layout, data = store.get("layout", Layout), workload.dataset
        if (
            workload.job.plan is None
            or layout.trainings != workload.task_count
            or not _same_job(workload, purged)
        ):
            raise InputError("The stored committee is damaged: its resamples do not fit its job.")
        recipe = store.get("recipe", Recipe).settled(data.groups, data.classes)
        return CommitteeJob(workload, purged, store.get("labels", Labels), recipe, layout)

    @property
    def unit(self) -> str:
        """What is resampled, in a word."""
        data = self.workload.dataset
        return "row" if data.groups == len(data.y) else "group" if data.latest is None else "block"

    @property
    def typical_tasks(self) -> Tasks:
        """A few, from the first to the last."""
        return np.linspace(0, self.workload.task_count - 1, 5).astype(np.int64)

    def identity(self, options: dict[str, Any]) -> Identity:
        """`options` are the table options as typed."""
        settings = {f"--{name}": value for name, value in asdict(self.recipe).items()}
        identity = identify(self.purged, self.labels, settings, options)
        del identity.facts["--metric"]  # Here it is called --loss.
        return identity

    def open_store(self, folder: Path | None, identity: Identity, entries: dict[str, Any]) -> Store:
        """`entries` are what the caller wants kept beside the job."""
        job = {"labels": self.labels, "recipe": self.recipe, "layout": self.layout}
        workloads = {"workload": pack_workload(self.workload)}
        if self.purged is not self.workload:
            workloads["purged"] = pack_workload(self.purged)
        return Store.for_job(folder, "committee", identity, {**workloads, **job, **entries})

    def train(self, store: Store, where: Where, watcher: Watcher) -> Trained:
        """All that the store lacks."""
        results = store.results(self.workload.task_count)
        search = FixedSearch(np.arange(self.workload.task_count), "training the committee")
        search.probes = self.typical_tasks
        drive(search, self.purged, results, store, where.open, watcher)
        return self.with_results(results)

    def trained_so_far(self, store: Store) -> Trained:
        return self.with_results(store.results(self.workload.task_count))

    def with_results(self, results: Results) -> Trained:
        return Trained(self.workload, self.purged, self.layout, self.recipe, results)


def _same_job(workload: Workload, purged: Workload) -> bool:
    """The learner that is checked for trust must be the one that runs."""
    first, second = ((one.job.learner, one.task_count, one.dataset.x.shape) for one in (workload, purged))
    return first == second


def _check_size(workload: Workload, recipe: Recipe) -> None:
    data = workload.dataset
    each = len(data.y) * data.outputs
    if workload.job.learner.built_in:
        from fullrobin.common.learners.builtin import model_width

        each += model_width(workload)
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
    trainings = least_trainings(data.groups, recipe)
    if each * trainings > MAX_NUMBERS:
        raise InputError(
            f"The {trainings:,} trainings would keep {each * trainings:,} predictions and weights, and the "
            f"limit is {MAX_NUMBERS:,}. Use fewer --members or rows, or merge groups with --blocks."
        )
