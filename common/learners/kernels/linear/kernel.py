"""`linear`'s kernel: it fits each task in the way that suits the table, and predicts and scores rows."""

from fullrobin.common.learners.kernels.linear.design import list_runs, pack_training, weigh_outputs
from fullrobin.common.learners.kernels.linear.layout import CHUNK, PREDICT, SUMMARISE, LinearCall
from fullrobin.common.learners.kernels.linear.logistic import fit_logistic, softmax
from fullrobin.common.learners.kernels.linear.poisson import fit_poisson, mean_count
from fullrobin.common.learners.kernels.linear.ridge import fit_lanes, fit_ridge, score_lanes, summarise
from fullrobin.common.learners.kernels.linear.row_space import expand, pack_factor, take_scores
from fullrobin.common.learners.kernels.runtime.call import LANES, Float64s
from fullrobin.common.learners.kernels.runtime.functions import damped, row_losses
from fullrobin.common.learners.kernels.runtime.intrinsics import (
    fma,
    if_equal,
    interrupted,
    kernel,
    load,
    numbers,
    store,
    total,
    wide,
)

UNROLL = False
"""Its loops are short. Unrolling them gains nothing, and takes a fifth of the time to compile."""


@kernel
def weigh_rows(call: LinearCall, model: Float64s, start: int, blocks: int) -> None:
    inputs = call.inputs
    for i in range(inputs):
        column, packed = call.columns + (i * call.column_stride + start), call.design + i * call.design_stride
        centre = wide(model[i])
        for block in range(blocks):
            value = load(column + block * LANES)
            packed[block] = if_equal(value, value, value - centre, 0.0)
    weigh_outputs(call, model + inputs, inputs + 1, max(call.classes, 1), 0, blocks)


@kernel
def predict_chunk(call: LinearCall, task: int, start: int) -> int:
    """Fill `call.signals` for the table's rows from `start` on. Returns how many blocks, or 0 to give up."""
    model, outputs = call.models + task * call.model_width, max(call.classes, 1)
    blocks = min(CHUNK, (call.rows - start + LANES - 1) // LANES)
    if interrupted(call, blocks * (outputs + 2) * (call.inputs + 20)):
        return 0
    if call.in_row_space:
        take_scores(call, start, blocks)
    else:
        weigh_rows(call, model, start, blocks)
    if call.classes:
        softmax(call, outputs, blocks)
    for block in range(blocks if call.log_link else 0):
        call.signals[block] = damped(mean_count(call.signals[block]), model[call.model_width - 1])
    for block in range(blocks if call.changes else 0):
        latest = load(call.latest + (start + block * LANES))
        call.signals[block] = fma(call.signals[block], latest, latest)
    return blocks


@kernel
def predict(call: LinearCall, task: int) -> None:
    outputs = max(call.classes, 1)
    for start in range(0, call.rows, CHUNK * LANES):
        for row in range(min(predict_chunk(call, task, start) * LANES, call.rows - start)):
            prediction = call.predictions + (task * call.rows + call.order[start + row]) * outputs
            for k in range(outputs):
                prediction[k] = numbers(call.signals + k * CHUNK)[row]


@kernel
def add_up(values: Float64s, start: int, end: int) -> float:
    sums, rest = wide(0.0), 0.0
    while start + LANES <= end:
        sums, start = sums + load(values + start), start + LANES
    for row in range(start, end):
        rest += values[row]
    return total(sums) + rest


@kernel
def score_rows(call: LinearCall, task: int) -> None:
    strata = call.strata
    for start in range(0, call.rows, CHUNK * LANES):
        for block in range(predict_chunk(call, task, start)):
            row = start + block * LANES
            for k in range(max(call.classes, 1)):
                call.predicted[k] = call.signals[k * CHUNK + block]
            losses = row_losses(call.loss, call.predicted, call.classes, load(call.y + row))
            store(
                call.row_losses + row, losses * load(call.row_weights + row) if call.weighted_rows else losses
            )
    for piece in range(call.pieces):
        times, cell = call.counts[task * call.pieces + piece], task * call.groups + call.piece_group[piece]
        for k in range(strata):
            starts = call.stratum_starts + (piece * strata + k)
            loss = add_up(call.row_losses, starts[0], starts[1])
            if times:
                call.train_losses[task * strata + k] += times * loss
            elif not call.group_counts[cell]:
                call.losses[cell * strata + k] += loss


@kernel
def fit_rows(call: LinearCall, task: int) -> None:
    model, inputs = call.models + task * call.model_width, call.inputs
    weights = call.reduced if call.in_row_space else model + inputs
    list_runs(call, task)
    if pack_factor(call, task) if call.in_row_space else pack_training(call, task):
        if call.classes:
            fit_logistic(call, task, weights)
        elif call.log_link:
            fit_poisson(call, task, weights)
        else:
            fit_ridge(call, weights)
    if call.in_row_space:
        expand(call, model, inputs)


@kernel
def train(call: LinearCall, first: int, lanes: int) -> None:
    if call.by_pieces:
        fit_lanes(call, first, lanes)
    if call.scores_by_pieces:
        score_lanes(call, first, lanes)
        return
    for task in range(first, first + lanes):
        if not call.by_pieces and not call.stopped:
            fit_rows(call, task)
        if call.strata:
            score_rows(call, task)
        if call.in_row_space and call.keeps:
            predict(call, task)


def main(call: LinearCall) -> None:
    if call.action == SUMMARISE:
        for piece in range(call.pieces):
            summarise(call, piece)
    elif call.action == PREDICT:
        for task in range(call.tasks):
            predict(call, task)
    else:
        for first in range(0, call.tasks, LANES):
            if not call.stopped:
                train(call, first, min(LANES, call.tasks - first))
