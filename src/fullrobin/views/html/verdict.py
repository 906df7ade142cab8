"""What the sections in templates/verdict/ are given. Every page with a verdict on some groups has them."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from fullrobin.common.limits import LEAST_ROWS_SHOWN, MAX_SAMPLED_GROUPS
from fullrobin.coordinator.evaluation.measures import MEASURES
from fullrobin.coordinator.evaluation.verdict import Verdict
from fullrobin.views import forests
from fullrobin.views.html.page import render
from fullrobin.views.small_groups import with_pool
from fullrobin.views.text import verdict as words
from fullrobin.views.text.groups import group_name
from fullrobin.views.text.scale import Scale


def verdict_page(
    template: str, summary: words.AnySummary, verdict: Verdict | None, rows: int, **context: Any
) -> str:
    """`rows` is the fewest tested rows that any of its main figures rests on."""
    if rows < LEAST_ROWS_SHOWN:
        return render("few_rows.html", summary=summary, rows=rows, least=LEAST_ROWS_SHOWN, data={})
    shown = words.shown_measures(summary, verdict) if verdict else []
    shared = {
        "summary": summary,
        "verdict": verdict,
        "scale": Scale(summary),
        "measures": {name: MEASURES[name] for name in shown},
        "titles": {name: each.title for name, each in MEASURES.items()},
        "verdict_text": words,
        "MOST_ROWS_LISTED": MAX_SAMPLED_GROUPS,
        "group_name": partial(group_name, summary),
        "with_pool": with_pool,
    }
    return render(template, **shared | context)


def risk_charts(summary: words.AnySummary, verdict: Verdict | None) -> dict[str, Any]:
    """What assets/verdict.js finds in DATA."""
    return {
        "calibration": verdict.calibration_curve if verdict else [],
        "calibrationAxes": words.calibration_axes(summary),
        "decision": verdict.decision_curve if verdict else [],
        "decisionAxis": words.decision_axis(summary),
    }


def gain_forests(
    summary: forests.ByGroup, verdict: Verdict | None, groups: Sequence[str] = ()
) -> dict[str, Any]:
    return {"gains": forests.gains(summary, verdict, groups), "series": forests.series(summary, verdict)}
