"""What scoring every group that a training leaves out adds to `mlp`, against scoring only its test rows."""

from dataclasses import replace
from functools import partial
from threading import Event

import numpy as np
from jobs import JOBS
from measuring import Row, default_metric, random_subsets, timed

from fullrobin.common.learners.kernels.mlp.fitter import MlpFitter
from fullrobin.common.learners.registry import Learner
from fullrobin.common.workload import Workload

SUBSETS = 64


def rows():
    for name in ("weekly S&P", "daily bikes", "vowels"):
        data, tasks = JOBS[name].problem().dataset, np.arange(SUBSETS)
        workload = Workload(data, Learner(), default_metric(data), random_subsets(data, SUBSETS))
        fit, trainings = MlpFitter(workload).fit, workload.decode(tasks)
        # Groups that are counted as drawn go unscored. The rows to train on come from `draws`.
        tests_only = replace(trainings, counts=(~trainings.tested).astype(np.uint16))
        scored, bare = (partial(fit, each, False, Event()) for each in (trainings, tests_only))
        seconds = np.min([(timed(scored)[0], timed(bare)[0]) for _ in range(15)], axis=0)
        sides = (f"{each / SUBSETS * 1e6:.0f} µs" for each in seconds)
        yield Row(
            f"mlp scored by group against on its test rows, {name}",
            *sides,
            seconds[0] / seconds[1],
            1.15,
            lower_is_better=True,
        )
