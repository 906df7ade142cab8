"""The shape of a comparison's summary.json. None stands for what cannot be had, never a guess."""

from dataclasses import dataclass, field
from typing import Any, Literal

from fullrobin.coordinator.engine.about import Ranking
from fullrobin.coordinator.engine.store import Store
from fullrobin.coordinator.evaluation.contest import Standing
from fullrobin.coordinator.evaluation.intervals import Interval
from fullrobin.coordinator.evaluation.predictions import Predictions
from fullrobin.coordinator.roundrobin.final import Final
from fullrobin.coordinator.roundrobin.findings.conclude import Findings


@dataclass(frozen=True, kw_only=True)
class ModelResult(Standing):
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
    without: str | None = None
    """The name of the model that lacks them."""


@dataclass(frozen=True)
class ModelFailure:
    model: str
    reason: str
    """The commonest."""
    trainings: int


@dataclass(frozen=True, kw_only=True)
class ComparisonSummary(Ranking):
    models: list[ModelResult]
    input_values: list[InputValue] = field(default_factory=list)
    tried_earlier: list[str] = field(default_factory=list)
    """Models that the folder holds, but that are no part of this comparison."""
    finished: bool = False
    groups: list[str]
    test_groups: list[str]
    search: str
    trainings: int = 0
    seconds: float = 0.0
    failures: list[ModelFailure] = field(default_factory=list)

    @property
    def choice(self) -> str | None:
        """With fixed test rows, it is the one that was chosen without them."""
        chosen = self.selection.chosen if self.selection and self.scope == "these test rows" else []
        return chosen[0] if chosen else self.best


@dataclass(frozen=True)
class Compared:
    summary: ComparisonSummary
    store: Store
    held_out: Predictions | None = None
    """The chosen models' predictions. Only the comparison itself has these, since no store keeps a target."""
    runs: dict[str, Findings] = field(default_factory=dict)
    """By model, where there is no folder to keep them."""
    finals: dict[str, Final] = field(default_factory=dict)
    """By model. Only the comparison itself has these too."""


def conclude(store: Store) -> Compared:
    """The findings need the table, so they were stored as they were reached."""
    return Compared(store.get("summary", ComparisonSummary), store)
