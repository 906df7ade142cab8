"""A committee's report.html. It holds no row of the table."""

from dataclasses import replace

from fullrobin.common.metrics import metric_named
from fullrobin.coordinator.committee.summary import Committee
from fullrobin.views.html.page import render
from fullrobin.views.html.verdict import risk_charts, verdict_context
from fullrobin.views.sharing import UNQUOTED
from fullrobin.views.text import committee as text
from fullrobin.views.text.scale import Scale
from fullrobin.views.wording import shortened


def committee_html(committee: Committee) -> str:
    summary, found = committee.summary, committee.diagnostics
    summary = replace(summary, failures={UNQUOTED: summary.failed})
    verdict, scale = summary.verdict, Scale(summary)
    loss = metric_named(summary.loss).title
    return render(
        "committee.html",
        **verdict_context(summary, verdict),
        loss=loss,
        verdict_parts=text.verdict_parts(summary),
        findings=text.findings(summary),
        estimate_table=text.estimate_table(summary),
        making=text.making(summary),
        found=found,
        data={
            "loss": loss,
            "target": shortened(summary.target),
            "guess": scale.guess,
            "shown": verdict
            and {
                "error": scale.of(verdict.error),
                "error_interval": scale.interval(verdict.error_interval),
                "baseline_error": scale.of(verdict.baseline_error),
            },
            "risks": risk_charts(summary, verdict),
            "calibration": found.calibration,
        },
    )
