"""The comparisons as text for the terminal, and as a page with Figure 4."""

import textwrap

from fullrobin.papers.comparisons import Comparison, figure_4, headline
from fullrobin.papers.experiments import Measurements
from fullrobin.views import markup
from fullrobin.views.html.page import page_html

TITLE = "The complete round robin: the experiments of Kovalerchuk, Todd and Henderson"
WIDTH = 79
WAYS = (
    "“backprop” has the paper's learner and error formula, and forecasts ten steps ahead from 15 lags. "
    "“defaults” has mlp and nrmse, and forecasts one step ahead from 10 lags."
)


def paper_text(runs: list[Measurements], tables: list[Comparison]) -> str:
    parts = [textwrap.fill(headline(runs), WIDTH), textwrap.fill(WAYS, WIDTH)]
    for table in tables:
        rows = [table.head, *table.rows]
        first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
        lines = [
            "  ".join([name.ljust(first), *map(str.rjust, cells, widths)]).rstrip() for name, *cells in rows
        ]
        parts.append("\n".join([table.title, textwrap.fill(table.note, WIDTH), "", *lines]))
    return "\n\n".join(parts)


def paper_html(runs: list[Measurements], tables: list[Comparison], command: str) -> str:
    figure = markup.section(
        "figure-4",
        "Figure 4: subsets that pass in training and in testing",
        markup.chart("shares-chart", "The share of the subsets that pass at each of three tolerances"),
    )
    sections = [
        markup.section(
            f"table-{position}", each.title, markup.paragraph(each.note), markup.table(each.head, each.rows)
        )
        for position, each in enumerate(tables)
    ]
    made = markup.section("made", "How it was made", markup.command_block(command))
    body = [
        markup.opening(TITLE, headline(runs), markup.paragraph(WAYS)),
        *sections[:3],
        figure,
        *sections[3:],
        made,
    ]
    return page_html(TITLE, markup.joined(body), figure_4(runs), ["paper_report.js"])
