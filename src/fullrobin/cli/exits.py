"""Exit statuses, and the last words that go with them."""

import click

from fullrobin.common.text import printable

BAD_INPUT = 2
SOME_FAILED = 3
INTERRUPTED = 130


def complain(message: str) -> None:
    click.echo("\n".join(map(printable, message.split("\n"))), err=True)
