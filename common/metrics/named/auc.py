"""Rows are ranked only against those of their own group: others were predicted by other models."""

import numpy as np

from fullrobin.common.arrays import Bools, Floats
from fullrobin.common.metrics.metric import Metric, Score
from fullrobin.common.metrics.ranking import mean_ranking
from fullrobin.common.metrics.truth import Truth

NOTHING_TO_RANK = (
    "auc ranks the rows within each group, and no tested group has two classes. "
    "Use --metric brier or balanced-error: the summary then has the AUC over all rows too."
)


def _pseudo_values(truth: Truth, probabilities: Floats) -> Floats:
    """Their mean is the group's error, and they scatter as its rows' evidence does."""
    found = mean_ranking(truth.y, probabilities, truth.scored_with, truth.row_weights)
    return np.nan_to_num(1 - found.auc[truth.scored_with] - found.influence)


def _has_two_classes(truth: Truth) -> Bools:
    group = truth.scored_with
    one_of_each = np.empty(group.max() + 1)
    one_of_each[group] = truth.y
    return np.asarray(np.bincount(group, truth.y != one_of_each[group])[group] > 0)


METRIC = Metric(
    name="auc",
    title="AUC",
    meaning="1 less the mean AUC within groups",
    needs="probabilities",
    of_rows=_pseudo_values,
    is_of_groups=True,
    counted=_has_two_classes,
    constant="chance",
    highest=lambda classes: 1.0,
    shown_as=Score(1.0, -1),
    objection=lambda whole, tested: None if _has_two_classes(tested).any() else NOTHING_TO_RANK,
)
