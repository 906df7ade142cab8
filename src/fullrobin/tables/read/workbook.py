"""Workbooks (xlsx, xls, xlsb, ods), which calamine parses."""

import io
import re
import zipfile
from collections.abc import Collection, Sequence
from xml.etree import ElementTree

import numpy as np
from python_calamine import CalamineSheet, CalamineWorkbook

from fullrobin.common.errors import InputError
from fullrobin.tables.cells import Source, cells_of, check_size, spelled
from fullrobin.tables.names import Names, listing, shown, squeeze, tidy
from fullrobin.tables.options import Reading
from fullrobin.tables.read.layout import HEAD_ROWS, filled, find_layout, trim

_SHEET = re.compile(r"(?i).*sheets/[^/]*")
_SHARED = re.compile(r"(?i)(.*/)?(sharedStrings|styles|workbook|content|manifest)\.\w+|.*\.rels|\[.*")
"""The parts of an archive that calamine unpacks whichever sheet is read."""
_CELL = re.compile(rb' r="([A-Z]{1,3})(\d+)"[^>/]*>\s*<(?!/)')
_FORMULA_RESULT = re.compile(rb"</f>\s*<v>([^<]+)</v>")
_BELOW_HEAD = re.compile(rb'<(?:\w+:)?row [^>]*r="(?:\d{4}|[4-9]\d\d)')


