import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from fullrobin.common.errors import InputError

from support.tables import one_column, problem, written

ROWS = 30
BASE = {"g": "abc" * 10, "a": np.random.default_rng(0).normal(size=ROWS), "y": np.arange(ROWS) % 7}


def with_columns(folder, columns, **given):
    return problem(folder, BASE | columns, group="g", **{"test": "c", **given})


@pytest.mark.parametrize(
    ("name", "cells", "reason"),
    [
        ("instant", range(1, 31), "a row number"),
        ("Unnamed: 0", range(0, 90, 3), "a row number"),
        ("patient_id", [7, 9] * 15, "an identifier"),
        ("remark", [f"seen by {row}" for row in range(ROWS)], "free text"),
        ("visit", ["01/02/2020"] * ROWS, "a date"),
        ("visit", ["20200131", "20200201"] * 15, "a date"),
        ("start", ["18.00.00", "9:30"] * 15, "a time of day"),
        ("late", ["", "NA", "3.5"] * 10, "empty in the training rows"),
        ("", ["x"] * ROWS, "a column without a name"),
    ],
)
def test_poor_inputs_are_left_out_and_named(tmp_path, name, cells, reason):
    labels = with_columns(tmp_path, {name: cells}).labels
    assert (labels.inputs, labels.left_out) == (("a",), {name or "c4": reason})


def test_a_shuffled_row_number_is_left_out(tmp_path):
    found = with_columns(tmp_path, {"n": np.random.default_rng(0).permutation(ROWS)}, test="complement")
    assert found.labels.left_out == {"n": "a row number"}


def test_ordinary_columns_are_kept(tmp_path):
    columns = {"year": range(1990, 2020), "grid": np.arange(ROWS) ** 2, "same": [1] * ROWS}
    assert with_columns(tmp_path, columns).labels.inputs == ("a", "year", "grid", "same")


def test_measurements_that_look_like_numbering_are_kept(tmp_path):
    columns = {"depth": range(10, 40), "NO": np.arange(ROWS) ** 2, "ID": [2.5, 3] * 15}
    assert with_columns(tmp_path, columns).labels.inputs == ("a", "depth", "NO", "ID")


@pytest.mark.parametrize("labels", [("1", "2", "3+"), ("2", "4", "5more"), ("1A", "2A", "3A")])
def test_grades_are_labels(tmp_path, labels):
    assert with_columns(tmp_path, {"y": labels * 10}).labels.classes == labels


@pytest.mark.parametrize("labels", [("2010-11", "2011-12", "2012-13"), ("1-1-1", "1-2-1", "2-1-1")])
def test_seasons_and_plots_are_not_dates(tmp_path, labels):
    assert with_columns(tmp_path, {"g": labels * 10}, test="complement").labels.groups == labels


def test_a_small_table_keeps_categories_that_repeat(tmp_path):
    found = problem(tmp_path, {"g": "aaabbbcccddd", "soil": "uvwxyz" * 2, "y": range(12)}, group="g")
    assert len(found.labels.inputs) == 6


def test_what_is_asked_for_is_used(tmp_path):
    columns = {"id": range(ROWS), "on": ["1970-01-03"] * ROWS, "at": ["6:30"] * ROWS, '"b, c"': [4] * ROWS}
    found = with_columns(tmp_path, columns, features="ID, on,at,B, C")
    assert found.dataset.x[1].tolist() == [1, 2, 6.5, 4]


def test_an_unused_column_cannot_cause_a_refusal(tmp_path):
    assert with_columns(tmp_path, {"bad": ["oops", *[1] * 29]}, drop="bad").labels.inputs == ("a",)


def test_categories_come_from_the_training_rows(tmp_path):
    found = with_columns(tmp_path, {"soil": ["s10", "s2", "peat", "", "S2", "s2"] * 5}, features="soil")
    assert found.labels.inputs == ("soil=s2", "soil=s10", "soil=(blank)")
    np.testing.assert_array_equal(found.dataset.x[:4], [[0, 1, 0], [1, 0, 0], [0, 0, 0], [np.nan, np.nan, 1]])


def test_test_rows_do_not_sway_the_inputs(tmp_path):
    def with_test_cells(cells):
        return [cell for row in range(10) for cell in ("clay", "sand", cells[row])]

    for cells in (["clay"] * 10, [f"note {row}" for row in range(10)], range(10), ["2020-01-01"] * 10):
        found = with_columns(tmp_path, {"soil": with_test_cells(cells)})
        assert found.labels.inputs == ("a", "soil=clay", "soil=sand")


