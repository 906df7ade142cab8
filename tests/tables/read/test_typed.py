"""What a file or frame has typed is taken as it is."""

import io
from datetime import date, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest

from fullrobin.common.errors import InputError
from fullrobin.tables import problem_from_arrays

from support.tables import as_xlsx, problem

GROUPS = list("aabb")


def in_every_form(folder, columns, **given):
    frame = pd.DataFrame(columns)
    polars_file = io.BytesIO()
    pl.DataFrame(columns).write_parquet(polars_file)
    for content in (frame.to_parquet(), polars_file.getvalue()):
        yield problem(folder, content, group="g", **given)
    for table in (columns, frame, frame.convert_dtypes(dtype_backend="pyarrow"), pl.DataFrame(columns)):
        yield problem_from_arrays(table, "y", "g", **given)


def test_decimals(tmp_path):
    y = [Decimal(text) for text in ("60.079", "1.500", "15.000", "7.125")]
    columns = {"g": GROUPS, "a": [*y[:3], None], "unused": ["0,13"] * 4, "y": y}
    for found in in_every_form(tmp_path, columns, features="a"):
        assert found.dataset.y.tolist() == [60.079, 1.5, 15, 7.125]
        np.testing.assert_array_equal(found.dataset.x[:, 0], [60.079, 1.5, 15, np.nan])


def test_long_decimal_identifiers_stay_apart(tmp_path):
    columns = {"g": [Decimal(2**60 + step) for step in (0, 0, 1, 1)], "a": [0.5] * 4, "y": [1, 2, 3, 4]}
    assert problem(tmp_path, pd.DataFrame(columns).to_parquet(), group="g").labels.groups == (
        str(2**60),
        str(2**60 + 1),
    )


def test_durations_count_in_hours(tmp_path):
    hours = [15.5, 32.25, np.nan, 0.5]
    columns = {
        "g": GROUPS,
        "took": [timedelta(hours=hour) if hour > 0 else None for hour in hours],
        "y": [1, 2, 3, 4],
    }
    texts = [
        as_xlsx({"a": [list(columns), *zip(*columns.values(), strict=True)]}),
        pd.DataFrame(columns).to_csv(index=False),
        columns | {"took": ["15:30:00", "32:15:00", "", "0:30:00"]},
    ]
    for found in [*in_every_form(tmp_path, columns), *(problem(tmp_path, text, group="g") for text in texts)]:
        np.testing.assert_array_equal(found.dataset.x[:, 0], hours)
    for text in texts:
        assert problem(tmp_path, text, group="g", target="took").dataset.y.tolist() == [15.5, 32.25, 0.5]


@pytest.mark.filterwarnings("ignore:Period.*deprecated")
@pytest.mark.parametrize(
    ("unit", "first"),
    [
        ("Y", "2020"),
        ("Q", "2020Q1"),
        ("M", "2020-01"),
        ("W", "2019-12-30"),
        ("W-FRI", "2019-12-28"),
        ("B", "2020-01-01"),
        ("D", "2020-01-01"),
    ],
)
def test_periods(tmp_path, unit, first):
    periods = pd.period_range("2020-01-01", periods=4, freq=unit).insert(4, pd.NaT)
    frame = pd.DataFrame({"g": periods, "a": 0.5, "y": range(5)})
    expected = problem_from_arrays(frame, "y", "g")
    assert (expected.labels.groups[0], expected.scope) == (first, "later periods")
    for content in (frame.to_parquet(), frame.set_index("g").to_parquet(), frame.to_csv(index=False)):
        assert problem(tmp_path, content, group="g").labels == expected.labels


@pytest.mark.parametrize("unit", ["h", "min", "s"])
def test_periods_within_a_day(tmp_path, unit):
    periods = pd.period_range("2020-01-01 22:00", periods=4, freq=unit)
    frame = pd.DataFrame({"g": GROUPS, "at": periods, "y": range(4)})
    days = problem(tmp_path, frame.to_parquet(), group="g", features="at").dataset.x[:, 0]
    np.testing.assert_allclose(
        days, (periods.start_time - pd.Timestamp(0)) / pd.Timedelta(days=1), rtol=1e-14
    )


@pytest.mark.parametrize("text", ["%d/%m/%Y", "%m/%d/%Y"])
def test_dates_that_a_spreadsheet_half_converted(tmp_path, text):
    days = [date(2021, 1, 1) + timedelta(step) for step in range(90)]
    swapped = [
        day.replace(month=day.day, day=day.month) if day.day <= 12 else day.strftime(text) for day in days
    ]
    for content in (
        as_xlsx({"a": [["day", "y"], *zip(swapped, range(90), strict=True)]}),
        {"day": swapped, "y": range(90)},
    ):
        with pytest.raises(InputError, match=r"'2021-02-01' in row 3 .* swapped their day and month"):
            problem(tmp_path, content, group="day", period="month", lags=1)
