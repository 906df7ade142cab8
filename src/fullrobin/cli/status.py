"""`fullrobin status`: which workers answer, and why the others do not."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from fullrobin.cli.options import key_option, workers_option
from fullrobin.common.errors import FullrobinError
from fullrobin.common.text import printable

if TYPE_CHECKING:
    from fullrobin.coordinator.backends.cluster.survey import Finding

_FACTS = ("version", "threads", "busy", "runs", "trained", "allowed")


@click.command()
@workers_option
@key_option
@click.option("--json", "as_json", is_flag=True, help="Print JSON instead of the table.")
def status(workers: str | None, key: Path | None, as_json: bool) -> None:
    """Ask workers for their version, threads and load.

    Without --workers it asks the one on this machine. It exits with 2 if none can be used.
    """
    from fullrobin.common.wire.addresses import LOOPBACK
    from fullrobin.common.wire.keys import key_path, load_keys
    from fullrobin.coordinator.backends.cluster.survey import survey

    rows = [_row(finding) for finding in survey(LOOPBACK if workers is None else workers, key)]
    usable, fingerprint = sum(row["problem"] is None for row in rows), load_keys(key).fingerprint
    if as_json:
        click.echo(json.dumps({"key": fingerprint, "workers": rows}, indent=2))
    else:
        total = f"Workers ready: {usable} of {len(rows)}. Key: {fingerprint}, from {key_path(key)}"
        click.echo("\n".join(map(printable, [*_table(rows), *_problems(rows), "", total])))
    if not usable:
        raise FullrobinError("No worker can be used.")


def _row(finding: "Finding") -> dict[str, Any]:
    about, trouble = finding.about, finding.trouble
    if trouble:
        state = "refused" if trouble.health == "refused" else "down"
    else:
        state = "working" if about and about.busy else "idle"
    row = {"address": finding.name, "state": state, "problem": trouble.note if trouble else None}
    if about is None:
        return row | dict.fromkeys(_FACTS)
    facts = (about.release, about.threads, about.busy, about.runs, about.trained, about.allowed)
    return row | dict(zip(_FACTS, facts, strict=True))


def _table(rows: list[dict[str, Any]]) -> list[str]:
    headings = ("address", "state", *_FACTS)
    lines = [list(headings), *([_cell(row[heading]) for heading in headings] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return ["  ".join(map(str.ljust, line, widths)).rstrip() for line in lines]


def _cell(value: Any) -> str:
    return ", ".join(value) if isinstance(value, tuple) else "" if value is None else str(value)


def _problems(rows: list[dict[str, Any]]) -> list[str]:
    """A paragraph for each problem, however many workers share it."""
    sharing: dict[str, list[str]] = {}
    for row in rows:
        if row["problem"]:
            sharing.setdefault(row["problem"], []).append(row["address"])
    return [line for problem, names in sharing.items() for line in ("", f"{', '.join(names)}: {problem}")]
