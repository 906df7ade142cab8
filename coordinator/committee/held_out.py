"""A committee's held-out predictions and those of its rivals, as the verdict takes them."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from fullrobin.common.dataset import Labels, Scope
from fullrobin.coordinator.committee.estimates import Trained
from fullrobin.coordinator.evaluation.predictions import Predictions, TestedRows
from fullrobin.coordinator.evaluation.rivals import CrossValidation
from fullrobin.coordinator.evaluation.units import Units
from fullrobin.coordinator.evaluation.verdict import Verdict, judge


class HeldOut:
    def __init__(self, trained: Trained, labels: Labels) -> None:
        self._trained, self._labels = trained, labels

    @cached_property
    def predictions(self) -> Predictions | None:
        """None until every tested row has one."""
        values = self._trained.held_out
        return None if values is None else Predictions(self._rows, values)

    @cached_property
    def rivals(self) -> list[Predictions]:
        """The baseline first. Like a member, a guess is fitted without a row's group, or on earlier rows."""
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
        quoted = replace(self._rows, y=self._rows.y * trained.to_latest_level)
        folds = CrossValidation(
            data, self._labels, rows, quoted, draws, places, trained.to_latest_level[:, None]
        )
        return [folds.guessed(guess, trained.metric) for guess in folds.guesses(trained.metric)]

    @property
    def verdict(self) -> Verdict | None:
        trained = self._trained
        if trained.held_out is None:
            return None
        model = Predictions(self.rivals[0].rows, trained.held_out * trained.to_latest_level[:, None])
        trainings = sum(one.members for one in trained.layout.stages) or len(trained.member_tasks)
        return judge(model, self.rivals, trained.metric, trainings)

    @cached_property
    def _rows(self) -> TestedRows:
        trained = self._trained
        data, rows, sample = trained.data, trained.tested_rows, trained.sample
        is_walk = bool(trained.layout.stages)
        scope: Scope = "later periods" if is_walk else "new groups" if data.groups < len(rows) else "new rows"
        return TestedRows(
            y=data.y[rows],
            classes=data.classes,
            group=data.group[rows],
            group_names=self._labels.groups,
            numbers=rows if sample.row_numbers is None else sample.row_numbers[rows],
            scope=scope,
            is_binary=data.is_binary,
            time=rows if sample.moments is None else sample.moments[rows],
            horizon=None if data.latest is None else sample.horizon,
            folds=None if is_walk else Units.groups(data.group),
        )
