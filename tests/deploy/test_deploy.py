"""The deployment files, as far as they can be tried with no container engine and no other host."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
import yaml

from support.commands import environment, fullrobin
from support.workers import unused_address

pytestmark = pytest.mark.skipif(os.name != "posix", reason="these files are for Unix")

ROOT = Path(__file__).parents[2]
COMPOSE = yaml.safe_load((ROOT / "docker-compose.yml").read_text())
DOCKERFILE = (ROOT / "deploy/Dockerfile").read_text().replace("\\\n", "")


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not installed")


def instructions(name):
    return [shlex.split(rest) for rest in re.findall(rf"^{name} (.*)", DOCKERFILE, re.MULTILINE)]


@needs("docker-compose")
def test_compose_accepts_the_file():
    done = subprocess.run(["docker-compose", "config", "-q"], cwd=ROOT, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


def test_the_containers_publish_nothing_and_can_be_scaled():
    for service in COMPOSE["services"].values():
        assert not {"ports", "container_name"} & set(service)
        assert (ROOT / service["build"]["context"] / service["build"]["dockerfile"]).is_file()
    assert instructions("USER") == [["1000"]]
    assert [name for name, service in COMPOSE["services"].items() if "user" in service] == ["folder"]


@pytest.fixture
def image(tmp_path):
    """The command that the Dockerfile installs, from only the files that it copies. Libraries are ours."""
    kept = (ROOT / ".dockerignore").read_text().split()
    for *sources, target in instructions("COPY"):
        target = tmp_path / target.strip("/")
        target.mkdir(parents=True, exist_ok=True)
        for source in sources:
            assert f"!{source}" in kept
            if (ROOT / source).is_dir():
                shutil.copytree(ROOT / source, target, dirs_exist_ok=True)
            else:
                shutil.copy(ROOT / source, target)
    assert instructions("RUN")[0] == ["pip", "install", "--no-cache-dir", "/source", "$PACKAGES"]
    site = tmp_path / "site"
    install = ["install", "-q", "--no-deps", "--no-compile", "--target", site, tmp_path / "source"]
    subprocess.run([sys.executable, "-m", "pip", *install], check=True)
    # Without `site`, an editable install of the checkout cannot stand in for a file that the image lacks.
    path = os.pathsep.join([str(site), sysconfig.get_path("purelib")])
    return ["env", f"PYTHONPATH={path}", sys.executable, "-S", str(site / "bin/fullrobin")]


def test_the_compose_commands_make_a_working_cluster(image, lab, tmp_path):
    def words(command, **replacements):
        text = re.sub(r"\$\{\w+:-(.*?)\}", r"\1", shlex.join(command))
        return shlex.split(re.sub("|".join(replacements) or "^$", lambda old: replacements[old[0]], text))

    def run(command):
        done = subprocess.run(
            [*image, *command], cwd=tmp_path, env=environment(**key), capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr

    services, key = COMPOSE["services"], {"FULLROBIN_KEY": str(tmp_path / "keys/cluster.key")}
    for _ in range(2):  # It runs at every `up`.
        run(services["key"]["command"])
    worker = words(services["worker"]["command"], **{"0.0.0.0:7420": "127.0.0.1:0"})
    workers = [lab.launch([*image, *worker], **key) for _ in range(services["worker"]["deploy"]["replicas"])]
    for each in workers:
        each.wait_for_address()
    run(words(services["worker"]["healthcheck"]["test"][2:], **{"127.0.0.1:7420": workers[0].address}))
    places = {"worker:7420": lab.addresses(), "/results": str(tmp_path / "results")}
    run([*words(services["coordinator"]["command"], **places), "--blocks=6"])
    summary = json.loads((tmp_path / "results/demo/summary.json").read_text())
    assert summary["coordinator_trained"] == 0 and all(each["trained"] for each in summary["workers"])


@needs("systemd-analyze")
def test_systemd_accepts_the_unit(tmp_path):
    unit = tmp_path / "fullrobin-worker.service"
    text = (ROOT / "deploy" / unit.name).read_text()
    unit.write_text(text.replace("/opt/fullrobin/bin/fullrobin", sys.executable))
    done = subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, text=True)
    assert done.returncode == 0 and unit.name not in done.stderr


FAKE_SSH = """#!/bin/sh
shift 5
[ "$1" = 127.0.0.9 ] && { echo "ssh: connect to host $1: No route to host" >&2; exit 255; }
cd "$HOME" && exec sh -c "$2"
"""


@needs("ps")
def test_one_command_starts_and_stops_workers_over_ssh(lab, tmp_path):
    """This `ssh` runs the command here, in a home folder of its own."""
    home, address = tmp_path / "a home", unused_address()
    home.mkdir()
    (tmp_path / "ssh").write_text(FAKE_SSH)
    (tmp_path / "ssh").chmod(0o755)
    (tmp_path / "hosts").write_text(f"me@{address}\n127.0.0.9\n")
    path = os.pathsep.join([str(tmp_path), sysconfig.get_path("scripts"), os.environ["PATH"]])

    def start_workers(*arguments):
        command = [sys.executable, ROOT / "deploy/start_workers.py", "--key", lab.key, *arguments]
        return subprocess.run(
            command, env=environment(PATH=path, HOME=str(home)), capture_output=True, text=True
        )

    try:
        started = start_workers(f"@{tmp_path / 'hosts'}", "--threads=3", "--allow=mine")
        assert started.returncode == 2 and "127.0.0.9:7420: ssh: connect to host" in started.stdout
        assert f"{address}: started" in started.stdout
        (copy,) = home.rglob("*.key")
        assert copy.read_bytes() == lab.key.read_bytes() and copy.stat().st_mode & 0o777 == 0o600
        status = fullrobin("status", "--json", "--workers", address, "--key", lab.key)
        (worker,) = json.loads(status.stdout)["workers"]
        assert (worker["threads"], worker["allowed"]) == (3, ["mine"])
        assert "already running" in start_workers(address).stdout
    finally:
        stopped = start_workers(address, "--stop")
    assert stopped.stdout == f"{address}: stopped\n" and not list(home.rglob("*.key"))
