"""Looking up workers' names, on threads of their own, since one slow lookup would stall every socket."""

import threading
from collections.abc import Callable
from dataclasses import dataclass

from fullrobin.common.wire.addresses import Address, is_endpoint, resolve

REPEAT_SECONDS = 3.0
"""A name can gain addresses during a run, as it does when containers are added."""
MOST_THREADS = 32


@dataclass(frozen=True)
class Lookup:
    name: str
    endpoints: list[str] | OSError


def keep_looking_up(addresses: list[Address], tell: Callable[[Lookup], None], stop: threading.Event) -> None:
    """Returns at once. Numeric addresses are told once, and names again and again until `stop`."""
    names = []
    for address in addresses:
        if is_endpoint(str(address)):
            tell(Lookup(str(address), [str(address)]))
        else:
            names.append(address)
    for first in range(min(len(names), MOST_THREADS)):
        share = names[first::MOST_THREADS]
        threading.Thread(target=_look_up, args=(share, tell, stop), name="lookup", daemon=True).start()


def _look_up(addresses: list[Address], tell: Callable[[Lookup], None], stop: threading.Event) -> None:
    while not stop.is_set():
        for address in addresses:
            try:
                tell(Lookup(str(address), resolve(address)))
            except OSError as error:
                tell(Lookup(str(address), error))
        stop.wait(REPEAT_SECONDS)
