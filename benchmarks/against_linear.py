"""`linear` against scikit-learn's `Ridge` and `LogisticRegression`, on one core.

Both sides fit random subsets and score each on its own rows and on every group that it leaves out. Ours is
timed from task numbers to errors, and sums its groups' products afresh in every round. The peer gets its
fastest solver for each job, at its default tolerance, with its checks turned off. Plain numpy imputes and
standardises for it, which is several times quicker than its own transformers.
"""

import warnings
from dataclasses import replace
from functools import partial
from statistics import geometric_mean
from threading import Event

import numpy as np
from jobs import JOBS
from measuring import Row, default_metric, random_subsets, rate_and_error, timed
from sklearn import config_context
from sklearn.linear_model import LogisticRegression, Ridge

from fullrobin.common.learners.evaluate import Evaluator
from fullrobin.common.learners.pool import MOST_AT_ONCE
from fullrobin.common.learners.registry import Learner
from fullrobin.common.metrics import metric_named
from fullrobin.common.workload import Workload

PEER_SUBSETS = 32
RIDGES = [partial(Ridge, solver=solver, copy_X=False) for solver in ("cholesky", "svd", "lsqr")]
# liblinear is left out because it penalises the intercept, and so fits another model.
LOGISTICS = [
    partial(LogisticRegression, solver=solver) for solver in ("lbfgs", "newton-cholesky", "newton-cg")
]


def datasets():
    found = {name: job.problem().dataset for name, job in JOBS.items()}
    heart, vowels = found["heart disease"], found["vowels"]
    return found | {
        "heart disease, ill or not": replace(heart, y=np.sign(heart.y), classes=2),
        "vowels, first five or not": replace(vowels, y=(vowels.y < 5) * 1.0, classes=2),
    }


def our_errors(workload):
    evaluator, tasks = Evaluator(workload), np.arange(workload.task_count)
    slices = np.split(tasks, range(MOST_AT_ONCE, len(tasks), MOST_AT_ONCE))
    return np.concatenate([evaluator.evaluate(some, Event()).arrays["test_error"] for some in slices])


def peer_errors(workload, model):
    data, trainings = workload.dataset, workload.decode(np.arange(PEER_SUBSETS))
    gaps = np.isnan(data.x)
    has_gaps, columns, predictions = gaps.any(), np.asfortranarray(np.nan_to_num(data.x)).T, []
    known, y = np.asfortranarray(~gaps, float).T, data.y.astype(int) if data.classes else data.taught
    for draws in trainings.draws.astype(float):
        weights = draws[data.piece]
        own = np.flatnonzero(weights)
        x = (
            columns
            - (columns @ weights / (np.maximum(known @ weights, 1) if has_gaps else len(own)))[:, None]
        )
        if has_gaps:
            x *= known
        taken = x.take(own, axis=1)
        spread = np.sqrt(np.einsum("ij,ij->i", taken, taken) / len(own))
        factor = 1 / np.where(spread > 1e-12, spread, np.inf)
        fitted = model().fit(taken.T * factor, y[own])
        scores = ((fitted.coef_ * factor) @ x).T + fitted.intercept_
        if data.classes:
            predicted = fitted.classes_[
                scores.argmax(axis=1) if scores.shape[1] > 1 else (scores[:, 0] > 0) * 1
            ]
        else:
            predicted = data.latest * (1 + scores) if data.changes else scores
        np.bincount(data.piece, predicted != y if data.classes else (predicted - data.y) ** 2)
        predictions.append(predicted)
    return predictions


def error_of(workload, predicted):
    data = workload.dataset
    rows = np.eye(data.classes)[predicted] if data.classes else predicted[:, None]
    return metric_named(workload.metric).score(data.truth.only(data.is_held_back), rows[data.is_held_back])


def race(data):
    """Each side's seconds for `PEER_SUBSETS` subsets, and its test errors on them."""
    subsets = random_subsets(data, 512 if data.classes else 4 * MOST_AT_ONCE)
    workload = Workload(data, Learner("linear"), default_metric(data), subsets)
    with warnings.catch_warnings(), config_context(assume_finite=True, skip_parameter_validation=True):
        warnings.simplefilter("ignore")
        models = LOGISTICS if data.classes else RIDGES
        fastest = min(models, key=lambda model: timed(partial(peer_errors, workload, model), rounds=2)[0])
        # In turns, so that both see the same machine.
        pairs = [
            (timed(partial(our_errors, workload)), timed(partial(peer_errors, workload, fastest)))
            for _ in range(7)
        ]
    ours, peer = (min(side, key=lambda run: run[0]) for side in zip(*pairs, strict=True))
    return (
        (ours[0] * PEER_SUBSETS / len(subsets), ours[1][:PEER_SUBSETS]),
        (peer[0], [error_of(workload, predicted) for predicted in peer[1]]),
    )


def rows():
    ratios = {"Ridge": [], "LogisticRegression": []}
    for name, data in datasets().items():
        peer_name = "LogisticRegression" if data.classes else "Ridge"
        ours, peer = race(data)
        ratios[peer_name].append(peer[0] / ours[0])
        yield Row(
            f"linear against {peer_name}, {name}",
            rate_and_error(*ours),
            rate_and_error(*peer),
            peer[0] / ours[0],
        )
    for (peer_name, found), bars in zip(ratios.items(), [(300, 1000), (60, 150)], strict=True):
        yield Row(f"linear against {peer_name}, geometric mean", "", "", geometric_mean(found), *bars)
