"""The named metrics against scikit-learn's and published values."""

import numpy as np
import pytest
from sklearn import metrics

from fullrobin.common.metrics import metric_named
from fullrobin.common.metrics.truth import Truth

from support.reference import auc

OF_NUMBERS = {
    "mse": metrics.mean_squared_error,
    "rmse": metrics.root_mean_squared_error,
    "mae": metrics.mean_absolute_error,
    "poisson": metrics.mean_poisson_deviance,
}


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("name", OF_NUMBERS)
def test_a_metric_of_numbers_equals_scikit_learns(name, weighted):
    random = np.random.default_rng(0)
    y, predicted, weights = 1.0 * random.poisson(2, 50), *random.lognormal(size=(2, 50))
    truth = Truth(y=y, group=np.arange(50) % 3, weights=weights if weighted else None)
    expected = OF_NUMBERS[name](y, predicted, sample_weight=truth.weights)
    assert metric_named(name).score(truth, predicted[:, None]) == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize("seed", range(12))
def test_auc_is_the_mean_of_scikit_learns_over_the_groups_with_two_classes(seed):
    random, classes = np.random.default_rng(seed), 2 + seed % 3
    group = random.permutation(np.repeat([0, 2, 3, 7, 8], [1, 2, 5, 17, 40]))
    y = np.where(group == 3, 0.0, random.integers(classes, size=len(group)))
    tied = random.dirichlet(np.ones(classes), len(y)).round(1)
    truth = Truth(
        y=y, classes=classes, group=group, weights=random.lognormal(size=len(y)) if seed % 2 else None
    )
    mixed = [rows for rows in (group == number for number in np.unique(group)) if np.ptp(y[rows])]
    areas = [auc(y[rows], tied[rows], truth.row_weights[rows]) for rows in mixed]
    expected = 1 - np.average(areas, weights=[truth.row_weights[rows].sum() for rows in mixed])
    assert metric_named("auc").score(truth, tied) == pytest.approx(expected, rel=1e-12)
