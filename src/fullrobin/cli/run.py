"""`fullrobin run`: the round robin on a table."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from fullrobin.cli import options
from fullrobin.cli.exits import INTERRUPTED, SOME_FAILED, complain
from fullrobin.cli.options import PATH, choice, list_option

if TYPE_CHECKING:
    from fullrobin.coordinator.roundrobin.findings.conclude import Findings
    from fullrobin.coordinator.roundrobin.job import RoundRobin

METRICS = ("nrmse", "rmse", "mae", "mse", "paper", "error", "balanced-error", "log-loss")

tolerance_option = click.option(
    "--tolerance", metavar="Q", help="The largest test error that passes: 0.03, 3% or baseline (the default)."
)

run_options = options.together(
    options.role_options,
    list_option(
        "--test", "SEL", "Groups to test on: A,B or 1990..1992, or complement. Default: the last fifth."
    ),
    list_option("--train", "SEL", "Groups to train on. Default: the rest."),
    click.option("--test-file", metavar="FILE", type=PATH, help="Test on this file's rows."),
    options.reading_options,
    click.option(
        "--metric",
        metavar="NAME",
        type=choice(*METRICS),
        help="nrmse (default), rmse, mae, mse or paper. "
        "For classes: error (default), balanced-error or log-loss.",
    ),
    tolerance_option,
    click.option(
        "--search",
        type=choice("complete", "hansel", "guided", "sample"),
        help="Which subsets to train. Default: complete up to 20 groups, sample above.",
    ),
    click.option(
        "--audit", metavar="N", type=click.IntRange(min=0), help="Spot checks of guesses. Default: 100."
    ),
    click.option("--budget", metavar="N", type=int, help="Trainings for guided and sample, the audit aside."),
    options.learner_options,
    options.where_options,
    options.output_options,
    click.option("--dry-run", is_flag=True, help="Show the job and its likely time, and write nothing."),
)


@click.command()
@click.argument("data", type=PATH)
@run_options
def run(data: Path, **given: Any) -> int:
    """Train on every subset of a table's groups. Then say how many pass.

    \b
    fullrobin run sales.csv --target revenue --group date --period year
    fullrobin run trial.xlsx --target outcome --group hospital --test Leeds
    """
    return run_table(data, given, options.command_line())


def run_table(data: Path, given: dict[str, Any], command: str) -> int:
    from fullrobin.coordinator.engine.folder import claimed, default_folder
    from fullrobin.coordinator.roundrobin.findings.conclude import conclude
    from fullrobin.coordinator.roundrobin.job import RoundRobin
    from fullrobin.coordinator.roundrobin.question import Question
    from fullrobin.tables import round_robin_problem
    from fullrobin.views.live.progress import make_watcher

    reading, roles, where = options.reading_of(given), options.roles_of(given), options.where_of(given)
    question = options.filled(Question, {**given, "learner": options.learner_of(given)})
    job = RoundRobin(
        round_robin_problem(data, reading, roles), question, options.as_typed(reading, roles), command
    )
    where.check(job.workload)
    if given["dry_run"]:
        return _dry_run(job, where.threads, given["as_json"])
    folder = given["out"] or default_folder(data, job.identity)
    with claimed(folder), job.open_store(folder) as store:
        try:
            job.run(store, where, make_watcher())
        except KeyboardInterrupt:
            report = options.command_line(["report", str(folder)])
            complain(f"Interrupted. The same command resumes, and `{report}` shows the answer so far.")
            return INTERRUPTED
        return present(conclude(store), folder, given["as_json"])


def _dry_run(job: "RoundRobin", threads: int | None, as_json: bool) -> int:
    from fullrobin.coordinator.engine.time_estimate import estimate
    from fullrobin.views.outputs import summary_json
    from fullrobin.views.text.roundrobin import dry_run_facts, print_dry_run

    seconds, threads = estimate(job.workload, job.typical_tasks, job.most_trainings, threads, complain)
    if as_json:
        click.echo(summary_json(dry_run_facts(job, seconds)).encode(), nl=False)
    else:
        print_dry_run(job, seconds, threads)
    return 0


def present(findings: "Findings", folder: Path, as_json: bool) -> int:
    """Write the outputs, print the answer, and give the exit status."""
    from fullrobin.views.outputs import summary_json, write_outputs
    from fullrobin.views.text.roundrobin import print_summary

    write_outputs(findings, folder)
    if as_json:
        click.echo(summary_json(findings.summary).encode(), nl=False)
    else:
        print_summary(findings.summary, folder)
    return SOME_FAILED if findings.summary.failed else 0
