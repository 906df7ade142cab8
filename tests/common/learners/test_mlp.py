"""What `mlp` computes, against plain numpy, finite differences and scipy, and what it can learn."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import log_softmax

from fullrobin import CommitteeRegressor
from fullrobin.common.dataset import Dataset
from fullrobin.common.learners.kernels.mlp.habits import OF_CLASSES, OF_NUMBERS

from support import worlds
from support.networks import (
    drawn_rows,
    fit,
    fitter_for,
    holding_out,
    standardised,
    table,
    trained,
    weights_of,
)

COUNTS = [2, 0, 1, 1]


class Reference:
    """The objective as docs/learners.md gives it, and its gradient by the chain rule."""

    def __init__(self, dataset, fitter):
        layout = fitter.layout
        rows, inputs = drawn_rows(dataset, COUNTS), layout.inputs
        self.layout, self.classes = layout, dataset.classes
        self.x = standardised(dataset.x, rows)[rows]
        self.group, self.habits = dataset.group[rows], OF_CLASSES if dataset.classes else OF_NUMBERS
        linear = fitter.workspace.arrays["linear"].ravel()[: (inputs + 1) * layout.output_units]
        linear = linear.reshape(inputs + 1, -1)[:, : layout.outputs]
        self.straight, self.unit = self.x @ linear[:-1] + linear[-1], 1
        if dataset.classes:
            self.y = np.eye(dataset.classes)[dataset.y[rows].astype(int)]
        else:
            self.y = standardised(dataset.y[:, None], rows)[rows] - self.straight
            self.unit = min(2.1 * np.sqrt(np.mean(self.y**2)), 1)
            self.y /= self.unit
        groups = np.unique(self.group)
        means = np.array([self.x[self.group == each].mean(axis=0) for each in self.group])
        times = np.array(COUNTS)  # A group that is drawn twice has twice its share of the variance.
        chance = (times[groups].sum() - times[self.group].mean()) / (len(rows) - times[self.group].mean())
        self.doubt = 1 + self.habits.wariness * max(np.mean(means**2) - chance, 0) / (1 - chance)
        crowding = 1 + self.habits.crowding * inputs / len(rows)
        self.first_prior = self.habits.input_prior * inputs / 10 * min(inputs / 10, 1) * crowding
        self.floor, self.decays = 0.002 + 0.15 * inputs / len(rows), np.zeros(layout.size)
        multiples = [self.first_prior * self.doubt, 0.1, 4, 0]
        for part, multiple in zip(layout.parts(self.decays), multiples, strict=True):
            part[:] = multiple

    def layers(self, weights):
        first, first_biases, second, second_biases = self.layout.parts(weights)
        z = np.clip(self.x @ first + first_biases, -3, 3)
        hidden = z * (27 + z**2) / (27 + 9 * z**2)
        return z, hidden, hidden @ second + second_biases

    def deviances(self, outputs):
        """Each group's: the whole, and what lies within it."""
        if self.classes:
            logs = log_softmax(outputs, axis=1)
            losses, errors, firmness = -2 * (self.y * logs).sum(1), np.exp(logs) - self.y, np.exp(logs)
        else:
            losses, errors, firmness = (outputs - self.y)[:, 0] ** 2, outputs - self.y, np.ones_like(self.y)
        for group in np.unique(self.group):
            own = self.group == group
            level = (errors[own].sum(0) ** 2 / (firmness[own].sum(0) + bool(self.classes))).sum()
            yield losses[own].sum(), losses[own].sum() - (1 - COUNTS[group] / own.sum()) * level

    def trust(self, weights):
        habits, sizes = self.habits, np.unique(self.group, return_counts=True)[1]
        straight = np.array([*self.deviances(self.straight * bool(self.classes))])
        bent = np.array([*self.deviances(self.layers(weights)[2])])
        handicap = 3.5 * max(self.classes - 1, 0) * self.layout.inputs
        (whole, gains), shares = (straight - bent).T, sizes / sizes.sum()
        variance = ((gains - shares * gains.sum()) ** 2).sum() / (shares @ (1 - shares))
        gain = gains.sum() + handicap
        saved = gain if self.classes else gain * sizes.sum() / bent[:, 0].sum()
        factors = [
            np.interp(gain / (whole.sum() + handicap), [habits.least_within, habits.most_within], [0, 1]),
            1 - habits.agreement * self.doubt * variance / gain**2,
            1 - habits.worth * self.doubt * (3 + self.decays @ weights**2) / saved,
        ]
        return np.maximum(factors, 0).prod()

    def learnt_priors(self, weights, precision):
        habits, (first, _, second, _) = self.habits, self.layout.parts(weights)
        heeds = habits.firmness_per_row * len(self.x) * precision * (second**2).sum(axis=1)
        settled = habits.caution * self.doubt * (heeds / (heeds + self.first_prior * self.doubt)).sum()
        squares, alive = (first**2).sum(axis=1), (heeds / (heeds + self.first_prior)).sum()
        common = (settled * len(squares) + 15) / (squares.sum() + 15 / self.first_prior)
        own = (settled + habits.kinship) / (squares + habits.kinship / common)
        output = (0.6 * alive * self.layout.outputs + 3) / ((second**2).sum() + 3 / 4)
        return np.append(np.maximum(own, 0.04 * self.first_prior), output)

    def __call__(self, weights):
        (z, hidden, outputs), second = self.layers(weights), self.layout.parts(weights)[2]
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


