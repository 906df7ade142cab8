"""`fullrobin paper`: the round robin paper's tables, from a download of the S&P 500."""

from pathlib import Path
from typing import Any

import click

from fullrobin.cli import options

OUTPUTS = ("paper.html", "paper.json")


@click.command()
@click.argument("prices", type=options.PATH)
@click.option("--time", metavar="COL", default="Date", show_default=True, help="The column of dates.")
@click.option(
    "--target", metavar="COL", default="Close", show_default=True, help="The column of closing prices."
)
@options.reading_options
@options.threads_option
@click.option(
    "--out",
    metavar="DIR",
    type=options.PATH,
    default="fullrobin-runs/paper",
    show_default=True,
    help="The output folder.",
)
def paper(prices: Path, time: str, target: str, threads: int | None, out: Path, **given: Any) -> None:
    """Repeat the round robin paper's experiments. PRICES holds the S&P 500's daily closes for 1979-1998."""
    from fullrobin.common.learners.pool import usable_cores
    from fullrobin.coordinator.engine.folder import claimed, replacing
    from fullrobin.coordinator.engine.store import STORE_NAME
    from fullrobin.papers.comparisons import comparisons
    from fullrobin.papers.experiments import experiments, measure
    from fullrobin.papers.report import paper_html, paper_text
    from fullrobin.views.live.progress import make_watcher
    from fullrobin.views.outputs import summary_json

    planned = experiments(prices, options.reading_of(given), time, target)
    threads, command, runs = threads or usable_cores(), options.command_line(), []
    is_ours = (out / planned[0].folder_name / STORE_NAME).exists()
    with claimed(out, () if is_ours else OUTPUTS):
        for experiment in planned:
            click.echo(f"Running and timing: {experiment.name}.", err=True)
            runs.append(measure(experiment, out / experiment.folder_name, threads, make_watcher(), command))
        tables = comparisons(runs, threads)
        for name, text in zip(OUTPUTS, (paper_html(runs, tables, command), summary_json(runs)), strict=True):
            with replacing(out / name) as file:
                file.write(text)
    click.echo(f"{paper_text(runs, tables)}\n")
    click.echo(f"These tables and Figure 4 are in {click.format_filename(out / OUTPUTS[0])}.")
