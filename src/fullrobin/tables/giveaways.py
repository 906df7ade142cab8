"""Inputs that give the target away: copies of it, its parts, or its classes under other names."""

from collections.abc import Sequence

import numpy as np

from fullrobin.common.arrays import Floats, Ints
from fullrobin.common.dataset import TEST, Dataset
from fullrobin.common.limits import MAX_CATEGORIES
from fullrobin.tables.inputs import Input
from fullrobin.tables.kinds import spread

_ROWS = 1000
_EXACT = 1e-6
"""The share of the target's variance that rounding may leave unexplained."""
_MOST_PARTS = 30
_CONVINCING_BITS = 20
"""A match must be rarer by chance than one in 2 to this power."""


def find_giveaways(dataset: Dataset, inputs: Sequence[Input], lags: int) -> tuple[str, ...]:
    """Judged on a sample of the training rows."""
    rows = spread(np.flatnonzero(dataset.group != TEST), _ROWS)
    x, y = dataset.x[rows], dataset.y[rows]
    owners = np.repeat(np.arange(len(inputs)), [len(one.names) * max(lags, 1) for one in inputs])
    if dataset.latest is not None:
        # A smooth series is close to a sum of its own lags, and that is no leak. A copy of the future is.
        differs = y != dataset.latest[rows]
        copies = (x == y[:, None]) | np.isnan(x)
        found = set(
            owners[copies.all(axis=0) & ((~np.isnan(x[differs])).sum(axis=0) >= _CONVINCING_BITS)]
        ) - {0}
    else:
        columns = [_as_one(x[:, owners == position]) for position in range(len(inputs))]
        found = {
            position
            for position, column in enumerate(columns)
            if _relabels(column, y, dataset.group[rows]) or (not dataset.classes and _keeps_order(column, y))
        }
        rest = ~np.isin(owners, list(found))
        if not dataset.classes:
            found |= set(owners[rest][_parts_of(x[:, rest], y)])
    return tuple(inputs[position].column for position in sorted(found))


def _as_one(block: Floats) -> Floats:
    """A number as it is, or a category's position."""
    return block[:, 0] if block.shape[1] == 1 else block @ np.arange(block.shape[1], dtype=np.float64)


def _relabels(column: Floats, y: Floats, group: Ints) -> bool:
    """Whether each of a column's values goes with one target, more often than chance could explain."""
    present = ~np.isnan(column)
    values, first, codes = np.unique(column[present], return_index=True, return_inverse=True)
    y, group = y[present], group[present]
    if not 2 <= len(values) <= min(MAX_CATEGORIES, len(y) / 2) or (y != y[first][codes]).any():
        return False
    # Rows of one subject may be alike in everything, so a value counts once in each group.
    _, witnesses = np.unique(group * len(values) + codes, return_index=True)
    _, targets, counts = np.unique(y[witnesses], return_inverse=True, return_counts=True)
    surprise = -np.log2(counts / len(witnesses))[targets]
    repeated = np.ones(len(witnesses), np.bool_)
    repeated[np.unique(codes[witnesses], return_index=True)[1]] = False
    return bool(surprise[repeated].sum() >= _CONVINCING_BITS)


def _keeps_order(column: Floats, y: Floats) -> bool:
    """Whether a column ranks the rows as the target does, as its logarithm would. Two trends do not count."""
    present = ~np.isnan(column)
    column, y = column[present], y[present]
    if len(np.unique(column)) < max(15, len(np.unique(y)) / 2) or len(np.unique(y)) < 15 or _is_monotone(y):
        return False
    return any(_is_monotone(column[np.lexsort((sign * column, y))]) for sign in (1, -1))


def _is_monotone(values: Floats) -> bool:
    steps = np.diff(values)
    return bool((steps >= 0).all() or (steps <= 0).all())


def _parts_of(x: Floats, y: Floats) -> Ints:
    """The inputs of which the target is an exact weighted sum, if there are any."""
    missing = np.isnan(x)
    # The emptiest inputs are passed over until enough rows are complete.
    order = np.argsort(missing.sum(axis=0), kind="stable")
    incomplete = np.logical_or.accumulate(missing[:, order], axis=1)
    usable = order[(~incomplete).sum(axis=0) >= min(len(y) / 2, 100)]
    complete = ~missing[:, usable].any(axis=1)
    x, y = _standardised(x[complete][:, usable]), _standardised(y[complete, None])[:, 0]
    # Any few targets are a sum of as many inputs.
    chosen = _exact_fit(x, y, min(_MOST_PARTS, (len(np.unique(y)) - 4) // 2))
    if chosen:
        weights = np.linalg.lstsq(x[:, chosen], y)[0]
        chosen = [part for part, weight in zip(chosen, weights, strict=True) if weight**2 > _EXACT]
    return usable[chosen]


def _standardised(values: Floats) -> Floats:
    """Each column centred and of length one, or zero if it is constant."""
    centred = values - values.mean(axis=0)
    lengths = np.sqrt((centred**2).sum(axis=0))
    scaled: Floats = centred / np.where(np.ptp(values, axis=0) > 0, lengths, np.inf)
    return scaled


def _exact_fit(x: Floats, y: Floats, most: int) -> list[int]:
    """Takes the input that explains most of what is left, again and again. Empty if that never explains all."""
    chosen: list[int] = []
    for _ in range(min(most, x.shape[1])):
        lengths = np.einsum("ij,ij->j", x, x)
        gains = np.einsum("ij,i->j", x, y) ** 2 / np.where(lengths > 1e-12, lengths, np.inf)
        best = int(gains.argmax())
        if not gains[best]:
            break
        chosen.append(best)
        direction = x[:, best] / np.sqrt(lengths[best])
        y = y - direction * (direction @ y)
        if y @ y < _EXACT:
            return chosen
        x = x - np.outer(direction, np.einsum("ij,i->j", x, direction))
    return []
