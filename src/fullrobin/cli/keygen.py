"""`fullrobin keygen`: make the key that a cluster shares."""

from pathlib import Path

import click

from fullrobin.cli.options import PATH
from fullrobin.common.text import printable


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
