import numpy as np
import pandas as pd
import pytest

from fullrobin.common.errors import InputError
from fullrobin.tables import problem_from_arrays
from fullrobin.tables.parse.screening import missing_code

from support.tables import assert_same, problem, written

RANDOM = np.random.default_rng(0)
WARMTH = RANDOM.normal(12, 8, 200).round(1)
SENSOR = RANDOM.integers(2, 1500, 200)
SCALE = RANDOM.integers(1, 6, 200)
AGES = RANDOM.integers(18, 86, 200)
SALES = RANDOM.lognormal(5, 1, 200).round()
RETURNS = RANDOM.normal(0, 1, 200).round(2)


@pytest.mark.parametrize(
    ("values", "codes"),
    [
        *((WARMTH, [code]) for code in (-999, 9999, -99.99, 999.9, -9999.99, -888, -32768, 1e20, 9.96921e36)),
        (WARMTH, [-200, -200]),
        (WARMTH, [-999.25]),
        (abs(WARMTH), [-9.99]),
        (WARMTH, [-999, -888, 9999]),
        (SENSOR, [-200, -200]),
        (SENSOR, [-99]),
        (SCALE, [97, 98, 99]),
        (SCALE, [9, 9]),
        (SCALE, [-9, -9]),
        (AGES, [-1, -1]),
        (AGES, [-1, -1, -2, -3]),
        (SCALE, [-1, -1]),
        (SCALE - 1, [-200, -200]),
        (WARMTH, [-200]),
        (AGES, [999]),
        (AGES, [99, 99, 99]),
    ],
)
def test_codes_are_found(values, codes):
    assert missing_code(np.array([*values, np.nan, *codes], float)) in codes


@pytest.mark.parametrize(
    ("values", "extremes"),
    [
        (SALES, [2_500_000]),
        (SALES, [500_000] * 10),
        (SALES, [0] * 50),
        (SALES, [-200]),
        (np.arange(1, 25), [-1, -1, -2]),
        (RETURNS, [-20.47]),
        (RETURNS, [-22]),
        (RETURNS, [-9.99]),
        (AGES, [99]),
        (AGES, [88, 88, 88]),
        (SENSOR, [999] * 9),
        (np.arange(30), [-1] * 5),
        ([0, 1] * 9, [-1] * 9),
        ([1, 3] * 9, [9] * 9),
        ([4.99, 9.99, 19.99, 14.49] * 9, [99.99] * 9),
    ],
)
def test_real_extremes_are_not(values, extremes):
    assert missing_code(np.array([*values, *extremes], float)) is None


def test_columns_without_codes_are_seldom_refused():
    random = np.random.default_rng(1)
    draws = [
        lambda size: random.normal(0, 1, size),
        lambda size: random.standard_t(2, size),
        lambda size: random.lognormal(0, 1.5, size),
        lambda size: random.pareto(1, size),
        lambda size: random.poisson(1.5, size),
    ]
    columns = [
        (draw(size) * scale).round(digits).astype(float)
        for draw in draws
        for size in (30, 300)
        for scale in (1, 10, 100)
        for digits in (0, 1, 2)
        for _ in range(40)
    ]
    assert np.mean([missing_code(column) is not None for column in columns]) < 0.005


@pytest.mark.parametrize("name", ["a", "y"])
def test_a_code_stops_the_run_until_the_user_says_what_it_is(tmp_path, name):
    columns = {"g": "ab" * 100, "a": WARMTH, "y": RETURNS, "unused": [-999, *WARMTH[1:]]}
    columns[name] = [*columns[name][:198], "-999.0", "-999"]
    job = {"group": "g", "drop": "unused"}
    with pytest.raises(
        InputError, match=rf"'{name}' has -999 in row 200 .* row 201 .* --missing -999\..* --real -999\."
    ):
        problem(tmp_path, columns, **job)
    for given, count in [({"missing": ("-999",)}, 0), ({"real": ("-999",)}, 2), ({"real": ("all",)}, 2)]:
        data = problem(tmp_path, columns, **job, **given).dataset
        assert (np.append(data.x, data.y) == -999).sum() == count


def test_a_code_in_single_precision_or_in_test_rows():
    x, groups = np.array([-99.99, *WARMTH[1:]], np.float32), list("ab" * 100)
    with pytest.raises(InputError, match=r"--missing -99\.99\."):
        problem_from_arrays(x, RETURNS, groups)
    assert np.isnan(problem_from_arrays(x, RETURNS, groups, missing=-99.99).dataset.x[0, 0])
    assert problem_from_arrays(x, RETURNS, groups, real=-99.99).dataset.x[0, 0] == x[0]
    with pytest.raises(InputError, match="row 1 of test_data"):
        problem_from_arrays(WARMTH, RETURNS, groups, test_data=([3, 9999], [1, 2]))


