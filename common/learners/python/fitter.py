"""Training a user's own learner: anything with `fit` and `predict`."""

import copy
import inspect
import signal
import sys
from collections.abc import Callable
from contextlib import ExitStack, redirect_stdout, suppress
from dataclasses import dataclass
from functools import cached_property, partial
from threading import Event, current_thread, main_thread
from typing import Any

import numpy as np

from fullrobin.common.arrays import Bools, Counts, Floats, Ints
from fullrobin.common.errors import LONGEST_REASON, InputError, describe_failure, did_you_mean
from fullrobin.common.learners.fitted import Abandoned, Fitted, losses_of
from fullrobin.common.learners.python.conventions import (
    ColumnNeeds,
    has_pipeline,
    may_skip_input_checks,
    set_seed,
    simple_parameters,
    unfitted_copy,
    weight_keywords,
    with_class_weights_of,
)
from fullrobin.common.learners.python.preparation import Moments, RawColumns, Scaling, take
from fullrobin.common.learners.python.seeding import GlobalGenerators
from fullrobin.common.learners.registry import REGISTRY, Learner
from fullrobin.common.limits import MAX_SEED
from fullrobin.common.loading import load_callable, names_code
from fullrobin.common.metrics.metric import MetricFailed
from fullrobin.common.workload import Trainings, Workload

LARGEST_FLOAT32 = float(np.finfo(np.float32).max)


def _takes_ctrl_c() -> bool:
    return current_thread() is main_thread() and signal.getsignal(signal.SIGINT) is not signal.SIG_IGN


def load_factory(learner: Learner) -> Callable[..., Any]:
    """Import `module:callable`, and check that it takes the learner's parameters."""
    if not names_code(learner.name):
        raise InputError(
            f"There is no learner {learner.name!r}.{did_you_mean(learner.name, REGISTRY)} "
            f"Choose {', '.join(REGISTRY)} or module:callable, such as sklearn.linear_model:Ridge."
        )
    factory = load_callable(learner.name, "the learner's")
    try:
        inspect.signature(factory).bind(**learner.params)
    except TypeError as error:
        raise InputError(f"The parameters do not suit {learner.name}: {error}.") from error
    except ValueError:
        pass  # Compiled callables may have no signature. They will object when called.
    return factory


def column_needs(learner: Learner) -> ColumnNeeds | None:
    """None if it is to get prepared arrays. A Pipeline brings its own preparation."""
    if learner.registered or learner.inputs == "prepared":
        return None
    if learner.estimator is None:
        factory = load_factory(learner)
        if isinstance(factory, type) and not hasattr(factory, "get_params"):
            return ColumnNeeds() if learner.inputs else None
    estimator = _specimen(learner)
    return ColumnNeeds.of(estimator) if learner.inputs or has_pipeline(estimator) else None


def check_takes_weights(learner: Learner) -> None:
    if not weight_keywords(_specimen(learner)):
        raise InputError(
            f"{learner.name} cannot be trained with --weights: its fit, or that of a model inside it, is "
            "not known to take sample_weight. Choose another learner, or leave the weights out."
        )


def _specimen(learner: Learner) -> Any:
    """An unfitted estimator to look at."""
    if learner.estimator is not None:
        return learner.estimator
    factory = load_factory(learner)
    try:
        with redirect_stdout(sys.stderr):
            return factory(**copy.deepcopy(learner.params))
    except (Exception, SystemExit) as error:
        raise InputError(f"Calling {learner.name} failed: {describe_failure(error)}") from error


@dataclass(frozen=True, eq=False)
class PythonModel:
    scaling: Scaling | None
    """None if it takes raw columns."""
    estimators: list[Any]
    """One for each repeat. None where there was only one class to learn."""
    classes: int
    present: Ints
    """The classes that it met. Its estimators know them by their positions here."""
    keywords: dict[str, bool]
    """For its estimators' methods."""

    def predict(self, x: Any, level: Floats | None = None) -> Floats:
        """Rows by outputs. `level` is each row's latest known value, for a model that learnt changes."""
        return self.predict_prepared(x if self.scaling is None else self.scaling.apply(x), level, True)

    def predict_prepared(self, x: Any, level: Floats | None, probabilities: bool) -> Floats:
        """Without `probabilities`, or a way to give them, the class that it predicts gets 1."""
        if not self.estimators:
            return np.eye(self.classes)[self.present.repeat(len(x))]
        each = [self._predict_one(estimator, x.copy(), probabilities) for estimator in self.estimators]
        mean: Floats = np.mean(each, axis=0) if len(each) > 1 else each[0]
        if not np.isfinite(mean).all():
            raise ValueError("the learner predicted NaN or infinity")
        return mean if level is None else level[:, None] * (1 + mean)

    def _predict_one(self, estimator: Any, x: Any, probabilities: bool) -> Floats:
        by_class = np.zeros((len(x), self.classes))
        if self.classes and probabilities and hasattr(estimator, "predict_proba"):
            seen = np.asarray(getattr(estimator, "classes_", range(len(self.present))), np.int64)
            by_class[:, self.present[seen]] = estimator.predict_proba(x, **self.keywords)
            return by_class
        predicted = np.asarray(estimator.predict(x, **self.keywords), np.float64).reshape(-1, 1)
        if len(predicted) != len(x):
            raise ValueError(f"the learner gave {len(predicted)} predictions for {len(x)} rows")
        if not self.classes:
            return predicted
        by_class[:, self.present] = predicted == np.arange(len(self.present))
        if not by_class.any(axis=1).all():
            raise ValueError("the learner predicted something that is not a class; is it a regressor?")
        return by_class


