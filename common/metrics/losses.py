"""The losses of a row that the kernels and the baselines can add up for themselves, in plain numpy.

A metric may bring any other. It is then scored from predictions, which is slower.
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from fullrobin.common.arrays import Floats
from fullrobin.common.metrics.sums import portable_log, sum_in_order

Loss: TypeAlias = Callable[[Floats, Floats], Floats]
"""Each row's, from the targets and the predictions. It is never negative."""

LEAST_PROBABILITY = 1e-15
"""Log-loss counts a smaller probability as this, so that one certain mistake is not infinite."""
LEAST_MEAN = 1e-15
"""Likewise, of a predicted count."""


def squared_miss(y: Floats, predictions: Floats) -> Floats:
    return (predictions[:, 0] - y) ** 2


def absolute_miss(y: Floats, predictions: Floats) -> Floats:
    return np.abs(predictions[:, 0] - y)


def poisson_deviance(y: Floats, predictions: Floats) -> Floats:
    mean = np.maximum(predictions[:, 0], LEAST_MEAN)
    return np.maximum(2 * (y * portable_log(np.where(y > 0, y / mean, 1.0)) - y + mean), 0.0)


def mistake(y: Floats, predictions: Floats) -> Floats:
    return np.asarray(predictions.argmax(axis=1) != y, np.float64)


def surprise(y: Floats, predictions: Floats) -> Floats:
    truth = predictions[np.arange(len(y)), y.astype(np.int64)]
    return np.asarray(-np.log(np.maximum(truth, LEAST_PROBABILITY)))


def squared_probability_miss(y: Floats, predictions: Floats) -> Floats:
    """Of the second class if there are two, and otherwise summed over the classes."""
    misses: Floats = predictions - (y[:, None] == np.arange(predictions.shape[1]))
    return misses[:, 1] ** 2 if predictions.shape[1] == 2 else sum_in_order(misses**2, axis=1)


MSE, MAE, MISTAKE, LOG_LOSS, BRIER, POISSON = range(6)


def kernel_code(loss: Loss | None) -> int | None:
    """The number by which a kernel is told to add it up. None if no kernel can."""
    codes: dict[Loss | None, int] = {
        squared_miss: MSE,
        absolute_miss: MAE,
        mistake: MISTAKE,
        surprise: LOG_LOSS,
        squared_probability_miss: BRIER,
        poisson_deviance: POISSON,
    }
    return codes.get(loss)
