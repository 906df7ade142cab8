"""Thousands of groups, thousands of inputs, a million predictions, and a user's own LightGBM."""

import statistics
import sys
import warnings
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from jobs import data_folder
from measuring import Bench, Row, random_subsets, rate_and_error, timed
from own_model import write_table
from sklearn import config_context
from sklearn.linear_model import Ridge
from sklearn.neural_network import MLPRegressor
from whole_command import FULLROBIN, clocked

import fullrobin
from fullrobin.common.dataset import Dataset


def wide():
    """120 rows by 20,000 inputs. Each side standardises, fits, and predicts every row."""
    random = np.random.default_rng(0)
    causes = random.normal(size=(120, 5))
    x = causes @ random.normal(size=(5, 20_000)) + random.normal(size=(120, 20_000))
    y, group = causes.sum(axis=1) + random.normal(size=120), np.arange(120) % 12
    data = Dataset.of(x, y, group, held_back=2)
    subsets = random_subsets(data, 20)

    def peer_error(solver, subset):
        own, test = np.isin(group, np.flatnonzero(subset)), data.is_held_back
        taken = x[own]
        centre, factor = taken.mean(axis=0), 1 / taken.std(axis=0)
        model = Ridge(solver=solver, copy_X=False).fit((taken - centre) * factor, y[own])
        predicted = x @ (model.coef_ * factor) - centre @ (model.coef_ * factor) + model.intercept_
        return np.sqrt(np.mean((predicted - y)[test] ** 2))

    with config_context(assume_finite=True, skip_parameter_validation=True):
        solvers = (partial(peer_error, solver) for solver in ("cholesky", "lsqr"))
        peer = min(timed(lambda error=error: [*map(error, subsets)], rounds=3) for error in solvers)
    ours = timed(Bench(data, subsets, "linear", "rmse").test_errors, rounds=3)
    sides = rate_and_error(*ours), rate_and_error(*peer)
    return Row("linear against Ridge, 120 rows by 20,000", *sides, peer[0] / ours[0], 5, 50)


def many_groups():
    """The verdict on InstEval's 1,128 lecturers, in processor time, from a frame.

    The script makes the ten trainings that predict, and is charged pro rata for those behind the interval.
    """
    table = pd.read_csv(data_folder() / "corpus/InstEval.csv")
    seconds, result = timed(
        lambda: fullrobin.round_robin(table, "y", "d", search="quick", threads=1), rounds=3
    )
    fold_of = {name: n for n, names in enumerate(result.summary["folds"].values()) for name in names}
    fold, y = table.d.astype(str).map(fold_of).to_numpy(), table.y.to_numpy(float)
    x = pd.get_dummies(table[result.summary["inputs"]]).to_numpy(float)

    def squared_errors(left_out):
        own = fold != left_out
        scaled = (x - x[own].mean(axis=0)) / x[own].std(axis=0)
        network = MLPRegressor(
            hidden_layer_sizes=8, activation="tanh", solver="lbfgs", alpha=1, random_state=0
        )
        predicted = y[own].mean() + network.fit(scaled[own], y[own] - y[own].mean()).predict(scaled[~own])
        return ((predicted - y[~own]) ** 2).sum()

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        peer, squares = timed(lambda: sum(map(squared_errors, range(10))))
    peer *= (10 * 9 + 45 * 8) / (10 * 9)  # The 45 others leave out two folds.
    sides = (
        f"{seconds:.2f} s, error {result.verdict['error']:.4g}",
        f"{peer:.0f} s, error {np.sqrt(squares / len(y)) / y.mean():.4g}",
    )
    return Row("The verdict on 1,128 groups against scikit-learn", *sides, peer / seconds, 50, 200)


def in_turns(*commands):
    """Each one's median seconds, and the median of the first's over the second's."""
    pairs = [[clocked(command(turn))[0] for command in commands] for turn in range(3)]
    sides = [f"{statistics.median(side):.2f} s" for side in zip(*pairs, strict=True)]
    return *sides, statistics.median(first / second for first, second in pairs)


def judging(folder):
    random, file = np.random.default_rng(0), folder / "predictions.csv"
    predicted, site = random.normal(size=1_000_000), random.integers(0, 1000, 1_000_000)
    table = {"y": predicted + random.normal(size=len(site)), "p": predicted, "site": site}
    pd.DataFrame(table).round(4).to_csv(file, index=False)
    ours = [*FULLROBIN, "judge", file, "--target=y", "--prediction=p", "--group=site"]
    peer = [sys.executable, "-c", "import pandas, sys; pandas.read_csv(sys.argv[1])", file]
    found = in_turns(lambda _: ours, lambda _: peer)
    return Row("judge on a million rows against pandas' reading", *found, 5, 3, lower_is_better=True)


def boosting(folder):
    write_table(table := folder / "table.csv", 9, 300)
    ours = [*FULLROBIN, "run", table, "--target=y", "--group=group", "--metric=mse", "--threads=2"]
    ours += ["--learner=lightgbm:LGBMRegressor", "--param=verbose=-1"]
    peer = [
        sys.executable,
        Path(__file__).with_name("joblib_own_model.py"),
        table,
        folder / "out.csv",
        "boost",
    ]
    theirs, own, ratio = in_turns(lambda _: peer, lambda turn: [*ours, "--out", folder / str(turn)])
    return Row("Own LightGBM against joblib with a thread a model", own, theirs, ratio, 1, 1.2)


def rows():
    yield wide()
    yield many_groups()
    with TemporaryDirectory() as folder:
        yield judging(Path(folder))
        yield boosting(Path(folder))
