import calendar
import itertools
from collections import Counter

import numpy as np
import pandas as pd
import pytest

from fullrobin.common.errors import InputError

from support.tables import assert_same, problem, written

YEARS = {"group": "day", "period": "year"}


def series(start="2001-01-01", rows=60, step="MS"):
    """Each target is its own row's number, so a lag shows where it was read."""
    return pd.DataFrame({"day": pd.date_range(start, periods=rows, freq=step), "y": np.arange(rows) + 100.0})


def trained(data, members=None):
    """The rows that a subset learns from, by default the full one."""
    members = np.array([members or [1] * data.splits.training_groups])
    return data.splits.draws(*data.splits.of_subsets(members))[0, data.piece] > 0


def forecast(folder, frame, **given):
    return problem(folder, frame.to_csv(index=False), **YEARS | given)


@pytest.mark.parametrize(("lags", "horizon"), [(1, 1), (3, 1), (2, 4)])
def test_a_shuffled_panel_matches_pandas(tmp_path, lags, horizon):
    random = np.random.default_rng(lags)
    frame = pd.concat([series(rows=rows).assign(shop=shop) for shop, rows in {"a": 60, "b": 55}.items()])
    frame = frame.assign(y=random.normal(size=115), a=random.normal(size=115)).reset_index(drop=True)
    frame.loc[[9, 30, 31, 80], "y"] = np.nan
    shuffled = frame.sample(frac=1, random_state=0)
    found = forecast(tmp_path, shuffled, lags=lags, horizon=horizon, series="shop", features="a")

    shops = frame.groupby("shop")
    lagged = {
        f"{name}[t-{back}]": shops[name].shift(back)
        for name in "ya"
        for back in range(horizon, horizon + lags)
    }
    expected = frame.assign(**lagged, latest=shops["y"].ffill().groupby(frame["shop"]).shift(horizon))
    expected = expected[frame["y"].notna() & (shops.cumcount() >= horizon + lags - 1)].sort_values(
        ["day", "shop"]
    )
    assert found.labels.inputs == tuple(lagged)
    np.testing.assert_array_equal(found.dataset.x, expected[list(lagged)])
    np.testing.assert_array_equal(found.dataset.y, expected["y"])
    np.testing.assert_array_equal(found.dataset.latest, expected["latest"])
    np.testing.assert_array_equal(found.dataset.group, expected["day"].dt.year - 2001)
    assert Counter(found.labels.dropped_rows) == Counter(
        {
            "no target": 4,
            "too little history for the lags": 2 * (horizon + lags - 1),
            "overlapping the test rows": 2 * (horizon - 1),
        }
    )


def test_lags_follow_the_true_timeline_not_the_chosen_groups(tmp_path):
    data = forecast(tmp_path, series(), lags=2, train="2001,2003", test="2005").dataset
    assert (data.x == data.y[:, None] - [1, 2]).all()
    assert data.splits.group_rows.tolist() == [10, 12, 12]


def test_lags_do_not_cross_years_that_the_file_lacks(tmp_path):
    frame = series(rows=96)
    data = forecast(tmp_path, frame[~frame["day"].dt.year.between(2002, 2005)], lags=2).dataset
    assert (data.x == data.y[:, None] - [1, 2]).all()
    assert data.splits.group_rows.tolist() == [10, 10, 12, 12]


def test_no_training_row_reads_a_test_target(tmp_path):
    found = forecast(tmp_path, series(), lags=3, horizon=2, test="2003")
    data = found.dataset
    assert not np.isin(data.x[trained(data)], data.y[data.is_held_back]).any()
    assert found.labels.dropped_rows["overlapping the test rows"] == 4 + 1
    assert 123 not in data.y[trained(data)]  # It was unknown when the first test forecast was made.
    assert data.is_held_back.sum() == 12


def test_nor_as_its_latest_known_value(tmp_path):
    frame = series()
    frame.loc[36:38, "y"] = np.nan
    data = forecast(tmp_path, frame, lags=1, test="2003").dataset
    assert not np.isin(data.latest[trained(data)], data.y[data.is_held_back]).any()


