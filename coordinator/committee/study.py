"""Twomey and Smith's Monte Carlo experiment: small samples from a known curve, so true errors can be had."""

import time
from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import asdict, dataclass
from pathlib import Path
from threading import Event

import numpy as np

from fullrobin.common.arrays import Floats
from fullrobin.common.dataset import Dataset
from fullrobin.common.errors import InputError
from fullrobin.common.job import MAX_SEED, Job, Learner, Workload
from fullrobin.common.learners import builtin
from fullrobin.common.learners.evaluate import Evaluator, load_kernel
from fullrobin.common.learners.settings import KERNEL_VERSION
from fullrobin.common.outcomes import Outcomes
from fullrobin.coordinator.backends.base import COORDINATOR, BackendStatus, Delivery
from fullrobin.coordinator.committee.fusers import Fusion
from fullrobin.coordinator.committee.plans import FULL, SPLIT, draw_plan
from fullrobin.coordinator.committee.recipe import METHODS, Recipe
from fullrobin.coordinator.committee.trained import Trained
from fullrobin.coordinator.engine.identity import Identity
from fullrobin.coordinator.engine.progress import Progress, Watcher
from fullrobin.coordinator.engine.results import Results
from fullrobin.coordinator.engine.store import Store
from fullrobin.coordinator.rng import rng

NOISE = 0.2
WIDEST_X = 3.1
FRESH_POINTS = 5_000
STUDIED_FUSERS = ("mean", "trimmed", "median", "olc")

ESTIMATES = ("resubstitution", "train_test", "cv", "group_cv", "bootstrap", "b632", "b632_plus", "committee")
MEASURES = (
    "train-and-test",
    "one network",
    "bootstrap of n",
    *(f"{method} {fuser}" for method in METHODS for fuser in STUDIED_FUSERS),
    *ESTIMATES,
)
"""What a trial yields, in the order stored: the true errors of models, and then the estimates of them."""


@dataclass(frozen=True)
class Study:
    sizes: tuple[int, ...]
    trials: int
    members: int
    epochs: int
    seed: int

    def __post_init__(self) -> None:
        if self.members < max(self.sizes):
            raise InputError(
                f"--members must be at least {max(self.sizes)}, to compare committees of n networks each."
            )

    @property
    def learner(self) -> Learner:
        return Learner(
            "backprop", {"hidden": 3, "rate": 0.1, "momentum": 0.9, "decay": 0, "epochs": self.epochs}
        )

    @property
    def task_count(self) -> int:
        """A task is a trial. They take the sizes in turn, so that an unfinished study has some of each."""
        return self.trials * len(self.sizes)

    @property
    def identity(self) -> Identity:
        facts = {f"--{name}": str(value) for name, value in asdict(self).items()}
        return Identity(facts | {"the kernel's version": str(KERNEL_VERSION)}, {})

    def open_store(self, folder: Path | None, command: str) -> Store:
        return Store.for_job(folder, "study", self.identity, {"study": self, "command": command})

    def run(self, store: Store, threads: int, watcher: Watcher) -> None:
        """The trials that the store lacks."""
        load_kernel(self.learner, watcher.notice)
        tasks = np.flatnonzero(~store.results(self.task_count).done).tolist()
        resumed, began = self.task_count - len(tasks), time.monotonic()
        with closing(self._trials(tasks, threads, watcher)) as trials:
            for done, outcomes in enumerate(trials, 1):
                store.add(Delivery(COORDINATOR, outcomes))
                store.commit()
                seconds = time.monotonic() - began
                left = seconds / done * (len(tasks) - done)
                watcher.update(
                    Progress(
                        "trials", resumed + done, self.task_count, resumed, seconds, left, BackendStatus()
                    )
                )

    def _trials(self, tasks: list[int], threads: int, watcher: Watcher) -> Generator[Outcomes, None, None]:
        """Each trial has a table of its own, and so is one call and not a job for a back end."""
        pool, stop = ThreadPoolExecutor(threads), Event()
        watcher.begin(None)
        try:
            yield from pool.map(lambda task: self._trial(task, stop), tasks)
        finally:
            stop.set()
            pool.shutdown(wait=False, cancel_futures=True)
            watcher.end()

    def _trial(self, task: int, stop: Event) -> Outcomes:
        trial, position = divmod(task, len(self.sizes))
        size = self.sizes[position]
        random = rng(self.seed, f"trial {trial} of size {size}")
        data = Dataset(*draw_points(size, random), np.arange(size, dtype=np.int64))
        recipe = Recipe(members=self.members).settled(size, 0)
        plan, layout = draw_plan(size, recipe, int(random.randint(MAX_SEED, dtype=np.int64)))
        workload = Workload(data, Job(self.learner, "mse", self.seed, plan=plan, keep_models=True))
        results = Results(len(plan))
        results.add(COORDINATOR, Evaluator(workload).evaluate(np.arange(len(plan)), stop))
        trained = Trained(workload, workload, layout, recipe, results)
        if trained.failures:
            raise InputError(f"A network of the study failed: {next(iter(trained.failures.values()))}")
        measures = _true_errors(trained, *draw_points(FRESH_POINTS, random)) | trained.estimates()
        detail = np.array([measures[name] for name in MEASURES], np.float64)
        return Outcomes(np.array([task]), np.full((1, 2), np.nan), details={task: detail})


def curve(x: Floats) -> Floats:
    y: Floats = 4.26 * (np.exp(-x) - 4 * np.exp(-2 * x) + 3 * np.exp(-3 * x))
    return y


def draw_points(count: int, random: np.random.RandomState) -> tuple[Floats, Floats]:
    x = random.uniform(0, WIDEST_X, count)
    return x[:, None], curve(x) + random.normal(0, NOISE, count)


def _true_errors(trained: Trained, x: Floats, y: Floats) -> dict[str, float]:
    layout = trained.layout
    predicted = builtin.predict(
        trained.workload.job.learner, trained.weights(np.arange(layout.trainings)), x, 0
    )
    as_many_as_cv = layout.tasks("bootstrap")[: layout.cv]
    models = {
        "train-and-test": predicted[SPLIT],
        "one network": predicted[FULL],
        "bootstrap of n": predicted[as_many_as_cv].mean(axis=0),
    }
    for method in METHODS:
        tasks = layout.tasks(method)
        members = trained.resamples(tasks)
        assert members is not None
        models |= {
            f"{method} {fuser}": Fusion(members, fuser).of_all(predicted[tasks]) for fuser in STUDIED_FUSERS
        }
    return {name: float(np.mean((model[:, 0] - y) ** 2)) for name, model in models.items()}
