"""Leaks: ways in which a model could see the answers that it is tested on.

An input may be a copy of the target, its parts, or its classes under other names, or be blank for just one
class. Tested rows may have copies among the training rows. A forecast's target may have been interpolated.
`identifiers` finds subjects that lie on both sides of a split.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from fullrobin.common.arrays import Bools, Floats, Ints, scrambled
from fullrobin.common.dataset import Dataset, Leak
from fullrobin.common.limits import MAX_CATEGORIES
from fullrobin.tables.design.inputs import Input, input_widths
from fullrobin.tables.design.partition import Partition
from fullrobin.tables.design.roles import Columns
from fullrobin.tables.design.subjects import shared_subjects
from fullrobin.tables.names import fold, split_list
from fullrobin.tables.options import Roles
from fullrobin.tables.parse.table import Table, spread

_ROWS = 1000
_EXACT = 1e-6
"""The share of the target's variance that rounding may leave unexplained."""
_MOST_PARTS = 30
_CONVINCING_BITS = 12
"""A table should show a match by chance less often than once in 2 to this power."""
_FEWEST = 5
"""Rows that make a pattern."""
_SLIPS = 0.1
"""The share of its rows that may break one."""
_SHARE_COPIED = 0.02
_LONGEST_FILL = 24
_RANKS = 50
"""Fewer values than this can be in the same order merely because they are closely related."""


def find_leaks(
    table: Table,
    roles: Roles,
    columns: Columns,
    parts: Partition,
    dataset: Dataset,
    inputs: list[Input],
    y: Floats,
) -> list[Leak]:
    """One for each name. Subjects prevail, since dropping their column would not end that leak."""
    found = [Leak("blank", name) for name in telling_blanks(dataset, inputs)]
    found += [Leak("copy", name) for name in leaking_inputs(dataset, inputs)]
    timeline, is_fixed = parts.rows.timeline, parts.split.scope == "these test rows"
    side = dataset.is_held_back.astype(np.int64) if is_fixed and dataset.splits.held_back else dataset.group
    if not (roles.lags or roles.independent_rows):
        names = [one.column for one in inputs]
        found += [
            Leak("subjects", name)
            for name in shared_subjects(
                table, columns, names, parts.rows.own, dataset.y, side, parts.grouping.unit > 0
            )
        ]
    if has_copied_rows(dataset, inputs, side):
        found.append(Leak("rows", "rows"))
    if roles.lags and not dataset.classes and is_interpolated(y[timeline.rows], timeline.depth):
        found.append(Leak("interpolated", columns.target))
    return list({leak.name: leak for leak in found}.values())


def unvouched(leaks: list[Leak], table: Table, roles: Roles) -> tuple[list[Leak], tuple[str, ...]]:
    """The leaks that stand, and the names of the others."""
    typed = split_list(roles.vouch or (), table.main.has)
    names = {"rows" if fold(name) == "rows" else table.find(name) for name in typed}
    return [leak for leak in leaks if leak.name not in names], tuple(
        leak.name for leak in leaks if leak.name in names
    )


