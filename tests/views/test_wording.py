import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fullrobin.views.wording import (
    change,
    distinct_numbers,
    duration,
    named,
    number,
    percent,
    percent_range,
    shortened,
)


@pytest.mark.parametrize(
    ("share", "written"),
    [(0, "0%"), (1, "100%"), (0.6705, "67.0%"), (1e-6, "under 0.1%"), (1 - 1e-6, "over 99.9%")],
)
def test_only_none_and_all_are_written_as_such(share, written):
    assert percent(share) == written


def test_an_interval_is_rounded_outwards():
    assert percent_range((0.12349, 0.45601)) == "12.3% to 45.7%"
    assert percent_range((0.123, 0.457)) == "12.3% to 45.7%"


@settings(derandomize=True, database=None, deadline=None)
@given(st.floats(1e-300, 1e300))
def test_a_number_keeps_five_digits(value):
    assert float(number(value).replace(",", "")) == pytest.approx(value, rel=5.1e-5, abs=0)


@pytest.mark.parametrize(
    ("value", "written"),
    [(731.2, "731"), (1134.4, "1,134"), (-2.14e-5, "-0.000021"), (0.99995, "1"), (-0.0, "0")],
)
def test_a_number_reads_as_people_write_it(value, written):
    assert number(value, 2) == written


def test_a_change_is_all_only_if_it_is():
    assert list(map(change, (0, 0.002, -0.214, 0.9997, 1, 12.5))) == [
        "0%",
        "0.2%",
        "21%",
        "over 99%",
        "100%",
        "1,250%",
    ]


def test_close_numbers_are_told_apart():
    assert distinct_numbers(0.0173821, 0.0173824) == ("0.0173821", "0.0173824")
    assert distinct_numbers(1 / 3, 1 / 3) == ("0.33333", "0.33333")


def test_durations():
    seconds = (0.01, 4.26, 9.96, 59.7, 125, 7384)
    assert list(map(duration, seconds)) == [
        "under 0.1 s",
        "4.3 s",
        "10 s",
        "1 min 0 s",
        "2 min 5 s",
        "2 h 3 min",
    ]


def test_lists_of_names():
    assert [named(list("abcd")[:some], most=2) for some in (1, 2, 3, 4)] == [
        "a",
        "a and b",
        "a, b and c",
        "a, b and 2 more",
    ]
    assert shortened("start" + "-" * 100 + "end", 13) == "start...--end"
