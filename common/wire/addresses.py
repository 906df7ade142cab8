"""Addresses as people type them, and looking up the numeric endpoints that are dialled."""

import ipaddress
import re
import socket
from dataclasses import dataclass
from pathlib import Path

from fullrobin.common.errors import InputError

DEFAULT_PORT = 7420
LOOPBACK = "127.0.0.1"
MAX_WORKERS = 1000

_FORM = re.compile(
    r"(?:tcp://)?(?:(?P<user>\w[\w.-]*)@)?"
    r"(?:(?P<host>\w[\w.-]*|\*)?|\[(?P<bracketed>[0-9a-f:.]+)\])(?::(?P<port>[0-9]{1,5}))?",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Address:
    host: str
    port: int = DEFAULT_PORT
    login: str = ""
    """[USER@]HOST for ssh, so that one list both starts workers and dials them. Its aliases have case."""

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


class _Auto(Address):
    def __str__(self) -> str:
        return self.host


AUTO = _Auto("auto")
"""In a list of workers, all those that announce themselves. A host of that name is `auto:7420`."""


def parse_address(text: str) -> Address:
    """A port alone means this machine."""
    text = text.strip()
    spelt_out = f":{text}" if text.isdecimal() else f"[{text}]" if _is_bare_ipv6(text) else text
    form = _FORM.fullmatch(spelt_out)
    if not text or not form or int(form["port"] or 0) > 65535:
        raise InputError(f"{text!r} is not an address. Write HOST or HOST:PORT, with a port up to 65535.")
    host = (form["host"] or form["bracketed"] or LOOPBACK).replace("*", "0.0.0.0")
    login = f"{form['user']}@{host}" if form["user"] else host
    return Address(host.lower(), int(form["port"] or DEFAULT_PORT), login)


def parse_workers(text: str) -> list[Address]:
    """Addresses between commas or spaces, and those of any `@FILE` among them, each once."""
    words = []
    for part in map(str.strip, text.split(",")):
        words += _words_in(Path(part[1:]).expanduser()) if part.startswith("@") else part.split()
    listed = (AUTO if word.lower() == AUTO.host else parse_address(word) for word in words)
    addresses = list({str(address): address for address in listed}.values())
    if not addresses:
        raise InputError(f"--workers {text!r} names no worker. Give HOST[:PORT],..., @FILE or auto.")
    if len(addresses) > MAX_WORKERS:
        raise InputError(f"--workers names {len(addresses):,} workers, and the most is {MAX_WORKERS:,}.")
    for address in addresses:
        if not address.port:
            raise InputError(f"No worker is at {address}. Give the port that it printed when it started.")
    return addresses


def resolve(address: Address) -> list[str]:
    """A name's endpoints. It can be slow, and raises OSError.

    IPv6 counts only where there is no IPv4, or a machine with both would look like two.
    """
    try:
        found = socket.getaddrinfo(address.host, address.port, type=socket.SOCK_STREAM)
    except UnicodeError as error:
        raise OSError(0, "it is not a valid name") from error
    preferred = [entry for entry in found if entry[0] == socket.AF_INET] or found
    return sorted({str(Address(str(entry[4][0]), address.port)) for entry in preferred})


def is_endpoint(text: str) -> bool:
    """Whether it is a numeric address and a port, which is all that may be handed to a socket."""
    try:
        address = parse_address(text)
        ipaddress.ip_address(address.host)
    except ValueError:
        return False
    return str(address) == text and address.port > 0


def is_loopback(endpoint: str) -> bool:
    return endpoint.startswith(("127.", "[::1]", "localhost:"))


def _is_bare_ipv6(text: str) -> bool:
    return text.count(":") > 1 and not {"[", "/"} & set(text)


def _words_in(path: Path) -> list[str]:
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except OSError as error:
        raise InputError(f"Cannot read the list of workers {path}: {error.strerror}.") from error
    except UnicodeError as error:
        raise InputError(f"The list of workers {path} is not UTF-8 text. Save it as that.") from error
    return [word for line in lines for word in line.partition("#")[0].replace(",", " ").split()]
