"""The key file that makes a cluster, and the CURVE keys that come from it.

A key file is 32 random bytes and nothing else. Neither that nor the derivation may ever change.
"""

import hashlib
import os
import secrets
from dataclasses import dataclass, field
from pathlib import Path

import platformdirs
import zmq
from zmq.utils import z85

from fullrobin.common.errors import FullrobinError, InputError

KEY_BYTES = 32


@dataclass(frozen=True)
class Pair:
    public: bytes
    secret: bytes = field(repr=False)


@dataclass(frozen=True)
class Keys:
    server: Pair
    client: Pair
    fingerprint: str
    """Tells keys apart, and gives nothing of them away."""
    announcing: bytes = field(repr=False)

    def vouch_for(self, endpoint: str) -> str:
        """What shows that a holder of the key announced this endpoint. It is good for nothing else."""
        return _derive(self.announcing, endpoint.encode())[:16].hex()


def key_path(given: Path | None) -> Path:
    named = given or os.environ.get("FULLROBIN_KEY")
    usual = platformdirs.user_config_path("fullrobin", appauthor=False) / "cluster.key"
    return Path(named or usual).expanduser()


def make_key(path: Path) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(secrets.token_bytes(KEY_BYTES))
    except OSError as error:
        if isinstance(error, FileExistsError) and path.exists():
            raise InputError(
                f"{path} already exists, and is left as it is. For a new key, name another file."
            ) from error
        raise InputError(f"Cannot write the key {path}: {error.strerror}.") from error


def load_keys(given: Path | None) -> Keys:
    path = key_path(given)
    try:
        with path.open("rb") as file:
            key = file.read(KEY_BYTES + 1)
    except FileNotFoundError as error:
        raise InputError(
            f"There is no cluster key at {path}. Make one with `fullrobin keygen` on one machine, and copy "
            "it to the others. If yours is elsewhere, name it with --key or FULLROBIN_KEY."
        ) from error
    except OSError as error:
        raise InputError(f"Cannot read the key {path}: {error.strerror}.") from error
    if len(key) != KEY_BYTES:
        raise InputError(
            f"{path} is not a cluster key, which is exactly {KEY_BYTES} bytes long. Make one with "
            "`fullrobin keygen`, and copy it as a file: pasting it as text damages it."
        )
    if not zmq.has("curve"):
        raise FullrobinError(
            "This build of pyzmq cannot encrypt (it lacks CURVE), so no connection would be safe. "
            "Replace it: pip install --force-reinstall --only-binary :all: pyzmq"
        )
    fingerprint = _derive(key, b"fingerprint")[:4].hex()
    return Keys(_pair(key, b"server"), _pair(key, b"client"), fingerprint, _derive(key, b"announcing"))


def _pair(key: bytes, label: bytes) -> Pair:
    secret = z85.encode(_derive(key, label))
    return Pair(zmq.curve_public(secret), secret)


def _derive(key: bytes, label: bytes) -> bytes:
    return hashlib.blake2b(b"fullrobin " + label, key=key, digest_size=32).digest()
