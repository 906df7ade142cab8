"""How each group differs from the others, judged by a ridge regression that was fitted without it.

This needs the table, which no store keeps, so it is worked out with the verdict and stored. It describes
every group. Whether a difference is more than ordinary, and does harm, is for `harm` to say.
"""

import math
from dataclasses import dataclass, field, replace
from typing import Literal, TypeAlias

import numpy as np

from fullrobin.common.arrays import Bools, Floats, Ints, members
from fullrobin.common.dataset import Dataset
from fullrobin.common.metrics.metric import Metric
from fullrobin.coordinator.evaluation.predictions import Predictions
from fullrobin.coordinator.roundrobin.validation import Validation

Cause: TypeAlias = Literal[
    "outlying rows", "shifted inputs", "shifted target", "rescaled target", "reversed target", "noisy target"
]

MOST_INPUTS = 50
MOST_ROWS_NAMED = 20
MOST_INPUTS_NAMED = 5
FAR = 6
"""Standard deviations."""
NOISY = 3
"""Times the usual variance."""
FEW_NEGATIVE = 0.05
FEW_ROWS = 0.1
"""Of a group's."""


@dataclass(frozen=True, kw_only=True)
class Difference:
    causes: list[Cause] = field(default_factory=list)
    shift: float | None = None
    """Of a shifted target: how far it lies above what the other groups predict."""
    factor: float | None = None
    """Of a rescaled target: how many times that it is."""
    inputs: list[str] = field(default_factory=list)
    """Those that are shifted, the furthest first."""
    rows: list[int] = field(default_factory=list)
    """The furthest of the outlying rows, as numbered in the user's table."""
    outlying_rows: int = 0


@dataclass(frozen=True, eq=False)
class Diagnosis:
    """Each part is by training group."""

    differences: list[Difference]
    linear_losses: Floats | None
    """The ridge regression's mean loss on the group. Unless the metric `tells_misfit`, its squared miss."""
    loss_noise: Floats | None
    """The variance of that mean, relative to its square. It is near 1 where a single row makes the loss."""
    fold_values: Floats | None
    """For new groups: the leave-one-out value of the verdict's fold that holds the group."""
    log_losses: Floats | None = None
    """If hardly any target is negative: the mean squared error of a ridge regression of its logarithm."""
    has_table: bool = True
    """Without one, no group can be described."""


def tells_misfit(metric: Metric) -> bool:
    """Whether a group's error says how badly it is predicted, in terms that the test for harm knows."""
    return metric.loss is not None and not metric.is_of_counts


def diagnose(validation: Validation, model: Predictions | None) -> Diagnosis:
    data, problem = validation.data, validation.problem
    rows_of = members(data.group)[: data.splits.training_groups]
    if not problem.has_table:
        return Diagnosis(
            [Difference()] * len(rows_of),
            None,
            None,
            _fold_values(validation, model, rows_of),
            has_table=False,
        )
    names = problem.x_names or problem.labels.inputs
    numbers = np.arange(len(data.y)) if problem.row_numbers is None else problem.row_numbers
    taught = np.eye(data.classes)[data.y.astype(np.int64)] if data.classes else data.taught[:, None]
    with np.errstate(all="ignore"):
        predicted = _predict_each(data.x, taught, rows_of)
        misses = [taught[rows] - each for rows, each in zip(rows_of, predicted, strict=True)]
        usual = _Usual(
            float(np.median([(each**2).mean() for each in misses])),
            float(np.median([each.var(axis=0).mean() for each in misses])),
        )
        inputs_apart, target_apart = _apart(data.x, rows_of), _apart(taught, rows_of)
        differences = []
        for group, rows in enumerate(rows_of):
            outlying = np.empty(0, np.int64) if data.classes else _outlying(misses[group][:, 0], usual)
            furthest = np.argsort(-inputs_apart[group], kind="stable")[:MOST_INPUTS_NAMED].tolist()
            inputs = [names[each] for each in furthest if inputs_apart[group, each] > 1]
            if len(outlying):
                named = sorted(numbers[rows[outlying[:MOST_ROWS_NAMED]]].tolist())
                differences.append(
                    Difference(causes=["outlying rows"], rows=named, outlying_rows=len(outlying))
                )
                continue
            # Shifted inputs move the predictions, which makes a sound target look shifted.
            suspect = not inputs or target_apart[group].max() > 1
            target = _of_target(taught[rows], predicted[group], usual) if suspect else Difference()
            if data.changes and target.causes:
                # The misses are of changes, so a shift or a factor would be misread as the target's own.
                target = Difference(
                    causes=["noisy target"] * int(misses[group].var() > NOISY * usual.scatter)
                )
            causes: list[Cause] = ["shifted inputs"] if inputs else []
            differences.append(
                Difference(
                    causes=target.causes + causes, shift=target.shift, factor=target.factor, inputs=inputs
                )
            )
        scale = data.latest if data.changes and data.latest is not None else np.ones(len(data.y))
        power = validation.metric.power if tells_misfit(validation.metric) else 2
        by_row = [
            (np.abs(each * scale[rows, None]) ** power).sum(axis=1)
            for rows, each in zip(rows_of, misses, strict=True)
        ]
        losses = np.array([_rounded(each.mean(), 6) for each in by_row])
        noise = np.array([_rounded((each / each.mean()).var() / len(each), 6) for each in by_row])
    return Diagnosis(
        differences,
        losses,
        noise,
        _fold_values(validation, model, rows_of),
        _log_losses(validation.data, rows_of),
    )


