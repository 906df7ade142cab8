import numpy as np
import pandas as pd
import pytest

from fullrobin.common.errors import InputError

from support.tables import problem

RANDOM = np.random.default_rng(0)
STEPS = np.arange(60)
STAMPS = 1_600_000_000 + 86_400 * STEPS + RANDOM.integers(0, 5000, 60)
HINTED = {"created_at": STAMPS, "JD": 2_457_000.5 + STEPS, "elapsed_s": 10 * STEPS, "days": STEPS}
UNNAMED = {"a": STAMPS, "b": 150_101 + STEPS}


def forecast(tmp_path, columns, order=STEPS, **given):
    frame = pd.DataFrame({**columns, "y": STEPS + 0.5}).iloc[order]
    return problem(tmp_path, frame.to_csv(index=False), **{"blocks": 3, "lags": 2, **given})


@pytest.mark.parametrize(("name", "values"), (HINTED | UNNAMED).items())
def test_a_loosely_named_time_in_the_wrong_order_stops_the_run(tmp_path, name, values):
    assert len(forecast(tmp_path, {name: values}).dataset.y) == 58
    for order in [STEPS[::-1], RANDOM.permutation(60)][: 1 + (name in HINTED)]:
        with pytest.raises(InputError, match=f"'{name}' runs backwards"):
            forecast(tmp_path, {name: values}, order)


def test_short_years_are_not_passed_over(tmp_path):
    with pytest.raises(InputError, match="looks like time"):
        forecast(tmp_path, {"p": [f"{step % 4 + 1}Q{80 + step // 4}" for step in STEPS]}, STEPS[::-1])


def test_lengths_of_time_are_measurements(tmp_path):
    assert len(forecast(tmp_path, {"wait_time": RANDOM.uniform(1, 9, 60)}).dataset.y) == 58
    panel = {"who": STEPS // 10, "hours_worked": RANDOM.integers(20, 45, 60)}
    assert len(forecast(tmp_path, panel, series="who").dataset.y) == 48


def test_a_pause_of_over_a_week_is_no_weekend(tmp_path):
    hours = pd.Timestamp("2020") + pd.to_timedelta(STEPS + 9 * 24 * (STEPS // 20), "h")
    assert len(forecast(tmp_path, {"date": hours}).dataset.y) == 54


@pytest.mark.parametrize("spelling", ["{}{:02}", "{}-{:02}", "{} week {}"])
def test_weeks_without_their_letter(tmp_path, spelling):
    weeks = [spelling.format(2013 + step // 20, 34 + step % 20) for step in STEPS]
    found = forecast(tmp_path, {"week": weeks}, group="week", period="year", blocks=None)
    assert found.labels.groups + found.labels.test_groups == ("2013", "2014", "2015")


@pytest.mark.parametrize("labels", [["MAR1", "MAR2", "MAR7"], ["01-02-01", "01-02-02", "01-02-03"]])
def test_labels_that_fail_as_dates_are_labels(tmp_path, labels):
    found = problem(tmp_path, {"mouse": labels * 20, "x": STEPS % 7, "y": STEPS}, group="mouse")
    assert list(found.labels.groups) == labels
