"""Seeded tables of the shapes that fast paths get wrong: tiny, unequal, gappy, and near a vector's width."""

import numpy as np

from support.worlds import Table

SIZES = (1, 2, 3, 5, 7, 15, 16, 17, 31, 32, 33, 40)
WAYS = ("new groups", "test groups", "periods", "forecast", "forecast of changes", "forecast, any order")


def awkward(seed, way, classes=0, weighted=False, mixed=False):
    """Four to six groups of 1 to 40 rows, tested in that way. One group lacks all classes but the first.

    If `mixed`, a tested group is sure to have two classes.
    """
    random = np.random.default_rng([seed, WAYS.index(way), classes])
    groups, lags, horizon = int(random.integers(4, 7)), int(random.integers(1, 3)), int(random.integers(1, 3))
    sizes = np.where(
        random.random(groups) < 0.6, random.choice(SIZES, groups), random.integers(1, 41, groups)
    )
    sizes[random.permutation(groups)[:3]] = (
        random.integers(1, 8),
        random.integers(1, 8),
        random.integers(17, 41),
    )
    if is_forecast := way.startswith("forecast"):
        sizes = np.maximum(sizes, 2 * (lags + horizon))  # Or purging would leave a group no row.
    group = np.repeat(np.arange(groups), sizes)
    x = random.normal(size=(len(group), 3)) + random.normal(0, 0.5, (groups, 3))[group]
    y = 20 + 2 * x[:, 0] + np.abs(x[:, 1]) + random.normal(0, 0.7, len(group))
    if is_forecast:
        y = 20 + np.convolve(y - 20, [1, 0.8, 0.5])[: len(y)] / 2
    if classes:
        y = y.argsort().argsort() * classes // len(y)
        y[group == sizes.argmin()] = 0
        y[np.flatnonzero(group == sizes.argmax())[-2 * classes :]] = np.arange(2 * classes) % classes
    if mixed:
        sizes[-1] += 2
        group, x, y = np.append(group, [groups - 1] * 2), np.vstack([x, x[-2:] + 0.1]), np.append(y, [0, 1])
    x[:, 1:][random.random((len(x), 2)) < 0.1] = np.nan
    options = {"task": "classification" if classes else "regression"}
    columns = {"a": x[:, 0], "b": x[:, 1], "c": x[:, 2], "y": y, "year": 2000 + group}
    if weighted:
        columns["w"], options["weights"] = np.exp(random.normal(0, 0.7, len(y))), "w"
    if is_forecast:
        options |= {"lags": lags, "horizon": horizon, "time": "step", "features": ["a"]}
        options |= {"changes": True} if way == "forecast of changes" and not classes else {}
        options |= {"test": "complement"} if way == "forecast, any order" else {}
        return Table(columns | {"step": np.arange(len(y))}, "y", "year", options)
    order = random.permutation(len(y))
    columns = {name: column[order] for name, column in columns.items()}
    if way == "periods":
        return Table(columns, "y", "year", options)
    columns["site"] = np.array(list("QWERTY"))[columns.pop("year") - 2000]
    if way == "test groups":
        others = random.permutation(np.delete(np.arange(groups), sizes.argmax()))
        options["test"] = ["QWERTY"[number] for number in others[: random.integers(1, 3)]]
        options["test"] = list(dict.fromkeys(options["test"] + ["QWERTY"[groups - 1]] * mixed))
    return Table(columns, "y", "site", options)
