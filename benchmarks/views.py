"""What the views cost: the live view's share of a core, and the report's time and size. Nothing is trained.

python benchmarks/views.py
"""

import io
import math
import subprocess
import sys
import time
from contextlib import redirect_stderr
from pathlib import Path

import numpy as np

from fullrobin.coordinator.backends.base import BackendStatus, WorkerStatus
from fullrobin.coordinator.engine.progress import Progress
from fullrobin.coordinator.roundrobin.board import Board
from fullrobin.coordinator.roundrobin.search.status import PASS, PassMark, Status, statuses_of
from fullrobin.views.html.roundrobin import report_html
from fullrobin.views.live.screen import LiveWatcher

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.fakes import fake_run

WATCH_SECONDS = 8
IMPORT_TIMER = """
import time, fullrobin.coordinator.roundrobin.findings.conclude
start = time.process_time()
import jinja2, fullrobin.views.outputs, fullrobin.views.live.progress
print(time.process_time() - start)
"""


def live_share(groups, workers):
    """CPU time over wall time, at the driver's ten updates a second."""
    random = np.random.default_rng(0)
    done = random.random(1 << groups) < 0.5
    errors = np.where(done, random.random(1 << groups), math.nan)
    guesses = random.integers(-1, 2, 1 << groups, np.int8)
    board = Board(
        tuple(map(str, range(groups))),
        "nrmse",
        PassMark(0.5, False),
        "the training mean",
        False,
        lambda: None,
        lambda: statuses_of(errors - 0.5, done, guesses, Status.INFERRED),
        lambda verdicts: np.count_nonzero(verdicts.passed == PASS) / len(done),
    )
    statuses = tuple(WorkerStatus(f"lab-{worker}:7420", "working") for worker in range(workers))
    backend = BackendStatus(statuses, np.flatnonzero(~done)[1:200])
    with redirect_stderr(io.StringIO()):
        watcher = LiveWatcher()
        watcher.begin(board)
        wall, cpu = time.monotonic(), time.process_time()
        while (seconds := time.monotonic() - wall) < WATCH_SECONDS:
            watcher.update(Progress("training", len(done) // 2, len(done), 0, seconds, 60, backend))
            time.sleep(0.1)
        watcher.end()
    return (time.process_time() - cpu) / seconds


def report_cost(groups):
    weights = np.random.default_rng(0).normal(size=groups) / groups
    findings = fake_run(groups, lambda members: 0.6 + (groups / 5 + members @ weights) / members.sum(axis=1))
    start = time.process_time()
    page = report_html(findings)
    return time.process_time() - start, len(page.encode())


def main():
    imports = float(subprocess.check_output([sys.executable, "-c", IMPORT_TIMER]))
    print(f"Importing the views: {imports:.3f} s of CPU")
    for groups, workers in ((10, 1), (20, 50)):
        seconds, size = report_cost(groups)
        print(f"{groups} groups: report.html takes {seconds:.3f} s of CPU and {size / 1e6:.2f} MB")
        print(f"  The live view (workers: {workers}) takes {live_share(groups, workers):.1%} of a core")


if __name__ == "__main__":
    main()
