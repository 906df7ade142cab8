"""`fullrobin worker`, `keygen` and `status`: the servers of a lab cluster."""

import json
import os
import signal
import time
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from fullrobin.cli.options import PATH, key_option, threads_option, workers_option
from fullrobin.common import VERSION
from fullrobin.common.errors import FullrobinError, InputError
from fullrobin.common.text import printable

allow_option = click.option(
    "--allow",
    metavar="MODULE",
    multiple=True,
    help="Let runs use this module's learners and metrics, or this very cmd:PROGRAM ARGS. Repeatable.",
)
announce_option = click.option(
    "--announce", is_flag=True, help="Let --workers auto find the worker on the local network."
)


@click.command()
@click.option(
    "--listen",
    metavar="HOST:PORT",
    help="The address to serve. Default: 127.0.0.1:7420, which only this machine can reach, or with "
    "--announce 0.0.0.0:7420. Port 0 picks a free one.",
)
@announce_option
@threads_option
@key_option
@allow_option
def worker(
    listen: str | None, announce: bool, threads: int | None, key: Path | None, allow: tuple[str, ...]
) -> None:
    """Lend this machine to runs that have the key. It serves one run after another, at low priority.

    Stop it with Ctrl-C or SIGTERM: it hands its work back first.
    """
    from fullrobin.common.cores import usable_cores
    from fullrobin.common.limits import MAX_THREADS
    from fullrobin.common.wire.addresses import LOOPBACK, is_loopback, parse_address
    from fullrobin.common.wire.keys import key_path, load_keys
    from fullrobin.worker.allowlist import parse_allowed
    from fullrobin.worker.server import Server, lower_priority

    if listen is None:
        listen = "0.0.0.0" if announce else LOOPBACK
    endpoint, allowed, keys = _endpoint(listen), parse_allowed(allow), load_keys(key)
    if announce:
        from fullrobin.common.wire import discovery

        discovery.check_announceable(endpoint)
    threads = threads or min(usable_cores(), MAX_THREADS)
    lower_priority()
    server = Server(endpoint, keys, threads, allowed, _log)
    for name in ("SIGINT", "SIGTERM", "SIGBREAK"):  # The last is Windows' own.
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), lambda *_: server.leave())
    learners = ", ".join(["the built-in ones", *allowed])
    click.echo(f"Listening on {server.endpoint}")
    _log(f"fullrobin {VERSION}. Threads: {threads}. Key: {keys.fingerprint}. Learners: {learners}.")
    if is_loopback(server.endpoint):
        port = parse_address(server.endpoint).port
        _log(f"That is loopback, which only this machine can reach. For others: --listen 0.0.0.0:{port}")
    if os.name == "posix" and key_path(key).stat().st_mode & 0o044:
        _log(f"Other users of this machine may be able to read the key. Run: chmod 600 {key_path(key)}")
    with discovery.announcing(server.endpoint, keys, _log) if announce else nullcontext():
        server.serve()
    _log("Stopped.")


def _endpoint(listen: str) -> str:
    from fullrobin.common.wire.addresses import parse_address, resolve

    try:
        return resolve(parse_address(listen))[0]
    except OSError as error:
        raise InputError(
            f"Cannot listen on {listen}: its name cannot be found ({error.strerror})."
        ) from error


def _log(text: str) -> None:
    with suppress(OSError):  # A full disk or a closed terminal is no reason to stop training.
        click.echo(f"{time.strftime('%Y-%m-%d %H:%M:%S')} {printable(text)}", err=True)


@click.command()
@click.argument("file", type=PATH, required=False)
@click.option("--if-missing", is_flag=True, help="Succeed, and change nothing, if FILE is a key already.")
def keygen(file: Path | None, if_missing: bool) -> None:
    """Make a cluster key. It never overwrites one.

    FILE defaults to FULLROBIN_KEY, or else to your configuration folder, where the other commands look.
    """
    from fullrobin.common.wire.keys import key_path, load_keys, make_key

    path = key_path(file)
    is_new = not (if_missing and path.exists())
    if is_new:
        make_key(path)
    did = "Made" if is_new else "Kept"
    click.echo(f"{did} the key {printable(str(path))}, with the fingerprint {load_keys(path).fingerprint}.")
    if is_new:
        click.echo("Copy it to every machine of the cluster, and keep it as you would a password.")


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
    about, error = finding.about, finding.error
    if error:
        state = "refused" if error.health == "refused" else "down"
    else:
        state = "working" if about and about.busy else "idle"
    row = {"address": finding.name, "state": state, "problem": error.note if error else None}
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
