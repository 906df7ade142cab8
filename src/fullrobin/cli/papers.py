"""`fullrobin study` and `paper`: the two papers' experiments."""

from pathlib import Path
from typing import Any

import click

from fullrobin.cli import options
from fullrobin.cli.jobs import execute
from fullrobin.common.limits import MAX_SEED
from fullrobin.common.text import command_line

SIZE = click.IntRange(3, 200)


def _sizes(context: click.Context, option: click.Parameter, text: str) -> tuple[int, ...]:
    return tuple(sorted({SIZE(size, option, context) for size in text.split(",")}))


@click.command(context_settings={"show_default": True})
@click.option(
    "--sizes", metavar="N,N", default="5,10,20", callback=_sizes, help="The numbers of training rows."
)
@click.option(
    "--trials",
    metavar="N",
    type=click.IntRange(2, 10_000),
    default=100,
    help="Random data sets of each size.",
)
@click.option("--members", metavar="B", type=click.IntRange(1, 500), default=50, help="Bootstrap resamples.")
@click.option(
    "--epochs", metavar="N", type=click.IntRange(1, 10**6), default=5_000, help="Epochs for each network."
)
@click.option(
    "--seed", metavar="N", type=click.IntRange(0, MAX_SEED), default=0, help="Decides the data and weights."
)
@options.threads_option
@options.output_options
def study(**given: Any) -> int:
    """Repeat Twomey and Smith's experiment on committees."""
    from fullrobin.papers.committee_study import Study, StudyJob

    return execute(StudyJob(options.filled(Study, given), command_line()), Path("study"), given)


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
    from fullrobin.common.cores import usable_cores
    from fullrobin.coordinator.engine.folder import claimed, replacing
    from fullrobin.coordinator.engine.store import STORE_NAME
    from fullrobin.papers.roundrobin import experiments, measure
    from fullrobin.papers.roundrobin_report import comparisons, paper_html, paper_text
    from fullrobin.views.live.choice import make_watcher
    from fullrobin.views.outputs import summary_json

    planned = experiments(prices, options.reading_of(given), time, target)
    threads, command, runs = threads or usable_cores(), command_line(), []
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
