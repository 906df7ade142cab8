"""The `backprop` learner: online backpropagation with momentum, for 16 networks at once, one in each lane.

Each network has its own list of lessons, one per drawn row. A network with a short list is set aside until
the others have finished the epoch, so its result does not depend on its neighbours.
"""

from fullrobin.common.learners.kernels.call import Call
from fullrobin.common.learners.kernels.layout import LANES
from fullrobin.common.learners.kernels.lessons import pack_lessons, plan_lessons
from fullrobin.common.learners.kernels.native import WORK_BETWEEN_ASKING, interrupted, kernel, numbers
from fullrobin.common.learners.kernels.network import network_of, start_network
from fullrobin.common.learners.kernels.online import learn
from fullrobin.common.learners.kernels.preparation import OWN_ROWS, list_rows, pack_inputs, scaling_of
from fullrobin.common.learners.kernels.scoring import predict_all, score
from fullrobin.common.learners.kernels.vectors import if_equal, vector, wide


@kernel
def set_aside(call: Call, length: int) -> None:
    """Keep the weights of the networks with this many lessons. What their lanes learn next is dropped."""
    surplus, resting = vector(call.lesson_lengths[0] - length), call.resting_weights
    for k in range(call.size):
        resting[2 * k] = if_equal(surplus, 0.0, call.weights[k], resting[2 * k])
        resting[2 * k + 1] = if_equal(surplus, 0.0, call.earlier_weights[k], resting[2 * k + 1])


@kernel
def run_epoch(call: Call, lanes: int, packed: bool) -> None:
    """Teach each network its lessons once, then decay its weights. The lanes' lists must rise in length."""
    lengths, step = numbers(call.lesson_lengths), 0
    for lane in range(lanes):
        end = int(lengths[lane])
        while step < end:
            place = step % call.window
            if place == 0 and not packed:
                pack_lessons(call, step, min(call.window, int(lengths[lanes - 1]) - step))
            steps = min(end - step, call.window - place, 1 + WORK_BETWEEN_ASKING // (16 * call.size))
            if interrupted(call, 2 * steps):
                return
            learn(call, call.lessons + place * (call.inputs + 2), steps)
            step += steps
        if lane == 0 or lengths[lane - 1] < end:
            set_aside(call, end)
    # With momentum, a push moves a weight this far in the end.
    reach, resting = call.rate / (1 - call.momentum), call.resting_weights
    for k in range(call.size):
        shrink = 1 / (1 + reach * numbers(call.decays)[k])
        call.weights[k], call.earlier_weights[k] = resting[2 * k] * shrink, resting[2 * k + 1] * shrink


@kernel
def fit_networks(call: Call, first: int, lanes: int, repeat: int) -> None:
    for k in range(call.size):
        call.weights[k] = call.earlier_weights[k] = vector(0.0)
    for j in range(call.hidden_units):
        call.activations[j] = vector(0.0)
    for lane in range(lanes):
        network = start_network(call, first + lane, repeat)
        for k in range(call.size):
            numbers(call.weights + k)[lane] = numbers(call.earlier_weights + k)[lane] = network[k]
    one_window = numbers(call.lesson_lengths)[lanes - 1] <= call.window
    for epoch in range(call.epochs):
        if call.stopped:
            return
        run_epoch(call, lanes, one_window and epoch + repeat > 0)
    for lane in range(lanes):
        network = network_of(call, first + lane, repeat)
        for k in range(call.size):
            network[k] = numbers(call.weights + k)[lane]


@kernel
def train(call: Call, first: int, lanes: int) -> None:
    call.lesson_lengths[0] = wide(0.0)
    for lane in range(lanes):
        plan_lessons(call, first + lane, lane)
    for repeat in range(call.repeats):
        fit_networks(call, first, lanes, repeat)
    for task in range(first, first + lanes):
        blocks = list_rows(call, task, OWN_ROWS)
        pack_inputs(call, scaling_of(call, task), blocks)
        score(call, task, blocks)


def main(call: Call) -> None:
    if not call.training:
        predict_all(call)
        return
    for first in range(0, call.tasks, LANES):
        if not call.stopped:
            train(call, first, min(LANES, call.tasks - first))
