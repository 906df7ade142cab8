"""The live view's map: a cell for each subset, or for an even choice of them, and a legend."""

import itertools
import math
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from fullrobin.common.arrays import Tasks
from fullrobin.coordinator.backends.base import BackendStatus
from fullrobin.coordinator.engine.progress import Board
from fullrobin.coordinator.roundrobin.search.status import Statuses
from fullrobin.views.live_lines import ALARM, BLUE, ORANGE, Line
from fullrobin.views.states import State, evenly, states_of
from fullrobin.views.wording import count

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


def map_lines(
    board: Board, verdicts: Statuses, backend: BackendStatus, width: int, height: int
) -> list[Line]:
    """The map and its legend, in at most `height` lines."""
    states = states_of(verdicts.status, verdicts.passed)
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
