"""A committee's held-out predictions and those of its rivals, as the verdict takes them."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from fullrobin.common.arrays import Floats
from fullrobin.common.dataset import Labels, Problem, Scope
from fullrobin.coordinator.committee.estimates import Trained
from fullrobin.coordinator.evaluation.predictions import Predictions, TestedRows
from fullrobin.coordinator.evaluation.refits import MOST_FOLDS, Pairs
from fullrobin.coordinator.evaluation.rivals import CrossValidation
from fullrobin.coordinator.evaluation.units import LEAST_UNITS, Units
from fullrobin.coordinator.evaluation.verdict import Verdict


class HeldOut:
    def __init__(self, trained: Trained, labels: Labels) -> None:
        self._trained, self._labels = trained, labels

    @cached_property
    def predictions(self) -> Predictions | None:
        """None until every tested row has one."""
        values = self._trained.held_out
        return None if values is None else self._cv.with_baseline(Predictions(self._rows, values))

    @property
    def baseline(self) -> Predictions:
        return self._cv.rivals[0]

    @property
    def verdict(self) -> Verdict | None:
        trained, cv = self._trained, self._cv
        if trained.held_out is None:
            return None
        model = Predictions(
            cv.tested, trained.held_out * cv.scale, refits=self._refits(cv.pairs) if cv.pairs else None
        )
        return cv.judge(model, sum(one.members for one in trained.layout.stages) or len(trained.member_tasks))

    @cached_property
    def _cv(self) -> CrossValidation:
        """Like a member, a guess is fitted without a row's group, or on earlier rows."""
        trained = self._trained
        data, rows, stages = trained.data, trained.tested_rows, trained.layout.stages
        if stages:
            drawn = np.array(
                [np.bincount(data.group[: one.first_row], minlength=data.groups) > 0 for one in stages]
            )
            places = [np.arange(one.first_row, one.end_row) - rows[0] for one in stages]
        else:
            drawn = trained.workload.decode(trained.layout.tasks("cv")).counts > 0
            places = [np.flatnonzero(~one[data.group]) for one in drawn]
        draws = data.splits.draws(drawn.astype(np.uint16), ~drawn)
        cv = CrossValidation(self._problem, trained.metric, rows, self._rows, draws, places, self._pairs)
        if trained.levels is None:
            return cv
        # As shares of the level. No figure in the target's units would hold once the level has moved on.
        return replace(
            cv, tested=replace(self._rows, y=self._rows.y / trained.levels), scale=1 / trained.levels[:, None]
        )

    @cached_property
    def _pairs(self) -> Pairs | None:
        """If the groups are few, and every two of them are missing from some member."""
        fusion, groups = self._trained.fusion, self._trained.data.groups
        if self._rows.scope != "new groups" or fusion is None or not LEAST_UNITS <= groups <= MOST_FOLDS:
            return None
        blind = fusion.members.blind
        return Pairs(np.arange(groups)) if (blind[:, None] & blind).any(axis=2).all() else None

    def _refits(self, pairs: Pairs) -> Floats:
        """The jackknife after the bootstrap (Efron, 1992): the members that lack a group are those of a study
        without it."""
        data, metric, fusion = self._trained.data, self._trained.metric, self._trained.fusion
        assert fusion is not None
        blind, predictions, cube = fusion.members.blind, fusion.members.predictions, []
        for (a, b), tested in zip(pairs.folds, pairs.tested, strict=True):
            rows = np.flatnonzero(tested[data.group])
            fused = predictions[np.ix_(blind[a] & blind[b], rows)].mean(axis=0)
            cube.append(metric.summed_losses(data.truth.only(rows), fused, data.group[rows], data.groups))
        return pairs.refits(np.array(cube))

    @cached_property
    def _rows(self) -> TestedRows:
        trained, problem = self._trained, self._problem
        rows = TestedRows.of(problem, trained.tested_rows)
        if not trained.layout.stages:
            return replace(rows, folds=Units.groups(trained.data.group))
        return replace(rows, time=trained.tested_rows) if rows.time is None else rows

    @cached_property
    def _problem(self) -> Problem:
        data, sample = self._trained.data, self._trained.sample
        scope: Scope = "new groups" if data.groups < len(data.y) else "new rows"
        return Problem(
            data,
            self._labels,
            "later periods" if self._trained.layout.stages else scope,
            sample.row_numbers,
            sample.moments,
            sample.horizon,
            sample.guesses,
            sample.category_means,
            sample.sequence,
            sample.series,
        )
