"""What all built-in learners promise: right errors, no leaks, and the same bits in any company."""

import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fullrobin.common.dataset import Dataset
from fullrobin.common.errors import InputError
from fullrobin.common.learners.evaluate import model_width
from fullrobin.common.learners.fitted import Abandoned
from fullrobin.common.learners.registry import REGISTRY, Learner
from fullrobin.common.metrics import metric_named, metric_names

from support.networks import GROUPS, SUBSETS, drawn_rows, fit, fitter_for, table, trained

networks_only = pytest.mark.parametrize("learner", ["mlp", "backprop"])


@pytest.fixture(params=REGISTRY)
def learner(request):
    return request.param


def its_own(learner, **params):
    """Those of the parameters that the learner has."""
    return {name: value for name, value in params.items() if name in Learner(learner).traits.settings}


def predict(learner, *arguments):
    return learner.traits.fitter_class().predict(learner, *arguments)


def forecast():
    dataset = table()
    latest = np.random.default_rng(0).uniform(100, 2000, len(dataset.y))
    return replace(dataset, y=latest * (1 + (dataset.y - 10) / 100), latest=latest, changes=True)


@pytest.mark.parametrize("test", [True, False])
@pytest.mark.parametrize(
    ("learner", "metric"), [*filter(("backprop", "poisson").__ne__, product(REGISTRY, metric_names()))]
)
def test_errors_are_the_metrics_of_the_kept_predictions(learner, metric, test):
    dataset = table(classes=7 * (metric_named(metric).needs != "numbers"), test=test)
    dataset = replace(dataset, naive=1.0 + dataset.group)
    fitted = trained(dataset, learner, metric=metric, repeats=2)
    assert not fitted.failures
    for counts, errors, predictions in zip(SUBSETS, fitted.errors, fitted.predictions, strict=True):
        parts = drawn_rows(dataset, counts), dataset.is_held_back if test else counts[dataset.group] == 0
        expected = [
            metric_named(metric).score(dataset.truth.only(rows), predictions[rows])
            if np.any(rows)
            else np.nan
            for rows in parts
        ]
        assert_allclose(errors, expected, rtol=0 if metric.endswith("error") else 1e-12)


def test_changes_are_learnt_and_levels_are_scored(learner):
    dataset = forecast()
    fitted = trained(dataset, learner)
    changes = trained(replace(dataset, y=dataset.taught, latest=None, changes=False), learner).predictions
    assert_allclose(fitted.predictions, dataset.latest[:, None] * (1 + changes), rtol=1e-14)
    test = dataset.is_held_back
    assert fitted.errors[0, 1] == pytest.approx(
        metric_named("nrmse").score(dataset.truth.only(test), fitted.predictions[0, test])
    )


@pytest.mark.parametrize("classes", [0, 3])
def test_other_rows_cannot_reach_a_training(learner, classes):
    dataset, counts = table(classes=classes), SUBSETS[2]
    others = np.setdiff1d(np.arange(len(dataset.y)), drawn_rows(dataset, counts))
    x, y = dataset.x.copy(), dataset.y.copy()
    x[others], y[others] = 1e12 * np.roll(x[others], 1), 0
    before, after = (
        trained(each, learner, [counts], metric="log-loss" if classes else "rmse")
        for each in (dataset, replace(dataset, x=x, y=y))
    )
    assert_array_equal(before.models, after.models)
    assert before.errors[0, 0] == after.errors[0, 0]
    assert before.errors[0, 1] != after.errors[0, 1]


@pytest.mark.parametrize("classes", [0, 3])
def test_bits_do_not_depend_on_neighbours_order_or_threads(learner, classes):
    counts = np.random.default_rng(0).integers(0, 3, (40, GROUPS))
    fitter = fitter_for(table(classes=classes), learner, **its_own(learner, hidden=5), repeats=2)
    together = fit(fitter, counts)
    with ThreadPoolExecutor(3) as threads:
        alone = list(threads.map(lambda one: fit(fitter, [one]), counts[::-1]))[::-1]
    assert_array_equal(np.vstack([each.errors for each in alone]), together.errors)
    assert_array_equal(np.vstack([each.models for each in alone]), together.models)


