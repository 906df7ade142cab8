"""Round robins on errors that a test makes up, to test searches and findings without training."""

import numpy as np

from fullrobin.common.config import BackendConfig, RoundRobinConfig
from fullrobin.common.dataset import Dataset, Labels, Problem
from fullrobin.common.learners.evaluate import schema_of
from fullrobin.common.learners.registry import Learner
from fullrobin.common.outcomes import Outcomes
from fullrobin.coordinator.backends.base import COORDINATOR, BackendStatus, Delivery
from fullrobin.coordinator.engine.lifecycle import carry_out
from fullrobin.coordinator.roundrobin.findings.conclude import conclude
from fullrobin.coordinator.roundrobin.job import RoundRobin

BASELINE = 2.0


def blank_problem(groups, rows=5):
    """Like rows in each group, and test rows that give the baseline an rmse of BASELINE."""
    y = np.append(np.zeros(groups), BASELINE).repeat(rows)
    dataset = Dataset.of(np.zeros((len(y), 1)), y, np.arange(groups + 1).repeat(rows), held_back=1)
    return Problem(dataset, Labels("y", ("x",), tuple(f"g{group}" for group in range(groups)), ("test",)))


def by_vector(errors):
    """An error function that looks its answers up."""
    return lambda members: errors[members @ (1 << np.arange(members.shape[1] - 1, -1, -1))]


class Oracle:
    """A back end. It can shuffle arrivals, and be interrupted."""

    def __init__(self, error_of, slots=10_000, shuffle=None, interrupt_after=None):
        self.error_of, self.slots, self.interrupt_after = error_of, slots, interrupt_after
        self.random = None if shuffle is None else np.random.default_rng(shuffle)
        self.waiting, self.trained = np.empty(0, np.int64), []

    def room(self):
        return self.slots - len(self.waiting)

    def submit(self, tasks):
        self.waiting = np.concatenate([self.waiting, tasks])

    def collect(self, timeout):
        if self.interrupt_after is not None and len(self.trained) >= self.interrupt_after:
            raise KeyboardInterrupt
        ready = len(self.waiting)
        if self.random:
            self.waiting, ready = self.random.permutation(self.waiting), self.random.integers(1, ready + 1)
        tasks, self.waiting = self.waiting[:ready], self.waiting[ready:]
        self.trained += tasks.tolist()
        groups, extras = self.workload.dataset.splits.training_groups, schema_of(self.workload).extras
        errors = self.error_of(self.workload.decode(tasks).counts[:, :groups].astype(np.int64))
        failures = dict.fromkeys(tasks[np.isnan(errors)].tolist(), "made to fail")
        extras = {
            task: {"held_out": np.full(extras[task]["held_out"], BASELINE - error)}
            for task, error in zip(tasks.tolist(), errors, strict=True)
            if task in extras and task not in failures
        }
        losses = np.zeros((len(errors), *schema_of(self.workload).shapes["group_losses"]))
        arrays = {"train_error": errors / 2, "test_error": errors, "group_losses": losses}
        if self.workload.baseline:
            arrays["baseline_error"] = np.full(len(tasks), BASELINE)
        return [Delivery(COORDINATOR, Outcomes(tasks, arrays, failures, extras))]

    def status(self):
        return BackendStatus()

    def close(self):
        pass


def fake_run(groups, oracle, ask_again=None, folder=None, seed=0, problem=None, **config):
    """The findings, at the tolerance `ask_again` if given. The run's own tolerance defaults to 1."""
    config = RoundRobinConfig(Learner(seed=seed), **{"metric": "rmse", "tolerance": 1.0, **config})
    job = RoundRobin(problem or blank_problem(groups), config)
    oracle, store = oracle if isinstance(oracle, Oracle) else Oracle(oracle), job.new_store()
    oracle.workload, job.open_backend, job.new_store = job.workload, lambda *_: oracle, lambda: store
    try:
        carry_out(job, BackendConfig(), folder=folder)
    except KeyboardInterrupt:
        assert oracle.interrupt_after is not None
    return conclude(store, ask_again)


def rugged_errors(groups, seed):
    """By vector: errors that fall with size, depend on the mix of groups, and are noisy. So not monotone."""
    random = np.random.default_rng(seed)
    members = (np.arange(1 << groups)[:, None] >> np.arange(groups)) & 1
    size = np.maximum(members.sum(axis=1), 1)
    bias = members @ random.normal(size=(groups, 3)) / size[:, None]
    return 0.6 + 0.5 * (bias**2).sum(axis=1) + (0.5 + 0.1 * random.normal(size=len(size))) / size
