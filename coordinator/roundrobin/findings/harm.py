"""Which groups are harmful: those that stand out from the rest, and raise the error on other groups.

Among ordinary groups some always hurt a little, so hurting alone is no finding. One test says whether a group
stands out: Rosner's (1983) test for outliers, on how badly the other groups predict each.
benchmarks/group_findings.py measures how often it errs.
"""

from dataclasses import dataclass

import numpy as np

from fullrobin.common.arrays import Bools, Floats
from fullrobin.common.metrics.losses import Loss, squared_probability_miss, surprise
from fullrobin.coordinator.evaluation.intervals import t_quantile
from fullrobin.coordinator.roundrobin.findings.diagnosis import Diagnosis, Difference, tells_misfit
from fullrobin.coordinator.roundrobin.findings.subsets import Cube, Subsets
from fullrobin.coordinator.roundrobin.findings.summary import GroupValue, UnusualGroup

LEAST_GROUPS = 4
LEVEL, LEVEL_FOR_CLASSES = 0.005, 0.02
"""The chance that any of a table's ordinary groups stands out, were their misfits normal. Those of numbers
have the longer tail, and shares of mistakes are bounded."""
HARM_DEVIATIONS, LARGE_HARM = 10, 0.1
"""A harm that needs no test: so many standard deviations above the others', and this share of the error."""
USUAL_SPREAD, USUAL_SPREAD_WEIGHT = 0.2, 4
"""How much groups' misfits commonly differ, as a share, and for how many groups that belief counts."""


@dataclass(frozen=True)
class Harm:
    unusual: list[UnusualGroup]
    """The harmful ones first, and of those the worst."""
    not_tested: str | None = None
    """Why it cannot be told."""


def find_harm(
    subsets: Subsets, cube: Cube | None, diagnosis: Diagnosis | None, values: list[GroupValue], classes: int
) -> Harm:
    groups = len(values)
    if groups < LEAST_GROUPS:
        return Harm([], f"it takes {LEAST_GROUPS} groups to see which is unlike the others")
    own = _known(*([getattr(value, name) for value in values] for name in ("banzhaf", "leave_one_out")))
    if cube is not None and not cube.is_whole:
        return Harm([], "some of the errors by group are withheld")
    if not (gains := own + _known(diagnosis.fold_values if diagnosis else None)):
        return Harm([], "it takes measured errors with each group and without it")
    error = float(np.median(subsets.test_error[subsets.of_size(int(subsets.sizes[subsets.measured].max()))]))
    stands_out, ratios, not_tested = np.zeros(groups, np.bool_), np.full(groups, np.nan), None
    mostly_helps = np.array([value.hurts_share is not None and value.hurts_share <= 0.5 for value in values])
    with np.errstate(all="ignore"):
        for each in own:
            stands_out |= _dwarfs_the_rest(-each, error) & ~mostly_helps
        if diagnosis and not diagnosis.has_table:
            not_tested = "it takes inputs that are a table"
        elif cube is None or diagnosis is None or np.isnan(alone := cube.left_out_alone(subsets)).any():
            not_tested = "it takes each group's error when it is predicted from all the others"
        else:
            rows = subsets.splits.group_rows[:groups].astype(np.float64)
            losses = alone.sum(axis=1) / cube.totals[:groups, :-1].sum(axis=1)
            ratios = (losses / np.nanmedian(losses)) ** (1 / cube.metric.power)
            misfits = _fit_badly(cube, losses, rows, diagnosis, classes)
            stands_out |= misfits
            # Counts and amounts differ by factors: an ordinary group can be far out, but not in logarithms.
            if diagnosis.log_losses is not None:
                stands_out &= ~misfits | _outliers(diagnosis.log_losses + 1e-12, 2 / rows)
    # A fall in error is noisy when few steps measure it, and can be swamped when tiny subsets err wildly.
    harms = -np.min(gains, axis=0)
    # A group that lay one usual error away would raise the error by about this much.
    harmful = stands_out & (harms > error / (2 * groups**2))
    unusual = [
        UnusualGroup(
            group=values[group].group,
            harmful=bool(harmful[group]),
            harm=float(harms[group]),
            error_ratio=float(ratios[group]) if np.isfinite(ratios[group]) else None,
            **vars(diagnosis.differences[group] if diagnosis else Difference()),
        )
        for group in np.argsort(-harms, kind="stable").tolist()
        if stands_out[group]
    ]
    return Harm(unusual, None if harmful.any() else not_tested)


