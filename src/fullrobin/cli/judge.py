"""`fullrobin judge`: the verdict on predictions that were made elsewhere."""

from pathlib import Path
from typing import Any

import click

from fullrobin.cli import options
from fullrobin.cli.jobs import execute
from fullrobin.common.text import command_line
from fullrobin.tables.options import Roles


@click.command()
@click.argument("data", type=options.PATH)
@click.option("--target", metavar="COL", help="The column of true values.")
@click.option(
    "--prediction",
    "models",
    metavar="COL",
    multiple=True,
    help="A column of numbers, classes or the event's probability, or A,B,C with a column for each class. "
    "Repeat it to compare models.",
)
@options.task_option
@options.group_options
@click.option("--time", metavar="COL", help="The column that orders forecasts in time.")
@options.series_option
@click.option(
    "--horizon",
    metavar="H",
    type=click.IntRange(min=0),
    help="How many steps ahead they look, or 0 if no earlier target was known. Default: 1.",
)
@options.metric_option("nrmse, or error for classes, brier for probabilities and auc for scores", "--metric")
@options.scoring_options
@options.vouch_option
@options.reading_options
@options.output_options
@options.dry_run_option
def judge(data: Path, models: tuple[str, ...], **given: Any) -> int:
    """Give the verdict on held-out predictions made anywhere.

    DATA has a row for each prediction. Each must come from a model that never saw that row's group, or any
    later time. For a forecast, leave the earlier rows in, with blank predictions: the seasonal guess needs
    them. A predictions.csv of fullrobin's needs no options.

    \b
    fullrobin judge held_out.csv --target died --prediction risk --group hospital
    fullrobin judge forecasts.csv --target sales --prediction arima --prediction lstm --time date
    """
    from fullrobin.coordinator.judge.job import JudgeJob
    from fullrobin.tables import submission_from_file

    reading, roles = (
        options.reading_of(given),
        options.filled(Roles, {**given, "target": given["target"] or ""}),
    )
    submission = submission_from_file(data, reading, roles, models, given["metric"])
    job = JudgeJob(submission, options.as_typed(reading, roles), command_line())
    return execute(job, Path(f"{data.stem}-judge.csv"), given)
