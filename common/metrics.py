"""Error measures and baselines, in plain numpy.

A prediction is a row: one number for regression, or a probability for each class. Every metric is a function
of sums over rows, so learners only add up losses, and the error on any selection of groups follows from
those sums. They are kept by stratum: each class under balanced-error, and otherwise all rows as one.
"""

import numpy as np

from fullrobin.common.arrays import Bools, Counts, Floats, Ints
from fullrobin.common.config import CLASS_METRICS, REGRESSION_METRICS
from fullrobin.common.dataset import Dataset
from fullrobin.common.errors import InputError

LEAST_PROBABILITY = 1e-15
"""Log-loss counts a smaller probability as this, so that one certain mistake is not infinite."""
ROW_LOSSES = ("mse", "mae", "error", "log-loss", "brier")
"""The metrics that are the plain mean of a row's loss. The others are made from one of these."""
PROBABILITY_METRICS = ("log-loss", "brier")
_MADE_FROM = {"nrmse": "mse", "rmse": "mse", "paper": "mse", "balanced-error": "error"}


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


def row_loss_of(metric: str) -> str:
    """Which of `ROW_LOSSES` learners add up for it."""
    return _MADE_FROM.get(metric, metric)


def strata_of(metric: str, classes: int) -> int:
    return classes if metric == "balanced-error" else 1


def row_losses(metric: str, y: Floats, predictions: Floats) -> Floats:
    """Each row's loss. A metric rises and falls with their mean."""
    if metric in REGRESSION_METRICS:
        misses = predictions[:, 0] - y
        return np.abs(misses) if metric == "mae" else misses**2
    classes = y.astype(np.int64)
    if metric == "log-loss":
        return np.asarray(-np.log(np.maximum(predictions[np.arange(len(y)), classes], LEAST_PROBABILITY)))
    if metric == "brier":
        misses = predictions - (classes[:, None] == np.arange(predictions.shape[1]))
        return misses[:, 1] ** 2 if predictions.shape[1] == 2 else _sum_in_order(misses**2, axis=1)
    losses = (predictions.argmax(axis=1) != classes).astype(np.float64)
    if metric == "balanced-error":
        sizes = np.bincount(classes)
        losses *= len(y) / (np.count_nonzero(sizes) * sizes[classes])
    return np.asarray(losses)


def summed_losses(metric: str, y: Floats, predictions: Floats, part: Ints, parts: int) -> Floats:
    """Parts by strata. `part` is each row's group, piece or the like."""
    losses = row_losses(row_loss_of(metric), y, predictions)
    return tally(losses, y, part, parts, strata_of(metric, predictions.shape[1]))


def target_totals(metric: str, y: Floats, classes: int, part: Ints, parts: int) -> Floats:
    """What losses are divided by: for each part, its rows in each stratum, and then its sum of |y|."""
    rows = tally(np.ones(len(y)), y, part, parts, strata_of(metric, classes))
    return np.hstack([rows, tally(np.abs(y), y, part, parts, 1)])


def sum_over(times: Bools | Counts | Ints, sums: Floats) -> Floats:
    """Add up losses or totals (... by parts by columns), each part so many `times` (... by parts).

    A part that is taken no times plays no part, even if its loss is infinite.
    """
    with np.errstate(invalid="ignore", over="ignore"):
        # With the trainings along the fast axis, numpy's loops are long.
        weights = times.astype(np.float64, order="F")[..., None]
        terms = np.multiply(weights, sums, order="F")
        if not np.isfinite(sums).all():
            np.copyto(terms, 0.0, where=weights == 0)
        return _sum_in_order(terms, axis=-2)


def tested_totals(tested: Bools, by_group: Floats) -> Floats:
    """The `target_totals` of each training's test. One of nothing but zeros takes the table's mean of |y|."""
    totals, whole = sum_over(tested, by_group), _sum_in_order(by_group, axis=0)
    sizeless = totals[:, -1] == 0
    totals[sizeless, -1] = totals[sizeless, :-1].sum(axis=1) * (whole[-1] / whole[:-1].sum())
    return totals


def errors_from_sums(metric: str, losses: Floats, totals: Floats) -> Floats:
    """From losses (... by strata) and the `target_totals` of the same rows. NaN if nothing divides them."""
    loss, rows, size = losses[..., 0], totals[..., 0], totals[..., -1]
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        if metric == "balanced-error":
            present = totals[..., :-1] > 0
            rates = np.where(present, losses / totals[..., :-1], 0.0)
            return np.asarray(_sum_in_order(rates, axis=-1) / present.sum(axis=-1))
        if metric == "paper":
            return np.asarray(np.sqrt(loss) / size)
        if metric == "nrmse":
            return np.where(size > 0, np.sqrt(loss / rows) / (size / rows), np.nan)
        return np.asarray(np.sqrt(loss / rows) if metric == "rmse" else loss / rows)


def score(metric: str, y: Floats, predictions: Floats) -> float:
    """The error of predictions, or NaN where there are no rows or nothing to divide by."""
    whole = np.zeros(len(y), np.int64)
    totals = target_totals(metric, y, predictions.shape[1], whole, 1)
    return float(errors_from_sums(metric, summed_losses(metric, y, predictions, whole, 1), totals)[0])


def tally(values: Floats, y: Floats, part: Ints, parts: int, strata: int) -> Floats:
    """Parts by strata: the sums of a value over the rows."""
    cell = part * strata + y.astype(np.int64) if strata > 1 else part
    return np.bincount(cell, values, parts * strata).astype(np.float64).reshape(parts, strata)


def _sum_in_order(values: Floats, axis: int) -> Floats:
    """From first to last. `sum` keeps that order only across the fast axis, and BLAS never does."""
    if values.flags.f_contiguous and axis % values.ndim > 0 and len(values) > 1:
        return np.asarray(values.sum(axis=axis))
    return np.asarray(np.cumsum(values, axis=axis).take(-1, axis=axis))
