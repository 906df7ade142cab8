"""`fullrobin predict`: a stored committee's predictions for new rows."""

import os
import sys
from pathlib import Path
from typing import Any

import click

from fullrobin.cli import options
from fullrobin.cli.exits import SOME_FAILED, complain
from fullrobin.cli.options import PATH
from fullrobin.common.errors import InputError


@click.command()
@click.argument("folder", metavar="DIR", type=PATH)
@click.argument("data", type=PATH)
@click.option("--interval", metavar="LEVEL", help="Add the columns lower and upper, at a level such as 90%.")
@click.option("--probabilities", is_flag=True, help="For classes, add a column for each one's probability.")
@click.option(
    "--allow", metavar="MODULE", multiple=True, help="Let the committee run a learner from this module."
)
@options.reading_options
def predict(
    folder: Path, data: Path, interval: str | None, probabilities: bool, allow: tuple[str, ...], **given: Any
) -> int:
    """Print a stored committee's predictions as CSV.

    \b
    fullrobin predict model new.csv --interval 90% > predictions.csv
    """
    from fullrobin.coordinator.committee.allowlist import check_trusted
    from fullrobin.coordinator.committee.intervals import check_level, parse_level
    from fullrobin.coordinator.committee.job import CommitteeJob
    from fullrobin.coordinator.committee.predictor import Predictor
    from fullrobin.coordinator.engine.store import Store
    from fullrobin.tables import Encoding, new_inputs
    from fullrobin.views.csv_files import predictions_csv

    with Store.existing(folder) as store:
        job = CommitteeJob.stored_in(store)
        trained, encoding = job.trained_so_far(store), store.get("encoding", Encoding)
    level = None if interval is None else parse_level(interval)
    if level is not None:
        check_level(job.workload.dataset, level)
    if probabilities and not encoding.classes:
        raise InputError(
            "Probabilities are for classes, and this committee predicts a number. Try --interval."
        )
    rows = new_inputs(data, options.reading_of(given), encoding)
    check_trusted(job.workload.job.learner, allow)
    with os.fdopen(os.dup(sys.stdout.fileno()), "wb") as results:
        # Nothing that a learner prints may get into the CSV.
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
        predictor = Predictor(trained, complain)
        predicted = predictor.predict(rows.x, rows.latest)
        bounds = None if level is None else predictor.bounds(level, rows.x, rows.latest)
        results.write(
            predictions_csv(predicted, bounds, encoding.classes, probabilities, rows.labels).encode()
        )
    if failed := len(job.layout.tasks(job.recipe.method)) - len(trained.member_tasks):
        complain(f"{failed:,} of the members failed to train. These predictions are from the rest.")
    return SOME_FAILED if failed else 0
