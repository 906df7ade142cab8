"""report.html for a round robin: the answer, then the evidence, then the record of the run."""

from markupsafe import Markup

from fullrobin.coordinator.findings.subsets import Subsets
from fullrobin.coordinator.findings.summary import Summary
from fullrobin.views import report_charts, report_groups, report_record
from fullrobin.views.answer import findings, headline, pass_rule
from fullrobin.views.markup import joined, opening, paragraph, remark_list
from fullrobin.views.page import page_html
from fullrobin.views.report_data import report_data
from fullrobin.views.wording import named, shortened


def report_html(summary: Summary, subsets: Subsets) -> str:
    data = report_data(summary, subsets)
    parts = [
        _answer(summary),
        report_charts.learning_curve(summary, data),
        report_charts.tolerance_slider(summary, data),
        report_charts.chain_map(data),
        report_groups.group_values(summary),
        report_groups.sufficient_sets(summary),
        report_record.train_against_test(summary),
        report_record.pruning(summary),
        report_record.trainers(summary),
        report_record.reproduction(summary),
    ]
    title = f"{shortened(summary.target)}: {headline(summary)}"
    return page_html(title, joined(parts), data, ["report.js", "chain_map.js"], ["report.css"])


def _answer(summary: Summary) -> Markup:
    groups, tested = summary.groups, summary.test_groups
    testing = {
        "groups": named(tested) if len(tested) <= 3 else _span(tested),
        "file": "a separate file",
        "complement": "the groups left out",
    }
    subject = (
        f"Predicting {shortened(summary.target)} from every mix of {_span(groups)}, "
        f"tested on {testing[summary.testing]}"
    )
    return opening(subject, headline(summary), paragraph(pass_rule(summary)), remark_list(findings(summary)))


def _span(names: list[str]) -> str:
    return (
        named(names)
        if len(names) <= 3
        else f"{shortened(names[0])}, {shortened(names[1])} … {shortened(names[-1])}"
    )
