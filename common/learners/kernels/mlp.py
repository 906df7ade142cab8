"""The `mlp` learner: one network after another, each trained on all its rows at once."""

from fullrobin.common.learners.kernels.call import Call
from fullrobin.common.learners.kernels.lbfgs import minimise
from fullrobin.common.learners.kernels.native import kernel, numbers
from fullrobin.common.learners.kernels.network import start_network
from fullrobin.common.learners.kernels.preparation import (
    OWN_ROWS,
    count_draws,
    inverse,
    list_rows,
    measure_columns,
    pack_inputs,
    scaling_of,
    standardise,
    take,
)
from fullrobin.common.learners.kernels.scoring import predict_all, score


@kernel
def pack_targets(call: Call, task: int, blocks: int) -> None:
    column, target = call.columns + call.inputs * call.rows, scaling_of(call, task) + 2 * call.inputs
    centre, factor = (0.0, 1.0) if call.classes else (target[0], inverse(target[1]))
    for block in range(blocks):
        call.targets[block] = standardise(take(column, call.listed, block), centre, factor)


@kernel
def train(call: Call, task: int) -> None:
    blocks = list_rows(call, task, OWN_ROWS)
    measure_columns(call, scaling_of(call, task), blocks)
    pack_inputs(call, scaling_of(call, task), blocks)
    pack_targets(call, task, blocks)
    for repeat in range(call.repeats):
        if call.stopped:
            return
        network = start_network(call, task, repeat)
        for k in range(call.size):
            numbers(call.weights)[k] = network[k]
        minimise(call, blocks, count_draws(call, blocks))
        for k in range(call.size):
            network[k] = numbers(call.weights)[k]
    score(call, task, blocks)


def main(call: Call) -> None:
    if not call.training:
        predict_all(call)
        return
    for task in range(call.tasks):
        if not call.stopped:
            train(call, task)
