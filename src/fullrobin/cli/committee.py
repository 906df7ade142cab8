"""`fullrobin committee`: a committee by resampling, with its error estimates."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from fullrobin.cli import options
from fullrobin.cli.exits import INTERRUPTED, SOME_FAILED, complain
from fullrobin.cli.options import PATH, POSITIVE, choice

if TYPE_CHECKING:
    from fullrobin.coordinator.committee.job import CommitteeJob
    from fullrobin.coordinator.committee.trained import Trained
    from fullrobin.coordinator.engine.store import Store


@click.command()
@click.argument("data", type=PATH)
@options.role_options
@options.list_option("--train", "SEL", "Use only these groups: A,B or 1990..1992. Default: all.")
@options.reading_options
@click.option(
    "--method",
    type=choice("bootstrap", "cv", "group-cv"),
    help="Whose resampled models become the members. Default: bootstrap.",
)
@click.option("--members", metavar="B", type=POSITIVE, help="Bootstrap resamples. Default: 200.")
@click.option("--folds", metavar="G", type=POSITIVE, help="Folds of group-cv. Default: 5.")
@click.option(
    "--fuser",
    type=choice("mean", "trimmed", "median", "olc", "vote"),
    help="How to join the members' predictions. Default: mean.",
)
@click.option(
    "--loss", type=choice("mse", "mae", "error", "log-loss"), help="Default: mse, or error for classes."
)
@options.learner_options
@options.where_options
@options.output_options
@click.option("--dry-run", is_flag=True, help="Show the job and its likely time, and write nothing.")
def committee(data: Path, **given: Any) -> int:
    """Build a model from few rows, with an honest error.

    \b
    fullrobin committee mixes.csv --target strength --out model
    fullrobin committee visits.csv --target score --group patient
    """
    from fullrobin.coordinator.committee.allowlist import remember
    from fullrobin.coordinator.committee.job import CommitteeJob
    from fullrobin.coordinator.committee.recipe import Recipe
    from fullrobin.coordinator.engine.folder import claimed, default_folder
    from fullrobin.tables import committee_problem
    from fullrobin.views.live.progress import make_watcher

    reading, roles, where = options.reading_of(given), options.roles_of(given), options.where_of(given)
    learner = options.learner_of(given)
    recipe = options.filled(Recipe, {name: value for name, value in given.items() if value is not None})
    problem, encoding = committee_problem(data, reading, roles)
    timing = encoding.timing
    job = CommitteeJob.plan(
        problem, learner, recipe, given["seed"], given["repeats"], timing.lags, timing.horizon
    )
    where.check(job.workload)
    if given["dry_run"]:
        return _dry_run(job, where.threads, given["as_json"])
    identity = job.identity(options.as_typed(reading, roles))
    folder = given["out"] or default_folder(data, identity)
    entries = {"encoding": encoding, "command": options.command_line()}
    with claimed(folder), job.open_store(folder, identity, entries) as store:
        remember(learner)
        try:
            trained = job.train(store, where, make_watcher())
        except KeyboardInterrupt:
            complain("Interrupted. The same command resumes.")
            return INTERRUPTED
        return _present(job, trained, store, folder, given["as_json"])


def report_committee(store: "Store", folder: Path, as_json: bool) -> int:
    """The outputs again from a store, finished or not, and the exit status."""
    from fullrobin.coordinator.committee.job import CommitteeJob

    job = CommitteeJob.stored_in(store)
    return _present(job, job.trained_so_far(store), store, folder, as_json)


def _present(job: "CommitteeJob", trained: "Trained", store: "Store", folder: Path, as_json: bool) -> int:
    from fullrobin.coordinator.committee.summary import summarise
    from fullrobin.coordinator.engine.store import Effort
    from fullrobin.views.html.committee import committee_html
    from fullrobin.views.outputs import summary_json, write_report
    from fullrobin.views.text.committee import print_committee

    summary = summarise(job, trained, store.get("effort", Effort), store.get("command", str))
    write_report(folder, summary, committee_html(summary, trained))
    if as_json:
        click.echo(summary_json(summary).encode(), nl=False)
    else:
        print_committee(summary, folder, options.command_line(["predict", str(folder), "NEW.csv"]))
    return SOME_FAILED if summary.failed else 0


def _dry_run(job: "CommitteeJob", threads: int | None, as_json: bool) -> int:
    from fullrobin.coordinator.committee.summary import summarise
    from fullrobin.coordinator.engine.results import Results
    from fullrobin.coordinator.engine.store import Effort
    from fullrobin.coordinator.engine.time_estimate import estimate
    from fullrobin.views.outputs import summary_json
    from fullrobin.views.text.committee import print_dry_run

    seconds, threads = estimate(job.purged, job.typical_tasks, job.workload.task_count, threads, complain)
    summary = summarise(job, job.with_results(Results(job.workload.task_count)), Effort(), None)
    if as_json:
        planned = {"members": len(job.layout.tasks(job.recipe.method)), "trainings": summary.pending}
        click.echo(summary_json(vars(summary) | planned | {"estimated_seconds": seconds}).encode(), nl=False)
    else:
        print_dry_run(summary, seconds, threads)
    return 0
