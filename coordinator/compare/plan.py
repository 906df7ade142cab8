"""Which cells of the cube a comparison reads, and the few trainings that it needs besides its models' own.

Every choice between models is made by leave-one-group-out, among groups that it is not then judged on.

| Scope           | A choice is made for      | Among               | Its trainings          |
|-----------------|---------------------------|---------------------|------------------------|
| new groups      | each group                | all the others      | the verdict has them   |
| later periods   | each period that's tested | the earlier periods | further ones           |
| these test rows | all of them at once       | the training groups | further ones           |
"""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from fullrobin.common.arrays import Bools, Floats, Ints, Tasks
from fullrobin.common.workload import Folds, members
from fullrobin.coordinator.engine.results import Results
from fullrobin.coordinator.evaluation.refits import MOST_FOLDS, content_order
from fullrobin.coordinator.rng import rng
from fullrobin.coordinator.roundrobin.job import RoundRobin, Shared

DRAWN_HALVES = 40
FOLDS_IN_A_HALF = 10
DRAWN_SUBSETS = 100
NONE = -1


@dataclass(frozen=True, eq=False)
class Cells:
    """Some tests by groups: the training whose losses on that group belong to that test, or NONE."""

    trainings: Ints
    among: Literal["subsets", "verdict", "further"]
    """Which of a run's trainings those numbers count."""

    @property
    def present(self) -> Bools:
        return self.trainings >= 0

    def tasks(self, run: RoundRobin, further: int) -> Tasks:
        """For each cell that is present. The run has `further` trainings that are the comparison's."""
        trainings = self.trainings[self.present]
        if self.among == "verdict":
            return run.verdict_tasks[trainings]
        return trainings + (run.workload.first_retrain - further) * (self.among == "further")


