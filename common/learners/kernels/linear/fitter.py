"""The Python side of `linear`: it sorts the table, chooses ridge's method, and gives the kernel memory."""

import threading
from threading import Event
from typing import Any

import numpy as np

from fullrobin.common.arrays import Floats, Ints
from fullrobin.common.errors import InputError
from fullrobin.common.learners.fitted import Fitted
from fullrobin.common.learners.kernels.linear.layout import (
    AT_ONCE,
    CHUNK,
    MEMORY,
    MOMENTS,
    MOST_PASSES,
    PANEL,
    PREDICT,
    SUMMARISE,
    TRAIN,
    LinearCall,
)
from fullrobin.common.learners.kernels.runtime.call import LANES, Workspace, aligned, round_up
from fullrobin.common.learners.kernels.runtime.fitter import KernelFitter, check_stored, failures_of
from fullrobin.common.learners.registry import Learner
from fullrobin.common.metrics.losses import squared_miss
from fullrobin.common.workload import Trainings, Workload

# Past any of these four, ridge is fitted from a training's rows and not from its pieces' summaries.
MOST_SUMMARISED_INPUTS = 500
MOST_SUMMARISED_PIECES = 20_000
MOST_SUMMARY_NUMBERS = 16_000_000
LEAST_ROWS_PER_PIECE = 3

MOST_NARROW_INPUTS = 64
"""A table with more, and with fewer rows than inputs, is fitted in the space of its rows."""
MOST_CLASS_MATRIX_NUMBERS = 2_000_000
"""Past this, the classes of a logistic regression share one matrix."""
UNSETTLED = "the regression did not converge: raise alpha"


