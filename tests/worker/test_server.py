"""One real worker, spoken to directly: who gets in, what it refuses, and what it keeps."""

import json
import os
import sys
from contextlib import closing, contextmanager, suppress

import numpy as np
import psutil
import pytest
import zmq

from fullrobin.common.learners.registry import Learner
from fullrobin.common.packing import content_hash, pack_workload
from fullrobin.common.wire import messages as m
from fullrobin.common.wire.keys import Pair, load_keys
from fullrobin.common.wire.messages import decode_reply, encode
from fullrobin.common.wire.sockets import Listener, Switchboard
from fullrobin.coordinator.backends.cluster.backend import ClusterBackend

from support.cluster_runs import in_order, small_workload, train_all, train_directly
from support.commands import fullrobin
from support.workers import Lab, unused_address, wait_until

PATIENCE = 30_000
REFUSED = (
    zmq.EVENT_HANDSHAKE_FAILED_AUTH
    | zmq.EVENT_HANDSHAKE_FAILED_NO_DETAIL
    | zmq.EVENT_HANDSHAKE_FAILED_PROTOCOL
)


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with Lab(tmp_path_factory.mktemp("lab")) as lab:
        lab.start(threads=2)
        yield lab
        assert lab.workers[0].alive and "Traceback" not in lab.workers[0].log


@contextmanager
def client(address, server_key=None, pair=None, events=REFUSED):
    context = zmq.Context()
    try:
        dealer = context.socket(zmq.DEALER)
        dealer.rcvtimeo = PATIENCE
        if server_key:
            dealer.curve_serverkey, dealer.curve_publickey, dealer.curve_secretkey = (
                server_key,
                pair.public,
                pair.secret,
            )
        monitor = dealer.get_monitor_socket(events)
        dealer.connect(f"tcp://{address}")
        yield dealer, monitor
        dealer.disable_monitor()
    finally:
        context.destroy(0)


@pytest.fixture
def insider(lab):
    keys = load_keys(lab.key)
    with client(lab.addresses(), keys.server.public, keys.client, zmq.EVENT_DISCONNECTED) as (
        dealer,
        monitor,
    ):
        yield dealer, monitor


def ask(dealer, message):
    dealer.send(message if isinstance(message, bytes) else encode(message))
    while isinstance(reply := decode_reply(dealer.recv()), m.Loading | m.Holding):
        pass
    return reply


@pytest.mark.parametrize(
    "has", ["nothing", "another key", "the server's public key", "the server's own pair"]
)
def test_a_client_without_the_key_gets_nothing(lab, has):
    server, stranger = load_keys(lab.key).server, Pair(*zmq.curve_keypair())
    credentials = {
        "nothing": (),
        "another key": (zmq.curve_keypair()[0], stranger),
        "the server's public key": (server.public, stranger),
        "the server's own pair": (server.public, server),
    }[has]
    with client(lab.addresses(), *credentials) as (dealer, monitor):
        with suppress(zmq.Again):
            dealer.send(encode(m.Hello()), zmq.NOBLOCK)
        assert monitor.poll(PATIENCE) and not dealer.poll(100)


def test_nobody_gets_in_while_the_authenticator_is_stopped(lab):
    keys, heard = load_keys(lab.key), []
    with closing(Switchboard(keys)) as board:
        listener = Listener(board, "127.0.0.1:0", lambda route, raw: heard.append(raw))
        board.forget(listener._authenticator)
        listener._authenticator.close(0)
        with client(listener.endpoint, keys.server.public, Pair(*zmq.curve_keypair())) as (dealer, monitor):
            with suppress(zmq.Again):
                dealer.send(b"let me in", zmq.NOBLOCK)
            wait_until(lambda: board.read(board.wait(0.05)) or heard or monitor.poll(0))
    assert not heard


def test_garbage_and_oversize_messages_are_refused(insider):
    dealer, monitor = insider
    assert "cannot read the message" in ask(dealer, os.urandom(100)).reason
    assert "cannot read the message" in ask(dealer, b"").reason
    assert "larger than" in ask(dealer, bytes(m.MAX_REQUEST_BYTES + 1)).reason
    assert isinstance(ask(dealer, m.Hello()), m.About)
    dealer.send(bytes(5 * m.MAX_REQUEST_BYTES))
    assert monitor.poll(PATIENCE)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux counts a connection's bytes for us")
