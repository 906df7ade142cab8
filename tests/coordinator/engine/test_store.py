import errno
import pathlib
from collections import Counter

import numpy as np
import pytest
from click.testing import CliRunner

import fullrobin
from fullrobin.cli import cli
from fullrobin.common.errors import InputError

from support.sites import sites


def answer(result):
    return result.to_pandas().to_csv(), result.summary


@pytest.mark.parametrize("search", ["complete", "hansel", "sample"])
def test_a_flipped_bit_or_a_cut_is_harmless_or_refused_as_damage(search, tmp_path):
    expected = answer(fullrobin.round_robin(*sites(groups=7), test=[8], search=search, out=tmp_path))
    sound, random, seen = (tmp_path / "run.sqlite").read_bytes(), np.random.default_rng(0), Counter()
    # Most of a small file is empty, so half of the flips are aimed at bytes that are in use.
    in_use = np.flatnonzero(np.frombuffer(sound, np.uint8))
    for trial in range(200):
        damaged = bytearray(sound)
        if trial % 5:
            place = random.choice(in_use) if trial % 2 else random.integers(len(sound))
            damaged[place] ^= 1 << random.integers(8)
        else:
            del damaged[random.integers(len(sound)) :]
        (tmp_path / "run.sqlite").write_bytes(damaged)
        try:
            assert answer(fullrobin.Result.load(tmp_path)) == expected
            seen["harmless"] += 1
        except InputError as error:
            assert "damaged" in str(error)
            seen["refused"] += 1
    assert min(seen["harmless"], seen["refused"]) > 10


def test_every_bit_of_the_files_header_is_harmless_or_refused(tmp_path):
    expected = fullrobin.round_robin(*sites(groups=3), test=[4], out=tmp_path).summary
    sound = (tmp_path / "run.sqlite").read_bytes()
    for place in range(16, 108):
        damaged = bytearray(sound)
        damaged[place] ^= 1 << place % 8
        (tmp_path / "run.sqlite").write_bytes(damaged)
        try:
            assert fullrobin.Result.load(tmp_path).summary == expected
        except InputError as error:
            assert "damaged" in str(error)


def test_a_read_only_folder_still_gives_its_answer(tmp_path, monkeypatch):
    fullrobin.round_robin(*sites(groups=3), test=[4], out=tmp_path)
    shown = CliRunner().invoke(cli, ["report", str(tmp_path)]).stdout
    opened = pathlib.Path.open

    def read_only(path, mode="r", *rest, **named):
        """Permissions would not stop root."""
        if "w" in mode:
            raise OSError(errno.EROFS, "Read-only file system")
        return opened(path, mode, *rest, **named)

    monkeypatch.setattr(pathlib.Path, "open", read_only)
    done = CliRunner().invoke(cli, ["report", str(tmp_path)])
    assert done.exit_code == 0 and "read-only" in done.stderr
    assert done.stdout.splitlines()[:3] == shown.splitlines()[:3] and "report.html" not in done.stdout
