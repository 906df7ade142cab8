"""What needs a machine of its own: a cut cable, and a container's CPU quota."""

import json
import os

import pytest

from support.cluster_runs import SUBSETS, Run, line, trainings
from support.commands import COMMAND
from support.hosts import network, succeeds
from support.workers import wait_until


@pytest.fixture
def hosts():
    with network(2) as hosts:
        yield hosts


@pytest.mark.slow
def test_a_host_that_cannot_be_reached_is_not_said_to_lack_a_worker(hosts, lab):
    listed = "192.0.2.2,198.51.100.1,192.0.2.9"
    done = hosts[0].fullrobin("status", "--key", lab.key, "--json", "--workers", listed)
    closed, no_route, switched_off = (row["problem"] for row in json.loads(done.stdout)["workers"])
    assert closed.startswith("no worker is listening there")
    assert no_route.startswith("it cannot be reached") and switched_off.startswith("it cannot be reached")


@pytest.mark.slow
def test_a_worker_returns_by_itself_when_a_cut_link_heals(hosts, lab, table, expected, tmp_path):
    at_desk, in_lab = (host.command for host in hosts)
    (far,) = lab.start(listen="192.0.2.2:0", command=in_lab, LEARNER_SLOWNESS="0.1")
    (shy,) = lab.start(command=in_lab)
    shy_address = shy.address.replace("127.0.0.1", "192.0.2.2")
    log = tmp_path / "trainings.log"
    where = ["--workers", f"{far.address},{shy_address}", "--key", lab.key, "--threads=1"]
    with Run(tmp_path / "out", *table, *line(sleep=0.25, log=log), *where, command=at_desk) as run:
        wait_until(lambda: len(trainings(log)) >= 4)
        hosts[1].ip("link set cable down")
        run.wait_for("This machine is training")
        before = len(trainings(log))
        hosts[1].ip("link set cable up")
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
    mounts = "$(findmnt --noheadings --list --types cgroup,cgroup2 --output TARGET)"
    quota = f'for at in {mounts}; do mount -t tmpfs none $at; echo "{cores}00000 100000" > $at/cpu.max; done'
    contained = ["unshare", "--mount", "--propagation=private", "sh", "-ec", f'{quota}; exec "$@"', "sh"]
    (worker,) = lab.start(threads=None, command=[*contained, *COMMAND])
    wait_until(lambda: "Threads" in worker.log)
    assert f"Threads: {cores}." in worker.log
