import numpy as np
import pandas as pd
import polars as pl
import pytest

from fullrobin.common.errors import InputError
from fullrobin.tables import problem_from_arrays

from support.tables import assert_same, problem

COLUMNS = {
    "size": [0.1, None, 2.125, 4.0, 1e-7, 3.0],
    "count": [1, 5, None, 2, 2, 7],
    "soil": ["clay", None, "sand", "clay", "peat", "sand"],
    "wet": [True, False, None, True, True, False],
}
Y = [1.5, 2.0, 0.5, 4.0, 3.0, 9.0]
YEARS = [1990.0, 1990.0, 1991.0, 1991.0, 1992.0, 1992.0]
X = np.array([[0.5], [2], [1], [7], [3], [4]])
FORMS = {
    "pandas": pd.DataFrame(COLUMNS),
    "pandas with types": pd.DataFrame(COLUMNS).convert_dtypes().astype({"soil": "category"}),
    "pandas on arrow": pd.DataFrame(COLUMNS).convert_dtypes(dtype_backend="pyarrow"),
    "polars": pl.DataFrame(COLUMNS),
    "polars with types": pl.DataFrame(COLUMNS).cast({"soil": pl.Categorical}),
    "dictionary": COLUMNS,
    "rows": list(zip(*COLUMNS.values(), strict=True)),
    "objects": pd.DataFrame(COLUMNS).to_numpy(),
}


@pytest.mark.parametrize("form", FORMS)
def test_arrays_give_the_same_problem_as_a_file(tmp_path, form):
    text = pd.DataFrame(COLUMNS | {"g": YEARS, "y": Y}).to_csv(index=False)
    assert_same(problem_from_arrays(FORMS[form], Y, YEARS, test=[1992]), problem(tmp_path, text, group="g"))


DAYS = pd.Series(pd.to_datetime(["2020-12-31", "2021-01-01", "2021-01-02"]).repeat(2))


@pytest.mark.parametrize(
    ("groups", "test", "name"),
    [
        (np.array(YEARS, int), 1990, "1990"),
        (YEARS, [np.float64(1990)], "1990"),
        (YEARS, range(1990, 1991), "1990"),
        (YEARS, "1990..1990", "1990"),
        (np.array(["a, b", "a, b", "c", "c", "d", "d"]), ["a, b"], "a, b"),
        (np.array(YEARS, int) + 2**60, [1990 + 2**60], str(1990 + 2**60)),
        (DAYS, [DAYS[0]], "2020-12-31"),
        (DAYS.to_numpy(), DAYS.to_numpy()[:1], "2020-12-31"),
        (DAYS.dt.date, [DAYS[0].date()], "2020-12-31"),
        (pl.from_pandas(DAYS.dt.tz_localize("Asia/Tokyo")), "2020", "2020-12-31"),
        (pd.period_range("2020Q4", periods=3, freq="Q").repeat(2), [pd.Period("2020Q4")], "2020Q4"),
    ],
)
def test_groups_of_any_type(groups, test, name):
    found = problem_from_arrays(X, Y, groups, test=test)
    assert (found.labels.test_groups, found.dataset.group.tolist()) == ((name,), [2, 2, 0, 0, 1, 1])


def test_columns_by_name():
    frame = pd.DataFrame({"a": X[:, 0], "year": YEARS, "crop": Y})
    found = problem_from_arrays(frame, "crop", "year")
    assert_same(found, problem_from_arrays(X, Y, YEARS))
    assert (found.labels.target, found.labels.inputs) == ("crop", ("a",))


def test_every_column_of_a_bare_array_is_an_input_and_is_left_unchanged():
    counts = np.arange(12.0)[:, None]
    found = problem_from_arrays(counts, counts**2, blocks=3, missing=[3])
    assert np.isnan(found.dataset.x[3, 0])
    assert counts[3, 0] == 3


def test_test_data_is_matched_by_name_or_else_by_position():
    frame = pd.DataFrame({"a": X[:, 0], "b": Y[::-1]})
    for test in (pd.DataFrame({"b": [8], "a": [9]}), [[9, 8]]):
        data = problem_from_arrays(frame, Y, YEARS, test_data=(test, [7])).dataset
        assert (data.x[-1].tolist(), data.y[-1], data.group.tolist()) == ([9, 8], 7, [0, 0, 1, 1, 2, 2, 3])


def test_a_forecast_from_a_target_and_its_times():
    found = problem_from_arrays(None, Y, blocks=5, lags=1, time=[6, 5, 4, 3, 2, 1])
    assert found.dataset.x[:, 0].tolist() == Y[:0:-1]


def test_text_and_booleans_are_classes():
    assert problem_from_arrays(X, np.array(Y) > 2, YEARS).labels.classes == ("False", "True")
    assert problem_from_arrays(X, list("ababab"), YEARS).labels.classes == ("a", "b")


@pytest.mark.parametrize(
    ("arguments", "given", "message"),
    [
        ((X, Y[:5], YEARS), {}, "6 rows, but 'y' has 5"),
        ((X, np.ones((6, 2)), YEARS), {}, "one column"),
        (([[1, 2], [3]], [1, 2], [1, 2]), {}, "equally long"),
        ((np.ones((6, 2, 2)), Y, YEARS), {}, "shape"),
        ((X[:0], [], []), {}, "no rows"),
        ((X * np.inf, Y, YEARS), {}, "'inf' in row 0"),
        ((X, None, YEARS), {}, "y is needed"),
        ((X, Y, YEARS), {"task": "ranking"}, "no --task .* regression, classification"),
        ((X, Y, YEARS), {"lags": 1.5}, "whole number"),
        ((X, Y, YEARS), {"decimal": ";"}, "no --decimal"),
        ((X, Y, YEARS), {"date_format": "%d.%m."}, "needs a year"),
        ((X, Y, YEARS), {"date_format": "%Y-%U"}, "a weekday"),
        ((X, Y, YEARS), {"test": []}, "names no group"),
        ((X, Y, YEARS), {"test_data": X}, "a pair"),
        ((X, Y, YEARS), {"test_data": ([[1, 2]], [1])}, "1 columns, but"),
    ],
)
def test_refusals(arguments, given, message):
    with pytest.raises(InputError, match=message):
        problem_from_arrays(*arguments, **given)
