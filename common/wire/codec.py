"""Messages to and from msgpack. Decoding runs no code, and checks the type of every field."""

from typing import Any, TypeVar

import msgspec
import numpy as np

from fullrobin.common.errors import Malformed
from fullrobin.common.wire.messages import LONGEST_TEXT, PROTOCOL, Reply, Request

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
