"""Starting and stopping workers on other machines, over ssh.

The login shell there may be tcsh or fish, so all that it sees is the word `sh`. The script goes to that
shell's standard input, which also keeps the key off every command line.
"""

import shlex
import subprocess
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from fullrobin.common.errors import InputError
from fullrobin.common.wire.addresses import AUTO, Address, is_loopback, parse_workers

AT_ONCE = 8
"""sshd turns away some connections once ten are unauthenticated, and all may pass through one gateway."""
PATIENCE_SECONDS = 120
_MARK = "-- fullrobin --"
"""What comes before it is from the login shell's own files."""

# The files carry the host's name, since lab machines often share one home folder.
_PRELUDE = f"""
exec 2>&1; echo '{_MARK}'; cd || exit
command -v ps > /dev/null || {{ echo "it lacks the program ps"; exit 1; }}
name=$(uname -n)-$port; folder=$HOME/.local/state/fullrobin; files=$folder/$name
running() {{ [ -s "$files.pid" ] && ps -ww -o args= -p "$(cat "$files.pid")" | grep -qF -e "/$name.key"; }}
"""
_START = """
if running; then
    printf "$key" | cmp -s - "$files.key" || { echo "running with another key: stop it first"; exit 1; }
    echo "already running, with the options that it was started with"; exit
fi
command -v "$1" > /dev/null || { echo "there is no $1 there: say where it is with --program"; exit 1; }
rm -f "$files.key"
(umask 077 && mkdir -p "$folder" && printf "$key" > "$files.key" && : > "$files.log") || exit
nohup "$@" --key "$files.key" >> "$files.log" 2>&1 &
echo $! > "$files.pid"
turns=0
while [ $((turns += 1)) -le 300 ] && kill -0 $! 2> /dev/null; do
    grep -q '^Listening on' "$files.log" && { echo "started, with its log in $files.log"; exit; }
    sleep 0.2
done
kill $! 2> /dev/null && echo "it did not start within a minute"
rm -f "$files.pid" "$files.key"; tail -n 3 "$files.log"; exit 1
"""
_STOP = """
said="not running"; turns=0
running && kill "$(cat "$files.pid")" && said=stopped
while running; do
    [ $((turns += 1)) -le 150 ] || { echo "it did not stop"; exit 1; }
    sleep 0.2
done
rm -f "$files.pid" "$files.key"; echo "$said"
"""


@dataclass(frozen=True)
class Report:
    address: Address
    worked: bool
    words: str


def parse_hosts(hosts: Iterable[str]) -> list[Address]:
    addresses = parse_workers(",".join(hosts))
    if AUTO in addresses:
        raise InputError("ssh needs each host by name, so `auto` is only for --workers.")
    return addresses


def start_workers(addresses: list[Address], key: bytes, program: str, options: list[str]) -> Iterator[Report]:
    escaped = "".join(f"\\{byte:03o}" for byte in key)

    def script(address: Address) -> str:
        everywhere = Address("::" if ":" in address.host else "0.0.0.0", address.port)
        listen = address if is_loopback(str(address)) else everywhere
        command = [program.removeprefix("~/"), "worker", f"--listen={listen}", *options]
        return f"key='{escaped}'; set -- {shlex.join(command)}{_START}"

    return _on_each(addresses, script)


def stop_workers(addresses: list[Address]) -> Iterator[Report]:
    return _on_each(addresses, lambda address: _STOP)


def _on_each(addresses: list[Address], script: Callable[[Address], str]) -> Iterator[Report]:
    with ThreadPoolExecutor(AT_ONCE) as pool:
        yield from pool.map(lambda address: _run(address, script(address)), addresses)


def _run(address: Address, script: str) -> Report:
    # In braces, none of it runs unless all of it arrived, and nothing in it can read the rest.
    whole = f"{{ unset key; port={address.port}{_PRELUDE}{script}}} < /dev/null\n"
    # These overrule a user's config, which is written for logging in by hand.
    options = ["-T", "-oBatchMode=yes", "-oConnectTimeout=10", "-oRemoteCommand=none"]
    command = ["ssh", *options, address.login, "sh"]
    try:
        done = subprocess.run(command, input=whole.encode(), capture_output=True, timeout=PATIENCE_SECONDS)
    except OSError as error:
        raise InputError(f"Cannot run ssh: {error.strerror}. Install OpenSSH's client.") from error
    except subprocess.TimeoutExpired:
        return Report(address, False, f"it gave no answer in {PATIENCE_SECONDS} s")
    answer = done.stdout.partition(_MARK.encode())[2].strip()
    words = " ".join((answer or done.stderr or done.stdout).decode(errors="replace").split())
    return Report(address, bool(answer) and done.returncode == 0, words or "it did not run the command")
