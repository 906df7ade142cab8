"""A headline with labelled remarks under it: the form that every summary takes, and how to print one."""

import shutil
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import click

from fullrobin.common.text import printable
from fullrobin.coordinator.roundrobin.findings.summary import WorkerTally
from fullrobin.views.terminal import has_colour, is_terminal, wrapped
from fullrobin.views.wording import count, counted, duration, listed, named, shortened

WIDEST = 100


@dataclass(frozen=True)
class Remark:
    label: str
    text: str
    warns: bool = False
    """Whether it is a reason to doubt the result."""


def remarks_text(headline: str, remarks: Sequence[Remark]) -> str:
    """A line for each, unwrapped, so that a file or `grep` gets whole sentences."""
    indent = _indent(remarks)
    lines = [printable(f"{remark.label:<{indent}}{remark.text}").rstrip() for remark in remarks]
    return "\n".join([printable(headline), "", *lines])


def print_remarks(headline: str, remarks: Sequence[Remark]) -> None:
    """To stdout. A terminal gets them wrapped to its width, with the warnings standing out."""
    if not is_terminal(sys.stdout):
        print(remarks_text(headline, remarks))
        return
    width, indent = min(shutil.get_terminal_size().columns, WIDEST) - 1, _indent(remarks)
    lines = [*(click.style(line, bold=True) for line in wrapped(headline, width)), ""]
    for remark in remarks:
        label = f"{remark.label:<{indent}}"
        label = click.style(label, fg="yellow", bold=True) if remark.warns else click.style(label, dim=True)
        lines.append(label + f"\n{' ' * indent}".join(wrapped(remark.text, width - indent)))
    click.echo("\n".join(lines), color=has_colour())


def _indent(remarks: Sequence[Remark]) -> int:
    return max((len(remark.label) for remark in remarks), default=0) + 2


MOST_COLUMNS = 10


def leak(giveaways: Sequence[str]) -> Remark | None:
    if not giveaways:
        return None
    verb, them = ("gives", "it") if len(giveaways) == 1 else ("give", "them")
    text = f"{named(giveaways, MOST_COLUMNS)} {verb} the target away, so the errors flatter the model."
    return Remark("Leak", f"{text} Leave {them} out with --drop.", warns=True)


def left_out(reasons: Mapping[str, str]) -> Remark | None:
    columns = [f"{shortened(name)} ({reason})" for name, reason in reasons.items()]
    return Remark("Left out", f"{listed(columns, MOST_COLUMNS)}.") if columns else None


def dropped(rows_by_reason: Mapping[str, int]) -> Remark | None:
    rows = [f"{counted(rows, 'row')} ({reason})" for reason, rows in rows_by_reason.items() if rows]
    return Remark("Dropped", f"{listed(rows)}.") if rows else None


def work(what: str, seconds: float, workers: Sequence[WorkerTally], coordinator_trained: int) -> Remark:
    """`what` is such as "310 models"."""
    text = f"{what} in {duration(seconds)}"
    if workers:
        shares = [worker.trained for worker in workers if worker.trained]
        text += f": {count(sum(shares))} on {counted(len(shares), 'worker') if shares else 'the workers'}"
        if coordinator_trained:
            text += f" and {count(coordinator_trained)} here"
        if silent := [worker.address for worker in workers if worker.flagged]:
            text += f". Work was reassigned from {named(silent, 3)}"
    return Remark("Trained", f"{text}.")
