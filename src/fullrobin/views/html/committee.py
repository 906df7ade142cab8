"""report.html for a committee: the estimates, held-out predictions against the truth, and intervals."""

from fractions import Fraction
from typing import Any

import numpy as np
from markupsafe import Markup

from fullrobin.common.arrays import Floats
from fullrobin.common.dataset import Dataset
from fullrobin.coordinator.committee import intervals
from fullrobin.coordinator.committee.fusers import Fusion
from fullrobin.coordinator.committee.summary import CommitteeSummary
from fullrobin.coordinator.committee.trained import Trained
from fullrobin.views import markup
from fullrobin.views.html.page import page_html
from fullrobin.views.markup import chart, joined, legend, note, paragraph, section, table
from fullrobin.views.text.committee import circumstances, estimate_table, findings, headline, losses
from fullrobin.views.wording import count, counted, number, percent, shortened

LEVELS = tuple(Fraction(level, 100) for level in (50, 80, 90, 95, 99))
DRAWN_LEVEL = Fraction(90, 100)
MOST_POINTS = 1_000
INTERVAL_NAMES = {"bootstrap": "jackknife+-after-bootstrap", "cv": "jackknife+", "group-cv": "CV+"}


def committee_html(summary: CommitteeSummary, trained: Trained) -> str:
    title = f"A committee for {shortened(summary.target)}"
    parts = [
        markup.opening(title, headline(summary), markup.remark_list(findings(summary))),
        _estimates(summary),
    ]
    shown: dict[str, Any] = {
        "loss": summary.loss,
        "target": shortened(summary.target),
        "estimates": [{"name": name, "error": error} for name, error in losses(summary).items()],
    }
    data, fusion, held_out = trained.workload.dataset, trained.fusion, trained.held_out
    if held_out is not None and data.classes:
        parts.append(_confusion(summary, data, held_out))
    elif held_out is not None and fusion is not None:
        parts += [_against_truth(summary), _intervals(summary, fusion)]
        shown["points"] = _points(fusion)
    command = markup.command_block(summary.command) if summary.command else None
    parts.append(section("made", "How it was made", command, markup.remark_list(circumstances(summary))))
    return page_html(title, joined(parts), shown, ["committee_report.js"])


def _estimates(summary: CommitteeSummary) -> Markup:
    return section(
        "estimates",
        "The error to expect on new rows",
        paragraph(
            "The committee's own estimate is for the predictions that you will get. The other seven are for "
            "one model built on all rows: for that model, quote cv or b632_plus."
        ),
        chart("estimates-chart", "Each estimate of the error, beside the baseline's"),
        legend(
            ("dot blue", "the committee"), ("dot grey", "one model"), ("line dashed orange", "the baseline")
        ),
        table(*estimate_table(summary), words=2),
    )


def _against_truth(summary: CommitteeSummary) -> Markup:
    thinned = f"{count(MOST_POINTS)} of the {count(summary.rows)} rows are drawn, evenly spaced in the table."
    return section(
        "held-out",
        "Held-out predictions against the truth",
        paragraph(
            f"Each row is predicted by the members that never saw {_it(summary)}. "
            "A perfect committee would put every dot on the line."
        ),
        chart("held-out-chart", "Each row's held-out prediction against its true value"),
        note(thinned) if summary.rows > MOST_POINTS else None,
    )


def _confusion(summary: CommitteeSummary, data: Dataset, held_out: Floats) -> Markup:
    counts = np.zeros((data.classes, data.classes), np.int64)
    np.add.at(counts, (data.y.astype(np.int64), held_out.argmax(axis=1)), 1)
    names = [shortened(name, 30) for name in summary.classes]
    rows = [
        [name, *map(count, row), percent(row[number] / sum(row)) if any(row) else ""]
        for number, (name, row) in enumerate(zip(names, counts.tolist(), strict=True))
    ]
    return section(
        "held-out",
        "Held-out predictions against the truth",
        paragraph(
            f"Each row is classed by the members that never saw {_it(summary)}. Columns are their answers."
        ),
        table(["true class", *names, "right"], rows),
    )


def _intervals(summary: CommitteeSummary, fusion: Fusion) -> Markup:
    data = fusion.members.data
    rows = [
        [percent(float(level), 0), "too few " + ("rows" if summary.resampled_unit != "group" else "groups")]
        if intervals.refusal(data, level)
        else [percent(float(level), 0), f"± {number(float(np.median(intervals.margins(fusion, level))), 3)}"]
        for level in LEVELS
    ]
    in_folds = summary.method == "cv" and summary.models["cv"] < summary.resampled
    name = INTERVAL_NAMES["group-cv" if in_folds else summary.method]
    drawn = [
        chart(
            "intervals-chart", "Each row's true value, beside the 90% range around its held-out prediction"
        ),
        legend(("box pale blue", "90% range"), ("dot ink", "truth inside"), ("dot orange", "truth outside")),
    ]
    return section(
        "intervals",
        "How far off a prediction may be",
        paragraph(
            f"These ranges come from the held-out misses on {counted(summary.rows, 'row')}, and so hold that "
            f"share of these rows by construction. For new rows, fullrobin predict --interval gives {name} "
            "intervals, which also allow for the members' disagreement."
        ),
        *([] if intervals.refusal(data, DRAWN_LEVEL) else drawn),
        table(["level", "typical range"], rows),
    )


def _points(fusion: Fusion) -> list[dict[str, float]]:
    data = fusion.members.data
    columns: dict[str, Any] = {"truth": data.y, "predicted": fusion.held_out[:, 0]}
    if not intervals.refusal(data, DRAWN_LEVEL):
        margins = intervals.margins(fusion, DRAWN_LEVEL)
        columns |= {
            "margin": margins,
            "outside": np.abs(data.y - columns["predicted"]) > margins * (1 + 1e-9),
        }
    rows = np.linspace(0, len(data.y) - 1, min(len(data.y), MOST_POINTS)).round().astype(np.int64)
    return [{name: column[row].item() for name, column in columns.items()} for row in rows]


def _it(summary: CommitteeSummary) -> str:
    return "it" if summary.resampled_unit == "row" else f"its {summary.resampled_unit}"
