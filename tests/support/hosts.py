"""Machines of a test's own: network namespaces on one switch, which is joined to nothing else."""

import os
import secrets
import shutil
import signal
import subprocess
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass

import pytest

from support.commands import COMMAND, environment


def succeeds(*command):
    return shutil.which(command[0]) and subprocess.run(command, capture_output=True).returncode == 0


@dataclass
class Host:
    name: str
    address: str | None

    @property
    def inside(self):
        """What to put before a command."""
        return ["ip", "netns", "exec", self.name]

    @property
    def command(self):
        return [*self.inside, *COMMAND]

    def ip(self, words):
        subprocess.run(["ip", "-n", self.name, *words.split()], check=True)

    def fullrobin(self, *arguments):
        words = [*self.command, *map(str, arguments)]
        return subprocess.run(words, env=environment(), capture_output=True, text=True, timeout=170)


@contextmanager
def _host(address):
    host = Host(f"fullrobin-{secrets.token_hex(4)}", address)
    if not succeeds("ip", "netns", "add", host.name):
        pytest.skip("this machine does not allow network namespaces")
    try:
        host.ip("link set lo up")
        yield host
    finally:
        for process in subprocess.check_output(["ip", "netns", "pids", host.name]).split():
            with suppress(ProcessLookupError):
                os.kill(int(process), signal.SIGKILL)
        succeeds("ip", "netns", "delete", host.name)


@contextmanager
def network(count):
    """Hosts at 192.0.2.1 and on. Each one's link is called `cable`."""
    with ExitStack() as stack:
        switch = stack.enter_context(_host(None))
        switch.ip("link add switch up type bridge mcast_snooping 0")
        hosts = [stack.enter_context(_host(f"192.0.2.{number + 1}")) for number in range(count)]
        for number, host in enumerate(hosts):
            switch.ip(f"link add port{number} up master switch type veth peer name cable netns {host.name}")
            host.ip(f"address add {host.address}/24 dev cable")
            host.ip("link set cable up")
        yield hosts
