"""A comparison's report.html."""

from fullrobin.coordinator.compare.summary import ComparisonSummary
from fullrobin.views.html.page import render
from fullrobin.views.text import comparison as text
from fullrobin.views.wording import shortened

MOST_PAIRS = 28
"""All those of eight models. With more, only the best model's are listed."""


def comparison_html(summary: ComparisonSummary) -> str:
    ranked = summary.ranked
    pairs = summary.pairs
    if len(pairs) > MOST_PAIRS:
        pairs = [pair for pair in pairs if summary.best in (pair.a, pair.b)]
    data = {
        "metric": summary.metric,
        "baseline": summary.baseline_error,
        "selection": summary.selection,
        "groups": [shortened(group, 30) for group in summary.tested_groups],
        "models": [
            {"label": shortened(model.name), "standing": text.standing(summary, model), **vars(model)}
            for model in ranked
            if model.error is not None
        ],
        "inputs": [
            {"label": shortened(" + ".join(value.inputs), 30), **vars(value)}
            for value in summary.input_values
        ],
    }
    return render(
        "comparison.html",
        summary=summary,
        headline=f"{text.claim(summary)}.",
        findings=text.findings(summary),
        models=[(model, text.standing(summary, model)) for model in ranked],
        pairs=pairs,
        span=text.span,
        data=data,
    )
