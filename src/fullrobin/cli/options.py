"""Options that several commands share, and the objects that they fill."""

from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import Any, TypeVar

import click

from fullrobin.common.learners.registry import INPUTS, REGISTRY, Learner
from fullrobin.common.limits import MAX_SEED, MAX_THREADS
from fullrobin.common.metrics import metric_names
from fullrobin.common.text import typed_value
from fullrobin.tables.options import CHOICES, Reading, Roles

Command = TypeVar("Command", bound=Callable[..., Any])
Filled = TypeVar("Filled")


class _Path(click.Path):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if value == "":  # As from a shell variable that is not set. It would mean the current folder.
            self.fail("it is empty.", param, ctx)
        return super().convert(value, param, ctx)


PATH = _Path(path_type=Path)
POSITIVE = click.IntRange(min=1)


def choice(*names: str) -> click.Choice[str]:
    return click.Choice(names, case_sensitive=False)


class _MetricName(click.Choice[str]):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> str:
        return str(value).strip() if ":" in value else super().convert(value, param, ctx)


def metric_option(default: str, *names: str) -> Callable[[Command], Command]:
    known = metric_names()
    text = f"The measure of error: {', '.join(known)}, or your own function as module:callable. "
    kind = _MetricName(known, case_sensitive=False)
    return click.option(*names, metavar="NAME", type=kind, help=f"{text}Default: {default}.")