CHOICES = pd.DataFrame(
    {"g": list("ab" * 3), "Q3": ["1,3", 2, "2,4", 1, 3, "1,2"], "y": [0.5, 1.25, 2, 3, 1, 2]}
)


@pytest.mark.parametrize("saved", ["csv", "tabs", "semicolons", "xlsx", "frame"])
def test_lists_of_choices_are_not_decimals(tmp_path, saved):
    def read(**given):
        if saved == "frame":
            return problem_from_arrays(CHOICES, "y", "g", **given)
        if saved == "xlsx":
            CHOICES.to_excel(tmp_path / "t.xlsx", index=False)
            return problem(tmp_path, (tmp_path / "t.xlsx").read_bytes(), group="g", **given)
        separator = {"csv": ",", "tabs": "\t", "semicolons": ";"}[saved]
        return problem(tmp_path, CHOICES.to_csv(index=False, sep=separator), group="g", **given)

    with pytest.raises(InputError, match=r"'Q3' .* commas .* decimal points"):
        read()
    assert read(features="g").dataset.y.tolist() == CHOICES["y"].tolist()


def test_a_test_file_may_have_its_own_decimal_mark(tmp_path):
    test_file = written(tmp_path, "a;y\n0,25;1,5\n", "test.csv")
    found = problem(tmp_path, "g,a,y\np,0.5,1\nq,1.5,2\n", group="g", test_file=test_file)
    assert found.dataset.x[:, 0].tolist() == [0.5, 1.5, 0.25]


def test_two_currencies_in_one_column(tmp_path):
    columns = {"a": ["$5", "USD 6", "7", "8 €"], "y": range(4)}
    with pytest.raises(InputError, match=r"'\$5' in row 2 .* '8 €' in row 5 .* one currency"):
        problem(tmp_path, columns, blocks=4)


@pytest.mark.parametrize(
    "subtotal",
    [
        "Subtotal,,,,{sum}",
        ",{site} Total,,,{sum}",
        "Total {site},{site},total,1,{sum}",
        "2020-01-31,{site},Subtotal,1,{sum}",
        "2020-01-31,{site},Average,1,{mean}",
        "2020-01-31,{site},TOTAL:,,7",
    ],
)
@pytest.mark.parametrize("above", [False, True])
def test_subtotals_are_not_data(tmp_path, subtotal, above):
    clean, lines = [], []
    for site, values in zip("abcd", SALES[:20].reshape(4, 5), strict=True):
        rows = [f"2020-01-0{day},{site},{'uv'[day % 2]},{day}.5,{y}" for day, y in enumerate(values, 1)]
        total = subtotal.format(site=site, sum=values.sum(), mean=round(values.mean(), 1))
        clean += rows
        lines += [total, *rows] if above else [*rows, total]
    found, expected = (
        problem(tmp_path, "\n".join(["day,site,kind,a,y", *rows]), group="site") for rows in (lines, clean)
    )
    assert_same(found, expected)
    assert found.labels.dropped_rows == {"units, notes or totals": 4}


def test_a_total_that_adds_nothing_up_is_a_label(tmp_path):
    kinds = RANDOM.choice(["total", "subtotal", "none", "wedge", "partial", "other"], 200)
    found = problem(tmp_path, {"g": "ab" * 100, "resection": kinds, "y": AGES}, group="g")
    assert len(found.dataset.y) == 200


def test_lists_of_choices_among_whole_numbers(tmp_path):
    columns = CHOICES[["g"]].assign(y=range(6))
    with pytest.raises(InputError, match="lists of choices"):
        problem(tmp_path, columns.assign(q=["1,3", "4", "2,4", "1", "3", "1,2"]).to_csv(), group="g")
    grades = problem(tmp_path, columns.assign(q=["1,3", "4", "2,7", "1", "3", "1,7"]).to_csv(), group="g")
    assert grades.dataset.x[0, 0] == 1.3


@pytest.mark.parametrize("label", ["All", "Totaal", "Overall", ""])
@pytest.mark.parametrize("adds_up", [True, False])
def test_subtotals_under_other_labels_or_none(tmp_path, label, adds_up):
    lines = ["g,item,y"]
    for group, sales in zip("abc", SALES[:12].reshape(3, 4), strict=True):
        lines += [f"{group},{item},{sold}" for item, sold in zip("klmn", sales, strict=True)]
        lines.append(f"{group},{label},{sales.sum() if adds_up else 1}")
    assert len(problem(tmp_path, "\n".join(lines), group="g").dataset.y) == (12 if adds_up else 15)
