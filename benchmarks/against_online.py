"""`backprop` against the same rule in a plain numba loop and in FANN, on the weekly S&P job and one core.

The peers' times leave out preparation and scoring, and ours includes them. FANN is Debian's libfann2.
"""

import ctypes
import ctypes.util
import sys
import tempfile
from ctypes import POINTER, c_float, c_uint, c_void_p
from types import SimpleNamespace

import numba
import numpy as np
from jobs import JOBS
from measuring import Bench, Row, error_on_test, prepared, random_subsets, rate_and_error, timed

from fullrobin.common.learners.registry import Learner

SUBSETS = 256
SETTINGS = SimpleNamespace(**Learner("backprop").settings())
ONE = np.float32(1)


@numba.njit(fastmath=True, error_model="numpy")
def plain_loop(x, y, first, second, epochs, rate, momentum):
    first_change, second_change, hidden = np.zeros_like(first), np.zeros_like(second), np.ones_like(second)
    for _ in range(epochs):
        for row in range(len(x)):
            total = second[-1]
            for j in range(len(first)):
                z = np.float32(0)
                for i in range(x.shape[1]):
                    z += first[j, i] * x[row, i]
                hidden[j] = ONE / (ONE + np.exp(-z))
                total += second[j] * hidden[j]
            output = ONE / (ONE + np.exp(-total))
            push = rate * (y[row] - output) * output * (ONE - output)
            for j in range(len(first)):
                blame = push * second[j] * hidden[j] * (ONE - hidden[j])
                for i in range(x.shape[1]):
                    first_change[j, i] = momentum * first_change[j, i] + blame * x[row, i]
                    first[j, i] += first_change[j, i]
            for j in range(len(second)):
                second_change[j] = momentum * second_change[j] + push * hidden[j]
                second[j] += second_change[j]


def with_numba(x, y, test):
    """Seconds of training, and the outputs for the test rows."""
    x, test = (np.pad(rows, [(0, 0), (0, 1)], constant_values=1) for rows in (x, test))
    draw = np.random.default_rng(0).uniform
    first = draw(-0.7, 0.7, (SETTINGS.hidden, x.shape[1])).astype(np.float32)
    second = draw(-0.35, 0.35, SETTINGS.hidden + 1).astype(np.float32)
    rule = np.float32(SETTINGS.rate), np.float32(SETTINGS.momentum)
    plain_loop(x, y, first, second, 0, *rule)
    seconds, _ = timed(lambda: plain_loop(x, y, first, second, SETTINGS.epochs, *rule))
    return seconds, 1 / (1 + np.exp(-(1 / (1 + np.exp(-test @ first.T))) @ second[:-1] - second[-1]))


def fann_trainer(path):
    fann = ctypes.CDLL(path)
    fann.fann_create_standard_array.restype = fann.fann_read_train_from_file.restype = c_void_p
    fann.fann_run.restype = POINTER(c_float)
    incremental, linear_error, sigmoid = 0, 0, 3

    def with_fann(x, y, test):
        network = c_void_p(fann.fann_create_standard_array(3, (c_uint * 3)(x.shape[1], SETTINGS.hidden, 1)))
        with tempfile.TemporaryDirectory() as folder:
            file = f"{folder}/rows"
            np.savetxt(file, np.c_[x, y], "%.7g", header=f"{len(x)} {x.shape[1]} 1", comments="")
            rows = c_void_p(fann.fann_read_train_from_file(file.encode()))
        fann.fann_set_training_algorithm(network, incremental)
        fann.fann_set_train_error_function(network, linear_error)
        fann.fann_set_activation_function_hidden(network, sigmoid)
        fann.fann_set_activation_function_output(network, sigmoid)
        fann.fann_set_learning_rate(network, c_float(SETTINGS.rate))
        fann.fann_set_learning_momentum(network, c_float(SETTINGS.momentum))
        fann.fann_randomize_weights(network, c_float(-0.7), c_float(0.7))
        seconds, _ = timed(lambda: fann.fann_train_on_data(network, rows, SETTINGS.epochs, 0, c_float(0)))
        outputs = np.array([fann.fann_run(network, row.ctypes)[0] for row in test])
        fann.fann_destroy_train(rows)
        fann.fann_destroy(network)
        return seconds, outputs

    return with_fann


def peer_result(train, dataset, subset):
    own, x = prepared(dataset, subset)
    shuffled = np.random.default_rng(0).permutation(np.flatnonzero(own))
    x, y = np.ascontiguousarray(x, np.float32), dataset.taught[shuffled]
    span = np.ptp(y) / 0.8
    zero = y.min() - 0.1 * span
    seconds, outputs = train(x[shuffled], ((y - zero) / span).astype(np.float32), x[dataset.is_held_back])
    return seconds, error_on_test(dataset, zero + span * outputs)


def rows():
    peers = {"a plain numba loop": (with_numba, (3, 10))}
    if path := ctypes.util.find_library("floatfann"):
        peers["FANN"] = (fann_trainer(path), ())
    else:
        print("FANN is not installed, and is left out.", file=sys.stderr)
    dataset = JOBS["weekly S&P"].problem().dataset
    subsets = random_subsets(dataset, SUBSETS)
    bench = Bench(dataset, subsets, "backprop")
    for name, (train, bars) in peers.items():
        runs = [np.array([peer_result(train, dataset, subset) for subset in subsets]).T for _ in range(3)]
        seconds, errors = min(runs, key=lambda run: run[0].sum())
        ours = timed(bench.test_errors, rounds=3)
        sides = rate_and_error(*ours), rate_and_error(seconds.sum(), errors)
        yield Row(f"backprop against {name}", *sides, seconds.sum() / ours[0], *bars)
