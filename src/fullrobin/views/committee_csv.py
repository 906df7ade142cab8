"""A committee's predictions as CSV."""

import csv
import io
from collections.abc import Sequence

from fullrobin.common.arrays import Floats
from fullrobin.common.text import spreadsheet_text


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
        names = [spreadsheet_text(name) for name in classes]
        columns = [("prediction", [names[best] for best in predicted.argmax(axis=1).tolist()])]
    else:
        columns = [("prediction", predicted[:, 0].tolist())]
    if bounds is not None:
        columns += zip(("lower", "upper"), bounds.T.tolist(), strict=True)
    if probabilities:
        columns += zip((f"p({name})" for name in classes), predicted.T.tolist(), strict=True)
    columns += [(name, [spreadsheet_text(cell) for cell in cells]) for name, cells in labels.items()]
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(spreadsheet_text(name) for name, _ in columns)
    writer.writerows(zip(*(cells for _, cells in columns), strict=True))
    return text.getvalue()
