"""Reasons to doubt a round robin's answer. Each follows from its summary, and the views word it."""

from fullrobin.coordinator.roundrobin.findings.curves import RELIABLE_SHARE
from fullrobin.coordinator.roundrobin.findings.summary import Summary

NOISY_SHARE = 0.25
"""Of the trainings."""


def lacks_skill(summary: Summary) -> bool:
    """Whether the model was set against the baseline, and did not beat it."""
    if summary.full_model:
        return summary.full_model.against_baseline != "better"
    # Tested on complements, no model has all groups. The median of the nearest can show a loss, never a win.
    median = summary.by_size[-1].median_error
    return summary.testing == "complement" and median is not None and median >= summary.baseline_error


def passes_without_skill(summary: Summary) -> bool:
    """Whether a tolerance above the baseline's error lets subsets of a useless model pass."""
    lax = summary.tolerance > summary.baseline_error
    return lax and bool(summary.passed_share and summary.full_model) and lacks_skill(summary)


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
