"""Outcomes into messages of a bounded size, and back, checked against their schema."""

from collections.abc import Iterator
from typing import TypeAlias

from fullrobin.common.arrays import Tasks
from fullrobin.common.errors import Malformed
from fullrobin.common.outcomes import Outcomes, Schema
from fullrobin.common.wire.codec import sendable
from fullrobin.common.wire.messages import CHUNK_BYTES, MAX_REPLY_BYTES, Trained

Fields: TypeAlias = tuple[Tasks, bytes, tuple[tuple[int, str], ...], float]
"""What a `Trained` holds besides its header."""


def pack_outcomes(outcomes: Outcomes, seconds: float) -> Iterator[Fields]:
    numbers = outcomes.to_bytes()
    size = outcomes.tasks.nbytes + len(numbers) + sum(map(len, outcomes.failures.values()))
    if size > CHUNK_BYTES and len(outcomes) > 1:
        half = len(outcomes) // 2
        for part in (outcomes.select(slice(half)), outcomes.select(slice(half, None))):
            yield from pack_outcomes(part, seconds * len(part) / len(outcomes))
    elif size > MAX_REPLY_BYTES - CHUNK_BYTES:
        reason = f"its predictions take {size >> 20} MB, too much for a worker to send; leave out --workers"
        yield from pack_outcomes(Outcomes.failed(outcomes.tasks, reason), seconds)
    else:
        failures = tuple((task, sendable(reason)) for task, reason in outcomes.failures.items())
        yield outcomes.tasks, numbers, failures, seconds


def unpack_outcomes(message: Trained, schema: Schema) -> Outcomes:
    """Raises Malformed."""
    if not len(message.tasks):
        raise Malformed("it lists no task")
    return Outcomes.from_bytes(message.tasks, dict(message.failures), message.numbers, schema)
