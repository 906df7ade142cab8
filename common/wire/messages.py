"""Everything that is said on the wire. docs/protocol.md says when, and why.

Any message may be lost, repeated or late. So none is ever resent as such: each side keeps saying how things
stand, and the coordinator's ledger makes up the difference.
"""

from typing import TYPE_CHECKING, Annotated, TypeAlias

import numpy as np
from msgspec import Meta, Struct

PROTOCOL = 2
"""Raise this whenever a message changes its form or its meaning."""

BEAT_SECONDS = 1.0
CHUNK_BYTES = 512 * 1024
MAX_WORKLOAD_BYTES = 2 * 1024**3
MAX_HELD = 65_536
"""The most tasks that a coordinator gives one worker at a time."""
MAX_REQUEST_BYTES = 2 * 1024**2
"""The largest message that a worker takes."""
MAX_REPLY_BYTES = 64 * 1024**2
"""The largest that it sends. Only a single task's detail makes one much larger than a chunk."""
LONGEST_TEXT = 2000

if TYPE_CHECKING:
    from fullrobin.common.arrays import Tasks as Numbers
else:
    Numbers = np.ndarray  # The codec needs a plain class.

Count: TypeAlias = Annotated[int, Meta(ge=0, le=2**63 - 1)]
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


class Chunk(Order, frozen=True):
    offset: Count
    data: bytes


class Batch(Order, frozen=True):
    tasks: Numbers


class Drop(Order, frozen=True):
    """Do not start these."""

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
    started: Count
    """How many of them are training."""
    stolen: Count
    """How many it has taken from peers since its last heartbeat."""


class Trained(Report, frozen=True):
    tasks: Numbers
    numbers: bytes
    """As `Outcomes.to_bytes` gives them."""
    failures: tuple[tuple[Count, Text], ...]
    seconds: Annotated[float, Meta(ge=0, le=1e9)]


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


Request: TypeAlias = Hello | Open | Chunk | Batch | Drop | Hint | Ping | Close | Steal
"""What the side that dialled may say."""
Reply: TypeAlias = About | Objection | Loading | Holding | Trained | Refusal | Forgotten | Leaving | Loot
"""What the side that listens may say."""
