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
from sklearn import metrics
from sklearn.linear_model import LogisticRegression, Ridge

from fullrobin.common.dataset import Dataset
from fullrobin.common.learners.evaluate import Evaluator
from fullrobin.common.learners.registry import Learner
from fullrobin.common.splits import Splits
from fullrobin.common.workload import Workload
from fullrobin.tables import problem_from_arrays

OWN = {False: "sklearn.linear_model:Ridge", True: "sklearn.linear_model:LogisticRegression"}
"""A user's own learner, by whether there are classes."""


def _brier(y, p):
    misses = p - np.eye(p.shape[1])[y.astype(int)]
    return np.mean(misses[:, 1] ** 2 if p.shape[1] == 2 else (misses**2).sum(axis=1))


SCORES = {
    "mse": lambda y, p: np.mean((y - p[:, 0]) ** 2),
    "rmse": lambda y, p: np.mean((y - p[:, 0]) ** 2) ** 0.5,
    "nrmse": lambda y, p: np.mean((y - p[:, 0]) ** 2) ** 0.5 / np.abs(y).mean(),
    "paper": lambda y, p: np.sum((y - p[:, 0]) ** 2) ** 0.5 / y.sum(),
    "mae": lambda y, p: np.abs(y - p[:, 0]).mean(),
    "error": lambda y, p: np.mean(p.argmax(axis=1) != y),
    "balanced-error": lambda y, p: np.mean([np.mean(p[y == k].argmax(axis=1) != k) for k in np.unique(y)]),
    "log-loss": lambda y, p: -np.log(np.maximum(p[np.arange(len(y)), y.astype(int)], 1e-15)).mean(),
    "brier": _brier,
}
FOR_CLASSES = ("error", "balanced-error", "log-loss", "brier")


def auc(y, p):
    """Of the second class, or the mean over each class that occurs against the rest."""
    if len(np.unique(y)) < 2:
        return None
    each = [1] if p.shape[1] == 2 else np.unique(y).astype(int)
    return np.mean([metrics.roc_auc_score(y == k, p[:, k]) for k in each])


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
        self.learner, self.metric, self.score = learner, metric, SCORES[metric]
        self.groups = frozenset(range(data.groups))
        self.held_back = frozenset(range(data.splits.training_groups, data.groups))
        self.predictions = cache(self._predictions)

    def rows_of(self, groups):
        return np.isin(self.group, list(groups))

    def own_rows(self, trained, tested):
        return self.rows_of(trained) & ~self._overlaps[:, list(tested)].any(axis=1)

    def error(self, predicted, rows):
        return self.score(self.y[rows], predicted[rows])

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
            if self.metric in ("log-loss", "brier"):
                return [
                    *found,
                    of_classes("the class shares", lambda own: one[y[own].astype(int)].mean(axis=0)),
                ]
            commonest_first = np.argsort(-np.bincount(y.astype(int), minlength=classes), kind="stable")
            return found + [of_classes(None, lambda _, k=k: one[k]) for k in commonest_first]
        found = [] if latest is None else [of_numbers("the last value", lambda _: latest)]
        if self.data.changes:
            found.append(of_numbers("the mean change", lambda own: latest * (y / latest)[own].mean()))
        found += [of_numbers(name, guess) for name in self._rivals if (guess := self._from_the_table(name))]
        if self.metric == "mae":
            return [*found, of_numbers("the training median", lambda own: np.median(y[own]))]
        return [*found, of_numbers("the training mean", lambda own: y[own].mean())]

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
        return self._by_scikit_learn(own) if self.learner in OWN.values() else self._by_a_kernel(own)

    def _by_a_kernel(self, own):
        data, learner = self.data, Learner(self.learner)
        group = np.unique(self.group[own], return_inverse=True)[1]
        # The networks sort the rows that a forecast may purge last, and their bits follow that order.
        groups = group.max() + 1
        piece = group + groups * self._overlaps[own].any(axis=1)
        splits = Splits(np.tile(np.arange(groups), 2), np.bincount(piece, minlength=2 * groups))
        latest = None if data.latest is None else data.latest[own]
        cut = Dataset(data.x[own], data.y[own], piece, splits, data.classes, latest, data.changes)
        metric = "error" if data.classes else "mse"
        workload = Workload(cut, learner, metric, np.ones((1, groups), np.uint16), keep_models=True)
        weights = Evaluator(workload).evaluate(np.array([0]), Event()).arrays["weights"]
        level = data.latest if data.changes else None
        return learner.traits.fitter_class().predict(learner, weights, data.x, data.classes, level)[0]

    def _by_scikit_learn(self, own):
        data, known = self.data, ~np.isnan(self.data.x[own])
        centre = np.where(known, data.x[own], 0).sum(axis=0) / np.maximum(known.sum(axis=0), 1)
        x = np.nan_to_num(data.x - centre)
        x /= np.where(x[own].std(axis=0) > 1e-12, x[own].std(axis=0), np.inf)
        if not data.classes:
            predicted = Ridge().fit(x[own], data.taught[own]).predict(x)
            return (data.latest * (1 + predicted) if data.changes else predicted)[:, None]
        present, found = np.unique(self.y[own]).astype(int), np.zeros((len(x), data.classes))
        found[:, present] = (
            1 if len(present) == 1 else LogisticRegression().fit(x[own], self.y[own]).predict_proba(x)
        )
        return found
