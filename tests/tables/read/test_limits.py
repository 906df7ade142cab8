"""Small files that unpack to much, under a limit that is lowered to keep the tests quick."""

import gzip
import io
import lzma
import zipfile

import pyarrow as pa
import pyarrow.parquet
import pytest

from fullrobin.common.errors import InputError
from fullrobin.tables import cells
from fullrobin.tables.read import files, workbook

from support.tables import as_ods, as_xls, as_xlsx, problem

ROWS = [["g", "a", "y"], *([row % 3, row / 8, row % 7] for row in range(30))]
TEXT = "".join(",".join(map(str, row)) + "\n" for row in ROWS)
TOO_LARGE = "GB, which is the limit"


@pytest.fixture
def small_limit(monkeypatch):
    monkeypatch.setattr(cells, "MAX_FILE_BYTES", 100_000)


def changed(book, part, change):
    file = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(book)) as old, zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as new:
        for name in {*old.namelist(), part}:
            content = old.read(name) if name in old.namelist() else b""
            new.writestr(name, change(content) if name == part else content)
    return file.getvalue()


def padded(content):
    return content + b" " * 200_000


def test_packed_text(tmp_path, small_limit, monkeypatch):
    monkeypatch.setattr(files, "_BLOCK", 100)
    monkeypatch.setattr(files, "_UNCHECKED", 150)
    assert len(problem(tmp_path, gzip.compress(TEXT.encode()), "t.gz", group="g").dataset.y) == 30
    for content, message in [(TEXT * 1000, TOO_LARGE), (TEXT + "1" * 200, "has a line of over")]:
        with pytest.raises(InputError, match=message):
            problem(tmp_path, gzip.compress(content.encode()), "t.gz", group="g")


@pytest.mark.parametrize(
    "part", ["xl/sharedStrings.xml", "xl/styles.xml", "xl/worksheets/sheet1.xml", "content.xml"]
)
def test_a_workbook_is_measured_before_it_is_unpacked(tmp_path, small_limit, part):
    book = as_ods(ROWS) if part == "content.xml" else as_xlsx({"a": ROWS})
    with pytest.raises(InputError, match=TOO_LARGE):
        problem(tmp_path, changed(book, part, padded), group="g")


@pytest.mark.parametrize("sheet", [None, "data"])
def test_an_unused_sheet_is_not_read_to_its_end(tmp_path, small_limit, sheet):
    book = as_xlsx({"log": [["note", row] for row in range(500)], "empty": [], "data": ROWS})
    book = changed(book, "xl/worksheets/sheet1.xml", lambda xml: padded(xml.replace(b'<c r="A500"', b"<<")))
    assert len(problem(tmp_path, book, group="g", sheet=sheet).dataset.y) == 30


def test_a_stray_cell_is_named(tmp_path):
    def with_cell(cell):
        row = b'<row r="1048576">' + cell + b"</row></sheetData>"
        return changed(
            as_xlsx({"a": ROWS}), "xl/worksheets/sheet1.xml", lambda xml: xml.replace(b"</sheetData>", row)
        )

    with pytest.raises(InputError, match="cell AZ1048576"):
        problem(tmp_path, with_cell(b'<c r="AZ1048576"><v>1</v></c>'), group="g")
    assert len(problem(tmp_path, with_cell(b'<c r="AZ1048576" s="0"/>'), group="g").dataset.y) == 30
    with pytest.raises(InputError, match="cell Z30032"):
        problem(tmp_path, as_xls([*ROWS, *[[]] * 30_000, [None] * 25 + [1]]), group="g")


def test_a_library_s_own_cause_is_passed_on(tmp_path, monkeypatch):
    class Panic(BaseException):
        pass

    def panic(*_):
        raise Panic("index out of bounds")

    monkeypatch.setattr(workbook, "_extent", panic)
    with pytest.raises(InputError, match="index out of bounds"):
        problem(tmp_path, as_xlsx({"a": ROWS}), group="g")
    with pytest.raises(InputError, match="cell of over 131,072 characters"):
        problem(tmp_path, TEXT + f"1,{'a' * 200_000},2\n", group="g")


@pytest.mark.parametrize(
    "notes", [["n" * 10_000] * 30, [f"{row}" * 10_000 for row in range(30)], [[0.0] * 1000] * 30]
)
def test_only_the_parquet_columns_in_use_count(tmp_path, small_limit, notes):
    columns = {name: column for name, *column in zip(*ROWS, strict=True)} | {"notes": notes}
    file = io.BytesIO()
    pyarrow.parquet.write_table(pa.table(columns), file, compression="zstd", write_statistics=False)
    assert len(problem(tmp_path, file.getvalue(), group="g", drop="notes").dataset.y) == 30
    with pytest.raises(InputError, match=f"Unpacked, .* {TOO_LARGE}"):
        problem(tmp_path, file.getvalue(), group="g")


@pytest.mark.parametrize(("name", "pack"), [("t.gz", gzip.compress), ("t.xz", lzma.compress)])
def test_a_stated_size_is_refused_without_unpacking_it(tmp_path, small_limit, monkeypatch, name, pack):
    (tmp_path / name).write_bytes(pack(TEXT.encode() * 1000))
    assert files._stated_size(tmp_path / name) == len(TEXT) * 1000
    monkeypatch.setattr(files, "_UNCHECKED", 2000)
    monkeypatch.setattr(files, "_blocks", lambda _: iter([TEXT.encode()]))
    with pytest.raises(InputError, match=TOO_LARGE):
        problem(tmp_path, pack(TEXT.encode() * 1000), name, group="g")
