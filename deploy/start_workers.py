"""Start or stop workers on a list of Unix hosts, over ssh.

    python deploy/start_workers.py @hosts.txt --allow sklearn.linear_model

Each host needs fullrobin installed, and ssh must let you in without a password. The key travels inside the
ssh connection, and is never on a command line.
"""

import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import click

from fullrobin.cli.options import key_option, threads_option
from fullrobin.common.errors import FullrobinError
from fullrobin.common.text import printable
from fullrobin.common.wire.addresses import Address, is_loopback, parse_workers
from fullrobin.common.wire.keys import key_path, load_keys

# These run on the host. The files carry its name, since lab machines often share one home folder.
COMMON = """
folder=$HOME/.local/state/fullrobin; files=$folder/$(uname -n)-$1; listen=$2; shift 2
running() { [ -s "$files.pid" ] && ps -ww -o args= -p "$(cat "$files.pid")" | grep -qF -e "$files.key"; }
"""
START = """
if running; then
    cmp -s - "$files.key" || { echo "running with another key: stop it first"; exit 1; }
    echo "already running, with the options that it was started with"; exit
fi
(umask 077 && mkdir -p "$folder" && cat > "$files.key" && : > "$files.log") || exit
nohup "$@" --listen "$listen" --key "$files.key" >> "$files.log" 2>&1 < /dev/null &
echo $! > "$files.pid"
for second in $(seq 60); do
    sleep 1
    grep -q '^Listening on' "$files.log" && { echo "started, with its log in $files.log"; exit; }
    running || break
done
tail -n 3 "$files.log"; exit 1
"""
STOP = """
running || { echo "not running"; exit; }
kill "$(cat "$files.pid")"
for second in $(seq 30); do
    running || { rm -f "$files.pid" "$files.key"; echo stopped; exit; }
    sleep 1
done
echo "it did not stop"; exit 1
"""


@click.command()
@click.argument("hosts", nargs=-1, required=True)
@threads_option
@key_option
@click.option("--allow", metavar="MODULE", multiple=True, help="Passed to each worker. Repeatable.")
@click.option(
    "--program", default="fullrobin", help="Where fullrobin is on the hosts: venv/bin/fullrobin, say."
)
@click.option("--stop", is_flag=True, help="Stop the workers that this command started.")
def main(
    hosts: tuple[str, ...],
    threads: int | None,
    key: Path | None,
    allow: tuple[str, ...],
    program: str,
    stop: bool,
) -> None:
    """Start a worker on each of HOSTS, given as [USER@]HOST[:PORT] or @FILE."""
    try:
        addresses = parse_workers(",".join(hosts))
        if not stop:
            load_keys(key)
    except FullrobinError as error:
        raise click.UsageError(str(error)) from error
    command = [program, "worker", *(f"--allow={module}" for module in allow)]
    command += [f"--threads={threads}"] if threads else []
    script, secret = (STOP, b"") if stop else (START, key_path(key).read_bytes())
    with ThreadPoolExecutor(16) as pool:
        answers = list(pool.map(lambda address: run_on(address, script, command, secret), addresses))
    for address, (_, words) in zip(addresses, answers, strict=True):
        click.echo(printable(f"{address}: {words}"))
    sys.exit(0 if all(worked for worked, _ in answers) else 2)


def run_on(address: Address, script: str, command: list[str], secret: bytes) -> tuple[bool, str]:
    """Whether it worked, and what the host said."""
    listen = str(address) if is_loopback(str(address)) else f"0.0.0.0:{address.port}"
    remote = shlex.join(["sh", "-c", COMMON + script, "sh", str(address.port), listen, *command])
    login = f"{address.user}@{address.host}" if address.user else address.host
    ssh = ["ssh", "-T", "-o", "BatchMode=yes", "-o", "ConnectTimeout=10", login, remote]
    try:
        done = subprocess.run(
            ssh, input=secret, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, timeout=120
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return False, f"ssh failed: {error.strerror if isinstance(error, OSError) else 'it took too long'}"
    return done.returncode == 0, " ".join(done.stdout.decode(errors="replace").split())


if __name__ == "__main__":
    main()
