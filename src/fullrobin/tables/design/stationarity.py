"""Which of a forecast's series wander, and so are learnt as differences from their latest values.

A model of levels knows only the levels that it has seen, and a walk or a trend leaves those. Differencing a
steady series costs a little accuracy, and not differencing a wandering one costs all of it. So a series has
to show that it is steady.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fullrobin.common.arrays import Floats, Ints
from fullrobin.tables.design.inputs import Input
from fullrobin.tables.design.timeline import Rows, Timing
from fullrobin.tables.names import fold
from fullrobin.tables.parse.table import Table

KPSS_AT_1_PERCENT = 0.739
DICKEY_FULLER_AT_1_PERCENT = -3.43
SWEEPS_OF_A_CYCLE = 6
"""Between its lowest and highest tenths. A slow season makes them, and a walk hardly ever."""
WANDERING_SHARE = 0.05
"""Of a panel's rows. A few series that leave their levels would make up most of the error."""
MOST_CALENDAR_VALUES = 31
LEAST_LOG_LIKELIHOOD = 2


def with_differences(table: Table, inputs: Sequence[Input], rows: Rows, classes: bool) -> Timing:
    """The rows' timing, told which inputs wander. The first input is the target."""
    timing, order = rows.timing, rows.timeline.rows
    order = order[np.isin(order, np.append(rows.own, rows.all_read()))]
    series = table.categories(timing.series, fold).codes[order] if timing.series else np.zeros(len(order))
    cuts = np.flatnonzero(np.diff(series)) + 1
    wandering = []
    for position, one in enumerate(inputs):
        if one.kind == "number" and not one.known:
            values = table.numbers(one.column)[order]
            if (not position or len(np.unique(values)) > MOST_CALENDAR_VALUES) and _any_wander(values, cuts):
                wandering.append(one.column)
    target, changes = inputs[0].column, timing.changes
    if not classes and not changes and target in wandering:
        y = table.numbers(target)
        changes = _moves_in_proportion(y[rows.own], y[rows.latest])
    differenced = tuple(name for name in wandering if not (changes and name == target))
    return replace(timing, changes=changes, differenced=differenced)


def _any_wander(values: Floats, cuts: Ints) -> bool:
    wandering = sum(len(one) for one in np.split(values, cuts) if wanders(one[~np.isnan(one)]))
    return wandering >= WANDERING_SHARE * len(values)


def wanders(series: Floats) -> bool:
    if len(series) < 2 or not np.ptp(series):
        return False
    centred = (series - series.mean()) / series.std()
    returns = dickey_fuller(centred) < DICKEY_FULLER_AT_1_PERCENT or _sweeps(centred) >= SWEEPS_OF_A_CYCLE
    return not returns or kpss(centred) > KPSS_AT_1_PERCENT


def kpss(centred: Floats) -> float:
    """Large if the level shifts, even under much noise. The bandwidth is Hyndman and Khandakar's."""
    size = len(centred)
    width = int(3 * size**0.5 / 13) + 1
    long_run_variance = (np.convolve(centred, np.ones(width)) ** 2).sum() / (width * size)
    return float((np.cumsum(centred) ** 2).mean() / (size * long_run_variance))


def dickey_fuller(series: Floats) -> float:
    """The t statistic of each step's slope on the level before it. Far below 0 if it is pulled back."""
    level, step = (values - values.mean() for values in (series[:-1], np.diff(series)))
    unexplained = (level @ level) * (step @ step) - (level @ step) ** 2
    return float(level @ step * (max(len(step) - 2, 0) / max(unexplained, 1e-12)) ** 0.5)


def _sweeps(series: Floats) -> int:
    low, high = np.quantile(series, [0.1, 0.9])
    return int(np.count_nonzero(np.diff(series[(series <= low) | (series >= high)] >= high)))


def _moves_in_proportion(y: Floats, latest: Floats) -> bool:
    """Whether its steps are likelier as shares of the level, as a price's are, than as amounts."""
    if min(y.min(), latest.min()) <= 0:
        return False
    # Sizes, not squares, so that one crash does not decide it.
    amounts, shares = (np.abs(steps - np.median(steps)).mean() for steps in (y - latest, y / latest - 1))
    typical_level = np.exp(np.log(latest).mean())
    return bool(amounts > shares * typical_level * np.exp(LEAST_LOG_LIKELIHOOD / len(y)))
