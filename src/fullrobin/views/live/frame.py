"""One frame of the live view, as lines of styled text: the clock, the map and the workers. No I/O."""

import itertools
import math
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from fullrobin.common.arrays import Tasks, evenly
from fullrobin.common.text import printable
from fullrobin.coordinator.backends.base import COORDINATOR, BackendStatus, WorkerStatus
from fullrobin.coordinator.compare.relay import Standings
from fullrobin.coordinator.compare.summary import ComparisonSummary
from fullrobin.coordinator.engine.progress import Progress
from fullrobin.coordinator.roundrobin.board import Board
from fullrobin.coordinator.roundrobin.search.status import Statuses
from fullrobin.views.live.progress import done_words, phase_words
from fullrobin.views.states import State, states_of
from fullrobin.views.text.comparison import short_answer
from fullrobin.views.text.ranking import aligned, model_cells, model_head
from fullrobin.views.text.verdict import short_verdict
from fullrobin.views.wording import count, counted, duration, number, percent, shortened, time_left

Span: TypeAlias = tuple[str, str]
"""Some text and its style, in rich's words."""
Line: TypeAlias = list[Span]

# Both can be read on light and dark backgrounds, and by the colour-blind.
BLUE, ORANGE = "color(33)", "color(208)"
ALARM = "bold magenta"

ASCII_STAND_INS = str.maketrans("■□▼▽·━─", "#oxv.=-")


WIDEST = 100
TALLEST_MAP = 24
TALLEST_SAMPLE_MAP = 8

LOOKS: dict[int, tuple[str, str, str]] = {
    State.PASSED: ("■", BLUE, "passed"),
    State.FAILED: ("▼", ORANGE, "failed"),
    State.INFERRED_PASS: ("□", BLUE, "inferred pass"),
    State.INFERRED_FAIL: ("▽", ORANGE, "inferred fail"),
    State.PREDICTED_PASS: ("□", BLUE, "predicted pass"),
    State.PREDICTED_FAIL: ("▽", ORANGE, "predicted fail"),
    State.TRAINING: ("*", "bold", "training"),
    State.WAITING: ("·", "dim", "waiting"),
    State.FLAGGED: ("!", ALARM, "flagged"),
    State.CRASHED: ("E", ALARM, "crashed"),
}
LEGEND_LINES = 2
LABEL_WIDTH = len("groups 19-20 ")
ALWAYS_MARKED = 12
"""This many subsets in training, and as many flagged, show even if they have no cell of their own."""

UNHEALTHY = ("stalled", "silent", "resting", "refused")
PAGE_SECONDS = 3
NAME_WIDTH = 26


