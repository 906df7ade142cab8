"""The learner fitted once more, on all the rows, to predict with."""

from dataclasses import dataclass, replace
from threading import Event
from typing import Any

import numpy as np

from fullrobin.common.arrays import Floats
from fullrobin.common.dataset import Problem
from fullrobin.common.errors import FullrobinError, describe_failure
from fullrobin.common.learners.evaluate import load_kernel
from fullrobin.common.learners.fitted import WeightsFitter
from fullrobin.common.learners.python.conventions import unfitted_copy
from fullrobin.common.learners.python.fingerprint import CodeDiffers, Fingerprint
from fullrobin.common.learners.python.fitter import PythonFitter
from fullrobin.common.learners.python.model import PythonModel
from fullrobin.common.learners.python.raw import RawRows
from fullrobin.common.learners.registry import Learner
from fullrobin.common.workload import Folds, Workload


@dataclass(frozen=True, eq=False)
class KernelModel:
    learner: Learner
    weights: Floats
    classes: int

    def predict(self, x: Floats, level: Floats | None = None, probabilities: bool = True) -> Floats:
        """As `PythonModel.predict`. The class that it predicts is always its likeliest."""
        load_kernel(self.learner, lambda _: None)
        fitter: type[WeightsFitter] = self.learner.traits.fitter_class()
        return np.asarray(fitter.predict(self.learner, self.weights, x, self.classes, level)[0])


class Final:
    def __init__(self, workload: Workload, problem: Problem) -> None:
        """The user may go on to change their estimator or their program, so both are noted as they are."""
        learner = workload.learner
        if learner.estimator is not None:
            workload = replace(workload, learner=replace(learner, estimator=unfitted_copy(learner.estimator)))
        self.workload, self.problem = workload, problem
        self._code = Fingerprint.of(learner) if learner.is_program or learner.depends else Fingerprint()

    def fit(self, with_test_rows: bool) -> tuple[KernelModel | PythonModel, RawRows | None]:
        """In this process. And how it takes raw inputs, if it does."""
        run, data = self.workload, self.workload.dataset
        try:
            self._code.check()
        except CodeDiffers as error:
            raise FullrobinError(f"The learner has changed since it was tested: {error}.") from error
        trained = (np.arange(data.groups)[None] < data.splits.training_groups) | with_test_rows
        trainings = Folds(trained.astype(np.uint16), ~trained).trainings(data.splits)
        plan = trainings.counts[:, : data.splits.training_groups]
        workload = Workload(data, run.learner, run.metric, plan, keep_models=True, own_metric=run.own_metric)
        if not run.learner.traits.has_weights:
            fitter = PythonFitter(workload, is_alone=True)
            try:
                return fitter.fit_model(trainings.draws[0]), fitter.raw
            except (Exception, SystemExit) as error:
                raise FullrobinError(f"The model could not be fitted: {describe_failure(error)}") from error
        load_kernel(run.learner, lambda _: None)
        fitted = run.learner.traits.fitter_class()(workload).fit(trainings, True, Event())
        if fitted.failures:
            raise FullrobinError(f"The model could not be fitted: {fitted.failures[0]}.")
        return KernelModel(workload.learner, fitted.models, data.classes), None

    def __reduce__(self) -> Any:
        """A pickled result is passed on, so the table stays behind."""
        return type(None), ()
