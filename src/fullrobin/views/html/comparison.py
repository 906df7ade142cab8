"""A comparison's report.html."""

from dataclasses import replace
from typing import Any

from fullrobin.common.limits import LEAST_ROWS_SHOWN
from fullrobin.coordinator.compare.summary import ComparisonSummary
from fullrobin.coordinator.engine.about import Ranking
from fullrobin.coordinator.evaluation.verdict import Verdict
from fullrobin.views import forests
from fullrobin.views.html.verdict import gain_forests, risk_charts, verdict_page
from fullrobin.views.sharing import shared_comparison
from fullrobin.views.small_groups import shown_alone
from fullrobin.views.text import comparison as text
from fullrobin.views.text.groups import group_name
from fullrobin.views.text.paragraph import comparison_paragraph
from fullrobin.views.text.ranking import above_the_best, standing
from fullrobin.views.text.scale import Scale
from fullrobin.views.wording import shortened

MOST_GROUPS_DRAWN = 512
MOST_PAIRS = 28
"""All those of eight models. With more, only the best model's are listed."""


def comparison_html(summary: ComparisonSummary) -> str:
    summary = shared_comparison(summary)
    if any(each.rows < LEAST_ROWS_SHOWN for each in summary.by_group):  # Subsets may be tested on it alone.
        models = [replace(each, passed_share=None) for each in summary.models]
        summary = replace(summary, models=models, pairs=[replace(each, share=None) for each in summary.pairs])
    data = ranking_data(summary, summary.selection)
    data["forests"]["inputs"] = forests.inputs(summary)
    return verdict_page(
        "comparison.html",
        summary,
        summary.selection,
        summary.rows,
        **ranking_context(summary),
        opening=text.opening_of(summary),
        findings=text.findings(summary),
        model_words="the chosen model",
        text=text,
        paragraph=comparison_paragraph(summary),
        data=data,
    )


def ranking_context(summary: Ranking) -> dict[str, Any]:
    """For templates/ranking/."""
    pairs = summary.pairs
    if len(pairs) > MOST_PAIRS:
        pairs = [pair for pair in pairs if summary.best in (pair.a, pair.b)]
    models = [(model, standing(summary, model), above_the_best(summary, model)) for model in summary.ranked]
    return {"models": models, "pairs": pairs}


def ranking_data(summary: Ranking, verdict: Verdict | None) -> dict[str, Any]:
    """What assets/comparison.js finds in DATA."""
    drawn = shown_alone(summary.by_group)[:MOST_GROUPS_DRAWN]
    chosen = summary.selection.chosen if summary.selection else []
    return {
        "metric": Scale(summary).error_name,
        "chosen": [chosen[place] for place in drawn] if len(chosen) == len(summary.tested_groups) else [],
        "groups": [group_name(summary, summary.tested_groups[place]) for place in drawn],
        "guess": {
            "label": f"The {Scale(summary).guess}",
            "errors": [summary.by_group[place].baseline_error for place in drawn],
        },
        "models": [
            {
                "name": model.name,
                "label": shortened(model.name),
                "errors": [model.errors_by_group[at] for at in drawn],
            }
            for model in summary.ranked
            if model.error is not None
        ],
        "forests": gain_forests(summary, verdict) | {"models": forests.models(summary)},
        "risks": risk_charts(summary, verdict),
    }