@networks_only
@pytest.mark.parametrize("classes", [0, 3])
def test_bits_do_not_depend_on_the_order_of_rows_or_groups(learner, classes):
    data = table(classes=classes)
    data.x[:] = data.x.round()  # Rows that tie in their first columns, and negative zeros.
    rows, names = np.random.default_rng(0).permutation(len(data.y)), np.array([2, 0, 3, 1, 4])
    other = Dataset.of(data.x[rows], data.y[rows], names[data.group[rows]], classes, held_back=1)
    before, after = trained(data, learner), trained(other, learner, SUBSETS[:, names.argsort()[:-1]])
    assert_array_equal(after.models, before.models)
    assert_array_equal(after.predictions, before.predictions[:, rows])
    assert_array_equal(after.losses[:, names], before.losses)


def test_offsets_and_units_cost_no_precision(learner):
    dataset = table()
    moved = replace(dataset, x=dataset.x * [1, 1e-9, 1e12, 1, 1] + [1e9, 0, 0, -1e9, 0], y=dataset.y + 1e9)
    expected = trained(dataset, learner, **its_own(learner, epochs=4)).predictions
    assert_allclose(
        trained(moved, learner, **its_own(learner, epochs=4)).predictions - 1e9, expected, atol=2e-3
    )


def test_constant_and_empty_columns_contribute_nothing(learner):
    dataset = table()
    x, own = dataset.x.copy(), ~dataset.is_held_back
    x[own, 1], x[own, 2], x[own, 3] = 0.1, np.nan, np.resize([0.1 + 0.2, 0.3], own.sum())
    wild = x.copy()
    wild[~own, 1:4] = 1e300, -7, 1
    tame, wild = (trained(replace(dataset, x=each), learner, metric="rmse") for each in (x, wild))
    assert_array_equal(tame.predictions, wild.predictions)
    assert tame.errors[0, 1] < 0.7 * dataset.y.std()


@networks_only
@pytest.mark.parametrize("classes", [0, 3])
def test_far_out_test_inputs_give_finite_predictions(learner, classes):
    dataset = table(classes=classes)
    dataset.x[dataset.is_held_back] = [1.7e308, -1.7e308, 1e40, -1e40, np.nan]
    fitted = trained(dataset, learner)
    assert np.isfinite(fitted.predictions).all() and np.isfinite(fitted.errors).all()


def test_a_lone_class_or_a_constant_target_is_predicted(learner):
    dataset = table(classes=4)
    dataset.y[dataset.group == 0] = 2
    assert trained(dataset, learner, [[1, 0, 0, 0]]).predictions[0, :, 2].min() == pytest.approx(1, abs=1e-15)
    assert (trained(replace(dataset, classes=0), learner, [[1, 0, 0, 0]]).predictions == 2).all()


def test_a_tie_goes_to_the_first_class():
    dataset = table(classes=3)
    fitter = fitter_for(dataset, "backprop")
    fitter.workspace.arrays["start_limits"][:] = fitter.workspace.call.epochs = 0
    assert fit(fitter).errors[0, 1] == np.mean(dataset.y[dataset.is_held_back] != 0)


def test_a_failure_is_named_and_spares_its_neighbours(learner):
    dataset = table()
    healthy = trained(dataset, learner, SUBSETS[2:3]).errors[0]
    dataset.x[np.flatnonzero(dataset.group == 0)[3], 0] = 1e200
    fitted = trained(dataset, learner, [SUBSETS[0], SUBSETS[2], [0] * GROUPS])
    assert sorted(fitted.failures) == [0, 2]
    assert "overflowed" in fitted.failures[0] and "no rows" in fitted.failures[2]
    assert_array_equal(fitted.errors, [[np.nan] * 2, healthy, [np.nan] * 2])


