"""A committee's report.html. It holds no row of the table."""

from fullrobin.coordinator.committee.summary import Committee
from fullrobin.coordinator.committee.verdict import diagnose
from fullrobin.views.html.page import render
from fullrobin.views.text import committee as text
from fullrobin.views.wording import shortened


def committee_html(committee: Committee) -> str:
    summary, found = committee.summary, diagnose(committee.trained)
    loss = text.LOSS_WORDS[summary.loss]
    return render(
        "committee.html",
        summary=summary,
        loss=loss,
        headline=text.headline(summary),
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
