"""Trained networks' errors, as `common.metrics` defines them, and their predictions for every row."""

import math

from fullrobin.common.config import METRICS
from fullrobin.common.learners.kernels.call import Call
from fullrobin.common.learners.kernels.functions import log
from fullrobin.common.learners.kernels.layout import LANES
from fullrobin.common.learners.kernels.native import interrupted, kernel, numbers
from fullrobin.common.learners.kernels.network import predict_block, settle_lone_class
from fullrobin.common.learners.kernels.preparation import (
    ALL_ROWS,
    TEST_ROWS,
    count_draws,
    list_rows,
    pack_inputs,
    scaling_of,
    take,
)
from fullrobin.common.learners.kernels.vectors import WideVector, fma, if_equal, if_less, total, wide
from fullrobin.common.metrics import LEAST_PROBABILITY

NRMSE, RMSE, MAE, PAPER, BALANCED_ERROR, LOG_LOSS = map(
    METRICS.index, ("nrmse", "rmse", "mae", "paper", "balanced-error", "log-loss")
)


@kernel
def row_losses(call: Call, y: WideVector) -> WideVector:
    predicted = call.predicted
    if not call.classes:
        miss = predicted[0] - y
        return abs(miss) if call.metric == MAE else miss * miss
    highest = truth = predicted[0]
    chosen = wide(0.0)
    for k in range(1, call.classes):
        truth = if_equal(y, k, predicted[k], truth)
        chosen = if_less(highest, predicted[k], k, chosen)
        highest = if_less(highest, predicted[k], predicted[k], highest)
    if call.metric == LOG_LOSS:
        return -log(if_less(truth, LEAST_PROBABILITY, LEAST_PROBABILITY, truth))
    return if_equal(chosen, y, 0.0, 1.0)


@kernel
def balanced_error(call: Call) -> float:
    rates, present = 0.0, 0
    for k in range(call.classes):
        rows = total(call.class_tallies[2 * k])
        if rows:
            rates += total(call.class_tallies[2 * k + 1]) / rows
            present += 1
    return rates / present


@kernel
def error(call: Call, task: int, blocks: int) -> float:
    """On the rows that are listed and packed: NaN where it is undefined, and infinite after an overflow."""
    metric, tallies = call.metric, call.class_tallies
    losses = sizes = wide(0.0)
    for k in range(2 * call.classes):
        tallies[k] = wide(0.0)
    for block in range(blocks):
        if interrupted(call, call.repeats):
            break
        predict_block(call, task, block)
        y, draws = take(call.y, call.listed, block), call.draws[block]
        loss = row_losses(call, y) * draws
        losses += loss
        sizes = fma(abs(y), draws, sizes)
        for k in range(call.classes if metric == BALANCED_ERROR else 0):
            tallies[2 * k] += if_equal(y, k, draws, 0.0)
            tallies[2 * k + 1] += if_equal(y, k, loss, 0.0)
    whole, size, count = total(losses), total(sizes), count_draws(call, blocks)
    if not math.isfinite(whole):
        return math.inf
    if metric == BALANCED_ERROR:
        return balanced_error(call)
    if metric == PAPER:
        return math.sqrt(whole) / size
    if metric == NRMSE:
        return math.sqrt(whole / count) / (size / count) if size else math.nan
    return math.sqrt(whole / count) if metric == RMSE else whole / count


@kernel
def score(call: Call, task: int, blocks: int) -> None:
    """Record a task's two errors. Its own rows must be listed and packed."""
    settle_lone_class(call, task, blocks)
    call.errors[2 * task] = error(call, task, blocks)
    blocks = list_rows(call, task, TEST_ROWS)
    pack_inputs(call, scaling_of(call, task), blocks)
    call.errors[2 * task + 1] = error(call, task, blocks)


@kernel
def predict_all(call: Call) -> None:
    rows, outputs, predicted = call.rows, call.outputs, numbers(call.predicted)
    blocks = list_rows(call, 0, ALL_ROWS)
    for task in range(call.tasks):
        pack_inputs(call, scaling_of(call, task), blocks)
        for block in range(blocks):
            if interrupted(call, call.repeats):
                return
            predict_block(call, task, block)
            predictions = call.predictions + (task * rows + block * LANES) * outputs
            for lane in range(min(LANES, rows - block * LANES)):
                for k in range(outputs):
                    predictions[lane * outputs + k] = predicted[k * LANES + lane]
