"""Keys, addresses and allowed modules, as people give them and get them wrong."""

import os
import socket
import threading

import pytest

from fullrobin.common.errors import FullrobinError, InputError
from fullrobin.common.wire.addresses import is_endpoint, parse_address, parse_workers, resolve
from fullrobin.common.wire.keys import load_keys
from fullrobin.coordinator.backends.cluster import ClusterBackend
from fullrobin.worker.allowance import objection_to, parse_allowed

from support.cluster_runs import small_workload
from support.commands import fullrobin
from support.workers import wait_until


def test_keygen_makes_a_private_key_and_never_overwrites_one(tmp_path):
    path = tmp_path / "new" / "cluster.key"
    assert fullrobin("keygen", FULLROBIN_KEY=str(path)).returncode == 0
    key = path.read_bytes()
    assert len(key) == 32 and (os.name != "posix" or path.stat().st_mode & 0o777 == 0o600)
    again = fullrobin("keygen", path)
    assert again.returncode == 2 and "already exists" in again.stderr
    assert fullrobin("keygen", path, "--if-missing").returncode == 0 and path.read_bytes() == key


def test_a_key_file_means_the_same_in_every_release(tmp_path):
    (tmp_path / "key").write_bytes(bytes(range(32)))
    keys = load_keys(tmp_path / "key")
    assert keys.fingerprint == "6df8b7bf"
    assert keys.server.public == b"3/DBnYYr!Z+?j3Qds>NcP2pb7BbfJEGB$:g(f+c*"
    assert keys.client.public == b"65TLjlu66qj*9:s2-CO37*:!8}XPQ&rOmJ%/D0x&"


@pytest.mark.parametrize("command", ["worker", "status", "demo --workers 127.0.0.1:1"])
def test_a_missing_key_says_how_to_make_one(tmp_path, command):
    done = fullrobin(*command.split(), cwd=tmp_path, FULLROBIN_KEY=str(tmp_path / "absent"))
    assert done.returncode == 2 and "fullrobin keygen" in done.stderr and not list(tmp_path.iterdir())


@pytest.mark.parametrize("content", [b"", bytes(31), bytes(32) + b"\n"])
def test_a_damaged_key_is_refused(tmp_path, content):
    (tmp_path / "key").write_bytes(content)
    with pytest.raises(InputError, match="not a cluster key"):
        load_keys(tmp_path / "key")


def test_a_build_without_curve_stops(lab, monkeypatch):
    monkeypatch.setattr("zmq.has", lambda feature: False)
    with pytest.raises(FullrobinError, match="CURVE"):
        load_keys(lab.key)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("Lab-1.example", "lab-1.example:7420"),
        (" lab1:80 ", "lab1:80"),
        ("tcp://10.0.0.1:80", "10.0.0.1:80"),
        ("me@lab1", "lab1:7420"),
        ("::1", "[::1]:7420"),
        ("[::1]:80", "[::1]:80"),
        ("*:80", "0.0.0.0:80"),
        (":80", "127.0.0.1:80"),
        ("8000", "127.0.0.1:8000"),
    ],
)
def test_addresses_as_people_type_them(typed, meant):
    assert str(parse_address(typed)) == meant


@pytest.mark.parametrize(
    "typed", ["", ",", "a:b", "a:70000", "a:0", "-oProxy", "ipc:///tmp/x", "a;b", "@absent"]
)
def test_a_bad_list_of_workers_is_refused(typed):
    with pytest.raises(InputError):
        parse_workers(typed)


def test_a_file_of_workers_may_have_comments_blanks_and_repeats(tmp_path):
    (tmp_path / "my hosts").write_bytes(
        "\ufeff# room 2\r\nlab1\r\n\r\nlab2:80, LAB1:7420 # again\r\n".encode()
    )
    listed = parse_workers(f"@{tmp_path / 'my hosts'}, lab3")
    assert list(map(str, listed)) == ["lab1:7420", "lab2:80", "lab3:7420"]


def test_only_numeric_endpoints_are_dialled():
    assert is_endpoint("10.0.0.1:80") and is_endpoint("[::1]:80")
    assert not any(
        map(is_endpoint, ["lab1:80", "10.0.0.1", "10.0.0.1:0", "tcp://10.0.0.1:80", "/tmp/x", "80"])
    )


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


@pytest.mark.parametrize(
    ("learner", "is_allowed"),
    [
        ("mlp", True),
        ("mine:Model", True),
        ("mine.inner:Model", True),
        ("other:Model", True),
        ("other:Another", False),
        ("mine_too:Model", False),
        ("mine.__main__:Model", False),
        ("json:loads", False),
        ("", False),
    ],
)
def test_only_named_modules_are_allowed(learner, is_allowed):
    assert (objection_to(learner, parse_allowed(["mine, other:Model", ""])) is None) == is_allowed


@pytest.mark.parametrize("typed", ["*", "mine.py", "./mine", "mine:"])
def test_allow_takes_module_names_only(typed):
    with pytest.raises(InputError, match="--allow takes a module"):
        parse_allowed([typed])