class LinearFitter(KernelFitter[LinearCall]):
    def __init__(self, workload: Workload) -> None:
        super().__init__(workload)
        data = workload.dataset
        self._inputs, pieces = data.x.shape[1], len(data.splits.rows)
        self._in_row_space = self._inputs > max(len(data.y), MOST_NARROW_INPUTS)
        self._width = len(data.y) if self._in_row_space else self._inputs
        """The most inputs that a design has."""
        gappy = np.flatnonzero(np.isnan(data.x).any(axis=0))
        self._summary_width = MOMENTS * (self._inputs + 1) + _triangle(self._inputs + 1 + len(gappy))
        self._by_pieces = self._can_summarise()
        self._scores_by_pieces = self._by_pieces and self._strata > 0 and self._metric.loss is squared_miss
        self._gappy = gappy if self._by_pieces else gappy[:0]
        self._summaries: dict[str, Floats] = {}
        self._summarising = threading.Lock()

        strata = max(self._strata, 1)
        cell = data.piece * strata + data.y.astype(np.int64) if strata > 1 else data.piece
        order = np.argsort(cell, kind="stable")
        starts = np.append(0, np.cumsum(np.bincount(cell, minlength=pieces * strata)))
        known = [~np.isnan(data.x[:, i]) for i in self._gappy]
        self._table: dict[str, Any] = _table(
            [*(() if self._in_row_space else data.x.T), data.taught, *known],
            data.latest if data.changes else None,
            order,
        ) | {
            "y": _sorted([data.y], order),
            "weighted_rows": data.weights is not None,
            "row_weights": _sorted([data.truth.row_weights], order),
            "pieces": pieces,
            "piece_starts": starts[::strata].copy(),
            "stratum_starts": starts,
            "piece_group": np.ascontiguousarray(data.splits.group, np.int64),
            "groups": data.groups,
        }
        if self._in_row_space:
            self._table["cells"] = _by_inputs(data.x, order)

    def _fit(self, trainings: Trainings, keep: bool, stop: Event) -> Fitted:
        workspace, tasks = self.workspace, len(trainings)
        if self._by_pieces:
            workspace.set(**self._summarised(stop))
        losses, train_losses = self._no_losses(tasks)
        models, drawn = np.zeros((tasks, workspace.call.model_width)), np.zeros(tasks)
        passes = np.zeros(tasks, np.int64)
        workspace.set(
            action=TRAIN,
            tasks=tasks,
            counts=np.ascontiguousarray(trainings.draws, np.uint16),
            group_counts=np.ascontiguousarray(trainings.counts, np.uint16),
        )
        workspace.set(models=models, drawn=drawn, passes=passes, losses=losses, train_losses=train_losses)
        predictions = np.empty((tasks, workspace.call.rows, self._dataset.outputs)) if keep else None
        workspace.set(keeps=keep, predictions=predictions)
        workspace.run(stop)
        failures = dict.fromkeys(np.flatnonzero(passes >= MOST_PASSES).tolist(), UNSETTLED)
        failures |= failures_of(trainings, drawn, models, losses, train_losses)
        if not keep:
            return Fitted(losses, train_losses, failures=failures)
        if not self._in_row_space:
            workspace.set(action=PREDICT)
            workspace.run(stop)
        return Fitted(losses, train_losses, predictions, models, failures)

    @classmethod
    def model_width(cls, learner: Learner, inputs: int, classes: int) -> int:
        return inputs + (classes or 1) * (inputs + 1) + learner.log_link

    @classmethod
    def predict(
        cls, learner: Learner, models: Floats, x: Floats, classes: int, latest: Floats | None = None
    ) -> Floats:
        check_stored(models, x, classes, latest)
        if models.shape[1:] != (cls.model_width(learner, x.shape[1], classes),):
            raise InputError(
                f"The stored models, of shape {models.shape}, do not fit a linear model of {x.shape[1]} "
                f"inputs and {classes or 1} outputs."
            )
        workspace = _predicting_workspace(learner, x.shape[1], classes)
        workspace.set(**_table(list(x.T), latest, np.arange(len(x))))
        predictions = np.empty((len(models), len(x), classes or 1))
        workspace.set(action=PREDICT, tasks=len(models), predictions=predictions)
        workspace.set(models=np.ascontiguousarray(models, np.float64))
        workspace.run(Event())
        return predictions

    def _can_summarise(self) -> bool:
        data, pieces = self._dataset, len(self._dataset.splits.rows)
        return (
            not (data.classes or self._in_row_space)
            and not self._learner.log_link
            and self._inputs <= MOST_SUMMARISED_INPUTS
            and pieces <= min(MOST_SUMMARISED_PIECES, len(data.y) / LEAST_ROWS_PER_PIECE)
            and pieces * self._summary_width <= MOST_SUMMARY_NUMBERS
        )

    def _summarised(self, stop: Event) -> dict[str, Floats]:
        """The first thread to ask makes them for all."""
        with self._summarising:
            if not self._summaries:
                plain = self._summarise(weights := self._table["row_weights"], stop)
                # A miss in a change is a miss in the level, divided by the latest value.
                weighted = self._scores_by_pieces and self._dataset.changes
                scored = self._summarise(weights * self._table["latest"] ** 2, stop) if weighted else plain
                self._summaries = {"summaries": plain, "scored_summaries": scored}
            return self._summaries

    def _summarise(self, weights: Floats, stop: Event) -> Floats:
        workspace, rows = self._new_workspace(), self._dataset.splits.rows
        self._equip_for_rows(workspace, int(rows.max()), self._inputs + 1 + len(self._gappy), 1)
        summaries = np.empty((len(rows), self._summary_width))
        workspace.set(action=SUMMARISE, row_weights=weights, summaries=summaries)
        workspace.run(stop)
        return summaries

    def _new_workspace(self) -> Workspace[LinearCall]:
        data = self._dataset
        workspace = _predicting_workspace(self._learner, self._inputs, data.classes)
        workspace.set(
            **self._table, alpha=self._learner.settings()["alpha"], loss=self._loss, strata=self._strata
        )
        workspace.set(row_losses=np.empty(len(data.y) + LANES))
        workspace.allocate("predicted", data.outputs, kind=np.float64)
        if self._by_pieces:
            self._equip_for_pieces(workspace)
        elif data.classes or self._learner.log_link:
            self._equip_for_likelihood(workspace)
        else:
            self._equip_for_rows(workspace, len(data.y), self._width + 1, 1)
        if self._in_row_space:
            self._equip_for_row_space(workspace)
        return workspace

    def _equip_for_pieces(self, workspace: Workspace[LinearCall]) -> None:
        columns, gaps = self._inputs + 1, len(self._gappy)
        workspace.set(by_pieces=True, scores_by_pieces=self._scores_by_pieces)
        workspace.set(summary_width=self._summary_width, gaps=gaps, gappy=self._gappy)
        _allocate(
            workspace,
            lane_counts=workspace.call.pieces,
            lane_moments=MOMENTS * columns,
            lane_products=_triangle(columns),
            lane_offsets=columns + gaps,
            lane_inverse_pivots=columns,
            lane_solution=columns + gaps,
            lane_losses=self._dataset.groups + 1,
            lane_group_counts=self._dataset.groups,
        )

    def _equip_for_rows(
        self, workspace: Workspace[LinearCall], rows: int, columns: int, matrices: int
    ) -> None:
        span = round_up(columns, LANES) // LANES
        _allocate_design(workspace, rows // LANES + 2, columns)
        workspace.set(span=span, runs=np.empty(2 * workspace.call.pieces, np.int64))
        workspace.set(moments=np.empty(MOMENTS * columns), variances=np.zeros(span * LANES))
        workspace.set(inverse_pivots=np.empty(matrices * columns), factors=np.empty(columns))
        _allocate(
            workspace, draws=workspace.call.design_stride, weighted=AT_ONCE * CHUNK, tile=3 * AT_ONCE, zero=1
        )
        _allocate(workspace, matrices=(matrices * columns + 1) * span, inverses=matrices * columns * span)
        _allocate(workspace, weights=self._dataset.outputs * span, gradient=self._dataset.outputs * span)

    def _equip_for_row_space(self, workspace: Workspace[LinearCall]) -> None:
        call, outputs, vectors = workspace.call, self._dataset.outputs, len(self._table["cells"])
        workspace.set(in_row_space=True, input_vectors=vectors, listed=np.zeros(call.rows, np.int64))
        workspace.set(
            reduced=np.zeros(outputs * (call.rows + 2)), scores=np.zeros(outputs * call.column_stride)
        )
        _allocate(workspace, centres=vectors, precisions=vectors)
        _allocate(workspace, panel=(call.rows + AT_ONCE) * (PANEL + 1), lane_scores=outputs * call.rows)
        _allocate(workspace, row_shares=outputs * call.design_stride)

    def _equip_for_likelihood(self, workspace: Workspace[LinearCall]) -> None:
        classes, columns = self._dataset.outputs, self._width + 1
        matrices = classes if classes * columns**2 <= MOST_CLASS_MATRIX_NUMBERS else 1
        self._equip_for_rows(workspace, len(self._dataset.y), columns, matrices)
        workspace.arrays["design"][self._width] = 1
        workspace.set(most_matrices=matrices, present=np.zeros(classes, np.int64))
        workspace.set(past_curvatures=np.empty(MEMORY), past_shares=np.empty(MEMORY))
        size = classes * workspace.call.span
        _allocate(workspace, labels=workspace.call.design_stride, curvatures=CHUNK)
        _allocate(workspace, trial_weights=size, trial_gradient=size, direction=size, scratch=size)
        _allocate(workspace, past_steps=MEMORY * size, past_turns=MEMORY * size)


def _predicting_workspace(learner: Learner, inputs: int, classes: int) -> Workspace[LinearCall]:
    assert learner.traits.kernel
    workspace = Workspace(learner.traits.kernel, LinearCall(step_work=1, inputs=inputs, classes=classes))
    workspace.set(log_link=learner.log_link and not classes)
    workspace.set(model_width=LinearFitter.model_width(learner, inputs, classes))
    _allocate_design(workspace, CHUNK, inputs)
    _allocate(workspace, signals=(classes or 1) * CHUNK)
    return workspace


def _by_inputs(x: Floats, order: Ints) -> Floats:
    """As `LinearCall.cells`. Spare lanes are constant."""
    cells, whole = aligned(round_up(x.shape[1], LANES) // LANES, len(x), kind=np.float64), x.shape[1] // LANES
    for place, row in enumerate(order.tolist()):
        cells[:whole, place] = x[row, : whole * LANES].reshape(-1, LANES)
    cells[whole:, :, : x.shape[1] % LANES] = x[order, whole * LANES :]
    return cells


def _table(columns: list[Any], latest: Floats | None, order: Ints) -> dict[str, Any]:
    """The fields that predicting needs."""
    return {
        "rows": len(order),
        "order": order,
        "columns": _sorted(columns, order),
        "column_stride": len(order) + LANES,
        "changes": latest is not None,
        "latest": None if latest is None else _sorted([latest], order),
    }


def _sorted(columns: list[Any], order: Ints) -> Floats:
    padded = np.zeros((len(columns), len(order) + LANES))
    for row, column in zip(padded, columns, strict=True):
        row[: len(order)] = column[order]
    return padded


def _allocate_design(workspace: Workspace[LinearCall], blocks: int, columns: int) -> None:
    # Odd, so that the columns do not all fall in the same sets of the cache.
    stride = round_up(max(blocks, CHUNK), AT_ONCE) + 1
    workspace.set(design_stride=stride)
    workspace.allocate("design", columns + AT_ONCE, stride, kind=np.float64)


def _allocate(workspace: Workspace[LinearCall], **vectors: int) -> None:
    for name, count in vectors.items():
        workspace.allocate(name, count, kind=np.float64)


def _triangle(size: int) -> int:
    return size * (size + 1) // 2
