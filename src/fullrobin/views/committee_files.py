"""The files that come of a committee: its summary and report, and its predictions as CSV."""

import csv
import io
import re
from collections.abc import Sequence
from pathlib import Path

from fullrobin.common.arrays import Floats
from fullrobin.common.text import printable, spreadsheet_text
from fullrobin.coordinator.folder import replacing
from fullrobin.views.outputs import summary_json


def write_report(folder: Path, summary: object, html: str) -> None:
    for name, text in {"summary.json": summary_json(summary), "report.html": html}.items():
        with replacing(folder / name) as file:
            file.write(text)


def predictions_csv(
    predicted: Floats,
    bounds: Floats | None,
    classes: Sequence[str],
    probabilities: bool,
    labels: dict[str, list[str]],
) -> str:
    """`labels` are columns of the user's text that say what each row is for."""
    columns: list[tuple[str, Sequence[object]]]
    if classes:
        names = [_as_text(name) for name in classes]
        columns = [("prediction", [names[best] for best in predicted.argmax(axis=1).tolist()])]
    else:
        columns = [("prediction", predicted[:, 0].tolist())]
    if bounds is not None:
        columns += zip(("lower", "upper"), bounds.T.tolist(), strict=True)
    if probabilities:
        columns += zip((f"p({name})" for name in classes), predicted.T.tolist(), strict=True)
    columns += [(name, [_as_text(cell) for cell in cells]) for name, cells in labels.items()]
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(_as_text(name) for name, _ in columns)
    writer.writerows(zip(*(cells for _, cells in columns), strict=True))
    return text.getvalue()


def _as_text(text: str) -> str:
    """A class called -1 is no formula, and has to match the user's own column."""
    return text if re.fullmatch(r"[-+]?[\d.]+", text) else spreadsheet_text(printable(text))
