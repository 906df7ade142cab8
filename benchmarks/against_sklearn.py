"""The default `mlp` against scikit-learn's L-BFGS network of the same size: speed on one core, and error.

Both sides train the same random subsets, and their times include preparation and scoring. scikit-learn gets
whichever setting of `GRID` has the least test error on that job. Errors are rmse, or the share wrong.
"""

import warnings
from functools import partial
from statistics import geometric_mean

import numpy as np
import small_tables as small
from jobs import JOBS
from lightgbm import LGBMClassifier, LGBMRegressor
from measuring import Bench, Row, prepared, random_subsets, rate_and_error, timed
from sklearn import config_context
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.neural_network import MLPClassifier, MLPRegressor

from fullrobin.common.learners.registry import Learner

SUBSETS = 10
NETWORK = {"hidden_layer_sizes": Learner("mlp").settings()["hidden"], "solver": "lbfgs", "random_state": 0}
GRID = [
    {"activation": activation, "alpha": alpha}
    for activation in ("logistic", "tanh")
    for alpha in (0.01, 0.1, 1, 10)
]
TREES = {"n_jobs": 1, "verbose": -1}
TREE_GRID = [{"num_leaves": 4, "min_child_samples": 5}, {}]


def real(name):
    return JOBS[name].problem().dataset


def shipped(table, classes=0):
    return small.as_dataset(*table(), classes, held_back=3)


def jobs():
    """Those where a network is the right model. No constant of `mlp`'s was tuned on the starred ones."""
    yield "hourly bikes", real("hourly bikes")
    yield "vowels", real("vowels")
    yield "Friedman", shipped(small.friedman)
    yield "robot arm*", shipped(small.robot_arm)
    yield "dose response*", shipped(small.dose_response, 2)
    yield "sea temperature*", shipped(small.sea_temperature)
    yield "sunspots*", shipped(small.sunspots)


def peer_error(dataset, subset, regressor, classifier, settings):
    own, x = prepared(dataset, subset)
    y, test = dataset.y, dataset.is_held_back
    if dataset.classes:
        return np.mean(classifier(**settings).fit(x[own], y[own]).predict(x[test]) != y[test])
    centre, spread = y[own].mean(), y[own].std()
    model = regressor(**settings).fit(x[own], (y[own] - centre) / spread)
    return np.sqrt(np.mean((centre + spread * model.predict(x[test]) - y[test]) ** 2))


def at_its_best(dataset, subsets, regressor, classifier, common, grid):
    """The seconds and the errors of a peer's most accurate setting, and that setting."""

    def errors(setting):
        return [peer_error(dataset, subset, regressor, classifier, common | setting) for subset in subsets]

    with warnings.catch_warnings(), config_context(assume_finite=True, skip_parameter_validation=True):
        warnings.simplefilter("ignore")
        best = min(grid, key=lambda setting: np.mean(errors(setting)))
        return *timed(partial(errors, best), rounds=2), best


def rows():
    speeds, errors = {}, {}
    for name, dataset in jobs():
        subsets, metric = random_subsets(dataset, SUBSETS), "error" if dataset.classes else "rmse"
        peer = partial(at_its_best, dataset, subsets)
        *network, best = peer(MLPRegressor, MLPClassifier, NETWORK, GRID)
        ours = timed(Bench(dataset, subsets, metric=metric).test_errors, rounds=5)
        speeds[name], errors[name] = network[0] / ours[0], np.mean(ours[1]) / np.mean(network[1])
        theirs = f"{rate_and_error(*network)} ({best['activation']}, alpha {best['alpha']})"
        yield Row(f"Speed against scikit-learn, {name}", rate_and_error(*ours), theirs, speeds[name])
        others = {
            "a constant": peer(DummyRegressor, DummyClassifier, {}, [{}])[:2],
            "linear": timed(Bench(dataset, subsets, "linear", metric=metric).test_errors, rounds=5),
            "LightGBM": peer(LGBMRegressor, LGBMClassifier, TREES, TREE_GRID)[:2],
        }
        for other, found in others.items():
            yield Row(
                f"  error over that of {other}",
                "",
                rate_and_error(*found),
                np.mean(ours[1]) / np.mean(found[1]),
            )
    yield Row("Speed against scikit-learn, geometric mean", "", "", geometric_mean(speeds.values()), 120, 250)
    untuned = [ratio for name, ratio in errors.items() if name.endswith("*")]
    for which, ratios in ("all", errors.values()), ("the starred", untuned):
        measure = f"Error over scikit-learn's, geometric mean of {which}"
        yield Row(measure, "", "", geometric_mean(ratios), 1.02, 1, lower_is_better=True)