def _log_losses(data: Dataset, rows_of: list[Ints]) -> Floats | None:
    y = data.taught
    if data.classes or np.mean(y < 0) > FEW_NEGATIVE or y.max() <= 0:
        return None
    # Zeros and refunds count as half the least amount.
    logs = np.log(np.maximum(y, y[y > 0].min() / 2))[:, None]
    with np.errstate(all="ignore"):
        predicted = _predict_each(data.x, logs, rows_of)
    return np.array(
        [
            _rounded(((logs[rows] - each) ** 2).mean(), 6)
            for rows, each in zip(rows_of, predicted, strict=True)
        ]
    )


def _fold_values(validation: Validation, model: Predictions | None, rows_of: list[Ints]) -> Floats | None:
    if model is None or model.refits is None:
        return None
    units, metric = model.rows.units(), validation.metric
    by_fold = (model.errors(metric, units) - replace(model, refits=None).errors(metric, units))[1:]
    return by_fold[units.of_row[[rows[0] for rows in rows_of]]]


@dataclass(frozen=True)
class _Usual:
    """The median group's."""

    squared_miss: float
    scatter: float
    """The variance of its misses."""


def _predict_each(x: Floats, taught: Floats, rows_of: list[Ints]) -> list[Floats]:
    """Each group from the others, less the one that fits worst: that would make all the rest look odd."""
    centre = taught[np.concatenate(rows_of)].mean(axis=0)
    x, taught = _telling_inputs(x, taught - centre), taught - centre
    width = x.shape[1]
    blocks = (np.column_stack([x[rows], taught[rows], np.ones(len(rows))]) for rows in rows_of)
    moments = np.array([block.T @ block for block in blocks])

    def predict(group: int, used: Bools) -> Floats:
        sums = moments[used & (np.arange(len(used)) != group)].sum(axis=0)
        rows, mean = sums[-1, -1], sums[-1] / sums[-1, -1]
        spread = sums - rows * np.outer(mean, mean)
        # The second term keeps an input that varies only by rounding from getting a weight.
        penalty = (spread.diagonal() / rows + 1e-12 * sums.diagonal() + 1e-30)[:width]
        weights = np.linalg.solve(spread[:width, :width] + np.diag(penalty), spread[:width, width:-1])
        return np.asarray((x[rows_of[group]] - mean[:width]) @ weights + mean[width:-1])

    used = np.ones(len(rows_of), np.bool_)
    if len(rows_of) > 2:
        misfits = [((predict(group, used) - taught[rows]) ** 2).mean() for group, rows in enumerate(rows_of)]
        used[np.argmax(misfits)] = False
    return [predict(group, used) + centre for group in range(len(rows_of))]


