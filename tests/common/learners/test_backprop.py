"""`backprop` against the delta rule with momentum, written out in numpy."""

import numpy as np
import pytest

from fullrobin.common.learners.kernels.runtime.order import content_order

from support.networks import (
    SUBSETS,
    drawn_rows,
    fit,
    fitter_for,
    holding_out,
    logistic,
    standardised,
    table,
    trained,
    weights_of,
)

RATE, MOMENTUM, EPOCHS = 0.2, 0.8, 3


def outputs_of(parts, x):
    hidden = logistic(x @ parts[0] + parts[1])
    return hidden, logistic(hidden @ parts[2] + parts[3])


def teach(parts, x, targets, decay):
    changes = [np.zeros_like(part) for part in parts]
    for _ in range(EPOCHS):
        for row, target in zip(x, targets, strict=True):
            hidden, output = outputs_of(parts, row)
            error = (target - output) * output * (1 - output)
            blame = parts[2] @ error * hidden * (1 - hidden)
            pushes = [np.outer(row, blame), blame, np.outer(hidden, error), error]
            for part, change, push in zip(parts, changes, pushes, strict=True):
                change[:] = RATE * push + MOMENTUM * change
                part += change
        for decayed in (*parts[::2], *changes[::2]):
            decayed /= 1 + decay * RATE / (1 - MOMENTUM)


@pytest.mark.parametrize(("hidden", "classes", "decay"), [(8, 0, 0), (3, 0, 0.1), (5, 3, 0), (1, 2, 0)])
def test_weights_and_predictions_follow_the_online_rule(hidden, classes, decay):
    dataset, counts = table(60, classes=classes), SUBSETS[2]
    fitter = fitter_for(dataset, "backprop", hidden=hidden, rate=RATE, momentum=MOMENTUM, decay=decay)
    fitter.workspace.set(epochs=0)
    weights = weights_of(fitter, fit(fitter, [counts]).models[0])
    fitter.workspace.set(epochs=EPOCHS)
    fitted, rows = fit(fitter, [counts]), drawn_rows(dataset, counts)
    order = content_order(dataset)[fitter.workspace.arrays["lesson_rows"][: len(rows), 0]]
    assert sorted(order) == list(rows) != list(order)

    x, parts = standardised(dataset.x, rows), fitter.layout.parts(weights)
    span = 1 if classes else np.ptp(dataset.y[rows]) / 0.8
    zero = 0 if classes else dataset.y[rows].min() - 0.1 * span
    targets = np.eye(classes)[dataset.y.astype(int)] if classes else (dataset.y - zero) / span
    teach(parts, x[order], targets[order], decay)
    np.testing.assert_allclose(weights_of(fitter, fitted.models[0]), weights, atol=1e-4)
    outputs = outputs_of(parts, x)[1]
    expected = outputs / outputs.sum(axis=1, keepdims=True) if classes else zero + span * outputs
    np.testing.assert_allclose(fitted.predictions[0], expected, atol=5e-4)


def test_a_table_too_long_to_pack_at_once_gives_the_same_bits(monkeypatch):
    whole = trained(table(), "backprop", repeats=2)
    monkeypatch.setattr("fullrobin.common.learners.kernels.backprop.fitter.MOST_LESSON_VECTORS", 100)
    np.testing.assert_array_equal(trained(table(), "backprop", repeats=2).models, whole.models)


def test_the_committee_papers_network_learns_its_curve():
    x = np.append(np.linspace(0, 3.1, 20), np.linspace(0.05, 3, 100))
    y = 4.26 * (np.exp(-x) - 4 * np.exp(-2 * x) + 3 * np.exp(-3 * x))
    dataset = holding_out(x[:, None], y, 20)
    assert trained(dataset, "backprop", [[1]], metric="rmse", hidden=3, epochs=5000).errors[0, 1] < 0.15
