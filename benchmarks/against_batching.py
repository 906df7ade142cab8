"""`mlp` against the same algorithm in JAX's `jit(vmap)`, from the same weights.

Both stop after the first look, with eight units: a batch has one shape, so it could not grow.

JAX runs in two ways. The usual one is a single batch in which every network sees all the rows, and masks
some. The fastest that we found sorts the subsets by size and gathers each one's rows, outside the timing,
into small batches. Times are processor time on one core, and leave out compiling.
"""

import os
from functools import partial

import numpy as np
import psutil
from jobs import JOBS
from measuring import Bench, Row, error_on_test, random_subsets, rate_and_error, timed
from small_tables import as_dataset, friedman

SUBSETS = 256
BATCH_SIZES = 1, 4, 16
ROW_STEP = 128
"""Packed batches are padded to a multiple of this many rows, which keeps JAX's compilations few."""


def first_look(dataset, subsets):
    bench = Bench(dataset, subsets, hidden=8)
    bench.fitter.workspace.set(promise=2, first_patience=0.5, wariness=0, crowding=0)
    return bench


def start_and_decays(dataset, subsets):
    """The kernel's, in `batched_mlp`'s layout."""
    bench = first_look(dataset, subsets[:1])
    workspace = bench.fitter.workspace
    workspace.set(epochs=0)
    bench.test_errors()
    # The kernel swaps two buffers of weights, and says which is current.
    current = workspace.call.weights == workspace.arrays["weights"].ctypes.data
    for name in ("weights" if current else "trial_weights", "decays"):
        first, biases, second, bias = bench.fitter.layout.parts(workspace.arrays[name].ravel())
        yield np.concatenate([np.vstack([first, biases]).T.ravel(), second.ravel(), bias])


def masked(columns, group, draws):
    return np.tile(columns, (len(draws), 1, 1)), draws, np.tile(group, (len(draws), 1))


def packed(columns, group, draws):
    width = -(-int(draws.sum(axis=1).max()) // ROW_STEP) * ROW_STEP
    own_first = np.argsort(-draws, kind="stable")[:, :width]
    gathered = np.array([columns[:, rows] for rows in own_first])
    return gathered, np.take_along_axis(draws, own_first, axis=1), group[own_first]


def race(name, dataset):
    os.environ["XLA_FLAGS"] = "--xla_cpu_multi_thread_eigen=false"
    import batched_mlp
    import jax

    subsets, test, splits = random_subsets(dataset, SUBSETS), dataset.is_held_back, dataset.splits
    subsets = subsets[np.argsort(splits.training_rows(subsets))]
    columns = np.vstack([dataset.x.T, dataset.taught]).astype(np.float32)
    draws = splits.draws(*splits.of_subsets(subsets))[:, dataset.piece[~test]].astype(np.float32)
    constants = *start_and_decays(dataset, subsets), splits.training_groups, columns[:, test].copy()
    train = jax.jit(jax.vmap(partial(batched_mlp.train_and_predict, *constants)))

    def time_jax(arrange, size):
        parts = (
            arrange(columns[:, ~test], dataset.group[~test], some)
            for some in np.split(draws, SUBSETS // size)
        )
        batches = [[jax.numpy.asarray(array) for array in part] for part in parts]
        return timed(lambda: np.vstack([train(*batch) for batch in batches]), rounds=3)

    for way, arrange, sizes in ("all at once", masked, [SUBSETS]), ("hand-tuned", packed, BATCH_SIZES):
        seconds, predictions = min((time_jax(arrange, size) for size in sizes), key=lambda run: run[0])
        errors = [error_on_test(dataset, each) for each in predictions]
        ours = timed(first_look(dataset, subsets).test_errors, rounds=5)
        sides = rate_and_error(*ours), rate_and_error(seconds, errors)
        yield Row(f"Speed against JAX, {way}, {name}", *sides, seconds / ours[0])


def races():
    yield from race("weekly S&P", JOBS["weekly S&P"].problem().dataset)
    yield from race("Friedman", as_dataset(*friedman(), held_back=3))


def rows():
    # JAX sizes its pool of threads by the cores that it may use, and idle threads would count against it.
    process = psutil.Process()
    if not hasattr(process, "cpu_affinity"):
        return list(races())
    cores = process.cpu_affinity()
    process.cpu_affinity(cores[:1])
    try:
        return list(races())
    finally:
        process.cpu_affinity(cores)
