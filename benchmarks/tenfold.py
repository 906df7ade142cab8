"""Whole commands at ten times the groups, rows or inputs, and just past each limit. It needs Linux.

Processor time and memory are given beyond those of the same command on a tiny table.
"""

import os
import resource
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from measuring import Row
from whole_command import FULLROBIN

from fullrobin.common import limits

CAP = 2 * 2**30
MOST_GROWTH, MOST_SECONDS = 15, 10
RUN = ["run", "--target=y", "--group=site", "--search=quick"]
JUDGE = ["judge", "--target=y", "--group=site", "--prediction=x0"]
COMMITTEE = ["committee", "--target=y", "--group=site"]
# Groups, rows and inputs: before, and after.
GROWTHS = [
    ("run, groups and their rows", RUN, (10_000, 50_000, 5), (100_000, 500_000, 5)),
    ("run, rows", RUN, (10, 100_000, 5), (10, 1_000_000, 5)),
    ("run, inputs", RUN, (10, 120, 5_000), (10, 120, 50_000)),
    ("judge, groups and their rows", JUDGE, (10_000, 100_000, 1), (100_000, 1_000_000, 1)),
    ("committee, groups and their rows", COMMITTEE, (2_000, 10_000, 5), (20_000, 100_000, 5)),
]


def table(groups, rows, inputs):
    random = np.random.default_rng(0)
    x = random.normal(size=(rows, inputs)).round(2)
    y = (x[:, 0] + random.normal(size=rows)).round(3)
    return pd.DataFrame(x).add_prefix("x").assign(y=y, site=np.arange(rows) % groups)


def cost(folder, command, cap=resource.RLIM_INFINITY):
    """Its exit status, processor time, and peak memory in megabytes, on the folder's table.csv."""
    with TemporaryDirectory() as out:
        process = subprocess.Popen(
            [*FULLROBIN, *command, folder / "table.csv", "--out", out],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (cap, cap)),
        )
        _, status, usage = os.wait4(process.pid, 0)
    return os.waitstatus_to_exitcode(status), usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def growth(folder):
    for name, command, *shapes in GROWTHS:
        costs = []
        for shape in [(10, 120, 5), *shapes]:
            table(*shape).to_csv(folder / "table.csv", index=False)
            status, *found = cost(folder, command)
            assert status == 0, name
            costs.append(np.array(found))
        tiny, small, large = costs
        for at, (what, unit) in enumerate([("time", "s"), ("memory", "MB")]):
            sides = (f"{each[at]:.3g} {unit}" for each in (large, small))
            ratio = (large - tiny)[at] / (small - tiny)[at]
            yield Row(f"Tenfold {name}: {what}", *sides, ratio, MOST_GROWTH, lower_is_better=True)


def refusals(folder):
    def digits(rows, inputs, groups=10):
        header, rest = ",".join(f"x{n}" for n in range(inputs)), ",1" * (inputs - 1)
        with (folder / "table.csv").open("w") as file:
            file.write(f"site,y,{header}\n")
            file.writelines(f"{row % groups},{row % 211},{row % 7}{rest}\n" for row in range(rows))

    side = limits.MAX_LINEAR_SIZE + 1
    for name, command, shape in [
        ("rows", RUN, (limits.MAX_ROWS + 1, 1)),
        ("columns", RUN, (20, limits.MAX_COLUMNS)),
        ("inputs", RUN, (20, limits.MAX_INPUTS + 1)),
        ("cells", [*RUN, "--lags=2000", "--time=file"], (limits.MAX_CELLS // 1900, 1)),
        ("groups", RUN, (limits.MAX_GROUPS + 1, 1, limits.MAX_GROUPS + 1)),
        ("judged groups", JUDGE, (2 * limits.MAX_GROUPS + 2, 1, limits.MAX_GROUPS + 1)),
        ("classes", [*RUN, "--task=classification"], (100_000, 1)),
        ("linear's size", [*RUN, "--learner=linear"], (side, side)),
        ("a committee's rows", COMMITTEE, (limits.MAX_COMMITTEE_ROWS + 1, 1)),
    ]:
        digits(*shape)
        status, seconds, memory = cost(folder, command, CAP)
        said = f"{'refused' if status == 2 else f'exit status {status}'}, {memory:.0f} MB"
        seconds = seconds if status == 2 else np.inf
        yield Row(f"Seconds past the limit of {name}", said, "", seconds, MOST_SECONDS, lower_is_better=True)


def rows():
    with TemporaryDirectory() as folder:
        yield from growth(Path(folder))
        yield from refusals(Path(folder))
