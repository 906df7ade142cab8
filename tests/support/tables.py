"""Small tables written to files, and what the tables package makes of them."""

import io
import struct
import zipfile
from dataclasses import fields
from datetime import date

import numpy as np
import openpyxl
import pandas as pd
import xlwt

from fullrobin.tables import Reading, Roles, round_robin_problem
from fullrobin.tables.cells import Source, Text
from fullrobin.tables.parse.table import Table


def written(folder, content, name="table.csv"):
    """`content` is bytes, text, or a dictionary of columns."""
    if isinstance(content, dict):
        rows = [content, *zip(*content.values(), strict=True)]
        content = "".join(",".join(map(str, row)) + "\n" for row in rows)
    path = folder / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def options(target="y", **given):
    """A Reading and Roles from one set of keywords."""
    reading = {field.name: given.pop(field.name) for field in fields(Reading) if field.name in given}
    return Reading(**reading), Roles(target, **given)


def problem(folder, content, name="table.csv", **given):
    return round_robin_problem(written(folder, content, name), *options(**given))


def one_column(*cells, separator=",", **reading):
    """A table whose only column, v, starts in row 2."""
    source = Source("table.csv", ["v"], [Text.of(cells)], np.arange(len(cells)) + 2, separator)
    return Table([source], Reading(**reading))


def assert_same(found, expected):
    """The same numbers to the last bit, and the same groups and classes."""
    for name in ("x", "y", "group", "latest"):
        np.testing.assert_array_equal(
            getattr(found.dataset, name), getattr(expected.dataset, name), strict=True
        )
    for name in ("groups", "test_groups", "classes"):
        assert getattr(found.labels, name) == getattr(expected.labels, name)


def as_xlsx(sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return saved_book(book)


def saved_book(book):
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()


def as_ods(rows):
    file = io.BytesIO()
    pd.DataFrame(rows[1:], columns=rows[0]).to_excel(file, engine="odf", index=False)
    return file.getvalue()


def as_xls(rows):
    book, day = xlwt.Workbook(), xlwt.easyxf(num_format_str="yyyy-mm-dd")
    sheet = book.add_sheet("data")
    for number, row in enumerate(rows):
        for column, cell in enumerate(row):
            sheet.write(number, column, cell, *[day] * isinstance(cell, date))
    return saved_book(book)


def as_xlsb(rows):
    """The fewest records of [MS-XLSB] that make a workbook. Dates are written as text."""

    def record(kind, body=b""):
        return (
            (bytes([kind]) if kind < 128 else bytes([kind % 128 + 128, kind // 128]))
            + bytes([len(body)])
            + body
        )

    def text(value):
        return struct.pack("<I", len(value)) + value.encode("utf-16-le")

    sheet = record(129) + record(148, struct.pack("<4I", 0, len(rows) - 1, 0, len(rows[0]) - 1)) + record(145)
    for number, row in enumerate(rows):
        sheet += record(0, struct.pack("<I13x", number))
        for column, cell in enumerate(row):
            kind, value = (5, struct.pack("<d", cell)) if isinstance(cell, float) else (6, text(str(cell)))
            sheet += record(kind, struct.pack("<I4x", column) + value)
    links = '<Relationships><Relationship Id="rId1" Type="{}" Target="{}"/></Relationships>'
    kinds = "http://schemas.openxmlformats.org/officeDocument/2006/relationships/"
    sheets = record(143) + record(156, struct.pack("<2I", 0, 1) + text("rId1") + text("data")) + record(144)
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as book:
        book.writestr("_rels/.rels", links.format(kinds + "officeDocument", "xl/workbook.bin"))
        book.writestr(
            "xl/_rels/workbook.bin.rels", links.format(kinds + "worksheet", "worksheets/sheet1.bin")
        )
        book.writestr("xl/workbook.bin", record(131) + sheets + record(132))
        book.writestr("xl/worksheets/sheet1.bin", sheet + record(146) + record(130))
    return file.getvalue()
