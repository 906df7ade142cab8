"""One table, saved in many ways, gives one Problem or a message that names the cause."""

import bz2
import csv
import gzip
import io
import lzma
import os
import threading
from datetime import date, timedelta

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fullrobin.common.errors import InputError
from fullrobin.tables import round_robin_problem

from support.tables import (
    as_ods,
    as_xls,
    as_xlsb,
    as_xlsx,
    assert_same,
    options,
    problem,
    saved_book,
    written,
)

JOB = {"target": "yield", "group": "day", "period": "month"}
HEADER = ["day", "soil", "rain", "yield"]
SOILS = ["clay", "sand; wet, grey", "löss"]
ROWS = [
    [
        date(2021, 1, 5) + timedelta(9 * row),
        SOILS[row % 3],
        (row * row * 3701 % 9001 - 2000) / 4,
        row * 7 % 11 / 10,
    ]
    for row in range(14)
]


def saved(header=HEADER, rows=ROWS, number=str, **dialect):
    file = io.StringIO()
    body = [[number(cell) if isinstance(cell, float) else cell for cell in row] for row in rows]
    csv.writer(file, **{"lineterminator": "\n", **dialect}).writerows([header, *body] if header else body)
    return file.getvalue()


def inserted(line, after, text=None):
    lines = (text or saved()).splitlines(keepends=True)
    return "".join([*lines[:after], line, "\n", *lines[after:]])


def german(value):
    return f"{value:,.2f}".translate(str.maketrans(".,", ",."))


CLEAN = saved()
QUOTED = [[day, f'"{soil}"', rain, crop] for day, soil, rain, crop in ROWS]
FORMS = {
    "windows line ends": saved(lineterminator="\r\n"),
    "old mac line ends": saved(lineterminator="\r"),
    "no last line end": CLEAN.rstrip(),
    "tabs": saved(delimiter="\t"),
    "bars": saved(delimiter="|"),
    "semicolons and decimal commas": saved(delimiter=";", number=german),
    "quoted decimal commas": saved(number=german),
    "thousands and currency": saved(number=lambda value: f"${value:,.2f}"),
    "all quoted": saved(quoting=csv.QUOTE_ALL),
    "spaces after commas": "\n".join(", ".join(map(str, row)) for row in [HEADER, *QUOTED]),
    "aligned with spaces": "\n".join("".join(f"{cell!s:>20}" for cell in row) for row in [HEADER, *QUOTED]),
    "numpy's header": "# " + saved(delimiter=" "),
    "numpy's header, commas": "# " + CLEAN,
    "excel's separator line": "sep=;\n" + saved(delimiter=";"),
    **{encoding: CLEAN.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "utf-32", "cp1252")},
    "title": "Yield\n\n" + CLEAN,
    "padded title": "Trial of 2021,,,\n,,,\n" + CLEAN,
    "export details": 'Source,"Farm, north"\nExported,2024-01-31\nVariable,yield\n\n' + CLEAN,
    "comments": "# day, soil, rain and more, all in one\n" + inserted("# moved to plot 2, by hand", 6),
    "a long preamble": "# a line of a long preamble\n" * 120 + CLEAN,
    "full-width comment": inserted("# rain, hail, sleet, snow", 6),
    "two header rows": "when,inputs,inputs,output\n" + CLEAN,
    "units": inserted(",,mm,t/ha", 1),
    "units for all": inserted("yyyy-mm-dd,type,mm,t/ha", 1),
    "blank rows": inserted("", 4, inserted(",,,", 7, inserted("   ", 9))) + "\n\n,,,\n",
    "header again": inserted(",".join(HEADER), 8),
    "sections with titles": "North,,,\n" + inserted(",,,\nSouth,,,\n2021,,,\n" + ",".join(HEADER), 8),
    "sections with bare titles": inserted("\nJune 2021\n" + ",".join(HEADER), 8),
    "sections with units": inserted(",,mm,t/ha", 1, inserted(",".join(HEADER) + "\n,,mm,t/ha", 8)),
    "a remark after some rows": CLEAN.replace(",0.7\n", ",0.7,Provisional\n"),
    "a remark after some aligned rows": saved(delimiter=" ").replace(" 0.7\n", " 0.7  Site closed\n"),
    "total": CLEAN + "Total,,1234.5,7.1\n",
    "total and notes": CLEAN + ",Mean,1,2\n\nSource: the farm, 2021\nAll rights reserved,,,\n",
    "statistics": CLEAN + "Mean,,1,2\nSD,,1,1\nMax,,5,3\n",
    "empty columns at the end": CLEAN.replace("\n", ",,\n"),
    "a separator after each row but the header": CLEAN.replace("\n", ",\n").replace("yield,", "yield"),
    "a separator after the header only": CLEAN.replace("yield", "yield,"),
    "a separator after some rows": CLEAN.replace(".7\n", ".7,\n"),
    "empty first column": "".join(f",{line}\n" for line in CLEAN.splitlines()),
    "names in other case": saved([" DAY", "Soil ", "RAIN", " Yield "]),
    "a name on two lines": saved(["day", "soil", "rain\n(mm)", "yield"]),
    "a line break in a cell": CLEAN.replace("wet, grey", "wet,\ngrey"),
    "labels in other case": CLEAN.replace("clay", " CLAY ", 2),
    "accents apart": CLEAN.replace("ö", "o\N{COMBINING DIAERESIS}", 1),
    "pandas' index": saved(["", *HEADER], [[3 * index, *row] for index, row in enumerate(ROWS)]),
    "R's row names": saved(
        rows=[[str(index), *row] for index, row in enumerate(ROWS, 1)],
        number=float,
        quoting=csv.QUOTE_NONNUMERIC,
    ),
    "workbook": as_xlsx({"data": [HEADER, *ROWS]}),
    "workbook with extras": as_xlsx(
        {
            "read me": [["On yield"]],
            "data": [[], ["Trial"], HEADER, *ROWS, ["Total", None, 1, 2]],
            "3": [],
        }
    ),
    "ods": as_ods([HEADER, *ROWS]),
    "xls": as_xls([["Trial"], HEADER, *ROWS]),
    "xlsb": as_xlsb([HEADER, *ROWS]),
    "parquet": pd.DataFrame(ROWS, columns=HEADER).to_parquet(),
    "parquet with types": pd.DataFrame(ROWS, columns=HEADER, index=[9, *range(13)])
    .astype({"day": "datetime64[ns]", "soil": "category"})
    .to_parquet(),
}


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return problem(tmp_path_factory.mktemp("clean"), CLEAN, **JOB)


