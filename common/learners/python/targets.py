"""What a user's learner is given as y."""

from typing import Any

import numpy as np

from fullrobin.common.arrays import Ints
from fullrobin.common.dataset import Dataset
from fullrobin.common.given import NUMERIC, Given, as_tensor
from fullrobin.common.learners.python.answers import Classes
from fullrobin.common.learners.python.conventions import (
    renumber_class_weights,
    takes_only_numbered_classes,
    without_weights_of,
)


class Targets:
    def __init__(self, data: Dataset, index: Any, as_drawn: bool) -> None:
        """`index` is that of the inputs, if they are from pandas."""
        given = data.given or Given()
        self._data, self._form, self._as_drawn = data, given.target, as_drawn
        self._index = index if given.library == "pandas" and hasattr(index, "take") else None
        self._has_labels = bool(given.classes)
        self._labels = np.array(given.classes or range(data.classes))
        self._order = np.argsort(self._labels, kind="stable")
        self._names = given.classes or (data.frame.classes if data.frame else ())
        self._numbers = data.y.astype(np.int64) if data.classes else np.empty(0, np.int64)

    def only_class(self, rows: Ints) -> Classes | None:
        """None unless these rows have one class, so that there is nothing to learn."""
        if not self._data.classes or len(present := self._present(rows)) > 1:
            return None
        return Classes(self._data.classes, present, self._labels[present].tolist())

    def taught_to(self, estimator: Any, rows: Ints, is_simple: bool) -> tuple[Any, Classes | None]:
        """Its `class_weight` is made to suit these rows. One that `is_simple` is known to have none."""
        count = self._data.classes
        if not count:
            return self._in_form(self._data.taught[rows], rows), None
        present, labels = self._present(rows), self._labels
        if not self._has_labels or (not is_simple and takes_only_numbered_classes(estimator)):
            labels = np.zeros(count, np.int64)
            labels[present] = np.arange(len(present))
            if not (is_simple or self._as_drawn):
                renumber_class_weights(present, self._names, estimator)
        elif len(present) < count and not is_simple:
            without_weights_of(np.delete(labels, present).tolist(), estimator)
        y = self._in_form(labels[self._numbers[rows]], rows)
        return y, Classes(count, present, labels[present].tolist())

    def _present(self, rows: Ints) -> Ints:
        """In the order of their labels."""
        if self._as_drawn:
            return self._order
        return self._order[np.bincount(self._numbers[rows], minlength=len(self._order))[self._order] > 0]

    def _in_form(self, y: Any, rows: Ints) -> Any:
        form = self._form
        if form.dtype and np.dtype(form.dtype).kind in NUMERIC:
            y = y.astype(form.dtype)
        if form.name is None:
            y = y[:, None] if form.is_2d else y
            return as_tensor(y) if form.is_tensor else y
        import pandas as pd

        return pd.Series(y, rows if self._index is None else self._index.take(rows), name=form.name or None)
