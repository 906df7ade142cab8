"""The cluster as a back end, in this process, with real workers."""

import socket
import threading

from fullrobin.common.wire.addresses import parse_address, resolve
from fullrobin.coordinator.backends.cluster import ClusterBackend

from support.cluster_runs import small_workload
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
