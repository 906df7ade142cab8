"""Fitting scikit-learn's own simple estimators without its checks, which take most of a small training.

After one checked fit they could only find that the parameters are valid, as they were before, and that the
inputs are finite, as prepared ones are. The results keep every bit.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from fullrobin.common.arrays import Floats
from fullrobin.common.learners.python.conventions import is_instance, simple_parameters


class Unchecked:
    """Makes and fits estimators like one that has not been fitted or seeded yet."""

    def __init__(self, kind: type, parameters: dict[str, Any]) -> None:
        self._kind, self._parameters = kind, parameters
        self._as_ridge = self._as_tree = False

    @staticmethod
    def like(estimator: Any) -> "Unchecked | None":
        parameters = simple_parameters(estimator)
        return None if parameters is None else Unchecked(type(estimator), parameters)

    def learn_from(self, checked: Any, x: Floats, y: Any) -> None:
        """See what more can be skipped, given the estimator that was fitted on these with every check."""
        # Among a tree's checks is that Poisson's targets are not negative.
        self._as_tree = is_instance(checked, "tree", "BaseDecisionTree") and checked.criterion != "poisson"
        if is_instance(checked, "linear_model", "Ridge") and getattr(checked, "solver_", "") == "cholesky":
            line = _Line.fit(x, y, checked.alpha)
            same = np.array_equal(line.slopes, checked.coef_) and line.intercept == checked.intercept_
            self._as_ridge = bool(same and checked.fit_intercept)

    def new(self, seed: int) -> Any:
        estimator = self._kind(**self._parameters)
        if self._parameters.get("random_state", seed) is None:
            estimator.random_state = seed
        return estimator

    def fit(self, estimator: Any, x: Floats, y: Any, weights: dict[str, Floats]) -> Any:
        """Something that predicts as the fitted estimator does."""
        import sklearn

        with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
            if self._as_ridge and not weights:
                return _Line.fit(x, y, estimator.alpha)
            if self._as_tree:
                estimator.fit(x.astype(np.float32), y, **weights, check_input=False)
                return _Tree(estimator)
            estimator.fit(x, y, **weights)
            return estimator


@dataclass(frozen=True, eq=False)
class _Line:
    """What `Ridge` does around its solver. It has no switch of its own for its checks."""

    slopes: Floats
    intercept: float

    @staticmethod
    def fit(x: Floats, y: Floats, alpha: float) -> "_Line":
        from sklearn.linear_model import ridge_regression

        x_mean, y_mean = x.mean(axis=0), y.mean()
        slopes = ridge_regression(x - x_mean, y - y_mean, alpha, solver="cholesky", check_input=False)
        return _Line(slopes, y_mean - x_mean @ slopes)

    def predict(self, x: Floats) -> Floats:
        return x @ self.slopes + self.intercept


@dataclass(frozen=True, eq=False)
class _Tree:
    tree: Any

    def predict(self, x: Floats) -> Any:
        return self._call(self.tree.predict, x)

    @property
    def predict_proba(self) -> Any:
        """A property, so that it is lacking where the tree's is."""
        return partial(self._call, self.tree.predict_proba)

    @property
    def classes_(self) -> Any:
        return self.tree.classes_

    @staticmethod
    def _call(method: Any, x: Floats) -> Any:
        narrow = x.astype(np.float32)
        # A row that it did not train on can be too far out for a float32.
        return method(narrow, check_input=False) if np.isfinite(narrow.sum()) else method(x)
