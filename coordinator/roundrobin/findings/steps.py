"""What happens when one more group joins a subset, over every such step that was measured.

Under `complement` the group also leaves the test. So the two models are compared on the larger subset's
test alone: the groups that both leave out.
"""

from dataclasses import dataclass

import numpy as np

from fullrobin.common.arrays import Floats, Ints
from fullrobin.coordinator.evaluation.intervals import TIE
from fullrobin.coordinator.roundrobin.findings.subsets import Cube, Subsets
from fullrobin.coordinator.roundrobin.findings.summary import Monotonicity, Violation

WORST_NAMED = 5


@dataclass(frozen=True, eq=False)
class Steps:
    gains: Floats
    """By the size before the step, and by the group that joins: the summed falls in error."""
    counts: Ints
    """Likewise, how many steps those are."""
    rises: Ints
    """By group: how many of its steps raise the error."""
    monotonicity: Monotonicity


def take_steps(subsets: Subsets, cube: Cube | None, names: tuple[str, ...]) -> Steps:
    """Steps from the empty set count as gains, with the baseline's error as that set's."""
    gains, rises = np.zeros((len(names), len(names))), np.zeros(len(names), np.int64)
    counts = np.zeros(gains.shape, np.int64)
    if not subsets.splits.held_back and (cube is None or not cube.is_whole):
        return Steps(gains * np.nan, counts, rises, Monotonicity(0, 0, None, []))
    singles = subsets.of_size(1)
    alone = subsets.members(singles).argmax(axis=1)
    gains[0, alone] = subsets.baseline_error[singles] - subsets.test_error[singles]
    counts[0, alone] = 1
    rises[alone] = -gains[0, alone] > TIE * subsets.test_error[singles]
    test_error, limit = np.append(subsets.test_error, np.nan), np.append(subsets.limit, np.nan)
    steps = violations = 0
    worst: list[Violation] = []
    for size in range(1, subsets.largest):
        for rows in subsets.in_chunks(subsets.of_size(size)):
            larger = _larger(subsets, rows)
            before, after, limits = errors_before(subsets, cube, rows), test_error[larger], limit[larger]
            falls = before - after
            known = ~np.isnan(falls)
            gains[size] += falls.sum(axis=0, where=known)
            counts[size] += known.sum(axis=0)
            rises += np.count_nonzero(-falls > TIE * after, axis=0)
            places, groups = np.nonzero((before <= limits) & (after > limits))
            steps, violations = steps + int(np.count_nonzero(known)), violations + len(places)
            for each in np.argsort(falls[places, groups], kind="stable")[:WORST_NAMED]:
                step = places[each], groups[each]
                (smaller,) = subsets.named(rows[[step[0]]], names)
                errors = before[step], after[step], subsets.baseline_error[larger[step]]
                worst.append(Violation(smaller, names[step[1]], *map(float, errors)))
    worst.sort(key=lambda violation: violation.error_before - violation.error_after)
    share = violations / steps if steps and subsets.all_trained else None
    return Steps(gains, counts, rises, Monotonicity(steps, violations, share, worst[:WORST_NAMED]))


def errors_before(subsets: Subsets, cube: Cube | None, rows: Ints) -> Floats:
    """Those rows by groups: the subset's error on the test that it would have once the group had joined."""
    if cube is None or subsets.splits.held_back:
        return np.broadcast_to(subsets.test_error[rows, None], (len(rows), len(subsets.group_rows)))
    return errors_on_the_rest(subsets, cube, rows, cube.losses(subsets, rows))


def errors_on_the_rest(subsets: Subsets, cube: Cube, rows: Ints, losses: Floats) -> Floats:
    """Those rows by groups: the error of these losses on what the subset leaves out, less the group."""
    left_out = ~subsets.members(rows)
    others = 1 - np.eye(left_out.shape[1])
    # Added up afresh, since taking a huge loss from a sum would leave none of the others' digits.
    sums = np.tensordot(losses * left_out[:, :, None], others, (1, 0)).transpose(0, 2, 1)
    totals = np.tensordot(left_out.astype(np.float64), others[:, :, None] * cube.totals[:, None], 1)
    return cube.metric.errors(sums, totals)


def _larger(subsets: Subsets, rows: Ints) -> Ints:
    """Those rows by groups: the row of the subset once the group has joined, or -1 if there is none."""
    groups = len(subsets.group_rows)
    if not subsets.sampled:
        bits = 1 << np.arange(groups)[::-1]
        found = rows[:, None] + bits
        exists = found < len(subsets)
    else:
        as_keys = f"V{subsets.packed.shape[1]}"
        keys = subsets.packed.view(as_keys).ravel()
        wanted = (subsets.packed[rows, None] | np.packbits(np.eye(groups, dtype=np.bool_), axis=1)).view(
            as_keys
        )
        found = np.minimum(np.searchsorted(keys, wanted[:, :, 0]), len(keys) - 1)
        exists = keys[found] == wanted[:, :, 0]
    return np.where(exists & ~subsets.members(rows), found, -1)
