"""Progress as plain lines on stderr, for logs and pipes."""

import sys
from contextlib import suppress
from time import monotonic

from fullrobin.common.text import printable
from fullrobin.coordinator.compare.relay import Standings
from fullrobin.coordinator.engine.progress import Progress
from fullrobin.coordinator.roundrobin.board import Board
from fullrobin.views.text.comparison import short_answer
from fullrobin.views.text.verdict import short_verdict
from fullrobin.views.wording import count, percent, time_left

FIRST_GAP_SECONDS = 1.0
LONGEST_GAP_SECONDS = 60.0


class LineWatcher:
    """Writes a line at once, then at doubling gaps, so that a long run leaves a short log."""

    def __init__(self, silent_seconds: float = 0.0) -> None:
        self._silent_until = monotonic() + silent_seconds if silent_seconds else 0.0
        self.begin(None)

    def begin(self, board: object) -> None:
        self._board, self._told = board, False
        self._gap, self._due = FIRST_GAP_SECONDS, 0.0
        self._done: int | None = None

    def update(self, progress: Progress) -> None:
        now, board = monotonic(), self._board
        if now < self._silent_until:
            return
        if not self._told and progress.done < progress.planned and (answer := _answer(board)):
            self._told = True
            write_line(f"{answer}.")
        # With no news, a line is only a sign of life.
        if now < self._due + (LONGEST_GAP_SECONDS if progress.done == self._done else 0):
            return
        self._done = progress.done
        self._due, self._gap = now + self._gap, min(2 * self._gap, LONGEST_GAP_SECONDS)
        line = f"{phase_words(progress)}: {done_words(progress)}"
        if progress.done < progress.planned:
            if progress.seconds_left is not None:
                line += f", {time_left(progress.seconds_left)}"
            if isinstance(board, Board) and (share := board.provisional_share(board.statuses())) is not None:
                line += f". Provisionally, {percent(share, 0)} pass"
        write_line(f"{line}.")

    def notice(self, text: str) -> None:
        write_line(text)

    def end(self) -> None: ...


def _answer(board: object) -> str | None:
    if isinstance(board, Standings):
        return short_answer(board.summary())
    verdict = board.verdict() if isinstance(board, Board) else None
    return short_verdict(verdict, "the model") if verdict else None


def phase_words(progress: Progress) -> str:
    if progress.done >= progress.planned:  # Idle slots may have done the later phases' work already.
        return "Trained"
    return progress.phase[:1].upper() + progress.phase[1:]


def done_words(progress: Progress) -> str:
    earlier = f" ({count(progress.resumed)} resumed)" if progress.resumed else ""
    return f"{count(progress.done)} of {count(progress.planned)}{earlier}"


def write_line(text: str) -> None:
    # One write, so that two threads' lines cannot mix. A log that has gone away must not end the run.
    with suppress(OSError):
        sys.stderr.write(f"{printable(text)}\n")
        sys.stderr.flush()
