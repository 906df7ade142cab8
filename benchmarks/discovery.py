"""How soon `--workers auto` finds workers, across three network namespaces. It needs root."""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from lab import Lab

from fullrobin.common.wire.keys import make_key

from support.hosts import network
from support.workers import wait_until

ROUNDS = 5
BROWSE = """
import sys, threading
from pathlib import Path
from fullrobin.common.wire.addresses import AUTO
from fullrobin.common.wire.keys import load_keys
from fullrobin.common.wire.lookup import keep_looking_up

def tell(lookup):
    if lookup.name != str(AUTO):
        print(lookup.name, flush=True)

keep_looking_up([AUTO], load_keys(Path(sys.argv[1])), tell, threading.Event())
sys.stdin.read()
"""


def announce(lab, host, *options):
    worker = lab.launch([*host.command, "worker", "--announce", "--listen=0.0.0.0:0", *options])
    worker.wait_for_address()
    worker.address = worker.address.replace("0.0.0.0", host.address)
    return worker


def seconds_to_hear(browser, workers):
    began, awaited = time.perf_counter(), {worker.address for worker in workers}
    while awaited:
        awaited.discard(browser.stdout.readline().strip())
    return time.perf_counter() - began


def measure(lab, desk, left, right):
    pair = [announce(lab, host) for host in (left, right)]
    make_key(lab.folder / "other.key")
    announce(lab, left, "--key=other.key")
    wait_until(lambda: all("Announced" in worker.log for worker in lab.workers))
    for _ in range(ROUNDS):
        began = time.perf_counter()
        status = desk.fullrobin("status", "--json", "--workers=auto", "--key", lab.key)
        yield "The whole of `status --workers auto`", time.perf_counter() - began
        assert {row["address"] for row in json.loads(status.stdout)["workers"]} == {w.address for w in pair}
        command = [*desk.inside, sys.executable, "-P", "-c", BROWSE, lab.key]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as browser:
            yield "From starting Python to finding both", seconds_to_hear(browser, pair)
            late = announce(lab, right)
            yield "From a late worker's listening to finding it", seconds_to_hear(browser, [late])
            late.kill()


if __name__ == "__main__":
    times = {}
    with tempfile.TemporaryDirectory() as folder, network(3) as hosts, Lab(Path(folder)) as lab:
        for what, seconds in measure(lab, *hosts):
            times.setdefault(what, []).append(seconds)
    for what, seconds in times.items():
        print(f"{what}: median {median(seconds):.2f} s, longest {max(seconds):.2f} s")
