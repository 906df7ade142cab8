"""How a round robin's result shows itself in a notebook.

It has no script, id or style sheet, so notebooks show it untrusted and two results cannot clash.
It sets no colour for text, and so follows the notebook's theme.
"""

from markupsafe import Markup

from fullrobin.coordinator.roundrobin.findings.subsets import Subsets
from fullrobin.coordinator.roundrobin.findings.summary import SizeRow, Summary
from fullrobin.views.markup import element
from fullrobin.views.text.roundrobin import findings, headline, pass_rule, table_changes
from fullrobin.views.wording import counted, percent

BLUE, ORANGE, RULE = "#2f80c8", "#d9680f", "#8884"
MOST_LABELS = 24


def notebook_html(summary: Summary, subsets: Subsets) -> str:
    parts = [
        element("div", headline(summary), style="font-size:1.3em;font-weight:600"),
        element("div", pass_rule(summary), style="margin:.2em 0 .6em"),
        *(_row(each.label, each.text, each.warns) for each in [*findings(summary), *table_changes(summary)]),
        _row("Share passing by number of groups", _bars(summary.by_size)),
        _row(
            "More",
            f".to_pandas() lists {counted(len(subsets), 'subset')}. .save(folder) writes the full report.",
        ),
    ]
    # Without these classes, whatever stands between two dollar signs in a name would be set as a formula.
    looks = "max-width:56em;line-height:1.4;overflow-wrap:anywhere"
    return str(element("div", *parts, class_="tex2jax_ignore mathjax_ignore", style=looks))


def _row(label: str, content: str, warns: bool = False) -> Markup:
    looks = f"color:{ORANGE};font-weight:600" if warns else "opacity:.7"
    return element(
        "div",
        element("div", label, style=f"flex:0 0 9em;{looks}"),
        element("div", content, style="flex:1;min-width:0"),
        style=f"display:flex;padding:.3em 0;border-top:1px solid {RULE}",
    )


def _bars(rows: list[SizeRow]) -> Markup:
    every = 1 if len(rows) <= MOST_LABELS else 10 if len(rows) <= 120 else 50
    bars = (_bar(row, labelled=row.size % every == 0) for row in rows)
    return element("div", *bars, style="display:flex;padding-top:.3em;font-size:.85em;text-align:center")


def _bar(row: SizeRow, labelled: bool) -> Markup:
    """Hollow unless every subset of that size was measured."""
    exact, share = row.measured == row.subsets, row.passed_share
    fill = f"background:{BLUE}" if exact else f"box-shadow:inset 0 0 0 1px {BLUE}"
    bar = element("div", style=f"flex:1;height:{share or 0:.1%};{fill}")
    reading = (
        "no verdict" if share is None else f"{percent(share)} pass{'' if exact else ', not all measured'}"
    )
    return element(
        "div",
        element(
            "div", bar, style="display:flex;align-items:flex-end;height:4em;margin:0 8%;background:#8882"
        ),
        element("div", str(row.size) if labelled else None, style="opacity:.7;white-space:nowrap"),
        style="flex:1;min-width:0;max-width:3em",
        title=f"{counted(row.size, 'group')}: {reading}",
    )
