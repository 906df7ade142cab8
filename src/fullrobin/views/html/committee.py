"""A committee's report.html. It holds no row of the table."""

from dataclasses import replace

from fullrobin.common.metrics import metric_named
from fullrobin.coordinator.committee.summary import Committee
from fullrobin.views import forests
from fullrobin.views.html.verdict import risk_charts, verdict_page
from fullrobin.views.sharing import UNQUOTED
from fullrobin.views.text import committee as text
from fullrobin.views.text.paragraph import committee_paragraph
from fullrobin.views.wording import shortened


def committee_html(committee: Committee) -> str:
    summary, found = committee.summary, committee.diagnostics
    summary = replace(summary, failures={UNQUOTED: summary.failed})
    verdict = summary.verdict
    loss = metric_named(summary.loss).title
    return verdict_page(
        "committee.html",
        summary,
        verdict,
        verdict.rows if verdict else summary.rows,
        text=text,
        paragraph=committee_paragraph(summary),
        loss=loss,
        opening=text.opening_of(summary),
        findings=text.findings(summary),
        estimate_table=text.estimate_table(summary),
        making=text.making(summary),
        found=found,
        data={
            "target": shortened(summary.target),
            "forests": {"rivals": forests.rivals(summary, verdict)},
            "risks": risk_charts(summary, verdict),
            "calibration": found.calibration,
        },
    )
