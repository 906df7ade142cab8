"""Learners that misbehave to order, and are quick to import."""

import os
import re
import time
from pathlib import Path

import numpy as np


class Line:
    """Least squares. It can dawdle, keep a log, and raise, crash or hang on a given number of rows."""

    def __init__(self, sleep=0.0, log=None, raise_on=None, crash_on=None, hang_on=None, random_state=None):
        self.sleep, self.log, self.raise_on, self.crash_on = sleep, log, raise_on, crash_on
        self.hang_on, self.random_state = hang_on, random_state

    def fit(self, x, y):
        if log := os.environ.get("LEARNER_LOG", self.log):
            with Path(log).open("a") as file:
                file.write(f"{len(y)} {float(y.sum())!r} {self.random_state}\n")
        if self.raise_on in (len(y), "all"):
            raise RuntimeError("told to raise")
        if self.crash_on in (len(y), "all"):
            os._exit(9)
        if self.hang_on in (len(y), "all"):
            re.match("(a+)+b", "a" * 99)  # For ever, and without letting go of the GIL.
        Path(os.environ.get("LEARNER_NEEDS", ".")).stat()
        time.sleep(self.sleep * float(os.environ.get("LEARNER_SLOWNESS", 1)))
        self.weights = np.linalg.lstsq(np.column_stack([np.ones(len(x)), x]), y, rcond=None)[0]
        return self

    def predict(self, x):
        return self.weights[0] + x @ self.weights[1:]
