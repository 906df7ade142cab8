"""`fullrobin worker`: a server that trains for coordinators."""

import os
import signal
import time
from contextlib import suppress
from pathlib import Path

import click

from fullrobin.cli.options import key_option, threads_option
from fullrobin.common import VERSION
from fullrobin.common.errors import InputError
from fullrobin.common.text import printable


@click.command()
@click.option(
    "--listen",
    metavar="HOST:PORT",
    default="127.0.0.1:7420",
    help="Default: 127.0.0.1:7420, this machine only. 0.0.0.0:7420 serves others too. Port 0: any free one.",
)
@threads_option
@key_option
@click.option(
    "--allow", metavar="MODULE", multiple=True, help="Let runs use this module's learners. Repeatable."
)
def worker(listen: str, threads: int | None, key: Path | None, allow: tuple[str, ...]) -> None:
    """Train for coordinators that hold the key. It serves run after run, at low priority.

    Stop it with Ctrl-C or SIGTERM: it hands its work back first.
    """
    from fullrobin.common.learners.pool import MAX_THREADS, usable_cores
    from fullrobin.common.wire.addresses import is_loopback, parse_address
    from fullrobin.common.wire.keys import key_path, load_keys
    from fullrobin.worker.allowance import parse_allowed
    from fullrobin.worker.server import Server, lower_priority

    endpoint, allowed, keys = _endpoint(listen), parse_allowed(allow), load_keys(key)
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
