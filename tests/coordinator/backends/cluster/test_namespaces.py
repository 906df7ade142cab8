"""What needs a machine of its own: a cut cable, and a container's CPU quota."""

import json
import os
import secrets
import shutil
import subprocess

import pytest

from support.cluster_runs import SUBSETS, Run, line, trainings
from support.commands import COMMAND
from support.workers import wait_until


def succeeds(*command):
    return shutil.which(command[0]) and subprocess.run(command, capture_output=True).returncode == 0


def ip(words):
    subprocess.run(["ip", *words.split()], check=True)


@pytest.fixture
def hosts():
    """Two network namespaces, 192.0.2.1 and 192.0.2.2, joined by a cable and to nothing else."""
    names = [f"fullrobin-{secrets.token_hex(4)}" for _ in range(2)]
    if not succeeds("ip", "netns", "add", names[0]):
        pytest.skip("this machine does not allow network namespaces")
    try:
        ip(f"netns add {names[1]}")
        ip(f"-n {names[0]} link add cable type veth peer name cable netns {names[1]}")
        for number, name in enumerate(names, 1):
            ip(f"-n {name} address add 192.0.2.{number}/24 dev cable")
            ip(f"-n {name} link set cable up")
            ip(f"-n {name} link set lo up")
        yield names
    finally:
        for name in names:
            succeeds("ip", "netns", "delete", name)


def test_a_host_that_cannot_be_reached_is_not_said_to_lack_a_worker(hosts, lab):
    status = [*COMMAND, "status", "--key", lab.key, "--json", "--workers", "192.0.2.2,198.51.100.1,192.0.2.9"]
    done = subprocess.run(["ip", "netns", "exec", hosts[0], *status], capture_output=True, text=True)
    closed, no_route, switched_off = (row["problem"] for row in json.loads(done.stdout)["workers"])
    assert closed.startswith("no worker is listening there")
    assert no_route.startswith("it cannot be reached") and switched_off.startswith("it cannot be reached")


def test_a_worker_returns_by_itself_when_a_cut_link_heals(hosts, lab, table, expected, tmp_path):
    at_desk, in_lab = (["ip", "netns", "exec", name, *COMMAND] for name in hosts)
    (far,) = lab.start(listen="192.0.2.2:0", command=in_lab, LEARNER_SLOWNESS="0.1")
    (shy,) = lab.start(command=in_lab)
    shy_address = shy.address.replace("127.0.0.1", "192.0.2.2")
    log = tmp_path / "trainings.log"
    where = ["--workers", f"{far.address},{shy_address}", "--key", lab.key, "--threads=1"]
    with Run(tmp_path / "out", *table, *line(sleep=0.25, log=log), *where, command=at_desk) as run:
        wait_until(lambda: len(trainings(log)) >= 4)
        ip(f"-n {hosts[1]} link set cable down")
        run.wait_for("This machine is training")
        before = len(trainings(log))
        ip(f"-n {hosts[1]} link set cable up")
        assert run.finish().subsets == expected
    assert f"Worker {far.address}: it has gone silent" in run.stderr
    assert run.tally(far)["flagged"] > 0 and run.tally(far)["trained"] > before
    assert run.tally(far)["trained"] + run.summary["coordinator_trained"] == SUBSETS
    assert (
        f"Worker {shy_address}: no worker is listening there. A worker listens only on loopback" in run.stderr
    )


@pytest.mark.parametrize("cores", [1, 2])
def test_threads_follow_a_cpu_quota(lab, cores):
    """The quota is a file that only this worker sees, where a container would show it."""
    if not succeeds("unshare", "--mount", "true") or len(os.sched_getaffinity(0)) < 2:
        pytest.skip("it needs mount namespaces and two cores")
    quota = f'mount -t tmpfs none /sys/fs/cgroup && echo "{cores}00000 100000" > /sys/fs/cgroup/cpu.max'
    contained = ["unshare", "--mount", "--propagation=private", "sh", "-c", f'{quota} && exec "$@"', "sh"]
    (worker,) = lab.start(threads=None, command=[*contained, *COMMAND])
    wait_until(lambda: "Threads" in worker.log)
    assert f"Threads: {cores}." in worker.log
