"""A committee's report.html. It holds no row of the table."""

from fullrobin.common.metrics import metric_named
from fullrobin.coordinator.committee.summary import Committee
from fullrobin.views.html.page import render
from fullrobin.views.text import committee as text
from fullrobin.views.wording import shortened


def committee_html(committee: Committee) -> str:
    summary, found = committee.summary, committee.diagnostics
    loss = metric_named(summary.loss).title
    return render(
        "committee.html",
        summary=summary,
        loss=loss,
        verdict=summary.verdict,
        verdict_parts=text.verdict_parts(summary),
        findings=text.findings(summary),
        estimate_table=text.estimate_table(summary),
        making=text.making(summary),
        found=found,
        data={
            "loss": loss,
            "target": shortened(summary.target),
            "verdict": summary.verdict,
            "calibration": found.calibration,
        },
    )
