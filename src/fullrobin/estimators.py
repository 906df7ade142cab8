"""Committees as scikit-learn estimators. They take the same path as `fullrobin committee`."""

import warnings
from collections.abc import Iterable, Mapping
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar, Self

import msgspec
import numpy as np
from numpy.typing import NDArray

from fullrobin.common.arrays import Floats
from fullrobin.common.config import BackendConfig, CommitteeConfig
from fullrobin.common.errors import InputError
from fullrobin.common.given import Given
from fullrobin.common.learners.registry import Learner
from fullrobin.common.limits import MAX_SEED
from fullrobin.coordinator.committee.job import CommitteeJob
from fullrobin.coordinator.committee.predictor import Predictor, parse_level
from fullrobin.coordinator.engine.lifecycle import carry_out
from fullrobin.coordinator.engine.progress import Unwatched
from fullrobin.tables import NewRows, committee_from_arrays, new_inputs_from_arrays
from fullrobin.tables.read.frames import in_memory
from fullrobin.views.csv_files import held_out_columns
from fullrobin.views.text.committee import unlike_notice

try:
    from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, clone
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data
except ImportError as error:
    raise ImportError(
        "CommitteeRegressor and CommitteeClassifier need scikit-learn 1.6 or later: "
        "pip install scikit-learn. The command `fullrobin committee` works without it."
    ) from error


class _Warner(Unwatched):
    def notice(self, text: str) -> None:
        warnings.warn(text, stacklevel=2)


