"""Workers announce themselves on the local network by DNS-SD, and coordinators browse for them.

An announcement lists a worker's endpoints, each with a tag that only the key can make. So a coordinator dials
nothing that a stranger names, and a stranger learns no more than a scan of the ports would show.
"""

import re
import secrets
import socket
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from ipaddress import IPv4Interface, ip_address

import psutil
from zeroconf import (
    DNSQuestionType,
    ServiceBrowser,
    ServiceInfo,
    ServiceStateChange,
    Zeroconf,
)
from zeroconf import Error as ZeroconfError

from fullrobin.common.errors import InputError
from fullrobin.common.wire.addresses import Address, is_endpoint, is_loopback, parse_address
from fullrobin.common.wire.keys import Keys

SERVICE = "_fullrobin._tcp.local."
PATIENCE_SECONDS = 2.5
"""Enough for a second question, in case the first or its answer was lost."""
RENEW_SECONDS = 60.0
"""A browser soon stops asking and only listens, so it is replaced, in case an announcement was lost."""
RECHECK_SECONDS = 3.0
"""How often a worker sees whether its addresses have changed, as they do after it boots."""
MOST_ADDRESSES = 16
"""So that an announcement fits in one packet."""

_NAME = re.compile(rf"fullrobin-[0-9a-f]{{16}}\.{re.escape(SERVICE)}")
"""zeroconf raises on some other names, which would end the browsing."""
_FAILURES = (OSError, RuntimeError, ZeroconfError)
_MULTICAST = DNSQuestionType.QM
"""An answer by unicast reaches only one of the programs that share the port, and seldom ours."""


def check_announceable(endpoint: str) -> None:
    if is_loopback(endpoint) or endpoint.startswith("["):
        raise InputError(
            f"--announce needs an IPv4 address that other machines can reach, not {endpoint}. "
            "Leave out --listen, or give it 0.0.0.0:PORT."
        )


@contextmanager
def announcing(endpoint: str, keys: Keys, log: Callable[[str], None]) -> Iterator[None]:
    stop, listening = threading.Event(), parse_address(endpoint)
    thread = threading.Thread(target=_announce, args=(listening, keys, log, stop), name="announcing")
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def _announce(listening: Address, keys: Keys, log: Callable[[str], None], stop: threading.Event) -> None:
    def addresses() -> list[str]:
        own = [str(interface.ip) for interface in _interfaces()]
        return [address for address in own if listening.host in (address, "0.0.0.0")][:MOST_ADDRESSES]

    said = ""
    while not stop.is_set():
        try:
            announced = addresses()
            with _joined(announced) as network:
                # Its name is random, so there is no need to spend a second asking whether it is taken.
                network.register_service(
                    _service(announced, listening.port, keys), cooperating_responders=True
                )
                log(said := f"Announced at {', '.join(announced)}, for --workers auto.")
                while not stop.wait(RECHECK_SECONDS) and addresses() == announced:
                    pass
        except _FAILURES as error:
            if said != (complaint := f"Cannot announce this worker yet: {_reason(error)}."):
                log(said := complaint)
            stop.wait(RECHECK_SECONDS)


def _service(addresses: list[str], port: int, keys: Keys) -> ServiceInfo:
    name, endpoints = f"fullrobin-{secrets.token_hex(8)}", [f"{address}:{port}" for address in addresses]
    return ServiceInfo(
        SERVICE,
        f"{name}.{SERVICE}",
        port,
        server=f"{name}.local.",
        parsed_addresses=addresses,
        properties={endpoint: keys.vouch_for(endpoint) for endpoint in endpoints},
    )


class Browser:
    """Calls `found` with an endpoint of each worker that has the key, or `missed` with why there is none."""

    def __init__(self, keys: Keys, found: Callable[[str], None], missed: Callable[[str], None]) -> None:
        self._keys, self._found, self._missed = keys, found, missed
        self._has_found = self._saw_another_key = False

    def run(self, stop: threading.Event) -> None:
        while not stop.is_set():
            try:
                with _joined([str(interface.ip) for interface in _interfaces()]) as network:
                    browser = ServiceBrowser(network, SERVICE, [self._heard], question_type=_MULTICAST)
                    with browser:
                        if not stop.wait(PATIENCE_SECONDS) and not self._has_found:
                            self._missed(self._excuse())
                        stop.wait(RENEW_SECONDS)
            except _FAILURES as error:
                self._missed(f"workers cannot be looked for: {_reason(error)}. List them by name instead.")
                stop.wait(RECHECK_SECONDS)

    def _heard(
        self,
        zeroconf: Zeroconf,
        service_type: str,
        name: str,
        state_change: ServiceStateChange,
    ) -> None:
        if state_change is ServiceStateChange.Removed or not _NAME.fullmatch(name):
            return
        service = ServiceInfo(service_type, name)
        with suppress(ZeroconfError):  # Its thread was held up, as when a laptop sleeps.
            if not service.load_from_cache(zeroconf):
                service.request(zeroconf, 500, _MULTICAST)
        if endpoints := vouched_for(service.decoded_properties, self._keys):
            self._has_found = True
            self._found(nearest(endpoints, _interfaces()))
        elif service.properties:
            self._saw_another_key = True

    def _excuse(self) -> str:
        if self._saw_another_key:
            return (
                "only workers with another key have announced themselves. Copy one key file to every "
                "machine, and restart the workers."
            )
        return (
            "no worker has announced itself. Start them with `fullrobin worker --announce`. Announcements "
            "need UDP port 5353 open at both ends, and do not cross routers: list such workers by name."
        )


def vouched_for(tags: Mapping[str, str | None], keys: Keys) -> list[str]:
    return [
        endpoint
        for endpoint, tag in tags.items()
        if secrets.compare_digest((tag or "").encode(), keys.vouch_for(endpoint).encode())
        and is_endpoint(endpoint)
    ]


def nearest(endpoints: list[str], own: list[IPv4Interface]) -> str:
    """The likeliest to reach their worker. Every machine with Docker has one and the same address for it."""

    def doubts(endpoint: str) -> tuple[bool, bool, bool]:
        address = ip_address(parse_address(endpoint).host)
        is_own = any(address == interface.ip for interface in own)
        return is_own, all(address not in interface.network for interface in own), address.is_link_local

    return min(endpoints, key=doubts)


def _interfaces() -> list[IPv4Interface]:
    """This machine's addresses on networks that are up."""
    up = {name for name, status in psutil.net_if_stats().items() if status.isup}
    return sorted(
        IPv4Interface(f"{entry.address}/{entry.netmask or 32}")
        for name, entries in psutil.net_if_addrs().items()
        for entry in entries
        if name in up and entry.family == socket.AF_INET and not is_loopback(entry.address)
    )


def _joined(addresses: list[str]) -> Zeroconf:
    if not addresses:
        raise OSError(0, "this machine is on no IPv4 network")
    return Zeroconf(addresses)


def _reason(error: Exception) -> str:
    return getattr(error, "strerror", None) or str(error) or type(error).__name__
