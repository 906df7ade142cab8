"""Whether rows, as they are listed within their groups, are a series, and what that costs in evidence.

Two unrelated series match by chance far more often than unrelated rows do (Yule, 1926). It takes both to be
smooth. So each is looked at apart from the other: a table that is merely sorted by its target is no series.
"""

import numpy as np

from fullrobin.common.arrays import Floats, Ints
from fullrobin.coordinator.evaluation.intervals import TIE, Z

SHORTFALL = 3
"""A short series understates its own autocorrelation (Kendall, 1954). The factor then falls short by about so
many times its share of a group's rows. It was tuned on the serial worlds of benchmarks/error_rates.py."""
LARGEST_BORDER_STEP = 2
"""From one part to the next of an unbroken series, on average and in its usual steps."""


def standardised(values: Floats, group: Ints, weights: Floats | None = None) -> Floats:
    """Within each group. All 0 in one where they differ only by rounding."""
    sizes, times = np.bincount(group, weights), 1.0 if weights is None else weights
    means = np.bincount(group, values * times) / sizes
    apart = values - means[group]
    scale = np.abs(apart).max() or 1.0  # The predictions of a model that diverged are too large to square.
    spreads = scale * np.sqrt(np.bincount(group, (apart / scale) ** 2 * times) / sizes)
    return np.asarray(apart / np.where(spreads > TIE * np.abs(means), spreads, np.inf)[group])


def bartlett_factor(y: Floats, predicted: Floats, group: Ints) -> float:
    """By how much the variance of their correlation exceeds that for independent rows: 1 unless clearly so.

    Rows are listed group after group, each in its order.
    """
    first, second = standardised(y, group), standardised(predicted, group)
    slope = float(first @ second) / max(float(first @ first), float(second @ second), 1.0)
    rests = [standardised(one - slope * other, group) for one, other in ((first, second), (second, first))]
    follows = group[1:] == group[:-1]
    if any((rest[1:] * rest[:-1]) @ follows <= Z * follows.sum() ** 0.5 for rest in rests):
        return 1.0
    own, other = (_autocorrelations(each, group) for each in (first, second))
    lags = int(np.append(np.minimum(own, other) <= 0, True).argmax())
    factor = 1 + 2 * float(own[:lags] @ other[:lags])
    return factor * (1 + SHORTFALL * factor * (int(group.max()) + 1) / len(group))


def runs_on(y: Floats, part: Ints) -> bool:
    """Whether values run smoothly through each part, as they are listed, and on into the next."""
    steps, at_border = np.diff(y) ** 2, np.diff(part) != 0
    if at_border.all():  # Each row is a part.
        return bool(steps.mean() < np.var(y))
    part = np.unique(part, return_inverse=True)[1]
    usual, means = steps[~at_border].mean(), np.bincount(part, y) / np.bincount(part)
    # Rows that are sorted by anything else jump where the next part begins.
    return bool(usual < np.var(y - means[part]) and steps[at_border].mean() < LARGEST_BORDER_STEP**2 * usual)


def may_be_spurious(y: Floats, predicted: Floats) -> bool:
    """Whether two series, each in the order of time, agree only in their slow drift.

    If one owed anything to the other, their steps would agree too (Granger and Newbold, 1974).
    """
    whole = np.zeros(len(y), np.int64)
    if bartlett_factor(y, predicted, whole) == 1:
        return False
    first, second = (standardised(np.diff(each), whole[1:]) for each in (y, predicted))
    return bool(first @ second <= Z * (len(first) * bartlett_factor(first, second, whole[1:])) ** 0.5)


def _autocorrelations(values: Floats, group: Ints) -> Floats:
    """From the first lag on, pooled over the groups."""
    sizes = np.bincount(group)
    sums = np.zeros(sizes.max())
    for some in np.split(values, np.cumsum(sizes)[:-1]):
        spectrum = np.fft.rfft(some, 2 * len(some))
        sums[: len(some)] += np.fft.irfft(spectrum.real**2 + spectrum.imag**2)[: len(some)]
    return np.asarray(sums[1:] / sums[0])