def test_the_clean_table_is_read_as_written(clean):
    soils = [[float(soil == name) for name in sorted(SOILS)] for _, soil, _, _ in ROWS]
    assert clean.dataset.x.tolist() == [[*soil, row[2]] for soil, row in zip(soils, ROWS, strict=True)]
    assert clean.dataset.y.tolist() == [row[3] for row in ROWS]
    assert clean.labels.groups == ("2021-01", "2021-02", "2021-03", "2021-04")


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_problem(tmp_path, clean, form):
    assert_same(problem(tmp_path, FORMS[form], **JOB), clean)


@pytest.mark.parametrize(("suffix", "module"), [("gz", gzip), ("bz2", bz2), ("XZ", lzma)])
def test_compressed_files(tmp_path, clean, suffix, module):
    packed = module.compress(CLEAN.encode())
    assert_same(problem(tmp_path, packed, f"table.csv.{suffix}", **JOB), clean)
    with pytest.raises(InputError, match="cannot be read"):
        problem(tmp_path, packed[:-20], f"cut.csv.{suffix}", **JOB)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="no named pipes")
def test_a_pipe(tmp_path, clean):
    os.mkfifo(tmp_path / "table.csv")
    threading.Thread(target=written, args=(tmp_path, CLEAN), daemon=True).start()
    assert_same(round_robin_problem(tmp_path / "table.csv", *options(**JOB)), clean)


def test_options_settle_what_is_not_found(tmp_path, clean):
    assert_same(problem(tmp_path, saved(delimiter="~"), separator="~", **JOB), clean)
    assert_same(problem(tmp_path, CLEAN.encode("utf-16-le"), encoding="utf-16-le", **JOB), clean)
    headerless = {"target": "c4", "group": "c1", "period": "month", "no_header": True}
    assert_same(problem(tmp_path, "A title\n" + saved(header=None), **headerless), clean)


def test_rows_that_are_not_data_are_counted(tmp_path):
    found = problem(tmp_path, inserted(",,mm,t/ha", 1, FORMS["total and notes"]), **JOB)
    assert found.labels.dropped_rows == {"units, notes or totals": 4}


def test_a_label_that_looks_like_a_total_is_data_if_it_recurs(tmp_path):
    found = problem(tmp_path, {"kind": ["low", "average"] * 3, "y": range(6)}, blocks=3, test="complement")
    assert len(found.dataset.y) == 6


