"""What a page shows of groups with very few rows. Their own figures would give their targets away."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fullrobin.common.limits import LEAST_ROWS_SHOWN
from fullrobin.coordinator.evaluation.verdict import GroupResult, too_small
from fullrobin.coordinator.roundrobin.findings.conclude import Findings
from fullrobin.coordinator.roundrobin.findings.summary import Summary, UnusualGroup


def shown_alone(parts: Sequence[GroupResult]) -> list[int]:
    """Their places."""
    places: list[int] = np.flatnonzero(~too_small(np.array([each.rows for each in parts]))).tolist()
    return places


def with_pool(parts: Sequence[GroupResult], pool: GroupResult | None) -> list[GroupResult]:
    """Those that may be shown, and then the rest as one."""
    shown = [parts[place] for place in shown_alone(parts)]
    return shown + ([replace(pool, group=f"The {len(parts) - len(shown):,} smallest")] if pool else [])


def may_show_subsets(findings: Findings) -> bool:
    """Whether every finding about them, such as a group's value, is measured on enough rows."""
    summary = findings.summary
    but_the_largest = summary.train_rows - int(findings.subsets.group_rows.max())
    return (but_the_largest if summary.testing == "complement" else summary.test_rows) >= LEAST_ROWS_SHOWN


def without_small_groups(findings: Findings) -> Summary:
    """No error is tied to a subset then, since one model's errors on overlapping rows can be subtracted."""
    summary, subsets = findings.summary, findings.subsets
    if not subsets.has_small_groups:
        return summary
    summary = replace(
        summary,
        monotonicity=replace(summary.monotonicity, worst=[]),
        minimal_passing=[],
        maximal_failing=[],
    )
    if not may_show_subsets(findings):
        return replace(summary, passed_share=None, group_values=[], unusual_groups=[], harmful_groups=[])
    held_back = subsets.splits.group_rows[len(summary.groups) :]
    if summary.verdict and summary.verdict.scope == "later periods" and (held_back < LEAST_ROWS_SHOWN).any():
        # They add up to the error on the held-back periods, of which the first may be shown alone.
        summary = replace(summary, group_values=[])
    rows = dict(zip(summary.groups, subsets.group_rows, strict=True))
    return replace(
        summary,
        unusual_groups=[
            each
            if rows[each.group] >= LEAST_ROWS_SHOWN
            else UnusualGroup(group=each.group, harmful=each.harmful, harm=each.harm, error_ratio=None)
            for each in summary.unusual_groups
        ],
    )
