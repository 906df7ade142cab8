"""A 200-member committee on the concrete slump table, against scikit-learn's bagged networks.

Both train on one thread and predict the same outer test folds. The whole study is timed last.
An argument, 1 by default, says how many times to repeat the five folds.
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import subprocess
import sys
import tempfile
import time
import warnings

import numpy as np
from jobs import data_folder
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import BaggingRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import RepeatedKFold
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fullrobin import CommitteeRegressor
from fullrobin.tables import Reading, Roles, committee_problem

MEMBERS = 200
STRENGTH = Roles("Compressive Strength (28-day)(Mpa)", drop="SLUMP(cm),FLOW(cm)")
PEERS = {
    "logistic, alpha=1": lambda: bagged(activation="logistic", alpha=1),
    "logistic, alpha=0.0001": lambda: bagged(activation="logistic"),
}


def bagged(**settings):
    network = MLPRegressor(hidden_layer_sizes=8, solver="lbfgs", **settings)
    scaled = make_pipeline(StandardScaler(), BaggingRegressor(network, MEMBERS, random_state=0))
    return TransformedTargetRegressor(scaled, transformer=StandardScaler())


def outer_test(make, x, y, repeats):
    """The rmse over repeats of five folds, and the seconds that fitting and predicting took."""
    misses, began = [], time.perf_counter()
    for train, test in RepeatedKFold(n_splits=5, n_repeats=repeats, random_state=0).split(x):
        misses.extend(make().fit(x[train], y[train]).predict(x[test]) - y[test])
    return np.sqrt(np.mean(np.square(misses))), time.perf_counter() - began


def coverage(method, x, y, repeats):
    inside = []
    for train, test in RepeatedKFold(n_splits=5, n_repeats=repeats, random_state=0).split(x):
        committee = CommitteeRegressor(method=method, members=MEMBERS).fit(x[train], y[train])
        lower, upper = committee.predict_interval(x[test], 0.9).T
        inside.extend((lower <= y[test]) & (y[test] <= upper))
    return np.mean(inside)


def seconds_of(work):
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def main(repeats=1):
    warnings.simplefilter("ignore", ConvergenceWarning)
    data = committee_problem(data_folder() / "scarce/slump_test.data", Reading(), STRENGTH)[0].dataset
    x, y = data.x, data.y
    committee = CommitteeRegressor(members=MEMBERS).fit(x, y)  # Loads the kernel.
    seconds = seconds_of(lambda: committee.fit(x, y))
    print(f"{MEMBERS} members and every estimate on {len(y)} rows: {seconds:.2f} s")

    error, seconds = outer_test(lambda: CommitteeRegressor(members=MEMBERS, threads=1), x, y, repeats)
    print(f"Over {5 * repeats} outer splits: rmse {error:.3f}, in {seconds:.2f} s")
    for name, make in PEERS.items():
        peer_error, peer_seconds = outer_test(make, x, y, repeats)
        print(
            f"  BaggingRegressor ({name}): rmse {peer_error:.3f}, in {peer_seconds:.1f} s. "
            f"Ours is {error / peer_error:.2f} of its error, at {peer_seconds / seconds:.0f} times its speed."
        )
    for method in ("bootstrap", "cv", "group-cv"):
        print(f"90% intervals of --method {method} cover {coverage(method, x, y, 10):.1%} over 50 splits")

    with tempfile.TemporaryDirectory() as folder:
        study = [sys.executable, "-m", "fullrobin", "study", "--out", folder]
        print(
            f"The study: {seconds_of(lambda: subprocess.run(study, check=True, capture_output=True)):.1f} s"
        )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
