"""A user's learner once it is fitted."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fullrobin.common.arrays import Floats, Ints
from fullrobin.common.given import count_rows, take
from fullrobin.common.learners.python.answers import Classes, NoProbabilities, numbers_from
from fullrobin.common.learners.python.conventions import configured
from fullrobin.common.learners.python.preparation import Scaling


@dataclass(frozen=True, eq=False)
class PythonModel:
    scaling: Scaling | None
    """None if it takes raw inputs."""
    estimators: list[Any]
    """One for each repeat. There is none where there was only one class to learn."""
    classes: Classes | None
    needed_by: str | None = None
    """The metric that cannot do without probabilities, if there is one."""
    columns: Ints | None = None
    """If the inputs are similarities between rows: those to its own."""
    keywords: dict[str, bool] = field(default_factory=dict)
    """For its estimators' methods."""
    config: dict[str, Any] = field(default_factory=dict)

    def predict(self, x: Any, level: Floats | None = None, probabilities: bool = True) -> Floats:
        """Rows by outputs. `level` is each row's latest known value, for a model that learnt changes."""
        x = x if self.scaling is None else self.scaling.apply(x)
        with configured(self.config):
            return self.predict_rows(x, np.arange(count_rows(x)), level, probabilities)

    def predict_rows(self, x: Any, rows: Ints, level: Floats | None, probabilities: bool) -> Floats:
        """Of inputs that are ready. Without `probabilities`, or any to give, the predicted class gets 1."""
        if self.classes and not self.estimators:
            return np.eye(self.classes.count)[self.classes.numbers.repeat(len(rows))]
        each = [self._predict_one(estimator, x, rows, probabilities) for estimator in self.estimators]
        mean: Floats = np.mean(each, axis=0) if len(each) > 1 else each[0]
        return mean if level is None else level[rows, None] * (1 + mean)

    def _predict_one(self, estimator: Any, x: Any, rows: Ints, probabilities: bool) -> Floats:
        def ask(method: str) -> Any:
            return getattr(estimator, method)(inputs_of(x, rows, self.columns), **self.keywords)

        if self.classes is None:
            return numbers_from(ask("predict"), len(rows))
        if probabilities:
            try:
                if not hasattr(estimator, "predict_proba"):
                    raise NoProbabilities("a learner with predict_proba")
                given = ask("predict_proba")
                return self.classes.probabilities_in(given, len(rows), getattr(estimator, "classes_", None))
            except NoProbabilities as lack:
                if self.needed_by:
                    raise ValueError(f"{self.needed_by} needs {lack}") from None
        return self.classes.chosen_in(ask("predict"), len(rows))


def inputs_of(x: Any, rows: Ints, columns: Ints | None) -> Any:
    return take(x, rows) if columns is None else take(x, rows)[:, columns]
