"""The shape of a round robin's summary.json. None stands for what cannot be had, never a guess."""

from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from fullrobin.coordinator.engine.about import About
from fullrobin.coordinator.engine.results import WorkerTally
from fullrobin.coordinator.evaluation.gain import Gain
from fullrobin.coordinator.evaluation.intervals import Interval
from fullrobin.coordinator.evaluation.verdict import GroupResult, Verdict
from fullrobin.coordinator.roundrobin.findings.diagnosis import Difference

Basis: TypeAlias = Literal["measured", "sampled", "audited", "unaudited", "partial"]
Outlook: TypeAlias = Literal["yes", "little", "cannot tell"]


@dataclass(frozen=True, kw_only=True)
class LinearReference(Gain):
    """The run's model against the built-in `linear`, on the verdict's splits."""

    error: float
    """Of `linear`."""


@dataclass(frozen=True)
class SizeRow:
    size: int
    subsets: int
    measured: int
    failed: int
    """Trainings. They count for nothing, so a size of nothing else is unknown."""
    passed_share: float | None
    passed_share_interval: Interval | None
    """Set unless every subset of the size was trained."""
    inferred: bool
    """Whether the share counts inferred or predicted subsets."""
    median_error: float | None
    """Of all subsets of the size. None where those measured cannot speak for the rest."""
    median_error_interval: Interval | None
    low_error: float | None
    """The 10th percentile."""
    high_error: float | None
    """The 90th."""
    pooled_error: float | None
    """With the losses of all those subsets pooled. Under `complement` it weighs the groups alike at every
    size, which the median does not."""
    pooled_error_interval: Interval | None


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


@dataclass(frozen=True, kw_only=True)
class UnusualGroup(Difference):
    """It stands out from the others by more than ordinary differences between groups explain."""

    group: str
    harmful: bool
    harm: float
    """The rise in the error on other groups when it joins, on average or last of all: whichever is more."""
    error_ratio: float | None
    """Its error when predicted from the others, over the median group's. Of squared errors, the root."""


@dataclass(frozen=True)
class MoreGroups:
    """What twice as many groups, like these, would do for the error on new groups."""

    answer: Outlook
    groups: int
    fall: float | None = None
    """The share of the error that would go, on average."""
    fall_interval: Interval | None = None
    error: float | None = None
    error_interval: Interval | None = None
    reason: str | None = None
    """Why it cannot be told."""


@dataclass(frozen=True)
class Violation:
    """A subset that passes, and fails on the same rows once one more group is added."""

    groups: list[str]
    added: str
    error_before: float
    error_after: float
    baseline_error: float
    """All three are on the larger subset's test rows."""


@dataclass(frozen=True)
class Monotonicity:
    steps: int
    violations: int
    share: float | None
    """None unless every subset was trained: the steps that a search measures are not like the rest."""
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
class Share:
    """Of all subsets."""

    share: float
    interval: Interval | None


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


@dataclass(frozen=True)
class Failure:
    reason: str
    subsets: int


@dataclass(frozen=True, kw_only=True)
class Summary(About):
    verdict: Verdict | None
    """None until its trainings are done, or if it is `withheld`."""
    by_group: list[GroupResult]
    by_series: list[GroupResult]
    run_command: str | None = None
    """The one that made the trainings. `command` differs if these findings are at another tolerance."""
    model: str | None = None
    """Its name, if it is one of a comparison's."""
    linear_reference: LinearReference | None
    finished: bool
    groups: list[str]
    test_groups: list[str]
    testing: Literal["groups", "file", "complement"]
    train_rows: int
    test_rows: int
    learner: str
    params: dict[str, Any]
    repeats: int
    seed: int
    metric: str
    tolerance: float
    tolerance_is_baseline: bool
    """If so, a subset has to beat the baseline on its own test rows, and `tolerance` is the pooled figure."""
    tolerance_multiple: float | None = None
    """Likewise if it has to reach this multiple of the baseline's error."""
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
    """"unaudited" trusts inferences that nobody checked, and "partial" is the share of those known.
    Their interval runs from all unmeasured subsets failing to all of them passing."""
    reliable_from: int | None
    """The least size from which at least 95% of the subsets of every size pass."""
    full_model: FullModel | None
    minimal_passing: list[list[str]]
    """Smallest first. In a sample, minimal among the sampled passes that lie within no sampled fail."""
    maximal_failing: list[list[str]]
    """Largest first."""
    minimal_passing_status: list[str]
    maximal_failing_status: list[str]
    """For each set of those lists: "measured", "inferred" or "predicted"."""
    borders_cross: bool
    """Whether some minimal passing set lies within a failing one, and so is not always enough."""
    borders_measured: bool
    """Whether those two lists rest on a measurement of every subset."""
    pruning: Pruning | None
    monotonicity: Monotonicity
    train_test: TrainTest
    train_test_shares: dict[str, Share] | None
    """The same cells over all subsets. None where those measured cannot speak for the rest."""
    by_size: list[SizeRow]
    by_tolerance: list[ToleranceRow]
    """Over all subsets. Empty where those measured cannot speak for the rest."""
    group_values: list[GroupValue]
    """In vector order."""
    harmful_groups: list[str]
    """Those of the unusual groups that raise the error on other groups, the worst first."""
    unusual_groups: list[UnusualGroup]
    harm_not_tested: str | None
    """Why an empty list of harmful groups does not mean that there are none."""
    more_groups: MoreGroups | None
    seed_noise: SeedNoise | None
    unrepeatable: str | None = None
    """What was found, if a user's own learner gave another error when a training was repeated."""
    workers: list[WorkerTally]
    coordinator_trained: int