def leaking_inputs(dataset: Dataset, inputs: Sequence[Input]) -> tuple[str, ...]:
    """Judged on a sample of the training rows."""
    rows = spread(np.flatnonzero(~dataset.is_held_back), _ROWS)
    x, y = dataset.x[rows], dataset.y[rows]
    known = sum(len(one.names) for one in inputs if one.known)
    widths = input_widths(inputs, (x.shape[1] - known) // (sum(len(one.names) for one in inputs) - known))
    owners = np.repeat(np.arange(len(inputs)), widths)
    if dataset.latest is not None:
        found = set(owners[_copies(x, y, dataset.latest[rows])])
        found = set() if 0 in found else found  # If the target's own lag holds it, it merely repeats.
        if known and not dataset.classes:
            found |= set(owners[-known:][_parts_of(x[:, -known:], y)])
    else:
        ends, is_suspect = np.cumsum(widths), np.array(widths) > 1
        is_suspect[owners[_may_follow(x, y)]] = True
        found = {
            position
            for position in np.flatnonzero(is_suspect).tolist()
            for column in [_as_one(x[:, ends[position] - widths[position] : ends[position]])]
            if _relabelling_bits(column, y, dataset.own_group[rows])
            >= _CONVINCING_BITS + np.log2(len(inputs))
            or _keeps_order(column, y)
        }
        if not dataset.classes:
            rest = ~np.isin(owners, list(found))
            found |= set(owners[rest][_parts_of(x[:, rest], y)])
    return tuple(inputs[position].column for position in sorted(found))


def telling_blanks(dataset: Dataset, inputs: Sequence[Input]) -> list[str]:
    """The inputs that are blank for one class, or for all but one, and hardly otherwise."""
    has_two_values = ((dataset.y == dataset.y.min()) | (dataset.y == dataset.y.max())).all()
    if dataset.latest is not None or not (dataset.classes or has_two_values):
        return []
    y, found = (dataset.y if dataset.classes else dataset.y > dataset.y.min()).astype(np.int64), []
    sizes = np.bincount(y)
    fewest = np.minimum(sizes, len(y) - sizes)
    has_blanks = np.asarray(np.isnan(dataset.x).any(axis=0))
    for one, first in zip(inputs, np.cumsum([0, *(len(one.names) for one in inputs)]), strict=False):
        if not has_blanks[first]:
            continue
        blanks = np.bincount(y[np.isnan(dataset.x[:, first])], minlength=len(sizes))
        mismatches = sizes - blanks + blanks.sum() - blanks
        if ((np.minimum(mismatches, len(y) - mismatches) <= _SLIPS * fewest) & (fewest >= _FEWEST)).any():
            found.append(one.column)
    return found


def has_copied_rows(dataset: Dataset, inputs: Sequence[Input], side: Ints) -> bool:
    """Whether rows recur on another side, and not by chance. They may differ in one input, such as a batch,
    and in those that only describe their groups."""
    if dataset.latest is not None:
        return False
    ends = np.cumsum([len(one.names) for one in inputs])
    blocks = [
        dataset.x[:, ends[at] - len(inputs[at].names) : ends[at]]
        for at in spread(np.arange(len(ends)), _MOST_PARTS)
    ]
    *marks, target = (
        scrambled(column, salt) for salt, column in enumerate([*map(_as_one, blocks), dataset.y])
    )
    group = dataset.own_group
    leader = np.empty(group.max() + 1, np.int64)
    leader[group] = np.arange(len(side))
    if len(leader) < len(side):
        marks = [mark for mark in marks if (mark != mark[leader][group]).any()] or marks
    whole = np.sum([*marks, target], axis=0)
    return _recur(whole, [target, *marks[: len(marks) * (len(marks) > 1)]], side) or any(
        _recur(whole - ignored, [target, *(mark for mark in marks if mark is not ignored)], side)
        for ignored in (marks if len(marks) > 2 else ())
    )


def _recur(keys: NDArray[np.uint64], marks: list[NDArray[np.uint64]], side: Ints) -> bool:
    """In a coarse table rows recur by chance, and then many more agree in all but one of these columns."""

    def count(keys: NDArray[np.uint64]) -> int:
        return 1 + int(np.count_nonzero(np.diff(np.sort(keys))))

    kinds, least = count(keys), _SHARE_COPIED * len(keys)
    repeats = len(keys) - kinds
    if 2 * repeats <= least or any(
        kinds - count(keys - mark) >= _SLIPS * min(repeats, kinds) for mark in marks
    ):
        return False
    kind = np.unique(keys, return_inverse=True)[1]
    first = np.empty(kinds, np.int64)
    first[kind] = side
    copied = np.unique(kind[first[kind] != side])
    return len(copied) >= 2 * _FEWEST and bool(np.isin(kind, copied).sum() >= least)


def is_interpolated(values: Floats, depth: Ints) -> bool:
    """Whether a series is made of straight lines that meet at corners. `depth` counts along a stretch."""
    steps = np.where(depth[1:] == 0, np.nan, np.diff(values))
    sizes, bends = np.abs(steps[1:]), np.abs(np.diff(steps))
    digit = np.diff(np.unique(values[~np.isnan(values)])).min(initial=np.inf)
    # Rounding bends a straight line by a digit, and makes small steps repeat by chance.
    moving = np.isfinite(bends) & (sizes > 5 * digit)
    return _keep_time(depth[2:][bends > 1.5 * digit]) or _are_mostly_straight(sizes[moving], bends[moving])


def _keep_time(corners: Ints) -> bool:
    """Whether they come only at every so many steps."""
    return any(
        np.bincount(corners % every).max() >= (1 - _SLIPS) * len(corners)
        for every in range(2, _LONGEST_FILL + 1)
        if len(corners) * np.log2(every) >= 2 * _CONVINCING_BITS
    )


def _are_mostly_straight(sizes: Floats, bends: Floats) -> bool:
    """A smooth curve is nearly straight too, but it bends as much at one step as at the next."""
    if len(bends) < 4 * _FEWEST:
        return False
    # Against its neighbours, since a price moves more as it grows.
    parts = np.array_split(bends, min(len(bends) // (2 * _FEWEST), 10))
    usual = np.concatenate([np.full(len(part), np.sqrt((part**2).mean())) for part in parts])
    # Months differ in length by a tenth. With one value added between two, half the rows are straight.
    is_straight = (bends <= 0.12 * sizes) & (bends < 0.2 * usual) & (usual > 1e-6 * sizes)
    return bool(is_straight.mean() > 0.4)


def _copies(x: Floats, y: Floats, latest: Floats) -> Bools:
    """The lags that hold the future itself. That a smooth series is nearly a sum of its lags is no leak."""
    equal = x == y[:, None]
    copies: Bools = (equal | np.isnan(x)).all(axis=0) & (equal[y != latest].sum(axis=0) >= _CONVINCING_BITS)
    return copies


def _as_one(block: Floats) -> Floats:
    """A number as it is, or a category's position."""
    return block[:, 0] if block.shape[1] == 1 else block @ np.arange(block.shape[1], dtype=np.float64)


def _may_follow(x: Floats, y: Floats) -> Bools:
    """The few inputs that may relabel the target or keep its order, found for all at once."""
    order = np.argsort(y, kind="stable")
    steps = np.diff(x[order], axis=0)[np.diff(y[order]) > 0]
    keeps_order = ~((steps > 0).any(axis=0) & (steps < 0).any(axis=0))
    order = np.argsort(x, axis=0)
    are_same = np.diff(np.take_along_axis(x, order, 0), axis=0) == 0
    relabels = are_same.any(axis=0) & ~(are_same & (np.diff(y[order], axis=0) != 0)).any(axis=0)
    return np.asarray(keeps_order | relabels)


def _relabelling_bits(column: Floats, y: Floats, group: Ints) -> float:
    """If each of a column's values goes with one target, how surprising that is. Otherwise 0."""
    present = ~np.isnan(column)
    values, first, codes = np.unique(column[present], return_index=True, return_inverse=True)
    y, group = y[present], group[present]
    if not 2 <= len(values) <= min(MAX_CATEGORIES, len(y) / 2) or (y != y[first][codes]).any():
        return 0
    _, leaders, members = np.unique(group, return_index=True, return_inverse=True)
    if (codes == codes[leaders][members]).all():  # A subject's trait counts once, however many its rows.
        y, codes = y[leaders], codes[leaders]
    _, targets, counts = np.unique(y, return_inverse=True, return_counts=True)
    bits = -np.log2(counts / len(y))[targets]
    return float(bits.sum() - bits[np.unique(codes, return_index=True)[1]].sum())


def _keeps_order(column: Floats, y: Floats) -> bool:
    """Whether a column ranks the rows as the target does, as its logarithm would. Two trends do not count."""
    present = ~np.isnan(column)
    column, y = column[present], y[present]
    if (
        len(np.unique(column)) < max(_RANKS, len(np.unique(y)) / 2)
        or len(np.unique(y)) < _RANKS
        or _is_monotone(y)
    ):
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
    return np.asarray(usable[chosen], np.int64)


def _standardised(values: Floats) -> Floats:
    """Each column centred and of length one, or zero if it is constant."""
    centred = values - values.mean(axis=0)
    lengths = np.sqrt((centred**2).sum(axis=0))
    scaled: Floats = centred / np.where(np.ptp(values, axis=0) > 0, lengths, np.inf)
    return scaled


def _exact_fit(x: Floats, y: Floats, most: int) -> list[int]:
    """Takes the input that explains most of what is left, until nothing is. Empty if that never happens."""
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
