from dataclasses import replace

import numpy as np
import pytest

from fullrobin.common.baselines import Baseline, further_rivals, simple_guesses
from fullrobin.common.dataset import Dataset
from fullrobin.common.guess import Guess
from fullrobin.common.metrics import metric_named, metric_names
from fullrobin.common.workload import members


def by_hand(guess, data, rows):
    """From the training rows, each as often as it was drawn."""
    y, latest = data.y[rows], data.latest
    if data.classes:
        one_hot = np.eye(data.classes)
        return {
            "last value": one_hot[latest.astype(int)],
            "class": np.tile(one_hot[guess.class_number], (len(latest), 1)),
            "shares": np.tile(one_hot[y.astype(int)].mean(axis=0), (len(latest), 1)),
        }[guess.rule]
    return {
        "last value": latest,
        "mean": 0 * latest + y.mean(),
        "median": 0 * latest + np.median(y),
        "mean change": latest * np.mean(y / latest[rows]),
        "drift": latest + np.mean(y - latest[rows]),
    }[guess.rule][:, None]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("metric", metric_names())
def test_each_guess_and_its_losses_by_group_equal_its_definition(metric, seed):
    random = np.random.default_rng(seed)
    metric = metric_named(metric)
    classes = 0 if metric.needs == "numbers" else 2 + seed % 2
    y, latest = (
        random.integers(classes, size=(2, 41)) * 1.0
        if classes
        else random.normal(10.0 ** (2 * seed) + 5, 1, (2, 41))
    )
    data = Dataset.of(np.zeros((41, 1)), y, random.permutation(41) % 4, classes, latest, not classes)
    data = replace(data, naive=1.0 + data.group)
    draws = np.array([[1, 1, 1, 0], [0, 1, 0, 0], [3, 0, 2, 0]], np.uint16)
    for guess in simple_guesses(data, metric) + further_rivals(data):
        baseline = Baseline(data, metric, guess)
        for counts, losses in zip(draws, baseline.group_losses(draws, np.ones((3, 4), bool)), strict=True):
            expected = by_hand(guess, data, np.repeat(np.arange(41), counts[data.group]))
            assert baseline.predict(counts, np.arange(41)) == pytest.approx(expected, rel=1e-12)
            assert losses == pytest.approx(
                metric.summed_losses(data.truth, expected, data.group, 4), rel=1e-8, abs=1e-14 * y.sum()
            )


@pytest.mark.parametrize("absurd", [1e20, -1e20])
def test_one_absurd_row_costs_the_trainings_without_it_no_digit(absurd):
    y, group = np.append(np.random.default_rng(0).normal(5, 1, 59), absurd), np.arange(60) // 20
    baseline = Baseline(Dataset.of(np.zeros((60, 1)), y, group), metric_named("mse"), Guess("mean"))
    found = baseline.group_losses(np.array([[1, 0, 0]], np.uint16), np.ones((1, 3), bool))[0, 1, 0]
    assert found == pytest.approx(((y[20:40] - y[:20].mean()) ** 2).sum(), rel=1e-6)


@pytest.mark.parametrize("metric", ["log-loss", "brier"])
def test_a_trainings_baseline_has_the_same_bits_alone_and_in_a_batch(metric):
    y = np.random.default_rng(0).integers(12, size=600) * 1.0
    data = Dataset.of(np.zeros((600, 1)), y, np.arange(600) % 6, 12)
    baseline = Baseline(data, metric_named(metric), Guess("shares"))
    draws = members(np.arange(1, 63), 6).astype(np.uint16)
    alone = np.concatenate([baseline.group_losses(one[None], one[None] == 0) for one in draws])
    assert alone.tobytes() == baseline.group_losses(draws, draws == 0).tobytes()
