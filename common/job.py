"""What to train on a Dataset, and how a task's number names one training."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fullrobin.common.arrays import Bools, Counts, Ints, Tasks
from fullrobin.common.dataset import Dataset
from fullrobin.common.errors import InputError, whole_number
from fullrobin.common.limits import MAX_LATTICE_GROUPS, MAX_REPEATS
from fullrobin.common.metrics import check_metric

BUILT_IN_LEARNERS = ("mlp", "backprop")
MAX_SEED = 2**32 - 1


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    raise TypeError(f"one is a {type(value).__name__}")


@dataclass(frozen=True)
class Learner:
    name: str = "mlp"
    """A built-in learner, `module:callable`, or the description of `estimator`."""
    params: dict[str, Any] = field(default_factory=dict)
    estimator: Any = None
    """An unfitted object from the Python API. It never travels to a worker server."""

    @staticmethod
    def of(learner: Any, params: Mapping[str, Any] | None) -> "Learner":
        """From a name with its parameters, an estimator, or something to call for an estimator."""
        if isinstance(learner, str):
            try:
                # Named learners are stored and sent as JSON, and must be the same learner afterwards.
                return Learner(
                    learner, json.loads(json.dumps(dict(params or {}), default=_plain, allow_nan=False))
                )
            except (TypeError, ValueError) as error:
                raise InputError(
                    f"The parameters of {learner} must be numbers, text or lists of them: {error}."
                ) from error
        if isinstance(learner, type) or (callable(learner) and not hasattr(learner, "fit")):
            learner = learner(**(params or {}))
        elif params:
            raise InputError("Parameters are for named learners. Set them on the estimator itself.")
        if not (hasattr(learner, "fit") and hasattr(learner, "predict")):
            raise InputError(
                f"A learner needs fit and predict methods, and {type(learner).__name__} lacks them."
            )
        return Learner(type(learner).__name__, estimator=learner)

    @property
    def built_in(self) -> bool:
        return self.estimator is None and self.name in BUILT_IN_LEARNERS


@dataclass(frozen=True, eq=False)
class Job:
    learner: Learner
    metric: str
    seed: int = 0
    repeats: int = 1
    plan: Counts | None = None
    """The samples or resamples to train. Without a plan, a task's number is its vector."""
    retrains: tuple[int, ...] = ()
    """Tasks to train again, each time from other starting weights. They are numbered after the rest."""
    keep_models: bool = False
    """Whether every outcome carries its predictions and weights, as a committee needs."""


@dataclass(frozen=True, eq=False)
class Workload:
    """All that a trainer needs besides task numbers."""

    dataset: Dataset
    job: Job

    def __post_init__(self) -> None:
        job, groups = self.job, self.dataset.groups
        check_metric(job.metric, self.dataset)
        whole_number("The seed", job.seed, 0, MAX_SEED)
        whole_number("Repeats", job.repeats, 1, MAX_REPEATS)
        if job.plan is None:
            fits = groups <= MAX_LATTICE_GROUPS
        else:
            fits = job.plan.dtype == np.uint16 and job.plan.shape[1:] == (groups,)
        if not fits or not all(0 <= task < self.first_retrain for task in job.retrains):
            raise InputError(f"The job is malformed: its tasks do not fit {groups} groups.")

    @property
    def first_retrain(self) -> int:
        return 1 << self.dataset.groups if self.job.plan is None else len(self.job.plan)

    @property
    def task_count(self) -> int:
        return self.first_retrain + len(self.job.retrains)

    @property
    def grain(self) -> int:
        """How many tasks are best trained in one call: `backprop` fills the vector lanes with networks."""
        return 16 if self.job.learner.name == "backprop" else 1

    def decode(self, tasks: Tasks) -> tuple[Counts, Ints]:
        """Each task's groups, and which starting weights it uses (0 for the run's own).

        In a vector the first group is the highest bit, so tasks sort as their written vectors do.
        """
        starts = np.maximum(tasks - self.first_retrain + 1, 0)
        originals = np.where(starts > 0, np.array((0, *self.job.retrains))[starts], tasks)
        if self.job.plan is not None:
            return self.job.plan[originals], starts
        return members(originals, self.dataset.groups).astype(np.uint16), starts


def members(vectors: Tasks, groups: int) -> Bools:
    """Vectors by groups: whether the group is in the subset."""
    found: Bools = (vectors[:, None] >> np.arange(groups - 1, -1, -1) & 1).astype(np.bool_)
    return found
