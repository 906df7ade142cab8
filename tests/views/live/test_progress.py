"""The live view's frames, and what reaches terminals and logs."""

import io
import os
import re
import subprocess
import sys
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from fullrobin.coordinator.backends.base import BackendStatus, WorkerStatus
from fullrobin.coordinator.engine.progress import Progress
from fullrobin.coordinator.roundrobin.board import Board
from fullrobin.coordinator.roundrobin.search.status import PassMark, Status, Statuses
from fullrobin.views.live import progress as progress_lines
from fullrobin.views.live.frame import LABEL_WIDTH, frame
from fullrobin.views.live.screen import LiveWatcher

from support.commands import environment

UNCLEAR = SimpleNamespace(answer="unclear", scope="these test rows", baseline="the commonest class")
COLOUR = re.compile(r"\x1b\[(\d+;)*(3[0-8]|9[0-7])[;m]")


def board_of(status, passed, sampled=False):
    groups = tuple(map(str, range(len(status).bit_length() - 1)))
    verdicts = Statuses(np.asarray(status, np.uint8), np.asarray(passed, np.int8))
    return Board(
        groups,
        "nrmse",
        PassMark(0.03, False),
        "the commonest class",
        sampled,
        lambda: UNCLEAR,
        lambda: verdicts,
        lambda _: 0.671,
    )


