"""Where there is nothing to learn, nothing is claimed."""

import runpy
from pathlib import Path

import numpy as np
import pytest

from fullrobin.common.dataset import Labels
from fullrobin.common.learners.registry import Learner
from fullrobin.coordinator.committee.held_out import HeldOut

from support.committees import committee_of, noisy_plane, trained_here

BENCHMARK = str(Path(__file__).parents[3] / "benchmarks" / "committee_honesty.py")
LABELS = Labels("y", (), (), classes=("0", "1"))
HONEST = ("cv", "b632_plus", "committee")
OVERFITTER = Learner("mlp", {"decay": 0.01})


def against_baseline(trained):
    """The honest estimates as shares of the baseline's error, and the verdict."""
    found, y = trained.estimates(), trained.data.y
    plain = 1 - np.bincount(y.astype(int)).max() / len(y) if trained.data.classes else y.var()
    return [found[name] / plain for name in HONEST], HeldOut(trained, LABELS).verdict.answer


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


def verdict_on(held_out, *data, **options):
    trained = trained_here(*data, members=1, **options)
    trained.held_out = held_out[trained.tested_rows]
    return HeldOut(trained, LABELS).verdict


def test_beating_a_baseline_that_a_constant_beats_is_no_skill():
    y = np.random.default_rng(0).lognormal(size=2001)
    x, blocks = y[:-1, None], np.arange(2000) // 100
    forecast = verdict_on(np.full((2000, 1), y.mean()), x, y[1:], blocks, latest=y[:-1])
    assert (forecast.answer, forecast.baseline) == ("unclear", "the training mean")
    skewed = verdict_on(np.full((2000, 1), 1.1), x, y[1:], loss="mae")
    assert skewed.answer != "better" and skewed.baseline == "the training median"


def test_learning_a_walks_drift_is_no_skill():
    y = np.random.default_rng(0).normal(2, size=400).cumsum()
    verdict = committee_of({"y": y}, lags=2)[0].summary.verdict
    assert (verdict.answer, verdict.baseline) == ("unclear", "the last value")
    assert verdict.gain_interval[0] > 0 and "drift" in verdict.reason


def test_a_constant_target_shows_no_skill():
    y = np.full(30, 0.1)
    assert y.mean() != 0.1
    assert verdict_on(y[:, None], np.zeros((30, 1)), y).answer == "unclear"


def test_the_baseline_is_held_out_as_the_committee_is():
    x, y = noisy_plane(30)
    verdict = HeldOut(trained_here(x, y, members=20), LABELS).verdict
    assert verdict.baseline_error == pytest.approx(y.var() * (30 / 29) ** 2)
    assert verdict.error_interval[0] < verdict.error < verdict.error_interval[1]


@pytest.mark.slow
@pytest.mark.parametrize(
    "world",
    [
        "20 patients",
        "unnamed numbers",
        "a few repeats",
        "walk with drift",
        "walk, horizon 5",
        "panel of walks",
        "price",
        "trend",
    ],
)
def test_the_quoted_error_and_the_intervals_hold_on_new_data(world):
    """The benchmark has 100 tables of each, and more worlds."""
    found = runpy.run_path(BENCHMARK)["measure"](world, 20, members=50)
    assert 2 / 3 < found["ratio"] < 1.5 and 0.85 <= found["covered"] < 0.96 and found["flagged"] < 0.03
