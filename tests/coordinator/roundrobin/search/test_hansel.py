import math
from itertools import pairwise, product
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fullrobin
from fullrobin.common.outcomes import Schema
from fullrobin.common.workload import members
from fullrobin.coordinator.roundrobin.search import lattice
from fullrobin.coordinator.roundrobin.search.hansel import HanselPass
from fullrobin.coordinator.roundrobin.search.searches import AuditedSearch
from fullrobin.coordinator.roundrobin.search.status import UNKNOWN, PassMark

from support.fakes import by_vector, fake_run, rugged_errors


def bound(groups):
    return math.comb(groups, groups // 2) + math.comb(groups, groups // 2 + 1)


def hansel_without_audit(errors):
    """The verdict on each vector, and the vectors that were trained."""
    trainable = np.arange(len(errors)) > 0
    search = AuditedSearch(HanselPass(trainable, PassMark(1.0, False)), trainable, audit=0, seed=0)
    schema, trained = Schema(len(errors), {"test_error": ()}), []
    while (vectors := search.ask()) is not None:
        trained += vectors.tolist()
        search.tell(SimpleNamespace(schema=schema, of=lambda _name, tasks: errors[tasks]))
    verdicts = search.guesses.copy()
    assert (verdicts[trained] == UNKNOWN).all() and len(set(trained)) == len(trained)
    verdicts[trained] = errors[trained] <= 1
    return verdicts, trained


def monotone_functions(variables):
    """Each is a pair of smaller ones, the first nowhere above the second."""
    if not variables:
        return [(0,), (1,)]
    halves = monotone_functions(variables - 1)
    return [a + b for a, b in product(halves, halves) if all(x <= y for x, y in zip(a, b, strict=True))]


def assert_exact_within_bound(passes):
    verdicts, trained = hansel_without_audit(np.where(passes, 0.5, 1.5))
    assert (verdicts[1:] == passes[1:]).all()
    assert len(trained) <= bound(lattice.groups_of(passes))


@pytest.mark.parametrize("groups", range(13))
def test_chains_partition_the_cube_and_rise_by_one_group(groups):
    chains = fullrobin.hansel_chains(groups)
    assert len(chains) == math.comb(groups, groups // 2)
    assert sorted(vector for chain in chains for vector in chain) == list(range(2**groups))
    assert [len(chain) for chain in chains] == sorted(map(len, chains))
    for chain in chains:
        assert chain[0].bit_count() + chain[-1].bit_count() == groups
        assert all(low & high == low and (low ^ high).bit_count() == 1 for low, high in pairwise(chain))


def test_ten_groups_give_252_chains_and_too_many_are_refused():
    assert len(fullrobin.hansel_chains(10)) == 252
    with pytest.raises(fullrobin.InputError, match="24"):
        fullrobin.hansel_chains(40)


@pytest.mark.slow
def test_exact_on_every_monotone_function_of_five_variables():
    functions = monotone_functions(5)
    assert len(functions) == 7581
    for function in functions:
        if not function[0]:
            assert_exact_within_bound(np.array(function, bool))


@pytest.mark.parametrize("groups", range(2, 13))
def test_exact_on_random_monotone_functions(groups):
    random, vectors = np.random.default_rng(groups), np.arange(2**groups)
    for _ in range(12):
        minimal = random.integers(1, 2**groups, random.integers(1, 3 * groups))
        assert_exact_within_bound((vectors[:, None] & minimal == minimal).any(axis=1))
        weights = random.random(groups)
        assert_exact_within_bound(members(vectors, groups) @ weights > random.random() * weights.sum())


def test_any_five_of_ten_attains_the_bound():
    _, trained = hansel_without_audit(np.where(lattice.sizes(10) >= 5, 0.5, 1.5))
    assert len(trained) == 462


def test_nothing_is_inferred_from_a_failed_training():
    errors = np.full(64, np.nan)
    _, trained = hansel_without_audit(errors)
    assert sorted(trained) == list(range(1, 64))


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.integers(1, 8), st.floats(0, 0.3), st.integers(0, 2**31))
def test_lattice_steps_match_brute_force(groups, density, seed):
    marked = np.random.default_rng(seed).random(2**groups) < density
    vectors = np.arange(2**groups)
    contains = vectors[:, None] & vectors == vectors
    strictly = contains & ~np.eye(2**groups, dtype=bool)
    assert (lattice.at_or_above(marked) == (contains & marked).any(axis=1)).all()
    assert (lattice.at_or_below(marked) == (contains.T & marked).any(axis=1)).all()
    assert (lattice.minimal(marked) == marked & ~(strictly & marked).any(axis=1)).all()
    assert (lattice.maximal(marked) == marked & ~(strictly.T & marked).any(axis=1)).all()


@pytest.mark.slow
@pytest.mark.parametrize("true_share", [0.11, 0.67])
def test_the_audits_interval_covers_the_true_share(true_share):
    errors = rugged_errors(10, seed=1)
    tolerance = float(np.quantile(errors[1:], true_share))
    truth = (errors[1:] <= tolerance).mean()
    unaudited = fake_run(10, by_vector(errors), search="hansel", audit=0, tolerance=tolerance).summary
    assert unaudited.passed_share_basis == "unaudited" and unaudited.passed_share != truth
    audited = [
        fake_run(10, by_vector(errors), search="hansel", seed=seed, tolerance=tolerance).summary
        for seed in range(100)
    ]
    low, high = np.array([summary.passed_share_interval for summary in audited]).T
    assert ((low <= truth) & (truth <= high)).mean() >= 0.93
    assert (high - low).mean() < 0.15
    assert np.mean([summary.passed_share for summary in audited]) == pytest.approx(truth, abs=0.008)


def test_an_audit_of_everything_is_exact():
    errors = rugged_errors(6, seed=2)
    summary = fake_run(6, by_vector(errors), search="hansel").summary
    assert (summary.passed_share, summary.passed_share_interval) == ((errors[1:] <= 1).mean(), None)
    assert summary.passed_share_basis == "measured"
