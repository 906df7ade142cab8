"""One frame of the live view, laid out for a screen of a given size. No I/O."""

from fullrobin.coordinator.engine.progress import Board, Progress
from fullrobin.views.live_lines import BLUE, Line
from fullrobin.views.live_map import LEGEND_LINES, map_lines
from fullrobin.views.live_workers import worker_lines
from fullrobin.views.progress_lines import done_words, phase_words
from fullrobin.views.wording import duration, number, percent

WIDEST = 100
TALLEST_MAP = 24
TALLEST_SAMPLE_MAP = 8


def frame(board: Board | None, progress: Progress, width: int, height: int) -> list[Line]:
    width = min(width, WIDEST)
    lines = [_clock_line(progress, width), _bar_line(progress, width)]
    workers = progress.backend.workers
    if board:
        verdicts = board.verdicts()
        lines += [_answer_line(board, board.provisional_share(verdicts)), []]
        room = height - len(lines) - min(len(workers) + 2, height // 3 + 1)
        room = min(room, LEGEND_LINES + (TALLEST_SAMPLE_MAP if board.sampled else TALLEST_MAP))
        lines += map_lines(board, verdicts, progress.backend, width, room)
    if listing := worker_lines(workers, height - len(lines) - 1, progress.seconds):
        lines += [[], *listing]
    return lines[:height]


def _clock_line(progress: Progress, width: int) -> Line:
    phase, clock = phase_words(progress), f"{duration(progress.seconds)} so far"
    if progress.seconds_left is not None:
        clock += f", about {duration(progress.seconds_left)} left"
    return [(phase, "bold"), (f"  {clock}".rjust(width - len(phase)), "")]


def _bar_line(progress: Progress, width: int) -> Line:
    words = f"  {done_words(progress)}"
    length = max(width - len(words), 0)
    filled = length * progress.done // max(progress.planned, 1)
    return [("━" * filled, BLUE), ("─" * (length - filled), "dim"), (words, "")]


def _answer_line(board: Board, share: float | None) -> Line:
    whose = ", the baseline" if board.tolerance == board.baseline_error else ""
    rule = f" ({board.metric} at most {number(board.tolerance)}{whose})"
    answer = "none yet" if share is None else f"{percent(share, 0)} pass"
    return [("Provisional answer: ", ""), (answer, "bold"), (rule, "dim")]
