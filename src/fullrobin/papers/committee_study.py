"""Twomey and Smith's Monte Carlo experiment: small samples from a known curve, so true errors can be had."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from threading import Event
from typing import Literal, TypeAlias

import numpy as np

from fullrobin.common import VERSION
from fullrobin.common.arrays import Floats, Tasks
from fullrobin.common.config import METHODS, REGRESSION_FUSERS, BackendConfig, CommitteeConfig
from fullrobin.common.dataset import Dataset
from fullrobin.common.errors import InputError
from fullrobin.common.learners.evaluate import Evaluator, load_kernel, schema_of
from fullrobin.common.learners.registry import Learner
from fullrobin.common.limits import MAX_SEED
from fullrobin.common.outcomes import Outcomes, Schema
from fullrobin.common.workload import Workload
from fullrobin.coordinator.backends.base import COORDINATOR, Backend, Notify
from fullrobin.coordinator.backends.local import LocalBackend
from fullrobin.coordinator.committee.estimates import Trained
from fullrobin.coordinator.committee.fusers import Fusion
from fullrobin.coordinator.committee.plans import FULL, SPLIT, draw_plan
from fullrobin.coordinator.engine.identity import Identity, learner_facts
from fullrobin.coordinator.engine.lifecycle import Job
from fullrobin.coordinator.engine.progress import Watcher
from fullrobin.coordinator.engine.results import Results
from fullrobin.coordinator.engine.search import FixedSearch, Search
from fullrobin.coordinator.engine.store import Store
from fullrobin.coordinator.evaluation.intervals import mean_interval
from fullrobin.coordinator.rng import rng

NOISE = 0.2
WIDEST_X = 3.1
FRESH_POINTS = 5_000

ESTIMATES = ("resubstitution", "train_test", "cv", "group_cv", "bootstrap", "b632", "b632_plus", "committee")
MEASURES = (
    "train-and-test",
    "one network",
    "bootstrap of n",
    *(f"{method} {fuser}" for method in METHODS for fuser in REGRESSION_FUSERS),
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
        params = {"hidden": 3, "rate": 0.1, "momentum": 0.9, "decay": 0, "epochs": self.epochs}
        return Learner("backprop", params, seed=self.seed)

    @property
    def task_count(self) -> int:
        """A task is a trial. They take the sizes in turn, so that an unfinished study has some of each."""
        return self.trials * len(self.sizes)


class _Trials:
    def __init__(self, study: Study) -> None:
        self._study, self._stop = study, Event()

    def close(self) -> None:
        self._stop.set()

    def train(self, tasks: Tasks) -> Outcomes:
        return Outcomes.join([self._trial(task) for task in tasks.tolist()])

    def _trial(self, task: int) -> Outcomes:
        study = self._study
        trial, position = divmod(task, len(study.sizes))
        size = study.sizes[position]
        random = rng(study.seed, f"trial {trial} of size {size}")
        data = Dataset.of(*draw_points(size, random), np.arange(size, dtype=np.int64))
        config = CommitteeConfig(study.learner, members=study.members).settled(size, 0)
        plan, layout = draw_plan(data, config, int(random.randint(MAX_SEED, dtype=np.int64)))
        workload = Workload(data, study.learner, "mse", plan, keep_models=True)
        results = Results(schema_of(workload))
        results.add(COORDINATOR, Evaluator(workload).evaluate(np.arange(len(plan)), self._stop))
        trained = Trained(workload, layout, config, results)
        if trained.failures:
            return Outcomes.failed(np.array([task]), next(iter(trained.failures.values())))
        measures = _true_errors(trained, *draw_points(FRESH_POINTS, random)) | trained.estimates()
        return Outcomes(
            np.array([task]), {"measures": np.array([[measures[name] for name in MEASURES]], np.float64)}
        )


def curve(x: Floats) -> Floats:
    y: Floats = 4.26 * (np.exp(-x) - 4 * np.exp(-2 * x) + 3 * np.exp(-3 * x))
    return y


def draw_points(count: int, random: np.random.RandomState) -> tuple[Floats, Floats]:
    x = random.uniform(0, WIDEST_X, count)
    return x[:, None], curve(x) + random.normal(0, NOISE, count)


def _true_errors(trained: Trained, x: Floats, y: Floats) -> dict[str, float]:
    layout = trained.layout
    learner = trained.workload.learner
    predicted = learner.traits.fitter_class().predict(learner, trained.results.of("weights"), x, 0)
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
            f"{method} {fuser}": Fusion(members, fuser).of_all(predicted[tasks])
            for fuser in REGRESSION_FUSERS
        }
    return {name: float(np.mean((model[:, 0] - y) ** 2)) for name, model in models.items()}


ONE, TRAIN_TEST, FEW = "one network", "train-and-test", "bootstrap of n"
COMMITTEES = {"cv": "cv mean", "group_cv": "group-cv mean", "bootstrap": "bootstrap mean"}
"""Each resampling estimate, and the committee of the networks that were trained for it."""
MODELS = (TRAIN_TEST, ONE, *COMMITTEES.values())
ESTIMATED = (
    ("train_test", TRAIN_TEST),
    ("resubstitution", ONE),
    *((estimate, model) for estimate, committee in COMMITTEES.items() for model in (ONE, committee)),
    ("b632", ONE),
    ("b632_plus", ONE),
    ("committee", "bootstrap mean"),
)
"""Pairs of an estimate and a model whose true error it may be taken for."""

Direction: TypeAlias = Literal["lower", "higher", "not clearly different"]
Trials: TypeAlias = dict[int, dict[str, Floats]]
"""By size and then by name, a value for each trial."""


@dataclass(frozen=True)
class Mean:
    mean: float
    low: float
    high: float

    @staticmethod
    def of(values: Floats) -> "Mean":
        return Mean(float(values.mean()), *mean_interval(values))


@dataclass(frozen=True)
class Comparison:
    size: int
    first: str
    second: str
    difference: Mean
    """The first less the second."""
    first_is: Direction


@dataclass(frozen=True)
class Hypothesis:
    verdict: Literal["supported", "partly supported", "not supported"]
    against_one_network: list[Comparison]
    against_train_and_test: list[Comparison]


@dataclass(frozen=True)
class SizeFigures:
    size: int
    trials: int
    true_error: dict[str, Mean]
    estimates: dict[str, Mean]
    estimate_mse: dict[str, Mean]
    """The squared gap between an estimate and a true error, under names such as "cv for one network"."""


@dataclass(frozen=True)
class StudySummary:
    version: str
    command: str
    finished: bool
    study: Study
    by_size: list[SizeFigures]
    hypothesis_1: Hypothesis
    """On true errors."""
    hypothesis_2: Hypothesis
    """On the estimates' squared gaps."""
    resampling_plan: list[Comparison]
    """The bootstrap committee against the cross-validation one, both of n networks."""
    number_of_networks: list[Comparison]
    """The whole bootstrap committee against its first n networks."""
    fusers: dict[str, list[Comparison]]
    """Each against the mean."""


