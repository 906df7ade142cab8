"""The key file, as people make it and get it wrong."""

import os

import pytest

from fullrobin.common.errors import FullrobinError, InputError
from fullrobin.common.wire.keys import load_keys

from support.commands import fullrobin


def test_keygen_makes_a_private_key_and_never_overwrites_one(tmp_path):
    path = tmp_path / "new" / "cluster.key"
    assert fullrobin("keygen", FULLROBIN_KEY=str(path)).returncode == 0
    key = path.read_bytes()
    assert len(key) == 32 and (os.name != "posix" or path.stat().st_mode & 0o777 == 0o600)
    again = fullrobin("keygen", path)
    assert again.returncode == 2 and "already exists" in again.stderr
    assert fullrobin("keygen", path, "--if-missing").returncode == 0 and path.read_bytes() == key


def test_a_key_file_means_the_same_in_every_release(tmp_path):
    (tmp_path / "key").write_bytes(bytes(range(32)))
    keys = load_keys(tmp_path / "key")
    assert keys.fingerprint == "6df8b7bf"
    assert keys.server.public == b"3/DBnYYr!Z+?j3Qds>NcP2pb7BbfJEGB$:g(f+c*"
    assert keys.client.public == b"65TLjlu66qj*9:s2-CO37*:!8}XPQ&rOmJ%/D0x&"


@pytest.mark.parametrize("command", ["worker", "status", "demo --workers 127.0.0.1:1"])
def test_a_missing_key_says_how_to_make_one(tmp_path, command):
    done = fullrobin(*command.split(), cwd=tmp_path, FULLROBIN_KEY=str(tmp_path / "absent"))
    assert done.returncode == 2 and "fullrobin keygen" in done.stderr and not list(tmp_path.iterdir())


@pytest.mark.parametrize("content", [b"", bytes(31), bytes(32) + b"\n"])
def test_a_damaged_key_is_refused(tmp_path, content):
    (tmp_path / "key").write_bytes(content)
    with pytest.raises(InputError, match="not a cluster key"):
        load_keys(tmp_path / "key")


def test_a_build_without_curve_stops(tmp_path, monkeypatch):
    (tmp_path / "key").write_bytes(bytes(32))
    monkeypatch.setattr("zmq.has", lambda feature: False)
    with pytest.raises(FullrobinError, match="CURVE"):
        load_keys(tmp_path / "key")
