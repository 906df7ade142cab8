"""Whole commands by the clock: against a joblib script, two threads against one, and `--help`."""

import json
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from jobs import JOBS, data_folder
from measuring import Row

FULLROBIN = [sys.executable, "-m", "fullrobin"]


def clocked(command):
    """The seconds that a command took, and what it printed."""
    start = time.perf_counter()
    printed = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    return time.perf_counter() - start, printed


def ours(job, *options):
    """The seconds, the summary's seconds of training, and the mean test error."""
    with TemporaryDirectory() as out:
        seconds, printed = clocked(
            [*FULLROBIN, "run", *JOBS[job].arguments(), *options, "--json", "--out", out]
        )
        return (
            seconds,
            json.loads(printed)["seconds"],
            pd.read_csv(Path(out, "subsets.csv")).test_error.mean(),
        )


def peer():
    script, hours = (
        Path(__file__).with_name("joblib_round_robin.py"),
        data_folder() / JOBS["hourly bikes"].file,
    )
    with TemporaryDirectory() as out:
        seconds, _ = clocked([sys.executable, script, hours, Path(out, "errors.csv")])
        return seconds, pd.read_csv(Path(out, "errors.csv")).test_error.mean()


def rows():
    seconds, _, error = min(ours("hourly bikes", "--threads=2") for _ in range(3))
    peer_seconds, peer_error = peer()
    sides = f"{seconds:.2f} s, error {error:.4g}", f"{peer_seconds:.2f} s, error {peer_error:.4g}"
    yield Row(
        "Whole command against scikit-learn and joblib, hourly bikes", *sides, peer_seconds / seconds, 6, 15
    )

    # Fifteen years, so that a run lasts long enough to time. In turns, since a shared machine's speed drifts.
    runs = [
        [ours("daily S&P", "--train=1980..1994", f"--threads={threads}")[1] for threads in (1, 2)]
        for _ in range(5)
    ]
    one, two = sorted(runs, key=lambda pair: pair[0] / pair[1])[len(runs) // 2]
    measure = "Two threads against one, daily S&P, the median of five pairs"
    yield Row(measure, f"{two:.2f} s", f"{one:.2f} s", one / two, 1.8, 1.95)

    seconds = min(clocked([*FULLROBIN, "--help"])[0] for _ in range(5))
    yield Row("Seconds for --help", f"{seconds:.2f} s", "", seconds, 0.3, lower_is_better=True)
