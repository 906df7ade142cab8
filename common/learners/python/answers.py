"""What a user's learner gives back, checked, and put in the terms of the data set."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from fullrobin.common.arrays import Floats, Ints
from fullrobin.common.given import Label

ROUNDED = 0.011
"""How far a row's probabilities may be from adding up to 1, as when they are written with two decimals."""
EXACT = 1e-5
"""Closer than this, as in single precision, they are left as they are."""


class NoProbabilities(Exception):
    """Its message says what they would take."""


def numbers_from(predicted: Any, rows: int) -> Floats:
    """Rows by one."""
    column = _one_for_each(predicted, rows)
    try:
        numbers: Floats = column.astype(np.float64).reshape(-1, 1)
    except (TypeError, ValueError) as error:
        raise ValueError(f"the learner predicted something that is not a number: {error}") from error
    if not np.isfinite(numbers).all():
        raise ValueError("the learner predicted NaN or infinity")
    return numbers


@dataclass(frozen=True, eq=False)
class Classes:
    """Those that one training met."""

    count: int
    """In the whole data set."""
    numbers: Ints
    labels: Sequence[Label]
    """What the learner knows each as, in sorted order."""

    def chosen_in(self, predicted: Any, rows: int) -> Floats:
        """Rows by all classes, with 1 for the predicted one."""
        found = self._numbers_of(_one_for_each(predicted, rows), "predicted {!r}, which is not a class")
        return np.asarray(np.eye(self.count)[found])

    def probabilities_in(self, predicted: Any, rows: int, labels: Any = None) -> Floats:
        """Rows by all classes. `labels` are those of the columns, if the learner says."""
        given = np.asarray(predicted, np.float64)
        columns = self.numbers if labels is None else self._numbers_of(labels, "has the unknown class {!r}")
        if given.shape != (rows, len(columns)):
            raise ValueError(
                f"predict_proba gave the shape {given.shape}, and not a column for each of {len(columns)} "
                f"classes in {rows} rows"
            )
        if not np.isfinite(given).all():
            raise ValueError("the learner predicted NaN or infinity")
        if given.min() < -EXACT or given.max() > 1 + EXACT:
            raise ValueError("the learner gave probabilities outside 0 to 1: are they percentages or logits?")
        sums = given.sum(axis=1, keepdims=True)
        if (furthest := np.abs(sums - 1).max()) > ROUNDED * max(len(columns) / 2, 1) ** 0.5:
            raise ValueError("the learner gave probabilities that do not add up to 1")
        by_class = np.zeros((rows, self.count))
        by_class[:, columns] = given.clip(0, 1) / (sums if furthest > EXACT else 1)
        return by_class

    def _numbers_of(self, labels: Any, complaint: str) -> Ints:
        values = np.asarray(labels).tolist()
        known = {value: self._number_of(value) for value in set(values)}
        for value, number in known.items():
            if number is None:
                advice = "; is it a regressor?" * (isinstance(value, float) or "." in str(value))
                raise ValueError(f"the learner {complaint.format(value)}{advice}")
        return np.fromiter(map(known.__getitem__, values), np.int64, len(values))

    def _number_of(self, value: Any) -> int | None:
        """A program's labels come back as text, and so do some of CatBoost's."""
        for key in (value, _spelt(value)):
            if key in self._by_label:
                return self._by_label[key]
        return None

    @cached_property
    def _by_label(self) -> dict[Any, int]:
        pairs = list(zip(self.labels, self.numbers.tolist(), strict=True))
        return {_spelt(label): number for label, number in pairs} | dict(pairs)


def _spelt(label: Any) -> str:
    text = str(label).removesuffix(".0")
    return {"true": "T", "false": "F"}.get(text.lower(), text)  # R reads T and F as flags.


def _one_for_each(predicted: Any, rows: int) -> Any:
    column = np.asarray(predicted)
    if column.size != rows or (column.ndim > 1 and len(column) != rows):
        raise ValueError(f"the learner gave predictions of the shape {column.shape} for {rows} rows")
    return column.reshape(-1)
