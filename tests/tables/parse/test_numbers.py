import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fullrobin.common.errors import InputError

from support.tables import one_column, problem

NAN = np.nan


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1", " 2.5 ", "+3e2", ".5", "-1E-3"], [1, 2.5, 300, 0.5, -0.001]),
        (["1,5", "1.234,5", "15.000", "-,5"], [1.5, 1234.5, 15000, -0.5]),
        (["1,234.5", "15,000", "1,234,567", "12,34,567"], [1234.5, 15000, 1234567, 1234567]),
        (["1 234,5", "1\N{NO-BREAK SPACE}000", "2\N{NARROW NO-BREAK SPACE}000"], [1234.5, 1000, 2000]),
        (["1'234.50", "'12", '="7"'], [1234.5, 12, 7]),
        (
            ["$1.5", "-$2", "$-3", "($4.25)", "$(5)", "6 €", "US$7", "EUR 8"],
            [1.5, -2, -3, -4.25, -5, 6, 7, 8],
        ),
        (["\N{MINUS SIGN}1.5", "(2)", "3-", "- 4", "\N{FULLWIDTH DIGIT FIVE}"], [-1.5, -2, -3, -4, 5]),
        (["7%", "-0.43 %", "0"], [0.07, -0.0043, 0]),
        (["1.5K", "2.25M", "3.0B"], [1500, 2.25e6, 3e9]),
        (["5 kg", "7.5kg", "", "-1 kg"], [5, 7.5, NAN, -1]),
        (["1", "", "NA", "n/a", "NaN", "NULL", "None", "?", "-", ".", "#N/A", "#DIV/0!"], [1, *[NAN] * 11]),
        (["12.345", "1.500", "7.071"], [12.345, 1.5, 7.071]),
        (["950", "1,200", "15,000"], [950, 1200, 15000]),
        (["15.000"] * 600 + ["0.125"], [15] * 600 + [0.125]),
    ],
)
def test_spellings(cells, values):
    table = one_column(*cells)
    assert table.kind("v") == "number"
    np.testing.assert_array_equal(table.numbers("v"), values)


@pytest.mark.parametrize(
    ("cells", "separator", "message"),
    [
        (["15.000", "12.500"], ",", "'15.000' in row 2 .* --decimal '.' for a fraction, --decimal ','"),
        (["950", "1.200", "1.234"], ",", "'1.200' in row 3 .* --decimal"),
        (["12.345", "7.071"], ";", "--decimal"),
        (["12,345", "7,071"], ",", "--decimal ',' for a fraction"),
        (["0.5", "2.25", "1,5"], ",", "'1,5' in row 4 .* decimal mark is '.'"),
        (["1", "", "2", "12 kg"], ",", "'12 kg' in row 5 .* --missing"),
        ([*(f"{count} kg" for count in range(5)), "500 g"], ",", "'500 g' in row 7"),
        (["1", "2", "<0.5"], ",", "'<0.5' in row 4"),
        (["1", "2", "1_000"], ",", "not a number"),
        (["1", "2", "0x1F"], ",", "not a number"),
        (["1", "2", "1,23,4"], ",", "not a number"),
        (["5%", "6%", "7"], ",", "'7' in row 4 .* percent"),
        (["1", "-inf"], ",", "'-inf' in row 3 .* too large"),
        (["1", "1e300"], ",", "too large"),
        (["not done"] * 9 + ["1.5", "2.5", "4"], ",", "'not done' in row 2"),
    ],
)
def test_refusals(cells, separator, message):
    table = one_column(*cells, separator=separator)
    assert table.kind("v") == "number"
    with pytest.raises(InputError, match=message):
        table.numbers("v")


def test_the_option_settles_the_decimal_mark():
    assert one_column("15.000", decimal=".").numbers("v") == [15]
    assert one_column("15.000", decimal=",").numbers("v") == [15000]


@pytest.mark.parametrize(("other", "first"), [("0,5", 15000), ("0.5", 15)])
def test_another_column_settles_the_decimal_mark(tmp_path, other, first):
    found = problem(tmp_path, "a;y\n" + f"{other};15.000\n" * 4, blocks=2, test="complement")
    assert found.dataset.y[0] == first


def test_percent_is_the_unit_of_a_column_that_says_so(tmp_path):
    found = problem(
        tmp_path, {"fat %": ["5%", "7"], "share": ["5%", "7%"], "y": [1, 2]}, blocks=2, test="complement"
    )
    assert found.dataset.x.tolist() == [[5, 0.05], [7, 0.07]]


def test_missing_markers_match_as_numbers_and_as_words():
    table = one_column("1,5", "-200", "-200,0", "N.D.", "inf", missing=("-200", "n.d.", "inf"))
    np.testing.assert_array_equal(table.numbers("v"), [1.5, NAN, NAN, NAN, NAN])


@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(st.lists(st.floats(-1e15, 1e15), max_size=30))
def test_every_form_gives_python_s_own_float(values):
    values = [0.25, *values]
    comma = str.maketrans(".,", ",.")
    for spell in (repr, "{:,}".format, "{:.17e}".format, lambda value: f"{value:,} €".translate(comma)):
        found = one_column(*map(spell, values)).numbers("v")
        assert found.tobytes() == (np.array(values) + 0.0).tobytes()
