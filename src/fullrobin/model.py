"""A fitted model, which predicts from a table like the one that it was trained on."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fullrobin.common.arrays import Floats
from fullrobin.common.errors import InputError
from fullrobin.common.learners.python.model import PythonModel
from fullrobin.coordinator.roundrobin.final import Final
from fullrobin.tables import Encoding, new_inputs_from_arrays


class Model:
    """Comes from `result.model()`. It can be pickled, if your own estimator can.

    >>> import numpy as np
    >>> import fullrobin
    >>> X, site = np.random.default_rng(0).normal(size=(120, 2)), np.repeat(list("ABCD"), 30)
    >>> y = np.where(X[:, 0] > 0, "ill", "well")
    >>> model = fullrobin.round_robin(X, y, site, learner="linear").model()
    >>> model.predict([[1, 0], [-1, 0]]).tolist(), model.predict_proba(X).shape
    (['ill', 'well'], (120, 2))
    """

    def __init__(self, final: Final | None, with_test_rows: bool) -> None:
        if final is None:
            raise InputError(
                "A stored or pickled result holds none of the table's rows, so it cannot fit a model. "
                "Repeat the call that made it. With the same `out`, that trains nothing again."
            )
        self._fitted, self._raw = final.fit(with_test_rows)
        self._encoding: Encoding = final.problem.encoding
        self._name = final.workload.learner.name
        labels = np.array(self._encoding.labels)
        self._order = np.argsort(labels, kind="stable")
        self.classes_: NDArray[Any] | None = labels[self._order] if len(labels) else None
        """In sorted order, as in scikit-learn. None for a target of numbers."""

    @property
    def estimator(self) -> Any:
        """Your own learner, fitted. With `repeats`, the first of them. None for a built-in learner."""
        return next(iter(getattr(self._fitted, "estimators", ())), None)

    def predict(self, X: Any) -> NDArray[Any]:
        """A number or a class for each row of X. For a model with lags, see `forecast`."""
        return self._decide(X)[0]

    def predict_proba(self, X: Any) -> Floats:
        """A column for each of `classes_`."""
        if self.classes_ is None:
            raise InputError("Probabilities are for classes, and this model predicts a number.")
        return self._predict(X, probabilities=True, needed=True)[0][:, self._order]

    def forecast(self, X: Any) -> Any:
        """A pandas frame with a `prediction` from each row that has enough history, and the time it is for.

        X is the history, with the target's column. The last rows of each series look beyond its end.
        """
        import pandas

        if not self._encoding.timing.lags:
            raise InputError("This model has no lags, so it makes no forecasts. Use predict.")
        predictions, labels = self._decide(X)
        return pandas.DataFrame({**labels, "prediction": predictions})

    def _predict(
        self, X: Any, probabilities: bool, needed: bool = False
    ) -> tuple[Floats, dict[str, list[str]]]:
        fitted = self._fitted
        if isinstance(fitted, PythonModel):
            fitted = replace(fitted, needed_by="predict_proba" if needed else None)
        if self._raw and self._raw.types is None:
            return fitted.predict(self._raw.of_new_items(X), None, probabilities), {}
        rows = new_inputs_from_arrays(X, self._encoding)
        x = self._raw.of_new_rows(rows.frame) if self._raw and rows.frame else rows.x
        level = rows.latest if self._encoding.timing.changes else None
        return fitted.predict(x, level, probabilities), rows.labels

    def _decide(self, X: Any) -> tuple[NDArray[Any], dict[str, list[str]]]:
        averages = len(getattr(self._fitted, "estimators", ())) > 1
        predicted, labels = self._predict(X, probabilities=averages)
        if self.classes_ is None:
            return predicted[:, 0], labels
        return np.asarray(np.array(self._encoding.labels)[predicted.argmax(axis=1)]), labels

    def __repr__(self) -> str:
        return f"<fullrobin.Model: {self._name}, which predicts {self._encoding.target}>"
