"""What the scheduler asks of the socket loop around it."""

from dataclasses import dataclass
from typing import TypeAlias

from fullrobin.common.wire.messages import Request
from fullrobin.coordinator.backends.base import Delivery


@dataclass(slots=True)
class Send:
    """Dial first, if need be."""

    endpoint: str
    message: Request


@dataclass(slots=True)
class HangUp:
    endpoint: str


@dataclass(slots=True)
class Notice:
    text: str


Instruction: TypeAlias = Send | HangUp | Notice | Delivery
