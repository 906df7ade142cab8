"""How well scores rank the rows of a class above the others, group by group: the area under the ROC curve."""

from dataclasses import dataclass

import numpy as np

from fullrobin.common.arrays import Bools, Floats, Ints


@dataclass(frozen=True, eq=False)
class Ranking:
    auc: Floats
    """By group. NaN where it lacks either side."""
    influence: Floats
    """By row: how far it moves its group's AUC, for each share of the group's weight (DeLong, 1988)."""


def ranking(scores: Floats, is_one: Bools, group: Ints, weights: Floats) -> Ranking:
    """Groups are numbered from 0 without gaps. Equal scores count half."""
    order = np.lexsort((scores, group))
    # One running sum serves all groups, so a light one would lose its digits after a heavy one.
    weights = weights / (np.bincount(group, weights) / np.bincount(group))[group]
    ordered, its_group = scores[order], group[order]
    begins = np.append(True, (ordered[1:] != ordered[:-1]) | (its_group[1:] != its_group[:-1]))
    tie, tie_group = np.empty(len(order), np.int64), its_group[begins]
    tie[order] = np.cumsum(begins) - 1
    first_ties = np.searchsorted(tie_group, tie_group)

    def shares_below(side: Bools) -> tuple[Floats, Floats]:
        """For each row, of that side in its group. And each group's weight on that side."""
        tied = np.bincount(tie, weights * side)
        before, whole = np.cumsum(tied) - tied, np.bincount(tie_group, tied)
        return (before - before[first_ties] + tied / 2)[tie] / whole[group], np.asarray(whole, np.float64)

    with np.errstate(divide="ignore", invalid="ignore"):
        (ones_below, ones), (rest_below, rest) = shares_below(is_one), shares_below(~is_one)
        placements = np.where(is_one, rest_below, 1 - ones_below)
        auc = (np.bincount(group, weights * is_one * placements) / ones).clip(0, 1)
        share = np.where(is_one, ones[group], rest[group]) / (ones + rest)[group]
        return Ranking(auc, (placements - auc[group]) / share)


def ranked_classes(y: Floats, classes: int) -> list[int]:
    """Those that are each ranked against the rest."""
    return [1] if classes == 2 else np.flatnonzero(np.bincount(y.astype(np.int64))).tolist()


def mean_ranking(y: Floats, probabilities: Floats, group: Ints, weights: Floats) -> Ranking:
    """Of the second of two classes. With more, the mean over those that a group has."""
    auc = influence = count = np.zeros(1)
    for number in ranked_classes(y, probabilities.shape[1]):
        one = ranking(probabilities[:, number], y == number, group, weights)
        is_known = ~np.isnan(one.auc)
        auc, count = auc + np.where(is_known, one.auc, 0), count + is_known
        influence = influence + np.where(is_known[group], one.influence, 0)
    with np.errstate(divide="ignore", invalid="ignore"):
        return Ranking(auc / count, influence / count[group])
