"""What `mlp` computes, against plain numpy, finite differences and scipy, and what it can learn."""

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import log_softmax

from fullrobin.common.dataset import Dataset

from support import worlds
from support.networks import (
    drawn_rows,
    fit,
    fitter_for,
    holding_out,
    standardised,
    table,
    trained,
)

COUNTS = [2, 0, 1, 1]


class Reference:
    """The objective as docs/learners.md gives it, and its gradient by the chain rule."""

    def __init__(self, dataset, fitter):
        layout = fitter.layout
        rows, inputs = drawn_rows(dataset, COUNTS), layout.inputs
        self.layout, self.classes = layout, dataset.classes
        self.x = standardised(dataset.x, rows)[rows]
        if dataset.classes:
            self.y, caution = np.eye(dataset.classes)[dataset.y[rows].astype(int)], np.clip(inputs / 8, 1, 3)
            multiples = [caution * inputs / 3, 0.1, caution * 3, 0]
        else:
            linear = layout.direct_weights(fitter.workspace.arrays["linear"].ravel())
            self.y = standardised(dataset.y[:, None], rows)[rows] - self.x @ linear[:-1] - linear[-1]
            self.y /= min(2.5 * np.sqrt(np.mean(self.y**2)), 1)
            multiples = [inputs * np.clip(inputs / 10, 0.3, 3), 0.1, 10, 0]
        self.floor, self.decays = np.clip(inputs**2 / 16_000, 0.001, 0.05), np.zeros(layout.size)
        for part, multiple in zip(layout.parts(self.decays), multiples, strict=True):
            part[:] = multiple

    def __call__(self, weights):
        first, first_biases, second, second_biases = self.layout.parts(weights)
        z = np.clip(self.x @ first + first_biases, -3, 3)
        hidden = z * (27 + z**2) / (27 + 9 * z**2)
        outputs = hidden @ second + second_biases
        if self.classes:
            logs = log_softmax(outputs, axis=1)
            loss, errors = -(self.y * logs).sum(), np.exp(logs) - self.y
        else:
            noise = (((outputs - self.y) ** 2).sum() + 1) / len(z) + self.floor
            loss, errors = len(z) / 2 * np.log(noise), (outputs - self.y) / noise
        blame = errors @ second.T * ((9 - z**2) / (9 + 3 * z**2)) ** 2
        gradient = self.decays * weights
        terms = [self.x.T @ blame, blame.sum(0), hidden.T @ errors, errors.sum(0)]
        for part, term in zip(self.layout.parts(gradient), terms, strict=True):
            part += term
        return loss + self.decays @ weights**2 / 2, gradient


def last(fitter, name):
    """The network's, before it was blended. The kernel swaps two buffers, and says which is current."""
    buffers = (fitter.workspace.arrays[each] for each in (name, f"trial_{name}"))
    found = next(each for each in buffers if each.ctypes.data == getattr(fitter.workspace.call, name))
    return found.ravel().astype(float) * (np.arange(found.size) < fitter.layout.direct_layer)


@pytest.mark.parametrize("classes", [0, 2, 11])
@pytest.mark.parametrize(
    ("rows", "inputs", "hidden"), [(30, 1, 1), (700, 10, 8), (90, 2, 3), (333, 6, 13), (60, 100, 64)]
)
def test_gradient_matches_numpy_and_finite_differences(rows, inputs, hidden, classes):
    dataset = table(rows, inputs, classes)
    fitter = fitter_for(dataset, "mlp", hidden=hidden, epochs=2)
    fit(fitter, [COUNTS])
    weights, gradient, reference = (
        last(fitter, "weights"),
        last(fitter, "gradient"),
        Reference(dataset, fitter),
    )
    slack = 1e-4 * float(np.abs(gradient).max())
    assert slack > 1e-6
    np.testing.assert_allclose(gradient, reference(weights)[1], atol=slack)
    for k in np.random.default_rng(0).permutation(np.flatnonzero(weights))[:40]:
        nudge = 1e-6 * (np.arange(len(weights)) == k)
        difference = (reference(weights + nudge)[0] - reference(weights - nudge)[0]) / 2e-6
        assert gradient[k] == pytest.approx(difference, abs=slack)


@pytest.mark.parametrize("classes", [0, 3])
def test_patient_training_ends_where_scipy_can_gain_no_more(classes):
    dataset = table(classes=classes)
    fitter = fitter_for(dataset, "mlp", epochs=1_000_000)
    fit(fitter, [COUNTS])
    weights, reference = last(fitter, "weights"), Reference(dataset, fitter)
    assert reference(weights)[0] - minimize(reference, weights, jac=True, method="L-BFGS-B").fun < 0.05


