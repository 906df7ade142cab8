"""The worker's socket loop: it feeds events to the state machine, and carries out its instructions."""

import operator
import secrets
import sys
import time
from collections.abc import Callable
from contextlib import suppress

import psutil

from fullrobin.common import VERSION
from fullrobin.common.errors import Malformed
from fullrobin.common.wire.keys import Keys
from fullrobin.common.wire.messages import (
    MAX_REQUEST_BYTES,
    Loot,
    Objection,
    decode_reply,
    decode_request,
    encode,
    sendable,
)
from fullrobin.common.wire.sockets import Dialler, Listener, Mailbox, Switchboard
from fullrobin.worker.state import (
    Abandon,
    Answer,
    AskPeer,
    HangUp,
    Instruction,
    Load,
    Log,
    Train,
    Unload,
    WorkerState,
)
from fullrobin.worker.trainers import Trainers

NICENESS = 10


def lower_priority() -> None:
    """Let the machine's own user go first. Threads and child processes started later inherit it."""
    process = psutil.Process()
    if sys.platform == "win32":
        process.nice(psutil.BELOW_NORMAL_PRIORITY_CLASS)
    else:
        process.nice(max(process.nice(), NICENESS))


class Server:
    def __init__(
        self, endpoint: str, keys: Keys, threads: int, allowed: tuple[str, ...], log: Callable[[str], None]
    ) -> None:
        self._log = log
        self._state = WorkerState(secrets.randbits(63), threads, allowed)
        self._board = Switchboard(keys)
        self._listener = Listener(self._board, endpoint, self._on_request)
        self.endpoint = self._listener.endpoint
        # A peer that cannot be reached needs no handling: the coordinator will move its tasks instead.
        self._peers = Dialler(self._board, self._on_reply, lambda endpoint, why: None)
        self._mailbox: Mailbox[Callable[[], None]] = Mailbox(self._board, operator.call)
        self._trainers = Trainers(self._state, self._mailbox.post)

    def serve(self) -> None:
        """Returns after `leave`."""
        try:
            while not self._state.has_left:
                self._board.read(self._board.wait(0.2))
                self._listener.cut_off_floods()
                self._state.tick(time.monotonic())
                for instruction in self._state.instructions():
                    self._carry_out(instruction)
        finally:
            self._peers.close()
            self._listener.close()
            self._board.close()
            self._trainers.close()
            self._mailbox.close()

    def leave(self) -> None:
        """Safe in a signal handler, and on any thread."""
        self._mailbox.post(lambda: self._state.leave(time.monotonic()))

    def _on_request(self, route: bytes, raw: bytes) -> None:
        try:
            if len(raw) > MAX_REQUEST_BYTES:
                raise Malformed(f"it is larger than {MAX_REQUEST_BYTES:,} bytes")
            self._state.receive(route, decode_request(raw), time.monotonic())
        except Malformed as error:
            reason = sendable(f"fullrobin {VERSION} cannot read the message: {error}")
            self._listener.send(route, encode(Objection(reason)))

    def _on_reply(self, _endpoint: str, raw: bytes) -> None:
        with suppress(Malformed):
            if isinstance(reply := decode_reply(raw), Loot):
                self._state.receive_loot(reply)

    def _carry_out(self, instruction: Instruction) -> None:
        match instruction:
            case Train():
                self._trainers.train(instruction)
            case Answer():
                if not self._listener.send(instruction.route, encode(instruction.message)):
                    self._state.disconnected(instruction.route, time.monotonic())
            case AskPeer():
                self._peers.send(instruction.endpoint, encode(instruction.message))
            case HangUp():
                self._peers.hang_up(instruction.endpoint)
            case Abandon():
                self._trainers.abandon(instruction.ticket)
            case Load():
                self._trainers.load(instruction)
            case Unload():
                self._trainers.unload(instruction.slot)
            case Log():
                self._log(instruction.text)
