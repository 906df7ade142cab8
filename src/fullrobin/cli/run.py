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
    help="The highest test error with which a subset passes, such as 0.03, 3%, or 0.9x of the guess's. "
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


TABLE = Path(__file__).parents[1] / "data" / "hurricanes.csv"
JOB = {
    "target": "wind",
    "group": "storm",
    "test": "Harvey,Irma,Maria,Florence,Michael,Dorian,Laura,Ida",
    "metric": "mae",
    "tolerance": "10",
}


@click.command()
@run_options
def demo(**given: Any) -> int:
    """Try fullrobin on twenty hurricanes. It takes the options of run.

    How many storms does it take to tell a hurricane's wind from its pressure and latitude, to 10 knots?
    It trains on every subset of twelve storms of 2004-2016, and tests on eight later ones. The data are
    NOAA's hurricane records (HURDAT), by way of the R package dplyr.
    """
    # These would contradict the default beside them, so they replace it.
    replaced = {"test": given["test_file"], "tolerance": given["metric"] or given["target"]}
    defaults = {name: value for name, value in JOB.items() if given[name] is None and not replaced.get(name)}
    words = [word for name, value in defaults.items() for word in (f"--{name}", str(value))]
    command = command_line(["run", str(TABLE), *words, *sys.argv[sys.argv.index("demo") + 1 :]])
    click.echo(
        "How many hurricanes does it take to tell the wind from pressure and latitude, to 10 knots?\n"
        f"The data are NOAA's. This demo is the same as:\n{command}\n",
        err=given["as_json"],
    )
    return run_table(TABLE, given | defaults)