def test_yes_and_no_are_one_input_however_spelled(tmp_path):
    columns = {"p": ["TRUE", "false", ""] * 10, "q": ["Yes", "NO", "NA"] * 10, "r": [1, 0, ""] * 10}
    x = with_columns(tmp_path, columns, drop="a").dataset.x
    np.testing.assert_array_equal(x[:3], [[1] * 3, [0] * 3, [np.nan] * 3])


@pytest.mark.parametrize(
    "labels",
    [["+", "-"], ["None", "Yes"], ["AA", "Aa", "aa"], ["K", "Na"], ["1", "2", "none"], ["1st", "2nd", "3rd"]],
)
def test_labels_that_only_look_missing_or_alike_are_kept(labels):
    assert sorted(one_column(*labels).categories("v").names) == labels


def test_one_class_list_for_the_whole_run(tmp_path):
    found = with_columns(tmp_path, {"y": ["b10", "b2", "a"] * 10})
    assert (found.labels.classes, found.dataset.y[:3].tolist()) == (("a", "b2", "b10"), [2, 1, 0])
    found = with_columns(tmp_path, {"y": ["10", "2.0", "2"] * 10}, task="classification")
    assert found.labels.classes == ("2", "10")


@pytest.mark.parametrize(
    ("columns", "given", "message"),
    [
        ({}, {"features": "a,y"}, "is the target"),
        ({}, {"drop": "a"}, "No column is left"),
        ({}, {"drop": "aa"}, "Did you mean 'a'"),
        ({"y": [""] * ROWS}, {}, "has no values"),
        ({"y": ["ill"] * ROWS}, {}, "only one class"),
        ({"y": ["ill", "well"] * 15}, {"task": "regression"}, "'ill' in row 2"),
        ({"y": [*range(29), "oops"]}, {}, "'oops' in row 31"),
        ({"y": [f"about {row}" for row in range(ROWS)]}, {}, "30 classes"),
        ({"y": ["2020-01-01"] * ROWS}, {}, "holds dates"),
    ],
)
def test_refusals(tmp_path, columns, given, message):
    with pytest.raises(InputError, match=message):
        with_columns(tmp_path, columns, **given)


@pytest.mark.slow
def test_limits(tmp_path):
    long = {"zip": [f"z{row % 201}" for row in range(3000)], "a": [0.5] * 3000, "y": range(3000)}
    assert problem(tmp_path, long, blocks=5).labels.left_out == {"zip": "more than 200 categories"}
    wide = {f"v{column}": [0.5] * 5 for column in range(60_001)}
    for content, given, message in [
        (long, {"features": "zip"}, "more than 200 categories"),
        (long, {"target": "zip"}, "201 classes .* limit is 100"),
        (long, {"task": "classification"}, "thousands of classes"),
        (long, {"lags": 2001}, "2,000"),
        (dict(list(wide.items())[:50_001]) | {"y": range(5)}, {}, "50,001 inputs, and the limit is 50,000"),
        (wide, {}, "60,001 columns, and the limit is 60,000"),
        ("y\n" + "1\n" * 110_000, {"lags": 2000}, "limit of 200,000,000 cells"),
        ("y\n" + "1\n" * 10_001_000, {}, "more than 10,000,000 rows"),
    ]:
        with pytest.raises(InputError, match=message):
            problem(tmp_path, content, blocks=5, **given)


def test_nothing_heavy_is_imported_without_need(tmp_path):
    path = written(tmp_path, BASE | {"day": ["31/01/2020 10:00"] * ROWS, "b": ["$5"] * ROWS})
    pd.read_csv(path).assign(gap=[None, *range(1, ROWS)][::-1]).to_parquet(tmp_path / "t.parquet")
    script = f"""
import sys
from fullrobin.tables.options import Reading, Roles
assert not {{"numpy", "pyarrow"}} & set(sys.modules)
from fullrobin.tables import problem_from_arrays, round_robin_problem
round_robin_problem({str(path)!r}, Reading(missing=("9",)), Roles("y", group="g", features="day,b"))
round_robin_problem({str(tmp_path / "t.parquet")!r}, Reading(), Roles("y", group="g", features="day,b,gap"))
problem_from_arrays([[1, "a"], [2, "b"], [4, "a"]], [1, 2, 3], ["p", "q", "r"])
assert not {{"pandas", "polars", "python_calamine"}} & set(sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
