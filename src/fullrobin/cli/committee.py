"""`fullrobin committee` and `predict`: a committee by resampling, and its predictions for new rows."""

import os
import sys
from pathlib import Path
from typing import Any

import click

from fullrobin.cli import options
from fullrobin.cli.jobs import SOME_FAILED, complain, execute
from fullrobin.cli.options import PATH
from fullrobin.common.config import (
    DEFAULT_CLASS_METRIC,
    DEFAULT_COMMITTEE_METRIC,
    DEFAULT_FOLDS,
    FUSERS,
    METHODS,
    CommitteeConfig,
)
from fullrobin.common.errors import InputError
from fullrobin.common.text import command_line


@click.command()
@click.argument("data", type=PATH)
@options.role_options
@options.list_option("--train", "SEL", "Use only these groups: A,B or 1990..1992. Default: all.")
@click.option("--independent-rows", is_flag=True, help="Resample single rows even if an identifier repeats.")
@click.option("--levels", is_flag=True, help="With --lags, never difference a series.")
@options.reading_options
@click.option(
    "--method",
    type=options.choice(*METHODS),
    help=f"How the members' rows are resampled. Default: {CommitteeConfig.method}.",
)
@click.option(
    "--members",
    metavar="B",
    type=options.POSITIVE,
    help=f"Bootstrap resamples. Default: {CommitteeConfig.members}.",
)
@click.option(
    "--folds", metavar="G", type=options.POSITIVE, help=f"Folds of group-cv. Default: {DEFAULT_FOLDS}."
)
@click.option(
    "--fuser",
    type=options.choice(*FUSERS),
    help=f"How to combine the members' predictions. Default: {CommitteeConfig.fuser}.",
)
@options.metric_option(
    f"{DEFAULT_COMMITTEE_METRIC}, or {DEFAULT_CLASS_METRIC} for classes", "--loss", "--metric", "loss"
)
@options.learner_options
@options.backend_options
@options.output_options
@options.dry_run_option
def committee(data: Path, **given: Any) -> int:
    """Build a model from few rows, and estimate its error.

    The model is a committee, whose members are trained on resamples of the table DATA.

    \b
    fullrobin committee mixes.csv --target strength --out model
    fullrobin committee visits.csv --target score --group patient
    """
    from fullrobin.coordinator.committee.allowlist import remember
    from fullrobin.coordinator.committee.job import CommitteeJob
    from fullrobin.tables import committee_problem

    reading, roles = options.reading_of(given), options.roles_of(given)
    config = options.filled(CommitteeConfig, {**given, "learner": options.learner_of(given)})
    problem, encoding = committee_problem(data, reading, roles, config.learner, config.loss)
    job = CommitteeJob(problem, config, encoding, options.as_typed(reading, roles), command_line())
    if not given["dry_run"]:
        remember(config.learner)
    return execute(job, data, given)


@click.command()
@click.argument("folder", metavar="DIR", type=PATH)
@click.argument("data", type=PATH)
@click.option("--interval", metavar="LEVEL", help="Add the columns lower and upper, at a level such as 90%.")
@click.option("--probabilities", is_flag=True, help="For classes, add a column for each one's probability.")
@options.list_option("--keep", "A,B", "Copy these columns of DATA, such as an ID, beside the predictions.")
@click.option(
    "--allow",
    metavar="MODULE",
    multiple=True,
    help="Let the committee run a learner from this module, or this command.",
)
@options.reading_options
def predict(
    folder: Path, data: Path, interval: str | None, probabilities: bool, allow: tuple[str, ...], **given: Any
) -> int:
    """Print a stored committee's predictions as CSV.

    \b
    fullrobin predict model new.csv --interval 90% --keep id > predicted.csv
    """
    from fullrobin.coordinator.committee.allowlist import check_trusted
    from fullrobin.coordinator.committee.predictor import (
        Predictor,
        check_level,
        parse_level,
    )
    from fullrobin.coordinator.committee.summary import stored_members
    from fullrobin.coordinator.engine.store import Store
    from fullrobin.tables import Encoding, new_inputs
    from fullrobin.views.csv_files import predictions_csv
    from fullrobin.views.text.committee import unlike_notice

    store = Store.read(folder)
    trained, encoding = stored_members(store), store.get("encoding", Encoding)
    level = None if interval is None else parse_level(interval)
    if level is not None:
        check_level(trained, level)
    if probabilities and not encoding.classes:
        raise InputError(
            "Probabilities are for classes, and this committee predicts a number. Try --interval."
        )
    rows = new_inputs(data, options.reading_of(given), encoding, given["keep"])
    check_trusted(trained.workload.learner, allow)
    with os.fdopen(os.dup(sys.stdout.fileno()), "wb") as results:
        # Nothing that a learner prints may get into the CSV.
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
        predictor = Predictor(trained, encoding.inputs, complain)
        predicted, labels = predictor.predict(rows.x, rows.latest, rows.frame), rows.labels
        bounds = None if level is None else predictor.bounds(level, rows.x, rows.latest, rows.frame)
        if any(reasons := predictor.unlike_training(rows.x, rows.latest)):
            labels = labels | {"unlike_training": reasons}
            complain(f"{unlike_notice(reasons)} See the column unlike_training.")
        results.write(predictions_csv(predicted, bounds, encoding.classes, probabilities, labels).encode())
    if failed := len(trained.layout.tasks(trained.config.method)) - len(trained.member_tasks):
        complain(f"{failed:,} of the members failed to train. These predictions are from the rest.")
    return SOME_FAILED if failed else 0
