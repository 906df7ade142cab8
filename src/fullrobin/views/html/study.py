"""report.html for the study: the paper's two figures, and the comparisons behind each verdict."""

from collections.abc import Sequence
from typing import Any

from markupsafe import Markup

from fullrobin.coordinator.committee.study import FRESH_POINTS
from fullrobin.coordinator.committee.study_summary import MODELS, Comparison, Hypothesis, StudySummary
from fullrobin.coordinator.inference import Mean
from fullrobin.views import markup
from fullrobin.views.html.page import page_html
from fullrobin.views.markup import chart, element, folded, joined, legend, paragraph, section, table
from fullrobin.views.text.study import NAMES, error_table, findings, headline, name_of
from fullrobin.views.wording import count, number

TITLE = "Committee networks by resampling: the experiment of Twomey and Smith"


def study_html(summary: StudySummary) -> str:
    study = summary.study
    key = legend(("dot blue", "a committee"), ("dot grey", "one network"), ("line grey", "95% interval"))
    body = [
        markup.opening(TITLE, headline(summary), markup.remark_list(findings(summary))),
        section(
            "figure-1",
            "Figure 1: the true error of each model",
            paragraph(
                "Hypothesis 1: a committee of resampled networks is at least as good as one network trained "
                "on all n points, and better than a network that gave up points for testing."
            ),
            chart("errors-chart", "The mean true error of each model at each sample size"),
            key,
            table(*error_table(summary)),
            _evidence(summary.hypothesis_1),
        ),
        section(
            "figure-2",
            "Figure 2: how far each estimate is from the true error",
            paragraph(
                "Hypothesis 2: resampling estimates a committee's error at least as well as it does one "
                "network's, and better than a test set does for its network."
            ),
            chart("estimates-chart", "The mean squared error of each estimate at each sample size"),
            key,
            _evidence(summary.hypothesis_2),
        ),
        section(
            "questions",
            "The paper's open questions",
            element("h3", "Is it the resampling plan, or the number of networks?"),
            paragraph("“Bootstrap of n” is the mean of only n resampled networks, as many as cv has."),
            _comparisons(summary.resampling_plan + summary.number_of_networks),
            element("h3", "Does the optimal linear combination beat the mean?"),
            _comparisons(summary.fusers["olc"]),
            folded("The other fusers", _comparisons(summary.fusers["trimmed"] + summary.fusers["median"])),
        ),
        section(
            "made",
            "How it was made",
            paragraph(
                f"Each of {count(summary.by_size[-1].trials)} trials at each n draws n noisy points from one "
                f"curve. Every network has 3 hidden units, starts from the same weights, and learns by "
                f"backpropagation for {count(study.epochs)} epochs. True errors are mean squared errors on "
                f"{count(FRESH_POINTS)} fresh points. Comparisons are paired by trial, and each has a 95% "
                "interval of its own, so about one in twenty between equals will look clear."
            ),
            markup.command_block(summary.command),
        ),
    ]
    shown = {
        "errors": [
            _bar(each.size, name, each.true_error[name]) for each in summary.by_size for name in MODELS
        ],
        "estimates": [
            _bar(each.size, *item) for each in summary.by_size for item in each.estimate_mse.items()
        ],
    }
    return page_html(TITLE, joined(body), shown, ["study_report.js"])


def _bar(size: int, name: str, mean: Mean) -> dict[str, Any]:
    return {"size": size, "name": name_of(name), "committee": name.endswith(tuple(NAMES)), **vars(mean)}


def _evidence(hypothesis: Hypothesis) -> Markup:
    comparisons = hypothesis.against_one_network + hypothesis.against_train_and_test
    return folded(f"The comparisons behind “{hypothesis.verdict}”", _comparisons(comparisons))


def _comparisons(comparisons: Sequence[Comparison]) -> Markup:
    rows = [
        [
            name_of(each.first),
            each.first_is,
            name_of(each.second),
            str(each.size),
            number(each.difference.mean, 2),
            f"{number(each.difference.low, 2)} to {number(each.difference.high, 2)}",
        ]
        for each in comparisons
    ]
    return table(["the error of", "is", "against", "n", "difference", "95% interval"], rows, words=3)
