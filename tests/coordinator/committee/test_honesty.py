"""Where there is nothing to learn, nothing is claimed."""

import numpy as np
import pytest

from fullrobin.common.dataset import Dataset
from fullrobin.common.learners.registry import Learner
from fullrobin.common.metrics import baseline_error
from fullrobin.coordinator.committee.estimates import judge

from support.committees import noisy_plane, trained_here

HONEST = ("cv", "b632_plus", "committee")
OVERFITTER = Learner("mlp", {"decay": 0.01})


def against_baseline(trained):
    """The honest estimates as shares of the baseline's error, and the verdict."""
    data, loss = trained.workload.dataset, trained.workload.metric
    found = trained.estimates()
    return [found[name] / baseline_error(data, loss) for name in HONEST], judge(
        data, loss, trained.held_out
    ).verdict


def assert_no_skill(committees):
    shares, verdicts = zip(*map(against_baseline, committees), strict=True)
    assert "better" not in verdicts
    assert np.mean(shares, axis=0).min() > 0.95


@pytest.mark.parametrize("fuser", ["mean", "olc"])
@pytest.mark.parametrize("learner", [Learner(), OVERFITTER], ids=["default", "overfitter"])
def test_pure_noise_shows_no_skill(learner, fuser):
    tables = np.random.default_rng(0).normal(size=(10, 40, 6))
    assert_no_skill(trained_here(t[:, 1:], t[:, 0], learner=learner, members=50, fuser=fuser) for t in tables)


def test_random_classes_show_no_skill():
    tables = np.random.default_rng(0).normal(size=(10, 40, 5))
    assert_no_skill(
        trained_here(x, np.arange(40) % 2, learner=Learner(), classes=2, members=50) for x in tables
    )


def test_near_identical_rows_show_no_skill_when_their_groups_are_resampled():
    random, subject = np.random.default_rng(0), np.repeat(np.arange(8), 5)
    tables = random.normal(size=(10, 8, 5))[:, subject] + random.normal(scale=0.01, size=(10, 40, 5))
    assert_no_skill(trained_here(t[:, 1:], t[:, 0], subject, Learner(), members=50) for t in tables)
    by_row = trained_here(tables[0, :, 1:], tables[0, :, 0], learner=Learner(), members=50)
    assert against_baseline(by_row)[1] == "better"


def test_a_real_signal_shows_and_comes_back_in_its_own_units():
    x, y = noisy_plane(40)
    trained = trained_here(x, y + 1000, learner=Learner(), members=50)
    shares, verdict = against_baseline(trained)
    assert verdict == "better" and max(shares) < 0.3
    assert np.abs(trained.held_out[:, 0] - y - 1000).mean() < 1


def test_beating_a_baseline_that_a_constant_beats_is_no_skill():
    y = np.random.default_rng(0).lognormal(size=2001)
    x, blocks = y[:-1, None], np.arange(2000) // 100
    forecast = judge(Dataset.of(x, y[1:], blocks, latest=y[:-1]), "mse", np.full((2000, 1), y.mean()))
    assert (forecast.verdict, forecast.rival) == ("no better", "the training mean")
    skewed = judge(Dataset.of(x, y[1:], np.arange(2000)), "mae", np.full((2000, 1), 1.1))
    assert (skewed.verdict, skewed.rival) == ("no better", "the training median")


def test_a_constant_target_shows_no_skill():
    y = np.full(30, 0.1)
    assert y.mean() != 0.1
    assert judge(Dataset.of(np.zeros((30, 1)), y, np.arange(30)), "mse", y[:, None]).verdict == "no better"