def read_workbook(title: str, data: bytes, reading: Reading, wanted: Collection[str]) -> Source:
    try:
        sheet, rows = _read_sheet(title, data, reading, wanted)
    except (InputError, MemoryError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # A panic in calamine is no Exception.
        raise InputError(
            f"{title} is not a workbook that can be read: {tidy(str(error))[:200]!r}. "
            "If it is an archive, unpack it. Otherwise save it again, as xlsx without a password or as CSV."
        ) from None
    layout = find_layout(title, _head(rows), wanted, reading.no_header)
    body = rows[layout.start :]
    columns = [cells_of([row[position] for row in body]) for position in range(len(layout.header))]
    first_row = layout.start + 1 + (sheet.start or (0, 0))[0]
    return trim(title, layout, columns, np.arange(len(body)) + first_row, None, 0)


def _read_sheet(
    title: str, data: bytes, reading: Reading, wanted: Collection[str]
) -> tuple[CalamineSheet, Sequence[Sequence[object]]]:
    archive = zipfile.ZipFile(io.BytesIO(data)) if data.startswith(b"PK") else None
    sizes = {part.filename: part.file_size for part in archive.infolist()} if archive else {}
    shared = sum(size for part, size in sizes.items() if _SHARED.fullmatch(part))
    is_xlsx = "xl/workbook.xml" in sizes
    check_size(title, size=shared if is_xlsx else sum(sizes.values()))
    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    name = _sheet_name(title, book, reading, wanted, archive if is_xlsx else None)
    if archive and is_xlsx:
        part = _part_of(archive, name)
        check_size(title, size=shared + sizes[part])
        extent = _extent(archive, part)
        _check_extent(title, *extent)
        _check_calculated(title, archive, part, extent[0])
    has_merges = "content.xml" not in sizes  # calamine cannot find those of an ods file.
    sheet = book.get_sheet_by_name(name, load_merged_cells=has_merges)
    if not is_xlsx and sheet.end:
        cells = sum(len(row) - row.count("") for row in sheet.iter_rows())
        _check_extent(title, sheet.end[0] + 1, sheet.end[1] + 1, cells)
    rows = sheet.to_python()
    first_row, first_column = sheet.start or (0, 0)
    # A cell merged down a column, as a site's name often is, gives its value to each of its rows.
    for (top, left), (bottom, right) in sheet.merged_cell_ranges if has_merges else ():
        if left == right and top >= first_row and 0 <= left - first_column < sheet.width:
            for row in rows[top - first_row + 1 : bottom - first_row + 1]:
                row[left - first_column] = rows[top - first_row][left - first_column]
    return sheet, rows


def _part_of(archive: zipfile.ZipFile, name: str) -> str:
    """Where an xlsx file keeps a sheet."""
    book, links = (
        ElementTree.fromstring(archive.read(f"xl/{part}"))
        for part in ("workbook.xml", "_rels/workbook.xml.rels")
    )
    sheet = next(sheet for sheet in book.iterfind(".//{*}sheet") if sheet.get("name") == name)
    key = next(value for attribute, value in sheet.items() if attribute.endswith("}id"))
    target = next(link.attrib["Target"] for link in links if link.get("Id") == key)
    return "xl/" + target.lstrip("/").removeprefix("xl/")


def _extent(archive: zipfile.ZipFile, part: str) -> tuple[int, int, int]:
    """The last row and column that hold a value, and about how many cells do."""
    last_row, cells, letters = 0, 0, {b"A"}
    with archive.open(part) as file:
        while block := file.read(1 << 22):
            found = _CELL.findall(block + file.readline(100))
            last_row, cells = int(found[-1][1]) if found else last_row, cells + len(found)
            letters |= {column for column, _ in found}
    columns = (sum((code - 64) * 26**place for place, code in enumerate(one[::-1])) for one in letters)
    return last_row, max(columns), cells


def _check_extent(title: str, rows: int, columns: int, cells: int) -> None:
    """calamine fills in all that lies between the table and a stray cell."""
    if rows * columns > 500_000 + 30 * cells:
        letters = ""
        while columns:
            columns, place = divmod(columns - 1, 26)
            letters = chr(65 + place) + letters
        raise InputError(
            f"{title} reaches to cell {letters}{rows}, far from its table. Clear what is out there."
        )
    check_size(title, rows, columns)


def _check_calculated(title: str, archive: zipfile.ZipFile, part: str, rows: int) -> None:
    """Programs that write formulas store 0 as their results, and ask the spreadsheet to work them out."""
    if not re.search(rb'fullCalcOnLoad="(1|true)"', archive.read("xl/workbook.xml")):
        return
    results = _FORMULA_RESULT.findall(archive.read(part))
    if 2 * len(results) >= rows and set(results) == {b"0"}:  # A row of totals is no data.
        raise InputError(
            f"The formulas of {title} were never calculated, so the file holds 0 for each. "
            "Open it in a spreadsheet program, recalculate, and save it."
        )


def _tops(archive: zipfile.ZipFile) -> CalamineWorkbook:
    """An xlsx file with only the first rows of each sheet, because calamine reads a sheet whole."""
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as copy:
        for part in archive.namelist():
            if _SHEET.fullmatch(part):
                top = _BELOW_HEAD.split(archive.open(part).read(1 << 21), 1)[0]
                whole_rows = re.match(rb"(?s).*</(\w+:)?row>", top)
                copy.writestr(
                    part, (whole_rows[0] if whole_rows else b"<worksheet><sheetData>") + b"</sheetData>"
                )
            elif _SHARED.fullmatch(part):
                copy.writestr(part, archive.read(part))
    return CalamineWorkbook.from_filelike(io.BytesIO(file.getvalue()))


def _head(rows: Sequence[Sequence[object]]) -> list[list[str]]:
    return [[spelled(cell) for cell in row] for row in rows[:HEAD_ROWS]]


def _sheet_name(
    title: str,
    book: CalamineWorkbook,
    reading: Reading,
    wanted: Collection[str],
    xlsx: zipfile.ZipFile | None,
) -> str:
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
    tops = _tops(xlsx) if xlsx else book
    sheets = (tops.get_sheet_by_name(name, load_merged_cells=False) for name in names)
    heads = {sheet.name: _head(sheet.to_python(nrows=HEAD_ROWS)) for sheet in sheets}
    used = [name for name in names if any(map(filled, heads[name]))]
    sought = set(map(squeeze, wanted))
    fitting = [name for name in used if any(sought <= set(map(squeeze, row)) for row in heads[name])]
    candidates = fitting or used or names[:1]
    if len(candidates) > 1:
        raise InputError(f"{title} has several sheets. Choose one of {listing(candidates)} with --sheet.")
    return candidates[0]