@pytest.mark.parametrize("last", ["average,a,1", "SD,,1", "Max,c,1"])
def test_a_last_row_that_only_looks_like_a_summary_is_data(tmp_path, last):
    content = "kind,g,y\n" + "low,a,1\nhigh,b,2\n" * 3 + last
    assert len(problem(tmp_path, content, blocks=3, test="complement").dataset.y) == 7


@pytest.mark.parametrize("mark", ";|\t")
def test_another_separator_in_every_row_s_text_is_text(tmp_path, mark):
    found = problem(tmp_path, {"tags": [f"a{mark}b", f"a{mark}c"] * 5, "y": range(10)}, blocks=3)
    assert (len(found.labels.inputs), found.dataset.y.tolist()) == (2, list(range(10)))


def test_spaces_in_a_title_and_in_dates_are_not_the_separator(tmp_path):
    content = "Results of the trial\n\nat,y\n" + "".join(
        f"1/{day}/2020 1:05 PM,{day}\n" for day in range(9, 21)
    )
    assert problem(tmp_path, content, lags=1, blocks=3).dataset.y.tolist() == list(range(10, 21))


def test_the_only_accent_may_come_late(tmp_path):
    rows = [[row % 3, "clay", row] for row in range(50_000)] + [[0, "löss", 1]]
    for encoding in ("utf-8", "cp1252"):
        found = problem(tmp_path, saved(["g", "soil", "y"], rows).encode(encoding), group="g")
        assert found.labels.inputs == ("soil=clay", "soil=löss")


REFUSALS = [
    ("", "table.csv is empty"),
    ("\n \n,,\n", "is empty"),
    (saved(rows=[]), "no rows of data"),
    (saved(HEADER[1:]), "3 names, but its rows have 4 fields"),
    (saved([*HEADER, "more"]), "5 names, but its rows have 4 fields"),
    (inserted("2021-02-02,clay,1,5,0.5", 8), "Row 9 .* 5 fields, and most rows have 4"),
    (inserted("2021-02-02,clay,0.5", 3), "Row 4 .* 3 fields, and most rows have 4"),
    (inserted("2021-02-02;clay;0.5", 9, saved(delimiter=";")), "Row 10 .* 3 fields, and most rows have 4"),
    (inserted("2021-02-02\tclay\t0.5", 9, saved(delimiter="\t")), "Row 10 .* 3 fields, and most"),
    (inserted("2021-02-02,clay,1,5,0.5,", 3, CLEAN.replace("\n", ",\n")), "Row 4 .* 6 fields"),
    (inserted("2021-02-02,clay,0.5,", 3, CLEAN.replace("\n", ",\n")), "Row 4 .* 4 fields"),
    (inserted("2021-02-02,clay,1,5,", 3, CLEAN + "2021-06-02,clay,1,\n"), "Row 4 .* 5 fields"),
    (CLEAN + "2021-06-02;clay;1;2\n", "Row 16 .* 1 fields"),
    (inserted("2021-02-02,clay,1,5,NA", 8), "Row 9 .* 5 fields"),
    (CLEAN + "2021-06-02,cl", "Row 16 .* 2 fields"),
    (inserted('2021-02-02,"clay,1,0.5', 5), "Row 6 .* quote"),
    (
        "Title\n\n" + inserted("2021-02-02,clay,lots,0.5", 4, inserted("", 2)),
        "'rain' has 'lots' in row 7 .*--missing",
    ),
    (inserted("2021-01-02,clay,lots,0.5", 1), "'lots' in row 2"),
    (as_xlsx({"a": [[], HEADER, *ROWS, [ROWS[0][0], "clay", "lots", 1]]}), "'lots' in row 17"),
    (CLEAN.replace("yield", "yeild"), "no column 'yield'. Did you mean 'yeild'"),
    (CLEAN.replace("rain", "yield"), r"several columns .* 'yield \(c3\)', 'yield \(c4\)'"),
    (saved(header=None), "--no-header"),
    (saved(delimiter="~").replace(",", "").replace(" ", "").replace(";", ""), "--separator"),
    (bytes(range(256)) * 9, "not text"),
    (CLEAN.encode("utf-16-le"), "--encoding"),
    (FORMS["workbook"][:900], "not a workbook"),
    (FORMS["parquet"][:900], "cannot be read as Parquet.*corrupted"),
    (as_xlsx({"a": [HEADER, *ROWS], "b": [HEADER, *ROWS]}), "'a', 'b' with --sheet"),
    (as_xlsx({"a": []}), "is empty"),
    (as_xlsx({"a": [HEADER]}), "no rows of data"),
]


