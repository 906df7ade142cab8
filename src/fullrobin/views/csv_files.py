"""subsets.csv, predictions.csv, and a committee's predictions for new rows.

None holds times or host names, so they are the same on every back end.
"""

import csv
import io
import re
from collections.abc import Callable, Sequence
from itertools import compress, product
from pathlib import Path
from typing import Any, TextIO

import msgspec
import numpy as np
from numpy.typing import NDArray

from fullrobin.common.arrays import Bools, Floats, Ints
from fullrobin.common.text import spreadsheet_text
from fullrobin.coordinator.evaluation.predictions import Predictions, TestedRows
from fullrobin.coordinator.roundrobin.findings.subsets import Subsets
from fullrobin.coordinator.roundrobin.search.status import Status

CHUNK = 32_768
BETWEEN_NAMES = " | "

_STATUSES = np.array([status.name.lower() for status in Status], object)


def written_vectors(members: Bools) -> list[str]:
    digits = members.view(np.uint8) + np.uint8(ord("0"))
    return np.pad(digits, ((0, 0), (0, 1)), constant_values=ord(" ")).tobytes().decode().split()


def subset_columns(subsets: Subsets, names: list[str], rows: slice = slice(None)) -> dict[str, Any]:
    """Text as lists, and numbers as arrays. What is unknown is NaN."""
    members = subsets.members(rows)
    return {
        "vector": written_vectors(members),
        "groups": _listed(subsets.packed[rows], names),
        "size": subsets.sizes[rows].astype(np.int64),
        "rows": subsets.splits.training_rows(members),
        "status": _STATUSES[subsets.status[rows]].tolist(),
        "passed": np.array([0, 1, np.nan])[subsets.passed[rows]],
        **{name: getattr(subsets, name)[rows] for name in ("train_error", "test_error", "baseline_error")},
    }


def _encoded(numbers: NDArray[Any]) -> list[str]:
    """With every digit, and NaN as nothing. The JSON encoder is several times as fast as `repr`."""
    return msgspec.json.encode(numbers.tolist())[1:-1].replace(b"null", b"").decode().split(",")


def _as_text(numbers: NDArray[Any]) -> list[str]:
    """As `repr` writes them, and NaN as nothing."""
    cells, sizes = _encoded(numbers), np.abs(numbers)
    for place in np.flatnonzero(((sizes < 1e-4) & (sizes > 0)) | (sizes >= 1e16)).tolist():
        cells[place] = repr(numbers[place].item())  # It has another way with exponents.
    return cells


def write_subsets(file: TextIO, subsets: Subsets, names: list[str]) -> None:
    """A piece at a time, so that a million rows never stand in memory as text. Errors keep every digit.

    The csv module would take longer than all the rest of a large run's overhead, and only names need quoting.
    """
    safe_names = [spreadsheet_text(name).replace('"', '""') for name in names]
    for first in range(0, len(subsets), CHUNK):
        columns = subset_columns(subsets, safe_names, slice(first, first + CHUNK))
        if any(name.startswith(("-", "+")) for name in safe_names):  # A number alone, but not in a list.
            columns["groups"] = list(map(spreadsheet_text, columns["groups"]))
        if any(mark in name for name in names for mark in ',";'):
            columns["groups"] = [f'"{listed}"' for listed in columns["groups"]]
        columns["passed"] = [cell[:1] for cell in _as_text(columns["passed"])]
        if not first:
            file.write(",".join(columns) + "\n")
        cells = [column if isinstance(column, list) else _as_text(column) for column in columns.values()]
        file.write("\n".join(map(",".join, zip(*cells, strict=True))) + "\n")


def listable(name: str) -> str:
    """A bar that stands alone would read as the mark between two names, so it gets a backslash."""
    return re.sub(r"(?<![^ ])\\*\|(?![^ ])", r"\\\g<0>", name)


def _listed(packed: NDArray[np.uint8], names: list[str]) -> list[str]:
    """Each subset's names, looked up eight groups at a time."""
    lists = np.full(len(packed), "", object)
    for position, byte in enumerate(packed.T):
        eight = [BETWEEN_NAMES + listable(name) for name in names[8 * position : 8 * position + 8]]
        lists += np.array(["".join(compress(eight, bits)) for bits in product((0, 1), repeat=8)], object)[
            byte
        ]
    return [listed.removeprefix(BETWEEN_NAMES) for listed in lists.tolist()]


