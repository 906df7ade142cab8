"""Everything that is said on the wire, and its encoding. docs/protocol.md says when, and why.

Any message may be lost, repeated or late. So none is ever resent as such: each side keeps saying how things
stand, and the coordinator's ledger makes up the difference. Decoding runs no code, and checks every field.
"""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any, TypeAlias, TypeVar

import msgspec
import numpy as np
from msgspec import Meta, Struct

from fullrobin.common.arrays import Bools, Tasks
from fullrobin.common.errors import Malformed
from fullrobin.common.learners.pool import Pace
from fullrobin.common.outcomes import Outcomes, Schema, Shapes

PROTOCOL = 4
"""Raise this whenever a message changes its form or its meaning."""

BEAT_SECONDS = 1.0
CHUNK_BYTES = 512 * 1024
MAX_WORKLOAD_BYTES = 2 * 1024**3
MAX_HELD = 65_536
"""The most tasks that a coordinator gives one worker at a time."""
MAX_REQUEST_BYTES = 2 * 1024**2
"""The largest message that a worker takes."""
MAX_REPLY_BYTES = 64 * 1024**2
"""The largest that it sends. Only a single task's predictions make one much larger than a chunk."""
LONGEST_TEXT = 2000

if TYPE_CHECKING:
    Numbers: TypeAlias = Tasks
else:
    Numbers = np.ndarray  # The codec needs a plain class.

Count: TypeAlias = Annotated[int, Meta(ge=0, le=2**63 - 1)]
Seconds: TypeAlias = Annotated[float, Meta(ge=0, le=1e9)]
Text: TypeAlias = Annotated[str, Meta(max_length=LONGEST_TEXT)]


class _Message(Struct, frozen=True, eq=False, tag=True, array_like=True):
    pass


class Hello(_Message, frozen=True):
    """Who is there? It changes nothing."""


class About(_Message, frozen=True):
    boot: Count
    """Drawn afresh each time a worker starts."""
    release: Text
    kernel: Count
    threads: Annotated[int, Meta(ge=1, le=1024)]
    busy: Count
    runs: Count
    trained: Count
    allowed: tuple[Text, ...]


class Objection(_Message, frozen=True):
    """The answer to bytes that are no message."""

    reason: Text


class Order(_Message, frozen=True):
    """From a coordinator to one boot of one worker."""

    run: Count
    boot: Count
    serial: Count
    """It only rises, so that a repeated or overtaken order can be ignored."""


class Open(Order, frozen=True):
    digest: Text
    size: Count
    learner: Text
    files: dict[Text, Text] = {}
    packages: dict[Text, Text] = {}
    """Both as in the learner's `Fingerprint`."""
    timeout: Seconds | None = None
    metric: Text | None = None
    """If it is the user's own code, which then has to be allowed too."""


class Chunk(Order, frozen=True):
    offset: Count
    data: bytes


class Batch(Order, frozen=True):
    tasks: Numbers


class Drop(Order, frozen=True):
    """Do not start these."""

    tasks: Numbers


class Cancel(Order, frozen=True):
    """Drop these, even if they have started."""

    tasks: Numbers


class Hint(Order, frozen=True):
    """This peer has tasks to spare."""

    endpoint: Text
    peer_boot: Count


class Ping(Order, frozen=True):
    pass


class Close(Order, frozen=True):
    pass


class Report(_Message, frozen=True):
    """From a worker to a coordinator."""

    run: Count
    boot: Count
    serial: Count
    echo: Count
    """The serial of the latest order that it had seen."""


class Loading(Report, frozen=True):
    """The heartbeat until a worker can train. It acknowledges chunks."""

    received: Count


class Holding(Report, frozen=True):
    """The heartbeat from then on, also sent by both sides of a steal."""

    tasks: Numbers
    """All that it holds: first what is training, then its queue."""
    slices: tuple[tuple[Count, Seconds], ...]
    """Of each slice that is training, in that order: how many tasks it has, and its age to the second."""
    stolen: Count
    """How many it has taken from peers since its last heartbeat."""


class Trained(Report, frozen=True):
    tasks: Numbers
    numbers: bytes
    """As `Outcomes.to_bytes` gives them."""
    failures: tuple[tuple[Count, Text], ...]
    seconds: Seconds


class Refusal(Report, frozen=True):
    reason: Text
    lasting: bool
    """Whether asking again is pointless until the worker restarts."""


class Forgotten(Report, frozen=True):
    """It knows no such run: it has restarted, or had given up on the coordinator."""


