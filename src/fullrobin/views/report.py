"""report.html for a round robin."""

from fullrobin.coordinator.findings.subsets import Subsets
from fullrobin.coordinator.findings.summary import Summary
from fullrobin.views.answer import findings, headline
from fullrobin.views.markup import opening, remark_list
from fullrobin.views.page import page_html


def report_html(summary: Summary, subsets: Subsets) -> str:
    body = opening(summary.target, headline(summary), remark_list(findings(summary)))
    return page_html(summary.target, body, {}, [])
