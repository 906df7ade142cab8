"""The encrypted sockets: one that listens, and those that dial. One thread owns them all."""

import errno
import math
import secrets
import socket
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, auto
from queue import Empty, SimpleQueue
from typing import Any, Generic, TypeAlias, TypeVar

import zmq
from zmq.utils import z85
from zmq.utils.monitor import parse_monitor_message

from fullrobin.common.errors import FullrobinError
from fullrobin.common.wire.addresses import MAX_WORKERS, is_loopback, parse_address
from fullrobin.common.wire.keys import Keys
from fullrobin.common.wire.messages import MAX_REPLY_BYTES, MAX_REQUEST_BYTES

Item = TypeVar("Item")
Socket: TypeAlias = "zmq.Socket[bytes]"

_DOMAIN = b"fullrobin"
_LINGER_MILLISECONDS = 500
_MOST_AT_A_TIME = 64
"""Messages read from one socket before the others, and the clock, get a turn."""
_MOST_UNREAD_BYTES = 8 * MAX_REQUEST_BYTES
_FRAMING_BYTES = 42
"""The most that ZMTP and CURVE add to a frame."""
_BYTES_RECEIVED = slice(128, 136)
"""Where Linux's `tcp_info` has them."""
_NO_WAY = (errno.EHOSTUNREACH, errno.ENETUNREACH, errno.EHOSTDOWN, errno.ETIMEDOUT, errno.EADDRNOTAVAIL)


class Break(Enum):
    """Why a dialled connection ended."""

    CLOSED_PORT = auto()
    UNREACHABLE = auto()
    HANDSHAKE = auto()
    DISCONNECTED = auto()


_BREAKS: dict[int, Break] = {
    zmq.EVENT_CONNECT_RETRIED: Break.CLOSED_PORT,
    zmq.EVENT_HANDSHAKE_FAILED_NO_DETAIL: Break.HANDSHAKE,
    zmq.EVENT_HANDSHAKE_FAILED_PROTOCOL: Break.HANDSHAKE,
    zmq.EVENT_HANDSHAKE_FAILED_AUTH: Break.HANDSHAKE,
    zmq.EVENT_DISCONNECTED: Break.DISCONNECTED,
}


class Switchboard:
    """Waits on many sockets, and calls the reader of each that has something."""

    def __init__(self, keys: Keys) -> None:
        self.keys = keys
        self.context = zmq.Context()
        self.context.set(zmq.MAX_SOCKETS, min(4 * MAX_WORKERS, int(self.context.get(zmq.SOCKET_LIMIT))))
        self._poller = zmq.Poller()
        self._readers: dict[Any, Callable[[], None]] = {}
        _allow_open_files(6 * MAX_WORKERS)

    def watch(self, source: "Socket | int", reader: Callable[[], None]) -> None:
        self._poller.register(source, zmq.POLLIN)
        self._readers[source] = reader

    def forget(self, source: Socket) -> None:
        self._poller.unregister(source)
        del self._readers[source]

    def wait(self, seconds: float) -> list[Any]:
        """The sources that have something. It waits 0.2 s at most: on Windows a wait holds back Ctrl-C."""
        return [source for source, _ in self._poller.poll(math.ceil(1000 * min(max(seconds, 0), 0.2)))]

    def read(self, sources: list[Any]) -> None:
        for source in sources:
            if source in self._readers:  # An earlier reader may have closed it.
                self._readers[source]()

    def close(self) -> None:
        self.context.destroy()


class Mailbox(Generic[Item]):
    """Carries items from any thread, or a signal handler, to the thread that owns the sockets."""

    def __init__(self, board: Switchboard, on_item: Callable[[Item], None]) -> None:
        self._items: SimpleQueue[Item] = SimpleQueue()
        self._on_item = on_item
        self._ear, self._bell = socket.socketpair()
        self._bell.setblocking(False)
        board.watch(self._ear.fileno(), self._read)

    def post(self, item: Item) -> None:
        self._items.put(item)
        with suppress(OSError):  # It is ringing already, or nobody is left to hear.
            self._bell.send(b"!")

    def close(self) -> None:
        self._ear.close()
        self._bell.close()

    def _read(self) -> None:
        self._ear.recv(4096)
        with suppress(Empty):
            while True:
                self._on_item(self._items.get_nowait())