def held_out_columns(
    held_out: Predictions, classes: Sequence[str], escape: Callable[[str], str] = str
) -> dict[str, Any]:
    """The columns of predictions.csv, in the order of the user's table."""
    held_out = held_out.only(np.argsort(held_out.rows.numbers, kind="stable"))
    rows, values = held_out.rows, held_out.values

    def names(known: Sequence[str], numbers: NDArray[Any]) -> NDArray[Any]:
        return np.array([escape(name) for name in known], object)[numbers.astype(np.int64)]

    columns = {"row": rows.numbers, "group": names(rows.group_names, rows.group)}
    if classes:
        columns |= {"target": names(classes, rows.y), "prediction": names(classes, held_out.classes)}
        columns |= {f"p({name})": column for name, column in zip(classes, values.T, strict=True)}
    else:
        columns |= {"target": rows.y, "prediction": values[:, 0]}
    if (beside := held_out.beside) is not None:
        are_numbers = not classes or (len(classes) == 2 and not np.isin(beside, (0, 1)).all())
        columns["baseline"] = beside[:, -1] if are_numbers else names(classes, beside.argmax(axis=1))
    if rows.series is not None:
        columns["series"] = names(rows.series_names, rows.series)
    return columns if rows.weights is None else columns | {"weight": rows.weights}


def write_held_out(file: TextIO, held_out: Predictions, classes: Sequence[str]) -> None:
    columns = held_out_columns(held_out, classes, spreadsheet_text)
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(map(spreadsheet_text, columns))
    for first in range(0, len(held_out.rows), CHUNK):
        parts = (column[first : first + CHUNK] for column in columns.values())
        cells = (_encoded(p) if p.dtype.kind == "f" and np.isfinite(p).all() else p.tolist() for p in parts)
        writer.writerows(zip(*cells, strict=True))


def read_held_out(
    path: Path, groups: Sequence[str], classes: Sequence[str], series: Sequence[str]
) -> Predictions:
    """What `write_held_out` wrote. Raises ValueError or LookupError if the file was changed since."""
    with path.open(encoding="utf-8", newline="") as file:
        cells = {column[0]: column[1:] for column in zip(*csv.reader(file), strict=True)}

    def numbers(known: Sequence[str], column: str) -> Ints:
        places = {spreadsheet_text(name): number for number, name in enumerate(known)}
        return np.array([places[cell] for cell in cells[column]], np.int64)

    def baseline() -> Floats:
        if classes and {*cells["baseline"]} <= {*map(spreadsheet_text, classes)}:
            return np.eye(len(classes))[numbers(classes, "baseline")]
        values = np.array(cells["baseline"], np.float64)[:, None]
        return np.hstack([1 - values, values]) if classes else values

    tested = TestedRows(
        y=np.array(numbers(classes, "target") if classes else cells["target"], np.float64),
        classes=len(classes),
        group=numbers(groups, "group"),
        group_names=tuple(groups),
        numbers=np.array(cells["row"], np.int64),
        weights=np.array(cells["weight"], np.float64) if "weight" in cells else None,
        series=numbers(series, "series") if "series" in cells else None,
        series_names=tuple(series),
    )
    values = np.array([cells[f"p({name})"] for name in classes] or [cells["prediction"]], np.float64).T
    chosen = numbers(classes, "prediction") if classes else None
    return Predictions(tested, values, chosen, beside=baseline() if "baseline" in cells else None)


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
        columns += zip(
            ("lower", "upper"),
            np.where(np.isnan(bounds), "", bounds.astype(object)).T.tolist(),
            strict=True,
        )
    if probabilities:
        columns += zip((f"p({name})" for name in classes), predicted.T.tolist(), strict=True)
    own = {name for name, _ in columns}
    for name, cells in labels.items():
        columns.append((f"{name} (kept)" if name in own else name, list(map(spreadsheet_text, cells))))
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(spreadsheet_text(name) for name, _ in columns)
    writer.writerows(zip(*(cells for _, cells in columns), strict=True))
    return text.getvalue()