def frame(board: object, progress: Progress, width: int, height: int) -> list[Line]:
    width = min(width, WIDEST)
    lines = [_clock_line(progress, width), _bar_line(progress, width)]
    workers = progress.backend.workers
    if isinstance(board, Standings):
        room = height - len(lines) - 2 - min(len(workers) + 2, height // 3 + 1)
        summary = board.summary()
        table = _standings_lines(summary, board.training(), room)
        lines = [_headline("Answer", short_answer(summary)), *lines, [], *table]
    elif isinstance(board, Board):
        statuses, verdict = board.statuses(), board.verdict()
        headline = _headline("Verdict", short_verdict(verdict, "it") if verdict else None)
        lines = [headline, _answer_line(board, board.provisional_share(statuses)), *lines, []]
        room = height - len(lines) - min(len(workers) + 2, height // 3 + 1)
        room = min(room, LEGEND_LINES + (TALLEST_SAMPLE_MAP if board.sampled else TALLEST_MAP))
        lines += _map_lines(board, statuses, progress.backend, width, room)
    if listing := _worker_lines(workers, height - len(lines) - 1, progress.seconds):
        lines += [[], *listing]
    return lines[:height]


def _clock_line(progress: Progress, width: int) -> Line:
    phase, clock = phase_words(progress), f"{duration(progress.seconds)} so far"
    if progress.seconds_left is not None:
        clock += f", {time_left(progress.seconds_left)}"
    return [(phase, "bold"), (f"  {clock}".rjust(width - len(phase)), "")]


def _bar_line(progress: Progress, width: int) -> Line:
    words = f"  {done_words(progress)}"
    length = max(width - len(words), 0)
    filled = length * progress.done // max(progress.planned, 1)
    return [("━" * filled, BLUE), ("─" * (length - filled), "dim"), (words, "")]


def _headline(label: str, answer: str | None) -> Line:
    if not answer:
        return [(f"{label}: ", ""), ("its trainings come first", "dim")]
    return [(printable(answer), "bold")]


def _standings_lines(summary: ComparisonSummary, training: int, height: int) -> list[Line]:
    """The models by their errors so far, in at most `height` lines. The one in training is always there."""
    shown, current = summary.ranked[: max(height - 1, 1)], summary.models[training]
    if current not in shown:
        shown[-1] = current
    head, *rows = aligned([model_head(summary), *(model_cells(summary, model) for model in shown)])
    looks = [("* ", "bold") if model is current else ("  ", "" if model.answer else "dim") for model in shown]
    table = [[(mark + row, style)] for row, (mark, style) in zip(rows, looks, strict=True)]
    return [[(f"  {head}", "dim")], *table]


def _answer_line(board: Board, share: float | None) -> Line:
    mark = board.mark
    rule = (
        f" (below {board.baseline})"
        if mark.is_baseline
        else f" ({board.metric} at most {number(mark.tolerance)})"
        if mark.multiple is None
        else f" (at most {number(mark.multiple)} times the error of {board.baseline})"
    )
    answer = "none yet" if share is None else f"{percent(share, 0)} pass"
    return [("Subsets so far: ", ""), (answer, "bold"), (rule, "dim")]


def _map_lines(
    board: Board, statuses: Statuses, backend: BackendStatus, width: int, height: int
) -> list[Line]:
    """The map and its legend, in at most `height` lines."""
    states = states_of(statuses.status, statuses.passed)
    # Retrainings for seed noise are numbered after the subsets.
    busy = {
        State.TRAINING: backend.training[backend.training < len(states)],
        State.FLAGGED: backend.flagged[backend.flagged < len(states)],
    }
    for state, tasks in busy.items():
        states[tasks] = state
    legend = _legend(states if board.sampled else states[1:])
    width, height = max(width - LABEL_WIDTH, 1), height - LEGEND_LINES
    if height < 1:
        return legend
    if board.sampled:
        rows = _sample_rows(len(states), width, height)
    else:
        rows = _lattice_rows(len(board.groups), width, height)
    shown = np.concatenate([tasks for _, tasks in rows])
    for state, tasks in busy.items():
        for task in tasks[:ALWAYS_MARKED]:
            states[_nearest(shown, task, board.sampled)] = state
    lines = [_row(label, states[tasks], 0 if board.sampled else width) for label, tasks in rows]
    return [*lines, [], *legend] if len(lines) < height else lines + legend


def _nearest(shown: Tasks, task: int, sampled: bool) -> int:
    if not sampled:
        same_size = shown[np.bitwise_count(shown) == int(task).bit_count()]
        shown = same_size if len(same_size) else shown
    return int(shown[np.abs(shown - task).argmin()])


def _row(label: str, states: NDArray[np.uint8], centred_in: int) -> Line:
    line = [(f"{label:>{LABEL_WIDTH - 1}} " + " " * ((centred_in - len(states)) // 2), "dim")]
    for state, run in itertools.groupby(states.tolist()):
        glyph, style, _ = LOOKS[state]
        line.append((glyph * len(list(run)), style))
    return line


def _legend(states: NDArray[np.uint8]) -> list[Line]:
    counts = {state: int(np.count_nonzero(states == int(state))) for state in LOOKS}
    guessed = (State.PREDICTED_PASS, State.PREDICTED_FAIL)
    if not any(counts[state] for state in guessed):
        guessed = (State.INFERRED_PASS, State.INFERRED_FAIL)
    columns = [
        (State.PASSED, State.FAILED),
        guessed,
        (State.TRAINING, State.WAITING),
        (State.FLAGGED, State.CRASHED),
    ]
    lines: list[Line] = [[] for _ in range(LEGEND_LINES)]
    for column in columns:
        for line, state in zip(lines, column, strict=True):
            glyph, style, meaning = LOOKS[state]
            amount = count(counts[state]) if counts[state] < 100_000 else f"{counts[state] // 1000}k"
            text = f" {meaning} {amount}".ljust(len(LOOKS[column[0]][2]) + len("  99,999  "))
            line += [(glyph, style), (text, "")] if counts[state] else [(glyph + text, "dim")]
    return lines


@lru_cache(maxsize=1)
def _sample_rows(samples: int, width: int, height: int) -> list[tuple[str, Tasks]]:
    tasks = evenly(samples, width * height)
    return [
        ("" if first else "sample", tasks[first : first + width]) for first in range(0, len(tasks), width)
    ]


@lru_cache(maxsize=1)
def _lattice_rows(groups: int, width: int, height: int) -> list[tuple[str, Tasks]]:
    """A row for each number of groups, the most at the top. Numbers share a row if the screen is short."""
    rows: list[tuple[str, Tasks]] = []
    for band in np.array_split(np.arange(groups, 0, -1), min(groups, height)):
        sizes = band[::-1].tolist()
        vectors = [
            _nth_vector(size, place)
            for size in sizes
            for place in evenly(math.comb(groups, size), max(width // len(sizes), 1)).tolist()
        ]
        label = f"{sizes[0]}-{sizes[-1]}" if len(sizes) > 1 else str(sizes[0])
        rows.append((label if rows else f"groups {label}", np.array(vectors)))
    return rows


def _nth_vector(size: int, place: int) -> int:
    """Among the vectors of that size, in rising order. This spares a pass over the whole lattice."""
    vector = 0
    for ones in range(size, 0, -1):
        bit = ones - 1
        while math.comb(bit + 1, ones) <= place:
            bit += 1
        vector |= 1 << bit
        place -= math.comb(bit, ones)
    return vector


def _worker_lines(workers: Sequence[WorkerStatus], height: int, seconds: float) -> list[Line]:
    """A table in at most `height` lines. If the workers do not all fit, they take turns above a total."""
    if not workers or height < 2:
        return []
    head = [(_columns("worker", "health", "rate", "trained", "stolen", "flagged"), "dim")]
    if len(workers) < height:
        return [head, *map(_worker_line, workers)]
    room = height - 2
    ranked = sorted(workers, key=lambda worker: worker.health not in UNHEALTHY)
    pinned = min(sum(worker.health in UNHEALTHY for worker in workers), room // 2)
    others, turn = ranked[pinned:], room - pinned
    first = int(seconds // PAGE_SECONDS) * turn
    shown = ranked[:pinned] + [others[(first + step) % len(others)] for step in range(turn)]
    return [head, *map(_worker_line, shown), _total_line(workers)]


def _columns(name: str, health: str, *figures: str) -> str:
    return f"{name:<{NAME_WIDTH}} {health:<10}" + "".join(f" {figure:>9}" for figure in figures)


def _worker_line(worker: WorkerStatus) -> Line:
    name = "this machine" if worker.address == COORDINATOR else shortened(worker.address, NAME_WIDTH)
    if worker.note and not worker.trained:
        figures = [printable(worker.note)]
    else:
        figures = [f"{_rate(worker.rate)}/s", *map(count, (worker.trained, worker.stolen, worker.flagged))]
    text = _columns(name, worker.health, *figures)
    start, end = NAME_WIDTH + 1, NAME_WIDTH + 1 + len(worker.health)
    return [(text[:start], ""), (worker.health, _style(worker.health)), (text[end:], "")]


def _total_line(workers: Sequence[WorkerStatus]) -> Line:
    rate = _rate(sum(worker.rate for worker in workers))
    line = [(f"{counted(len(workers), 'worker')}, {rate} a second:", "")]
    healths = Counter(worker.health for worker in workers)
    for health in sorted(healths, key=lambda health: health not in UNHEALTHY):
        line.append((f"  {healths[health]} {health}", _style(health)))
    return line


def _rate(rate: float) -> str:
    return count(round(rate)) if rate >= 10 else number(round(rate, 3), 2)


def _style(health: str) -> str:
    return ALARM if health in UNHEALTHY else BLUE if health == "working" else "dim"
