"""The cluster as a back end, in this process, with real workers."""

import socket
import threading
from contextlib import closing

import numpy as np

from fullrobin.common.learners.registry import Learner
from fullrobin.common.wire.addresses import parse_address, resolve
from fullrobin.coordinator.backends.base import COORDINATOR
from fullrobin.coordinator.backends.cluster.backend import ClusterBackend

from support.cluster_runs import in_order, small_workload, train_all, train_directly
from support.workers import wait_until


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
