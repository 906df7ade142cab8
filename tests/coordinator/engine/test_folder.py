"""Storing a run on machines that lack something."""

import errno
import sqlite3
from functools import partial
from unittest.mock import Mock

import numpy as np
import pytest

import fullrobin
from fullrobin.common.errors import InputError
from fullrobin.coordinator.engine.folder import claimed


@pytest.mark.parametrize("code", [errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP])
def test_a_file_system_without_locks_is_named(tmp_path, monkeypatch, code):
    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", Mock(side_effect=OSError(code, "no")))
    with pytest.raises(InputError, match=r"without locks.*local disk"), claimed(tmp_path):
        pass


def test_sqlite_need_not_be_able_to_serialize(tmp_path, monkeypatch):
    """Python has these two methods only if its SQLite was built with them."""

    class Plain(sqlite3.Connection):
        serialize = deserialize = None

    monkeypatch.setattr(sqlite3, "connect", partial(sqlite3.connect, factory=Plain))
    x = np.random.default_rng(0).normal(size=(80, 2))
    result = fullrobin.round_robin(x, x[:, 0] + 5, np.arange(80) // 20, test=[3])
    result.save(tmp_path / "out")
    assert fullrobin.Result.load(tmp_path / "out").passed_share == result.passed_share