def test_a_message_of_many_parts_is_cut_off_before_it_fills_memory(lab, insider):
    dealer, monitor = insider
    process = psutil.Process(lab.workers[0].process.pid)
    for _ in range(40):  # As much as this is no fault, in whole messages.
        assert "cannot read the message" in ask(dealer, bytes(2**20)).reason
    assert not monitor.poll(300)
    sizes = [process.memory_info().rss]
    dealer.send_multipart([bytes(4 * 2**20)] * 150, copy=False)
    wait_until(lambda: sizes.append(process.memory_info().rss) or monitor.poll(0), 20)
    assert max(sizes) - sizes[0] < 250 * 2**20


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("size", "data set is too large"),
        ("chunk", "chunk of the data set is too large"),
        ("hash", "does not match its hash"),
        ("content", "malformed"),
        ("learner", "not allowed"),
        ("parameter", "hidden must be"),
    ],
)
def test_a_bad_data_set_is_refused(insider, fault, cause):
    dealer, _ = insider
    learner = {"learner": Learner("json:loads"), "parameter": Learner("mlp", {"hidden": -1})}.get(fault)
    blob = b"no workload" if fault == "content" else pack_workload(small_workload(learner))
    size = {"size": 2**40, "chunk": 10}.get(fault, len(blob))
    boot = ask(dealer, m.Hello()).boot
    dealer.send(encode(m.Open(1, boot, 1, "other" if fault == "hash" else content_hash(blob), size, "mlp")))
    assert cause in ask(dealer, m.Chunk(1, boot, 2, 0, blob)).reason


def test_a_task_out_of_range_never_reaches_a_learner(insider):
    dealer, _ = insider
    blob, boot = pack_workload(small_workload(Learner("mlp"))), ask(dealer, m.Hello()).boot
    dealer.send(encode(m.Open(2, boot, 1, content_hash(blob), len(blob), "mlp")))
    dealer.send(encode(m.Chunk(2, boot, 2, 0, blob)))
    wait_until(lambda: isinstance(decode_reply(dealer.recv()), m.Holding))
    assert "out of range" in ask(dealer, m.Batch(2, boot, 3, np.array([1, 16]))).reason


def test_it_listens_only_where_it_was_told_and_at_low_priority(lab):
    process = psutil.Process(lab.workers[0].process.pid)
    listening = [each.laddr for each in process.net_connections("inet") if each.status == psutil.CONN_LISTEN]
    assert [f"{host}:{port}" for host, port in listening] == [lab.addresses()]
    assert process.nice() >= 10


def train_over(lab, workload, tasks, workers=None):
    with closing(ClusterBackend(workload, print, workers or lab.addresses(), lab.key)) as backend:
        deliveries = train_all(backend, tasks)
    assert {delivery.trainer for delivery in deliveries} == {workers or lab.addresses()}
    return in_order([delivery.outcomes for delivery in deliveries])


def test_a_large_data_set_and_large_outcomes_cross_intact_by_name(lab):
    plan = np.array([[1, 0, 2, 1], [0, 3, 1, 0], [1, 1, 1, 1]], np.uint16)
    workload, tasks = small_workload(rows=250_000, plan=plan, keep_models=True), np.arange(3)
    got = train_over(lab, workload, tasks, lab.addresses().replace("127.0.0.1", "localhost"))
    expected = train_directly(workload, tasks).arrays["predictions"]
    assert expected.shape == (3, 250_000, 1) and np.allclose(got.arrays["predictions"], expected, atol=1e-9)


@pytest.mark.slow
def test_run_after_run_leaves_nothing_behind(lab):
    process = psutil.Process(lab.workers[0].process.pid)

    def footprint_after(seeds):
        for seed in seeds:
            train_over(
                lab, small_workload(Learner("mlp", {"epochs": 1}, seed=seed), rows=100_000), np.array([1])
            )
        wait_until(lambda: lab.workers[0].log.count("opened") == lab.workers[0].log.count("It trained"))
        return np.array([process.memory_info().rss / 2**20, process.num_threads(), process.num_fds()])

    before = footprint_after(range(5))
    # A run's data take 8 MB or so here, so keeping those of 15 would show.
    assert (footprint_after(range(5, 20)) - before <= [40, 3, 3]).all()
    assert sum("resource_tracker" not in " ".join(child.cmdline()) for child in process.children()) == 0


def test_status_shows_who_answers_and_why_not(lab):
    closed = unused_address()
    done = fullrobin(
        "status", "--workers", f"{lab.addresses()},{closed}", "--json", FULLROBIN_KEY=str(lab.key)
    )
    up, down = json.loads(done.stdout)["workers"]
    assert done.returncode == 0 and (up["threads"], up["allowed"], up["problem"]) == (
        2,
        ["support.learners"],
        None,
    )
    assert down["state"] == "down" and f"fullrobin worker --listen {closed}" in down["problem"]
    assert fullrobin("status", "--workers", closed, "--key", lab.key).returncode == 2


def test_a_port_in_use_is_a_clear_error(lab):
    done = fullrobin("worker", "--listen", lab.addresses(), "--key", lab.key)
    assert done.returncode == 2 and "already in use" in done.stderr and "Traceback" not in done.stderr
