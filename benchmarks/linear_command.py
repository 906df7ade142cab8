"""The whole command with `linear` on 20 groups, outputs included, against `Ridge` and joblib on two cores.

The script would take minutes, so its time is carried forward from a random sample of the subsets, on
processes that have already started.
"""

import resource
import statistics
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from joblib_own_model import SUBSETS_AT_ONCE, errors_of
from measuring import Row
from own_model import write_table
from whole_command import FULLROBIN, clocked

GROUPS = 20
ROWS = 50
SUBSETS = 2**GROUPS - 2
SAMPLE = 32 * SUBSETS_AT_ONCE


def script_seconds(path):
    table = pd.read_csv(path)
    y, group = table.pop("y").to_numpy(), table.pop("group").to_numpy()
    batches = np.random.default_rng(0).integers(1, SUBSETS + 1, SAMPLE).reshape(-1, SUBSETS_AT_ONCE)
    calls = [
        delayed(errors_of)(some, "ridge", False, np.ascontiguousarray(table), y, group) for some in batches
    ]
    with Parallel(n_jobs=2) as parallel:
        parallel(calls[:4])
        start = time.perf_counter()
        parallel(calls)
        return (time.perf_counter() - start) * SUBSETS / SAMPLE


def rows():
    with TemporaryDirectory() as folder:
        write_table(table := Path(folder, "table.csv"), GROUPS, ROWS)
        run = [*FULLROBIN, "run", table, "--target=y", "--group=group", "--learner=linear", "--threads=2"]
        ours = statistics.median(clocked([*run, "--out", Path(folder, name)])[0] for name in "abc")
        report = clocked([*FULLROBIN, "report", Path(folder, "a")])[0]
        peak, script = (
            resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1000,
            script_seconds(table),
        )
    measure = f"The command with linear, 20 groups of {ROWS} rows, against Ridge and joblib"
    yield Row(
        measure,
        f"{ours:.1f} s, {peak:.0f} MB, report {report:.1f} s",
        f"{script:.0f} s",
        script / ours,
        50,
        200,
    )
