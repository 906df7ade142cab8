import numpy as np
import pytest

from fullrobin.tables import problem_from_arrays


def leaks(columns, y, groups=None, **given):
    groups = np.arange(len(y)) % 3 if groups is None else groups
    return problem_from_arrays(columns, y, groups, **{"test": "complement", **given}).labels.giveaways


def noise(rows, columns=6, seed=0):
    return {
        f"n{column}": values
        for column, values in enumerate(np.random.default_rng(seed).normal(size=(columns, rows)))
    }


@pytest.mark.parametrize("rows", [12, 200, 3000])
def test_parts_of_the_target(rows):
    columns = noise(rows)
    assert leaks(columns, 3 + columns["n1"] - 2 * columns["n4"]) == ("n1", "n4")


def test_parts_are_found_among_many_columns_with_blanks_and_rounding():
    columns = noise(300, 400)
    y = (columns["n7"] + columns["n99"] + columns["n300"]).round(3)
    columns["n7"][::9] = columns["n8"][5:] = np.nan
    assert leaks(columns, y) == ("n7", "n99", "n300")


def test_copies_and_transforms_are_all_named():
    y = np.random.default_rng(1).lognormal(size=100)
    assert leaks(noise(100) | {"copy": y, "log": np.log(y), "inverse": 1 / y}, y) == (
        "copy",
        "log",
        "inverse",
    )


@pytest.mark.parametrize("rows", [24, 600])
def test_classes_under_other_names(rows):
    grade = np.random.default_rng(2).integers(4, size=rows)
    columns = noise(rows) | {"grade": grade, "word": np.where(grade > 1, "bad", "good")}
    assert leaks(columns, np.where(grade > 1, "ill", "well")) == ("grade", "word")


def test_a_lag_that_holds_the_future():
    y = np.random.default_rng(3).normal(size=90).cumsum()
    columns = {"copy": y, "next": np.roll(y, -1)}
    assert leaks(columns, y, np.arange(90) // 30, lags=2, features="copy,next") == ("next",)


@pytest.mark.parametrize("y", [np.sin(np.arange(300) / 9), np.arange(300.0), np.arange(300) % 2])
def test_ordinary_lags_raise_no_alarm(y):
    assert leaks({"copy": y}, y, np.arange(300) // 100, lags=3, features="copy") == ()


@pytest.mark.parametrize("rows", [4, 8, 15, 40])
def test_chance_raises_no_alarm_on_small_tables(rows):
    for seed in range(10):
        random = np.random.default_rng(seed)
        columns = noise(rows, 20, seed) | {f"k{column}": random.integers(3, size=rows) for column in range(5)}
        assert leaks(columns, random.normal(size=rows)) == ()
        assert leaks(columns, random.permutation(rows) % 2, task="classification") == ()


def test_a_good_predictor_two_trends_and_subjects_traits_raise_no_alarm():
    columns = noise(200)
    assert leaks(columns, columns["n0"] + 0.05 * np.random.default_rng(9).normal(size=200)) == ()
    assert leaks({"trend": np.abs(columns["n0"]).cumsum()}, np.abs(columns["n1"]).cumsum()) == ()
    subject = np.arange(80) // 10
    traits = {name: values[subject] for name, values in noise(8, 10).items()}
    assert leaks(traits, np.random.default_rng(9).normal(size=8)[subject], subject) == ()
