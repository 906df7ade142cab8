"""Hyndman and Koehler (2006). A series that never moves has no scale, and does not count."""

import numpy as np

from fullrobin.common.arrays import Bools, Floats
from fullrobin.common.metrics.metric import Metric
from fullrobin.common.metrics.truth import Truth


def _scaled_miss(truth: Truth, predictions: Floats) -> Floats:
    assert truth.naive is not None
    return np.abs(predictions[:, 0] - truth.y) / np.where(truth.naive > 0, truth.naive, np.inf)


def _moves(truth: Truth) -> Bools:
    assert truth.naive is not None
    return truth.naive > 0


def _objection(whole: Truth, tested: Truth) -> str | None:
    if tested.naive is None:
        return "mase is for forecasts. Give --lags, or for `fullrobin judge` --time. Or use --metric mae."
    return None if tested.naive.any() else "mase divides by a series' usual step, and no tested series moves."


METRIC = Metric(
    name="mase",
    title="mean absolute scaled error",
    meaning="the mean absolute error, with each miss divided by its series' mean absolute step",
    needs="numbers",
    of_rows=_scaled_miss,
    counted=_moves,
    constant="median",
    objection=_objection,
)
