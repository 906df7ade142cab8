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
from string import Template

import pytest
import yaml

from support.commands import COMMAND, environment
from support.hosts import network
from support.workers import wait_until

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


@pytest.mark.slow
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


def test_the_units_command_starts_a_worker_with_its_credential(lab):
    """`%d` would be shorter, but systemd knows it only from 251."""
    text = (ROOT / "deploy/fullrobin-worker.service").read_text()
    (command,) = re.findall(r"^ExecStart=\S+ (.*)", text, re.MULTILINE)
    assert "%d" not in text and f"LoadCredential={lab.key.name}:" in text
    given = {
        "CREDENTIALS_DIRECTORY": str(lab.key.parent),
        "OPTIONS": "--threads 3",
        "FULLROBIN_KEY": "absent",
    }
    words = Template(command.replace("0.0.0.0:7420", "127.0.0.1:0")).substitute(given).split()
    worker = lab.launch([*COMMAND, *words], **given)
    worker.wait_for_address()
    wait_until(lambda: "Threads: 3" in worker.log)


SCHEDULER = """
function Record($Name, $Given) { "$Name $Given" | Add-Content calls }
function Get-NetFirewallRule {}
function New-NetFirewallRule { Record firewall $args }
function New-ScheduledTaskAction($Execute, $Argument, $WorkingDirectory) { $Execute, $Argument }
function New-ScheduledTaskTrigger {}
function New-ScheduledTaskSettingsSet { Record settings $args }
function Register-ScheduledTask($TaskName, $Action) { $global:registered = $Action }
function Start-ScheduledTask {
    $global:task = Start-Process @registered -PassThru -RedirectStandardOutput out -RedirectStandardError err
}
function Get-ScheduledTask { if ($task) { @{ State = if ($task.HasExited) { "Ready" } else { "Running" } } } }
"""
"""Stands in for the commands that only Windows has."""


@pytest.mark.slow
@needs("pwsh")
@pytest.mark.parametrize("allow", ["mine", "not/a/module"])
def test_the_windows_script_uses_the_readmes_python_and_checks_that_the_worker_answers(lab, tmp_path, allow):
    python = tmp_path / "my clone/.venv/Scripts/python.exe"
    python.parent.mkdir(parents=True)
    python.write_text(f'#!/bin/sh\nexec "{sys.executable}" "$@"\n')
    python.chmod(0o755)
    shutil.copytree(ROOT / "deploy", tmp_path / "my clone/deploy")
    options = f"-Key {lab.key.name} -Allow {allow} -Announce -AtLogon -OpenFirewall"
    script = f"{SCHEDULER}& './my clone/deploy/start-worker.ps1' {options}"
    with network(1) as (host,), (tmp_path / "said").open("w+") as said:
        command = [*host.inside, "pwsh", "-NoProfile", "-NonInteractive", "-Command", script]
        done = subprocess.run(command, cwd=tmp_path, stdin=subprocess.DEVNULL, stdout=said, stderr=said)
        answers = host.fullrobin("status", "--key", lab.key).returncode == 0
    words, calls = (tmp_path / "said").read_text(), (tmp_path / "calls").read_text()
    assert (done.returncode == 0) == answers == ("The worker answers" in words) == (allow == "mine"), words
    assert "-AllowStartIfOnBatteries -DontStopIfGoingOnBatteries" in calls
    assert "TCP -LocalPort 7420" in calls and "UDP -LocalPort 5353" in calls
