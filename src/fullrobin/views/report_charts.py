"""The words and frames around the report's charts. assets/report.js and assets/chain_map.js draw them."""

from markupsafe import Markup

from fullrobin.coordinator.roundrobin.findings.summary import SizeRow, Summary
from fullrobin.views.markup import (
    chart,
    element,
    figure_cell,
    folded,
    legend,
    note,
    paragraph,
    section,
    table,
)
from fullrobin.views.report_data import ReportData
from fullrobin.views.states import State
from fullrobin.views.wording import count, counted, number, percent, percent_range

MAP_KEYS = {
    State.PASSED: ("box blue", "Passes"),
    State.FAILED: ("box orange", "Fails"),
    State.INFERRED_PASS: ("box hollow blue", "Inferred to pass, not measured"),
    State.INFERRED_FAIL: ("box hollow orange", "Inferred to fail, not measured"),
    State.PREDICTED_PASS: ("box hollow blue", "Predicted to pass, not measured"),
    State.PREDICTED_FAIL: ("box hollow orange", "Predicted to fail, not measured"),
    State.CRASHED: ("box ink", "The training failed"),
    State.WAITING: ("box pale grey", "No verdict"),
}


def learning_curve(summary: Summary, data: ReportData) -> Markup | None:
    if not data.measured:
        return None
    same = summary.tolerance == summary.baseline_error
    baseline = f"aseline, {summary.baseline}"
    lines = [("line dashed ink", f"Tolerance = b{baseline}" if same else "Tolerance")]
    lines += [] if same else [("line dotted grey", f"B{baseline}")]
    thinned = sum(len(dots.errors) for dots in data.dots) < data.measured
    chosen = not data.exact and summary.passed_share_basis != "sampled"
    return section(
        "sizes",
        "How much data is enough?",
        paragraph(
            "Each dot is a model trained on one subset. ",
            "Lower is better, and dots on or below the dashed line pass. ",
            "Where they spread widely, the result depends on which groups were used.",
        ),
        legend(("dot blue", "Passes"), ("dot orange", "Fails"), ("line ink", "Median"), *lines),
        chart("errors", "Test error by number of groups. The table below has the figures."),
        chart("shares", "The share that passes, by number of groups. The table below has the figures."),
        note(
            "The grey band holds the middle 80% of the errors. ",
            element("span", "Triangles stand for errors above the chart. ", id="off-chart"),
            "Crowded sizes show an even selection of their dots. " if thinned else None,
            "Only measured subsets have dots, and they are not a fair sample of the rest. "
            if chosen
            else None,
            "A hollow bar means that not every subset of that size was measured. "
            if not data.exact or summary.failed
            else None,
            "Whiskers are 95% intervals."
            if any(row.passed_share_interval for row in summary.by_size)
            else None,
        ),
        folded(
            "Show the figures",
            table(("Groups", "Subsets", "Measured", "Pass", "Median error"), map(_size_row, summary.by_size)),
        ),
    )


def _size_row(row: SizeRow) -> list[str]:
    share = figure_cell(
        row.passed_share, percent, row.passed_share_interval and percent_range(row.passed_share_interval)
    )
    if row.inferred:
        share += element("small", "not all measured")
    interval = row.median_error_interval
    median = figure_cell(row.median_error, number, interval and " to ".join(map(number, interval)))
    return [str(row.size), count(row.subsets), count(row.measured), share, median]


def tolerance_slider(summary: Summary, data: ReportData) -> Markup | None:
    if not data.slider:
        return None
    slider = element(
        "input",
        type="range",
        id="slider",
        min="0",
        max=str(len(data.slider.stops) - 1),
        value=str(data.slider.start),
        autocomplete="off",
        aria_label="Tolerance",
    )
    keys = [
        ("line grey", "Among the measured subsets"),
        ("line blue", "Estimate for all subsets, with its 95% interval"),
    ]
    unmeasured = summary.subsets - data.measured
    return section(
        "tolerances",
        "What if the tolerance were different?",
        paragraph(
            "Drag the slider to ask for more or less of the model. ",
            "Where the curve is steep, a small change of tolerance changes the answer a lot.",
        ),
        legend(*keys) if data.estimates else None,
        chart("curve", "The share of measured subsets that pass, against the tolerance."),
        slider,
        element(
            "output",
            _reading("tolerance", "tolerance", "ink"),
            _reading("passing", "measured subsets pass" if unmeasured else "subsets pass", "blue"),
            _reading("failing", "fail", "orange"),
            _reading("unmeasured", "not measured", "grey", count(unmeasured)) if unmeasured else None,
            class_="readings",
            for_="slider",
            aria_live="polite",
        ),
        note(
            None
            if data.exact
            else "Measured subsets are not a fair sample, so their share is not that of all subsets. ",
            f"The rest of this page keeps the run's tolerance, {number(summary.tolerance)}. ",
            "For all of it at another, run ",
            element("code", "fullrobin report FOLDER --tolerance Q"),
            ".",
        ),
    )


def _reading(name: str, meaning: str, colour: str, value: str | None = None) -> Markup:
    figure = element("b", value, id=name, class_=colour)
    return element("span", figure, " ", element("span", meaning, id=f"{name}-meaning"), " ")


def chain_map(data: ReportData) -> Markup | None:
    if not (chains := data.chains):
        return None
    present, shown = set(chains.states), len(chains.lengths)
    extent = f"These {counted(shown, 'chain')} hold every subset once."
    if shown < chains.total:
        extent = f"These are {count(shown)} of the {count(chains.total)} chains, evenly chosen."
    return section(
        "map",
        "Which subsets pass?",
        paragraph(
            "Each cell is a subset. Each column is a Hansel chain: going up it adds one group at a time. ",
            "If more data never hurt, no failing cell would stand above a passing one.",
        ),
        legend(*(key for state, key in MAP_KEYS.items() if state in present)),
        element(
            "div",
            id="chains",
            class_="chart",
            tabindex="0",
            role="application",
            aria_label="Map of the subsets. The arrow keys move through it.",
        ),
        element(
            "p", "Point at a cell, or use the arrow keys, to name its subset.", id="pointed", role="status"
        ),
        note(extent, " The longest come first, and the map wraps like text."),
    )
