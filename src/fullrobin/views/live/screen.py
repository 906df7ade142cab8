"""The live view on a terminal: when to draw a frame, and drawing it with rich."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.live import Live
from rich.segment import Segment, Segments
from rich.style import Style

from fullrobin.coordinator.engine.progress import Progress
from fullrobin.views.live.frame import ASCII_STAND_INS, Line, frame
from fullrobin.views.terminal import wrapped

MOST_NOTICE_LINES = 3
SHORTEST_GAP_SECONDS = 0.15
LONGEST_GAP_SECONDS = 3.0
CPU_SHARE = 0.025
"""Of one core. Drawing holds the GIL, so the dearer a frame is, the longer the next one waits."""


class LiveWatcher:
    def __init__(self) -> None:
        self._console = Console(file=sys.stderr, force_terminal=True, force_interactive=True)
        self._live: Live | None = None
        self._board: object = None
        self._lines: list[Line] = []
        self._notice_lines = 0
        self._due = 0.0
        self._lock = threading.Lock()

    def begin(self, board: object) -> None:
        with self._screen():
            self._board, self._lines, self._due = board, [], 0.0
            live = Live(console=self._console, auto_refresh=False, transient=True, redirect_stdout=False)
            live.start()
            self._live = live

    def update(self, progress: Progress) -> None:
        if time.monotonic() < self._due:
            return
        started = time.thread_time()
        self._lines = frame(self._board, progress, *self._room())
        with self._screen():
            self._draw()
        gap = (time.thread_time() - started) / CPU_SHARE
        self._due = time.monotonic() + min(max(gap, SHORTEST_GAP_SECONDS), LONGEST_GAP_SECONDS)

    def notice(self, text: str) -> None:
        lines = wrapped(text, self._console.width - 1)
        with self._screen():
            # The view gives up some lines first, or it would push the notice off the top of the screen.
            self._notice_lines = min(self._notice_lines + len(lines), MOST_NOTICE_LINES)
            self._draw()
            self._console.print(Segments([Segment(f"{line}\n") for line in lines]), crop=False)

    def end(self) -> None:
        with self._screen():
            if self._live:
                self._live.stop()
                self._live = None

    @contextmanager
    def _screen(self) -> Iterator[None]:
        """One thread writes at a time. A terminal that was closed must not end a long run."""
        with self._lock:
            try:
                yield
            except OSError:
                self._console.quiet = True

    def _room(self) -> tuple[int, int]:
        # The margins leave room for an echoed "^C" and a last line break, which would shift the view.
        width, height = self._console.size
        return max(width - 3, 1), max(height - 1 - self._notice_lines, 1)

    def _draw(self) -> None:
        """Segments go to the screen as they are: no name is read as markup, and no time goes on layout."""
        if not self._live:
            return
        width, height = self._room()
        stand_ins = ASCII_STAND_INS if self._console.options.ascii_only else {}
        segments: list[Segment] = []
        for line in self._lines[:height]:
            spans = [Segment(text.translate(stand_ins), Style.parse(style)) for text, style in line]
            segments += [*Segment.adjust_line_length(spans, width, pad=False), Segment.line()]
        self._live.update(Segments(segments), refresh=True)
