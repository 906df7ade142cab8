"""A round robin done the slow, plain way: cut out the rows, fit, predict, and score with scikit-learn.

It shares no scoring, baseline, split or interval with the product. A built-in learner is given a table
that has only the training's rows, and nothing of it is used but its predictions.
"""

import re
from dataclasses import dataclass
from functools import cache, cached_property
from threading import Event

import numpy as np
import pandas as pd
from scipy import special
from sklearn import metrics
from sklearn.linear_model import LogisticRegression, PoissonRegressor, Ridge

from fullrobin.common.dataset import Dataset
from fullrobin.common.learners.evaluate import Evaluator
from fullrobin.common.learners.registry import Learner
from fullrobin.common.splits import Splits
from fullrobin.common.workload import Workload
from fullrobin.tables import problem_from_arrays

OWN = {False: "sklearn.linear_model:Ridge", True: "sklearn.linear_model:LogisticRegression"}
"""A user's own learner, by whether there are classes."""
OWN_FOR_COUNTS = "sklearn.linear_model:PoissonRegressor"


def _brier(y, p):
    misses = p - np.eye(p.shape[1])[y.astype(int)]
    return misses[:, 1] ** 2 if p.shape[1] == 2 else (misses**2).sum(axis=1)


def _mean(values, w):
    return np.average(values, weights=w)


def _deviance(y, mean):
    return 2 * (special.xlogy(y, y / mean) - y + mean)


SCORES = {
    "mse": lambda y, p, w: _mean((y - p[:, 0]) ** 2, w),
    "rmse": lambda y, p, w: _mean((y - p[:, 0]) ** 2, w) ** 0.5,
    "nrmse": lambda y, p, w: _mean((y - p[:, 0]) ** 2, w) ** 0.5 / _mean(np.abs(y), w),
    "paper": lambda y, p, w: (w @ (y - p[:, 0]) ** 2) ** 0.5 / (w @ y),
    "mae": lambda y, p, w: _mean(np.abs(y - p[:, 0]), w),
    "poisson": lambda y, p, w: _mean(_deviance(y, np.maximum(p[:, 0], 1e-15)), w),
    "error": lambda y, p, w: _mean(p.argmax(axis=1) != y, w),
    "balanced-error": lambda y, p, w: np.mean(
        [_mean(p[y == k].argmax(axis=1) != k, w[y == k]) for k in np.unique(y)]
    ),
    "log-loss": lambda y, p, w: _mean(-np.log(np.maximum(p[np.arange(len(y)), y.astype(int)], 1e-15)), w),
    "brier": lambda y, p, w: _mean(_brier(y, p), w),
}
"""Of targets, predictions and weights. `Study.error` has those that take more."""
FOR_CLASSES = ("error", "balanced-error", "log-loss", "brier", "auc")


def auc(y, p, w=None):
    """Of the second class, or the mean over each class that occurs against the rest."""
    if len(np.unique(y)) < 2:
        return None
    each = [1] if p.shape[1] == 2 else np.unique(y).astype(int)
    return np.mean([metrics.roc_auc_score(y == k, p[:, k], sample_weight=w) for k in each])


def auc_by_pairs(y, p, w):
    """The same from every pair of rows, with each row's influence on it."""
    found = []
    for k in [1] if p.shape[1] == 2 else np.unique(y).astype(int):
        one = y == k
        wins, influence = (np.sign(p[one, k, None] - p[~one, k]) + 1) / 2, np.empty(len(y))
        area = _mean(np.average(wins, 1, w[~one]), w[one])
        influence[one] = (np.average(wins, 1, w[~one]) - area) * w.sum() / w[one].sum()
        influence[~one] = (np.average(wins, 0, w[one]) - area) * w.sum() / w[~one].sum()
        found.append(np.append(area, influence))
    area, *influence = np.mean(found, axis=0)
    return area, np.array(influence)


@dataclass(frozen=True)
class Guess:
    """`predict(own)` gives every row's guess, fitted on the rows that are marked."""

    name: str
    predict: object


