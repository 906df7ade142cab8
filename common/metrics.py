"""Error measures and baselines, in plain numpy. The kernels compute the same measures for themselves.

A prediction is a row: one number for regression, or a probability for each class.
"""

import math

import numpy as np

from fullrobin.common.arrays import Floats
from fullrobin.common.config import CLASS_METRICS, REGRESSION_METRICS
from fullrobin.common.dataset import Dataset
from fullrobin.common.errors import InputError

LEAST_PROBABILITY = 1e-15
"""Log-loss counts a smaller probability as this, so that one certain mistake is not infinite."""


def metrics_for(dataset: Dataset) -> tuple[str, ...]:
    """The metrics that suit a data set, the default first."""
    return CLASS_METRICS if dataset.classes else REGRESSION_METRICS


def check_metric(metric: str, dataset: Dataset) -> None:
    if metric not in metrics_for(dataset):
        task = "classification" if dataset.classes else "regression"
        raise InputError(
            f"The metric {metric!r} does not suit {task}. "
            f"Choose from {', '.join(metrics_for(dataset))}, or change --task."
        )
    if metric == "paper" and dataset.y.min() <= 0:
        raise InputError(
            "The metric 'paper' divides by the sum of the targets, so all of them must be positive, "
            f"but the least is {dataset.y.min():g}. Use --metric nrmse."
        )
    tested = dataset.y[dataset.is_held_back] if dataset.splits.held_back else dataset.y
    if metric == "nrmse" and not tested.any():
        raise InputError("Every test target is 0, and nrmse divides by their mean size. Use --metric rmse.")


def row_losses(metric: str, y: Floats, predictions: Floats) -> Floats:
    """Each row's loss. A metric rises and falls with their mean."""
    if metric in REGRESSION_METRICS:
        misses = predictions[:, 0] - y
        return np.abs(misses) if metric == "mae" else misses**2
    classes = y.astype(np.int64)
    if metric == "log-loss":
        return np.asarray(-np.log(np.maximum(predictions[np.arange(len(y)), classes], LEAST_PROBABILITY)))
    losses = (predictions.argmax(axis=1) != classes).astype(np.float64)
    if metric == "balanced-error":
        sizes = np.bincount(classes)
        losses *= len(y) / (np.count_nonzero(sizes) * sizes[classes])
    return np.asarray(losses)


def score(metric: str, y: Floats, predictions: Floats) -> float:
    """The error of predictions, or NaN where there are no rows or nothing to divide by."""
    if not len(y):
        return math.nan
    if metric == "balanced-error":
        # Summed class by class, so that equal confusions give equal bits and tie with the baseline.
        classes = y.astype(np.int64)
        sizes, wrong = np.bincount(classes), np.bincount(classes, row_losses("error", y, predictions))
        rates = wrong[sizes > 0] / sizes[sizes > 0]
        return float(np.cumsum(rates)[-1]) / len(rates)
    total = float(row_losses(metric, y, predictions).sum())
    if metric == "paper":
        return math.sqrt(total) / float(y.sum())
    if metric == "nrmse":
        return math.sqrt(total / len(y)) / float(np.abs(y).mean()) if y.any() else math.nan
    return math.sqrt(total / len(y)) if metric == "rmse" else total / len(y)


def baseline_name(dataset: Dataset, metric: str) -> str:
    if dataset.latest is not None and metric != "log-loss":
        return "the last value"
    if dataset.classes:
        return "the class shares" if metric == "log-loss" else "the commonest class"
    return "the training mean"


def baseline_predictions(dataset: Dataset, metric: str) -> Floats:
    """What to predict for each row with no model, as `baseline_name` describes it."""
    # The last class would be a certain guess, which log-loss punishes without limit.
    if dataset.latest is not None and metric != "log-loss":
        latest = dataset.latest
        return np.eye(dataset.classes)[latest.astype(np.int64)] if dataset.classes else latest[:, None]
    known = dataset.y[~dataset.is_held_back]
    if dataset.classes:
        guess = np.bincount(known.astype(np.int64), minlength=dataset.classes) / len(known)
    else:
        guess = known.mean(keepdims=True)
    return np.broadcast_to(guess, (len(dataset.y), dataset.outputs))


def baseline_error(dataset: Dataset, metric: str) -> float:
    """The baseline's error on the test rows, or on all rows where each subset is tested on its complement."""
    tested = dataset.is_held_back if dataset.splits.held_back else slice(None)
    return score(metric, dataset.y[tested], baseline_predictions(dataset, metric)[tested])
