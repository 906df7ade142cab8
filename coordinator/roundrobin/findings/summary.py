"""The shape of a round robin's summary.json. None stands for what cannot be had, never a guess."""

from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from fullrobin.coordinator.engine.results import WorkerTally
from fullrobin.coordinator.inference import Claim, Interval
from fullrobin.coordinator.roundrobin.verdict import GroupResult, LinearReference, Verdict

Basis: TypeAlias = Literal["measured", "sampled", "audited", "unaudited", "partial"]


@dataclass(frozen=True)
class SizeRow:
    size: int
    subsets: int
    measured: int
    passed_share: float | None
    passed_share_interval: Interval | None
    """Set when the share comes from a random sample."""
    inferred: bool
    """Whether the share counts inferred or predicted verdicts."""
    median_error: float | None
    median_error_interval: Interval | None
    low_error: float | None
    """The 10th percentile of the measured errors."""
    high_error: float | None
    """The 90th."""


@dataclass(frozen=True)
class GroupValue:
    """Positive values lower the error."""

    group: str
    rows: int
    shapley: float | None = None
    banzhaf: float | None = None
    leave_one_out: float | None = None
    hurts_share: float | None = None
    """The share of subsets whose error rises when this group joins them. A sample cannot tell."""
    shapley_interval: Interval | None = None
    banzhaf_interval: Interval | None = None


@dataclass(frozen=True)
class Violation:
    """A passing subset that fails once one more group is added."""

    groups: list[str]
    added: str
    error_before: float
    error_after: float


@dataclass(frozen=True)
class Monotonicity:
    steps: int
    violations: int
    worst: list[Violation]


@dataclass(frozen=True)
class Pruning:
    trainings: int
    wrong: int
    inferred: int
    checked: int
    """How many of the inferences were then measured. `wrong` is counted among these."""


@dataclass(frozen=True)
class TrainTest:
    """The paper's 2x2 table, over measured subsets."""

    both_pass: int
    train_only: int
    test_only: int
    both_fail: int


@dataclass(frozen=True)
class ToleranceRow:
    tolerance: float
    passed_share: float
    passed_share_interval: Interval | None


@dataclass(frozen=True)
class SeedNoise:
    retrained: int
    spread: float
    """The standard deviation of one subset's test error over starting weights."""
    verdicts_within: int
    """Measured subsets whose error is within two such deviations of the tolerance."""


@dataclass(frozen=True)
class FullModel:
    """The model on all training groups."""

    train_error: float | None
    test_error: float
    against_baseline: Claim
    """"within chance": its error is lower, but by less than the test rows can tell from luck."""


@dataclass(frozen=True)
class Failure:
    reason: str
    subsets: int


@dataclass(frozen=True)
class Summary:
    verdict: Verdict | None
    """None until its trainings are done, and in a run of fullrobin 0.1."""
    by_group: list[GroupResult]
    linear_reference: LinearReference | None
    version: str
    command: str | None
    """The command that reproduces the run. None for a run from Python."""
    finished: bool
    target: str
    inputs: list[str]
    classes: list[str]
    groups: list[str]
    test_groups: list[str]
    testing: Literal["groups", "file", "complement"]
    train_rows: int
    test_rows: int
    left_out_columns: dict[str, str]
    dropped_rows: dict[str, int]
    giveaways: list[str]
    learner: str
    params: dict[str, Any]
    repeats: int
    seed: int
    metric: str
    tolerance: float
    tolerance_is_baseline: bool
    """If so, a subset has to beat the baseline on its own test rows, and `tolerance` is the pooled figure."""
    baseline: str
    """In words, such as "the last value"."""
    baseline_error: float
    search: str
    subsets: int
    trainings: int
    failed: int
    failures: list[Failure]
    statuses: dict[str, int]
    """How many rows of subsets.csv have each status."""
    seconds: float
    passed_share: float | None
    passed_share_interval: Interval | None
    passed_share_basis: Basis
    """"unaudited" trusts inferences that nobody checked, and "partial" is the share of the known verdicts.
    Their interval runs from all unmeasured subsets failing to all of them passing."""
    reliable_from: int | None
    """The least size from which at least 95% of the subsets of every size pass."""
    full_model: FullModel | None
    minimal_passing: list[list[str]]
    """Smallest first. In a sample, minimal among the sampled subsets."""
    maximal_failing: list[list[str]]
    """Largest first."""
    borders_measured: bool
    """Whether those two lists rest on a measurement of every subset."""
    pruning: Pruning | None
    monotonicity: Monotonicity
    train_test: TrainTest
    by_size: list[SizeRow]
    by_tolerance: list[ToleranceRow]
    group_values: list[GroupValue]
    """In vector order."""
    harmful_groups: list[str]
    """Groups that raise the error of most subsets that they join, the worst first."""
    seed_noise: SeedNoise | None
    workers: list[WorkerTally]
    coordinator_trained: int
