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
    share = summary.by_size[-1].passed_share
    return share is not None and share < RELIABLE_SHARE


def seed_dependent(summary: Summary) -> bool:
    """Whether other starting weights could turn many of the verdicts."""
    noise = summary.seed_noise
    return noise is not None and noise.verdicts_within > NOISY_SHARE * summary.trainings


def measured_selectively(summary: Summary) -> bool:
    """Whether the measured subsets are neither all of them nor a random sample."""
    return summary.trainings < summary.subsets and summary.passed_share_basis != "sampled"
