"""Under `poisson`, the built-in learners fit a log link, and any other must predict no negative count."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import statsmodels.api as sm
from sklearn.linear_model import LinearRegression, PoissonRegressor
from sklearn.preprocessing import StandardScaler

import fullrobin
from fullrobin import CommitteeRegressor, InputError

from support.worlds import Table, held_out_of, verdict_of


def counts(seed, rows, inputs=3, level=1.0):
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, inputs))
    return x, 1.0 * random.poisson(level * np.exp(x[:, 0] / 2)), np.array(list("AB"))[np.arange(rows) % 2]


def on_test_rows(x, y, site, new, learner, params=None):
    table = Table(x, y, site, {"test_data": (new, np.ones(len(new)))})
    return held_out_of(table, learner, "poisson", params)[1].values[:, 0]


@pytest.mark.parametrize(("rows", "inputs", "level"), [(5, 1, 3), (17, 3, 0.5), (33, 20, 4), (300, 5, 1e6)])
def test_linear_is_scikit_learns_poisson_regression(rows, inputs, level):
    x, y, site = counts(rows, rows, inputs, level)
    scaler, new = StandardScaler().fit(x), x[:4] / 2
    model = PoissonRegressor(alpha=1 / rows, solver="newton-cholesky", tol=1e-10).fit(scaler.transform(x), y)
    assert on_test_rows(x, y, site, new, "linear") == pytest.approx(
        model.predict(scaler.transform(new)), rel=1e-6
    )


def test_without_a_penalty_it_is_statsmodels_until_it_passes_the_largest_count():
    x, y, site = counts(0, 200)
    new = np.outer([0, 1, 12], [1, 0, 0])
    plain = sm.GLM(y, sm.add_constant(x), sm.families.Poisson()).fit().predict(np.insert(new, 0, 1, axis=1))
    expected = [*plain[:2], y.max() * (1 + np.log(plain[2] / y.max()))]
    assert on_test_rows(x, y, site, new, "linear", {"alpha": 0}) == pytest.approx(expected, rel=1e-7)


@pytest.mark.parametrize("learner", ["mlp", "linear"])
@pytest.mark.parametrize("y", [np.zeros(20), np.eye(20)[3] * 1e6, np.full(20, 4.0), np.arange(20) / 1e6])
def test_every_prediction_is_positive(learner, y):
    x, _, site = counts(0, 20)
    found = on_test_rows(x, y, site, np.vstack([x, 1e4 * x]), learner)
    assert (found > 0).all() and np.isfinite(found).all()
    assert found[:20].mean() == pytest.approx(y.mean(), rel=0.2, abs=1e-9)


def test_mlp_bends_where_the_counts_do_and_otherwise_matches_linear():
    random = np.random.default_rng(0)
    x, site = random.uniform(-2, 2, (900, 2)), np.repeat(list("ABCDEF"), 150)
    for logs, least, most in ((1 + x[:, 0] / 2, 0.97, 1.03), (2.5 - x[:, 0] ** 2 / 2, 0.2, 0.45)):
        table = Table(x, random.poisson(np.exp(logs)), site)
        network, line = (verdict_of(table, learner, "poisson").error for learner in ("mlp", "linear"))
        assert least < network / line < most


@pytest.mark.parametrize("learner", ["mlp", "linear"])
def test_a_committee_predicts_from_its_stored_weights_with_the_link(learner):
    x, y, _ = counts(0, 150, level=5)
    model = CommitteeRegressor(members=20, learner=learner, loss="poisson").fit(x, y)
    assert model.predict(np.outer([-1, 1], [1, 0, 0])) == pytest.approx(5 * np.exp([-0.5, 0.5]), rel=0.15)
    assert model.predict_interval(x).min() == 0


@pytest.mark.parametrize("learner", ["mlp", "linear"])
def test_small_rates_are_learnt_as_their_counts_are(learner):
    x, y, site = counts(0, 300)
    whole, small = (on_test_rows(x, unit * y, site, x[:20], learner) / unit for unit in (1, 1e-5))
    assert small == pytest.approx(whole, rel=0.08)


def test_what_can_be_negative_is_refused():
    x, y, site = counts(0, 200, level=0.3)
    with pytest.raises(InputError, match="backprop can predict a negative count"):
        fullrobin.round_robin(x, y, site, metric="poisson", learner="backprop")
    with pytest.raises(InputError, match="least target is -1"):
        fullrobin.round_robin(x, y - 1, site, metric="poisson")
    with ThreadPoolExecutor(1) as pool, pytest.raises(InputError, match="predicted a negative count"):
        fullrobin.round_robin(
            x, y, np.arange(200) % 5, metric="poisson", learner=LinearRegression(), executor=pool
        )
