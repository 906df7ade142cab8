"""`fullrobin run` and `demo`: the round robin on a table."""

import sys
from pathlib import Path
from typing import Any

import click

from fullrobin.cli import options
from fullrobin.cli.jobs import execute
from fullrobin.cli.options import PATH, choice, list_option
from fullrobin.common.config import (
    DEFAULT_AUDIT,
    DEFAULT_CLASS_METRIC,
    DEFAULT_METRIC,
    MOST_COMPLETE_BY_DEFAULT,
    MOST_COMPLETE_IF_OWN,
    SEARCHES,
    RoundRobinConfig,
)
from fullrobin.common.text import command_line

tolerance_option = click.option(
    "--tolerance",
    metavar="Q",
    help="The highest test error with which a subset passes, such as 0.03 or 3%. "
    "Default: baseline, which means beating the best simple guess.",
)

question_options = options.together(
    options.role_options,
    list_option(
        "--test",
        "SEL",
        "Groups to test on: A,B or 1990..1992. With complement, each subset is tested on the groups that it "
        "leaves out. That is the default, except that periods are tested on later ones.",
    ),
    list_option("--train", "SEL", "Groups to train on. Default: the rest."),
    click.option("--test-file", metavar="FILE", type=PATH, help="Test on this file's rows."),
    options.reading_options,
    options.metric_option(f"{DEFAULT_METRIC}, or {DEFAULT_CLASS_METRIC} for classes", "--metric"),
    tolerance_option,
    click.option(
        "--search",
        type=choice(*SEARCHES),
        help=f"Which subsets to train: all (complete, the default up to {MOST_COMPLETE_BY_DEFAULT} groups, "
        f"or {MOST_COMPLETE_IF_OWN} with your own learner), random ones (sample, the default above), enough "
        "to guess the rest (hansel, guided), or only those that the verdict needs (quick).",
    ),
    click.option(
        "--audit",
        metavar="N",
        type=click.IntRange(min=0),
        help=f"How many guesses of hansel or guided to check at random. Default: {DEFAULT_AUDIT}.",
    ),
    click.option("--budget", metavar="N", type=int, help="How many subsets guided or sample may choose."),
)

run_options = options.together(
    question_options,
    options.learner_options,
    options.backend_options,
    options.output_options,
    options.dry_run_option,
)


@click.command()
@click.argument("data", type=PATH)
@run_options
def run(data: Path, **given: Any) -> int:
    """Say whether a model beats the best simple guess.

    It cross-validates the model over the groups of the table DATA, and trains it on every subset of them.

    \b
    fullrobin run sales.csv --target revenue --group date --period year
    fullrobin run trial.xlsx --target outcome --group hospital --test Leeds
    """
    return run_table(data, given)


def run_table(data: Path, given: dict[str, Any]) -> int:
    from fullrobin.coordinator.roundrobin.job import RoundRobin
    from fullrobin.tables import round_robin_problem

    reading, roles = options.reading_of(given), options.roles_of(given)
    config = options.filled(RoundRobinConfig, {**given, "learner": options.learner_of(given)})
    problem = round_robin_problem(data, reading, roles, config.learner, config.metric)
    job = RoundRobin(problem, config, options.as_typed(reading, roles), command_line())
    return execute(job, data, given)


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
    """Try fullrobin on Seattle's weather. It takes the options of run.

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
    return run_table(TABLE, given | defaults)
