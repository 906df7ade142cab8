"""A judgement's report.html."""

from fullrobin.coordinator.judge.summary import JudgementSummary
from fullrobin.views.html.comparison import ranking_context, ranking_data
from fullrobin.views.html.verdict import verdict_page
from fullrobin.views.text import judgement as text
from fullrobin.views.text.paragraph import judgement_paragraph


def judgement_html(summary: JudgementSummary) -> str:
    return verdict_page(
        "judgement.html",
        summary,
        summary.verdict,
        summary.rows,
        **ranking_context(summary),
        opening=text.opening_of(summary),
        findings=text.findings(summary),
        model_words=text.model_words(summary),
        paragraph=judgement_paragraph(summary),
        data=ranking_data(summary, summary.verdict),
    )
