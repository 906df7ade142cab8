"""Training a user's own learner: anything with `fit` and `predict`."""

import copy
import signal
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cached_property, partial
from threading import Event, current_thread, main_thread
from typing import Any

import numpy as np

from fullrobin.common.arrays import Bools, Counts, Floats, Ints
from fullrobin.common.errors import LONGEST_REASON, describe_failure
from fullrobin.common.given import Given
from fullrobin.common.learners.fitted import Abandoned, Fitted, losses_of
from fullrobin.common.learners.python.conventions import (
    configured,
    may_skip_input_checks,
    set_seed,
    share_the_machine,
    simple_parameters,
    unfitted_copy,
)
from fullrobin.common.learners.python.model import PythonModel, inputs_of
from fullrobin.common.learners.python.needs import load_factory
from fullrobin.common.learners.python.preparation import Moments, Scaling
from fullrobin.common.learners.python.raw import RawRows
from fullrobin.common.learners.python.routing import group_keywords, limit_folds, weight_keywords
from fullrobin.common.learners.python.seeding import GlobalGenerators
from fullrobin.common.learners.python.targets import Targets
from fullrobin.common.limits import MAX_SEED
from fullrobin.common.metrics.metric import MetricFailed
from fullrobin.common.workload import Trainings, Workload

LARGEST_FLOAT32 = float(np.finfo(np.float32).max)
PREPARED = " (It was given standardised inputs: see --inputs.)"


def _takes_ctrl_c() -> bool:
    return current_thread() is main_thread() and signal.getsignal(signal.SIGINT) is not signal.SIG_IGN


