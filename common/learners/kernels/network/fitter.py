"""The Python side of both networks: it checks shapes, and hands arrays to the compiled kernels.

A model is a row of numbers: each column's centre and spread, then the weights of each of its networks.
"""

from abc import abstractmethod
from inspect import get_annotations
from threading import Event
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from fullrobin.common.arrays import Floats, Ints
from fullrobin.common.errors import InputError
from fullrobin.common.learners.fitted import Fitted
from fullrobin.common.learners.kernels.network.layout import CHUNK, Layout, NetworkCall
from fullrobin.common.learners.kernels.runtime.call import LANES, Workspace
from fullrobin.common.learners.kernels.runtime.fitter import KernelFitter, check_stored, failures_of
from fullrobin.common.learners.kernels.runtime.order import content_order
from fullrobin.common.learners.registry import Learner
from fullrobin.common.limits import MAX_ROWS
from fullrobin.common.workload import Trainings, Workload

MAX_WEIGHTS = 10_000_000
"""In all the networks of one model."""
MAX_DRAWS = 2 * MAX_ROWS
"""A resample of whole groups can hold more rows than the table."""
WORK_PER_BLOCK = 300
"""What a block costs besides its weights."""

SomeCall = TypeVar("SomeCall", bound=NetworkCall)


class NetworkFitter(KernelFitter[SomeCall]):
    call_type: type[SomeCall]
    logistic = False
    """Whether all units are logistic."""

    def __init__(self, workload: Workload) -> None:
        super().__init__(workload)
        dataset, learner = workload.dataset, workload.learner
        self.layout = self._layout(learner, dataset.x.shape[1], dataset.classes)
        if self.layout.size * learner.repeats > MAX_WEIGHTS:
            raise InputError(
                f"Each model would have {self.layout.size * learner.repeats:,} weights, and the limit is "
                f"{MAX_WEIGHTS:,}. Use fewer hidden units, inputs or repeats."
            )
        self._lessons = self._lessons_by_piece()
        self._columns = np.empty((self.layout.inputs + 1, len(dataset.y)))
        self._order = order = content_order(dataset)
        self._columns[:-1], self._columns[-1] = dataset.x[order].T, dataset.taught[order]

    def _fit(self, trainings: Trainings, keep: bool, stop: Event) -> Fitted:
        sizes = trainings.draws @ self._lessons
        # Networks that share a vector wait for the one with most rows, so like goes with like.
        order = np.argsort(sizes, kind="stable")
        trained = self._train(trainings[order], int(sizes.max(initial=0)), stop)
        places = np.argsort(order)
        losses, train_losses, scalings, networks = (array[places] for array in trained)

        failures = failures_of(trainings, sizes, scalings, losses, train_losses)
        if not keep:
            return Fitted(losses, train_losses, failures=failures)
        predictions = _predict(self.workspace, scalings, networks, stop)[:, np.argsort(self._order)]
        return Fitted(losses, train_losses, predictions, np.hstack([scalings, networks]), failures)

    def _train(self, trainings: Trainings, most_rows: int, stop: Event) -> list[NDArray[Any]]:
        """The losses, scalings and networks of trainings that are sorted by their number of rows."""
        if most_rows > MAX_DRAWS:
            raise InputError(f"A training draws {most_rows:,} rows, and the limit is {MAX_DRAWS:,}.")
        workspace, tasks = self.workspace, len(trainings)
        self._make_room(workspace, most_rows)
        losses, train_losses = self._no_losses(tasks)
        scalings = np.empty((tasks, _scaling_width(self.layout)))
        networks = np.empty((tasks, self._learner.repeats * self.layout.size), np.float32)
        workspace.set(
            training=True,
            tasks=tasks,
            counts=np.ascontiguousarray(trainings.draws, np.uint16),
            left_out=np.ascontiguousarray(trainings.counts == 0, np.uint16) if self._strata else None,
            starts=np.ascontiguousarray(trainings.starts, np.int64),
        )
        workspace.set(losses=losses, train_losses=train_losses, scalings=scalings, networks=networks)
        workspace.run(stop)
        return [losses, train_losses, scalings, networks]

    def _new_workspace(self) -> Workspace[SomeCall]:
        dataset, learner = self._dataset, self._learner
        layout, settings = self.layout, learner.settings()
        workspace = self._predicting_workspace(learner, layout, len(dataset.y))
        workspace.set(epochs=settings["epochs"], rate=settings["rate"], momentum=settings["momentum"])
        workspace.allocate("slopes", CHUNK, layout.hidden_units)
        workspace.set(
            columns=self._columns,
            y=dataset.y[self._order],
            piece=dataset.piece[self._order],
            pieces=len(dataset.splits.rows),
            group=dataset.group[self._order],
            groups=dataset.groups,
            classes=dataset.classes,
            changes=dataset.changes,
            latest=None if dataset.latest is None else dataset.latest[self._order],
            weighted_rows=dataset.weights is not None,
            row_weights=None if dataset.weights is None else dataset.weights[self._order],
            loss=self._loss,
            strata=self._strata,
            seed=learner.seed,
            repeats=learner.repeats,
        )
        self._equip(workspace)
        return workspace

    @abstractmethod
    def _equip(self, workspace: Workspace[SomeCall]) -> None:
        """Fill in the fields that this learner adds."""

    def _lessons_by_piece(self) -> Ints:
        """How many rows a piece adds to a training."""
        return self._dataset.splits.rows

    def _make_room(self, workspace: Workspace[SomeCall], longest: int) -> None:
        """For trainings that draw up to so many rows."""

    @classmethod
    @abstractmethod
    def _layout(cls, learner: Learner, inputs: int, classes: int) -> Layout: ...

    @classmethod
    def _predicting_workspace(cls, learner: Learner, layout: Layout, rows: int) -> Workspace[SomeCall]:
        assert learner.traits.kernel
        workspace = Workspace(learner.traits.kernel, cls.call_type())
        workspace.set(rows=rows, logistic=cls.logistic, step_work=layout.size + WORK_PER_BLOCK)
        workspace.set(log_link=learner.log_link and layout.outputs == 1)
        shape = [name for name in get_annotations(NetworkCall) if hasattr(layout, name)]
        workspace.set(**{name: getattr(layout, name) for name in shape})
        blocks = rows // LANES + 2  # Blocks go forwards in pairs.
        workspace.allocate("listed", blocks, kind=np.int64)
        workspace.allocate("draws", blocks)
        workspace.allocate("blocks", blocks, layout.input_span)[:, layout.inputs] = 1
        workspace.allocate("activations", CHUNK, layout.hidden_span)[:, layout.hidden_units] = 1
        workspace.allocate("signals", CHUNK, layout.output_units)
        workspace.allocate("direct_signals", layout.output_units)
        workspace.allocate("predicted", layout.outputs, kind=np.float64)
        return workspace

    @classmethod
    def model_width(cls, learner: Learner, inputs: int, classes: int) -> int:
        layout = cls._layout(learner, inputs, classes)
        return _scaling_width(layout) + learner.repeats * layout.size

    @classmethod
    def predict(
        cls, learner: Learner, models: Floats, x: Floats, classes: int, latest: Floats | None = None
    ) -> Floats:
        check_stored(models, x, classes, latest)
        layout = cls._layout(learner, x.shape[1], classes)
        start = _scaling_width(layout)
        if models.ndim != 2 or models.shape[1] <= start or (models.shape[1] - start) % layout.size:
            raise InputError(
                f"The stored models, of shape {models.shape}, do not fit a network of {layout.inputs} "
                f"inputs, {layout.hidden} hidden units and {layout.outputs} outputs."
            )
        workspace = cls._predicting_workspace(learner, layout, len(x))
        workspace.set(
            columns=np.ascontiguousarray(x.T, np.float64),
            classes=classes,
            changes=latest is not None,
            latest=None if latest is None else np.ascontiguousarray(latest, np.float64),
            repeats=(models.shape[1] - start) // layout.size,
        )
        scalings = np.ascontiguousarray(models[:, :start], np.float64)
        return _predict(workspace, scalings, np.ascontiguousarray(models[:, start:], np.float32), Event())


def _predict(
    workspace: Workspace[SomeCall], scalings: Floats, networks: NDArray[np.float32], stop: Event
) -> Floats:
    predictions = np.empty((len(networks), workspace.call.rows, workspace.call.outputs))
    workspace.set(
        training=False, tasks=len(networks), scalings=scalings, networks=networks, predictions=predictions
    )
    workspace.run(stop)
    return predictions


def _scaling_width(layout: Layout) -> int:
    return 2 * (layout.inputs + 1)
