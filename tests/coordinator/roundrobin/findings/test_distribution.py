import numpy as np
import pytest

from fullrobin.coordinator.roundrobin.findings.distribution import MOST_LISTED, checkable, distribution
from fullrobin.views.wording import number

from support.fakes import fake_run
from support.finished_runs import falling, run_of


@pytest.mark.parametrize("seed", range(30))
def test_rounded_tolerances_pass_what_they_say_at_any_scale(seed):
    random = np.random.default_rng(seed)
    errors = np.sort(10 ** random.uniform(-12, 12) * random.lognormal(0, 10 ** random.uniform(-9, 0.5), 300))
    for limit in [*random.choice(errors, 20), *np.nextafter(random.choice(errors, 20), 0)]:
        passing, rounded, digits = checkable(float(limit), errors)
        written = float(number(rounded, digits).replace(",", ""))
        assert passing == (errors <= written).sum() == (errors <= limit).sum()


def test_a_small_run_keeps_every_measured_error():
    run = run_of("some failed")
    assert sorted(distribution(run).listed) == np.flatnonzero(~np.isnan(run.subsets.test_error)).tolist()


def test_a_large_run_keeps_quantiles():
    run = fake_run(13, falling)
    found, sizes = distribution(run), run.subsets.sizes
    assert len(found.listed) <= MOST_LISTED
    kept, errors = found.errors[sizes[found.listed] == 6], run.subsets.test_error[sizes == 6]
    assert kept == pytest.approx(np.quantile(errors, (np.arange(len(kept)) + 0.5) / len(kept)), rel=0.02)
    assert 6 not in found.passing_with and 2 in found.passing_with


def test_a_tie_with_the_baseline_is_no_pass_on_the_slider():
    run = fake_run(3, lambda members: 1.0 + members[:, 0], tolerance="baseline")
    sweep = distribution(run).sweep
    own, next_one = sweep.stops[sweep.start : sweep.start + 2]
    assert (own.passing, own.share, next_one.passing) == (3, run.summary.passed_share, 7)
    assert own.rounded < 2
