"""Which groups are harmful: those that stand out from the rest, and raise the error on other groups.

Among ordinary groups some always hurt a little, so hurting alone is no finding. A group stands out if the
others predict it far worse than they predict one another, or if its harm dwarfs their values. The
thresholds are set by simulation: see benchmarks/group_findings.py.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fullrobin.common.arrays import Bools, Floats, Ints
from fullrobin.common.metrics.losses import Loss, squared_probability_miss, surprise
from fullrobin.coordinator.roundrobin.findings.diagnosis import Diagnosis, Difference
from fullrobin.coordinator.roundrobin.findings.subsets import Cube, Subsets
from fullrobin.coordinator.roundrobin.findings.summary import GroupValue, UnusualGroup

LEAST_GROUPS = 4
MISFIT_DEVIATIONS = {"numbers": 4.0, "classes": 3.4}
"""Shares of mistakes are bounded, and so have the shorter tail."""
USUAL_SPREAD, USUAL_SPREAD_WEIGHT = 0.2, 4
"""How much groups' misfits commonly differ, as a share, and for how many groups that belief counts."""
HARM_DEVIATIONS = 10
LARGE_HARM = 0.1
"""As a share of the error."""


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
    gains = own + _known(diagnosis.fold_values if diagnosis else None)
    if not gains:
        return Harm([], "it takes measured errors with each group and without it")
    error = float(np.median(subsets.test_error[subsets.of_size(int(subsets.sizes[subsets.measured].max()))]))
    stands_out, ratios, not_tested = np.zeros(groups, np.bool_), np.full(groups, np.nan), None
    if cube is None or diagnosis is None or np.isnan(alone := cube.left_out_alone(subsets)).any():
        not_tested = "it takes each group's error when it is predicted from all the others"
    else:
        rows = cube.totals[:groups, :-1].sum(axis=1)
        losses = alone.sum(axis=1) / rows
        stands_out = _fit_badly(cube, losses, rows, diagnosis, classes)
        if usual := np.median(losses):
            ratios = (losses / usual) ** (1 / cube.metric.power)
    # A fall in error is noisy when few steps measure it, and can be swamped when tiny subsets err wildly.
    harms = -np.min(gains, axis=0)
    mostly_helps = np.array([value.hurts_share is not None and value.hurts_share <= 0.5 for value in values])
    for each in own:
        stands_out |= _dwarf_the_rest(-each, error) & ~mostly_helps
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
    """On the cube root of the mean squared error, or of the odds of a mistake, which is near to normal."""
    if classes:
        mistakes: dict[Loss, Floats] = {
            surprise: -np.expm1(-losses),
            squared_probability_miss: losses * (1.5 if classes == 2 else 0.75),
        }
        rates = (np.minimum(mistakes.get(cube.metric.loss, losses), 1) * rows + 0.5) / (rows + 1)
        misfits, usual = rates / (1 - rates), np.median(rates)
        noise = 1 / (rows * usual * (1 - usual))
    else:
        assert diagnosis.linear_losses is not None and diagnosis.loss_noise is not None
        # A group that a straight line predicts well conflicts with nothing: the model extrapolates badly.
        misfits = np.fmin(losses, diagnosis.linear_losses) ** (2 / cube.metric.power)
        noise = np.fmax(diagnosis.loss_noise, 2 / rows)
        rounding = 1e-6 * np.median(cube.totals[: len(rows), -1] / rows)
        misfits += rounding**2
    roots, deviations = np.cbrt(misfits), MISFIT_DEVIATIONS["classes" if classes else "numbers"]

    def exceed(suspects: Ints, rest: Floats) -> Bools:
        squares = ((rest / rest.mean() - 1) ** 2).sum() + USUAL_SPREAD_WEIGHT * USUAL_SPREAD**2
        between = squares / (len(rest) - 1 + USUAL_SPREAD_WEIGHT) * (1 + 1 / len(rest))
        excess: Floats = roots[suspects] / rest.mean() - 1
        return np.asarray(excess > deviations * np.sqrt(between + noise[suspects] / 9))

    return _outliers(roots, exceed)


def _dwarf_the_rest(harms: Floats, error: float) -> Bools:
    def exceed(suspects: Ints, rest: Floats) -> Bools:
        return harms[suspects] > max(rest.mean() + HARM_DEVIATIONS * rest.std(ddof=1), LARGE_HARM * error)

    return _outliers(harms, exceed) if len(harms) > LEAST_GROUPS else np.zeros(len(harms), np.bool_)


def _outliers(figures: Floats, exceed: Callable[[Ints, Floats], Bools]) -> Bools:
    """The highest few against all the rest, so that two cannot hide one another (after Rosner's test)."""
    order, found = np.argsort(-figures, kind="stable"), np.zeros(len(figures), np.bool_)
    with np.errstate(all="ignore"):
        for count in range(1, max(int(len(figures) ** 0.5) - 1, 1) + 1):
            exceeding = exceed(order[:count], figures[order[count:]])
            if exceeding[-1]:
                found[order[:count]] = exceeding
    return found


def _known(*columns: list[float | None] | Floats | None) -> list[Floats]:
    """Those with a figure for every group."""
    arrays = [np.array(column, np.float64) for column in columns]
    return [array for array in arrays if np.isfinite(array).all()]
