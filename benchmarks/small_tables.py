"""Tables that need no download: made up, or shipped with statsmodels.

Each function returns inputs, a target and each row's group.
"""

import numpy as np
from statsmodels import datasets

from fullrobin.common.dataset import Dataset


def as_dataset(x, y, group, classes=0, held_back=0):
    group = np.unique(group, return_inverse=True)[1]
    return Dataset.of(np.asarray(x, float), np.asarray(y, float), group, classes, held_back=held_back)


def _shipped(name):
    return getattr(datasets, name).load_pandas().data.dropna()


# Panels, on which a network is tempted to do worse than a linear model.


def panel(name, target, inputs, group):
    table = _shipped(name)
    return table[inputs.split()], table[target], group(table)


def firms(seed, groups=10, years=20):
    """Firms of very different sizes, each with slopes of its own, so the largest lies far from the rest."""
    random = np.random.default_rng([seed, 1])
    group = np.repeat(np.arange(groups), years)
    size = random.lognormal(0, 1, groups)[group]
    x = size[:, None] * random.lognormal(0, 0.3, (len(group), 3))
    slopes = random.normal([1, 0.5, 0], 0.2, (groups, 3))[group]
    return x, (x * slopes).sum(axis=1) + size * random.normal(0, 0.3, len(group)), group


def countries(seed, groups=8, years=25):
    """Each country has its own levels, from which its inputs and its noise wander."""
    random = np.random.default_rng([seed, 2])
    paths = random.normal(size=(groups, 1, 5)) + random.normal(0.02, 0.1, (groups, years, 5)).cumsum(axis=1)
    paths = paths.reshape(-1, 5)
    y = paths @ [1, -0.7, 0.4, 0, 0.4] + random.normal(0, 0.1, len(paths))
    return paths[:, :4], y, np.repeat(np.arange(groups), years)


# Tables with bends, in 13 groups.


def _in_groups(x, y):
    return x, y, np.arange(len(y)) * 13 // len(y)


def friedman(rows=1300):
    """Friedman's first function, of five inputs among eight."""
    random = np.random.default_rng(3)
    x = random.uniform(size=(rows, 8))
    y = 10 * np.sin(np.pi * x[:, 0] * x[:, 1]) + 20 * (x[:, 2] - 0.5) ** 2 + 10 * x[:, 3] + 5 * x[:, 4]
    return _in_groups(x, y + random.normal(size=rows))


def robot_arm(rows=2600):
    """How far the tip of an arm with five joints is from a point."""
    random = np.random.default_rng(4)
    angles = random.uniform(-1, 1, (rows, 5))
    tip = np.exp(1j * angles.cumsum(axis=1)).sum(axis=1)
    return _in_groups(angles, np.abs(tip - (3 + 1j)) + random.normal(0, 0.2, rows))


def dose_response(rows=1300):
    """Whether a patient responds, which takes a dose that suits their weight."""
    random = np.random.default_rng(5)
    x = random.normal(size=(rows, 6))
    odds = 2 - 2 * (x[:, 0] - 0.5 * x[:, 1]) ** 2 + x[:, 2]
    return _in_groups(x, odds + random.logistic(size=rows) > 0)


def sea_temperature():
    """El Niño's monthly temperatures, from the month and the two before."""
    degrees = _shipped("elnino").drop(columns="YEAR").to_numpy().ravel()
    now = np.arange(2, len(degrees))
    return _in_groups(np.column_stack([now % 12, degrees[now - 1], degrees[now - 2]]), degrees[now])


def sunspots(lags=4):
    windows = np.lib.stride_tricks.sliding_window_view(_shipped("sunspots").SUNACTIVITY, lags + 1)
    return _in_groups(windows[:, :-1], windows[:, -1])
