from datetime import UTC, date, datetime, timedelta

import numpy as np
import pytest

from fullrobin.common.errors import InputError
from fullrobin.tables.parse.categories import periods

from support.tables import one_column

EPOCH = date(1970, 1, 1)
DAYS = [date(1995, 12, 25) + timedelta(days) for days in range(0, 4000, 37)]


def read(*cells, **reading):
    days = one_column(*cells, **reading).dates("v").days
    return [None if np.isnan(day) else (EPOCH + timedelta(day)).isoformat() for day in days]


@pytest.mark.parametrize(
    "form",
    [
        *(
            "%Y-%m-%d",
            "%Y/%m/%d",
            "%Y.%m.%d",
            "%Y%m%d",
            "%d/%m/%Y",
            "%m/%d/%Y",
            "%d.%m.%y",
            "%m/%d/%y",
            "%d-%m-%Y",
        ),
        *("%d %b %Y", "%d-%b-%y", "%d%b%Y", "%B %d, %Y", "%A, %dth %B %Y", "%Y-%b-%d", "%Y年%m月%d日"),
        *("%Y-%m-%d 23:59:59", "%Y-%m-%dT23:30:00.250-05:00", "%Y-%m-%dT00:00Z", "%m/%d/%Y 1:05 PM"),
        *("%d.%m.%Y 18.00.00", "%d.%m.%Y, 18:00", "%a, %d %b %Y 10:00:00 GMT", "%a %d.%m.%Y 10:00"),
    ],
)
def test_spellings(form):
    cells = [
        day.strftime(form.encode("unicode_escape").decode()).encode().decode("unicode_escape") for day in DAYS
    ]
    assert one_column(*cells).kind("v") == "date"
    assert read(*cells, "", "NA") == [*map(date.isoformat, DAYS), None, None]


@pytest.mark.parametrize(
    ("cells", "days"),
    [
        (["1999", "2000"], ["1999-01-01", "2000-01-01"]),
        (
            ["1999-11", "200002", "03/2001", "2002M04"],
            ["1999-11-01", "2000-02-01", "2001-03-01", "2002-04-01"],
        ),
        (["Dec-99", "Jan-00", "Sept 2000"], ["1999-12-01", "2000-01-01", "2000-09-01"]),
        (["1999Q4", "Q2 2000", "2000-H2"], ["1999-10-01", "2000-04-01", "2000-07-01"]),
        (["2000 Sep", "2000 Oct"], ["2000-09-01", "2000-10-01"]),
        (["2020-W01"], ["2020-01-02"]),
        (["01/01/2020", "02/02/2020"], ["2020-01-01", "2020-02-02"]),
    ],
)
def test_longer_periods(cells, days):
    assert read(*cells) == days


def test_short_years_stay_in_one_run():
    years = range(1927, 2020)
    assert read(*(f"12/31/{year % 100:02}" for year in years)) == [f"{year}-12-31" for year in years]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["01/02/2020", "01/03/2020"], "'01/02/2020' in row 2 .* --date-order dmy or --date-order mdy"),
        (["19-12-30", "19-12-31", "20-01-01", "20-01-02"], "--date-order dmy or --date-order ymd"),
        (["13/01/2020", "14/01/2020", "01/15/2020"], "'01/15/2020' in row 4 .* order dmy"),
        (["2020-01-31", "", "2020-02-30"], "'2020-02-30' in row 4 .* not a date"),
        (["2020-01-31", "0001-01-01"], "'0001-01-01' in row 3 .* --missing"),
        (["2020-01-31", "soon"], "'soon' in row 3"),
        (["2020-01-31 10:00", "2020-01-31 25:00"], "row 3 .* time of day"),
        (["2020-01-31 10:00 EST", "2020-01-31 11:00 XYT"], "row 3 .* time zone"),
        (["43831", "43832"], "a number, not a date"),
        (["2020.1", "2020.2"], "a number, not a date"),
        (["Jan 01", "Jan 02", "Jan 03"], "Add the year"),
        ([f"12/31/{year:02}" for year in range(100)], "century"),
    ],
)
def test_refusals(cells, message):
    with pytest.raises(InputError, match=message):
        read(*cells)


@pytest.mark.parametrize(
    ("order", "day"), [("dmy", "2003-02-01"), ("mdy", "2003-01-02"), ("ymd", "2001-02-03")]
)
def test_the_option_settles_the_order(order, day):
    assert read("01/02/03", date_order=order) == [day]


def test_moments_count_the_time_zone():
    cells = [
        "2021-10-31T02:30:00+02:00",
        "2021-10-31 02:15+0100",
        "2021-10-31 12:05 am",
        "2021-10-31 12:05:01.5 PM",
    ]
    moments = [(0, 30), (1, 15), (0, 5), (12, 5, 1, 500_000)]
    expected = [datetime(2021, 10, 31, *moment, tzinfo=UTC).timestamp() for moment in moments]
    assert one_column(*cells).dates("v").seconds.tolist() == expected


@pytest.mark.parametrize(
    ("unit", "name"),
    [
        ("year", lambda day: f"{day:%Y}"),
        ("half", lambda day: f"{day:%Y}H{1 if day.month <= 6 else 2}"),
        ("quarter", lambda day: f"{day:%Y}Q{(day.month + 2) // 3}"),
        ("month", lambda day: f"{day:%Y-%m}"),
        ("week", lambda day: f"{day:%G-W%V}"),
    ],
)
def test_periods_match_the_calendar(unit, name):
    days = range(-800, 800)
    found = periods(np.array(days, float), unit)
    assert [found.names[code] for code in found.codes] == [name(EPOCH + timedelta(day)) for day in days]
    assert found.names == sorted(set(found.names))


@pytest.mark.parametrize(
    ("form", "cell"), [("%Y-%j", "2020-032"), ("%d%m%Y", "01022020"), ("%s", "1580515200")]
)
def test_a_format_reads_any_other_spelling(form, cell):
    assert read(cell, "", "NA", date_format=form) == ["2020-02-01", None, None]
    with pytest.raises(InputError, match=r"row 3 .* --date-format"):
        read(cell, "2020-02-02", date_format=form)
