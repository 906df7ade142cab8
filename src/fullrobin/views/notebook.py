"""How a round robin's result shows itself in a notebook."""

from fullrobin.coordinator.findings.subsets import Subsets
from fullrobin.coordinator.findings.summary import Summary
from fullrobin.views.answer import findings, headline
from fullrobin.views.markup import element, remark_list


def notebook_html(summary: Summary, subsets: Subsets) -> str:
    return str(element("div", element("b", headline(summary)), remark_list(findings(summary))))
