"""Prediction intervals from a committee's held-out misses.

One formula is jackknife+, CV+ or jackknife+-after-bootstrap, according to how the members were resampled.
See Barber, Candes, Ramdas and Tibshirani (2021), and Kim, Xu and Barber (2020).
"""

import math
from fractions import Fraction

import numpy as np

from fullrobin.common.arrays import Floats
from fullrobin.common.dataset import Dataset
from fullrobin.common.errors import InputError
from fullrobin.coordinator.committee.fusers import Fusion


def parse_level(given: str | float) -> Fraction:
    """`90%`, `90` and `0.9` are one level. It is exact, since 0.95 * 20 must not round up to 20."""
    text = str(given).strip().replace(",", ".")
    try:
        number = float(text.removesuffix("%"))
        level = Fraction(str(number)) / (100 if text.endswith("%") or number > 1 else 1)
    except ValueError:
        level = Fraction(0)
    if not Fraction(1, 2) <= level < 1:
        raise InputError(f"An interval's level must be from 50% to below 100%, such as 90%, not {given!r}.")
    return level


def refusal(data: Dataset, level: Fraction) -> str | None:
    """Why these rows cannot give such an interval, if they cannot."""
    if data.classes:
        return "Intervals are for numbers, and this committee predicts classes."
    name = f"A {float(100 * level):g}% interval"
    if len(data.y) < (needed := _fewest_for(level)):
        return f"{name} needs at least {needed} rows, and this committee was trained on {len(data.y)}."
    # A group's rows may be as good as one row, and so the guarantee of 1 - 2a has to hold on groups alone.
    if data.latest is None and data.groups < (needed := _fewest_for(2 * level - 1)):
        return f"{name} needs at least {needed} groups, and this committee was trained on {data.groups}."
    return None


def check_level(data: Dataset, level: Fraction) -> None:
    if why := refusal(data, level):
        raise InputError(why)


def bounds(fusion: Fusion, predictions: Floats, level: Fraction, latest: Floats | None) -> Floats:
    """New rows by (lower, upper), from the members' predictions and, in a forecast, the latest values."""
    data = fusion.members.data
    centres = fusion.blind_to_each_group(predictions)[data.group, :, 0].T
    reach = _scale(data, latest, len(centres))[:, None] * _misses(fusion)
    rank = _rank(len(data.y), level)
    lower = -np.partition(reach - centres, rank, axis=1)[:, rank]
    upper = np.partition(reach + centres, rank, axis=1)[:, rank]
    return np.column_stack([lower, upper])


def margins(fusion: Fusion, level: Fraction) -> Floats:
    """For each of the data set's own rows, the miss that this share of held-out predictions stay within."""
    data = fusion.members.data
    reach: Floats = np.sort(_misses(fusion))[_rank(len(data.y), level)] * _scale(
        data, data.latest, len(data.y)
    )
    return reach


def _misses(fusion: Fusion) -> Floats:
    data = fusion.members.data
    misses: Floats = np.abs(data.y - fusion.held_out[:, 0]) / _scale(data, data.latest, len(data.y))
    return misses


def _scale(data: Dataset, latest: Floats | None, rows: int) -> Floats:
    """A model of relative changes misses in proportion to the level, which may have moved far since."""
    return np.abs(latest) if data.changes and latest is not None else np.ones(rows)


def _rank(rows: int, level: Fraction) -> int:
    """From 0."""
    return math.ceil(level * (rows + 1)) - 1


def _fewest_for(level: Fraction) -> int:
    return math.ceil(level / (1 - level))
