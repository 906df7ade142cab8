"""The round robin on real tables, from the command line."""

import json
import shlex

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import mean_poisson_deviance, roc_auc_score

from support.commands import fullrobin
from support.sites import contents, read_subsets, read_summary

PRICES = "prices/sp500_daily.csv --target Close --group Date --period year --lags 10 --changes"
WEEKLY = f"{PRICES} --every week --train 1980..1989 --test 1990..1992"
BIKES = (
    "--target cnt --group dteday --period month --train 2011-01..2011-10 --test 2011-11..2011-12 "
    "--metric rmse --features workingday,weathersit,temp,hum,windspeed"
)
# On both price jobs the mean change does a little better than the last value, and so is the baseline.
JOBS = {
    WEEKLY: {"train_rows": 522, "test_rows": 157, "baseline_error": 0.0173755, "trainings": 1023},
    f"{PRICES} --train 1985..1994 --test 1995..1998": {
        "train_rows": 2528,
        "test_rows": 1011,
        "baseline_error": 0.0112135,
    },
    f"grouped/bike_day.csv {BIKES},season": {"baseline_error": 981.47},
    f"grouped/bike_hour.csv {BIKES},hr --search hansel": {"baseline_error": 117.30},
    "grouped/melbourne_daily_min_temperatures.csv --target Temp --group Date --period half --lags 7 "
    "--train 1981H1..1985H2 --test 1986H1..1987H2": {"trainings": 1023},
    "grouped/heart_disease_uci.csv --target HeartDisease --task classification --drop id --group dataset "
    "--test Hungary": {"trainings": 7},
    "grouped/vowel-context.data --no-header --target c14 --task classification --drop c1,c3 --group c2 "
    "--test 11..14 --search guided --budget 100": {"subsets": 2047},
    "grouped/parkinsons_updrs.data --target total_UPDRS --drop motor_UPDRS --group subject# --test 35..42 "
    "--budget 100": {"subsets": 2**34 - 1, "trainings": 100},
}


def run(real_data, job, *more, **env):
    done = fullrobin("run", *shlex.split(job), *more, cwd=real_data, **env)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.slow
@pytest.mark.parametrize("job", JOBS, ids=lambda job: job.split()[0])
def test_known_values(real_data, tmp_path, job):
    summary = json.loads(run(real_data, job, "--out", tmp_path, "--json"))
    assert {key: summary[key] for key in JOBS[job]} == pytest.approx(JOBS[job], rel=5e-5)
    assert summary["finished"] and 0 <= summary["passed_share"] <= 1


@pytest.mark.slow
def test_the_weekly_job_is_no_better_than_a_simple_guess_on_one_thread_or_two(real_data, tmp_path):
    for threads in "12":
        shown = run(real_data, WEEKLY, "--threads", threads, "--out", tmp_path / threads)
        assert shown.startswith(("Unclear", "Worse")) and "the mean change" in shown
    assert contents(tmp_path / "1")["subsets.csv"] == contents(tmp_path / "2")["subsets.csv"]
    assert [row["status"] for row in read_subsets(tmp_path / "1")] == ["measured"] * 1023


def test_the_heart_table_chosen_by_auc(real_data, tmp_path):
    job = "grouped/heart_disease_uci.csv --target HeartDisease --event 1,2,3,4 --group dataset --metric auc"
    done = fullrobin(
        "compare", *job.split(), "--model=linear", "--model=mlp", "--out", tmp_path, cwd=real_data
    )
    verdict, held_out = read_summary(tmp_path)["selection"], pd.read_csv(tmp_path / "predictions.csv")
    event = "1 or 2 or 3 or 4"
    sites = [rows for _, rows in held_out.groupby("group")]
    areas = [roc_auc_score(rows.target == event, rows[f"p({event})"]) for rows in sites]
    assert verdict["score"] == pytest.approx(np.average(areas, weights=list(map(len, sites))))
    assert (
        done.stdout.startswith("Better") and f"Its AUC is {verdict['score']:.3g}, against 0.5" in done.stdout
    )
    # Switzerland has almost no healthy patients, so the other hospitals' risks are far too low for it.
    assert verdict["across_groups"]["calibration_intercept"]["i2"] > 0.9 and verdict["decision_curve"]
    assert (
        "calibration slope"
        in (tmp_path / "report.html").read_text(encoding="utf-8").split('id="paragraph"')[1]
    )


def test_the_tick_counts_under_poisson(real_data, tmp_path):
    shown = run(
        real_data,
        "corpus/grouseticks.csv --target TICKS --group LOCATION --metric poisson",
        "--out",
        tmp_path,
    )
    held_out = pd.read_csv(tmp_path / "predictions.csv")
    error = mean_poisson_deviance(held_out.target, held_out.prediction)
    assert shown.startswith("Better") and read_summary(tmp_path)["verdict"]["error"] == pytest.approx(error)


@pytest.mark.slow
def test_a_real_seasonal_panel_with_known_inputs_under_mase(real_data, tmp_path):
    """Each hour of the day is a series of bike hires, whose working days are known in advance."""
    job = "grouped/bike_hour.csv --target cnt --group dteday --period quarter --series hr --lags 7"
    job += " --metric mase"
    run(real_data, job, "--search=quick", "--known=workingday,holiday", "--out", tmp_path / "known")
    run(real_data, job, "--search=quick", "--out", tmp_path / "lags")
    known, lags = read_summary(tmp_path / "known"), read_summary(tmp_path / "lags")
    assert known["inputs"] == [*lags["inputs"], "workingday", "holiday"] and len(known["by_series"]) == 24
    assert any("last week" in rival["name"] for rival in known["verdict"]["rivals"])
