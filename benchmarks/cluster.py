"""How well real worker processes on loopback share a run.

The scaling rows use a learner that sleeps for 50 ms, because a few cores cannot train 32 networks at once.
They show what scheduling and messages cost, and say nothing of a real network. Times are the runs' own
`seconds`, from the first batch to the last result.
"""

import json
import statistics
import tempfile
from pathlib import Path

import numpy as np
from jobs import JOBS
from lab import Lab, fullrobin

SLEEP = 0.05


def summary_of(folder, *arguments):
    done = fullrobin("run", *arguments, "--json", "--out", tempfile.mkdtemp(dir=folder))
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def tiny_job(folder, groups):
    """Two rows in each group, so that training costs next to nothing."""
    x, y = np.random.default_rng(0).normal(size=(2, 2 * (groups + 1)))
    table = folder / f"{groups}.csv"
    np.savetxt(
        table, np.column_stack([np.arange(len(x)) // 2, x, y]), "%.6g", ",", header="g,x,y", comments=""
    )
    return [table, "--target=y", "--group=g", f"--test={groups}"]


def sleeping_run(lab, workers, groups):
    learner = ["--learner=support.learners:Line", f"--param=sleep={SLEEP}"]
    summary = summary_of(lab.folder, *tiny_job(lab.folder, groups), *learner, *lab.options(workers))
    assert summary["coordinator_trained"] == 0
    return summary


def scaling(lab):
    workers = lab.start(6)
    one, six = (sleeping_run(lab, workers[:count], 10)["seconds"] for count in (1, 6))
    print(f"Six workers against one, 10 groups: {one / six:.2f}x ({six:.2f} s against {one:.2f} s)")

    summary = sleeping_run(lab, workers[:5] + lab.start(LEARNER_SLOWNESS="10"), 10)
    ideal, stolen = 1023 * SLEEP / 5.1, sum(worker["stolen"] for worker in summary["workers"])
    print(
        f"One of six ten times slower: {summary['seconds'] / ideal - 1:.1%} over the ideal; {stolen} stolen"
    )

    seconds = sleeping_run(lab, workers + lab.start(26), 12)["seconds"]
    print(f"32 workers, 12 groups: {4095 * SLEEP / 32 / seconds:.1%} of the ideal ({seconds:.2f} s)")


def built_in(lab):
    lab.start(2)
    job = JOBS["daily S&P"].arguments()
    pairs = [
        [summary_of(lab.folder, *job, *where)["seconds"] for where in (["--threads=2"], lab.options())]
        for _ in range(5)
    ]
    local, remote = map(statistics.median, zip(*pairs, strict=True))
    print(f"Daily S&P, mlp, two workers: {local / remote:.1%} of the speed of two threads ({local:.2f} s)")


def main():
    for measure in (built_in, scaling):
        with tempfile.TemporaryDirectory() as folder, Lab(Path(folder)) as lab:
            measure(lab)


if __name__ == "__main__":
    main()