class Listener:
    """Takes connections from holders of the key. A route names one of them for as long as it lasts."""

    def __init__(self, board: Switchboard, endpoint: str, on_message: Callable[[bytes, bytes], None]) -> None:
        self._on_message, self._client_key = on_message, z85.decode(board.keys.client.public)
        # ZeroMQ asks at this address who may come in. pyzmq's own authenticator cannot run on Windows.
        self._authenticator = board.context.socket(zmq.REP)
        self._authenticator.bind("inproc://zeromq.zap.01")
        self._socket = router = board.context.socket(zmq.ROUTER)
        router.curve_secretkey, router.curve_server = board.keys.server.secret, True
        # Without these two, whoever knows the server's public key gets in if the authenticator is away.
        router.zap_domain = _DOMAIN
        router.set(zmq.ZAP_ENFORCE_DOMAIN, 1)
        router.router_mandatory = True
        router.ipv6, router.linger, router.sndhwm = endpoint.startswith("["), _LINGER_MILLISECONDS, 10_000
        # A little too much is answered with a refusal. Far too much ends the connection unread.
        router.maxmsgsize, router.rcvhwm = 4 * MAX_REQUEST_BYTES, _MOST_AT_A_TIME
        router.tcp_keepalive = 1  # Or a coordinator that lost power would keep its connection for ever.
        self._monitor = router.get_monitor_socket(zmq.EVENT_ACCEPTED | zmq.EVENT_DISCONNECTED)
        self._bytes_read: dict[int, int] = {}
        """By each connection's file descriptor."""
        self._next_check = 0.0
        try:
            router.bind(f"tcp://{endpoint}")
        except zmq.ZMQError as error:
            self.close()
            raise FullrobinError(
                f"Cannot listen on {endpoint}: {zmq.strerror(error.errno or 0)}. "
                "Give --listen an address of this machine and a free port."
            ) from error
        self.endpoint = router.get_string(zmq.LAST_ENDPOINT).removeprefix("tcp://")
        board.watch(self._authenticator, self._authenticate)
        board.watch(self._monitor, self._note_connections)
        board.watch(router, self._read)

    def cut_off_floods(self) -> None:
        """Call it often. It ends a connection that has sent far more than has come out as whole messages.

        ZeroMQ limits a frame, but gathers any number of them into one message before it says a word.
        """
        if sys.platform != "linux" or time.monotonic() < self._next_check:
            return
        self._next_check = time.monotonic() + 0.05
        for descriptor, read in self._bytes_read.items():
            with (
                suppress(OSError),
                socket.fromfd(descriptor, socket.AF_INET, socket.SOCK_STREAM) as connection,
            ):
                info = connection.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, _BYTES_RECEIVED.stop)
                if int.from_bytes(info[_BYTES_RECEIVED], sys.byteorder) - read > _MOST_UNREAD_BYTES:
                    connection.shutdown(socket.SHUT_RDWR)

    def send(self, route: bytes, raw: bytes) -> bool:
        """False if that connection is gone."""
        try:
            self._socket.send_multipart([route, raw], zmq.NOBLOCK)
        except zmq.ZMQError as error:
            return error.errno == zmq.EAGAIN  # A full queue loses the message, as a network might.
        return True

    def close(self) -> None:
        self._socket.disable_monitor()
        self._monitor.close(0)
        self._socket.close()
        self._authenticator.close(0)

    def _authenticate(self) -> None:
        """Answer in the ZeroMQ Authentication Protocol (RFC 27)."""
        for version, request, *_, mechanism, key in _waiting(self._authenticator, _MOST_AT_A_TIME):
            is_ours = mechanism == b"CURVE" and secrets.compare_digest(key, self._client_key)
            self._authenticator.send_multipart(
                [version, request, b"200" if is_ours else b"400", b"", b"", b""]
            )

    def _note_connections(self) -> None:
        for event in map(parse_monitor_message, _waiting(self._monitor, sys.maxsize)):
            if event["event"] == zmq.EVENT_ACCEPTED:
                self._bytes_read[int(event["value"])] = 0
            else:
                self._bytes_read.pop(int(event["value"]), None)

    def _read(self) -> None:
        for _ in range(_MOST_AT_A_TIME):
            try:
                route, *frames = self._socket.recv_multipart(zmq.NOBLOCK, copy=False)
            except zmq.Again:
                return
            if isinstance(descriptor := frames[0].get(zmq.SRCFD), int) and descriptor in self._bytes_read:
                self._bytes_read[descriptor] += sum(len(frame) + _FRAMING_BYTES for frame in frames)
            self._on_message(route.bytes, frames[0].bytes)


