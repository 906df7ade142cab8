"""Each estimate against an oracle: closed forms, scikit-learn, or the formula written out row by row."""

import itertools

import numpy as np
import pytest
from scipy import stats
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import LeaveOneGroupOut, PredefinedSplit, cross_val_predict

from fullrobin.common.config import CommitteeConfig
from fullrobin.common.dataset import Dataset
from fullrobin.common.learners.registry import Learner
from fullrobin.common.metrics import metric_named
from fullrobin.common.metrics.truth import Truth
from fullrobin.common.splits import Windows
from fullrobin.coordinator.committee import estimates
from fullrobin.coordinator.committee.fusers import Resamples
from fullrobin.coordinator.committee.plans import SPLIT, draw_plan
from fullrobin.papers.committee_study import Mean

from support.committees import noisy_plane, trained_here


def test_resubstitution_and_leave_one_out_match_the_hat_matrix():
    x, y = noisy_plane(25)
    design = np.column_stack([np.ones(25), x])
    hat = design @ np.linalg.pinv(design)
    found = trained_here(x, y, members=5, method="cv").estimates()
    assert found["resubstitution"] == pytest.approx(np.mean((y - hat @ y) ** 2))
    assert found["cv"] == pytest.approx(np.mean(((y - hat @ y) / (1 - hat.diagonal())) ** 2))
    assert found["committee"] == pytest.approx(found["cv"])


def test_the_split_and_the_folds_match_scikit_learn():
    x, y = noisy_plane(23)
    trained = trained_here(x, y, members=5, folds=4, loss="mae")
    plan, found = trained.workload.plan, trained.estimates()
    kept = plan[SPLIT] > 0
    model = LinearRegression().fit(x[kept], y[kept])
    assert kept.sum() == 14
    assert found["train_test"] == pytest.approx(np.abs(model.predict(x[~kept]) - y[~kept]).mean())
    folds = PredefinedSplit(plan[trained.layout.tasks("group-cv")].argmin(axis=0))
    assert found["group_cv"] == pytest.approx(np.abs(cross_val_predict(model, x, y, cv=folds) - y).mean())


def test_with_groups_cv_leaves_out_a_whole_group():
    x, y = noisy_plane(21)
    group = np.random.default_rng(0).permutation(np.repeat(np.arange(6), [1, 2, 3, 4, 5, 6]))
    predicted = cross_val_predict(LinearRegression(), x, y, groups=group, cv=LeaveOneGroupOut())
    assert trained_here(x, y, group, members=5).estimates()["cv"] == pytest.approx(
        np.mean((predicted - y) ** 2)
    )


def test_all_resamples_of_the_mean_give_an_excess_of_twice_the_variance_over_n():
    y = np.array([1.0, 4.0, 9.0, -2.0, 0.5])
    data = Dataset.of(np.zeros((5, 1)), y, np.arange(5))

    def means(counts):
        return Resamples(data, counts, np.repeat(counts @ y / 5, 5).reshape(-1, 5, 1))

    every = np.array([np.bincount(draw, minlength=5) for draw in itertools.product(range(5), repeat=5)])
    found = estimates.bootstrap(
        means(np.ones((1, 5), np.uint16)), means(every.astype(np.uint16)), metric_named("mse")
    )
    assert found == pytest.approx(y.var() + 2 * y.var() / 5)