class PythonFitter:
    """A `Fitter` that runs the user's code in this process. `Trainer` keeps it in a child process."""

    def __init__(self, workload: Workload, is_alone: bool = False) -> None:
        """A training that `is_alone` on its machine may take all the cores that it asks for."""
        self._data, self._learner, self._metric = workload.dataset, workload.learner, workload.measure
        self._keeps_models, self._as_drawn, self._is_alone = workload.keep_models, workload.as_drawn, is_alone
        self._factory = None if self._learner.estimator is not None else load_factory(self._learner)
        self.raw, self._of_data = RawRows.of(self._data)
        self._targets = Targets(self._data, getattr(self._of_data, "index", None), self._as_drawn)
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
                    stack.enter_context(configured(self._learner.config))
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
                reminder = self.raw.reminder if self.raw else PREPARED
                failures[position] = describe_failure(error, "" if self._learner.is_program else reminder)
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
        with self._generators.borrowed(), configured(self._learner.config):
            return self._train(*self._inputs(draws, times), times, 0, {})

    @property
    def inputs(self) -> Any:
        """Those of all rows, as a model's `predict` takes them."""
        return self._of_data if self.raw else self._data.x

    def _inputs(self, draws: Counts, times: Counts) -> tuple[Scaling | None, Any]:
        """Those of all rows, as a training's estimators take them. `times` is by row."""
        data = self._data
        if not times.any():
            raise ValueError("no row is left to train on")
        if self.raw is not None:
            return None, self._of_data
        scaling = (
            Scaling.of_rows(data.x.repeat(times, axis=0)) if self._as_drawn else self._moments.scaling(draws)
        )
        return scaling, scaling.apply(data.x)

    def _train(
        self, scaling: Scaling | None, x: Any, times: Counts, start: int, keywords: dict[str, bool]
    ) -> PythonModel:
        learner, rows = self._learner, times.nonzero()[0]
        needed_by = self._metric.name if self._metric.needs == "probabilities" else None
        estimators, classes = [], self._targets.only_class(rows)
        for repeat in range(0 if classes else learner.repeats):
            seed = (learner.seed + start * learner.repeats + repeat) % (MAX_SEED + 1)
            fit = partial(self._fit_estimator, seed, x, rows, times[rows], keywords)
            estimator, classes = self._with_copies(fit, times)
            estimators.append(estimator)
        return PythonModel(
            scaling, estimators, classes, needed_by, self._columns(rows), keywords, learner.config
        )

    def _with_copies(self, fit: Callable[[bool], Any], times: Counts) -> Any:
        """Copies of a row would fall on both sides of any split that the learner makes for itself.

        So they go in as a weight. A learner that names that argument may yet refuse it, and then gets copies.
        """
        if self._data.weights is not None or times.max() == 1:
            return fit(self._data.weights is not None)
        if not (self._as_drawn or self._learner.is_program):
            with suppress(Exception):
                return fit(True)
        return fit(False)

    def _fit_estimator(
        self, seed: int, x: Any, rows: Ints, times: Counts, keywords: dict[str, bool], is_weighted: bool
    ) -> Any:
        self._generators.seed(seed)
        estimator, simple = self._new_estimator(seed)
        data, more = self._data, {}
        if is_weighted:
            if not (names := weight_keywords(estimator)):
                raise ValueError("the learner takes no sample_weight")
            more = dict.fromkeys(
                names, times * data.truth.row_weights[rows] * (data.given or Given()).weight_scale
            )
        else:
            rows = rows.repeat(times)
        if data.given and data.given.groups:
            groups = self._groups[data.own_group[rows]]
            more |= dict.fromkeys(group_keywords(estimator), groups)
            limit_folds(estimator, len(np.unique(groups)))
        y, classes = self._targets.taught_to(estimator, rows, is_simple=self._proven is not None)
        estimator.fit(inputs_of(x, rows, self._columns(rows)), y, **more, **keywords)
        if simple is not None:
            self._proven = type(estimator), simple
        return estimator, classes

    def _new_estimator(self, seed: int) -> tuple[Any, dict[str, Any] | None]:
        """And its parameters, if they are all that a later training needs to make another."""
        if self._proven:
            kind, parameters = self._proven
            seeded = {"random_state": seed} if parameters.get("random_state", seed) is None else {}
            return kind(**parameters | seeded), None
        estimator = self._learner.estimator
        if self._factory is not None:
            estimator = self._factory(**copy.deepcopy(self._learner.params))
        is_new = self._factory is type(estimator)
        # A function may return the same object each time, or another kind.
        if self._factory is None or (not is_new and hasattr(estimator, "__sklearn_clone__")):
            estimator = unfitted_copy(estimator)
        if not self._is_alone:
            share_the_machine(estimator)
        simple = simple_parameters(estimator) if is_new or self._factory is None else None
        set_seed(estimator, seed)
        return estimator, simple

    def _unchecked(self, x: Any, stack: ExitStack) -> tuple[Any, dict[str, bool]]:
        """Turns scikit-learn's checks off by its own switches, and gives the inputs and keywords to use.

        After one fit they could only find the same parameters valid, and these inputs finite.
        """
        is_plain = isinstance(x, np.ndarray) and x.ndim == 2 and x.dtype.kind == "f"
        if not (self._proven and is_plain and max(x.max(), -x.min()) <= LARGEST_FLOAT32):
            return x, {}
        stack.enter_context(configured({"assume_finite": True, "skip_parameter_validation": True}))
        if may_skip_input_checks(*self._proven):
            return x.astype(np.float32), {"check_input": False}
        return x, {}

    def _predict_all(
        self, model: PythonModel, x: Any, times: Counts, tested: Bools, probabilities: bool
    ) -> Floats:
        """Only the rows that it is judged on can fail a training. Other groups get NaN if need be."""
        data = self._data
        level = data.latest if data.changes else None
        predicted = np.full((len(data.y), data.outputs), np.nan)

        def predict(which: Bools) -> None:
            if not len(rows := which.nonzero()[0]):
                return
            found = model.predict_rows(x, rows, level, probabilities)
            if self._metric.is_of_counts and found.min() < 0:
                raise ValueError(
                    f"the learner predicted a negative count, which {self._metric.name} cannot score: "
                    "use one with a log link, such as sklearn.linear_model:PoissonRegressor"
                )
            predicted[rows] = found

        needed = (times > 0) | tested[data.group] | self._keeps_models
        rest = np.ones(len(needed), np.bool_)
        # A prediction may depend on the rows beside it, so the tested ones come alone, as in any
        # cross-validation. Simple estimators' do not, and a program would have to train twice.
        if not (self._proven or self._keeps_models or self._learner.is_program):
            predict(tested[data.group])
            rest = ~tested[data.group]
        if not needed.all():
            with suppress(Exception):
                predict(rest)
                return predicted
        predict(rest & needed)
        for group in np.unique(data.group[~needed]):
            with suppress(Exception):
                predict((data.group == group) & ~needed)
        return predicted

    def _columns(self, rows: Ints) -> Ints | None:
        given = self._data.given
        return None if given is None or given.columns is None else given.columns[rows]

    @cached_property
    def _groups(self) -> Any:
        assert self._data.given
        return np.array(self._data.given.groups)

    @cached_property
    def _moments(self) -> Moments:
        return Moments(self._data)
