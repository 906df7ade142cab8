import numpy as np
import pandas as pd
import pytest

from fullrobin.common.errors import InputError
from fullrobin.tables import round_robin_problem

from support.tables import options

PRICES = {"target": "Close", "group": "Date", "period": "year", "lags": 10, "changes": True}
WEEKLY = PRICES | {"every": "week", "train": "1980..1989", "test": "1990..1992"}
BIKES = {
    "target": "cnt",
    "group": "dteday",
    "period": "month",
    "train": "2011-01..2011-10",
    "test": "2011-11..2011-12",
}


@pytest.fixture
def read(real_data):
    return lambda file, **given: round_robin_problem(real_data / file, *options(**given))


def baseline_rmse(data):
    guess = data.y[~data.is_held_back].mean() if data.latest is None else data.latest[data.is_held_back]
    return np.sqrt(np.mean((data.y[data.is_held_back] - guess) ** 2))


@pytest.mark.parametrize(
    ("file", "job", "rows", "baseline"),
    [
        ("sp500_daily.csv", WEEKLY, (522, 157), 0.017382),
        ("wsj_sp500.csv", WEEKLY, (522, 157), 0.017382),
        ("sp500_daily.csv", PRICES | {"train": "1985..1994", "test": "1995..1998"}, (2528, 1011), 0.011242),
    ],
)
def test_the_index(read, file, job, rows, baseline):
    found = read(f"prices/{file}", **job)
    data = found.dataset
    assert ((~data.is_held_back).sum(), data.is_held_back.sum()) == rows
    assert found.labels.groups == tuple(str(int(job["train"][:4]) + year) for year in range(10))
    assert round(baseline_rmse(data) / data.y[data.is_held_back].mean(), 6) == baseline
    assert found.labels.giveaways == ()


@pytest.mark.parametrize(
    ("file", "target", "settings"),
    [
        ("investing_sp500_weekly.csv", "Price", {"thousands": ","}),
        ("nasdaq_aapl.csv", "Close/Last", {"converters": {"Close/Last": lambda cell: float(cell[1:])}}),
        ("yfinance_3row_sp500.csv", "Close", {"skiprows": [1, 2]}),
    ],
)
def test_other_publishers_match_pandas(read, real_data, file, target, settings):
    frame = pd.read_csv(real_data / "prices" / file, skipinitialspace=True, **settings)
    expected = frame[target][pd.to_datetime(frame.iloc[:, 0]).argsort()]
    data = read(f"prices/{file}", target=target, time="Date", blocks=5, lags=1).dataset
    np.testing.assert_allclose([data.latest[0], *data.y], expected, rtol=1e-15)


@pytest.mark.parametrize(("file", "baseline"), [("bike_day.csv", 981.47), ("bike_hour.csv", 117.30)])
def test_bikes(read, file, baseline):
    found = read(f"grouped/{file}", **BIKES)
    assert round(baseline_rmse(found.dataset), 2) == baseline
    assert (found.labels.giveaways, found.labels.left_out) == (
        ("casual", "registered"),
        {"instant": "a row number"},
    )


def test_the_adjusted_close_gives_the_close_away(read):
    assert read("prices/sp500_daily.csv", target="Close", group="Date", period="year").labels.giveaways == (
        "Adj Close",
    )


def test_air_quality_in_both_forms(read, real_data):
    job = {
        "target": "CO(GT)",
        "missing": ("-200",),
        "group": "Date",
        "period": "month",
        "test": "2005-01..2005-04",
    }
    text, book = (read(f"grouped/AirQualityUCI.{suffix}", **job) for suffix in ("csv", "xlsx"))
    frame = pd.read_csv(real_data / "grouped/AirQualityUCI.csv", sep=";", decimal=",").iloc[:, 2:15]
    frame = frame.replace(-200, np.nan).dropna(subset="CO(GT)")
    np.testing.assert_allclose(text.dataset.x, frame.iloc[:, 1:], rtol=1e-15)
    assert text.labels == book.labels
    assert text.labels.groups == tuple(f"2004-{month:02}" for month in range(3, 13))
    np.testing.assert_array_equal(text.dataset.group, book.dataset.group)


@pytest.mark.parametrize(
    ("file", "job", "groups", "classes", "rows"),
    [
        (
            "grouped/melbourne_daily_min_temperatures.csv",
            {
                "target": "Temp",
                "group": "Date",
                "period": "half",
                "lags": 7,
                "train": "1981H1..1985H2",
                "test": "1986H1..1987H2",
            },
            *(10, 0, 7 * 365 - 7),
        ),
        (
            "grouped/heart_disease_uci.csv",
            {
                "target": "HeartDisease",
                "task": "classification",
                "drop": "id",
                "group": "dataset",
                "test": "Hungary",
            },
            *(3, 5, 920),
        ),
        (
            "grouped/vowel-context.data",
            {
                "no_header": True,
                "target": "c14",
                "task": "classification",
                "drop": "c1,c3",
                "group": "c2",
                "test": "11..14",
            },
            *(11, 11, 990),
        ),
        (
            "grouped/parkinsons_updrs.data",
            {"target": "total_UPDRS", "drop": "motor_UPDRS", "group": "subject#", "test": "35..42"},
            *(34, 0, 5875),
        ),
        ("scarce/slump_test.data", {"target": "Compressive Strength (28-day)(Mpa)", "blocks": 5}, 4, 0, 103),
    ],
)
def test_grouped_tables(read, file, job, groups, classes, rows):
    found = read(file, **job)
    assert (found.dataset.splits.training_groups, found.dataset.classes, len(found.dataset.y)) == (
        groups,
        classes,
        rows,
    )
    assert found.labels.giveaways == ()


def test_a_header_that_is_one_name_short_is_refused(read):
    with pytest.raises(InputError, match="6 names, but its rows have 7 fields"):
        read("grouped/co2-mm-mlo.csv", target="Average", group="Date", period="year")


def test_the_air_quality_table_s_code_is_found_in_every_column(read):
    for name in ("CO(GT)", "PT08.S1(CO)", "NMHC(GT)", "NOx(GT)", "T", "AH"):
        with pytest.raises(InputError, match="--missing -200"):
            read("grouped/AirQualityUCI.csv", target=name, lags=1, blocks=5, time="Date,Time")
