"""The few trainings that the verdict rests on, and the predictions that they give.

| Scope           | Each tested row is predicted by          | For the interval                         |
|-----------------|------------------------------------------|------------------------------------------|
| new groups      | the training on all the other groups     | also those that leave out two groups     |
| later periods   | the training on all earlier periods      | stretches of the tested time             |
| these test rows | the training on all the training groups  | its groups, stretches of time or rows    |
"""

from dataclasses import replace
from functools import cached_property

import numpy as np

from fullrobin.common.arrays import Bools, Floats, Ints, Tasks
from fullrobin.common.baselines import Baseline
from fullrobin.common.dataset import Problem
from fullrobin.common.errors import InputError
from fullrobin.common.metrics.metric import Metric
from fullrobin.common.workload import Folds, Trainings
from fullrobin.coordinator.engine.results import Results
from fullrobin.coordinator.evaluation.predictions import Predictions, TestedRows
from fullrobin.coordinator.evaluation.refits import MOST_FOLDS, Pairs
from fullrobin.coordinator.evaluation.rivals import CrossValidation
from fullrobin.coordinator.evaluation.serial import runs_on
from fullrobin.coordinator.evaluation.units import LEAST_UNITS, Units
from fullrobin.coordinator.evaluation.verdict import Verdict


class Validation:
    """Trainings are listed as `Folds`. The first `predicting` of them predict the tested rows between them.

    Where groups are held back, the last is the training on all the others.
    """

    def __init__(self, problem: Problem, metric: Metric, order: Ints) -> None:
        """Many groups are dealt into units in that `order`."""
        self.problem, self.data, self.metric, self.scope = problem, problem.dataset, metric, problem.scope
        splits = self.data.splits
        each = np.eye(splits.groups, dtype=np.bool_)
        held_back = np.arange(splits.groups)[None] >= splits.training_groups
        self._group_units: Units | None = None
        self._pairs: Pairs | None = None
        if self.scope == "new groups":
            self._group_units = self._deal(order)
            fold = np.empty(splits.groups, np.int64)
            fold[self.data.group] = self._group_units.of_row
            self._pairs = Pairs(fold) if self._group_units.count >= LEAST_UNITS else None
            tested = np.concatenate([each, self._pairs.tested]) if self._pairs else each
            trained, self.predicting = ~tested, splits.groups
        elif self.scope == "later periods":
            tested = each[splits.groups // 2 :]
            self.predicting, tested = len(tested), np.concatenate([tested, held_back])
            trained = np.cumsum(tested, axis=1) == 0
        else:
            tested, trained, self.predicting = held_back, ~held_back, 1
        self.folds = Folds(trained.astype(np.uint16), tested)
        self.trainings: Trainings = self.folds.trainings(splits)
        if not (self.trainings.draws[: self.predicting] @ splits.rows).all():
            raise InputError(
                "The groups are too short for the lags and the horizon: some test leaves no row to train on. "
                "Use fewer --lags, a shorter --horizon, or longer groups."
            )

    @cached_property
    def tested_groups(self) -> Ints:
        return np.flatnonzero(self.folds.tested[: self.predicting].any(axis=0))

    @cached_property
    def rows(self) -> Ints:
        """The tested rows of the data set."""
        return np.flatnonzero(np.isin(self.data.group, self.tested_groups))

    @cached_property
    def own_groups(self) -> dict[int, int]:
        """The tested groups as the user knows them, each with the number that its trainings know it by."""
        groups, firsts = np.unique(self.tested.group, return_index=True)
        return dict(zip(groups.tolist(), self.data.group[self.rows[firsts]].tolist(), strict=True))

    @cached_property
    def tested(self) -> TestedRows:
        return replace(
            TestedRows.of(self.problem, self.rows),
            time=None if self._moments is None else self._moments[self.rows],
            groups_are_times=self._groups_are_times,
            folds=self._group_units,
        )

    @cached_property
    def cv(self) -> CrossValidation:
        training = self.folds.tested[: self.predicting].argmax(axis=0)[self.data.group[self.rows]]
        draws, places = self.trainings.draws[: self.predicting], Units.groups(training).members()
        return CrossValidation(self.problem, self.metric, self.rows, self.tested, draws, places, self._pairs)

    @property
    def baseline_error_of_subsets(self) -> float:
        """On the held-back rows, or with none, on each group in turn."""
        if not self.data.splits.held_back:
            return self.cv.rivals[0].error(self.metric)
        rows = np.flatnonzero(self.data.is_held_back)
        guessed = Baseline(self.data, self.metric, self.cv.guesses[0]).predict(self.trainings.draws[-1], rows)
        return self.metric.score(self.data.truth.only(rows), guessed)

    def predictions(self, results: Results, tasks: Tasks) -> Predictions | None:
        """`tasks` are the job's own numbers for the folds. None if a row has no prediction."""
        predicting = tasks[: self.predicting].tolist()
        if any(task not in results.extras for task in predicting):
            return None
        back = np.argsort(np.concatenate(self.cv.places))
        joined = {
            name: np.concatenate([results.extras[task][name] for task in predicting])[back]
            for name in results.extras[predicting[0]]
        }
        chosen = joined["chosen"].astype(np.int64) if "chosen" in joined else None
        refits = (
            self._pairs.refits(results.of("group_losses", tasks[self.predicting :])) if self._pairs else None
        )
        return Predictions(self.tested, joined["held_out"], chosen, refits)

    def judge(self, model: Predictions | None) -> Verdict:
        return self.cv.judge(model, len(self.trainings))

    def _deal(self, order: Ints) -> Units:
        """Each group is a unit, unless there are too many, or they are times that the horizon spans."""
        data, moments = self.data, self.problem.moments
        if self._groups_are_times and moments is not None:
            count = min(data.groups, MOST_FOLDS)
            if self.problem.horizon > 1:
                count = min(count, Units.stretches(moments, self.problem.horizon).count)
            ranks = np.argsort(np.argsort(self._spans[0]))
            return Units("stretch", (ranks * count // data.groups)[data.group])
        if data.groups <= MOST_FOLDS:
            return Units("group", data.group)
        return Units("group", (np.argsort(order) % MOST_FOLDS)[data.group])

    @cached_property
    def _moments(self) -> Ints | None:
        """Rows of one period are in time order too, if the target runs smoothly through them and on."""
        moments, y = self.problem.moments, self.data.y
        if moments is None or self.data.latest is not None:
            return moments
        order = np.argsort(moments, kind="stable")
        is_coarse = 0 < np.count_nonzero(np.diff(moments[order])) < len(moments) - 1
        return np.argsort(order) if is_coarse and runs_on(y[order], moments[order]) else moments

    @cached_property
    def _spans(self) -> tuple[Floats, Floats]:
        """Each group's first and last moment."""
        first, last = np.full(self.data.groups, np.inf), np.full(self.data.groups, -np.inf)
        np.minimum.at(first, self.data.group, np.asarray(self.problem.moments))
        np.maximum.at(last, self.data.group, np.asarray(self.problem.moments))
        return first, last

    @cached_property
    def _groups_are_times(self) -> bool:
        """Whether they follow one another."""
        if self.problem.moments is None:
            return False
        first, last = self._spans
        order = np.argsort(first)
        follows: Bools = first[order][1:] > last[order][:-1]
        return bool(follows.all())
