"""What a page shows of groups with very few rows. Their own figures would give their targets away."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fullrobin.common.limits import LEAST_ROWS_SHOWN
from fullrobin.coordinator.evaluation.verdict import GroupResult, too_small
from fullrobin.coordinator.roundrobin.findings.conclude import Findings
from fullrobin.coordinator.roundrobin.findings.summary import Summary, UnusualGroup, Violation


def shown_alone(parts: Sequence[GroupResult]) -> list[int]:
    """Their places."""
    places: list[int] = np.flatnonzero(~too_small(np.array([each.rows for each in parts]))).tolist()
    return places


def with_pool(parts: Sequence[GroupResult], pool: GroupResult | None) -> list[GroupResult]:
    """Those that may be shown, and then the rest as one."""
    shown = [parts[place] for place in shown_alone(parts)]
    return shown + ([replace(pool, group=f"The {len(parts) - len(shown):,} smallest")] if pool else [])


def without_small_groups(findings: Findings) -> Summary:
    summary, subsets = findings.summary, findings.subsets
    if not subsets.has_small_groups:
        return summary
    rows, steps = dict(zip(summary.groups, subsets.group_rows, strict=True)), summary.monotonicity

    def may_show(step: Violation) -> bool:
        ends = [np.isin(summary.groups, [*step.groups, *added]) for added in ([], [step.added])]
        return bool(subsets.may_show(np.array(ends)).all())

    return replace(
        summary,
        unusual_groups=[
            each
            if rows[each.group] >= LEAST_ROWS_SHOWN
            else UnusualGroup(group=each.group, harmful=each.harmful, harm=each.harm, error_ratio=None)
            for each in summary.unusual_groups
        ],
        monotonicity=replace(steps, worst=list(filter(may_show, steps.worst))),
        minimal_passing=[],
        maximal_failing=[],
    )
