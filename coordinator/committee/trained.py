"""A committee's outcomes, sorted into members and estimates. What rests on a missing training is None."""

from functools import cached_property

import numpy as np

from fullrobin.common.arrays import Bools, Floats, Tasks
from fullrobin.common.config import CommitteeConfig
from fullrobin.common.errors import InputError
from fullrobin.common.metrics import row_losses
from fullrobin.common.workload import Workload
from fullrobin.coordinator.committee import estimates
from fullrobin.coordinator.committee.fusers import Fusion
from fullrobin.coordinator.committee.plans import FULL, SPLIT, Layout
from fullrobin.coordinator.committee.resamples import Resamples
from fullrobin.coordinator.engine.results import Results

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
        corrections = {
            "bootstrap": estimates.bootstrap,
            "b632": estimates.b632,
            "b632_plus": estimates.b632_plus,
        }
        held_out = self.held_out
        return {
            "resubstitution": estimates.resubstitution(full, loss) if full else None,
            "train_test": estimates.pooled(split, loss) if split else None,
            "cv": estimates.pooled(cv, loss) if cv else None,
            "group_cv": estimates.pooled(group_cv, loss) if group_cv else None,
            **{name: of(full, drawn, loss) if full and drawn else None for name, of in corrections.items()},
            "committee": None if held_out is None else float(row_losses(loss, self._data.y, held_out).mean()),
        }

    def _covering(self, method: str) -> Resamples | None:
        """An estimate from only some of the rows could be missing the hardest."""
        resamples = self.resamples(self.layout.tasks(method))
        return resamples if resamples and resamples.leave_out_every_group else None

    def _usable(self, tasks: Tasks) -> Tasks:
        return tasks[self._works[tasks]]