def _telling_inputs(x: Floats, centred: Floats) -> Floats:
    """Those most correlated with the target, standardised, with the mean where one is missing."""
    x = x - np.nansum(x, axis=0) / np.count_nonzero(~np.isnan(x), axis=0)
    x /= np.sqrt(np.nansum(x**2, axis=0))
    np.nan_to_num(x, copy=False, posinf=0, neginf=0)
    telling: Ints = np.argsort(-np.abs(x.T @ centred).max(axis=1), kind="stable")
    return np.asarray(x[:, telling[:MOST_INPUTS]])


def _apart(columns: Floats, rows_of: list[Ints]) -> Floats:
    """Groups by columns: above 1 where the group's level or spread is far from those of the others."""
    means, spreads = np.empty((2, len(rows_of), columns.shape[1]))
    for group, rows in enumerate(rows_of):
        values = columns[rows]
        known = np.count_nonzero(~np.isnan(values), axis=0)
        means[group] = np.nansum(values, axis=0) / known
        spreads[group] = np.sqrt(np.nansum((values - means[group]) ** 2, axis=0) / known)
    apart = np.empty_like(means)
    for group in range(len(rows_of)):
        others, their_spreads = np.delete(means, group, axis=0), np.delete(spreads, group, axis=0)
        known = np.count_nonzero(~np.isnan(others), axis=0)
        level = np.nansum(others, axis=0) / known
        between = np.sqrt(np.nansum((others - level) ** 2, axis=0) / (known - 1))
        widest = np.fmax.reduce(their_spreads, axis=0)
        reach = np.fmax(FAR * 0.75 * between, widest) + 1e-9 * np.abs(level)
        apart[group] = np.fmax(np.abs(means[group] - level) / reach, spreads[group] / (4 * reach))
    return np.asarray(np.nan_to_num(apart))


def _outlying(misses: Floats, usual: _Usual) -> Ints:
    """A few rows that hold most of the group's loss, the furthest first. Otherwise none."""
    distances = np.abs(misses - np.median(misses))
    far = np.flatnonzero(distances > FAR * max(1.4826 * np.median(distances), usual.scatter**0.5))
    few = len(far) <= max(FEW_ROWS * len(misses), 3)
    if not few or 2 * (misses[far] ** 2).sum() < (misses**2).sum():
        return far[:0]
    return far[np.argsort(-distances[far], kind="stable")]


def _of_target(y: Floats, predicted: Floats, usual: _Usual) -> Difference:
    """The one change to the target that would bring the group into line, if there is one."""
    misses, own, theirs = y - predicted, y - y.mean(axis=0), predicted - predicted.mean(axis=0)
    correlation = (own * theirs).sum() / np.sqrt((own**2).sum() * (theirs**2).sum())
    if correlation < -3 / len(y) ** 0.5:
        return Difference(causes=["reversed target"])
    loss, scatter = (misses**2).mean(), misses.var(axis=0).mean()
    if not loss > 1.5 * usual.squared_miss + 1e-20 * (predicted**2).mean():
        return Difference()
    is_shifted = scatter - usual.scatter < (loss - usual.scatter) / 3
    if y.shape[1] > 1:
        return Difference(causes=["shifted target"] if is_shifted else [])
    factor = np.sqrt((y**2).mean() / ((predicted**2).mean() + usual.squared_miss))
    undone = y / factor - predicted
    # Twice the negative log-likelihood of a row, under each account.
    likelier = undone.var() / usual.scatter + 2 * np.log(factor) < scatter / usual.scatter
    if likelier and (undone**2).mean() < min(loss / 2, 4 * usual.squared_miss) and np.isfinite(factor):
        return Difference(causes=["rescaled target"], factor=_rounded(factor))
    if is_shifted and math.isfinite(loss):
        return Difference(causes=["shifted target"], shift=_rounded(misses.mean()))
    return Difference(
        causes=["noisy target"] if scatter > NOISY * usual.scatter and correlation < 0.7 else []
    )


def _rounded(figure: float, digits: int = 3) -> float:
    """The last digits depend on the order of the rows, and on the machine."""
    return float(f"{figure:.{digits}g}")
