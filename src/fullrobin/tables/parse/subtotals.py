"""Rows among the data that add up others."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from fullrobin.common.arrays import Bools, Floats, Ints
from fullrobin.tables.cells import Source, Text
from fullrobin.tables.options import Reading
from fullrobin.tables.parse.table import Table

_SUMS = r"(grand |sub[- ]?)?tota+l[es]?|sum|(zwischen)?summe|(ins)?gesamt|overall|(?-i:All)"
_SUBTOTAL = rf"(?i)^\s*({_SUMS}|mean|average)\b|\b({_SUMS}|mean|average)[ :)]*$"
_LABEL_COLUMNS = 4


def without_subtotals(source: Source, reading: Reading, target: str) -> Source:
    """A total gastrectomy is data, so a row needs more than its label to be a subtotal."""
    found = np.zeros(len(source.row_numbers), np.bool_)
    for name, cells in zip(
        source.names, source.columns[:_LABEL_COLUMNS] if source.is_sheet else (), strict=False
    ):
        if isinstance(cells, Text) and cells.may_hold("tTmMvVl"):
            labelled = cells.matches(_SUBTOTAL)
            if 0 < labelled.sum() < len(cells) / 2 and _are_subtotals(
                source, reading, target, name, labelled
            ):
                found |= labelled
        if isinstance(cells, Text) and name != target:
            found |= _unlabelled_sums(source, reading, target, cells.among([""]))
    return _without(source, found) if found.any() else source


def _unlabelled_sums(source: Source, reading: Reading, target: str, blank: Bools) -> Bools:
    """The `blank` rows, if there are several and each holds the sum of the rows above it."""
    rows, table = np.flatnonzero(blank), Table([source], reading)
    if len(rows) < 3 or np.diff(rows, prepend=-1).min() < 3 or table.kind(target) != "number":
        return np.zeros_like(blank)
    y = table.numbers(target)[: rows[-1] + 1]
    sums = np.add.reduceat(np.where(blank[: len(y)], 0, np.nan_to_num(y)), np.append(0, rows[:-1]))
    return blank & bool(np.allclose(y[rows], sums, rtol=1e-3, atol=0) and len(set(sums)) > 2)


def _without(source: Source, rows: Bools) -> Source:
    return replace(
        source,
        columns=[cells.where(~rows) if isinstance(cells, Text) else cells[~rows] for cells in source.columns],
        row_numbers=source.row_numbers[~rows],
        skipped_rows=source.skipped_rows + int(rows.sum()),
    )


def _are_subtotals(source: Source, reading: Reading, target: str, name: str, labelled: Bools) -> bool:
    """Whether they stand among dates, lack what every other row has, or add up the target around them."""
    if Table([_without(source, labelled)], reading).kind(name) in ("number", "date"):
        return True
    for cells in source.columns:
        blank = cells.trimmed().among([""]) if isinstance(cells, Text) else np.isnan(cells)
        if np.array_equal(blank, labelled):
            return True
    table = Table([source], reading)
    return table.kind(target) == "number" and _add_up(table.numbers(target), np.flatnonzero(labelled))


def _add_up(y: Floats, rows: Ints) -> bool:
    """Whether at least half of these rows hold the sum or the mean of the rows above or below them."""
    blocks = [y[start + 1 : stop] for start, stop in pairwise([-1, *rows.tolist(), len(y)])]
    blocks = [block[~np.isnan(block)] for block in blocks]

    def sums_up(value: float, block: Floats) -> bool:
        if np.count_nonzero(block) < 2:
            return False
        rounding = 0.02 * block.std()
        return bool(
            abs(value - block.sum()) <= rounding + 1e-3 * abs(value) or abs(value - block.mean()) < rounding
        )

    return any(2 * sum(map(sums_up, y[rows], side)) >= len(rows) for side in (blocks[:-1], blocks[1:]))
