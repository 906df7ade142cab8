"""A comparison's report.html."""

from fullrobin.coordinator.compare.summary import ComparisonSummary
from fullrobin.views import forests
from fullrobin.views.html.page import render
from fullrobin.views.sharing import shared_comparison
from fullrobin.views.text import comparison as text
from fullrobin.views.text import verdict as verdict_text
from fullrobin.views.text.paragraph import comparison_paragraph
from fullrobin.views.wording import shortened

MOST_PAIRS = 28
"""All those of eight models. With more, only the best model's are listed."""


def comparison_html(summary: ComparisonSummary) -> str:
    summary = shared_comparison(summary)
    ranked = summary.ranked
    pairs = summary.pairs
    if len(pairs) > MOST_PAIRS:
        pairs = [pair for pair in pairs if summary.best in (pair.a, pair.b)]
    data = {
        "metric": summary.metric,
        "chosen": summary.selection.chosen if summary.selection else [],
        "groups": [shortened(group, 30) for group in summary.tested_groups],
        "models": [
            {"name": model.name, "label": shortened(model.name), "errors": model.errors_by_group}
            for model in ranked
            if model.error is not None
        ],
        "forests": {"models": forests.models(summary), "inputs": forests.inputs(summary)},
    }
    return render(
        "comparison.html",
        summary=summary,
        verdict=summary.selection,
        verdict_parts=text.verdict_parts(summary),
        findings=text.findings(summary),
        models=[(model, text.standing(summary, model)) for model in ranked],
        pairs=pairs,
        text=text,
        verdict_text=verdict_text,
        paragraph=comparison_paragraph(summary),
        data=data,
    )