@pytest.mark.parametrize("loss", ["mse", "mae"])
@pytest.mark.parametrize("signal", [1, 0])
def test_the_bootstrap_family_matches_its_formulas_written_out(loss, signal):
    x, y = noisy_plane(14)
    y = y if signal else np.random.default_rng(8).normal(size=14)
    group = np.repeat(np.arange(7), 2)
    trained = trained_here(x, y, group, members=12, loss=loss)
    lose = np.square if loss == "mse" else np.abs
    full = LinearRegression().fit(x, y).predict(x)
    counts = trained.workload.plan[trained.layout.tasks("bootstrap")][:, group].astype(int)
    members = np.array([LinearRegression().fit(x, y, drawn).predict(x) for drawn in counts])
    apparent = lose(full - y).mean()
    e1 = np.mean([lose(members[counts[:, i] == 0, i] - y[i]).mean() for i in range(14)])
    g = np.mean([lose(guess - truth) for truth in y for guess in full])
    rate = (min(e1, g) - apparent) / (g - apparent) if e1 > apparent and g > apparent else 0
    b632 = 0.368 * apparent + 0.632 * e1
    assert (e1 < g) == bool(signal)
    expected = {
        "bootstrap": apparent
        + np.mean([np.mean((1 - c) * lose(m - y)) for c, m in zip(counts, members, strict=True)]),
        "b632": b632,
        "b632_plus": b632 + (min(e1, g) - apparent) * 0.368 * 0.632 * rate / (1 - 0.368 * rate),
        "committee": np.mean([lose(members[counts[:, i] == 0, i].mean() - y[i]) for i in range(14)]),
    }
    assert {name: trained.estimates()[name] for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize("loss", ["error", "log-loss"])
def test_the_no_information_loss_for_classes_is_the_mean_over_all_pairs(loss):
    random = np.random.default_rng(1)
    y, shares = random.integers(3, size=17), random.dirichlet(np.ones(4), 17)
    pairs = [p.argmax() != k if loss == "error" else -np.log(p[k]) for k in y for p in shares]
    assert estimates.no_information_losses(
        Truth(y=y.astype(float), group=y), shares, metric_named(loss)
    ).mean() == pytest.approx(np.mean(pairs))


def test_three_members_on_forty_rows_never_score_a_missing_prediction_as_zero():
    x, y = noisy_plane(40)
    trained = trained_here(x, y + 1000, members=3)
    assert len(trained.member_tasks) > 3
    assert np.abs(trained.held_out[:, 0] - y - 1000).max() < 3
    assert all(0 < error < 1 for error in trained.estimates().values())


def test_a_resample_that_holds_every_group_is_kept_and_not_scored():
    x, y = noisy_plane(12)
    trained = trained_here(x, y, np.arange(12) % 2, members=20)
    assert len(trained.member_tasks) == 20
    assert trained.fusion.members.counts.all(axis=1).any()
    assert trained.estimates()["committee"] == pytest.approx(trained.estimates()["cv"])


def test_a_failed_training_is_never_scored():
    x, y = noisy_plane(15)
    group = np.repeat(np.arange(5), [1, 2, 3, 4, 5])
    trained = trained_here(x, y + 1000, group, Learner("support.learners:Line", {"raise_on": 14}), members=60)
    found = trained.estimates()
    assert found["cv"] is None and found["group_cv"] is None
    assert 0 < len(trained.member_tasks) < 60
    assert found["committee"] < 5 and found["b632_plus"] < 5


@pytest.mark.parametrize("groups", [2, 3, 40, 200, 201])
def test_plans_leave_out_every_group(groups):
    plan, layout = draw_plan(
        Dataset.of(*noisy_plane(groups), np.arange(groups)), CommitteeConfig(members=1).settled(groups, 0), 5
    )
    assert layout.cv == (groups if groups <= 200 else 10)
    assert 0 < plan[SPLIT].sum() < groups
    for method in ("cv", "group-cv"):
        assert ((plan[layout.tasks(method)] == 0).sum(axis=0) == 1).all()
    resamples = plan[layout.tasks("bootstrap")]
    assert (resamples.sum(axis=1) == groups).all() and (resamples == 0).any(axis=0).all()


def test_in_time_order_folds_are_consecutive_and_the_split_tests_on_the_end():
    steps = np.arange(100)
    data = Dataset.of(
        *noisy_plane(100), steps // 10, latest=np.ones(100), windows=Windows(steps, steps - 1, 1)
    )
    plan, layout = draw_plan(data, CommitteeConfig().settled(10, 0), 0)
    assert plan[SPLIT].tolist() == [1] * 6 + [0] * 4
    assert plan[layout.tasks("group-cv")].argmin(axis=0).tolist() == [0, 0, 1, 1, 2, 2, 3, 3, 4, 4]


@pytest.mark.parametrize("size", [2, 3, 8, 100, 50_000])
def test_paired_intervals_match_scipy(size):
    values = np.random.default_rng(size).normal(size=size)
    found, expected = Mean.of(values), stats.ttest_1samp(values, 0).confidence_interval()
    assert found.high - found.low == pytest.approx(expected.high - expected.low, rel=1e-4)
    assert found.high + found.low == pytest.approx(expected.high + expected.low)
