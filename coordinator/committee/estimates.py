"""A committee's trainings, and the estimates of error that come from them.

The formulas are those of Twomey and Smith, and of Efron and Tibshirani for .632 and .632+. Each gives a
loss for every row, which the metric then pools. What rests on a missing training is None.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fullrobin.common.arrays import Bools, Floats, Ints, Tasks, evenly
from fullrobin.common.config import CommitteeConfig
from fullrobin.common.errors import InputError
from fullrobin.common.guess import Guess
from fullrobin.common.metrics.losses import absolute_miss, squared_miss
from fullrobin.common.metrics.metric import Metric
from fullrobin.common.metrics.truth import Truth
from fullrobin.common.workload import Workload
from fullrobin.coordinator.committee.fusers import Fusion, Resamples
from fullrobin.coordinator.committee.plans import FULL, SPLIT, Layout
from fullrobin.coordinator.engine.results import Results

IN_A_RESAMPLE = 0.632
LEFT_OUT = 0.368
MOST_TARGETS_PAIRED = 1_000
NOT_FINITE = "its predictions are not finite numbers"


def resubstitution(full: Resamples, metric: Metric) -> float:
    return metric.score(full.data.truth, full.predictions[0])


def pooled(folds: Resamples, metric: Metric) -> float:
    """Over every row that a model left out: a train-and-test split, or a cross-validation."""
    model, row = np.nonzero(folds.blind[folds.data.group].T)
    return metric.score(folds.data.truth.only(row), folds.predictions[model, row])


def bootstrap(full: Resamples, drawn: Resamples, metric: Metric) -> float:
    """Resubstitution, plus how far it falls short in the resamples."""
    counts = drawn.counts[:, drawn.data.group]
    taught = counts * drawn.kept
    # The rows that a model was taught stand for all that were drawn for it.
    weights = taught * (counts.sum(axis=1) / taught.sum(axis=1))[:, None]
    excess = (1.0 - weights) * drawn.losses(metric)
    return _error(full, metric, full.losses(metric)[0] + excess.mean(axis=0))


def b632(full: Resamples, drawn: Resamples, metric: Metric) -> float:
    return _error(full, metric, LEFT_OUT * full.losses(metric)[0] + IN_A_RESAMPLE * _left_out(drawn, metric))


def b632_plus(full: Resamples, drawn: Resamples, metric: Metric) -> float:
    """Like .632, but leaning on the held-out error as far as the model overfits."""
    apparent = resubstitution(full, metric)
    no_information = _error(full, metric, no_information_losses(full.data.truth, full.predictions[0], metric))
    gap = min(_error(full, metric, _left_out(drawn, metric)), no_information) - apparent
    overfitting = gap / (no_information - apparent) if gap > 0 else 0.0
    correction = gap * LEFT_OUT * IN_A_RESAMPLE * overfitting / (1 - LEFT_OUT * overfitting)
    return b632(full, drawn, metric) + correction


def no_information_losses(truth: Truth, predictions: Floats, metric: Metric) -> Floats:
    """Each target's mean loss over all the predictions, without forming the pairs."""
    y, shares, loss = truth.y, truth.row_weights / truth.row_weights.sum(), metric.loss
    assert loss is not None
    if loss is squared_miss:
        mean = shares @ predictions[:, 0]
        return np.asarray((y - mean) ** 2 + shares @ (predictions[:, 0] - mean) ** 2)
    if loss is absolute_miss:
        order = np.argsort(predictions[:, 0])
        guesses, targets = predictions[order, 0] - y.mean(), y - y.mean()
        below = np.searchsorted(guesses, targets)
        share, sums = (np.append(0.0, np.cumsum(each)) for each in (shares[order], shares[order] * guesses))
        return np.asarray(targets * (2 * share[below] - 1) + sums[-1] - 2 * sums[below])
    values = np.unique(y)
    values = values[evenly(len(values), MOST_TARGETS_PAIRED)]
    return np.asarray(
        np.interp(y, values, [shares @ loss(np.full(len(y), one), predictions) for one in values])
    )


def _left_out(drawn: Resamples, metric: Metric) -> Floats:
    """The leave-one-out bootstrap: each row's mean loss over the models that left it out."""
    return np.asarray(drawn.losses(metric).mean(axis=0, where=drawn.blind[drawn.data.group].T))


def _error(full: Resamples, metric: Metric, losses: Floats) -> float:
    return metric.of_losses(losses, full.data.truth)


@dataclass(frozen=True, eq=False)
class Sample:
    """What a committee keeps about its rows, beyond what its learner is given."""

    row_numbers: Ints | None = None
    moments: Ints | None = None
    horizon: int = 1
    levels: tuple[Floats, Floats] | None = None
    """The targets and the latest known values, if the learner is given only their differences."""
    errors_cluster: bool = True
    """Whether prediction intervals allow for rows that err together."""
    guesses: tuple[Guess, ...] = ()
    category_means: tuple[Guess, ...] = ()
    sequence: Ints | None = None
    series: Ints | None = None
    """As in `Problem`."""