def together(*options: Callable[[Command], Command]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def _joined(_context: click.Context, _option: click.Parameter, values: tuple[str, ...]) -> str | None:
    """A list option given twice means both lists. click would keep only the last."""
    return ",".join(values) if values else None


def list_option(name: str, metavar: str, text: str) -> Callable[[Command], Command]:
    return click.option(name, metavar=metavar, multiple=True, callback=_joined, help=text)


reading_options = together(
    click.option("--missing", metavar="V", multiple=True, help="Treat V as a missing value. Repeatable."),
    click.option("--no-header", is_flag=True, help="The file has no header. Call its columns c1, c2, ..."),
    click.option("--sheet", metavar="NAME", help="Which sheet of a workbook to read."),
    click.option(
        "--date-order", type=choice(*CHOICES["date_order"]), help="Whether 01/02/2020 is day or month first."
    ),
    click.option("--date-format", metavar="FORMAT", help="An unusual date format, such as %Y-%j."),
    click.option("--decimal", type=choice(*CHOICES["decimal"]), help="The decimal mark."),
    click.option("--separator", metavar="CHAR", help="The field separator: a character, tab or space."),
    click.option("--encoding", metavar="NAME", help="The text's encoding, such as cp1252."),
)

task_option = click.option(
    "--task", type=choice(*CHOICES["task"]), help="Default: classification for a text target."
)
group_options = together(
    list_option("--group", "COL", "The column that gives each row's site, subject or date, or several: A,B."),
    click.option("--period", type=choice(*CHOICES["period"]), help="Group the dates by this period."),
    list_option(
        "--order",
        "ORDER",
        "The groups' order in time: none, sorted, file (as they first appear), or their names, oldest first.",
    ),
)
series_option = click.option(
    "--series", metavar="COL", help="In panel data, the column that tells the series apart."
)
vouch_option = list_option(
    "--vouch", "NAMES", "Say that what was reported as a leak is none, by the name given there."
)
scoring_options = together(
    list_option("--event", "CLASS", "The class whose risk matters, against all the others. Or several: A,B."),
    click.option("--weights", metavar="COL", help="The column that says how much each row counts."),
    click.option(
        "--baseline", metavar="COL", help="The column of predictions to beat, such as today's score."
    ),
)

role_options = together(
    click.option("--target", metavar="COL", help="The column to predict. Required."),
    task_option,
    list_option("--features", "A,B", "The columns to use as inputs. Default: all the others."),
    list_option("--drop", "A,B", "Columns to leave out of the inputs."),
    scoring_options,
    group_options,
    click.option("--blocks", metavar="N", type=POSITIVE, help="Merge the groups, or rows, into N blocks."),
    click.option("--lags", metavar="N", type=POSITIVE, help="Forecast from the N latest known values."),
    click.option(
        "--horizon", metavar="H", type=POSITIVE, help="How many steps ahead to forecast. Default: 1."
    ),
    click.option(
        "--time",
        metavar="COL",
        help="The column that orders the rows, or 'file' to keep their order. Default: the dates.",
    ),
    series_option,
    list_option("--known", "A,B", "With --lags, inputs that are known in advance, such as holidays."),
    click.option("--every", type=choice(*CHOICES["every"]), help="Keep the last row of each week or month."),
    click.option(
        "--real",
        metavar="V",
        multiple=True,
        help="Treat V as data, though it looks like a missing-value code such as -999.",
    ),
    vouch_option,
    click.option("--changes", is_flag=True, help="With --lags, learn relative changes instead of levels."),
)


def _only_learner(_context: click.Context, _option: click.Parameter, names: tuple[str, ...]) -> str:
    if len(names) > 1:
        raise click.UsageError(
            "--learner can be given only once. For several, use `fullrobin compare` with a --model for each."
        )
    return names[0] if names else Learner.name


learner_option = click.option(
    "--learner",
    metavar="NAME",
    multiple=True,
    callback=_only_learner,
    help=f"The model: {', '.join(REGISTRY)}, your own as module:callable, or a program as "
    f"'cmd:PROGRAM ARGS'. Default: {Learner.name}, a small neural network.",
)

training_options = together(
    click.option("--param", metavar="KEY=VALUE", multiple=True, help="A learner's parameter. Repeatable."),
    click.option(
        "--inputs",
        type=choice(*INPUTS),
        help="Give your own learner the columns as they are (default for a Pipeline), or prepared as an "
        "imputed, encoded and standardised array.",
    ),
    click.option(
        "--depends",
        metavar="PATH",
        multiple=True,
        help="A further file or folder that your own learner reads, and that must not change. Repeatable.",
    ),
    click.option(
        "--repeats",
        metavar="K",
        type=POSITIVE,
        default=1,
        help="Average K models from different random starts.",
    ),
    click.option(
        "--seed",
        metavar="N",
        type=click.IntRange(0, MAX_SEED),
        default=0,
        help="Decides every random choice. Default: 0.",
    ),
)

learner_options = together(learner_option, training_options)

key_option = click.option(
    "--key", metavar="FILE", type=PATH, help="The cluster's key. Default: the one from keygen."
)
workers_option = list_option(
    "--workers",
    "HOST[:PORT],...",
    "The workers' addresses, @FILE with one on each line, or auto to find them.",
)
threads_option = click.option(
    "--threads",
    metavar="N",
    type=click.IntRange(1, MAX_THREADS),
    help="Trainings at once on this machine. Default: one per core.",
)

backend_options = together(
    threads_option,
    workers_option,
    key_option,
    click.option("--dask", metavar="ADDRESS", help="Train on the Dask cluster with this scheduler."),
    click.option("--timeout", metavar="SECONDS", type=float, help="Stop a training that takes longer."),
)

json_option = click.option("--json", "as_json", is_flag=True, help="Print summary.json instead of the text.")

dry_run_option = click.option(
    "--dry-run", is_flag=True, help="Show the job and its likely time, and write nothing."
)

output_options = together(
    click.option(
        "--out", metavar="DIR", type=PATH, help="The output folder. Default: one in fullrobin-runs."
    ),
    json_option,
)


def filled(kind: type[Filled], given: dict[str, Any]) -> Filled:
    """A dataclass, from the options that were given and have its fields' names."""
    names = [field.name for field in fields(kind)]  # type: ignore[arg-type]
    return kind(**{name: given[name] for name in names if given.get(name) is not None})


def reading_of(given: dict[str, Any]) -> Reading:
    return filled(Reading, given)


def roles_of(given: dict[str, Any]) -> Roles:
    if given["target"] is None:
        raise click.UsageError("Missing option '--target': say which column to predict.")
    return filled(Roles, given)


def params_of(given: dict[str, Any]) -> dict[str, Any]:
    params = {}
    for setting in given["param"]:
        key, equals, text = setting.partition("=")
        if not equals or not key.strip():
            raise click.BadParameter(f"{setting!r} is not KEY=VALUE.", param_hint="--param")
        params[key.strip()] = typed_value(text)
    return params


def learner_of(given: dict[str, Any]) -> Learner:
    name, params = given["learner"].strip(), params_of(given)
    return Learner.of(
        name.lower() if name.lower() in REGISTRY else name,
        params,
        given["repeats"],
        given["seed"],
        given["inputs"],
        given["depends"],
    )


def as_typed(reading: Reading, roles: Roles) -> dict[str, Any]:
    """The table options that were given, by their names on the command line."""
    given = {**vars(reading), **vars(roles)}
    return {f"--{name.replace('_', '-')}": value for name, value in given.items() if value}
