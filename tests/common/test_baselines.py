import numpy as np
import pytest

from fullrobin.common.baselines import Baseline, further_rivals, simple_guesses
from fullrobin.common.config import CLASS_METRICS, METRICS
from fullrobin.common.dataset import Dataset
from fullrobin.common.metrics import summed_losses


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
@pytest.mark.parametrize("metric", METRICS)
def test_each_guess_and_its_losses_by_group_equal_its_definition(metric, seed):
    random = np.random.default_rng(seed)
    classes = 2 + seed % 2 if metric in CLASS_METRICS else 0
    y, latest = (
        random.integers(classes, size=(2, 41)) * 1.0
        if classes
        else random.normal(10.0 ** (2 * seed) + 5, 1, (2, 41))
    )
    data = Dataset.of(np.zeros((41, 1)), y, random.permutation(41) % 4, classes, latest, not classes)
    draws = np.array([[1, 1, 1, 0], [0, 1, 0, 0], [3, 0, 2, 0]], np.uint16)
    for guess in simple_guesses(data, metric) + further_rivals(data):
        baseline = Baseline(data, metric, guess)
        for counts, losses in zip(draws, baseline.group_losses(draws), strict=True):
            expected = by_hand(guess, data, np.repeat(np.arange(41), counts[data.group]))
            assert baseline.predict(counts, np.arange(41)) == pytest.approx(expected, rel=1e-12)
            assert losses == pytest.approx(summed_losses(metric, y, expected, data.group, 4), rel=1e-8)
