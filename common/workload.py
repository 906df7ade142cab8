"""What to train on a Dataset, and how a task's number names one training."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from fullrobin.common.arrays import Bools, Counts, Ints, Tasks
from fullrobin.common.baselines import can_be_baseline
from fullrobin.common.dataset import Dataset
from fullrobin.common.errors import InputError
from fullrobin.common.guess import Guess
from fullrobin.common.learners.registry import Learner
from fullrobin.common.limits import MAX_LATTICE_GROUPS
from fullrobin.common.metrics import metric_named
from fullrobin.common.metrics.metric import Metric
from fullrobin.common.metrics.own import OwnMetric
from fullrobin.common.splits import Splits


@dataclass(frozen=True, eq=False)
class Trainings:
    """What tasks stand for. Each array has a row per task."""

    counts: Counts
    """How often each group is drawn."""
    tested: Bools
    """Which groups its test error is on."""
    draws: Counts
    """How often each piece is drawn, once the training is purged."""
    starts: Ints
    """Which starting weights it uses: 0 for the run's own."""

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, which: Bools | Ints | slice) -> "Trainings":
        return Trainings(self.counts[which], self.tested[which], self.draws[which], self.starts[which])

    def check(self, splits: Splits) -> None:
        """Kernels read out of range without complaint."""
        shapes = self.tested.shape, self.draws.shape
        if shapes != ((len(self), splits.groups), (len(self), len(splits.rows))):
            raise ValueError(f"Trainings of the shapes {shapes} do not fit the data.")


@dataclass(frozen=True, eq=False)
class Folds:
    """Trainings on any groups, each with a test of its own. Both arrays are trainings by groups."""

    counts: Counts
    tested: Bools

    def __len__(self) -> int:
        return len(self.counts)

    @staticmethod
    def join(parts: Sequence["Folds"]) -> "Folds":
        return Folds(np.vstack([part.counts for part in parts]), np.vstack([part.tested for part in parts]))

    def trainings(self, splits: Splits) -> Trainings:
        draws = splits.draws(self.counts, self.tested)
        return Trainings(self.counts, self.tested, draws, np.zeros(len(self), np.int64))


@dataclass(frozen=True, eq=False)
class Workload:
    """All that a trainer needs besides task numbers. Those run through the subsets, folds and retrains."""

    dataset: Dataset
    learner: Learner
    metric: str
    plan: Counts | None = None
    """The samples or resamples of the training groups. Without a plan, a task's number is its vector."""
    retrains: tuple[int, ...] = ()
    """Tasks to train again, each time from other starting weights."""
    predicting: tuple[int, ...] = ()
    """Tasks that also yield their predictions for the rows that they are tested on."""
    keep_models: bool = False
    """Whether every task yields its weights and its predictions for all rows, as a committee needs."""
    folds: Folds | None = None
    baseline: Guess | None = None
    """If given, every task also yields its error, fitted and tested on the task's own rows."""
    as_drawn: bool = field(default=False, kw_only=True)
    """Whether a Python learner gets a resample just as it was drawn: a row twice instead of a weight of 2,
    and classes that are numbered as in the whole table."""
    own_metric: OwnMetric | None = field(default=None, kw_only=True)
    """If `metric` names the user's own."""

    def __post_init__(self) -> None:
        groups = self.dataset.splits.training_groups
        metric = self.measure
        metric.check(self.dataset)
        object.__setattr__(self, "learner", self.learner.predicting_counts(metric.is_of_counts))
        if self.plan is None:
            fits = groups <= MAX_LATTICE_GROUPS
        else:
            fits = self.plan.dtype == np.uint16 and self.plan.shape[1:] == (groups,)
        if self.folds is not None:
            fits &= (
                self.folds.counts.shape == self.folds.tested.shape == (len(self.folds), self.dataset.groups)
            )
        if self.baseline is not None:
            fits &= can_be_baseline(self.baseline, self.dataset, metric)
        fits &= metric.name == self.metric
        if not fits or not all(0 <= task < self.first_retrain for task in self.retrains + self.predicting):
            raise InputError(f"The job is malformed: its tasks do not fit {groups} groups.")

    @property
    def measure(self) -> Metric:
        return self.own_metric.metric if self.own_metric else metric_named(self.metric)

    @property
    def named(self) -> "Workload":
        """As it is stored and sent: of an estimator or a function that was passed, only the name is left."""
        data, metric = self.dataset, self.own_metric and self.own_metric.named
        if data.given and data.given.needs_pickle:
            data = replace(data, given=data.given.without_objects)
        return replace(self, dataset=data, learner=self.learner.named, own_metric=metric)

    @property
    def scorer(self) -> OwnMetric | None:
        """The user's metric, if its trainers have to run that. A committee's only predict."""
        return None if self.keep_models else self.own_metric

    @property
    def runs_in_thread(self) -> bool:
        return self.learner.traits.runs_in_thread and not self.scorer

    @property
    def first_fold(self) -> int:
        return 1 << self.dataset.splits.training_groups if self.plan is None else len(self.plan)

    @property
    def first_retrain(self) -> int:
        return self.first_fold + len(self.folds or ())

    @property
    def task_count(self) -> int:
        return self.first_retrain + len(self.retrains)

    @property
    def grain(self) -> int:
        return self.learner.traits.grain

    def decode(self, tasks: Tasks) -> Trainings:
        splits = self.dataset.splits
        starts = np.maximum(tasks - self.first_retrain + 1, 0)
        originals = np.where(starts > 0, np.array((0, *self.retrains))[starts], tasks)
        is_fold = originals >= self.first_fold
        subsets = np.where(is_fold, 0, originals)
        chosen = members(subsets, splits.training_groups) if self.plan is None else self.plan[subsets]
        counts, tested = splits.of_subsets(chosen)
        if self.folds is not None:
            folds = originals[is_fold] - self.first_fold
            counts[is_fold], tested[is_fold] = self.folds.counts[folds], self.folds.tested[folds]
        return Trainings(counts, tested, splits.draws(counts, tested), starts)


def members(vectors: Tasks, groups: int) -> Bools:
    """Vectors by groups: whether the group is in the subset.

    The first group is the highest bit, so tasks sort as their written vectors do.
    """
    bits = np.unpackbits(vectors.astype(">u8").view(np.uint8)).view(np.bool_)
    return np.ascontiguousarray(bits.reshape(-1, 64)[:, 64 - groups :])
