"""Reasons to doubt a round robin's answer. Each follows from its summary, and the views word it."""

from fullrobin.coordinator.roundrobin.findings.curves import RELIABLE_SHARE
from fullrobin.coordinator.roundrobin.findings.summary import Summary

NOISY_SHARE = 0.25
"""Of the trainings."""


def passes_prove_nothing(summary: Summary) -> bool:
    """Whether passing means beating the baseline, which the verdict does not find that the model does."""
    verdict = summary.verdict
    return summary.tolerance == summary.baseline_error and verdict is not None and verdict.answer != "better"


def never_reliable(summary: Summary) -> bool:
    """Whether even the largest subsets are known to fail too often."""
    largest = summary.by_size[-1]
    share = largest.passed_share_interval[1] if largest.passed_share_interval else largest.passed_share
    return share is not None and share < RELIABLE_SHARE


def unknown_sizes(summary: Summary) -> list[int]:
    """Those whose trainings all failed."""
    return [row.size for row in summary.by_size if row.failed and not (row.measured or row.inferred)]


def reliable_until_tests_shrink(summary: Summary) -> tuple[int, int] | None:
    """Under `complement` the largest subsets are tested on a group or two, and one hard group fails them.

    This is the last run of sizes below those at which nearly all subsets pass.
    """
    if summary.testing != "complement" or passes_prove_nothing(summary) or not never_reliable(summary):
        return None
    sizes = [row.size for row in summary.by_size if (row.passed_share or 0) >= RELIABLE_SHARE]
    return (next(size for size in reversed(sizes) if size - 1 not in sizes), sizes[-1]) if sizes else None


def more_groups_fall_short(summary: Summary) -> bool:
    """Whether they would help, but only to bring the error down towards the baseline's."""
    outlook, verdict = summary.more_groups, summary.verdict
    if outlook is None or outlook.answer != "yes" or outlook.error is None or verdict is None:
        return False
    return outlook.error > 0.99 * verdict.baseline_error


def seed_dependent(summary: Summary) -> bool:
    """Whether other starting weights could turn many subsets between pass and fail."""
    noise = summary.seed_noise
    return noise is not None and noise.verdicts_within > NOISY_SHARE * summary.trainings


def within_seed_noise(summary: Summary, difference: float) -> bool:
    """Whether other starting weights alone could make that difference between two trainings."""
    return summary.seed_noise is not None and abs(difference) < 2 * 2**0.5 * summary.seed_noise.spread


def value_measure(summary: Summary) -> str | None:
    """The most telling measure of the groups' values that the search could give."""
    values, measures = summary.group_values, ("banzhaf", "shapley", "leave_one_out")
    return next((name for name in measures if any(getattr(each, name) is not None for each in values)), None)


def measured_selectively(summary: Summary) -> bool:
    """Whether the measured subsets are neither all of them nor a random sample."""
    return summary.trainings < summary.subsets and summary.passed_share_basis != "sampled"
