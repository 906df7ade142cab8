"""The live view's list of who is training: health, rate and steals, with anyone in trouble first."""

from collections import Counter
from collections.abc import Sequence

from fullrobin.common.text import printable
from fullrobin.coordinator.backends.base import COORDINATOR, WorkerStatus
from fullrobin.views.live_lines import ALARM, BLUE, Line
from fullrobin.views.wording import count, counted, number, shortened

TROUBLES = ("stalled", "silent", "refused")
PAGE_SECONDS = 3
NAME_WIDTH = 26


def worker_lines(workers: Sequence[WorkerStatus], height: int, seconds: float) -> list[Line]:
    """A table in at most `height` lines. If the workers do not all fit, they take turns above a total."""
    if not workers or height < 2:
        return []
    head = [(_columns("worker", "health", "rate", "trained", "stolen", "flagged"), "dim")]
    if len(workers) < height:
        return [head, *map(_worker_line, workers)]
    room = height - 2
    ranked = sorted(workers, key=lambda worker: worker.health not in TROUBLES)
    pinned = min(sum(worker.health in TROUBLES for worker in workers), room // 2)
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
    for health in sorted(healths, key=lambda health: health not in TROUBLES):
        line.append((f"  {healths[health]} {health}", _style(health)))
    return line


def _rate(rate: float) -> str:
    return count(round(rate)) if rate >= 10 else number(round(rate, 3), 2)


def _style(health: str) -> str:
    return ALARM if health in TROUBLES else BLUE if health == "working" else "dim"
