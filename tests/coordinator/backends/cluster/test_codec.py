"""No bytes crash a worker or a coordinator, and sound messages arrive as they were sent."""

from contextlib import suppress

import msgpack
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fullrobin.common.errors import Malformed
from fullrobin.common.learners.settings import KERNEL_VERSION
from fullrobin.common.outcomes import Outcomes
from fullrobin.common.wire import messages as m
from fullrobin.common.wire.codec import OtherProtocol, decode_reply, decode_request, encode
from fullrobin.common.wire.outcomes import pack_outcomes, unpack_outcomes
from fullrobin.coordinator.backends.base import Delivery
from fullrobin.coordinator.backends.cluster.instructions import Send
from fullrobin.coordinator.backends.cluster.roster import Offer
from fullrobin.coordinator.backends.cluster.scheduler import Scheduler
from fullrobin.worker.instructions import Answer, AskPeer, Train
from fullrobin.worker.state import WorkerState

RUN, BOOT, TASKS, HOST = 1, 2, 8, "10.0.0.1:7420"
SOME = np.array([3, 4])
REQUESTS = [
    m.Hello(),
    m.Open(RUN, BOOT, 9, "hash", 4, "mlp"),
    m.Open(5, BOOT, 9, "hash", 4, "mlp"),
    m.Chunk(RUN, BOOT, 9, 0, b"data"),
    m.Batch(RUN, BOOT, 9, SOME),
    m.Drop(RUN, BOOT, 9, SOME),
    m.Hint(RUN, BOOT, 9, HOST, 3),
    m.Ping(RUN, BOOT, 9),
    m.Close(RUN, BOOT, 9),
    m.Steal(RUN, BOOT),
]
REPLIES = [
    m.About(BOOT, "1.0", 1, 2, 0, 0, 0, ("module",)),
    m.Objection("why"),
    m.Loading(RUN, BOOT, 9, 9, 2),
    m.Holding(RUN, BOOT, 9, 9, SOME, 1, 0),
    m.Trained(RUN, BOOT, 9, 9, SOME, bytes(32), ((3, "why"),), ((4, bytes(8)),), 0.1),
    m.Refusal(RUN, BOOT, 9, 9, "why", True),
    m.Forgotten(RUN, BOOT, 9, 9),
    m.Leaving(RUN, BOOT, 9, 9),
    m.Loot(RUN, BOOT, SOME),
]

numbers = st.lists(st.integers(-2, TASKS + 1) | st.integers(-(2**63), 2**63 - 1), max_size=3)
leaves = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(-2, 20),
    st.integers(-(2**63), 2**64 - 1),
    st.floats(),
    st.text(max_size=5),
    st.binary(max_size=33),
    numbers.map(lambda tasks: np.array(tasks, "<i8").tobytes()),
)
values = (
    leaves | st.lists(st.lists(leaves, max_size=3), max_size=2) | st.dictionaries(leaves, leaves, max_size=1)
)


@st.composite
def near_misses(draw, sound):
    """Random bytes seldom get past the first check, so most of these are sound messages with one fault."""
    raw = encode(draw(st.sampled_from(sound)))
    how, place = draw(st.integers(0, 5)), draw(st.integers(0, len(raw) - 1))
    if how == 0:
        return draw(st.binary(max_size=40))
    if how == 1:
        return raw[:place] + draw(st.binary(max_size=2)) + raw[place + 1 :]
    protocol, fields = msgpack.unpackb(raw)
    if how > 2:
        fields[-1 - place % len(fields)] = draw(values)
    return msgpack.packb([protocol, fields])


@settings(max_examples=400, deadline=None, derandomize=True)
@given(st.lists(near_misses([*REQUESTS, REPLIES[-1]]), max_size=4))
def test_no_bytes_crash_a_worker(messages):
    state = WorkerState(BOOT, 1, ())
    state.receive(b"route", m.Open(RUN, BOOT, 1, "hash", 4, "mlp"), 0)
    state.loaded(state.runs[RUN].slot, TASKS, 1)
    for raw in messages:
        with suppress(Malformed):
            state.receive(b"route", decode_request(raw), 0)
        with suppress(Malformed):
            if isinstance(loot := decode_reply(raw), m.Loot):
                state.receive_loot(loot)
        state.tick(2)
        for instruction in state.instructions():
            if isinstance(instruction, Answer | AskPeer):
                encode(instruction.message)
            if isinstance(instruction, Train):
                assert set(instruction.tasks.tolist()) <= set(range(TASKS))
    state.receive(b"route", m.Hello(), 2)
    assert isinstance(state.instructions()[-1].message, m.About)