class Leaving(Report, frozen=True):
    pass


class Steal(_Message, frozen=True):
    run: Count
    boot: Count
    """The victim's."""


class Loot(_Message, frozen=True):
    run: Count
    boot: Count
    """The victim's."""
    tasks: Numbers


Request: TypeAlias = Hello | Open | Chunk | Batch | Drop | Cancel | Hint | Ping | Close | Steal
"""What the side that dialled may say."""
Reply: TypeAlias = About | Objection | Loading | Holding | Trained | Refusal | Forgotten | Leaving | Loot
"""What the side that listens may say."""


Decoded = TypeVar("Decoded")


class OtherProtocol(Malformed):
    pass


def encode(message: Request | Reply) -> bytes:
    return msgspec.msgpack.encode((PROTOCOL, message), enc_hook=_from_numbers)


def decode_request(raw: bytes) -> Request:
    request: Request = _decode(raw, _REQUESTS)
    return request


def decode_reply(raw: bytes) -> Reply:
    reply: Reply = _decode(raw, _REPLIES)
    return reply


def sendable(text: str) -> str:
    """Cut to the length that a message allows, without what UTF-8 cannot spell."""
    return text[:LONGEST_TEXT].encode(errors="replace").decode()


def _decode(raw: bytes, decoder: msgspec.msgpack.Decoder[Decoded]) -> Decoded:
    try:
        protocol, body = _ENVELOPES.decode(raw)
        if protocol != PROTOCOL:
            raise OtherProtocol(f"it speaks protocol {protocol}, not {PROTOCOL}")
        return decoder.decode(body)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise Malformed(str(error)) from error


def _from_numbers(tasks: Any) -> bytes:
    return bytes(tasks.astype("<i8", copy=False).tobytes())


def _to_numbers(_kind: type, raw: Any) -> Any:
    return np.frombuffer(raw, "<i8").astype(np.int64)


# The envelope is the same in every release, so that any two can tell each other that they differ.
_ENVELOPES = msgspec.msgpack.Decoder(tuple[int, msgspec.Raw])
_REQUESTS = msgspec.msgpack.Decoder(Request, dec_hook=_to_numbers)
_REPLIES = msgspec.msgpack.Decoder(Reply, dec_hook=_to_numbers)


Fields: TypeAlias = tuple[Tasks, bytes, tuple[tuple[int, str], ...], float]
"""What a `Trained` holds besides its header."""


def fits_a_reply(tasks: Tasks, schema: Schema) -> Bools:
    """Whether a worker could send each task's outcome."""

    def size(shapes: Shapes) -> int:
        return 8 * sum(map(math.prod, shapes.values()))

    room = MAX_REPLY_BYTES - CHUNK_BYTES - size(schema.shapes)
    too_large = [task for task, shapes in schema.extras.items() if size(shapes) > room]
    return ~np.isin(tasks, too_large) if room >= 0 else np.zeros(len(tasks), np.bool_)


def pack_outcomes(outcomes: Outcomes, seconds: float) -> Iterator[Fields]:
    named = [outcomes.arrays, *outcomes.extras.values()]
    size = outcomes.tasks.nbytes + sum(array.nbytes for arrays in named for array in arrays.values())
    size += sum(map(len, outcomes.failures.values()))
    if size > CHUNK_BYTES and len(outcomes) > 1:
        half = len(outcomes) // 2
        for part in (outcomes.select(slice(half)), outcomes.select(slice(half, None))):
            yield from pack_outcomes(part, seconds * len(part) / len(outcomes))
    else:
        failures = tuple((task, sendable(reason)) for task, reason in outcomes.failures.items())
        yield outcomes.tasks, outcomes.to_bytes(), failures, seconds


def unpack_outcomes(message: Trained, schema: Schema) -> Outcomes:
    """Raises Malformed."""
    if not len(message.tasks):
        raise Malformed("it lists no task")
    return Outcomes.from_bytes(message.tasks, dict(message.failures), message.numbers, schema)


SHORT_SECONDS = 0.05
LONG_SECONDS = 0.45
ENOUGH_GRAINS = 8


def slice_size(pace: Pace, grain: int) -> int:
    """How many tasks a worker's thread trains and reports at once. Both ends need to know.

    Few, so that outcomes come soon, but enough to share the cost of a message.
    """
    return max(
        pace.tasks_in(SHORT_SECONDS, grain), min(pace.tasks_in(LONG_SECONDS, grain), ENOUGH_GRAINS * grain)
    )