def with_habits(dataset, habits, **params):
    fitter = fitter_for(dataset, "mlp", **params)
    fitter.workspace.set(**habits)
    return fitter, fit(fitter, [COUNTS])


def first_look(dataset, hidden=8, **params):
    """A fitter that stopped before it learnt its priors."""
    return with_habits(dataset, {"promise": 2, "boldness": 1}, hidden=hidden, **params)


@pytest.mark.parametrize("classes", [0, 2, 11])
@pytest.mark.parametrize(
    ("rows", "inputs", "hidden"), [(30, 1, 1), (700, 10, 8), (90, 2, 3), (333, 6, 13), (160, 100, 64)]
)
def test_gradient_matches_numpy_and_finite_differences(rows, inputs, hidden, classes):
    dataset = table(rows, inputs, classes)
    fitter, _ = first_look(dataset, hidden, epochs=2)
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
    fitter, _ = first_look(dataset, epochs=10_000_000)
    weights, reference = last(fitter, "weights"), Reference(dataset, fitter)
    assert reference(weights)[0] - minimize(reference, weights, jac=True, method="L-BFGS-B").fun < 0.05


def groups_apart(rows, inputs, classes):
    dataset = table(rows, inputs, classes)
    return replace(dataset, x=dataset.x + 0.4 * dataset.group[:, None])


@pytest.mark.parametrize("classes", [0, 2, 5])
@pytest.mark.parametrize(("rows", "inputs"), [(333, 3), (900, 6)])
def test_the_trust_matches_numpy(rows, inputs, classes):
    dataset = groups_apart(rows, inputs, classes)
    fitter, fitted = first_look(dataset)
    reference, weights = Reference(dataset, fitter), last(fitter, "weights")
    assert reference.doubt > 1.1
    trust = reference.trust(weights)
    assert 0.02 < trust < 1
    kept, trained_ones = (
        fitter.layout.parts(each)[2] for each in (weights_of(fitter, fitted.models[0]), weights)
    )
    np.testing.assert_allclose(kept, trust * reference.unit * trained_ones, rtol=2e-3, atol=1e-7)


@pytest.mark.parametrize("classes", [0, 3])
def test_the_learnt_priors_match_numpy_and_weigh_most_on_idle_inputs(classes):
    dataset = groups_apart(900, 6, classes)
    before, _ = first_look(dataset)
    precision = 1 if classes else before.workspace.call.precision
    expected = Reference(dataset, before).learnt_priors(last(before, "weights"), precision)
    priors = with_habits(dataset, {"promise": -1}, hidden=8)[0].workspace.arrays["priors"]
    np.testing.assert_allclose(priors, expected, rtol=1e-3)
    assert priors[1:5].min() > priors[5]


@pytest.mark.parametrize("classes", [0, 3])
def test_a_grown_network_has_the_gradient_of_its_size(classes):
    dataset = table(333, 6, classes)
    fitter, _ = with_habits(dataset, {"promise": -1, "gain_to_grow": -1e9}, epochs=3)
    reference, weights = Reference(dataset, fitter), last(fitter, "weights")
    assert fitter.layout.parts(weights)[2].any(axis=1).sum() == 32
    first, _, second, _ = fitter.layout.parts(reference.decays)
    first[:], second[:] = np.split(fitter.workspace.arrays["priors"][:, None], [6])
    gradient = last(fitter, "gradient")
    np.testing.assert_allclose(gradient, reference(weights)[1], atol=1e-4 * np.abs(gradient).max())


@pytest.mark.parametrize("classes", [0, 3])
def test_a_network_that_does_not_grow_predicts_as_one_of_eight_units(classes):
    dataset = table(333, 6, classes)
    small = with_habits(dataset, {"gain_to_grow": 1e9})[1].predictions
    np.testing.assert_array_equal(small, trained(dataset, "mlp", [COUNTS], hidden=8).predictions)


def test_the_data_set_the_size():
    def units(rows):
        random = np.random.default_rng(0)
        x = random.uniform(-1, 1, (rows + 1, 2))
        y = np.sin(5 * x[:, 0]) * np.cos(4 * x[:, 1]) + random.normal(0, 0.1, len(x))
        fitter = fitter_for(holding_out(x, y, rows), "mlp")
        return fitter.layout.parts(weights_of(fitter, fit(fitter, [[1]]).models[0]))[2].any(axis=1).sum()

    assert units(30) <= 8 < units(4000)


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


@pytest.mark.parametrize("rows_in_a_group", [1, 2, 10])
def test_a_bootstrap_bends_as_a_plain_training_does(rows_in_a_group):
    random = np.random.default_rng(0)
    x = random.uniform(-1, 1, (400, 3))
    y = 3 * x[:, 0] + x[:, 1] ** 2 + x[:, 0] * x[:, 2] + random.normal(0, 0.05, 400)
    committee = CommitteeRegressor(members=20).fit(x[:100], y[:100], np.arange(100) // rows_in_a_group)
    assert np.std(committee.predict(x[100:]) - y[100:]) < 0.15  # A straight line leaves 0.45.
