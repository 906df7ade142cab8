"""The default `mlp` against scikit-learn's L-BFGS network of the same size: speed on one core, and error.

Both sides train the same random subsets, and their times include preparation and scoring.
"""

import warnings
from statistics import geometric_mean

import numpy as np
from jobs import JOBS
from measuring import Bench, Row, error_on_test, prepared, random_subsets, rate_and_error, timed
from sklearn import config_context
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier, MLPRegressor

from fullrobin.common.learners.registry import Learner

SUBSETS = 64
SPEED_BARS = {"weekly S&P": (50, 150), "daily S&P": (25, 60)}
SETTINGS = {
    "hidden_layer_sizes": Learner("mlp").settings()["hidden"],
    "activation": "logistic",
    "solver": "lbfgs",
    "alpha": 1,
    "random_state": 0,
}


def peer_error(dataset, subset):
    own, x = prepared(dataset, subset)
    y, test = dataset.taught, dataset.is_held_back
    if dataset.classes:
        return np.mean(MLPClassifier(**SETTINGS).fit(x[own], y[own]).predict(x[test]) != y[test])
    centre, spread = y[own].mean(), y[own].std()
    network = MLPRegressor(**SETTINGS).fit(x[own], (y[own] - centre) / spread)
    return error_on_test(dataset, centre + spread * network.predict(x[test]))


def race(dataset):
    """Each side's seconds and test errors."""
    subsets = random_subsets(dataset, SUBSETS)
    bench = Bench(dataset, subsets)
    ours = timed(bench.test_errors, rounds=3)
    with warnings.catch_warnings(), config_context(assume_finite=True, skip_parameter_validation=True):
        warnings.simplefilter("ignore", ConvergenceWarning)
        return ours, timed(lambda: [peer_error(dataset, subset) for subset in subsets])


def rows():
    regressions = []
    for name, job in JOBS.items():
        dataset = job.problem().dataset
        ours, peer = race(dataset)
        sides = rate_and_error(*ours), rate_and_error(*peer)
        if name in SPEED_BARS:
            yield Row(f"Speed against scikit-learn, {name}", *sides, peer[0] / ours[0], *SPEED_BARS[name])
        ratio = np.mean(ours[1]) / np.mean(peer[1])
        bars = (None, None) if dataset.classes else (1.1, 1)
        yield Row(f"Test error against scikit-learn, {name}", *sides, ratio, *bars, lower_is_better=True)
        if not dataset.classes:
            regressions.append(ratio)
    yield Row(
        "Test error, geometric mean of regressions",
        "",
        "",
        geometric_mean(regressions),
        1.03,
        1,
        lower_is_better=True,
    )
