"""The study's summary.json: mean errors, and a verdict on each hypothesis and open question.

Every comparison is paired, trial by trial, with a 95% interval of its own.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from fullrobin.common import VERSION
from fullrobin.common.arrays import Floats
from fullrobin.common.errors import InputError
from fullrobin.coordinator.committee.study import ESTIMATES, MEASURES, STUDIED_FUSERS, Study
from fullrobin.coordinator.engine.store import Store
from fullrobin.coordinator.inference import Mean

ONE, SPLIT, FEW = "one network", "train-and-test", "bootstrap of n"
COMMITTEES = {"cv": "cv mean", "group_cv": "group-cv mean", "bootstrap": "bootstrap mean"}
"""Each resampling estimate, and the committee of the networks that were trained for it."""
MODELS = (SPLIT, ONE, *COMMITTEES.values())
ESTIMATED = (
    ("train_test", SPLIT),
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
    study = store.get("study", Study)
    details = store.results(study.task_count).details
    trials = {size: _measures(study, details, position) for position, size in enumerate(study.sizes)}
    pairs = [(_gap(estimate, committee), _gap(estimate, ONE)) for estimate, committee in COMMITTEES.items()]
    return StudySummary(
        version=VERSION,
        command=store.get("command", str),
        finished=len(details) == study.task_count,
        study=study,
        by_size=[_figures(size, measures) for size, measures in trials.items()],
        hypothesis_1=_hypothesis(trials, [(committee, ONE) for committee in COMMITTEES.values()], SPLIT),
        hypothesis_2=_hypothesis(trials, pairs, _gap("train_test", SPLIT)),
        resampling_plan=_compare(trials, [(FEW, "cv mean")]),
        number_of_networks=_compare(trials, [("bootstrap mean", FEW)]),
        fusers={
            fuser: _compare(
                trials, [(f"{method} {fuser}", f"{method} mean") for method in ("cv", "bootstrap")]
            )
            for fuser in STUDIED_FUSERS[1:]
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


def _measures(study: Study, details: dict[int, Floats], position: int) -> dict[str, Floats]:
    rows = [details[task] for task in range(position, study.task_count, len(study.sizes)) if task in details]
    if len(rows) < 2:
        raise InputError("The study has too few trials yet. Run its `fullrobin study` command again.")
    measures = dict(zip(MEASURES, np.array(rows).T, strict=True))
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