@settings(max_examples=400, deadline=None, derandomize=True)
@given(st.lists(near_misses(REPLIES), max_size=4))
def test_no_bytes_crash_a_coordinator(messages):
    scheduler = Scheduler(Offer(RUN, b"data", "hash", "mlp", True, TASKS, 1, 0), [HOST], 0)
    scheduler.roster.found(HOST, [HOST], 0)
    scheduler.receive(HOST, m.About(BOOT, "1.0", KERNEL_VERSION, 2, 0, 0, 0, ()), 0)
    scheduler.receive(HOST, m.Holding(RUN, BOOT, 1, 1, SOME[:0], 0, 0), 0)
    scheduler.submit(np.arange(6), 0)
    delivered = []
    for now, raw in enumerate(messages):
        try:
            scheduler.receive(HOST, decode_reply(raw), now)
        except Malformed as error:
            scheduler.unreadable(HOST, error, now)
        scheduler.tick(now)
        scheduler.status()
        for instruction in scheduler.instructions():
            if isinstance(instruction, Send):
                encode(instruction.message)
            if isinstance(instruction, Delivery):
                delivered += instruction.outcomes.tasks.tolist()
    assert len(set(delivered)) == len(delivered) and set(delivered) <= set(range(6))


@pytest.mark.parametrize("message", [*REQUESTS, *REPLIES], ids=lambda message: type(message).__name__)
def test_a_message_survives_the_wire_and_goes_one_way_only(message):
    right, wrong = (decode_request, decode_reply) if message in REQUESTS else (decode_reply, decode_request)
    assert repr(right(encode(message))) == repr(message)
    with pytest.raises(Malformed):
        wrong(encode(message))


def test_deep_nesting_and_false_lengths_are_malformed():
    for raw in (b"\x92\x01" + b"\x91" * 1_000_000, b"\x92\x01\xdd\xff\xff\xff\xff", b"\xc6\xff\xff\xff\xff"):
        with pytest.raises(Malformed):
            decode_request(raw)


def test_another_protocol_is_recognised_whatever_it_says():
    with pytest.raises(OtherProtocol, match="protocol 99"):
        decode_reply(msgpack.packb([99, {"some": "new form"}]))


def carried(outcomes, least_detail=0):
    raws = [encode(m.Trained(RUN, BOOT, 1, 1, *fields)) for fields in pack_outcomes(outcomes, 1.0)]
    return raws, Outcomes.join([unpack_outcomes(decode_reply(raw), TASKS, least_detail) for raw in raws])


def test_large_details_are_split_and_arrive_bit_for_bit():
    random = np.random.default_rng(0)
    details = {task: random.normal(size=size) for task, size in enumerate([250_000, 10, 40_000, 40_000])}
    sent = Outcomes(np.arange(5), random.normal(size=(5, 2)), {4: "bad \udcff name"}, details)
    raws, got = carried(sent, least_detail=10)
    assert sorted(map(len, raws))[-2] < m.CHUNK_BYTES and np.array_equal(got.errors, sent.errors)
    assert all(np.array_equal(got.details[task], detail) for task, detail in details.items())
    assert got.failures == {4: "bad ? name"}


def test_a_detail_beyond_the_limit_fails_its_task_with_the_reason():
    _, got = carried(Outcomes(SOME[:1], np.zeros((1, 2)), {}, {3: np.zeros(m.MAX_REPLY_BYTES // 8)}))
    assert "too much for a worker to send" in got.failures[3]


@pytest.mark.parametrize(
    ("outcomes", "cause"),
    [
        (Outcomes(np.array([TASKS]), np.zeros((1, 2))), "out of range"),
        (Outcomes(np.array([-1]), np.zeros((1, 2))), "out of range"),
        (Outcomes(np.array([1, 1]), np.zeros((2, 2))), "twice"),
        (Outcomes(SOME, np.zeros((1, 2))), "do not match"),
        (Outcomes(SOME, np.zeros((2, 2)), {5: "why"}), "does not list"),
        (Outcomes(SOME, np.zeros((2, 2)), {}, {3: np.zeros(2), 4: np.zeros(1)}), "predictions are missing"),
    ],
)
def test_unsound_outcomes_are_refused(outcomes, cause):
    with pytest.raises(Malformed, match=cause):
        carried(outcomes, least_detail=2)
