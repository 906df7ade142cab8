"""A committee's trainings, and the estimates of error that come from them. All are mean losses.

The formulas are those of Twomey and Smith, and of Efron and Tibshirani for .632 and .632+.
What rests on a missing training is None.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fullrobin.common.arrays import Bools, Floats, Ints, Tasks
from fullrobin.common.config import CommitteeConfig
from fullrobin.common.errors import InputError
from fullrobin.common.metrics import row_losses
from fullrobin.common.workload import Workload
from fullrobin.coordinator.committee.fusers import Fusion, Resamples
from fullrobin.coordinator.committee.plans import FULL, SPLIT, Layout
from fullrobin.coordinator.engine.results import Results

IN_A_RESAMPLE = 0.632
LEFT_OUT = 0.368
NOT_FINITE = "its predictions are not finite numbers"


def resubstitution(full: Resamples, loss: str) -> float:
    return float(full.losses(loss).mean())


def pooled(folds: Resamples, loss: str) -> float:
    """Over every row that a model left out: a train-and-test split, or a cross-validation."""
    return float(folds.losses(loss)[folds.blind[folds.data.group].T].mean())


def bootstrap(full: Resamples, drawn: Resamples, loss: str) -> float:
    """Resubstitution, plus how far it falls short in the resamples."""
    counts = drawn.counts[:, drawn.data.group]
    taught = counts * drawn.kept
    # The rows that a model was taught stand for all that were drawn for it.
    weights = taught * (counts.sum(axis=1) / taught.sum(axis=1))[:, None]
    excess = (1.0 - weights) * drawn.losses(loss)
    return resubstitution(full, loss) + float(excess.mean())


def leave_one_out_bootstrap(drawn: Resamples, loss: str) -> float:
    """Each row's mean loss over the models that left it out, averaged over the rows."""
    return float(drawn.losses(loss).mean(axis=0, where=drawn.blind[drawn.data.group].T).mean())


def b632(full: Resamples, drawn: Resamples, loss: str) -> float:
    return LEFT_OUT * resubstitution(full, loss) + IN_A_RESAMPLE * leave_one_out_bootstrap(drawn, loss)


def b632_plus(full: Resamples, drawn: Resamples, loss: str) -> float:
    """Like .632, but leaning on the held-out loss as far as the model overfits."""
    apparent = resubstitution(full, loss)
    no_information = no_information_loss(full.data.y, full.predictions[0], loss)
    gap = min(leave_one_out_bootstrap(drawn, loss), no_information) - apparent
    overfitting = gap / (no_information - apparent) if gap > 0 else 0.0
    correction = gap * LEFT_OUT * IN_A_RESAMPLE * overfitting / (1 - LEFT_OUT * overfitting)
    return b632(full, drawn, loss) + correction


def no_information_loss(y: Floats, predictions: Floats, loss: str) -> float:
    """The mean loss over all pairs of a target and a prediction, without forming the pairs."""
    if loss == "mse":
        return float(y.var() + predictions.var() + (y.mean() - predictions.mean()) ** 2)
    if loss == "mae":
        targets, guesses = np.sort(y) - y.mean(), predictions[:, 0] - y.mean()
        below = np.searchsorted(targets, guesses)
        sums = np.concatenate([[0.0], np.cumsum(targets)])
        return float(np.mean(guesses * (2 * below - len(y)) + sums[-1] - 2 * sums[below]) / len(y))
    classes, sizes = np.unique(y, return_counts=True)
    by_class = [row_losses(loss, np.full(len(y), one), predictions).mean() for one in classes]
    return float(np.average(by_class, weights=sizes))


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
        self.sample, self.data, self._loss = sample or Sample(), workload.dataset, workload.metric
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

    def tested_losses(self, predictions: Floats) -> Floats:
        """By tested row. Relative changes miss in proportion to the level, so theirs are at the latest."""
        data, rows, moments = self.data, self.tested_rows, self.sample.moments
        losses = row_losses(self._loss, data.y[rows], predictions)
        if not data.changes or not self.layout.stages or data.latest is None or moments is None:
            return losses
        sizes = row_losses(self._loss, np.zeros(len(rows)), data.latest[rows, None])
        return np.asarray(losses / sizes * sizes[moments[rows] == moments[-1]].mean())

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
        loss = self._loss
        full, split = self.resamples(np.array([FULL])), self.resamples(np.array([SPLIT]))
        cv, group_cv, drawn = map(self._covering, ("cv", "group-cv", "bootstrap"))
        corrections = {"bootstrap": bootstrap, "b632": b632, "b632_plus": b632_plus}
        held_out = self.held_out
        return {
            "resubstitution": resubstitution(full, loss) if full else None,
            "train_test": pooled(split, loss) if split else None,
            "cv": pooled(cv, loss) if cv else None,
            "group_cv": pooled(group_cv, loss) if group_cv else None,
            **{name: of(full, drawn, loss) if full and drawn else None for name, of in corrections.items()},
            "committee": None if held_out is None else float(self.tested_losses(held_out).mean()),
        }

    def _covering(self, method: str) -> Resamples | None:
        resamples = self.resamples(self.layout.tasks(method))
        return resamples if resamples and resamples.leave_out_every_group else None

    def _usable(self, tasks: Tasks) -> Tasks:
        return tasks[self._works[tasks]]
