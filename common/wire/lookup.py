"""Finding the endpoints of listed workers, again and again while a run lasts."""

import threading
from collections.abc import Callable
from dataclasses import dataclass

from fullrobin.common.wire.addresses import AUTO, Address, is_endpoint, resolve
from fullrobin.common.wire.keys import Keys

REPEAT_SECONDS = 3.0
"""A name can gain addresses during a run, as it does when containers are added."""
MOST_THREADS = 32


@dataclass(frozen=True)
class Lookup:
    name: str
    endpoints: list[str] | OSError


class NoneAnnounced(OSError):
    """Why `auto` has no endpoints. Its `strerror` is the cause, and then what to do about it."""


Tell = Callable[[Lookup], None]


def keep_looking_up(addresses: list[Address], keys: Keys, tell: Tell, stop: threading.Event) -> None:
    """Numeric addresses are told once, and names again and again until `stop`.

    Names get threads of their own, since one slow lookup would stall every socket.
    """
    names = []
    for address in addresses:
        if address is AUTO:
            threading.Thread(target=_discover, args=(keys, tell, stop), name="discovery", daemon=True).start()
        elif is_endpoint(str(address)):
            tell(Lookup(str(address), [str(address)]))
        else:
            names.append(address)
    for first in range(min(len(names), MOST_THREADS)):
        share = names[first::MOST_THREADS]
        threading.Thread(target=_look_up, args=(share, tell, stop), name="lookup", daemon=True).start()


def _look_up(addresses: list[Address], tell: Tell, stop: threading.Event) -> None:
    while not stop.is_set():
        for address in addresses:
            try:
                tell(Lookup(str(address), resolve(address)))
            except OSError as error:
                tell(Lookup(str(address), error))
        stop.wait(REPEAT_SECONDS)


def _discover(keys: Keys, tell: Tell, stop: threading.Event) -> None:
    """Each worker is told under its own name, and `auto` is then no longer missing."""
    from fullrobin.common.wire.discovery import Browser  # zeroconf is slow to import.

    def found(endpoint: str) -> None:
        tell(Lookup(endpoint, [endpoint]))
        tell(Lookup(str(AUTO), []))

    Browser(keys, found, lambda why: tell(Lookup(str(AUTO), NoneAnnounced(0, why)))).run(stop)