class Plan:
    """The same for every model. `run` is a round robin on the table with all its lags and inputs."""

    def __init__(self, run: RoundRobin) -> None:
        self.validation, config, splits = run.validation, run.record.config, run.record.splits
        self._splits, self._seed = splits, config.learner.seed
        order = content_order(self.validation.data)
        self._order = np.arange(splits.groups) if self.validation.scope == "later periods" else order
        self._further: dict[bytes, int] = {}
        self.choice_of_group = np.full(splits.groups, NONE)
        self.inner = self._choices()
        """For each choice between the models, the cells that it is made by."""
        self.has_say = self.inner.present & ~self._too_near()
        is_complete = run.record.sample is None and config.search in ("complete", "sample")
        self.halves: tuple[Cells, Cells] | None = None
        """For each half-size subset, its leave-one-group-out, and its own errors outside it."""
        self.all_halves = math.comb(splits.training_groups, splits.training_groups // 2)
        if config.search != "quick" and splits.training_groups >= 4:
            # A subset that is tested on held-back rows is not purged of rows that overlap other groups.
            are_purged = splits.overlaps is None or not splits.held_back
            self.halves = self._every_half() if is_complete and are_purged else self._drawn_halves()
        self._subsets = self._fair_subsets(run, is_complete)
        flags = np.frombuffer(b"".join(self._further), np.bool_).reshape(-1, 2, splits.groups)
        self.shared = Shared(order, self._seed, Folds(flags[:, 0].astype(np.uint16), flags[:, 1].copy()))

    def opening_tasks(self, run: RoundRobin) -> Tasks:
        """All that the verdicts and the choices need."""
        inner = self.inner.tasks(run, len(self._further))
        return np.concatenate([run.verdict_tasks, np.setdiff1d(inner, run.verdict_tasks)])

    def losses(self, cells: Cells, run: RoundRobin, results: Results) -> Floats:
        """Tests by groups by strata. They are 0 where there is no cell, and infinite after a failure."""
        tasks = np.zeros_like(cells.trainings)
        tasks[cells.present] = cells.tasks(run, len(self._further))
        losses = np.zeros((len(tasks), *results.schema.shapes["group_losses"]))
        for group, present in enumerate(cells.present.T):
            losses[present, group] = results.of("group_losses", tasks[present, group])[:, group]
        return np.where(np.isnan(losses), np.inf, losses)

    def subset_errors(self, run: RoundRobin, results: Results) -> Floats:
        """On subsets that every model trained, and that no model's errors had a say in choosing."""
        return results.of("test_error", self._subsets.tasks(run, len(self._further)))

    def _choices(self) -> Cells:
        validation, groups = self.validation, np.arange(self._splits.groups)
        if validation.scope == "new groups":
            units = validation.tested.units()
            self.choice_of_group[validation.data.group] = units.of_row
            trainings = np.full((units.count, len(groups)), NONE)
            for training in range(validation.predicting, len(validation.folds)):
                pair = np.unique(self.choice_of_group[validation.folds.tested[training]])
                for unit, other in (pair, pair[::-1]):
                    trainings[unit, self.choice_of_group == other] = training
            return Cells(trainings, "verdict")
        tested, rows = validation.tested_groups, []
        choices = min(len(tested), MOST_FOLDS) if validation.scope == "later periods" else 1
        for choice, its in enumerate(np.array_split(tested, choices)):
            self.choice_of_group[its] = choice
            rows.append(self._leaving_out(groups < its[0], MOST_FOLDS, self.choice_of_group == choice))
        return Cells(np.array(rows), "further")

    def _too_near(self) -> Bools:
        """Choices by groups: those whose errors were not all known when the choice had to be made."""
        splits, judged = self._splits, self.choice_of_group == np.arange(len(self.inner.trainings))[:, None]
        near = np.zeros(judged.shape, np.bool_)
        if splits.overlaps is not None and self.validation.problem.horizon > 1:
            choice, piece = np.nonzero(judged @ splits.overlaps.T)
            near[choice, splits.group[piece]] = True
        return near

    def _every_half(self) -> tuple[Cells, Cells]:
        groups, splits = self._splits.training_groups, self._splits
        vectors = np.flatnonzero(np.bitwise_count(np.arange(1 << groups)) == groups // 2)
        within = splits.of_subsets(members(vectors, groups))[0] > 0
        bits = np.pad(1 << np.arange(groups)[::-1], (0, splits.held_back))
        inside, outside = (
            np.where(within, vectors[:, None] ^ bits, NONE),
            np.where(within, NONE, vectors[:, None]),
        )
        return Cells(inside, "subsets"), Cells(outside, "subsets")

    def _drawn_halves(self) -> tuple[Cells, Cells]:
        halves = self._draw(min(DRAWN_HALVES, self.all_halves), self._splits.training_groups // 2)
        inside = [self._leaving_out(half, FOLDS_IN_A_HALF, ~half) for half in halves]
        outside = [np.where(half, NONE, self._training(half, ~half)) for half in halves]
        return Cells(np.array(inside), "further"), Cells(np.array(outside), "further")

    def _fair_subsets(self, run: RoundRobin, is_complete: bool) -> Cells:
        sample, splits = run.record.sample, self._splits
        if sample is not None:
            return Cells(np.flatnonzero(sample.uniform), "subsets")
        if is_complete:
            return Cells(1 + np.arange(splits.subsets), "subsets")
        drawn = self._draw(min(DRAWN_SUBSETS, splits.subsets), None)[:, : splits.training_groups]
        pairs = zip(*splits.of_subsets(drawn), strict=True)
        return Cells(np.array([self._training(counts > 0, tested) for counts, tested in pairs]), "further")

    def _draw(self, count: int, size: int | None) -> Bools:
        """Distinct subsets by all groups, uniformly from those of that size, or of any."""
        random, splits = rng(self._seed, f"compare {size}"), self._splits
        order = self._order[self._order < splits.training_groups]
        drawn: dict[bytes, Bools] = {}
        while len(drawn) < count:
            subset = np.zeros(splits.groups, np.bool_)
            subset[order] = random.permutation(len(order)) < (size or random.binomial(len(order), 0.5))
            if subset.any() and not subset.all():
                drawn[subset.tobytes()] = subset
        return np.array(list(drawn.values()))

    def _leaving_out(self, within: Bools, most_folds: int, kept_from: Bools) -> Ints:
        """By group: the training on the rest of `within` that tests it, purged against `kept_from` too."""
        groups, trainings = self._order[within[self._order]], np.full(len(within), NONE)
        for fold in np.array_split(groups, min(len(groups), most_folds)):
            left_out = np.isin(np.arange(len(within)), fold)
            trainings[fold] = self._training(within & ~left_out, kept_from | left_out)
        return trainings

    def _training(self, trained: Bools, tested: Bools) -> int:
        """Its number among the further trainings, or NONE if it would have no rows."""
        if not self._splits.draws(trained[None].astype(np.uint16), tested[None])[0] @ self._splits.rows:
            return NONE
        return self._further.setdefault(trained.tobytes() + tested.tobytes(), len(self._further))