class Study:
    """A table, a learner and a metric. Sets of groups are frozensets of their numbers."""

    def __init__(self, table, learner, metric, rivals=()):
        """`rivals` names the guesses that were taken from the table. They are made again from those names."""
        self._rivals = rivals
        problem = problem_from_arrays(table.X, table.y, table.groups, **table.options)
        self.data = data = problem.dataset
        self.scope, self.names, self.class_names = (
            problem.scope,
            problem.labels.all_groups,
            problem.labels.classes,
        )
        self.table, self.inputs = table, problem.labels.inputs
        self.moments, self.numbers = problem.moments, problem.row_numbers
        self.y, self.group, self.options = data.y, data.group, table.options
        self.learner, self.metric, self.weights = learner, metric, np.ones(len(data.y))
        if name := table.options.get("weights"):
            self.weights = np.asarray(table.X[name])[self.numbers]
        self.groups = frozenset(range(data.groups))
        self.held_back = frozenset(range(data.splits.training_groups, data.groups))
        self.predictions = cache(self._predictions)

    def rows_of(self, groups):
        return np.isin(self.group, list(groups))

    def own_rows(self, trained, tested):
        return self.rows_of(trained) & ~self._overlaps[:, list(tested)].any(axis=1)

    def error(self, predicted, rows):
        y, p, w, group = self.y[rows], predicted[rows], self.weights[rows], self.group[rows]
        if self.metric == "mase":
            return SCORES["mae"](y, p, w) / self.naive
        if self.metric != "auc":
            return SCORES[self.metric](y, p, w)
        mixed = [its for its in (group == number for number in np.unique(group)) if np.ptp(y[its])]
        areas = [auc_by_pairs(y[its], p[its], w[its])[0] for its in mixed]
        return 1 - _mean(areas, [w[its].sum() for its in mixed]) if mixed else np.nan

    @cached_property
    def naive(self):
        """Of a single series, whose last rows are the ones that are held back."""
        values = np.asarray(self.table.X[self.table.y])
        return np.abs(np.diff(values[: len(values) - self.rows_of(self.held_back).sum()])).mean()

    def mean(self, values, own):
        return np.average(values[own], axis=0, weights=self.weights[own])

    def median(self, own):
        """The middle of the values that minimise the absolute error."""
        y = self.y[own]
        errors = np.abs(y[:, None] - y) @ self.weights[own]
        best = y[errors <= errors.min() * (1 + 1e-12)]
        return (best.min() + best.max()) / 2

    def folds(self, without=frozenset(), units=None):
        """The verdict's, as pairs of the groups that train and that are tested."""
        if self.scope == "new groups":
            units = units or [frozenset({group}) for group in sorted(self.groups)]
            return [(self.groups - without - unit, without | unit) for unit in units if unit != without]
        if self.scope == "later periods":
            later = range(len(self.groups) // 2, len(self.groups))
            return [(frozenset(range(one)), frozenset({one})) for one in later]
        return [(self.groups - self.held_back, self.held_back)]

    def held_out(self, guess=None, without=frozenset(), units=None):
        """Every row's held-out prediction, by the model or a guess, had those groups never been collected."""
        found = np.full((len(self.y), self.data.outputs), np.nan)
        for trained, tested in self.folds(without, units):
            rows = self.rows_of(tested - without)
            whole = (
                guess.predict(self.own_rows(trained, tested)) if guess else self.predictions(trained, tested)
            )
            found[rows] = whole[rows]
        return found

    @cached_property
    def tested(self):
        return self.rows_of(frozenset().union(*(tested for _, tested in self.folds())))

    @cached_property
    def guesses(self):
        """Those that may be the baseline."""
        y, latest, classes = self.y, self.data.latest, self.data.classes

        def of_numbers(name, predict):
            return Guess(name, lambda own: np.broadcast_to(predict(own), len(y))[:, None])

        def of_classes(name, predict):
            return Guess(name, lambda own: np.broadcast_to(predict(own), (len(y), classes)))

        if classes:
            one = np.eye(classes)
            found = (
                [] if latest is None else [of_classes("the last value", lambda _: one[latest.astype(int)])]
            )
            if self.metric == "auc":
                return [*found, of_classes("a ranking by chance", lambda _: one[0])]
            if self.metric in ("log-loss", "brier"):
                return [
                    *found,
                    of_classes("the class shares", lambda own: self.mean(one[y.astype(int)], own)),
                ]
            commonest_first = np.argsort(-np.bincount(y.astype(int), minlength=classes), kind="stable")
            return found + [of_classes(None, lambda _, k=k: one[k]) for k in commonest_first]
        found = [] if latest is None else [of_numbers("the last value", lambda _: latest)]
        if self.data.changes:
            found.append(of_numbers("the mean change", lambda own: latest * self.mean(y / latest, own)))
        found += [of_numbers(name, guess) for name in self._rivals if (guess := self._from_the_table(name))]
        if self.metric in ("mae", "mase"):
            return [*found, of_numbers("the training median", self.median)]
        return [*found, of_numbers("the training mean", lambda own: self.mean(y, own))]

    def _from_the_table(self, name):
        y, latest = self.y, self.data.latest
        if name.startswith("a copy of "):
            column = name.removeprefix("a copy of ")
            x = self.data.x[:, self.inputs.index(column)]
            if self.data.changes and column.startswith("y["):
                x = latest * (1 + x)
            return lambda _: np.where(np.isnan(x), np.nanmean(x), x)
        if not (words := re.fullmatch(r"the (same|mean for that) (\w+) (last|of the) (\w+)", name)):
            return None
        # The corpus's series have no gaps.
        steps = {"month": 12, "quarter": 4, "day": 365 if words[4] == "year" else 7}[words[2]]
        values = self.table.X[self.table.y].to_numpy()
        place = np.arange(len(values))[-len(y) :]
        if words[1] == "same":
            return lambda _: np.where(place >= steps, values[place - steps], latest)
        point = np.round(place * 365 / 365.25) % 365 if steps == 365 else place % steps
        return lambda own: (
            pd.Series(y[own]).groupby(point[own]).mean().reindex(point).fillna(y[own].mean()).to_numpy()
        )

    @cached_property
    def baseline(self):
        return min(self.guesses, key=lambda guess: self.error(self.held_out(guess), self.tested))

    @cached_property
    def _overlaps(self):
        """Rows by groups. A row spans from its oldest lag to the last step at which its target is unknown."""
        lags, horizon = self.options.get("lags"), self.options.get("horizon", 1)
        found = np.zeros((len(self.y), len(self.groups)), bool)
        for row in range(len(self.y) if lags else 0):
            found[row, self.group[max(row - horizon - lags + 1, 0) : row + horizon]] = True
            found[row, self.group[row]] = False
        return found

    def _predictions(self, trained, tested):
        own = self.own_rows(trained, tested)
        return self._by_scikit_learn(own) if ":" in self.learner else self._by_a_kernel(own)

    def _by_a_kernel(self, own):
        data, learner = self.data, Learner(self.learner)
        group = np.unique(self.group[own], return_inverse=True)[1]
        # The networks sort the rows that a forecast may purge last, and their bits follow that order.
        groups = group.max() + 1
        piece = group + groups * self._overlaps[own].any(axis=1)
        splits = Splits(np.tile(np.arange(groups), 2), np.bincount(piece, minlength=2 * groups))
        latest = None if data.latest is None else data.latest[own]
        weights = self.weights[own] if "weights" in self.options else None
        cut = Dataset(
            data.x[own], data.y[own], piece, splits, data.classes, latest, data.changes, weights=weights
        )
        metric = "error" if data.classes else "poisson" if self.metric == "poisson" else "mse"
        workload = Workload(cut, learner, metric, np.ones((1, groups), np.uint16), keep_models=True)
        weights = Evaluator(workload).evaluate(np.array([0]), Event()).arrays["weights"]
        level = data.latest if data.changes else None
        return learner.traits.fitter_class().predict(workload.learner, weights, data.x, data.classes, level)[
            0
        ]

    def _by_scikit_learn(self, own):
        data, w = self.data, self.weights[own]
        known = ~np.isnan(data.x[own])
        centre = w @ np.where(known, data.x[own], 0) / np.maximum(w @ known, 1e-12)
        x = np.nan_to_num(data.x - centre)
        spread = self.mean(x**2, own) ** 0.5
        x /= np.where(spread > 1e-12, spread, np.inf)
        if not data.classes:
            model = PoissonRegressor() if self.learner == OWN_FOR_COUNTS else Ridge()
            predicted = model.fit(x[own], data.taught[own], w).predict(x)
            return (data.latest * (1 + predicted) if data.changes else predicted)[:, None]
        present, found = np.unique(self.y[own]).astype(int), np.zeros((len(x), data.classes))
        found[:, present] = (
            1 if len(present) == 1 else LogisticRegression().fit(x[own], self.y[own], w).predict_proba(x)
        )
        return found