@dataclass(kw_only=True, eq=False, repr=False)
class _Committee(BaseEstimator):  # type: ignore[misc]
    _task: ClassVar[str]

    method: str = CommitteeConfig.method
    members: int = CommitteeConfig.members
    folds: int | None = None
    fuser: str = CommitteeConfig.fuser
    loss: Any = None
    independent_rows: bool = False
    order: Any = None
    missing: Any = None
    real: Any = None
    vouch: Any = None
    learner: Any = "mlp"
    params: Mapping[str, Any] | None = None
    inputs: str | None = None
    repeats: int = 1
    seed: int = 0
    random_state: int | np.random.RandomState | None = None
    threads: int | None = None
    workers: str | Iterable[str] | None = None
    key: str | Path | None = None
    dask: str | None = None
    executor: Executor | None = None
    timeout: float | None = None

    def _fit(
        self, X: Any, y: NDArray[Any], groups: Any, weights: Any, classes: NDArray[Any] | None = None
    ) -> Self:
        """With `classes`, y holds positions in it."""
        X = in_memory(X)
        columns = self._columns(X, fitting=True)
        learner = Learner.of(self.learner, self.params, self.repeats, self._seed(), self.inputs)
        problem, encoding = committee_from_arrays(
            columns,
            y,
            groups,
            learner=learner,
            metric=self.loss,
            weights=weights,
            task=self._task,
            features=list(columns),
            missing=self.missing,
            real=self.real,
            vouch=self.vouch,
            order=None if groups is None else self.order,
            independent_rows=self.independent_rows,
        )
        if classes is not None:
            self.classes_ = classes[[int(number) for number in encoding.classes]]
            problem = replace(problem, labels=replace(problem.labels, classes=tuple(map(str, self.classes_))))
        data = problem.dataset
        if data.frame:
            data = replace(data, frame=replace(data.frame, bare=not hasattr(X, "columns")))
        if data.given and data.given.classes and self.classes_.dtype.kind not in "mM":
            data = replace(data, given=Given(classes=tuple(self.classes_.tolist()), groups=data.given.groups))
        problem = replace(problem, dataset=data)
        config = CommitteeConfig(learner, self.method, self.members, self.folds, self.fuser, self.loss)
        backend = BackendConfig.of(vars(self))
        watcher = _Warner()
        committee = carry_out(CommitteeJob(problem, config), backend, watcher)
        summary, trained = committee.summary, committee.trained
        for reason, times in summary.failures.items():
            watcher.notice(f"{times:,} of {summary.trainings:,} trainings failed and are left out: {reason}")
        if summary.identifier:
            watcher.notice(
                f"Rows with the same {summary.identifier!r} seem to be of one subject, so they are resampled "
                "together. Give `groups` to say so yourself, or independent_rows=True if they are not."
            )
        self._predictor, self._encoding = Predictor(trained, encoding.inputs, watcher.notice), encoding
        self._held_out = committee.held_out
        self.estimates_, self.baseline_error_ = summary.estimates, summary.baseline_error
        self.summary_ = msgspec.to_builtins(summary)
        self.verdict_ = self.summary_["verdict"]
        return self

    def predictions(self) -> Any:
        """The held-out predictions that the quoted error rests on: a pandas frame, as in predictions.csv."""
        import pandas

        check_is_fitted(self, "estimates_")
        if self._held_out is None:
            raise InputError("There are no held-out predictions: every member that left out a row failed.")
        return pandas.DataFrame(held_out_columns(self._held_out, self.summary_["classes"]))

    def unlike_training(self, X: Any) -> NDArray[np.str_]:
        """For each row of X, why the quoted error may not hold for it. Empty for an ordinary row."""
        x = self._rows(X).x
        return np.array(self._predictor.unlike_training(x))

    def _seed(self) -> int:
        if isinstance(self.random_state, np.random.RandomState):
            return int(self.random_state.randint(MAX_SEED, dtype=np.int64))
        return self.seed if self.random_state is None else self.random_state

    def _columns(self, X: Any, fitting: bool) -> dict[str, Any]:
        """A frame's columns keep their types, so that text can be a category."""
        if hasattr(X, "columns"):
            validate_data(self, X, reset=fitting, skip_check_array=True)
            columns = [X[name] for name in X.columns]
        else:
            least = 2 if fitting else 1
            X = validate_data(self, X, reset=fitting, ensure_all_finite="allow-nan", ensure_min_samples=least)
            columns = list(X.astype(np.float64).T)
        names = getattr(self, "feature_names_in_", [f"x{position}" for position in range(len(columns))])
        return dict(zip(names, columns, strict=True))

    def _rows(self, X: Any) -> NewRows:
        check_is_fitted(self, "estimates_")
        return new_inputs_from_arrays(self._columns(in_memory(X), fitting=False), self._encoding)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def __sklearn_clone__(self) -> Self:
        """An executor cannot be copied, and so is shared."""
        params = self.get_params(deep=False)
        return type(self)(executor=params.pop("executor"), **clone(params, safe=False))

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "executor": None}