def test_on_the_complement_no_row_reads_a_group_that_is_left_out(tmp_path):
    data = forecast(tmp_path, series(), lags=2, test="complement").dataset
    for members in itertools.product([0, 1], repeat=5):
        read = np.column_stack([data.x, data.y]).astype(int) - 100
        np.testing.assert_array_equal(trained(data, members), np.array(members)[read // 12].all(axis=1))


def test_newest_first_is_sorted_even_without_a_time_option(tmp_path):
    job = {"lags": 2, "group": None, "period": None, "blocks": 4}
    assert_same(forecast(tmp_path, series()[::-1], **job), forecast(tmp_path, series(), time="day", **job))


@pytest.mark.parametrize(
    ("order", "series", "row"),
    [
        ({"Year": np.repeat(range(2012, 2006, -1), 2)}, None, 4),
        ({"year": [*range(2001, 2007)] * 2}, None, 8),
        ({"yr": [2001] * 12, "mo": range(12, 0, -1)}, None, 3),
        ({"month": ["Jan", "Mar", "Feb", *calendar.month_abbr[4:]]}, None, 4),
        ({"Survey Wave": [f"W{wave}" for wave in range(12, 0, -1)]}, None, 3),
        ({"at": [f"{hour}:30" for hour in range(20, 8, -1)]}, None, 3),
        ({"serial": [44000, 44002, 44001, *range(44003, 44012)]}, None, 4),
        ({"at": range(1_600_000_660, 1_599_999_999, -60)}, None, 3),
        ({"Time (s)": [0.1, 0.3, 0.2, *range(1, 10)]}, None, 4),
        ({"step": [*range(6, 0, -1)] * 2}, "shop", 3),
    ],
)
def test_a_file_that_shows_it_is_out_of_order_needs_a_time(tmp_path, order, series, row):
    with pytest.raises(InputError, match=f"runs backwards in row {row} .* --time"):
        problem(tmp_path, order | {"shop": "aaaaaabbbbbb", "y": range(12)}, lags=1, blocks=3, series=series)


def test_months_may_start_again_in_a_file_that_is_in_order(tmp_path):
    columns = {"year": [2001] * 3 + [2002] * 3, "month": [10, 11, 12, 1, 2, 3], "y": range(6)}
    assert problem(tmp_path, columns, lags=1, blocks=3).dataset.x[:, 0].tolist() == [0, 1, 2, 3, 4]


def test_a_time_in_two_columns(tmp_path):
    frame = series(rows=100, step="7h")
    frame = frame.assign(hour=frame["day"].dt.strftime("%I:%M %p"), day=frame["day"].dt.date)
    data = forecast(tmp_path, frame[::-1], lags=1, period="week", time="day,hour").dataset
    assert data.x[:, 0].tolist() == list(range(100, 199))


def test_a_blank_line_in_a_lone_series_is_a_step(tmp_path):
    data = problem(tmp_path, "y\n1\n2\n\n4\n5\n6\n\n", lags=1, blocks=4).dataset
    np.testing.assert_array_equal(data.x[:, 0], [1, np.nan, 4, 5])
    assert data.latest.tolist() == [1, 2, 4, 5]


@pytest.mark.parametrize(("every", "rule"), [("week", "W-SUN"), ("month", "ME")])
def test_every_keeps_each_period_s_last_known_row(tmp_path, every, rule):
    frame = series(rows=1200, step="D")
    frame.loc[np.random.default_rng(0).integers(1200, size=100), "y"] = np.nan
    data = forecast(tmp_path, frame[::-1], lags=1, every=every).dataset
    expected = frame.set_index("day")["y"].resample(rule).last().tolist()
    assert (data.x[:, 0].tolist(), data.y.tolist()) == (expected[:-1], expected[1:])


def test_changes_are_relative_to_the_latest_value(tmp_path):
    data = forecast(tmp_path, series().assign(a=0.5), lags=2, changes=True, features="a").dataset
    assert data.x[0].tolist() == [0, 100 / 101 - 1, 0.5, 0.5]
    assert (data.y[0], data.taught[0]) == (102, 102 / 101 - 1)


def test_classes_can_be_forecast(tmp_path):
    found = forecast(tmp_path, series().assign(y=["sun", "rain", "fog"] * 20), lags=1)
    assert found.labels.inputs == ("y=fog[t-1]", "y=rain[t-1]", "y=sun[t-1]")
    assert (found.dataset.x[0].tolist(), found.dataset.latest[0], found.dataset.y[0]) == ([0, 0, 1], 2, 1)


def with_test_file(folder, training, test, **given):
    return forecast(
        folder, training, test_file=written(folder, test.to_csv(index=False), "test.csv"), lags=3, **given
    )


@pytest.mark.parametrize("year", [2003, 2005])
@pytest.mark.parametrize("repeated", [False, True])
def test_a_test_file_cut_from_the_series_equals_the_same_test_groups(tmp_path, year, repeated):
    frame = series()
    tested = frame["day"].dt.year == year
    found = with_test_file(tmp_path, frame if repeated else frame[~tested], frame[tested]).dataset
    expected = forecast(tmp_path, frame, lags=3, test=str(year)).dataset
    for name in ("x", "y", "group", "latest"):
        np.testing.assert_array_equal(getattr(found, name), getattr(expected, name))


@pytest.mark.parametrize("start", ["2002-01-01", "2006-04-01"])
def test_a_test_file_from_elsewhere_or_later_is_its_own_series(tmp_path, start):
    other = series(start, 12)
    data = with_test_file(tmp_path, series(), other.assign(y=other["y"] + 500)).dataset
    assert (data.x == data.y[:, None] - [1, 2, 3]).all()
    assert (data.is_held_back.sum(), trained(data).sum()) == (9, 57)


@pytest.mark.parametrize(
    ("frame", "given", "message"),
    [
        (pd.concat([series(), series()]), {"lags": 1}, "row 2 .* and row 62 .* --series"),
        (series().replace(103, 0), {"lags": 1, "changes": True}, "0 in row 5 .* --changes"),
        (series().assign(y=["a", "b"] * 30), {"lags": 1, "changes": True}, "holds classes"),
        (series(), {"lags": 60}, "60 dropped: too little history"),
        (series(), {"lags": 0}, "--lags must be"),
        (series(), {"changes": True}, "only with --lags"),
        (series(), {"horizon": 2}, "only with --lags"),
        (series().assign(day=np.arange(60)[::-1] // 12), {"lags": 1, "period": None}, "newest first"),
        (series().assign(day=np.arange(60) // 12), {"every": "week", "period": None}, "--time"),
        (series().assign(end=series()["day"]), {"lags": 1, "period": None}, "'day', 'end' all hold dates"),
    ],
)
def test_refusals(tmp_path, frame, given, message):
    with pytest.raises(InputError, match=message):
        forecast(tmp_path, frame, **given)


def spelled(days, form):
    """Time columns as some program writes them."""
    seconds = (days - pd.Timestamp(0)).dt.total_seconds().astype(int)
    return {
        "date": {"date": days},
        "unix": {"timestamp": seconds},
        "milliseconds": {"open_time": seconds * 1000},
        "yyyymm": {"yearmonth": days.dt.strftime("%Y%m")},
        "yyyy.mm": {"Date": days.dt.strftime("%Y.%m")},
        "yyyyddd": {"date": days.dt.strftime("%Y%j")},
        "yyyymmddhh": {"DateTime": days.dt.strftime("%Y%m%d%H")},
        "decimal years": {"decimal date": days.dt.year + (days.dt.month - 0.5) / 12},
        "year and month": {"month": days.dt.month, "year": days.dt.year},
        "year and month's name": {"year": days.dt.year, "month": days.dt.strftime("%b")},
        "year and day": {"YEAR": days.dt.year, "DOY": days.dt.day_of_year},
    }[form]


STAMPS = ["date", "unix", "milliseconds", "yyyymm", "yyyy.mm", "yyyyddd", "yyyymmddhh", "decimal years"]
IN_PARTS = ["year and month", "year and month's name", "year and day"]
ALONE = {"group": None, "period": None, "blocks": 4, "lags": 2}


@pytest.mark.parametrize("form", STAMPS + IN_PARTS)
def test_time_in_any_spelling_orders_the_rows_or_stops_the_run(tmp_path, form):
    frame = series().drop(range(20, 28))
    expected = forecast(tmp_path, frame, **ALONE)
    assert len(expected.dataset.y) == 52 - 2 * 2
    frame = pd.DataFrame(spelled(frame["day"], form) | {"y": frame["y"]})
    assert_same(forecast(tmp_path, frame, **ALONE), expected)
    for disordered in (frame[::-1], frame.sample(frac=1, random_state=0)):
        if form in STAMPS:
            assert_same(forecast(tmp_path, disordered, **ALONE), expected)
        else:
            with pytest.raises(InputError, match="runs backwards"):
                forecast(tmp_path, disordered, **ALONE)


def test_dates_order_the_rows_even_if_they_are_dropped(tmp_path):
    assert_same(
        forecast(tmp_path, series()[::-1], drop="day", **ALONE), forecast(tmp_path, series(), **ALONE)
    )


def test_dates_that_cannot_be_read_need_a_format_or_the_user_s_word(tmp_path):
    frame = series().assign(day=series()["day"].dt.strftime("day %j of %Y"))
    with pytest.raises(InputError, match=r"'day' looks like time.*--date-format.*--time file"):
        forecast(tmp_path, frame, **ALONE)
    expected = forecast(tmp_path, series(), **ALONE)
    assert_same(forecast(tmp_path, frame, time="file", **ALONE), expected)
    assert_same(forecast(tmp_path, frame[::-1], date_format="day %j of %Y", **ALONE), expected)


def test_measurements_are_not_taken_for_time(tmp_path):
    random = np.random.default_rng(0)
    columns = {
        "T": random.normal(9, 5, 60),
        "volume": random.integers(2e8, 9e8, 60),
        "rain_mm": random.random(60),
    }
    found = problem(tmp_path, columns | {"y": range(60)}, lags=1, blocks=3)
    assert found.dataset.x[:, 0].tolist() == list(range(59))


DAYS = pd.date_range("2019-01-01", "2021-12-31")
HOURS = pd.date_range("2021-03-01", "2021-05-31", freq="h")
MONTHS = pd.date_range("2001-01-01", "2004-12-01", freq="MS")
WORKING = (HOURS.day_of_week < 5) & (HOURS.hour > 8) & (HOURS.hour < 17)


@pytest.mark.parametrize(
    ("times", "holes"),
    [
        (DAYS[DAYS.month.isin(range(4, 10))][::3], 2),
        (DAYS[DAYS.month != 8], 3),
        (MONTHS[MONTHS.month.isin(range(4, 10))], 3),
        (HOURS[~HOURS.day_of_year.isin([100, 101])], 1),
        (HOURS[WORKING & (HOURS.month != 4)], 1),
        (DAYS[(DAYS.day_of_week < 5) & ~((DAYS.month == 10) & (DAYS.day < 9))], 0),
        (HOURS[WORKING & ~HOURS.day_of_year.isin([92, 95])], 0),
        (HOURS[(HOURS.hour > 8) & (HOURS.hour < 17)], 0),
        (DAYS[np.random.default_rng(0).random(len(DAYS)) < 0.5], 0),
    ],
)
@pytest.mark.parametrize("form", ["date", "unix", "yyyymmddhh"])
def test_lags_stop_at_holes_but_not_at_nights_weekends_or_holidays(tmp_path, times, holes, form):
    frame = pd.DataFrame(spelled(pd.Series(times), form) | {"y": np.arange(len(times)) + 0.5})
    found = forecast(tmp_path, frame, **ALONE)
    assert found.labels.dropped_rows == {"too little history for the lags": 2 * (holes + 1)}


def test_the_hour_that_repeats_in_autumn_is_told_by_its_zone(tmp_path):
    for zone in ("America/New_York", "Europe/Berlin", "Europe/London"):
        times = pd.date_range("2021-10-25", periods=480, freq="h", tz=zone)
        frame = pd.DataFrame({"day": times.strftime("%Y-%m-%d %H:%M %Z"), "y": range(480)})
        data = forecast(tmp_path, frame[::-1], period="week", lags=2).dataset
        assert data.y.tolist() == list(range(2, 480))


def test_a_week_53_that_iso_lacks(tmp_path):
    weeks = [f"{year}-W{week:02}" for year in (2013, 2014, 2015) for week in range(1, 53 + (year == 2014))]
    columns = {"week": weeks, "y": range(len(weeks))}
    found = problem(tmp_path, columns, group="week", period="year", lags=2)
    assert (found.dataset.splits.group_rows.tolist(), found.dataset.y.tolist()) == (
        [50, 53, 52],
        list(range(2, 157)),
    )
    labels = problem(tmp_path, columns, group="week", lags=1).labels
    assert [*labels.groups, *labels.test_groups] == weeks[1:]


@pytest.mark.parametrize("form", ["%d%m%Y", "%m%d%Y", "%m%Y", "%m.%Y"])
def test_numbers_with_the_year_last_need_a_format(tmp_path, form):
    frame = (
        series().assign(day=series()["day"].dt.strftime(form).str.lstrip("0")).rename(columns={"day": "date"})
    )
    for time, message in [(None, "runs backwards"), ("date", "year last")]:
        with pytest.raises(InputError, match=message):
            forecast(tmp_path, frame, time=time, **ALONE)
        assert_same(
            forecast(tmp_path, frame[::-1], time=time, date_format=form, **ALONE),
            forecast(tmp_path, series(), **ALONE),
        )
