"""A headline with labelled remarks under it: the form that every summary takes, and how to print one."""

import shutil
import sys
from collections.abc import Sequence
from dataclasses import dataclass

import click

from fullrobin.common.text import printable
from fullrobin.views.terminal import has_colour, is_terminal, wrapped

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
