"""A user's own Ridge or decision tree against a joblib script: each training, and the whole command."""

import statistics
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event

import numpy as np
import pandas as pd
from joblib_own_model import errors_of
from measuring import Row, timed
from whole_command import FULLROBIN, clocked

from fullrobin.common.dataset import Dataset
from fullrobin.common.guess import Guess
from fullrobin.common.learners.evaluate import Evaluator
from fullrobin.common.learners.registry import Learner
from fullrobin.common.workload import Workload

LEARNERS = {
    "ridge": Learner("sklearn.linear_model:Ridge"),
    "tree": Learner("sklearn.tree:DecisionTreeRegressor", {"max_depth": 4}),
}
JOBS = [("ridge", 14, 50), ("ridge", 13, 1000), ("tree", 14, 50)]
"""A model, the groups, and the rows in each."""
INPUTS = 10


def write_table(path, groups, rows):
    random = np.random.default_rng(0)
    x = random.normal(size=(groups * rows, INPUTS))
    y = x[:, 0] * x[:, 1] + x[:, 2] + random.normal(size=len(x))
    table = pd.DataFrame(x).add_prefix("x").assign(y=y, group=np.arange(len(x)) // rows)
    table.round(4).to_csv(path, index=False)


def seconds_and_error(command, result):
    return clocked(command)[0], pd.read_csv(result).test_error.mean()


def whole_commands(model, table):
    """The seconds and mean error of ours, of the script and of the unchecked script, on two cores."""
    learner = LEARNERS[model]
    with TemporaryDirectory() as folder:
        out, errors = Path(folder, "run"), Path(folder, "errors.csv")
        ours = [*FULLROBIN, "run", table, "--target=y", "--group=group", "--test=complement", "--metric=mse"]
        ours += [
            "--learner",
            learner.name,
            *(f"--param={key}={value}" for key, value in learner.params.items()),
        ]
        script = [sys.executable, Path(__file__).with_name("joblib_own_model.py"), table, errors, model]
        return (
            seconds_and_error([*ours, "--threads=2", "--out", out], out / "subsets.csv"),
            seconds_and_error(script, errors),
            seconds_and_error([*script, "unchecked"], errors),
        )


def trainings(model, table):
    """Likewise for 100 subsets, in processor time."""
    table = pd.read_csv(table)
    y, group = table.pop("y").to_numpy(), table.pop("group").to_numpy()
    x = np.ascontiguousarray(table)
    evaluator = Evaluator(Workload(Dataset.of(x, y, group), LEARNERS[model], "mse", baseline=Guess("mean")))
    vectors = 1 + np.random.default_rng(0).choice(2 ** (group.max() + 1) - 2, 100, replace=False)
    evaluator.evaluate(vectors[:1], Event())
    return (
        timed(lambda: evaluator.evaluate(vectors, Event()).arrays["test_error"].mean()),
        timed(lambda: np.mean(errors_of(vectors, model, False, x, y, group), axis=0)[1]),
        timed(lambda: np.mean(errors_of(vectors, model, True, x, y, group), axis=0)[1]),
    )


def compared(title, measure, rounds, bars):
    """In turns, since a shared machine's speed drifts."""
    for model, groups, size in JOBS:
        with TemporaryDirectory() as folder:
            write_table(table := Path(folder, "table.csv"), groups, size)
            ours, *peers = zip(*(measure(model, table) for _ in range(rounds)), strict=True)
        job = f"Own {model}, {groups} groups of {size:,} rows: {title} against a joblib script"
        for peer, words, its_bars in zip(peers, ("", " without validation"), (bars, ()), strict=True):
            ratio = statistics.median(theirs[0] / own[0] for own, theirs in zip(ours, peer, strict=True))
            sides = [f"{statistics.median(side)[0]:.3g} s, error {side[0][1]:.6g}" for side in (ours, peer)]
            yield Row(job + words, *sides, ratio, *its_bars)


def rows():
    yield from compared("100 trainings", trainings, 7, ())
    yield from compared("the command", whole_commands, 3, (1.0, 1.5))
