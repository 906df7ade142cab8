"""The real tables that the benchmarks run on. The variable FULLROBIN_DATA names their folder."""

import os
import sys
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from fullrobin.tables import round_robin_problem
from fullrobin.tables.options import Reading, Roles


def data_folder():
    if "FULLROBIN_DATA" not in os.environ:
        sys.exit("Set FULLROBIN_DATA to the folder of real tables.")
    return Path(os.environ["FULLROBIN_DATA"]).resolve()


@dataclass(frozen=True)
class RealJob:
    file: str
    roles: Roles
    reading: Reading = field(default_factory=Reading)

    def problem(self):
        return round_robin_problem(data_folder() / self.file, self.reading, self.roles)

    def arguments(self):
        """What follows `fullrobin run` for this job."""
        words = [str(data_folder() / self.file)]
        for name, given in (asdict(self.roles) | asdict(self.reading)).items():
            option = "--" + name.replace("_", "-")
            for value in given if isinstance(given, tuple) else [given]:
                if value:
                    words.append(option if value is True else f"{option}={value}")
        return words


_PRICES = Roles("Close", group="Date", period="year", lags=10, changes=True)
_BIKES = Roles("cnt", group="dteday", period="month", train="2011-01..2011-10", test="2011-11..2011-12")
_WEATHER = "workingday,weathersit,temp,hum,windspeed"

JOBS = {
    "weekly S&P": RealJob(
        "prices/sp500_daily.csv", replace(_PRICES, every="week", train="1980..1989", test="1990..1992")
    ),
    "daily S&P": RealJob("prices/sp500_daily.csv", replace(_PRICES, train="1985..1994", test="1995..1998")),
    "daily bikes": RealJob("grouped/bike_day.csv", replace(_BIKES, features=f"{_WEATHER},season")),
    "hourly bikes": RealJob("grouped/bike_hour.csv", replace(_BIKES, features=f"{_WEATHER},hr")),
    "air quality": RealJob(
        "grouped/AirQualityUCI.csv",
        Roles(
            "CO(GT)",
            features="PT08.S1(CO),PT08.S2(NMHC),PT08.S3(NOx),PT08.S4(NO2),PT08.S5(O3),T,RH,AH",
            group="Date",
            period="month",
            train="2004-03..2004-12",
            test="2005-01..2005-04",
        ),
        Reading(missing=("-200",)),
    ),
    "Melbourne": RealJob(
        "grouped/melbourne_daily_min_temperatures.csv",
        Roles("Temp", group="Date", period="half", lags=7, train="1981H1..1985H2", test="1986H1..1987H2"),
    ),
    "heart disease": RealJob(
        "grouped/heart_disease_uci.csv",
        Roles("HeartDisease", task="classification", drop="id", group="dataset", test="Hungary"),
    ),
    "vowels": RealJob(
        "grouped/vowel-context.data",
        Roles("c14", task="classification", drop="c1,c3", group="c2", test="11..14"),
        Reading(no_header=True),
    ),
    "Parkinson's": RealJob(
        "grouped/parkinsons_updrs.data",
        Roles("total_UPDRS", drop="motor_UPDRS", group="subject#", test="35..42"),
    ),
}
