"""Small tables for the built-in learners, and their networks in plain float64 numpy."""

from dataclasses import replace
from threading import Event
from types import SimpleNamespace

import numpy as np

from fullrobin.common.dataset import Dataset
from fullrobin.common.learners.evaluate import Evaluator
from fullrobin.common.learners.registry import Learner
from fullrobin.common.workload import Workload

GROUPS = 4
SUBSETS = np.array([[1, 1, 1, 1], [1, 0, 0, 0], [0, 2, 0, 1], [3, 0, 1, 1]], np.uint16)


def table(rows=150, inputs=5, classes=0, test=True, gaps=0.05):
    """A bent, noisy target. Half of the rows lie in runs of one group, and the rest are scattered."""
    random = np.random.default_rng(rows + inputs)
    x = random.normal(size=(rows, inputs))
    y = 10 + x[:, 0] + np.abs(x[:, -1]) + random.normal(0, 0.2, rows)
    if classes:
        y = np.floor(y.argsort().argsort() * classes / rows)
    x[random.random(x.shape) < gaps] = np.nan
    group = np.arange(rows) % (GROUPS + test) - test
    group[: rows // 2].sort()
    return Dataset.of(x, y, group % (GROUPS + test), classes, held_back=int(test))


def holding_out(x, y, rows, classes=0):
    """The first so many rows are one group to train on, and the rest are for testing."""
    return Dataset.of(x, y.astype(float), (np.arange(len(y)) >= rows).astype(np.int64), classes, held_back=1)


def fitter_for(dataset, learner, metric=None, seed=0, repeats=1, **params):
    learner = Learner(learner, params, repeats, seed)
    plan = np.ones((1, dataset.splits.training_groups), np.uint16)
    workload = Workload(dataset, learner, metric or ("error" if dataset.classes else "nrmse"), plan)
    evaluator = Evaluator(workload)
    fitter = evaluator._fitter
    fitter.workload, fitter.errors_of = workload, evaluator._errors
    return fitter


def fit(fitter, counts=SUBSETS, start=0, stop=None):
    """What the fitter gives, and as `errors` the evaluator's on the own and the tested rows."""
    trainings = replace(fitter.workload, plan=np.array(counts, np.uint16)).decode(np.arange(len(counts)))
    fitted = fitter.fit(replace(trainings, starts=np.full(len(counts), start)), True, stop or Event())
    arrays = fitter.errors_of(trainings, fitted)
    errors = np.column_stack([arrays["train_error"], arrays["test_error"]])
    errors[list(fitted.failures)] = np.nan
    return SimpleNamespace(errors=errors, **vars(fitted))


def trained(dataset, learner, counts=SUBSETS, **settings):
    return fit(fitter_for(dataset, learner, **settings), counts)


def drawn_rows(dataset, counts):
    """A training's rows, each as often as it was drawn."""
    return np.repeat(np.arange(len(dataset.y)), np.append(counts, 0).astype(int)[dataset.group])


def standardised(values, rows):
    filled = np.where(np.isnan(values), np.nanmean(values[rows], axis=0), values)
    return (filled - filled[rows].mean(axis=0)) / filled[rows].std(axis=0)


def weights_of(fitter, model):
    """A one-network model's weights, in the kernel's layout."""
    return model[-fitter.layout.size :].copy()


def logistic(z):
    return 1 / (1 + np.exp(-z))
