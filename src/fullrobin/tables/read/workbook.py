"""Workbooks (xlsx, xls, xlsb, ods), which calamine parses."""

import io
from collections.abc import Collection, Sequence

import numpy as np
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, MergedCellsNotSupported

from fullrobin.common.errors import InputError
from fullrobin.tables.cells import Source, cells_of, check_size, spelled
from fullrobin.tables.names import Names, listing, shown, squeeze
from fullrobin.tables.options import Reading
from fullrobin.tables.read.layout import HEAD_ROWS, filled, find_layout, trim


def read_workbook(title: str, data: bytes, reading: Reading, wanted: Collection[str]) -> Source:
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheet = _load(book, _sheet_name(title, book, reading, wanted))
        check_size(title, sheet.height, sheet.width)
        rows = _unmerged(sheet)
    except CalamineError:
        raise InputError(
            f"{title} is not a workbook that can be read. If it is an archive, unpack it; "
            "if it is damaged or has a password, save it again."
        ) from None
    layout = find_layout(title, _head(rows), wanted, reading.no_header)
    body = rows[layout.start :]
    columns = [cells_of([row[position] for row in body]) for position in range(len(layout.header))]
    first_row = layout.start + 1 + (sheet.start or (0, 0))[0]
    return trim(title, layout, columns, np.arange(len(body)) + first_row, None, 0)


def _load(book: CalamineWorkbook, name: str) -> CalamineSheet:
    try:
        return book.get_sheet_by_name(name, load_merged_cells=True)
    except MergedCellsNotSupported:  # As in ods.
        return book.get_sheet_by_name(name, load_merged_cells=False)


def _unmerged(sheet: CalamineSheet) -> Sequence[Sequence[object]]:
    """The rows. A cell merged down a column, as a site's name often is, gives its value to each of them."""
    rows = sheet.to_python()
    first_row, first_column = sheet.start or (0, 0)
    for (top, left), (bottom, right) in sheet.merged_cell_ranges or ():
        if left == right and top >= first_row and 0 <= left - first_column < sheet.width:
            for row in rows[top - first_row + 1 : bottom - first_row + 1]:
                row[left - first_column] = rows[top - first_row][left - first_column]
    return rows


def _head(rows: Sequence[Sequence[object]]) -> list[list[str]]:
    return [[spelled(cell) for cell in row] for row in rows[:HEAD_ROWS]]


def _sheet_name(title: str, book: CalamineWorkbook, reading: Reading, wanted: Collection[str]) -> str:
    """The sheet that was asked for, or else the only one that could be meant."""
    names = book.sheet_names
    if reading.sheet is not None:
        numbers = [str(number) for number in range(1, len(names) + 1)]
        found = Names(names).matching(reading.sheet) or Names(numbers).matching(reading.sheet)
        if not found:
            raise InputError(f"{title} has no sheet {shown(reading.sheet)}. Its sheets are {listing(names)}.")
        return names[found[0]]
    if len(names) == 1:
        return names[0]
    heads = {name: _head(_load(book, name).to_python(nrows=HEAD_ROWS)) for name in names}
    used = [name for name in names if any(map(filled, heads[name]))]
    sought = set(map(squeeze, wanted))
    fitting = [name for name in used if any(sought <= set(map(squeeze, row)) for row in heads[name])]
    candidates = fitting or used or names[:1]
    if len(candidates) > 1:
        raise InputError(f"{title} has several sheets. Choose one of {listing(candidates)} with --sheet.")
    return candidates[0]