def _fit_badly(cube: Cube, losses: Floats, rows: Floats, diagnosis: Diagnosis, classes: int) -> Bools:
    """By the odds of a mistake, or by the mean squared error."""
    loss, power = cube.metric.loss, cube.metric.power
    if not tells_misfit(cube.metric):  # Then the ridge regression's squared misses speak for it.
        assert diagnosis.linear_losses is not None
        losses, loss, power = (
            diagnosis.linear_losses / (2 if classes == 2 else 1),
            squared_probability_miss,
            2,
        )
    if classes:
        mistakes: dict[Loss | None, Floats] = {
            surprise: -np.expm1(-losses),
            squared_probability_miss: losses * (1.5 if classes == 2 else 0.75),
        }
        rates = (np.minimum(mistakes.get(loss, losses), 1) * rows + 0.5) / (rows + 1)
        usual = np.median(rates)
        return _outliers(rates / (1 - rates), 1 / (rows * usual * (1 - usual)), LEVEL_FOR_CLASSES)
    assert diagnosis.linear_losses is not None and diagnosis.loss_noise is not None
    # A group that a straight line predicts well conflicts with nothing: the model extrapolates badly.
    misfits = np.fmin(losses, diagnosis.linear_losses) ** (2 / power)
    rounding = 1e-6 * np.nanmedian(cube.totals[: len(rows), -1] / cube.totals[: len(rows), :-1].sum(axis=1))
    return _outliers(misfits + rounding**2, np.fmax(diagnosis.loss_noise, 2 / rows))


def _outliers(misfits: Floats, noise: Floats, level: float = LEVEL) -> Bools:
    """The highest few against all the rest, so that two cannot hide one another.

    `noise` is each one's own variance over its square. Cube roots are nearly normal (Wilson and Hilferty).
    """
    roots, found = np.cbrt(misfits), np.zeros(len(misfits), np.bool_)
    order = np.argsort(-roots, kind="stable")
    for count in range(1, max(int(len(roots) ** 0.5) - 1, 1) + 1):
        suspects, rest = order[:count], roots[order[count:]]
        freedom = len(rest) - 1 + USUAL_SPREAD_WEIGHT
        squares = ((rest / rest.mean() - 1) ** 2).sum() + USUAL_SPREAD_WEIGHT * USUAL_SPREAD**2
        spreads = np.sqrt(squares / freedom * (1 + 1 / len(rest)) + noise[suspects] / 9)
        exceeding = roots[suspects] / rest.mean() - 1 > t_quantile(freedom, level / len(roots)) * spreads
        if exceeding[-1]:
            found[suspects] = exceeding
    return found


def _dwarfs_the_rest(harms: Floats, error: float) -> Bools:
    """A group can spoil the model and yet be easy to predict."""
    rest = np.sort(harms)[:-1]
    is_worst = (harms == harms.max()) & (len(harms) > LEAST_GROUPS)
    return np.asarray(
        is_worst & (harms > max(rest.mean() + HARM_DEVIATIONS * rest.std(ddof=1), LARGE_HARM * error))
    )


def _known(*columns: list[float | None] | Floats | None) -> list[Floats]:
    """Those with a figure for every group."""
    arrays = [np.array(column, np.float64) for column in columns]
    return [array for array in arrays if np.isfinite(array).all()]