@networks_only
def test_seeds_starts_and_repeats_choose_the_starting_weights(learner):
    dataset = table(gaps=0)

    def starting_weights(start=0, **settings):
        fitter = fitter_for(dataset, learner, **settings)
        fitter.workspace.set(epochs=0)
        networks = fit(fitter, start=start).models[:, 12:].reshape(len(SUBSETS), -1, fitter.layout.size)
        return networks[:, -1, : fitter.layout.output_layer]

    usual = starting_weights()
    assert (usual == usual[0]).all()
    others = [
        starting_weights(start=1),
        starting_weights(seed=1),
        starting_weights(repeats=2),
    ]
    assert len({weights.tobytes() for weights in [usual, *others]}) == 4


@networks_only
def test_repeats_average_their_networks(learner):
    dataset = table()
    fitted = trained(dataset, learner, repeats=3)
    scalings, networks = fitted.models[:, :12], np.hsplit(fitted.models[:, 12:], 3)
    singles = [predict(Learner(learner), np.hstack([scalings, each]), dataset.x, 0) for each in networks]
    assert_allclose(fitted.predictions, np.mean(singles, axis=0), rtol=1e-14)


def test_every_row_can_be_its_own_group(learner):
    dataset = table(20_000, 2)
    counts = np.random.default_rng(0).multinomial(20_000, np.full(20_000, 1 / 20_000), 2)
    fitted = trained(
        Dataset.of(dataset.x, dataset.y, np.arange(20_000)),
        learner,
        counts,
        metric="rmse",
        **its_own(learner, epochs=20),
    )
    assert (fitted.errors < 0.6 * dataset.y.std()).all()


@pytest.mark.parametrize("dataset", [table(), table(classes=5), forecast()])
def test_stored_models_predict_the_kept_bits(learner, dataset):
    fitted = trained(dataset, learner, **its_own(learner, hidden=3), repeats=2)
    learner, rows = Learner(learner, its_own(learner, hidden=3), repeats=2), np.arange(149, 0, -7)
    assert fitted.models.shape[1] == model_width(learner, dataset)
    latest = dataset.latest[rows] if dataset.changes else None
    predictions = predict(learner, fitted.models, dataset.x[rows], dataset.classes, latest)
    assert_array_equal(predictions, fitted.predictions[:, rows])
    assert predict(learner, fitted.models, dataset.x[:0], dataset.classes).shape == (4, 0, dataset.outputs)


def test_models_that_do_not_fit_are_refused(learner):
    dataset = table()
    models, x = trained(dataset, learner).models, dataset.x
    for bad in [
        (models[:, :-1], x, 0),
        (models[0], x, 0),
        (models, x[:, 1:], 0),
        (models, x, 9),
        (models * np.nan, x, 0),
        (models, x, 0, x[1:, 0]),
        (models, x[0], 0),
    ]:
        with pytest.raises(InputError):
            predict(Learner(learner), *bad)


@networks_only
def test_a_model_too_large_is_refused(learner):
    with pytest.raises(InputError, match="fewer hidden units"):
        fitter_for(table(inputs=100), learner, hidden=1000, repeats=1000)


class Watched(threading.Event):
    """Acts when the kernel asks for the third time, which is in the middle of a training."""

    def __init__(self, act):
        super().__init__()
        self.act, self.asked = act, 0

    def is_set(self):
        self.asked += 1
        if self.asked == 3:
            self.act(self)
        return super().is_set()


@pytest.mark.parametrize(
    ("act", "raised"),
    [(Watched.set, Abandoned), (lambda _: signal.raise_signal(signal.SIGINT), KeyboardInterrupt)],
)
def test_a_long_training_can_be_stopped_and_leaves_no_trace(learner, act, raised):
    dataset, settings = (
        table(3000, 40, 100 * (learner == "linear")),
        its_own(learner, hidden=64, epochs=100, decay=0.001),
    )
    fitter, previous = (
        fitter_for(dataset, learner, **settings),
        signal.signal(signal.SIGINT, signal.default_int_handler),
    )
    stop = Watched(act)
    try:
        with pytest.raises(raised):
            fit(fitter, SUBSETS[3:] * 4, stop=stop)
    finally:
        signal.signal(signal.SIGINT, previous)
    assert stop.asked == 3
    assert_array_equal(
        fit(fitter, SUBSETS[1:2]).models, trained(dataset, learner, SUBSETS[1:2], **settings).models
    )
