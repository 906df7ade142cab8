"""A committee's report.html."""

from fullrobin.coordinator.committee.estimates import Trained
from fullrobin.coordinator.committee.summary import CommitteeSummary, diagnose
from fullrobin.views.html.page import render
from fullrobin.views.text import committee as text
from fullrobin.views.wording import shortened


def committee_html(summary: CommitteeSummary, trained: Trained) -> str:
    found = diagnose(trained)
    data = {
        "loss": summary.loss,
        "target": shortened(summary.target),
        "estimates": [{"name": name, "error": error} for name, error in text.losses(summary).items()],
        "points": found.residuals.points if found.residuals else [],
    }
    return render(
        "committee.html",
        summary=summary,
        headline=text.headline(summary),
        findings=text.findings(summary),
        estimate_table=text.estimate_table(summary),
        making=text.making(summary),
        confusion=found.confusion,
        residuals=found.residuals,
        data=data,
    )