class PythonFitter:
    """A `Fitter` that runs the user's code in this process. `Trainer` keeps it in a child process."""

    def __init__(self, workload: Workload) -> None:
        self._data, self._learner, self._metric = workload.dataset, workload.learner, workload.measure
        self._keeps_models, self._as_drawn = workload.keep_models, workload.as_drawn
        self._factory = None if self._learner.estimator is not None else load_factory(self._learner)
        frame = self._data.frame
        takes_raw = frame is not None and column_needs(self._learner) is not None
        self.raw = RawColumns(frame, len(self._data.y)) if frame and takes_raw else None
        self._judged_on_probabilities = (
            self._metric.needs == "probabilities" or self._keeps_models or self._learner.repeats > 1
        )
        self._generators = GlobalGenerators()
        self._proven: tuple[type, dict[str, Any]] | None = None
        """The class and parameters of one of scikit-learn's simple estimators, once it has been fitted."""

    def fit(self, trainings: Trainings, keep: bool, stop: Event) -> Fitted:
        data = self._data
        strata = 0 if self._keeps_models else self._metric.strata(data.classes)
        sums = np.full((len(trainings), data.groups + 1, strata), np.nan)
        predictions = np.full((len(trainings), len(data.y), data.outputs), np.nan) if keep else None
        decides = keep and data.classes > 0 and not self._judged_on_probabilities
        chosen = np.zeros((len(trainings), len(data.y)), np.int64) if decides else None
        failures = {}
        for position in range(len(trainings)):
            if stop.is_set():
                raise Abandoned
            draws = trainings.draws[position]
            times = draws[data.piece]
            try:
                with self._generators.borrowed(predictable=self._proven is not None), ExitStack() as stack:
                    scaling, x = self._inputs(draws, times)
                    x, keywords = self._unchecked(x, stack)
                    model = self._train(scaling, x, times, int(trainings.starts[position]), keywords)
                    predict = partial(self._predict_all, model, x, times, trainings.tested[position])
                    predicted = predict(self._judged_on_probabilities)
                    kept = predict(True) if decides else predicted
                    if strata:
                        sums[position] = losses_of(self._metric, data, trainings, position, predicted)
            except MetricFailed as error:
                failures[position] = str(error)[:LONGEST_REASON]
            except BaseException as error:  # A panic in a Rust library is not even an Exception.
                if isinstance(error, KeyboardInterrupt) and _takes_ctrl_c():
                    raise
                failures[position] = describe_failure(error, self.raw.reminder if self.raw else "")
            else:
                if predictions is not None:
                    predictions[position] = kept
                if chosen is not None:
                    chosen[position] = predicted.argmax(axis=1)
        models = np.empty((len(trainings), 0)) if keep else None
        return Fitted(sums[:, :-1], sums[:, -1], predictions, models, failures, chosen)

    def fit_model(self, draws: Counts) -> PythonModel:
        """Train on one row of counts of the pieces."""
        times = draws[self._data.piece]
        with self._generators.borrowed():
            return self._train(*self._inputs(draws, times), times, 0, {})

    def _inputs(self, draws: Counts, times: Counts) -> tuple[Scaling | None, Any]:
        """Those of all rows, as a training's estimators take them. `times` is by row."""
        data = self._data
        if not times.any():
            raise ValueError("no row is left to train on")
        if self.raw is not None:
            return None, self.raw.of_data
        scaling = (
            Scaling.of_rows(data.x.repeat(times, axis=0)) if self._as_drawn else self._moments.scaling(draws)
        )
        return scaling, scaling.apply(data.x)

    def _train(
        self, scaling: Scaling | None, x: Any, times: Counts, start: int, keywords: dict[str, bool]
    ) -> PythonModel:
        data, learner, rows = self._data, self._learner, times.nonzero()[0]
        y: Any = data.taught
        present = np.arange(data.classes)
        if data.classes:
            y = y.astype(np.int64)
            if not self._as_drawn:
                present = np.bincount(y[rows]).nonzero()[0]
                y = present.searchsorted(y)
        estimators = []
        for repeat in range(0 if len(present) == 1 else learner.repeats):
            seed = (learner.seed + start * learner.repeats + repeat) % (MAX_SEED + 1)
            self._generators.seed(seed)
            estimators.append(self._fit_estimator(seed, x, y, rows, times[rows], present, keywords))
        if self._metric.needs == "probabilities" and not all(
            hasattr(one, "predict_proba") for one in estimators
        ):
            raise ValueError(f"{self._metric.name} needs a learner with predict_proba")
        return PythonModel(scaling, estimators, data.classes, present, keywords)

    def _fit_estimator(
        self, seed: int, x: Any, y: Any, rows: Ints, times: Counts, present: Ints, keywords: dict[str, bool]
    ) -> Any:
        simple = None
        if self._proven:
            kind, parameters = self._proven
            seeded = {"random_state": seed} if parameters.get("random_state", seed) is None else {}
            estimator = kind(**parameters | seeded)
        else:
            if self._factory is None:
                estimator = unfitted_copy(self._learner.estimator)
            else:
                estimator = self._factory(**copy.deepcopy(self._learner.params))
            # A function may return something else each time.
            if self.raw is None and self._factory in (None, type(estimator)):
                simple = simple_parameters(estimator)
            if self._data.classes and not self._as_drawn:
                estimator = with_class_weights_of(present, self.raw.classes if self.raw else (), estimator)
            set_seed(estimator, seed)
        rows, weights = self._weighted(estimator, rows, times)
        estimator.fit(take(x, rows), y[rows], **weights, **keywords)
        if simple is not None:
            self._proven = type(estimator), simple
        return estimator

    def _unchecked(self, x: Any, stack: ExitStack) -> tuple[Any, dict[str, bool]]:
        """Turns scikit-learn's checks off by its own switches, and gives the inputs and keywords to use.

        After one fit they could only find the same parameters valid, and prepared inputs finite.
        """
        if not self._proven or max(x.max(), -x.min()) > LARGEST_FLOAT32:
            return x, {}
        import sklearn

        stack.enter_context(sklearn.config_context(assume_finite=True, skip_parameter_validation=True))
        return (
            (x.astype(np.float32), {"check_input": False})
            if may_skip_input_checks(*self._proven)
            else (x, {})
        )

    def _weighted(self, estimator: Any, rows: Ints, times: Counts) -> tuple[Ints, dict[str, Floats]]:
        """Copies of a row would fall on both sides of any split that the learner makes for itself."""
        if (weights := self._data.weights) is not None:
            if not (keywords := weight_keywords(estimator)):
                raise ValueError("the learner takes no sample_weight")
            return rows, dict.fromkeys(keywords, times * weights[rows])
        if times.max() == 1:
            return rows, {}
        keywords = [] if self._as_drawn else weight_keywords(estimator)
        return rows if keywords else rows.repeat(times), {name: times.astype(np.float64) for name in keywords}

    def _predict_all(
        self, model: PythonModel, x: Any, times: Counts, tested: Bools, probabilities: bool
    ) -> Floats:
        """Only the rows that it is judged on can fail a training. Other groups get NaN if need be."""
        data = self._data
        level = data.latest if data.changes else None

        def predict(x: Any, level: Floats | None) -> Floats:
            found = model.predict_prepared(x, level, probabilities)
            if self._metric.is_of_counts and found.min() < 0:
                raise ValueError(
                    f"the learner predicted a negative count, which {self._metric.name} cannot score: "
                    "use one with a log link, such as sklearn.linear_model:PoissonRegressor"
                )
            return found

        def predict_some(which: Bools) -> None:
            rows = which.nonzero()[0]
            predicted[rows] = predict(take(x, rows), None if level is None else level[rows])

        with suppress(Exception):
            return predict(x, level)
        predicted = np.full((len(data.y), data.outputs), np.nan)
        needed = (times > 0) | tested[data.group] | self._keeps_models
        predict_some(needed)
        for group in np.unique(data.group[~needed]):
            with suppress(Exception):
                predict_some((data.group == group) & ~needed)
        return predicted

    @cached_property
    def _moments(self) -> Moments:
        return Moments(self._data)
