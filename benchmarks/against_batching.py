"""`mlp` against the same algorithm batched in JAX and PyTorch, from the same weights, on the weekly S&P job.

Each peer runs in two ways. The usual one is a single batch in which every network sees all the rows, and
masks some. The fastest that we found sorts the subsets by size and gathers each one's rows, outside the
timing, into small batches. Times are processor time on one core, and leave out compiling.
"""

import os
from functools import partial

import batched_mlp
import numpy as np
import psutil
from jobs import JOBS
from measuring import Bench, Row, error_on_test, random_subsets, rate_and_error, timed

SUBSETS = 512
ROW_STEP = 128
"""Packed batches are padded to a multiple of this many rows, which keeps JAX's compilations few."""


def jax_trainer(*constants):
    os.environ["XLA_FLAGS"] = "--xla_cpu_multi_thread_eigen=false"
    import jax

    repeat = partial(jax.lax.while_loop, lambda search: search.going[0])
    train = partial(batched_mlp.train_and_predict, jax.numpy, repeat, *constants)
    return jax.numpy.asarray, jax.jit(jax.vmap(train))


def torch_trainer(*constants):
    import torch

    def repeat(step, search):
        while search.going.any():
            search = step(search)
        return search

    torch.set_num_threads(1)
    train = partial(batched_mlp.train_and_predict, torch, repeat, *map(torch.asarray, constants))
    return torch.asarray, torch.inference_mode()(train)


PEERS = {"JAX jit(vmap)": (jax_trainer, (4, 16)), "batched PyTorch": (torch_trainer, (64, 128))}


def start_and_decays(dataset, subsets):
    """The kernel's, in `batched_mlp`'s layout."""
    bench = Bench(dataset, subsets[:1])
    bench.fitter.workspace.set(epochs=0)
    bench.test_errors()
    for name in ("networks", "decays"):
        first, biases, second, bias = bench.fitter.layout.parts(bench.fitter.workspace.arrays[name].ravel())
        yield np.concatenate([np.vstack([first, biases]).T.ravel(), second.ravel(), bias])


def masked(columns, draws):
    return np.tile(columns, (len(draws), 1, 1)), draws


def packed(columns, draws):
    width = -(-int(draws.sum(axis=1).max()) // ROW_STEP) * ROW_STEP
    own_first = np.argsort(-draws, kind="stable")[:, :width]
    return np.array([columns[:, rows] for rows in own_first]), np.take_along_axis(draws, own_first, axis=1)


def time_peer(convert, train, batches):
    batches = [[convert(np.ascontiguousarray(part)) for part in batch] for batch in batches]
    return timed(lambda: np.vstack([np.asarray(train(*batch)) for batch in batches]), rounds=3)


def race():
    dataset = JOBS["weekly S&P"].problem().dataset
    subsets, test = random_subsets(dataset, SUBSETS), dataset.is_held_back
    subsets = subsets[np.argsort(dataset.splits.training_rows(subsets))]
    columns = np.vstack([dataset.x.T, dataset.taught]).astype(np.float32)
    draws = dataset.splits.draws(*dataset.splits.of_subsets(subsets))[:, dataset.piece[~test]].astype(
        np.float32
    )
    bench = Bench(dataset, subsets)
    for name, (trainer, best_sizes) in PEERS.items():
        peer = trainer(*start_and_decays(dataset, subsets), np.ascontiguousarray(columns[:, test]))
        for way, batch, sizes in ("all at once", masked, [SUBSETS]), ("hand-tuned", packed, best_sizes):
            splits = (np.split(draws, SUBSETS // size) for size in sizes)
            runs = [time_peer(*peer, [batch(columns[:, ~test], some) for some in split]) for split in splits]
            seconds, predictions = min(runs, key=lambda run: run[0])
            errors = [error_on_test(dataset, each) for each in predictions]
            ours = timed(bench.test_errors, rounds=3)
            sides = rate_and_error(*ours), rate_and_error(seconds, errors)
            yield Row(f"Speed against {name}, {way}", *sides, seconds / ours[0], 10, 25)


def rows():
    # JAX sizes its pool of threads by the cores that it may use, and idle threads would count against it.
    process = psutil.Process()
    if not hasattr(process, "cpu_affinity"):
        return list(race())
    cores = process.cpu_affinity()
    process.cpu_affinity(cores[:1])
    try:
        return list(race())
    finally:
        process.cpu_affinity(cores)
