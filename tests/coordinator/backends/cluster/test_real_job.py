"""The weekly S&P job with the built-in learner, over workers that are killed on the way."""

import pytest

from fullrobin.coordinator.backends.cluster.survey import survey

from support.cluster_runs import Run, local_subsets
from support.workers import wait_until

WEEKLY = "--target Close --group Date --period year --every week --lags 10 --changes"
YEARS = "--train 1980..1989 --test 1990..1992"


@pytest.fixture(scope="module", params=["complete", "hansel"])
def job(request, real_data, tmp_path_factory):
    """Its arguments, and its subsets.csv from one local thread."""
    arguments = [real_data / "prices/sp500_daily.csv", *WEEKLY.split(), *YEARS.split()]
    arguments += ["--search", request.param, "--repeats", 3]  # Repeats make it last long enough to interrupt.
    return arguments, local_subsets(tmp_path_factory.mktemp("local") / "out", *arguments)


@pytest.mark.slow
@pytest.mark.parametrize("killed", [1, 3])
def test_killing_workers_midway_changes_nothing(lab, job, tmp_path, killed):
    arguments, expected = job
    doomed = lab.start(3)[:killed]
    with Run(tmp_path / "out", *arguments, *lab.options()) as run:
        wait_until(lambda: survey(doomed[0].address, lab.key)[0].about.trained, 120)
        for worker in doomed:
            worker.process.kill()
        assert run.finish().subsets == expected
    assert "its connection ended" in run.stderr and run.tally(doomed[0])["trained"] > 0
    assert (run.summary["coordinator_trained"] > 0) == (killed == 3)
