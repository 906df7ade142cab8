"""Learners that do what a user's own sometimes does."""

import os
import time
from pathlib import Path

import numpy as np

from support.learners import Line


class Hoarder:
    """The nearest of all the rows that any instance was ever fitted on."""

    seen = []  # noqa: RUF012

    def __init__(self, noise=0.0):
        self.noise = noise

    def fit(self, x, y):
        self.seen.append((x, y))

    def predict(self, x):
        known, y = map(np.concatenate, zip(*self.seen, strict=True))
        nearest = ((x[:, None] - known) ** 2).sum(axis=2).argmin(axis=1)
        return y[nearest] + np.random.default_rng().normal(0, self.noise, len(x))


class Shaky(Line):
    """Its generator runs on from fit to fit, which tells it nothing."""

    random = np.random.default_rng(0)

    def predict(self, x):
        return super().predict(x) + self.random.normal(0, 0.3)


class Asking(Line):
    def fit(self, x, y):
        input("Go on? ")


class Parallel(Line):
    def fit(self, x, y):
        from joblib import Parallel, delayed

        Parallel(2)(delayed(_dawdle)(np.ones(10**6)) for _ in range(2))


def _dawdle(large):
    Path(os.environ["LEARNER_LOG"]).write_text(type(large).__name__)
    time.sleep(100)


def booster():
    """Its predictions are the number of threads that LightGBM used."""
    from lightgbm import LGBMRegressor

    class Counting(LGBMRegressor):
        def predict(self, x):
            return np.full(len(x), self.booster_.params["num_threads"])

    return Counting(n_estimators=1, verbose=-1)
