"""A user's own Ridge or decision tree: the whole command against a joblib script, both on two cores."""

import statistics
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from measuring import Row
from whole_command import FULLROBIN, clocked

LEARNERS = {
    "ridge": ["--learner=sklearn.linear_model:Ridge"],
    "tree": ["--learner=sklearn.tree:DecisionTreeRegressor", "--param=max_depth=4"],
}
JOBS = [("ridge", 14, 50), ("ridge", 13, 1000), ("tree", 14, 50)]
"""A model, the groups, and the rows in each."""
INPUTS = 10
ROUNDS = 3


def write_table(path, groups, rows):
    random = np.random.default_rng(0)
    x = random.normal(size=(groups * rows, INPUTS))
    y = x[:, 0] * x[:, 1] + x[:, 2] + random.normal(size=len(x))
    table = pd.DataFrame(x).add_prefix("x").assign(y=y, group=np.arange(len(x)) // rows)
    table.round(4).to_csv(path, index=False)


def seconds_and_error(command, result):
    return clocked(command)[0], pd.read_csv(result).test_error.mean()


def one_round(model, table):
    """Ours, the script's and the unchecked script's. In turns, since a shared machine's speed drifts."""
    with TemporaryDirectory() as folder:
        out, errors = Path(folder, "run"), Path(folder, "errors.csv")
        ours = [*FULLROBIN, "run", table, "--target=y", "--group=group", "--test=complement", "--metric=mse"]
        script = [sys.executable, Path(__file__).with_name("joblib_own_model.py"), table, errors, model]
        return (
            seconds_and_error([*ours, *LEARNERS[model], "--threads=2", "--out", out], out / "subsets.csv"),
            seconds_and_error(script, errors),
            seconds_and_error([*script, "unchecked"], errors),
        )


def rows():
    for model, groups, size in JOBS:
        with TemporaryDirectory() as folder:
            write_table(table := Path(folder, "table.csv"), groups, size)
            ours, *peers = zip(*(one_round(model, table) for _ in range(ROUNDS)), strict=True)
        job = f"Your own {model}, {groups} groups of {size:,} rows, against a joblib script"
        for peer, words, bars in zip(peers, ("", " without validation"), ((1.0, 1.5), ()), strict=True):
            ratio = statistics.median(theirs[0] / own[0] for own, theirs in zip(ours, peer, strict=True))
            sides = [f"{statistics.median(side)[0]:.1f} s, error {side[0][1]:.6g}" for side in (ours, peer)]
            yield Row(job + words, *sides, ratio, *bars)