class _Probe:
    """A plain connection to the same address, since ZeroMQ does not say why its own could not be made."""

    def __init__(self, endpoint: str) -> None:
        address = parse_address(endpoint)
        self._socket, self._error = None, 0
        if not is_loopback(endpoint):
            with suppress(OSError):
                self._socket = socket.socket(socket.AF_INET6 if ":" in address.host else socket.AF_INET)
                self._socket.setblocking(False)
                self._error = self._socket.connect_ex((address.host, address.port))

    def finds_no_way(self) -> bool:
        later = self._socket.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR) if self._socket else 0
        return (later or self._error) in _NO_WAY

    def close(self) -> None:
        if self._socket:
            self._socket.close()
        self._socket = None


@dataclass(frozen=True)
class _Link:
    dealer: Socket
    monitor: Socket
    probe: _Probe


class Dialler:
    """Connections to workers, each made by the first message that needs it.

    A socket serves one connection and is never redialled, so old mail cannot reach a restarted worker.
    """

    def __init__(
        self,
        board: Switchboard,
        on_message: Callable[[str, bytes], None],
        on_break: Callable[[str, Break], None],
    ) -> None:
        self._board, self._on_message, self._on_break = board, on_message, on_break
        self._links: dict[str, _Link] = {}

    def send(self, endpoint: str, raw: bytes) -> None:
        link = self._links.get(endpoint) or self._dial(endpoint)
        with suppress(zmq.Again):
            link.dealer.send(raw, zmq.NOBLOCK)

    def hang_up(self, endpoint: str, linger: int = 0) -> None:
        if link := self._links.pop(endpoint, None):
            link.probe.close()
            link.dealer.disable_monitor()  # First, because an event with no reader blocks every socket.
            for end in (link.dealer, link.monitor):
                self._board.forget(end)
                end.close(linger)

    def close(self, flush: frozenset[str] = frozenset()) -> None:
        """Mail for the endpoints in `flush` gets a moment to leave."""
        for endpoint in list(self._links):
            self.hang_up(endpoint, _LINGER_MILLISECONDS if endpoint in flush else 0)

    def _dial(self, endpoint: str) -> _Link:
        keys = self._board.keys
        dealer = self._board.context.socket(zmq.DEALER)
        dealer.curve_serverkey = keys.server.public
        dealer.curve_publickey, dealer.curve_secretkey = keys.client.public, keys.client.secret
        dealer.ipv6, dealer.maxmsgsize = endpoint.startswith("["), MAX_REPLY_BYTES
        # Not -1 for "never", with which a break also discards the last messages before it.
        dealer.reconnect_ivl = 3_600_000
        monitor = dealer.get_monitor_socket(sum(_BREAKS), f"inproc://{secrets.token_hex(8)}")
        link = self._links[endpoint] = _Link(dealer, monitor, _Probe(endpoint))
        self._board.watch(dealer, lambda: self._read(endpoint, link, _MOST_AT_A_TIME))
        self._board.watch(monitor, lambda: self._broke(endpoint, link))
        dealer.connect(f"tcp://{endpoint}")
        return link

    def _read(self, endpoint: str, link: _Link, most: int) -> None:
        for raw, *_ in _waiting(link.dealer, most):
            link.probe.close()
            self._on_message(endpoint, raw)

    def _broke(self, endpoint: str, link: _Link) -> None:
        why = _BREAKS[parse_monitor_message(link.monitor.recv_multipart())["event"]]
        if why is Break.CLOSED_PORT and link.probe.finds_no_way():
            why = Break.UNREACHABLE
        self._read(endpoint, link, sys.maxsize)  # A worker's last words come before the news of its end.
        self.hang_up(endpoint)
        self._on_break(endpoint, why)


def _waiting(source: Socket, most: int) -> Iterator[list[bytes]]:
    for _ in range(most):
        try:
            yield source.recv_multipart(zmq.NOBLOCK)
        except zmq.Again:
            return


def _allow_open_files(wanted: int) -> None:
    """A connection takes up to five, and some systems allow a process only 256 until it asks."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 <= soft < wanted:
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted if hard < 0 else min(wanted, hard), hard))
