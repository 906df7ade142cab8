"""The comparisons as text for the terminal, and as a page with Figure 4."""

import textwrap

from fullrobin.papers.comparisons import Comparison, figure_4, headline
from fullrobin.papers.experiments import Measurements
from fullrobin.views.html.page import render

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
    return render(
        "paper.html",
        headline=headline(runs),
        ways=WAYS,
        tables=tables,
        command_line=command,
        data=figure_4(runs),
    )
