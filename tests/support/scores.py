"""A user's own metrics."""

import numpy as np
from sklearn import metrics

import fullrobin


def absolute(y, prediction, sample_weight=None):
    return np.average(np.abs(y - prediction), weights=sample_weight)


def pinball(y, prediction):
    """For the 90% quantile."""
    return np.mean(np.maximum(0.9 * (y - prediction), 0.1 * (prediction - y)))


precision = fullrobin.Metric(metrics.average_precision_score, probabilities=True, higher_is_better=True)
