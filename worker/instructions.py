"""What a worker's state machine asks of the server around it."""

from dataclasses import dataclass
from typing import TypeAlias

from fullrobin.common.arrays import Tasks
from fullrobin.common.wire.messages import Reply, Steal


@dataclass(slots=True)
class Answer:
    """Send on a connection that the other side made. If it is gone, call `disconnected`."""

    route: bytes
    message: Reply


@dataclass(slots=True)
class AskPeer:
    endpoint: str
    message: Steal


@dataclass(slots=True)
class HangUp:
    endpoint: str


@dataclass(slots=True)
class Load:
    """Make ready to train this workload, then call `loaded` or `load_failed`."""

    slot: int
    """Names one opening of a run: a run that is dropped and opened again gets another."""
    blob: bytes
    digest: str


@dataclass(slots=True)
class Unload:
    """Stop the slot's trainings and let go of its data."""

    slot: int


@dataclass(slots=True)
class Train:
    """Train on one free thread, then call `finished`, even if the slot was unloaded meanwhile."""

    slot: int
    ticket: int
    tasks: Tasks


@dataclass(slots=True)
class Log:
    text: str


Instruction: TypeAlias = Answer | AskPeer | HangUp | Load | Unload | Train | Log
