"""`fullrobin compare`: several models on the same subsets and test rows."""

from pathlib import Path
from typing import Any

import click

from fullrobin.cli import options
from fullrobin.cli.jobs import execute
from fullrobin.cli.run import question_options
from fullrobin.common.config import RoundRobinConfig
from fullrobin.common.text import command_line


@click.command()
@click.argument("data", type=options.PATH)
@click.option(
    "--model",
    "--learner",
    "specs",
    metavar="SPEC",
    multiple=True,
    required=True,
    help="A learner and its settings, where commas make a grid. Repeatable.",
)
@question_options
@options.training_options
@options.backend_options
@options.output_options
@options.dry_run_option
def compare(data: Path, specs: tuple[str, ...], **given: Any) -> int:
    """Compare models, and give the error to quote after choosing.

    \b
    fullrobin compare trial.csv --target outcome --group hospital --model linear --model "mlp hidden=4,16"
    fullrobin compare trial.csv --target outcome --group hospital --model "linear drop=age,sex"

    Besides its learner's own settings, a SPEC takes lags, seed, repeats, inputs, name and drop. With drop=*,
    each input is left out in turn. Brackets or quotes keep a comma inside a value. --lags, --seed, --repeats,
    --inputs, --depends and --param apply to every model that does not set them.
    """
    from fullrobin.coordinator.compare.job import ComparisonJob
    from fullrobin.coordinator.compare.models import Defaults, most_lags, parse_spec
    from fullrobin.tables import round_robin_variants
    from fullrobin.views.outputs import write_outputs

    grids = [parse_spec(spec) for spec in specs]
    reading = options.reading_of(given)
    roles = options.roles_of({**given, "lags": most_lags(grids, given["lags"])})
    defaults = options.filled(Defaults, {**given, "params": options.params_of(given)})
    config = options.filled(RoundRobinConfig, given)
    learners, typed = [grid.first_learner(defaults) for grid in grids], options.as_typed(reading, roles)
    variants = round_robin_variants(data, reading, roles, learners, config.metric)
    job = ComparisonJob(variants, grids, defaults, config, write_outputs, typed, command_line())
    return execute(job, Path(f"{data.stem}-compare.csv"), given)
