"""The form of every summary, a headline with labelled remarks, and the remarks that all jobs share."""

import shutil
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import click

from fullrobin.common.dataset import SEASONS, Decision, Leak
from fullrobin.common.text import command_line, printable
from fullrobin.coordinator.engine.about import About
from fullrobin.coordinator.engine.results import WorkerTally
from fullrobin.views.terminal import has_colour, is_terminal, wrapped
from fullrobin.views.wording import count, counted, duration, listed, named, shortened

WIDEST = 100
MOST_COLUMNS = 10
DRY_RUN_NAMES = 40
_REMEDIES = {
    "copy": "leave out such inputs with --drop",
    "blank": "leave out such inputs with --drop",
    "subjects": "make those subjects the groups with --group",
    "rows": "remove the repeated rows",
    "repeats": "keep one prediction for each row, or give the column that numbers the rows as --group",
    "interpolated": "keep only the values that were measured",
}


@dataclass(frozen=True)
class Remark:
    label: str
    text: str
    warns: bool = False
    """Whether it is a reason to doubt the result."""


GAP = Remark("", "")


def remarks_text(headline: str, remarks: Sequence[Remark], table: Sequence[str] = ()) -> str:
    """A line for each, unwrapped, so that a file or `grep` gets whole sentences."""
    indent = _indent(remarks)
    lines = [printable(f"{remark.label:<{indent}}{remark.text}").rstrip() for remark in remarks]
    return "\n".join([*map(printable, headline.split("\n")), "", *([*table, ""] if table else []), *lines])


def print_remarks(headline: str, remarks: Sequence[Remark], table: Sequence[str] = ()) -> None:
    """To stdout. A terminal gets them wrapped to its width, with the warnings standing out."""
    if not is_terminal(sys.stdout):
        print(remarks_text(headline, remarks, table))
        return
    width, indent = min(shutil.get_terminal_size().columns, WIDEST) - 1, _indent(remarks)
    first, *others = (wrapped(line, width) for line in headline.split("\n"))
    lines = [*(click.style(line, bold=True) for line in first), *chain(*others), ""]
    if table:
        lines += [click.style(table[0], dim=True), *table[1:], ""]
    for remark in remarks:
        label = f"{remark.label:<{indent}}"
        label = click.style(label, fg="yellow", bold=True) if remark.warns else click.style(label, dim=True)
        lines.append(label + f"\n{' ' * indent}".join(wrapped(remark.text, width - indent)))
    click.echo("\n".join(lines), color=has_colour())


def _indent(remarks: Sequence[Remark]) -> int:
    return max((len(remark.label) for remark in remarks), default=0) + 2


def leak(leaks: Sequence[Leak]) -> Remark | None:
    if not leaks:
        return None
    copies = [each.name for each in leaks if each.kind == "copy"]
    facts = [
        str(replace(each, name=shortened(each.name)))
        for each in leaks
        if each.kind != "copy" or len(copies) == 1
    ]
    facts = [f"{named(copies, MOST_COLUMNS)} give the target away"] * (len(copies) > 1) + facts
    remedies = dict.fromkeys(_REMEDIES[each.kind] for each in leaks)
    vouch = command_line(["--vouch", ",".join(each.name for each in leaks[:MOST_COLUMNS])]).partition(" ")[2]
    text = f"The errors flatter the model, as {listed(facts)}. To mend that, {listed(list(remedies))}."
    return Remark("Leak", f"{text} If it is no leak, say so with {shortened(vouch, 200)}.", warns=True)


def withheld(about: About) -> Remark | None:
    text = about.withheld
    return Remark("Withheld", text[0].upper() + text[1:], warns=True) if text else None


def table_changes(about: About) -> list[Remark]:
    """What a user's learner was given, and the columns and rows that were not used, with the reasons."""
    columns = [f"{shortened(name)} ({reason})" for name, reason in about.left_out_columns.items()]
    rows = [f"{counted(rows, 'row')} ({reason})" for reason, rows in about.dropped_rows.items() if rows]
    lists = {
        "Seasons": _seasons(about),
        "Folds": _folds(about),
        "Given": _given(about),
        "Left out": listed(columns, MOST_COLUMNS),
        "Dropped": listed(rows),
    }
    return [Remark(label, f"{text}.") for label, text in lists.items() if text]


def _seasons(about: About) -> str:
    if not any(each.reason == SEASONS for each in about.decisions):
        return ""
    return "The groups recur, so they were not tested forwards. If they are of one year, add --order sorted"


def _folds(about: About) -> str:
    if not about.folds:
        return ""
    dealt = f"The {about.dealt_groups:,} training groups were dealt into {len(about.folds)} folds"
    return f"{dealt}, and findings about subsets count each fold as a group"


def _given(about: About) -> str:
    if about.inputs_are == "prepared":
        return "Your own model got the inputs imputed, encoded and standardised. See --inputs"
    if not (unchecked := about.unchecked_inputs):
        return ""
    opening = f"Only your model reads {named(unchecked, MOST_COLUMNS)}"
    if len(unchecked) < len(about.inputs):
        return f"{opening}, which the checks for leaks and unusual groups do without"
    return f"{opening}. With no table, there is no linear model to compare with, and no check of X for leaks"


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


def dry_run_opening(target: str, classes: Sequence[str], inputs: Sequence[str]) -> list[Remark]:
    return [
        Remark("Target", shortened(target) + (f", with the classes {named(classes)}" if classes else "")),
        Remark("Inputs", f"{count(len(inputs))}: {named(inputs, DRY_RUN_NAMES)}"),
    ]


def decided(decision: Decision) -> str:
    columns = f"{named(decision.columns, DRY_RUN_NAMES)}, " if decision.columns else ""
    text = f"{decision.role.capitalize()}: {columns}taken as {decision.choice} ({decision.reason})."
    return text + f" To change that, see {decision.option}." * bool(decision.option)


def table_record(
    decisions: Sequence[Decision],
    left_out: Mapping[str, str],
    dropped: Mapping[str, int],
    leaks: Sequence[Leak],
) -> list[Remark]:
    """Every decision gets a line, since a dry run is where a user checks how the table was read."""
    return [
        *(Remark("Decided", decided(decision)) for decision in decisions),
        *(Remark("Left out", f"{shortened(name)}: {reason}") for name, reason in left_out.items()),
        *(Remark("Dropped", f"{counted(rows, 'row')}: {reason}") for reason, rows in dropped.items() if rows),
        *filter(None, [leak(leaks)]),
    ]


def likely_time(seconds: float, threads: int) -> Remark:
    return Remark("Time", f"estimated {duration(seconds)} on {counted(threads, 'thread')} of this machine")
