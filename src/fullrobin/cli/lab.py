"""`fullrobin lab start` and `stop`: workers on many Unix hosts, over ssh."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from fullrobin.cli.cluster import allow_option, announce_option
from fullrobin.cli.options import key_option
from fullrobin.common.errors import FullrobinError
from fullrobin.common.limits import MAX_THREADS
from fullrobin.common.text import printable

if TYPE_CHECKING:
    from collections.abc import Iterable

    from fullrobin.worker.ssh import Report

hosts_argument = click.argument("hosts", nargs=-1, required=True)


@click.group()
def lab() -> None:
    """Start or stop workers on many hosts, over ssh.

    Each host needs Unix and fullrobin, and ssh must let you in without a password.
    """


@lab.command()
@hosts_argument
@click.option(
    "--program",
    metavar="PATH",
    default="fullrobin",
    help="Where fullrobin is on the hosts, from your home folder there: venv/bin/fullrobin, say.",
)
@announce_option
@click.option(
    "--threads",
    metavar="N",
    type=click.IntRange(1, MAX_THREADS),
    help="Trainings at once on each host. Default: one per core.",
)
@key_option
@allow_option
def start(
    hosts: tuple[str, ...],
    program: str,
    announce: bool,
    threads: int | None,
    key: Path | None,
    allow: tuple[str, ...],
) -> None:
    """Copy the key to each of HOSTS, and start a worker there.

    A host is [USER@]HOST[:PORT], where PORT is the worker's, or @FILE with one on each line.
    """
    from fullrobin.common.wire.keys import key_path, load_keys
    from fullrobin.worker import ssh
    from fullrobin.worker.allowlist import parse_allowed

    options = [f"--allow={module}" for module in parse_allowed(allow)]
    options += [f"--threads={threads}"] * bool(threads) + ["--announce"] * announce
    load_keys(key)
    _show(ssh.start_workers(ssh.parse_hosts(hosts), key_path(key).read_bytes(), program, options))


@lab.command()
@hosts_argument
def stop(hosts: tuple[str, ...]) -> None:
    """Stop the workers that `lab start` started on HOSTS, and remove their keys."""
    from fullrobin.worker import ssh

    _show(ssh.stop_workers(ssh.parse_hosts(hosts)))


def _show(reports: "Iterable[Report]") -> None:
    worked = []
    for report in reports:
        click.echo(printable(f"{report.address}: {report.words}"))
        worked.append(report.worked)
    if not all(worked):
        raise FullrobinError(f"It failed on {worked.count(False)} of the hosts, and worked on {sum(worked)}.")
