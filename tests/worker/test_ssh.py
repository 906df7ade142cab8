"""`fullrobin lab` against a real sshd, on a host whose login shell is tcsh."""

import json
import os
import shutil
import subprocess
import sysconfig
from pathlib import Path

import pytest

from fullrobin.common.errors import InputError
from fullrobin.common.wire.keys import make_key
from fullrobin.worker.ssh import parse_hosts

from support.commands import COMMAND, environment
from support.hosts import network
from support.workers import wait_until

SSHD = shutil.which("sshd", path=f"{os.environ['PATH']}:/usr/sbin")
OWN_USERS = 'mount --bind "$0" /etc/passwd && mount -t tmpfs none /run && mkdir /run/sshd && exec "$@"'


def test_ssh_gets_a_host_as_it_was_typed():
    assert [host.login for host in parse_hosts(["Ann@Lab-B:7500, GPU", "[::1]"])] == [
        "Ann@Lab-B",
        "GPU",
        "::1",
    ]
    with pytest.raises(InputError, match="by name"):
        parse_hosts(["lab1", "auto"])


class Site:
    """A desk and a host, with users and ssh keys that exist only in their own namespaces."""

    def __init__(self, folder, desk, host):
        self.desk, self.host, self.home = desk, host, folder / "Zoë's home"
        ssh, users = folder / "desk/.ssh", folder / "passwd"
        for each in (ssh, self.home / "my env"):
            each.mkdir(0o700, parents=True)
        (self.home / "my env/fullrobin").symlink_to(Path(sysconfig.get_path("scripts"), "fullrobin"))
        (self.home / ".cshrc").write_text("echo Welcome to the lab\n")
        # The host's user has root's number, so that it can read this checkout wherever that is.
        users.write_text(
            f"root:*:0:0::{ssh.parent}:/bin/sh\nrobin:*:0:0::{self.home}:{shutil.which('tcsh')}\n"
            "sshd:*:99:99::/run/sshd:/bin/false\n"
        )
        for key in (ssh / "id_ed25519", folder / "host"):
            subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
        (ssh / "known_hosts").write_text(f"{host.address} {(folder / 'host.pub').read_text()}")
        (ssh / "config").write_text(
            f"Host Lab-B\nHostName {host.address}\nUser robin\nRemoteCommand tmux new -A\nRequestTTY force\n"
        )
        (folder / "sshd_config").write_text(
            f"ListenAddress {host.address}\nHostKey {folder}/host\nAuthorizedKeysFile {ssh}/id_ed25519.pub\n"
            "StrictModes no\nPasswordAuthentication no\nPidFile none\n"
        )
        self._own_users, log = ["unshare", "--mount", "sh", "-c", OWN_USERS, users], folder / "sshd.log"
        log.touch()
        daemon = [SSHD, "-D", "-f", folder / "sshd_config", "-E", log]
        self.sshd = subprocess.Popen([*host.inside, *self._own_users, *daemon])
        wait_until(lambda: "listening" in log.read_text())

    def lab(self, *arguments):
        command = [*self.desk.inside, *self._own_users, *COMMAND, "lab", *map(str, arguments)]
        done = subprocess.run(command, env=environment(SSH_AUTH_SOCK=""), capture_output=True, text=True)
        assert "Traceback" not in done.stderr
        return done

    def key_files(self):
        return list(self.home.rglob("*.key"))


@pytest.fixture
def site(tmp_path):
    if not (SSHD and shutil.which("tcsh") and shutil.which("ssh")):
        pytest.skip("sshd, ssh or tcsh is not installed")
    with network(2) as hosts:
        site = Site(tmp_path, *hosts)
        yield site
    site.sshd.wait()


@pytest.mark.slow
def test_one_command_starts_workers_and_another_stops_them(site, tmp_path):
    key, other, hosts = tmp_path / "lab.key", tmp_path / "other.key", tmp_path / "hosts"
    key.write_bytes(b"\0\n%s\\'\"!$\xff7".ljust(32, b"\0"))
    make_key(other)
    hosts.write_text(f"Lab-B\nrobin@{site.host.address}:7421\n{site.desk.address}  # It has no sshd.\n")
    start = ["start", "--program", "~/my env/fullrobin"]

    started = site.lab(*start, f"@{hosts}", "--key", key, "--threads=3", "--allow=mine", "--announce")
    first, second, third = started.stdout.splitlines()
    assert first.startswith("lab-b:7420: started") and second.startswith(f"{site.host.address}:7421: started")
    assert "Connection refused" in third and started.returncode == 2
    copies = [(copy.read_bytes(), copy.stat().st_mode & 0o777) for copy in site.key_files()]
    assert copies == [(key.read_bytes(), 0o600)] * 2

    def ready():
        rows = json.loads(site.desk.fullrobin("status", "--json", "--workers=auto", "--key", key).stdout)
        return [(row["threads"], row["allowed"]) for row in rows["workers"]]

    wait_until(lambda: ready() == [(3, ["mine"])] * 2)
    again = site.lab(*start, "Lab-B", "--key", key)
    assert again.returncode == 0 and "already running" in again.stdout
    refused = site.lab(*start, "Lab-B", "--key", other)
    assert refused.returncode == 2 and "another key" in refused.stdout

    stopped = site.lab("stop", "Lab-B", "Lab-B:7421", "Lab-B:7422")
    assert stopped.stdout == "lab-b:7420: stopped\nlab-b:7421: stopped\nlab-b:7422: not running\n"
    assert stopped.returncode == 0 and not site.key_files()
    assert site.desk.fullrobin("status", "--workers", site.host.address, "--key", key).returncode == 2


@pytest.mark.slow
def test_a_worker_that_cannot_start_says_why_and_leaves_no_key(site, tmp_path):
    make_key(key := tmp_path / "lab.key")
    absent = site.lab("start", "Lab-B", "--key", key, "--program", "nowhere; touch oops")
    assert absent.returncode == 2 and "--program" in absent.stdout and not (site.home / "oops").exists()
    taken = site.lab("start", "Lab-B:22", "--key", key, "--program", "my env/fullrobin")
    assert taken.returncode == 2 and "Cannot listen" in taken.stdout and not site.key_files()
