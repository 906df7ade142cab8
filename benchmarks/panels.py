"""Small grouped tables on which a network is tempted to do worse than a linear model.

The real ones come with statsmodels. Each function returns inputs, a target and each row's group.
"""

import numpy as np
from statsmodels import datasets


def _real(name, target, inputs, group):
    table = getattr(datasets, name).load_pandas().data.dropna()
    return table[inputs.split()].to_numpy(float), table[target].to_numpy(float), np.asarray(group(table))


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


PANELS = {
    "Grunfeld's firms": lambda: _real("grunfeld", "invest", "value capital", lambda table: table.firm),
    "US consumption by decade": lambda: _real(
        "macrodata", "realcons", "realdpi tbilrate unemp pop", lambda table: table.year // 10
    ),
    "US inflation by decade": lambda: _real(
        "macrodata", "infl", "tbilrate unemp m1 realgdp", lambda table: table.year // 10
    ),
    "Danish money by three years": lambda: _real(
        "danish_data", "lrm", "lry lpy ibo ide", lambda table: np.arange(len(table)) // 12
    ),
}
