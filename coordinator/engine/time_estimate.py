"""Timing a few trainings, to say how long a job would take."""

import time

import numpy as np

from fullrobin.common.arrays import Tasks
from fullrobin.common.config import BackendConfig
from fullrobin.common.cores import usable_cores
from fullrobin.common.errors import InputError
from fullrobin.common.learners.evaluate import load_kernel
from fullrobin.common.learners.trainer import Trainer
from fullrobin.common.workload import Workload
from fullrobin.coordinator.backends.base import Notify

ENOUGH_SECONDS = 0.3


def estimate(
    workload: Workload, typical: Tasks, trainings: int, backend: BackendConfig, notify: Notify
) -> tuple[float, int]:
    """The seconds that so many trainings would take on this machine, and on how many threads.

    It times as many of the typical tasks as fit in a moment, on one thread.
    """
    load_kernel(workload.learner, notify)
    trainer = Trainer(workload, backend.timeout)
    timings: list[float] = []
    try:
        for task in typical.tolist():
            began = time.perf_counter()
            outcomes = trainer.train(np.full(workload.grain, task))
            timings.append((time.perf_counter() - began) / workload.grain)
            # The first pays for loading the learner, which matters only if training is quick.
            if sum(timings[1:]) > ENOUGH_SECONDS or timings[0] > 60:
                break
    finally:
        trainer.close()
    if outcomes.failures:
        raise InputError(f"A trial training failed: {next(iter(outcomes.failures.values()))}")
    threads = backend.threads or usable_cores()
    return trainings * float(np.mean(timings[1:] or timings)) / threads, threads
