"""Where the table is in a sheet of rows: below the titles, and among units, notes, totals and blank rows."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from statistics import median_high

import numpy as np

from fullrobin.common.arrays import Bools, Ints
from fullrobin.common.errors import InputError
from fullrobin.tables.cells import Cells, Source, Text, numbered_names, spelled
from fullrobin.tables.names import squeeze, tidy
from fullrobin.tables.parse.dates import is_date
from fullrobin.tables.parse.missing import is_missing
from fullrobin.tables.parse.numbers import is_number

HEAD_ROWS = 300
"""How far down the header is looked for."""
_FOOT_ROWS = 20
_MOST_COMMENTS = 10_000
_TOTAL = re.compile(r"(grand |sub)?(totals?|sum|summe|gesamt|mean|average)\b[ :]*", re.IGNORECASE)
_STATISTIC = re.compile(
    r"(s\.?[de]m?|std?\.? ?dev|std|standard \w+|variance|median|m(in|ax)(imum)?|count|n)[. :]*", re.IGNORECASE
)
"""These are summaries only below a total or a mean: SD is also a state, and Max a name."""
_REMARK = re.compile(r"#(\s|#|$)")

Row = Sequence[str]


@dataclass(frozen=True)
class Layout:
    header: list[str]
    start: int
    """How many rows come before the data."""
    units: Sequence[Row] = ()
    """The rows between the header and the data."""


def filled(row: Row) -> int:
    return len(row) - list(map(str.strip, row)).count("")


def reach(row: Row) -> int:
    """How many fields there are up to the last that is not blank."""
    return next((count for count in range(len(row), 0, -1) if row[count - 1].strip()), 0)


def _holds_values(cells: Row) -> Bools:
    text = Text.of(cells).trimmed()
    values = is_number(text)
    return values if values.all() else values | is_date(text)


def is_note(row: Row) -> bool:
    """Whether a row is one cell of words: a title, a comment or a footnote."""
    return filled(row) == 1 and not _holds_values(row).any()


def is_comment(row: Row) -> bool:
    return row[0].lstrip().startswith(("#", "//", "%"))


def is_footnote(row: Row, labels: Text) -> bool:
    """Whether a row below the data starts as a sentence or a total does, and unlike any row of the data."""
    opening = row[0].strip()
    wordy = _TOTAL.fullmatch(opening) or re.search("[ :]", opening)
    return bool(wordy) and not _holds_values([opening]).any() and not labels.among([row[0]]).any()


def find_layout(title: str, head: Sequence[Row], wanted: Collection[str], no_header: bool) -> Layout:
    """The header is the first row about as full as the data that names one of the `wanted` columns."""
    counts = {position: count for position, row in enumerate(head) if (count := filled(row))}
    if not counts:
        raise InputError(f"{title} is empty.")
    rows = list(counts)
    if no_header:
        start = next(
            (row for row in rows if not is_note(head[row]) and not _REMARK.match(head[row][0])), rows[0]
        )
        return Layout(numbered_names(len(head[start])), start)
    usual = median_high(counts[row] for row in rows[len(rows) // 2 :])
    # A header may well leave its first cell blank, over the row labels.
    full = [row for row in rows if counts[row] + (not head[row][0].strip()) > 0.7 * usual]
    names = {squeeze(name) for name in wanted}
    top = next((row for row in [*full, *rows] if _is_header(head, row, names, row == full[0])), full[0])
    return _below_header(_header(head[top]), head, top + 1)


def _is_header(head: Sequence[Row], position: int, names: set[str], first: bool) -> bool:
    """Only the `first` full row is taken on trust: further down, a wanted name could be a value."""
    row = head[position]
    if not first and 2 * sum(cell.lstrip(" -")[:1].isdigit() for cell in row) >= filled(row):
        return False
    column = next((column for column, cell in enumerate(row) if squeeze(cell) in names), None)
    if column is None or first:
        return column is not None
    alike = [other for other in head if other[column : column + 1] == [row[column]] and filled(other) > 1]
    return all(other == row for other in alike) and row not in head[:position]


def _header(row: Row) -> list[str]:
    return [tidy(cell) for cell in row]


def _below_header(header: list[str], head: Sequence[Row], start: int) -> Layout:
    """Steps over rows of units, and over the rest of a header of several rows."""
    below = [position for position in range(start, len(head)) if filled(head[position])]
    units: list[Row] = []
    for position in below[:3]:
        row = head[position]
        if not _is_units(
            row, [head[later] for later in below if later > position and head[later] != row][:20]
        ):
            break
        if units and reach(row) == 1:  # pandas names its index on a line of its own, below the others.
            header[0] = tidy(row[0])
        start, units = position + 1, [*units, row]
    return Layout(header, start, units)


def _is_units(row: Row, later: Sequence[Row]) -> bool:
    """Whether a row has no number or date where later rows do, and nothing else in common with them."""
    words = Text.of(row).trimmed()
    if not later or is_missing(words, ()).all():
        return False
    if words[0].endswith(":") and _holds_values([other[0] for other in later]).all():
        return True  # It says what its cells are, as "Transform:" does.
    if _holds_values(row).any():
        return False
    columns = [[other[position] for other in later if position < len(other)] for position in range(len(row))]
    if any(cell.strip() and cell in column for cell, column in zip(row, columns, strict=True)):
        return False
    spoken = np.flatnonzero(~is_missing(words, ()))
    return any(2 * _holds_values(columns[position]).sum() > len(later) for position in spoken)


def trim(
    title: str, layout: Layout, columns: list[Cells], row_numbers: Ints, separator: str | None, notes: int
) -> Source:
    """The table without the rows and columns that hold no data. `notes` were taken out already."""
    blank = blank_rows(columns)
    if sum(map(bool, layout.header)) == 1:  # In a lone series, a blank line is a step with no value.
        blank = np.logical_and.accumulate(blank) | np.logical_and.accumulate(blank[::-1])[::-1]
    aside = _comments(layout, columns) | _footer(columns, ~blank)
    keep = ~(blank | aside)
    columns = [_where(cells, keep) for cells in columns]
    used = [
        bool(name) or not blank_rows([cells]).all()
        for name, cells in zip(layout.header, columns, strict=True)
    ]
    return Source(
        title,
        [name for name, use in zip(layout.header, used, strict=True) if use],
        [cells for cells, use in zip(columns, used, strict=True) if use],
        row_numbers[keep],
        separator,
        len(layout.units) + notes + int((aside & ~blank).sum()),
        is_sheet=True,
    )


def _where(cells: Cells, keep: Bools) -> Cells:
    return cells.where(keep) if isinstance(cells, Text) else cells[keep]


def blank_rows(columns: Sequence[Cells]) -> Bools:
    blank = np.ones(len(columns[0]), np.bool_)
    for cells in columns:
        if blank.any():
            rest = _where(cells, blank)
            blank[blank] = rest.trimmed().among([""]) if isinstance(rest, Text) else np.isnan(rest)
    return blank


def _row(columns: Sequence[Cells], position: int) -> list[str]:
    return [spelled(cells[position]) for cells in columns]


def _comments(layout: Layout, columns: Sequence[Cells]) -> Bools:
    """Comment lines, and the header again where tables were joined, with its title and its units."""
    found = np.zeros(len(columns[0]), np.bool_)
    name, cells = next(
        ((name, cells) for name, cells in zip(layout.header, columns, strict=True) if name), ("", None)
    )
    if isinstance(cells, Text) and len(columns) > 1:
        suspects = cells.trimmed().among([name])
        if cells.may_hold("#"):
            suspects |= cells.matches(f"^{_REMARK.pattern}")
        for position in np.flatnonzero(suspects)[:_MOST_COMMENTS]:
            row = _row(columns, position)
            found[position] = row[0].startswith("#") and not _holds_values(row).any()
            if _header(row) == layout.header:
                top = position
                while top and position - top < 5 and filled(_row(columns, top - 1)) <= 1:
                    top -= 1
                found[top : position + 1] = True
                for below, units in zip(range(position + 1, len(found)), layout.units, strict=False):
                    found[below] = _row(columns, below) == list(units)
    return found


def _footer(columns: Sequence[Cells], has_content: Bools) -> Bools:
    """Totals and notes at the end. A row with a label that others use too is data, even if it is "Total"."""
    found = np.zeros(len(has_content), np.bool_)
    statistics: list[int] = []
    for position in np.flatnonzero(has_content)[:0:-1][:_FOOT_ROWS] if len(columns) > 1 else ():
        row = _row(columns, position)
        label = next(column for column, cell in enumerate(row) if cell.strip())
        cells, opening = columns[label], row[label].strip()
        # Below a column of labels, one word alone may be a label too.
        noted = label == 0 and is_note(row) and (" " in row[0] or _holds_values([spelled(cells[0])])[0])
        total = _TOTAL.fullmatch(opening)
        if not (noted or total or _STATISTIC.fullmatch(opening)) or _shares_a_label(columns, row):
            break
        if total:
            found[[position, *statistics]] = True
        elif noted:
            found[position] = True
        else:
            statistics.append(position)
    return found


def _shares_a_label(columns: Sequence[Cells], row: Row) -> bool:
    words = ~(_holds_values(row) | is_missing(Text.of(row).trimmed(), ()))
    labels = [(columns[column], row[column]) for column in np.flatnonzero(words).tolist()]
    return any(isinstance(cells, Text) and cells.among([label]).sum() > 1 for cells, label in labels)