@pytest.mark.parametrize(("content", "message"), REFUSALS, ids=[message for _, message in REFUSALS])
def test_refusals_name_their_cause(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        problem(tmp_path, content, **JOB)


def test_a_ragged_row_is_named_without_a_header_too(tmp_path):
    with pytest.raises(InputError, match=r"Row 7 .* 2 fields"):
        problem(tmp_path, "a;1;2\n" * 6 + "c;1\n" + "a;1;2\n" * 3, target="c3", blocks=3, no_header=True)


def test_one_column_with_decimal_commas_is_told_how(tmp_path):
    content, job = "y\n" + "1,5\n2,25\n" * 2, {"lags": 1, "blocks": 3}
    with pytest.raises(InputError, match="--separator ';'"):
        problem(tmp_path, content, **job)
    assert problem(tmp_path, content, separator=";", **job).dataset.y.tolist() == [2.25, 1.5, 2.25]


def test_a_value_is_not_taken_for_the_header(tmp_path):
    with pytest.raises(InputError, match="no column 'clay'"):
        problem(tmp_path, {"soil": ["clay", "sand"] * 5, "y": "abcab" * 2}, target="clay", blocks=3)


def test_paths_that_are_not_files(tmp_path):
    written(tmp_path, CLEAN)
    with pytest.raises(InputError, match="is a folder"):
        round_robin_problem(tmp_path, *options(**JOB))
    with pytest.raises(InputError, match=r"no file .* Did you mean 'table.csv'"):
        round_robin_problem(tmp_path / "tabel.csv", *options(**JOB))


def test_sheets_by_name_or_number(tmp_path, clean):
    book = as_xlsx({"Old": [HEADER, *ROWS[:9]], "New": [HEADER, *ROWS]})
    for sheet in ("new", "2"):
        assert_same(problem(tmp_path, book, sheet=sheet, **JOB), clean)
    with pytest.raises(InputError, match="Its sheets are 'Old', 'New'"):
        problem(tmp_path, book, sheet="newer", **JOB)


def test_a_sheet_that_is_a_chart_is_passed_over(tmp_path, clean):
    book = openpyxl.load_workbook(io.BytesIO(FORMS["workbook"]))
    book.create_chartsheet("plot", 0).add_chart(openpyxl.chart.BarChart())
    assert_same(problem(tmp_path, saved_book(book), **JOB), clean)


def test_a_merged_cell_labels_all_its_rows(tmp_path):
    rows = [["g", "a", "y"], ["N", 1, 2], [None, 5, 3], ["S", 2, 1], [None, 3, 9]]
    book = openpyxl.load_workbook(io.BytesIO(as_xlsx({"a": rows})))
    book["a"].merge_cells("A2:A3")
    book["a"].merge_cells("A4:A5")
    assert problem(tmp_path, saved_book(book), group="g", test="complement").dataset.group.tolist() == [
        0,
        0,
        1,
        1,
    ]


def test_a_workbook_s_own_numbers_are_never_taken_for_thousands(tmp_path):
    rows = [["a", "y"], [15.125, 1], ["n/a", 2], [12, 3], [7.25, 4]]
    found = problem(tmp_path, as_xlsx({"a": rows}), blocks=2, test="complement")
    np.testing.assert_array_equal(found.dataset.x[:, 0], [15.125, np.nan, 12, 7.25])


@settings(max_examples=100, deadline=None, derandomize=True, database=None)
@given(
    st.sampled_from([form for form in FORMS.values() if isinstance(form, str)]),
    st.lists(
        st.tuples(st.floats(0, 1), st.integers(0, 60), st.text(',;"\n\r #-.09e%/:a\0é', max_size=4)),
        max_size=4,
    ),
    st.sampled_from(
        [{}, {"lags": 1, "features": "soil,rain"}, {"no_header": True, "target": "c4", "group": "c1"}]
    ),
)
def test_no_damage_gives_a_traceback(tmp_path_factory, text, edits, extra):
    for where, cut, new in edits:
        start = int(where * len(text))
        text = text[:start] + new + text[start + cut :]
    try:
        found = problem(tmp_path_factory.getbasetemp(), text, "damaged.csv", **JOB | extra)
    except InputError as error:
        assert "\n" not in str(error) and "malformed" not in str(error)
    else:
        assert len(found.dataset.y) <= len(text.splitlines())
