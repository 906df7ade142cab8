"""The tolerances that the report's slider offers, and how many measured subsets pass at each."""

import math
from dataclasses import dataclass

import numpy as np

from fullrobin.common.arrays import Floats
from fullrobin.views.wording import number

MOST_STOPS = 250
LOG_FROM_RATIO = 6


@dataclass(frozen=True)
class Stop:
    tolerance: float
    label: str
    passing: int


@dataclass(frozen=True)
class Stops:
    stops: list[Stop]
    start: int
    """Which of them is the run's own tolerance."""
    logarithmic: bool


def slider_stops(errors: Floats, tolerance: float, baseline: float) -> Stops:
    """`errors` are the measured ones, sorted. There is at least one."""
    least, most, bulk = float(errors[0]), float(errors[-1]), float(errors[len(errors) * 9 // 10])
    # A few wild errors must not squeeze all the others into one stop.
    reach = min(most, least + 3 * (bulk - least)) if bulk > least else most
    low, high = min(least, tolerance, baseline), max(reach, tolerance, baseline)
    logarithmic = low > 0 and high > LOG_FROM_RATIO * low
    grid = _ratio_grid(low, high) if logarithmic else _even_grid(low, high)
    values = sorted({*grid, tolerance, baseline})
    stops = [Stop(value, _label(value, errors), _passing(value, errors)) for value in values]
    return Stops(stops, values.index(tolerance), logarithmic)


def _passing(tolerance: float, errors: Floats) -> int:
    return int(errors.searchsorted(tolerance, side="right"))


def _even_grid(low: float, high: float) -> list[float]:
    span = max(high - low, high * 1e-3) or 1.0
    power = 10.0 ** math.floor(math.log10(span / MOST_STOPS))
    step = next(power * times for times in (1, 2, 5, 10) if span / (power * times) <= MOST_STOPS)
    first, last = max(math.ceil(low / step) - 1, 0), math.floor(high / step) + 1
    return [float(f"{place * step:.12g}") for place in range(first, last + 1)]


def _ratio_grid(low: float, high: float) -> list[float]:
    return [float(f"{value:.3g}") for value in np.geomspace(low * 0.99, high * 1.01, MOST_STOPS)]


def _label(tolerance: float, errors: Floats) -> str:
    """A short figure that passes the same subsets, so that what is read off the slider can be checked."""
    for digits in range(5, 16):
        # Subsets may tie with the baseline, and then only rounding up keeps them.
        for value in (tolerance, tolerance * (1 + 5 * 10.0**-digits)):
            label = number(value, digits)
            if _passing(float(label.replace(",", "")), errors) == _passing(tolerance, errors):
                return label
    return repr(tolerance)