def measured_board(groups, sampled=False):
    """Subsets of more than half the groups pass."""
    return board_of(np.ones(1 << groups), np.bitwise_count(np.arange(1 << groups)) > groups // 2, sampled)


def progress_of(workers=1, seconds=5.0, **backend):
    statuses = [
        WorkerStatus(f"host-{n}.a-long-domain.example.org:7420", "working", 4, 10**6, n, 0, 99.5)
        for n in range(workers)
    ]
    return Progress(
        "measuring the rest",
        500_000,
        1_048_575,
        1000,
        seconds,
        4000.0,
        BackendStatus(tuple(statuses), **backend),
    )


def screen(board, progress, width=77, height=23):
    return ["".join(text for text, _ in line) for line in frame(board, progress, width, height)]


@pytest.mark.parametrize("workers", [0, 1, 6, 7, 50])
@pytest.mark.parametrize(("groups", "sampled"), [(2, False), (12, False), (20, False), (12, True)])
def test_a_frame_fits_80_by_24_with_nothing_cut_off(groups, sampled, workers):
    lines = screen(measured_board(groups, sampled), progress_of(workers))
    assert len(lines) <= 23
    assert max(len(line.rstrip()) for line in lines) <= 77
    text = "\n".join(lines)
    assert lines[0] == "Unclear: it is not shown to predict better than the commonest class"
    assert "Subsets so far: 67% pass" in text
    assert "about 1 h 6 min left" in text
    assert "failed" in text
    assert text.count("host-") == workers or f"{workers} workers" in lines[-1]


@pytest.mark.parametrize(("width", "height"), [(1, 1), (14, 8), (39, 11), (250, 70)])
def test_any_screen_gets_a_frame(width, height):
    for board in (measured_board(16), measured_board(10, sampled=True), None):
        assert 1 <= len(screen(board, progress_of(50), width, height)) <= height


def test_a_small_map_shows_every_subset_in_its_state():
    random = np.random.default_rng(0)
    glyphs = {(0, -1): "·", (1, 1): "■", (1, 0): "▼", (2, 1): "□", (2, 0): "▽", (4, -1): "E"}
    states = [list(glyphs)[choice] for choice in random.integers(len(glyphs), size=128)]
    expected = {vector: glyphs[state] for vector, state in enumerate(states) if vector} | {
        5: "*",
        6: "*",
        77: "!",
    }
    progress = progress_of(training=np.array([5, 6, 130]), flagged=np.array([77]))
    lines = screen(board_of(*zip(*states, strict=True)), progress)
    for size, line in zip(range(7, 0, -1), lines[5:12], strict=True):
        assert line.split()[-2:] == [
            str(size),
            "".join(g for v, g in expected.items() if v.bit_count() == size),
        ]
    counted = re.findall(r"([■▼□▽*·!E]) [a-z ]+ (\d+)", "\n".join(lines[12:]))
    assert {glyph: int(count) for glyph, count in counted} == Counter(expected.values())


def test_a_large_map_keeps_sizes_apart_and_shows_a_lone_flagged_subset():
    lines = screen(measured_board(20), progress_of(flagged=np.array([0b1111_0000_1111_0000_1111])), height=40)
    rows = {int(line[:LABEL_WIDTH].split()[-1]): set(line[LABEL_WIDTH:].strip()) for line in lines[5:25]}
    assert rows == {size: {"■" if size > 10 else "▼"} for size in range(1, 21)} | {12: {"■", "!"}}


def test_predictions_are_not_called_inferences():
    text = "\n".join(
        screen(board_of([0, 1, Status.PREDICTED, Status.PREDICTED], [-1, 0, 1, 1]), progress_of())
    )
    assert "predicted pass 2" in text
    assert "inferred" not in text


def test_fifty_workers_take_turns_while_one_in_trouble_stays():
    workers = [WorkerStatus(f"w{n}:1", "working", trained=1) for n in range(49)]
    backend = BackendStatus((*workers, WorkerStatus("odd:1", "refused", note="it has another key\x1b")))
    seen = set()
    for seconds in range(0, 60, 3):
        lines = screen(measured_board(8), replace(progress_of(seconds=seconds), backend=backend))
        assert any(re.match(r"odd:1 +refused +it has another key\\x1b", line) for line in lines)
        assert "1 refused  49 working" in lines[-1]
        seen |= {line.split()[0] for line in lines if re.match(r"w\d", line)}
    assert len(seen) == 49


def test_plain_lines_come_at_once_and_then_sparsely(monkeypatch, capsys):
    watcher, times = progress_lines.LineWatcher(), []
    watcher.begin(measured_board(4))
    for tenth in range(6000):
        monkeypatch.setattr(progress_lines, "monotonic", lambda now=tenth / 10: now)
        watcher.update(replace(progress_of(), done=1000 + tenth))
        if line := capsys.readouterr().err:
            times.append(tenth / 10)
            assert line.endswith("(1,000 resumed), about 1 h 6 min left. Provisionally, 67% pass.\n")
    assert times[:5] == [0, 1, 3, 7, 15]
    assert len(times) < 20
    assert max(np.diff(times)) == 60


def test_plain_lines_neither_repeat_nor_give_a_first_phase_all_the_work(monkeypatch, capsys):
    watcher = progress_lines.LineWatcher()
    for second, done in enumerate([0] * 20 + [7]):
        monkeypatch.setattr(progress_lines, "monotonic", lambda now=second: now)
        watcher.update(Progress("Hansel pass", done, 7, 0, second, None, progress_of().backend))
    assert capsys.readouterr().err == "Hansel pass: 0 of 7.\nTrained: 7 of 7.\n"


@pytest.mark.parametrize("make", [LiveWatcher, progress_lines.LineWatcher])
def test_losing_the_screen_does_not_end_the_run(make, monkeypatch):
    class Closed(io.StringIO):
        attempts = 0

        def write(self, text):
            Closed.attempts += 1
            raise OSError("the terminal was closed")

    monkeypatch.setattr(sys, "stderr", Closed())
    watcher = make()
    watcher.begin(measured_board(4))
    watcher.update(progress_of())
    watcher.notice("a worker left")
    watcher.end()
    assert Closed.attempts


SCRIPT = """
import sys, threading
import numpy as np
from fullrobin.coordinator.backends.base import BackendStatus, WorkerStatus
from fullrobin.coordinator.engine.progress import Progress
from fullrobin.coordinator.roundrobin.board import Board
from fullrobin.coordinator.roundrobin.search.status import PassMark, Statuses
from fullrobin.views.text.summary import Remark, print_remarks
from fullrobin.views.live.choice import make_watcher

verdicts = Statuses(np.uint8([0, 1, 1, 2, 2, 0, 0, 0]), np.int8([-1, 1, 0, 1, 0, -1, -1, -1]))
progress = Progress("training", 2, 7, 0, 1.0, 2.0, BackendStatus((WorkerStatus("[red]:1", "working"),)))
watcher = make_watcher()
watcher.notice("before [red]\\x1b]0;title\\x07")
rest = PassMark(1.0, False), "the mean", False, lambda: None, lambda: verdicts, lambda _: 0.5
for board in (Board(("a", "b", "c"), "mae", *rest), None):
    watcher.begin(board)
    threads = [threading.Thread(target=watcher.notice, args=[f"during {n}."]) for n in range(4)]
    [thread.start() for thread in threads]
    watcher.update(progress)
    [thread.join() for thread in threads]
    watcher.end()
watcher.notice("after")
print_remarks("The answer.", [Remark("Leak", "word " * 30 + "[red]\\x1b]0;title\\x07", warns=True)])
print("rich" in sys.modules)
"""


def on_a_terminal(**env):
    ours, theirs = pytest.importorskip("pty").openpty()
    usual = {
        "TERM": "xterm-256color",
        "NO_COLOR": "",
        "COLUMNS": "80",
        "LINES": "24",
        "PYTHONIOENCODING": "utf-8",
    }
    written = b""
    command = [sys.executable, "-c", SCRIPT]
    with subprocess.Popen(command, stdout=theirs, stderr=theirs, env=environment(**usual | env)) as child:
        os.close(theirs)
        with suppress(OSError):
            while chunk := os.read(ours, 1 << 16):
                written += chunk
    os.close(ours)
    text = written.decode()
    assert child.returncode == 0, text
    assert r"before [red]\x1b]0;title\x07" in text
    assert "\x07" not in text
    assert [text.count(f"during {n}.") for n in range(4)] == [2] * 4
    assert "after" in text
    return text


def test_a_terminal_gets_the_live_view_and_its_cursor_back():
    text = on_a_terminal()
    assert COLOUR.search(text)
    assert "[red]:1" in text
    assert "▽" in text
    assert text.rindex("\x1b[?25h") > text.rindex("\x1b[?25l")
    assert "word " * 15 not in text


def test_no_color_leaves_the_glyphs():
    text = on_a_terminal(NO_COLOR="1")
    assert not COLOUR.search(text)
    assert "▽ inferred fail 1" in text


def test_a_terminal_without_unicode_gets_ascii():
    text = re.sub(r"\x1b\[[\d;]*m", "", on_a_terminal(PYTHONIOENCODING="latin-1"))
    assert text.isascii()
    assert all(
        key in text for key in ("# passed", "x failed", "o inferred pass", "v inferred fail", ". waiting")
    )


def test_a_dumb_terminal_gets_plain_lines_without_rich():
    text = on_a_terminal(TERM="dumb")
    assert "\x1b" not in text
    assert "Training: 2 of 7, about 2.0 s left. Provisionally, 50% pass." in text
    assert text.split()[-1] == "False"