@pytest.mark.parametrize("classes", [0, 2, 5])
def test_without_bends_it_is_the_linear_model(classes):
    random = np.random.default_rng(0)
    x = random.normal(size=(300, 4)) + random.normal(size=(300, 1))
    y = x @ [1, -1, 0.5, 0] + random.normal(0, 0.5, 300)
    dataset = holding_out(x, y.argsort().argsort() * classes // 300 if classes else y, 200, classes)
    straight = trained(dataset, "mlp", [[1]], decay=1_000_000).predictions
    np.testing.assert_allclose(straight, trained(dataset, "linear", [[1]]).predictions, atol=0.02)


@pytest.mark.parametrize(("rows", "inputs"), [(8, 10), (12, 10), (60, 100)])
def test_a_few_clean_rows_serve_it_as_well_as_linear(rows, inputs):
    random = np.random.default_rng(0)
    causes = random.normal(size=(rows + 200, 3))
    x = causes @ random.normal(size=(3, inputs)) + random.normal(0, 0.1, (rows + 200, inputs))
    dataset = holding_out(x, causes.sum(axis=1) + random.normal(0, 0.1, len(x)), rows)
    ours, linear = (trained(dataset, each, [[1]], metric="rmse").errors[0, 1] for each in ("mlp", "linear"))
    assert ours < 1.1 * linear


def test_it_follows_a_trend_far_beyond_its_rows():
    x = np.append(np.linspace(0, 1, 200), 50)
    dataset = holding_out(x[:, None], 3 * x + np.random.default_rng(0).normal(0, 0.05, 201), 200)
    assert trained(dataset, "mlp", [[1]]).predictions[0, -1, 0] == pytest.approx(150, rel=0.02)


@pytest.mark.parametrize("seed", range(3))
def test_it_does_not_learn_groups_by_heart(seed):
    """Each group lies apart, at a level of its own."""
    world = worlds.grouped("sites", seed, 1.5)
    group = np.unique(world.groups, return_inverse=True)[1]
    apart = 3 * np.random.default_rng(seed).normal(size=(10, 4))[group]
    dataset = Dataset.of(world.X + apart, world.y + 1.5 * apart @ worlds.SLOPES, group)
    ours, linear = (trained(dataset, each, 1 - np.eye(10)).losses.sum() for each in ("mlp", "linear"))
    assert ours < 1.04 * linear


def error_of_defaults(dataset, metric):
    return trained(dataset, "mlp", [[1]], metric=metric).errors[0, 1]


def test_defaults_learn_bends_and_interactions():
    random = np.random.default_rng(0)
    x, noise = random.uniform(-1, 1, (1200, 4)), random.normal(0, 0.1, 1200)
    assert error_of_defaults(holding_out(x[:, :1], np.sin(6 * x[:, 0]) + noise, 200), "rmse") < 0.15
    assert error_of_defaults(holding_out(x, 2 * x[:, 0] * x[:, 1] + noise, 400), "rmse") < 0.15
    assert error_of_defaults(holding_out(x, x[:, 0] * x[:, 1] > 0, 400, classes=2), "error") < 0.1


def test_defaults_follow_clean_data_closely():
    x = np.random.default_rng(0).uniform(-1, 1, (1200, 3))
    y = x[:, 0] + np.sin(2 * x[:, 1]) + x[:, 2] ** 2
    assert error_of_defaults(holding_out(x, y, 200), "rmse") < 0.052 * y.std()


@pytest.mark.parametrize(("rows", "inputs"), [(40, 10), (300, 10), (100, 20)])
def test_defaults_do_not_fit_noise(rows, inputs):
    noise = np.random.default_rng(0).normal(size=(1000, inputs + 1))
    dataset = holding_out(noise[:, 1:], noise[:, 0], rows)
    of_the_mean = np.sqrt(np.mean((noise[rows:, 0] - noise[:rows, 0].mean()) ** 2))
    assert error_of_defaults(dataset, "rmse") < 1.06 * of_the_mean


@pytest.mark.parametrize(
    "params", [{"rate": 1000}, {"rate": 1e-9}, {"momentum": 0}, {"momentum": 0.999}, {"decay": 0}]
)
def test_extreme_settings_still_learn(params):
    dataset = table(400)
    errors = trained(dataset, "mlp", [[1, 1, 1, 1]], metric="rmse", **params).errors
    assert errors[0, 0] < 0.5 * dataset.y.std()
