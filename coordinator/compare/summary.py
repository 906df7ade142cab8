"""The shape of a comparison's summary.json. None stands for what cannot be had, never a guess."""

from dataclasses import dataclass, field
from typing import Any, Literal

from fullrobin.common.dataset import Scope
from fullrobin.coordinator.engine.about import About
from fullrobin.coordinator.engine.store import Store
from fullrobin.coordinator.evaluation.gain import Answer
from fullrobin.coordinator.evaluation.intervals import Interval
from fullrobin.coordinator.evaluation.predictions import Predictions
from fullrobin.coordinator.evaluation.verdict import Verdict
from fullrobin.coordinator.roundrobin.findings.conclude import Findings


@dataclass(frozen=True, kw_only=True)
class ModelResult:
    """A model's own verdict, as if it were the only one tried. Its figures are None until it has one."""

    name: str
    answer: Answer | None = None
    error: float | None = None
    error_interval: Interval | None = None
    gain: float | None = None
    """Over the baseline."""
    gain_interval: Interval | None = None
    reason: str | None = None
    errors_by_group: list[float | None] = field(default_factory=list)
    """On each of `tested_groups`."""
    passed_share: float | None = None
    passed_share_interval: Interval | None = None
    finished: bool = False
    folder: str = ""
    """Its run's, inside the comparison's."""
    learner: str
    params: dict[str, Any]
    repeats: int
    seed: int
    lags: int | None
    drop: list[str]


@dataclass(frozen=True)
class Pair:
    """Taken alone, with no allowance for the other pairs."""

    a: str
    b: str
    answer: Answer
    """Of a against b."""
    gain: float
    """The error of b less that of a."""
    gain_interval: Interval | None
    share: float | None
    """Of the subsets, those in which a has the lower error."""
    share_interval: Interval | None
    """None where every subset was measured."""
    groups_won: int | None = None
    groups_lost: int | None = None
    """In how many of the tested groups a has the lower error, and the higher."""


@dataclass(frozen=True)
class InputValue:
    """What a model loses without some inputs."""

    model: str
    inputs: list[str]
    answer: Literal["matters", "harms", "unclear"]
    """It allows for how many were dropped in turn. The interval does not."""
    gain: float
    """The error without them less the error with them."""
    gain_interval: Interval | None
    groups_won: int | None = None
    groups_lost: int | None = None
    """In how many of the tested groups the error is lower with them, and higher."""


@dataclass(frozen=True, kw_only=True)
class Selection(Verdict):
    """The verdict on choosing a model by cross-validation and then using it."""

    chosen: list[str] = field(default_factory=list)
    """The model for each of `tested_groups`."""
    overfit_probability: float | None = None
    overfit_interval: Interval | None = None
    """Set when the half-size subsets are a sample."""
    halves: int = 0


@dataclass(frozen=True)
class ModelFailure:
    model: str
    reason: str
    """The commonest."""
    trainings: int


@dataclass(frozen=True, kw_only=True)
class ComparisonSummary(About):
    selection: Selection | None = None
    """None until every model has its verdict, and so are the findings that follow."""
    best: str | None = None
    tied_with_best: list[str] = field(default_factory=list)
    """The other models that cannot be told from it, the lowest error first."""
    behind_in_every_group: list[str] = field(default_factory=list)
    """Those with a higher error than the best in each of several tested groups, which may yet be too few."""
    models: list[ModelResult]
    pairs: list[Pair] = field(default_factory=list)
    input_values: list[InputValue] = field(default_factory=list)
    tried_earlier: list[str] = field(default_factory=list)
    """Models that the folder holds, but that are no part of this comparison."""
    finished: bool = False
    groups: list[str]
    test_groups: list[str]
    scope: Scope
    tested_groups: list[str]
    rows: int
    """How many were tested."""
    metric: str
    baseline: str
    baseline_error: float
    search: str
    trainings: int = 0
    seconds: float = 0.0
    failures: list[ModelFailure] = field(default_factory=list)

    @property
    def ranked(self) -> list[ModelResult]:
        """The lowest error first, and those with none last."""
        return sorted(self.models, key=lambda model: (model.error is None, model.error or 0.0))


@dataclass(frozen=True)
class Compared:
    summary: ComparisonSummary
    store: Store
    held_out: Predictions | None = None
    """The chosen models' predictions. Only the comparison itself has these, since no store keeps a target."""
    runs: dict[str, Findings] = field(default_factory=dict)
    """By model, where there is no folder to keep them."""


def conclude(store: Store) -> Compared:
    """The findings need the table, so they were stored as they were reached."""
    return Compared(store.get("summary", ComparisonSummary), store)
