"""`fullrobin study`: the committee paper's experiment."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from fullrobin.cli import options
from fullrobin.cli.exits import INTERRUPTED, complain

if TYPE_CHECKING:
    from fullrobin.coordinator.engine.store import Store

SIZE = click.IntRange(3, 200)


def _sizes(context: click.Context, option: click.Parameter, text: str) -> tuple[int, ...]:
    return tuple(sorted({SIZE(size, option, context) for size in text.split(",")}))


@click.command(context_settings={"show_default": True})
@click.option("--sizes", metavar="N,N", default="5,10,20", callback=_sizes, help="The sample sizes n.")
@click.option(
    "--trials", metavar="N", type=click.IntRange(2, 10_000), default=100, help="Samples of each size."
)
@click.option("--members", metavar="B", type=click.IntRange(1, 500), default=50, help="Bootstrap networks.")
@click.option("--epochs", metavar="N", type=click.IntRange(1, 10**6), default=5_000, help="For each network.")
@click.option(
    "--seed", metavar="N", type=click.IntRange(0, 2**32 - 1), default=0, help="Of data and weights."
)
@options.threads_option
@options.output_options
def study(threads: int | None, out: Path | None, as_json: bool, **given: object) -> int:
    """Repeat the committee paper's experiment. Then judge its hypotheses."""
    from fullrobin.common.learners.pool import usable_cores
    from fullrobin.coordinator.committee.study import Study
    from fullrobin.coordinator.engine.folder import claimed, default_folder
    from fullrobin.views.live.progress import make_watcher

    experiment = options.filled(Study, given)
    folder = out or default_folder(Path("study"), experiment.identity)
    with claimed(folder), experiment.open_store(folder, options.command_line()) as store:
        try:
            experiment.run(store, threads or usable_cores(), make_watcher())
        except KeyboardInterrupt:
            complain("Interrupted. The same command resumes.")
            return INTERRUPTED
        return report_study(store, folder, as_json)


def report_study(store: "Store", folder: Path, as_json: bool) -> int:
    """Write the outputs, print the verdicts, and give the exit status."""
    from fullrobin.coordinator.committee.study_summary import summarise_study
    from fullrobin.views.html.study import study_html
    from fullrobin.views.outputs import summary_json, write_report
    from fullrobin.views.text.study import print_study

    summary = summarise_study(store)
    write_report(folder, summary, study_html(summary))
    if as_json:
        click.echo(summary_json(summary).encode(), nl=False)
    else:
        print_study(summary, folder)
    return 0
