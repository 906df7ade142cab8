"""`fullrobin demo`: the round robin on the bundled table."""

import sys
from pathlib import Path
from typing import Any

import click

from fullrobin.cli.options import command_line
from fullrobin.cli.run import run_options, run_table

TABLE = Path(__file__).parents[1] / "data" / "seattle-weather.csv"
JOB = {
    "target": "temp_max",
    "features": "precipitation,temp_min,wind",
    "lags": 3,
    "group": "date",
    "period": "quarter",
    "test": "2015Q1..2015Q4",
}


@click.command()
@run_options
def demo(**given: Any) -> int:
    """Run the round robin on Seattle's weather. Takes the options of run.

    It forecasts each day's highest temperature from the three days before, trains on every subset of the
    twelve quarters of 2012-2014, and tests on 2015. The data are NOAA's.
    """
    # These would contradict the default beside them, so they replace it.
    replaced = {"test": given["test_file"] or given["period"], "features": given["drop"]}
    defaults = {name: value for name, value in JOB.items() if given[name] is None and not replaced.get(name)}
    words = [word for name, value in defaults.items() for word in (f"--{name}", str(value))]
    command = command_line(["run", str(TABLE), *words, *sys.argv[sys.argv.index("demo") + 1 :]])
    click.echo(
        f"NOAA's daily weather for Seattle, 2012-2015. This demo is the same as:\n{command}\n",
        err=given["as_json"],
    )
    return run_table(TABLE, given | defaults, command)
