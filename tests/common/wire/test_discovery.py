"""`--workers auto`. Whatever announces or browses runs inside the test's own network."""

import json
import sys
from ipaddress import IPv4Interface

import pytest
from zmq.utils import z85

from fullrobin.common.errors import InputError
from fullrobin.common.wire import discovery
from fullrobin.common.wire.keys import load_keys, make_key

from support.cluster_runs import Run, line, local_subsets, trainings, write_table
from support.hosts import network
from support.workers import wait_until


@pytest.fixture
def other_key(tmp_path):
    make_key(tmp_path / "other.key")
    return tmp_path / "other.key"


def test_a_tag_is_good_only_for_its_own_endpoint_and_key(lab, other_key):
    keys = load_keys(lab.key)
    tags = discovery._service(["192.0.2.2"], 7420, keys).decoded_properties
    assert discovery.vouched_for(tags, keys) == ["192.0.2.2:7420"]
    assert not discovery.vouched_for(tags, load_keys(other_key))
    tag = tags["192.0.2.2:7420"]
    assert not discovery.vouched_for({"192.0.2.9:7420": tag, "192.0.2.2:22": tag, "": None, "é": "é"}, keys)


def test_an_announcement_holds_no_key_and_nothing_that_two_workers_share(lab):
    keys = load_keys(lab.key)
    first, second = (discovery._service([host], 7420, keys) for host in ("192.0.2.2", "192.0.2.3"))
    public = first.name.encode() + first.server.encode() + first.text
    pairs = (keys.server.public, keys.server.secret, keys.client.public, keys.client.secret)
    secrets = [
        lab.key.read_bytes(),
        keys.announcing,
        bytes.fromhex(keys.fingerprint),
        *map(z85.decode, pairs),
    ]
    assert not any(form in public for secret in secrets for form in (secret[:4], secret[:4].hex().encode()))
    assert not any(text in public for text in pairs)
    assert not set(first.properties.values()) & set(second.properties.values())


@pytest.mark.parametrize(
    ("announced", "chosen"),
    [
        (["172.17.0.1", "192.168.122.1", "192.0.2.2"], "192.0.2.2"),
        (["169.254.3.4", "172.17.0.1", "198.51.100.2"], "198.51.100.2"),
        (["192.0.2.1"], "192.0.2.1"),
    ],
)
def test_of_a_workers_addresses_the_one_on_our_network_is_dialled(announced, chosen):
    own = [IPv4Interface("192.0.2.1/24"), IPv4Interface("172.17.0.1/16")]
    assert discovery.nearest([f"{host}:7420" for host in announced], own) == f"{chosen}:7420"


@pytest.mark.parametrize("endpoint", ["127.0.0.1:7420", "[::]:7420"])
def test_what_others_could_not_reach_is_not_announced(endpoint):
    with pytest.raises(InputError, match="--announce needs"):
        discovery.check_announceable(endpoint)


def announce(lab, host, *options, **env):
    words = ["worker", "--announce", "--threads=1", "--allow=support.learners", *options]
    worker = lab.launch([*host.command, *words], **env)
    worker.wait_for_address()
    worker.address = worker.address.replace("0.0.0.0", host.address)
    return worker


def announced(*workers):
    wait_until(lambda: all("Announced at" in worker.log for worker in workers))


def status(host, key):
    done = host.fullrobin("status", "--workers=auto", "--json", "--key", key)
    assert "Traceback" not in done.stderr
    return {row["address"]: row["problem"] for row in json.loads(done.stdout)["workers"]}


@pytest.mark.slow
def test_a_run_finds_its_workers_takes_a_late_one_and_ignores_another_key(lab, other_key, tmp_path):
    table, log = write_table(tmp_path / "table.csv"), tmp_path / "trainings.log"
    expected = local_subsets(tmp_path / "local", *table, *line())
    with network(3) as (desk, left, right):
        # The others would take most of a minute, so the late one has time, however slow the machine.
        slow = {"LEARNER_SLOWNESS": "30"}
        early = [announce(lab, host, **slow) for host in (left, right)]
        stranger = announce(lab, left, "--listen=0.0.0.0:0", "--key", str(other_key))
        announced(*early, stranger)
        wait_until(lambda: status(desk, lab.key) == {worker.address: None for worker in early})
        job = [*table, *line(sleep=0.05, log=log), "--workers=auto", "--key", lab.key, "--threads=1"]
        with Run(tmp_path / "out", *job, command=desk.command, **slow) as run:
            wait_until(lambda: len(trainings(log)) >= 3)
            late = announce(lab, right, "--listen=0.0.0.0:0")
            assert run.finish().subsets == expected
    remote = {row["address"] for row in run.summary["workers"]} - {"local"}
    assert remote == {worker.address for worker in (*early, late)}
    assert run.tally(late)["trained"] and stranger.address not in run.stderr


@pytest.mark.slow
def test_when_none_is_found_the_cause_is_named_and_the_run_goes_on(lab, other_key, tmp_path):
    table = write_table(tmp_path / "table.csv")
    with network(2) as (desk, far):
        wait_until(lambda: "no worker has announced itself" in status(desk, lab.key)["auto"])
        announced(announce(lab, far, "--key", str(other_key)))
        wait_until(lambda: "another key" in status(desk, lab.key)["auto"])
        desk.ip("link set cable down")
        with Run(
            tmp_path / "out", *table, *line(), "--workers=auto", "--key", lab.key, command=desk.command
        ) as run:
            assert "on no IPv4 network" in run.finish().stderr


@pytest.mark.slow
def test_a_worker_that_starts_before_its_network_or_moves_is_found(lab):
    with network(2) as (desk, far):
        far.ip("address flush dev cable")
        worker = announce(lab, far)
        wait_until(lambda: "Cannot announce this worker yet" in worker.log)
        for address in ("192.0.2.20", "192.0.2.21"):
            far.ip("address flush dev cable")
            far.ip(f"address add {address}/24 dev cable")
            wait_until(lambda address=address: f"Announced at {address}" in worker.log)
            wait_until(lambda address=address: status(desk, lab.key) == {f"{address}:7420": None})
        worker.process.terminate()
        assert worker.process.wait(60) == 0 and "Traceback" not in worker.log


STRANGER = """
import time, zeroconf
from fullrobin.common.wire.discovery import SERVICE

network = zeroconf.Zeroconf(["192.0.2.2"])
texts = [b"", b"\\xff" * 9, b"\\x03\\xff=\\xfe", b"\\x0c192.0.2.2:22", b"\\x0f192.0.2.2:22=00"]
for name, text in [*((f"fullrobin-{n:016x}", text) for n, text in enumerate(texts)), ("A printer", b"")]:
    about = {"properties": text, "server": "stranger.local.", "parsed_addresses": ["192.0.2.2"]}
    service = zeroconf.ServiceInfo(SERVICE, f"{name}.{SERVICE}", 22, **about)
    network.register_service(service, cooperating_responders=True)
print("Listening on 192.0.2.2:5353", flush=True)
time.sleep(170)
"""


@pytest.mark.slow
def test_malformed_announcements_are_passed_over(lab):
    with network(2) as (desk, far):
        lab.launch([*far.inside, sys.executable, "-P", "-c", STRANGER]).wait_for_address()
        worker = announce(lab, far)
        wait_until(lambda: status(desk, lab.key) == {worker.address: None})
