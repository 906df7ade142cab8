"""The default `mlp` against scikit-learn's L-BFGS network, and against LightGBM: speed and error.

Both sides train the same random subsets, and their times include preparation and scoring. scikit-learn gets
whichever setting of `GRID` has the least test error on that job. Errors are rmse, or the share wrong.
"""

import warnings
from functools import partial
from statistics import geometric_mean

import numpy as np
import real_tables
import small_tables as small
from jobs import JOBS
from lightgbm import LGBMClassifier, LGBMRegressor
from measuring import Bench, Row, prepared, random_subsets, rate_and_error, timed
from sklearn import config_context
from sklearn.neural_network import MLPClassifier, MLPRegressor

SUBSETS = 5
NETWORK = {"solver": "lbfgs", "random_state": 0}
GRID = [
    {"hidden_layer_sizes": units, "activation": activation, "alpha": alpha}
    for units in (8, 32)
    for activation in ("logistic", "tanh")
    for alpha in (0.01, 0.1, 1, 10)
]
TREES = {"n_jobs": 1, "verbose": -1}


def real(name):
    return JOBS[name].problem().dataset


def shipped(table, classes=0):
    return small.as_dataset(*table(), classes, held_back=3)


def tuned_on():
    """Jobs where a network is the right model."""
    yield "hourly bikes", real("hourly bikes")
    yield "vowels", real("vowels")
    yield "Friedman", shipped(small.friedman)
    yield "robot arm", shipped(small.robot_arm)
    yield "dose response", shipped(small.dose_response, 2)
    yield "sea temperature", shipped(small.sea_temperature)
    yield "sunspots", shipped(small.sunspots)
    yield "concrete", real_tables.dataset("concrete")


def kept_aside():
    return ((name, real_tables.dataset(name)) for name in real_tables.KEPT_ASIDE)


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
        runs = [(*timed(partial(errors, setting)), setting) for setting in grid]
        seconds, found, best = min(runs, key=lambda run: np.mean(run[1]))
        return min(seconds, timed(partial(errors, best))[0]), found, best


def race(jobs, which, bars):
    speeds, errors, against_trees = [], [], []
    for name, dataset in jobs:
        subsets, metric = random_subsets(dataset, SUBSETS), "error" if dataset.classes else "rmse"
        peer = partial(at_its_best, dataset, subsets)
        *network, best = peer(MLPRegressor, MLPClassifier, NETWORK, GRID)
        trees = peer(LGBMRegressor, LGBMClassifier, TREES, [{}])[:2]
        ours = timed(Bench(dataset, subsets, metric=metric).test_errors, rounds=5)
        speeds.append(network[0] / ours[0])
        errors.append(np.mean(ours[1]) / np.mean(network[1]))
        against_trees.append(np.mean(ours[1]) / np.mean(trees[1]))
        theirs = f"{rate_and_error(*network)} ({', '.join(map(str, best.values()))})"
        yield Row(f"Speed against scikit-learn, {name}", rate_and_error(*ours), theirs, speeds[-1])
        yield Row("  error over scikit-learn's", "", "", errors[-1])
        yield Row("  error over default LightGBM's", "", rate_and_error(*trees), against_trees[-1])
    yield Row(f"Speed against scikit-learn, {which}", "", "", geometric_mean(speeds), *bars[0])
    for measure, ratio, its_bars in (
        (f"Error over scikit-learn's, {which}", geometric_mean(errors), bars[1]),
        (f"Error over default LightGBM's, the worst {which}", max(against_trees), bars[2]),
    ):
        yield Row(measure, "", "", ratio, *its_bars, lower_is_better=True)


def rows():
    yield from race(tuned_on(), "tuned on", [(), (), ()])
    yield from race(kept_aside(), "kept aside", [(120, 250), (1.01, 0.97), (1.2, 1.05)])