class CommitteeRegressor(RegressorMixin, _Committee):  # type: ignore[misc]
    """A committee of resampled models, with estimates of its error on new rows.

    >>> import numpy as np
    >>> from fullrobin import CommitteeRegressor
    >>> random = np.random.default_rng(0)
    >>> X = random.normal(size=(60, 2))
    >>> y = 2 * X[:, 0] + random.normal(0, 0.6, 60)
    >>> model = CommitteeRegressor(members=30, learner="linear").fit(X, y)
    >>> model.verdict_["answer"], model.predict(X[:5]).shape, model.predict_interval(X[:5], 0.9).shape
    ('better', (5,), (5, 2))

    X is an array or a frame, in which text is a category and NaN a missing cell.

    method: whose resampled models become the members: "bootstrap", "cv" or "group-cv".
    members: the least number of bootstrap resamples.
    folds: how many folds "group-cv" has. Default: 5.
    fuser: how the members' predictions are joined: "mean", "trimmed", "median", "olc", or for classes "vote".
    loss: a metric, as in `round_robin`. Default: "mse", or for classes "error".
    independent_rows: resample single rows, even if a column looks like the identifier of repeated subjects.
    order: the groups' order in time, as in `round_robin`. Groups that are times are tested forwards.
    missing, real: numbers that stand for a missing cell, such as -999, and those that only look so, or "all".
    vouch: the names of what was reported as a leak, but is none.
    learner: "mlp", "linear", "backprop", "module:callable", or an unfitted object with `fit` and `predict`.
    params: the parameters of a named learner, such as {"hidden": 16}.
    inputs: "raw" or "prepared", for your own learner. Default: raw for a scikit-learn Pipeline.
    repeats: how many trainings from different starts each member averages.
    seed, random_state: these decide every random choice. The second, if given, takes the place of the first.
    threads, workers, key, dask, executor, timeout: where to train, as in `round_robin`.

    After `fit`: `estimates_` is the dict of errors, of which "committee" is this estimator's own;
    `verdict_` has its 95% interval, and whether it beats the best simple guess;
    `baseline_error_` is that guess's error; and `summary_` is all that summary.json would hold.
    """

    _task = "regression"

    def fit(self, X: Any, y: Any, groups: Any = None, weights: Any = None) -> Self:
        """With `groups`, a label for each row, whole groups are resampled. `weights` are by row too."""
        return self._fit(X, _target(y).astype(np.float64), groups, weights)

    def predict(self, X: Any) -> Floats:
        rows = self._rows(X)
        return self._predictor.predict(rows.x, frame=rows.frame)[:, 0]

    def predict_interval(self, X: Any, level: float | str = 0.9) -> Floats:
        """A row of (lower, upper) for each row of X. Both are NaN if it is unlike the training rows."""
        rows = self._rows(X)
        bounds = self._predictor.bounds(parse_level(level), rows.x, frame=rows.frame)
        if np.isnan(bounds).any():
            _Warner().notice(unlike_notice(self._predictor.unlike_training(rows.x)))
        return bounds


class CommitteeClassifier(ClassifierMixin, _Committee):  # type: ignore[misc]
    """A committee of resampled classifiers, with estimates of its error on new rows.

    >>> import numpy as np
    >>> from fullrobin import CommitteeClassifier
    >>> X = np.random.default_rng(0).normal(size=(60, 2))
    >>> model = CommitteeClassifier(members=30, learner="linear").fit(X, np.where(X[:, 0] > 0, "ill", "well"))
    >>> model.predict([[1, 0], [-1, 0]]).tolist(), model.predict_proba(X).shape
    (['ill', 'well'], (60, 2))

    It takes the arguments of `CommitteeRegressor`, whose help describes each:

    method, members, folds, independent_rows, order: how the rows are resampled.
    fuser: how the members' probabilities are joined: "mean", "trimmed", "median", "olc" or "vote".
    loss: "error" (default), "balanced-error", "log-loss", "brier", "auc" or your own.
    missing, real, vouch: which numbers in X are codes for a missing cell, and what only looks like a leak.
    learner, params, inputs, repeats, seed, random_state: the model, and its random choices.
    threads, workers, key, dask, executor, timeout: where to train.

    After `fit` it has that class's attributes, and `classes_`.
    """

    _task = "classification"

    def fit(self, X: Any, y: Any, groups: Any = None, weights: Any = None) -> Self:
        """With `groups`, a label for each row, whole groups are resampled. `weights` are by row too."""
        y = _target(y)
        check_classification_targets(y)
        classes, numbers = np.unique(y, return_inverse=True)
        if len(classes) < 2:
            raise InputError(f"y has only one class, {str(classes[0])!r}, so there is nothing to learn.")
        return self._fit(X, numbers, groups, weights, classes)

    def predict_proba(self, X: Any) -> Floats:
        rows = self._rows(X)
        return self._predictor.predict(rows.x, frame=rows.frame)

    def predict(self, X: Any) -> NDArray[Any]:
        best = self.predict_proba(X).argmax(axis=1)
        names: NDArray[Any] = self.classes_[best]
        return names


def _target(y: Any) -> NDArray[Any]:
    target: NDArray[Any] = check_array(
        column_or_1d(y, warn=True), ensure_2d=False, dtype=None, input_name="y"
    )
    return target
