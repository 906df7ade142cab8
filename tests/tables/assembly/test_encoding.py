"""A committee's table, and new rows for it."""

import msgspec
import numpy as np
import pytest

from fullrobin.common.errors import InputError
from fullrobin.tables import (
    Encoding,
    Reading,
    committee_from_arrays,
    committee_problem,
    new_inputs,
    new_inputs_from_arrays,
)

from support.tables import options, written

TABLE = "y;soil;rain\n1;clay;0,5\n2;sand;-9\n;sand;2\n4;clay;1,5\n"
SERIES = {"day": [f"{day}/01/2020" for day in range(1, 31)], "y": range(101, 131)}


def committee(folder, content, **given):
    found, encoding = committee_problem(written(folder, content), *options(**given))
    return found, msgspec.json.decode(msgspec.json.encode(encoding), type=Encoding)


def predicted(folder, content, encoding):
    return new_inputs(written(folder, content, "new.csv"), Reading(), encoding)


def test_each_row_is_a_group_unless_there_are_groups(tmp_path):
    assert committee(tmp_path, TABLE)[0].dataset.group.tolist() == [0, 1, 2]
    assert committee(tmp_path, TABLE, group="soil")[0].dataset.group.tolist() == [0, 1, 0]
    many = {"g": range(300), "a": [0.5] * 300, "y": range(300)}
    assert committee(tmp_path, many, group="g")[0].dataset.groups == 300


def test_a_forecast_is_cut_into_blocks_of_time(tmp_path):
    assert committee(tmp_path, SERIES, lags=2)[0].dataset.splits.group_rows.tolist() == [6, 6, 6, 5, 5]
    assert committee(tmp_path, SERIES, lags=2, blocks=2)[0].dataset.group.tolist() == [0] * 14 + [1] * 14


def test_the_training_rows_give_the_training_inputs(tmp_path):
    found, encoding = committee(tmp_path, TABLE, missing=("-9",))
    np.testing.assert_array_equal(predicted(tmp_path, TABLE, encoding).x[[0, 1, 3]], found.dataset.x)


def test_new_rows_are_matched_by_name_and_none_is_lost(tmp_path):
    _, encoding = committee(tmp_path, TABLE, missing=("-9",))
    new = predicted(tmp_path, "RAIN;other;Soil\n1.500;a;SAND\n-9;b;peat\n;c;\n;;\n;;clay\n", encoding)
    np.testing.assert_array_equal(new.x, [[0, 1, 1500], [0, 0, np.nan], [np.nan] * 3, [1, 0, np.nan]])
    assert (new.latest, new.labels) == (None, {})
    with pytest.raises(InputError, match=r"new\.csv has no column 'rain'"):
        predicted(tmp_path, "soil\nclay\n", encoding)


def test_a_first_or_last_row_of_words_is_not_lost(tmp_path):
    _, encoding = committee(tmp_path, TABLE)
    assert len(predicted(tmp_path, "soil,rain\npeat,\nsand,1\nsand,2\nclay,\n", encoding).x) == 4


def test_without_a_header_the_target_may_be_there_or_not(tmp_path):
    _, encoding = committee(tmp_path, "1,2,3\n4,5,7\n", no_header=True, target="c1")
    for content in ("0,8,9\n", "8,9\n", ",8,9\n"):
        assert predicted(tmp_path, content, encoding).x.tolist() == [[8, 9]]
    with pytest.raises(InputError, match="no header"):
        predicted(tmp_path, "8\n", encoding)


def test_a_forecast_goes_beyond_the_last_known_row(tmp_path):
    _, encoding = committee(tmp_path, SERIES, lags=2, horizon=2, levels=True)
    new = predicted(
        tmp_path, "day,y\n05/02/2020,\n04/02/2020,4\n03/02/2020,3\n02/02/2020,2\n01/02/2020,1\n", encoding
    )
    assert (new.x.tolist(), new.latest.tolist()) == ([[2, 1], [3, 2], [4, 3]], [2, 3, 4])
    assert new.labels == {"day": ["04/02/2020", "05/02/2020", "05/02/2020 +1"]}
    with pytest.raises(InputError, match="2 rows of history"):
        predicted(tmp_path, "day,y\n01/02/2020,1\n", encoding)


def test_each_series_gets_its_forecast(tmp_path):
    panel = {"shop": "ab" * 15, "t": np.arange(30) // 2, "y": range(1, 31)}
    _, encoding = committee(tmp_path, panel, lags=2, series="shop", time="t", changes=True)
    new = predicted(tmp_path, "shop,t,y\na,1,1\nb,1,3\na,2,2\nb,2,12\n", encoding)
    assert (new.x.tolist(), new.latest.tolist()) == ([[0, -0.5], [0, -0.75]], [2, 12])
    assert new.labels == {"shop": ["a", "b"], "t": ["2 +1", "2 +1"]}


def test_arrays():
    found, encoding = committee_from_arrays([[1, "a"], [5, "b"], [2, "a"]], [1, 2, 3])
    assert found.dataset.x.tolist() == [[1, 1, 0], [5, 0, 1], [2, 1, 0]]
    assert new_inputs_from_arrays([[7, "b"]], encoding).x.tolist() == [[7, 0, 1]]


def test_new_rows_are_ordered_and_broken_as_the_training_rows_were(tmp_path):
    _, encoding = committee(tmp_path, {"year": range(1950, 1990), "y": range(40)}, lags=2, levels=True)
    new = predicted(tmp_path, "year,y\n2021,4\n2020,3\n2001,2\n2000,1\n", encoding)
    assert new.x.tolist() == [[2, 1], [4, 3]]
    assert predicted(tmp_path, "y\n1\n2\n3\n", encoding).x.tolist() == [[2, 1], [3, 2]]


def test_an_encoding_of_format_1_reads_new_rows_as_it_did(tmp_path):
    stored = """{"target": "y", "classes": [], "inputs": [{"column": "y"}, {"column": "at", "kind": "date"}],
        "timing": {"time": ["at"], "dated": true, "lags": 2}}"""
    days = [f"2020-{day} 12:00 EST" for day in ("01-01", "01-02", "01-03", "07-01", "07-02")] + [
        "2022-01-01 12:00 EST"
    ]
    new = predicted(
        tmp_path, {"at": days, "y": [1, 2, -999, 4, 5, 6]}, msgspec.json.decode(stored, type=Encoding)
    )
    assert new.x[:, :3].tolist() == [[2, 1, 18263.5], [-999, 2, 18264.5], [4, -999, 18444.5], [5, 4, 18445.5]]
