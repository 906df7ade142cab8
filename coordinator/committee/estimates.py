"""A committee's trainings, and the estimates of error that come from them. All are mean losses.

The formulas are those of Twomey and Smith, and of Efron and Tibshirani for .632 and .632+.
What rests on a missing training is None.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from fullrobin.common.arrays import Bools, Floats, Tasks
from fullrobin.common.config import CommitteeConfig
from fullrobin.common.dataset import Dataset
from fullrobin.common.errors import InputError
from fullrobin.common.metrics import baseline_name, baseline_predictions, row_losses
from fullrobin.common.workload import Workload
from fullrobin.coordinator.committee.fusers import Fusion, Resamples
from fullrobin.coordinator.committee.plans import FULL, SPLIT, Layout
from fullrobin.coordinator.engine.results import Results
from fullrobin.coordinator.inference import Mean

IN_A_RESAMPLE = 0.632
LEFT_OUT = 0.368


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


@dataclass(frozen=True)
class Skill:
    verdict: Literal["better", "within chance", "no better"]
    rival: str
    """What the verdict is against, in words: the baseline, unless a constant is harder to beat."""
    rival_error: float
    gain_interval: tuple[float, float]
    """At 95%, for the rival's mean loss less the committee's."""


def judge(data: Dataset, loss: str, held_out: Floats) -> Skill:
    losses = row_losses(loss, data.y, held_out)
    rivals = {baseline_name(data, loss): baseline_predictions(data, loss)} | _best_constant(data, loss)
    gains = {name: row_losses(loss, data.y, guesses) - losses for name, guesses in rivals.items()}
    rival = min(gains, key=lambda name: gains[name].mean())
    # Rows of one group err together, so each group counts as one piece of evidence.
    gain = Mean.of(np.bincount(data.group, gains[rival]) * data.groups / len(data.y))
    wins = gain.mean > 0 and np.ptp(data.y) > 0  # On a constant target, only rounding can win.
    return Skill(
        gain.claim(bool(wins)),
        rival,
        float(row_losses(loss, data.y, rivals[rival]).mean()),
        (gain.low, gain.high),
    )


def _best_constant(data: Dataset, loss: str) -> dict[str, Floats]:
    """On pure noise it beats the last value, and under mae the mean, so beating those proves nothing."""
    if loss == "mae":
        return {"the training median": np.full((len(data.y), 1), np.median(data.y))}
    timeless = replace(data, latest=None, changes=False)
    return {baseline_name(timeless, loss): baseline_predictions(timeless, loss)}


NOT_FINITE = "its predictions are not finite numbers"


class Trained:
    def __init__(self, workload: Workload, layout: Layout, config: CommitteeConfig, results: Results) -> None:
        self.workload, self.layout, self.config, self.results = workload, layout, config, results
        self._data, self._loss = workload.dataset, workload.metric
        shapes = results.schema.shapes
        if shapes.get("predictions") != (len(self._data.y), self._data.outputs) or "weights" not in shapes:
            raise InputError("The stored committee is damaged: a member's predictions do not fit its rows.")
        finite = np.isfinite(results.of("predictions")).all(axis=(1, 2))
        finite &= np.isfinite(results.of("weights")).all(axis=1)
        broken = np.flatnonzero(results.done & ~finite).tolist()
        self.failures = dict.fromkeys(broken, NOT_FINITE) | results.failures
        self._works: Bools = np.asarray(finite)
        self.pending = int(np.count_nonzero(~results.done))

    @cached_property
    def member_tasks(self) -> Tasks:
        return self._usable(self.layout.tasks(self.config.method))

    @cached_property
    def fusion(self) -> Fusion | None:
        members = self.resamples(self.layout.tasks(self.config.method))
        return None if members is None else Fusion(members, self.config.fuser)

    @cached_property
    def held_out(self) -> Floats | None:
        """Each row's prediction by the members that never saw it, if every row has any."""
        if self.fusion is None or not self.fusion.members.leave_out_every_group:
            return None
        return self.fusion.held_out

    def resamples(self, tasks: Tasks) -> Resamples | None:
        """Those of the tasks that did not fail, once all have been tried."""
        usable = self._usable(tasks)
        if not len(usable) or not self.results.done[tasks].all():
            return None
        trainings = self.workload.decode(usable)
        kept = trainings.draws[:, self._data.piece] > 0
        return Resamples(self._data, trainings.counts, self.results.of("predictions", usable), kept)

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
            "committee": None if held_out is None else float(row_losses(loss, self._data.y, held_out).mean()),
        }

    def _covering(self, method: str) -> Resamples | None:
        """An estimate from only some of the rows could be missing the hardest."""
        resamples = self.resamples(self.layout.tasks(method))
        return resamples if resamples and resamples.leave_out_every_group else None

    def _usable(self, tasks: Tasks) -> Tasks:
        return tasks[self._works[tasks]]