def summarise_study(store: Store) -> StudySummary:
    study, results = store.get("study", Study), store.results
    worked = np.setdiff1d(np.flatnonzero(results.done), list(results.failures))
    trials = {
        size: _measures(results.of("measures", worked[worked % len(study.sizes) == position]))
        for position, size in enumerate(study.sizes)
    }
    pairs = [(_gap(estimate, committee), _gap(estimate, ONE)) for estimate, committee in COMMITTEES.items()]
    return StudySummary(
        version=VERSION,
        command=store.get("command", str),
        finished=len(worked) == study.task_count,
        study=study,
        by_size=[_figures(size, measures) for size, measures in trials.items()],
        hypothesis_1=_hypothesis(trials, [(committee, ONE) for committee in COMMITTEES.values()], TRAIN_TEST),
        hypothesis_2=_hypothesis(trials, pairs, _gap("train_test", TRAIN_TEST)),
        resampling_plan=_compare(trials, [(FEW, "cv mean")]),
        number_of_networks=_compare(trials, [("bootstrap mean", FEW)]),
        fusers={
            fuser: _compare(
                trials, [(f"{method} {fuser}", f"{method} mean") for method in ("cv", "bootstrap")]
            )
            for fuser in REGRESSION_FUSERS[1:]
        },
    )


def _compare(trials: Trials, pairs: Iterable[tuple[str, str]]) -> list[Comparison]:
    comparisons = []
    for first, second in pairs:
        for size, measures in trials.items():
            gap = Mean.of(measures[first] - measures[second])
            comparisons.append(Comparison(size, first, second, gap, _direction(gap)))
    return comparisons


def _direction(gap: Mean) -> Direction:
    return "lower" if gap.high < 0 else "higher" if gap.low > 0 else "not clearly different"


def _hypothesis(trials: Trials, pairs: list[tuple[str, str]], train_and_test: str) -> Hypothesis:
    """Both hypotheses say of committees: never worse than one network, and better than train-and-test."""
    against_one = _compare(trials, pairs)
    against_split = _compare(trials, [(first, train_and_test) for first, _ in pairs])
    wins = [each.first_is == "lower" for each in against_split]
    if all(wins) and not any(each.first_is == "higher" for each in against_one):
        return Hypothesis("supported", against_one, against_split)
    return Hypothesis("partly supported" if any(wins) else "not supported", against_one, against_split)


def _measures(rows: Floats) -> dict[str, Floats]:
    if len(rows) < 2:
        raise InputError("The study has too few trials yet. Run its `fullrobin study` command again.")
    measures = dict(zip(MEASURES, rows.T, strict=True))
    return measures | {_gap(one, model): (measures[one] - measures[model]) ** 2 for one, model in ESTIMATED}


def _gap(estimate: str, model: str) -> str:
    return f"{estimate} for {model}"


def _figures(size: int, measures: dict[str, Floats]) -> SizeFigures:
    def means(names: Iterable[str]) -> dict[str, Mean]:
        return {name: Mean.of(measures[name]) for name in names}

    return SizeFigures(
        size,
        len(measures[ONE]),
        means(name for name in MEASURES if name not in ESTIMATES),
        means(ESTIMATES),
        means(_gap(*pair) for pair in ESTIMATED),
    )


class StudyJob(Job[StudySummary]):
    """Each trial has a table of its own, so it is no `Workload`, and is trained on this machine."""

    kind = "study"

    def __init__(self, study: Study, command: str) -> None:
        self._study = study
        self.identity = Identity.of(asdict(study) | learner_facts(study.learner))
        self.entries = {"study": study, "command": command}
        self.schema = Schema(study.task_count, {"measures": (len(MEASURES),)})

    def check(self, backend: BackendConfig) -> None: ...

    def train(self, store: Store, backend: BackendConfig, watcher: Watcher, folder: Path | None) -> None:
        self._drive(store, backend, watcher)

    def open_backend(self, backend: BackendConfig, notify: Notify) -> Backend:
        load_kernel(self._study.learner, notify)
        return LocalBackend(_Trials(self._study), 1, backend.threads)

    def search(self, store: Store, notify: Notify) -> tuple[Search, None]:
        return FixedSearch(np.arange(self._study.task_count), "trials"), None

    def conclude(self, store: Store) -> StudySummary:
        return summarise_study(store)
