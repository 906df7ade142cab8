"""No bytes crash a worker or a coordinator, and sound messages arrive as they were sent."""

from contextlib import suppress

import msgpack
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fullrobin.common.errors import Malformed
from fullrobin.common.learners.registry import KERNEL_VERSION
from fullrobin.common.outcomes import Outcomes, Schema
from fullrobin.common.wire import messages as m
from fullrobin.common.wire.messages import (
    OtherProtocol,
    decode_reply,
    decode_request,
    encode,
    pack_outcomes,
    unpack_outcomes,
)
from fullrobin.coordinator.backends.base import Delivery
from fullrobin.coordinator.backends.cluster.roster import Offer, Send
from fullrobin.coordinator.backends.cluster.scheduler import Scheduler
from fullrobin.worker.state import Answer, AskPeer, Train, WorkerState

RUN, BOOT, TASKS, HOST = 1, 2, 8, "10.0.0.1:7420"
SOME = np.array([3, 4])
SCHEMA = Schema(TASKS, {"errors": (2,)}, {4: {"held_out": (1,)}})
REQUESTS = [
    m.Hello(),
    m.Open(RUN, BOOT, 9, "hash", 4, "mlp"),
    m.Open(5, BOOT, 9, "hash", 4, "mlp", {"mine.py": "hash"}, {"numpy": "2.0"}, 60.0),
    m.Chunk(RUN, BOOT, 9, 0, b"data"),
    m.Batch(RUN, BOOT, 9, SOME),
    m.Drop(RUN, BOOT, 9, SOME),
    m.Cancel(RUN, BOOT, 9, SOME),
    m.Hint(RUN, BOOT, 9, HOST, 3),
    m.Ping(RUN, BOOT, 9),
    m.Close(RUN, BOOT, 9),
    m.Steal(RUN, BOOT),
]
REPLIES = [
    m.About(BOOT, "1.0", 1, 2, 0, 0, 0, ("module",)),
    m.Objection("why"),
    m.Loading(RUN, BOOT, 9, 9, 2),
    m.Holding(RUN, BOOT, 9, 9, SOME, ((1, 99.0),), 0),
    m.Trained(RUN, BOOT, 9, 9, SOME, bytes(40), ((3, "why"),), 0.1),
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
    scheduler = Scheduler(Offer(RUN, b"data", "hash", "mlp", True, SCHEMA, 1), [HOST], 0)
    scheduler.roster.found(HOST, [HOST], 0)
    scheduler.receive(HOST, m.About(BOOT, "1.0", KERNEL_VERSION, 2, 0, 0, 0, ()), 0)
    scheduler.receive(HOST, m.Holding(RUN, BOOT, 1, 1, SOME[:0], (), 0), 0)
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


def carried(outcomes, schema=SCHEMA):
    raws = [encode(m.Trained(RUN, BOOT, 1, 1, *fields)) for fields in pack_outcomes(outcomes, 1.0)]
    return raws, Outcomes.join([unpack_outcomes(decode_reply(raw), schema) for raw in raws])


def test_large_outcomes_are_split_and_arrive_bit_for_bit():
    random, sizes = np.random.default_rng(0), dict(enumerate([250_000, 10, 40_000, 40_000]))
    extras = {task: {"held_out": random.normal(size=size)} for task, size in sizes.items()}
    schema = Schema(TASKS, SCHEMA.shapes, {task: {"held_out": (size,)} for task, size in sizes.items()})
    sent = Outcomes(np.arange(5), {"errors": random.normal(size=(5, 2))}, {4: "bad \udcff name"}, extras)
    raws, got = carried(sent, schema)
    assert sorted(map(len, raws))[-2] < m.CHUNK_BYTES and got.to_bytes() == sent.to_bytes()
    assert got.failures == {4: "bad ? name"}


def test_an_outcome_that_is_said_to_fit_a_reply_does():
    most = (m.MAX_REPLY_BYTES - m.CHUNK_BYTES) // 8 - 2
    schema = Schema(TASKS, SCHEMA.shapes, {3: {"held_out": (most,)}, 4: {"held_out": (most + 1,)}})
    assert m.fits_a_reply(np.array([2, 3, 4]), schema).tolist() == [True, True, False]
    assert not m.fits_a_reply(SOME, Schema(TASKS, {"predictions": (most, 2)})).any()
    largest = Outcomes(SOME[:1], {"errors": np.zeros((1, 2))}, {}, {3: {"held_out": np.zeros(most)}})
    assert len(carried(largest, schema)[0][0]) <= m.MAX_REPLY_BYTES


@pytest.mark.parametrize(
    ("tasks", "rows", "failures", "cause"),
    [
        ([TASKS], 1, {}, "out of range"),
        ([-1], 1, {}, "out of range"),
        ([1, 1], 2, {}, "twice"),
        ([1, 2], 1, {}, "do not match"),
        ([1, 2], 2, {5: "why"}, "does not list"),
        ([3, 4], 2, {}, "do not match"),  # The second owes its predictions.
    ],
)
def test_unsound_outcomes_are_refused(tasks, rows, failures, cause):
    with pytest.raises(Malformed, match=cause):
        carried(Outcomes(np.array(tasks), {"errors": np.zeros((rows, 2))}, failures))
