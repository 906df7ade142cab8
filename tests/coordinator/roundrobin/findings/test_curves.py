import numpy as np
import pytest

from fullrobin.coordinator.roundrobin.findings.curves import MOST_QUANTILES, distribution, sweep
from fullrobin.views.wording import number

from support.fakes import fake_run
from support.finished_runs import falling, run_of


@pytest.mark.parametrize("seed", range(30))
def test_rounded_tolerances_pass_what_they_say_at_any_scale(seed):
    random = np.random.default_rng(seed)
    errors = np.sort(10 ** random.uniform(-12, 12) * random.lognormal(0, 10 ** random.uniform(-9, 0.5), 300))
    tolerance, baseline = random.choice(errors, 2).tolist()
    found = sweep(errors, tolerance, baseline)
    assert found.stops[found.start].tolerance == tolerance
    assert found.stops[0].passing == 0
    for stop in found.stops:
        written = float(number(stop.rounded, stop.digits).replace(",", ""))
        assert stop.passing == (errors <= written).sum() == (errors <= stop.tolerance).sum()


def test_a_small_run_keeps_every_measured_error():
    summary, subsets = run_of("some failed").summary, run_of("some failed").subsets
    found = distribution(summary, subsets)
    assert not found.thinned
    for each in found.by_size:
        errors = [error for error in subsets.test_error[subsets.sizes == each.size] if not np.isnan(error)]
        assert (each.errors, each.passed) == (sorted(errors), [error <= 1 for error in sorted(errors)])


def test_a_large_run_keeps_quantiles():
    run = fake_run(12, falling)
    found = distribution(run.summary, run.subsets)
    assert found.thinned and sum(len(each.errors) for each in found.by_size) <= MOST_QUANTILES
    kept, errors = found.by_size[5].errors, run.subsets.test_error[run.subsets.sizes == 6]
    levels = (np.arange(len(kept)) + 0.5) / len(kept)
    assert kept == pytest.approx(np.quantile(errors, levels), rel=0.02)
