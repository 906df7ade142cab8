"""Every training is scored on every group that it leaves out, whatever the learner."""

from threading import Event

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import metrics
from sklearn.linear_model import Ridge

from fullrobin.common.dataset import Dataset
from fullrobin.common.learners.evaluate import Evaluator, schema_of
from fullrobin.common.learners.registry import REGISTRY, Learner
from fullrobin.common.metrics.sums import sum_over
from fullrobin.common.splits import Windows
from fullrobin.common.workload import Workload

from support.networks import SUBSETS, fit, fitter_for, table

SUMS = {
    "mse": lambda y, p, _: metrics.mean_squared_error(y, p) * len(y),
    "mae": lambda y, p, _: metrics.mean_absolute_error(y, p) * len(y),
    "error": lambda y, p, _: (p.argmax(axis=1) != y).sum(),
    "balanced-error": lambda y, p, labels: [(p[y == k].argmax(axis=1) != k).sum() for k in labels],
    "log-loss": lambda y, p, labels: metrics.log_loss(y, p, labels=labels, normalize=False),
    "brier": lambda y, p, labels: metrics.brier_score_loss(y, p, labels=labels) * len(y),
}
CASES = [
    ("mse", 0),
    ("mae", 0),
    ("error", 3),
    ("balanced-error", 3),
    ("log-loss", 3),
    ("brier", 2),
    ("brier", 3),
]


@pytest.mark.parametrize(("metric", "classes"), CASES)
@pytest.mark.parametrize("learner", [*REGISTRY, "sklearn.linear_model:"])
def test_losses_are_sums_over_whole_groups_and_over_the_purged_rows(learner, metric, classes):
    plain, steps = table(classes=classes), np.arange(150)
    windows = Windows(steps, np.maximum(steps - 2, 0), 2)
    data = Dataset.of(plain.x, plain.y, steps // 30, classes, held_back=1, windows=windows)
    if learner not in REGISTRY:
        learner += "LogisticRegression" if classes else "Ridge"
    fitted = fit(fitter_for(data, learner, metric))
    counts, tested = data.splits.of_subsets(SUBSETS)
    assert not fitted.failures
    for task, draws in enumerate(data.splits.draws(counts, tested)):
        parts = [data.group == group for group in range(5)] + [np.repeat(steps, draws[data.piece])]
        sums = [SUMS[metric](data.y[rows], fitted.predictions[task][rows], range(classes)) for rows in parts]
        expected = np.reshape(sums, (6, -1))
        assert_allclose(fitted.losses[task], expected[:5] * (counts[task] == 0)[:, None], rtol=1e-9)
        assert_allclose(fitted.train_losses[task], expected[5], rtol=1e-9)


class Squeamish(Ridge):
    def predict(self, x):
        if np.abs(x).max() > 1e3:
            raise ValueError("too far out")
        return super().predict(x)


@pytest.mark.parametrize(
    "learner", [*map(Learner, REGISTRY), Learner.of(Squeamish())], ids=lambda each: each.name
)
def test_a_group_that_is_neither_drawn_nor_tested_cannot_fail_a_training(learner):
    data, task = table(), np.array([0b0011])
    healthy = Evaluator(Workload(data, learner, "rmse")).evaluate(task, Event()).arrays
    if learner.registered:
        data.y[data.group == 0] = 1e200
    else:
        data.x[data.group == 0] = 1e6
    outcomes = Evaluator(Workload(data, learner, "rmse")).evaluate(task, Event())
    assert not outcomes.failures
    assert_allclose(outcomes.arrays["test_error"], healthy["test_error"], rtol=1e-12)
    assert_allclose(outcomes.arrays["group_losses"][0, :, 0], [np.inf, *healthy["group_losses"][0, 1:, 0]])


@pytest.mark.parametrize("keep_models", [False, True])
def test_outcomes_have_the_declared_shapes_and_the_same_bits_in_any_batch(keep_models):
    workload = Workload(table(classes=9), Learner(), "balanced-error", keep_models=keep_models)
    evaluator, tasks = Evaluator(workload), np.arange(1, 16)
    together = evaluator.evaluate(tasks, Event()).arrays
    assert {name: array.shape[1:] for name, array in together.items()} == schema_of(workload).shapes
    assert ("group_losses" in together) != keep_models
    for task in tasks:
        for name, array in evaluator.evaluate(tasks[task - 1 : task], Event()).arrays.items():
            assert_array_equal(array[0], together[name][task - 1])


@pytest.mark.parametrize("trainings", [1, 2, 50])
@pytest.mark.parametrize("columns", [1, 3])
@pytest.mark.parametrize("shared", [True, False])
def test_sums_over_groups_are_taken_from_first_to_last_in_a_batch_of_any_shape(trainings, columns, shared):
    random = np.random.default_rng(0)
    times = random.integers(0, 3, (trainings, 200), np.uint16)
    sums = random.lognormal(0, 5, (200, columns) if shared else (trainings, 200, columns))
    expected = np.zeros((trainings, columns))
    for group in range(200):
        expected += times[:, group, None] * sums[..., group, :]
    assert_array_equal(sum_over(times, sums), expected)


@pytest.mark.parametrize("learner", REGISTRY)
def test_a_purged_row_changes_no_bit_even_in_groups_that_may_be_purged_whole(learner):
    steps, random = np.arange(24), np.random.default_rng(1)
    x, y = random.normal(size=(24, 2)), random.normal(size=24)

    def model(y):
        data = Dataset.of(x, y, steps // 4, windows=Windows(steps, steps - 3, 2))
        fitter = fitter_for(data, learner)
        trainings = Workload(data, Learner(learner), "mse").decode(np.array([0b111011]))
        return fitter.fit(trainings, True, Event()).models.tobytes(), trainings.draws[0][data.piece] == 0

    weights, unused = model(y)
    assert unused.sum() > 4 and all(model(y + shift * unused)[0] == weights for shift in (-5, 5))
