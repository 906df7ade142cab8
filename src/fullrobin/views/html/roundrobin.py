"""report.html for a round robin: the answer, then the evidence, then the record of the run."""

from markupsafe import Markup

from fullrobin.coordinator.roundrobin.findings.subsets import Subsets
from fullrobin.coordinator.roundrobin.findings.summary import Summary
from fullrobin.views import report_charts, report_groups, report_record
from fullrobin.views.html.page import page_html
from fullrobin.views.markup import joined, opening, paragraph, remark_list
from fullrobin.views.report_data import report_data
from fullrobin.views.text.roundrobin import findings, headline, pass_rule
from fullrobin.views.wording import named, shortened

METRIC_MEANINGS = {
    "nrmse": "the root mean squared error divided by the target's mean size",
    "rmse": "the root mean squared error",
    "mae": "the mean absolute error",
    "mse": "the mean squared error",
    "paper": "the root of the summed squared errors divided by the sum of the targets",
    "error": "the share of rows given the wrong class",
    "balanced-error": "the share of rows given the wrong class, averaged over the classes",
    "log-loss": "the mean negative logarithm of the probability given to the true class",
}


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
    testing = {
        "groups": _span(summary.test_groups),
        "file": "a separate file",
        "complement": "the groups left out",
    }
    subject = (
        f"Predicting {shortened(summary.target)} from subsets of {_span(summary.groups)}, "
        f"tested on {testing[summary.testing]}"
    )
    meaning = METRIC_MEANINGS[summary.metric]
    rule = paragraph(pass_rule(summary), f" Here {summary.metric} means {meaning}.")
    return opening(subject, headline(summary), rule, remark_list(findings(summary)))


def _span(names: list[str]) -> str:
    return named(names) if len(names) <= 3 else f"{shortened(names[0])} … {shortened(names[-1])}"