class Trained:
    def __init__(
        self,
        workload: Workload,
        layout: Layout,
        config: CommitteeConfig,
        results: Results,
        sample: Sample | None = None,
    ) -> None:
        self.workload, self.layout, self.config, self.results = workload, layout, config, results
        self.sample, self.data, self.metric = (
            sample or Sample(),
            workload.dataset,
            workload.measure,
        )
        if self.sample.levels is not None:
            self.data = replace(self.data, y=self.sample.levels[0], latest=self.sample.levels[1])
        shapes = results.schema.shapes
        if shapes.get("predictions") != (len(self.data.y), self.data.outputs) or "weights" not in shapes:
            raise InputError("The stored committee is damaged: a member's predictions do not fit its rows.")
        finite = np.isfinite(results.of("predictions")).all(axis=(1, 2))
        finite &= np.isfinite(results.of("weights")).all(axis=1)
        broken = np.flatnonzero(results.done & ~finite).tolist()
        self.failures = dict.fromkeys(broken, NOT_FINITE) | results.failures
        self._works: Bools = np.asarray(finite)
        self.pending = int(np.count_nonzero(~results.done))

    def in_levels(self, predictions: Floats, latest: Floats | None) -> Floats:
        """From what the learner predicts to the target's own units."""
        return predictions if self.sample.levels is None or latest is None else predictions + latest[:, None]

    @cached_property
    def member_tasks(self) -> Tasks:
        return self._usable(self.layout.tasks(self.config.method))

    @cached_property
    def fusion(self) -> Fusion | None:
        members = self.resamples(self.layout.tasks(self.config.method))
        return None if members is None else Fusion(members, self.config.fuser)

    @cached_property
    def tested_rows(self) -> Ints:
        return np.arange(self.layout.stages[0].first_row if self.layout.stages else 0, len(self.data.y))

    @cached_property
    def held_out(self) -> Floats | None:
        """The tested rows, predicted by members that never saw them, nor in a forecast any later row.

        None if a row would be missing, since it could be the hardest.
        """
        if not self.layout.stages:
            if self.fusion is None or not self.fusion.members.leave_out_every_group:
                return None
            return self.fusion.held_out
        parts = []
        for stage, tasks in zip(self.layout.stages, self.layout.stage_tasks(), strict=True):
            if (members := self.resamples(tasks)) is None:
                return None
            fusion = Fusion(members, self.config.fuser, np.asarray(np.any(members.kept, axis=0)))
            parts.append(fusion.of_all(members.predictions[:, stage.first_row : stage.end_row]))
        return np.concatenate(parts)

    @cached_property
    def levels(self) -> Floats | None:
        """The tested rows' latest values, where misses grow in proportion to them."""
        data = self.data
        # Any other metric has a scale of its own.
        grow = data.changes and self.layout.stages and self.metric.loss is not None
        return np.abs(data.latest[self.tested_rows]) if grow and data.latest is not None else None

    def _at_the_latest_level(self, held_out: Floats) -> float:
        """Their error. Relative changes miss in proportion to the level, so it is quoted at the latest."""
        rows, moments, power, scale = self.tested_rows, self.sample.moments, self.metric.power, np.ones(1)
        if self.levels is not None and moments is not None:
            scale = (self.levels[moments[rows] == moments[-1]] ** power).mean() ** (1 / power) / self.levels
        truth = self.data.truth.only(rows)
        return self.metric.score(replace(truth, y=truth.y * scale), held_out * scale[:, None])

    def resamples(self, tasks: Tasks) -> Resamples | None:
        """Those of the tasks that did not fail, once all have been tried."""
        usable = self._usable(tasks)
        if not len(usable) or not self.results.done[tasks].all():
            return None
        trainings = self.workload.decode(usable)
        kept = trainings.draws[:, self.data.piece] > 0
        predictions = self.in_levels(self.results.of("predictions", usable), self.data.latest)
        return Resamples(self.data, trainings.counts, predictions, kept)

    def estimates(self) -> dict[str, float | None]:
        metric = self.metric
        full, split = self.resamples(np.array([FULL])), self.resamples(np.array([SPLIT]))
        cv, group_cv, drawn = map(self._covering, ("cv", "group-cv", "bootstrap"))
        corrections = {"bootstrap": bootstrap, "b632": b632, "b632_plus": b632_plus}
        held_out = self.held_out
        drawn = drawn if metric.loss else None  # They mix the losses of single rows.
        return {
            "resubstitution": resubstitution(full, metric) if full else None,
            "train_test": pooled(split, metric) if split else None,
            "cv": pooled(cv, metric) if cv else None,
            "group_cv": pooled(group_cv, metric) if group_cv else None,
            **{name: of(full, drawn, metric) if full and drawn else None for name, of in corrections.items()},
            "committee": None if held_out is None else self._at_the_latest_level(held_out),
        }

    def _covering(self, method: str) -> Resamples | None:
        resamples = self.resamples(self.layout.tasks(method))
        return resamples if resamples and resamples.leave_out_every_group else None

    def _usable(self, tasks: Tasks) -> Tasks:
        return tasks[self._works[tasks]]
