"""The cluster as a back end, in this process, with real workers."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
import sysconfig
import threading
from contextlib import closing, suppress
from pathlib import Path

import numpy as np
import pytest

from fullrobin.common.learners.registry import Learner
from fullrobin.common.wire.addresses import parse_address, resolve
from fullrobin.coordinator.backends.base import COORDINATOR
from fullrobin.coordinator.backends.cluster import ClusterBackend

from support.cluster_runs import in_order, small_workload, train_all, train_directly
from support.commands import environment
from support.workers import unused_address, wait_until


def test_a_name_with_several_addresses_is_several_workers_and_a_slow_name_delays_none(lab, monkeypatch):
    (first,) = lab.start()
    port = parse_address(first.address).port
    (second,) = lab.start(listen=f"127.0.0.2:{port}")
    released = threading.Event()

    def look_up(host, port, type):
        if host == "slow":
            released.wait()
        if host != "pair":
            raise socket.gaierror(-2, "Name or service not known")
        hosts = [(socket.AF_INET, "127.0.0.1"), (socket.AF_INET6, "::1"), (socket.AF_INET, "127.0.0.2")]
        return [(family, type, 0, "", (host, port)) for family, host in hosts]

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    assert resolve(parse_address(f"pair:{port}")) == [first.address, second.address]
    notices = []
    backend = ClusterBackend(small_workload(), notices.append, f"slow,pair:{port},typo", lab.key)
    try:
        idle = {first.address, second.address}
        wait_until(
            lambda: {worker.address for worker in backend.status().workers if worker.health == "idle"} == idle
        )
    finally:
        backend.close()
        released.set()
    assert any(notice.startswith("Worker typo:7420: its name cannot be found") for notice in notices)


def test_predictions_too_large_for_a_reply_are_made_by_the_coordinator(lab, monkeypatch):
    monkeypatch.setattr("fullrobin.common.wire.messages.MAX_REPLY_BYTES", 600_000)
    workload, tasks = (
        small_workload(Learner("mlp", {"epochs": 1}), rows=60_000, predicting=(15,)),
        np.arange(12, 16),
    )
    lab.start()
    with closing(ClusterBackend(workload, print, lab.addresses(), lab.key, 1)) as backend:
        deliveries = train_all(backend, tasks)
    assert [each.outcomes.tasks.tolist() for each in deliveries if each.trainer == COORDINATOR] == [[15]]
    got = in_order([each.outcomes for each in deliveries])
    assert got.extras and got.to_bytes() == train_directly(workload, tasks).to_bytes()


@pytest.mark.skipif(sys.platform == "win32", reason="it is a Unix shell's script")
@pytest.mark.slow
def test_the_manuals_example_of_ones_own_learner_runs(tmp_path):
    manual = (Path(__file__).parents[4] / "docs/cluster.md").read_text().partition("## Your own learner")[2]
    source, script = re.findall(r"```\w+\n(.*?)```", manual, re.DOTALL)[:2]
    (tmp_path / "nearest.py").write_text(source)
    for port in ("7421", "7422"):
        script = script.replace(port, unused_address().partition(":")[2])
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    shell = subprocess.Popen(["sh", "-ec", script], cwd=tmp_path, env=environment(PATH=path), process_group=0)
    try:
        assert shell.wait(120) == 0
    finally:
        with suppress(ProcessLookupError):
            os.killpg(shell.pid, signal.SIGTERM)
    summary = json.loads((tmp_path / "nearest-run/summary.json").read_text())
    assert summary["failed"] == 0 and sum(worker["trained"] for worker in summary["workers"]) > 0
