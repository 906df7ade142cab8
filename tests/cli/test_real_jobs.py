"""The round robin on real tables, from the command line."""

import json
import shlex

import pytest

from support.commands import fullrobin
from support.sites import contents, read_subsets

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


@pytest.mark.parametrize("job", JOBS, ids=lambda job: job.split()[0])
def test_known_values(real_data, tmp_path, job):
    summary = json.loads(run(real_data, job, "--out", tmp_path, "--json"))
    assert {key: summary[key] for key in JOBS[job]} == pytest.approx(JOBS[job], rel=5e-5)
    assert summary["finished"] and 0 <= summary["passed_share"] <= 1


def test_the_weekly_job_is_no_better_than_a_simple_guess_on_one_thread_or_two(real_data, tmp_path):
    for threads in "12":
        shown = run(real_data, WEEKLY, "--threads", threads, "--out", tmp_path / threads)
        assert shown.startswith(("Unclear", "Worse")) and "the mean change" in shown
    assert contents(tmp_path / "1")["subsets.csv"] == contents(tmp_path / "2")["subsets.csv"]
    assert [row["status"] for row in read_subsets(tmp_path / "1")] == ["measured"] * 1023
