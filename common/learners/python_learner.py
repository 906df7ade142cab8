"""Training a user's own learner: anything with `fit` and `predict`."""

import copy
import importlib
import inspect
import signal
import sys
from collections.abc import Callable
from contextlib import redirect_stdout, suppress
from dataclasses import dataclass
from pathlib import Path
from threading import Event, current_thread, main_thread
from typing import Any

import numpy as np

from fullrobin.common.arrays import Bools, Counts, Floats, Ints
from fullrobin.common.errors import InputError, did_you_mean
from fullrobin.common.learners.fitted import Abandoned, Fitted
from fullrobin.common.learners.registry import REGISTRY, Learner
from fullrobin.common.limits import MAX_SEED
from fullrobin.common.metrics import PROBABILITY_METRICS, strata_of, summed_losses
from fullrobin.common.workload import Trainings, Workload

LONGEST_REASON = 500


def describe_failure(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"[:LONGEST_REASON]


def _takes_ctrl_c() -> bool:
    return current_thread() is main_thread() and signal.getsignal(signal.SIGINT) is not signal.SIG_IGN


def load_factory(learner: Learner) -> Callable[..., Any]:
    """Import `module:callable`, and check that it takes the learner's parameters."""
    module_name, _, name = learner.name.partition(":")
    if not name.isidentifier() or not all(part.isidentifier() for part in module_name.split(".")):
        raise InputError(
            f"There is no learner {learner.name!r}.{did_you_mean(learner.name, REGISTRY)} "
            f"Choose {', '.join(REGISTRY)} or module:callable, such as sklearn.linear_model:Ridge."
        )
    if str(Path.cwd()) not in sys.path:
        sys.path.insert(0, str(Path.cwd()))
    try:
        with redirect_stdout(sys.stderr):
            module = importlib.import_module(module_name)
    except (Exception, SystemExit) as error:
        raise InputError(
            f"Cannot import the learner's module {module_name!r}: {describe_failure(error)}"
        ) from error
    factory: Callable[..., Any] | None = getattr(module, name, None)
    if factory is None or not callable(factory):
        nearest = did_you_mean(name, (known for known, value in vars(module).items() if callable(value)))
        raise InputError(f"The module {module_name!r} has no callable {name!r}.{nearest}")
    try:
        inspect.signature(factory).bind(**learner.params)
    except TypeError as error:
        raise InputError(f"The parameters do not suit {learner.name}: {error}.") from error
    except ValueError:
        pass  # Compiled callables may have no signature. They will object when called.
    return factory


@dataclass(frozen=True, eq=False)
class Scaling:
    """Imputes and standardises inputs. The kernels do the same for themselves."""

    centre: Floats
    spread: Floats
    """Infinite for a constant or empty input, which so becomes 0 in every row."""

    @staticmethod
    def fit(x: Floats) -> "Scaling":
        known = ~np.isnan(x)
        centre = np.where(known, x, 0).sum(axis=0) / np.maximum(known.sum(axis=0), 1)
        spread = np.sqrt((np.where(known, x - centre, 0) ** 2).mean(axis=0))
        # Rounding leaves a constant column a tiny spread, so constancy is judged on the values.
        varies = np.fmax.reduce(x, axis=0) > np.fmin.reduce(x, axis=0)
        return Scaling(centre, np.where(varies & (spread > 0), spread, np.inf))

    def apply(self, x: Floats) -> Floats:
        return np.where(np.isnan(x), 0.0, (x - self.centre) / self.spread)


@dataclass(frozen=True, eq=False)
class PythonModel:
    scaling: Scaling
    estimators: list[Any]
    """One for each repeat."""
    classes: int
    wants_probabilities: bool

    def predict(self, x: Floats, level: Floats | None = None) -> Floats:
        """Rows by outputs. `level` is each row's latest known value, for a model that learnt changes."""
        scaled = self.scaling.apply(x)
        mean: Floats = np.mean(
            [self._predict_one(estimator, scaled) for estimator in self.estimators], axis=0
        )
        if not np.isfinite(mean).all():
            raise ValueError("the learner predicted NaN or infinity")
        return mean if level is None else level[:, None] * (1 + mean)

    def _predict_one(self, estimator: Any, x: Floats) -> Floats:
        if self.classes and self.wants_probabilities and hasattr(estimator, "predict_proba"):
            probabilities = np.zeros((len(x), self.classes))
            seen = np.asarray(getattr(estimator, "classes_", range(self.classes)), np.int64)
            probabilities[:, seen] = estimator.predict_proba(x)
            return probabilities
        predicted = np.asarray(estimator.predict(x), np.float64).reshape(-1, 1)
        if len(predicted) != len(x):
            raise ValueError(f"the learner gave {len(predicted)} predictions for {len(x)} rows")
        if not self.classes:
            return predicted
        chosen: Floats = (predicted == np.arange(self.classes)).astype(np.float64)
        if not chosen.any(axis=1).all():
            raise ValueError("the learner predicted something that is not a class; is it a regressor?")
        return chosen


class PythonFitter:
    """A `Fitter` that runs the user's code in this process. `Trainer` keeps it in a child process."""

    def __init__(self, workload: Workload) -> None:
        self._data, self._learner, self._metric = workload.dataset, workload.learner, workload.metric
        self._keeps_models = workload.keep_models
        self._factory = None if self._learner.estimator is not None else load_factory(self._learner)

    def fit(self, trainings: Trainings, keep: bool, stop: Event) -> Fitted:
        data = self._data
        strata = 0 if self._keeps_models else strata_of(self._metric, data.classes)
        sums = np.full((len(trainings), data.groups + 1, strata), np.nan)
        predictions = np.full((len(trainings), len(data.y), data.outputs), np.nan) if keep else None
        failures = {}
        for position in range(len(trainings)):
            if stop.is_set():
                raise Abandoned
            try:
                predicted = self._fit_one(trainings, position, keep)
            except BaseException as error:  # A panic in a Rust library is not even an Exception.
                if isinstance(error, KeyboardInterrupt) and _takes_ctrl_c():
                    raise
                failures[position] = describe_failure(error)
            else:
                if strata:
                    sums[position] = self._losses(trainings, position, predicted)
                if predictions is not None:
                    predictions[position] = predicted
        models = np.empty((len(trainings), 0)) if keep else None
        return Fitted(sums[:, :-1], sums[:, -1], predictions, models, failures)

    def fit_model(self, counts: Counts, start: int = 0) -> PythonModel:
        """Train on one row of counts of the pieces."""
        data, learner = self._data, self._learner
        rows = self._training_rows(counts)
        scaling = Scaling.fit(data.x[rows])
        estimators = []
        for repeat in range(learner.repeats):
            estimator = self._new_estimator(
                (learner.seed + start * learner.repeats + repeat) % (MAX_SEED + 1)
            )
            y = data.y[rows].astype(np.int64) if data.classes else data.taught[rows]
            estimator.fit(scaling.apply(data.x[rows]), y)
            estimators.append(estimator)
        if self._metric in PROBABILITY_METRICS and not hasattr(estimators[0], "predict_proba"):
            raise ValueError(f"{self._metric} needs a learner with predict_proba")
        wants_probabilities = self._metric in PROBABILITY_METRICS or self._keeps_models or learner.repeats > 1
        return PythonModel(scaling, estimators, data.classes, wants_probabilities)

    def _fit_one(self, trainings: Trainings, position: int, keep: bool) -> Floats:
        """Predictions for the rows that are wanted, and NaN for the rest: predicting can cost as much."""
        data, counts = self._data, trainings.draws[position]
        model = self.fit_model(counts, int(trainings.starts[position]))
        predicted = np.full((len(data.y), data.outputs), np.nan)

        def predict(rows: Bools) -> None:
            level = data.latest[rows] if data.changes and data.latest is not None else None
            predicted[rows] = model.predict(data.x[rows], level)

        needed = (counts[data.piece] > 0) | trainings.tested[position][data.group] | self._keeps_models
        wanted = needed | (trainings.counts[position][data.group] == 0) | keep
        try:
            predict(wanted)
        except Exception:
            # Only the rows that it is judged on can fail a training.
            predict(needed)
            for group in np.unique(data.group[wanted & ~needed]):
                with suppress(Exception):
                    predict((data.group == group) & wanted & ~needed)
        return predicted

    def _losses(self, trainings: Trainings, position: int, predicted: Floats) -> Floats:
        """On each group that is left out, and last on the training's own rows."""
        data, own = self._data, self._training_rows(trainings.draws[position])
        left_out = np.flatnonzero(trainings.counts[position][data.group] == 0)
        rows, part = np.append(left_out, own), np.append(data.group[left_out], np.full(len(own), data.groups))
        with np.errstate(over="ignore"):
            sums = summed_losses(self._metric, data.y[rows], predicted[rows], part, data.groups + 1)
        sums[part[np.isnan(predicted[rows, 0])]] = np.inf
        return sums

    def _training_rows(self, counts: Counts) -> Ints:
        piece = self._data.piece
        return np.repeat(np.arange(len(piece)), counts[piece])

    def _new_estimator(self, seed: int) -> Any:
        learner = self._learner
        if self._factory is not None:
            estimator = self._factory(**copy.deepcopy(learner.params))
        elif hasattr(learner.estimator, "__sklearn_clone__"):
            estimator = learner.estimator.__sklearn_clone__()
        else:
            estimator = copy.deepcopy(learner.estimator)
        if hasattr(estimator, "get_params") and hasattr(estimator, "set_params"):
            unset = [key for key, value in estimator.get_params().items() if value is None]
            estimator.set_params(**{key: seed for key in unset if key.split("__")[-1] == "random_state"})
        elif getattr(estimator, "random_state", seed) is None:
            estimator.random_state = seed
        return estimator
